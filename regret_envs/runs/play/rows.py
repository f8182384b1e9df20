"""From rounds that were played to certified rows. Runs and audits both write theirs here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa

from regret_envs._checks import Floats, Ints
from regret_envs.certificate.confidence import confidence_tracker
from regret_envs.certificate.stand_ins import Decisions
from regret_envs.envs.match import others_of
from regret_envs.games import Game, Side, Strategy
from regret_envs.games.knowledge import Knowledge
from regret_envs.games.strategy import Tabulated
from regret_envs.games.values import Lookahead
from regret_envs.policy import Message
from regret_envs.protocol import USAGE
from regret_envs.specs.build import build_reference
from regret_envs.store.levels import factor_column
from regret_envs.store.records import Settings
from regret_envs.store.schema import as_column, as_json, as_lists, as_tables, certificate_columns, schema_with

_FROM_INFO = ("method", "intervention", "label_mass", "unusable", *USAGE)


@dataclass
class Moves:
    """What one place did in n rounds. A row of NaN is a distribution that is not known."""

    action: Ints
    policy: Floats | None = None
    belief: Floats | None = None  # in the shape of μ
    plan: Floats | None = None
    has_plan: bool = True  # false if it is known only in hindsight
    state: Ints | None = None  # a strategy's
    infos: Sequence[Mapping[str, Any]] = ()
    reaction: Floats | None = None


@dataclass
class Rounds:
    """Rounds in the order of play. An episode's rounds stand together, but may go on in the next chunk."""

    episode: Ints
    round: Ints
    left: Ints  # to the episode's cap, this round included
    places: Sequence[Moves]
    messages: Sequence[Sequence[Message]] | None = None


def moves_of(strategy: Strategy, side: Side, state: Ints, action: Ints, actions: Any) -> Moves:
    """`actions` has a row for each place."""
    plan = strategy.policy.take(state, axis=0)
    return Moves(action, side.policy_in(plan, side.seen(actions)), plan=plan, state=state)


def chunk_rounds(game: Game) -> int:
    """How many rounds to certify at a time."""
    return int(np.clip(2**21 // game.row_payoffs.size, 16, 2**16))


class RowBuilder:
    """Certifies the rounds of the side in one place, chunk after chunk.

    `rival` is the machine that it faces, if it faces one. `pool` is the machine of all that it may face.
    """

    def __init__(
        self, side: Side, place: int, settings: Settings, rival: Strategy | None, pool: Strategy | None = None
    ) -> None:
        self._side, self._place, self._settings = side, place, settings
        self._reference = build_reference(settings.reference)
        # A strategy's states come with its moves. Those of a policy's machine have to be followed.
        self.tabulated = (
            Knowledge(side, rival, settings.rounds, settings.continuation)
            if isinstance(rival, Tabulated)
            else None
        )
        self._lookahead = self.tabulated or (
            rival and Lookahead(side, rival, settings.rounds, settings.continuation)
        )
        self._knowledge = pool and Knowledge(side, pool, settings.rounds, settings.continuation)
        self._tracker = confidence_tracker(side, settings.confidence, settings.context)

    def table(self, rounds: Rounds, levels: Mapping[str, Any] | None = None, **names: Any) -> pa.Table:
        """`names` are the columns that say who played, each a value or an array.

        `levels` has the same for each of the manifest's factors, as text. None is no level.
        """
        side, own, others = self._side, rounds.places[self._place], others_of(rounds.places, self._place)
        moves = [other.action for other in others]
        reply, mu = reduce(np.add, moves), side.mu_from_plans([other.plan for other in others], moves)
        exact = all(other.has_plan for other in others)
        played = Decisions(side, own.action, reply, own.policy, own.belief, mu, exact, gaps=True)
        payoffs, other_payoffs = self._payoffs(rounds)
        reward, others_reward = (
            table[own.action, reply] if table.ndim == 2 else table[np.arange(len(reply)), own.action, reply]
            for table in (payoffs, other_payoffs)
        )
        columns: dict[str, Any] = names | {
            "seat": side.seat,
            "episode": rounds.episode,
            "round": rounds.round,
            "action": own.action,
            "opponent_action": reply,
            "reward": reward,
            "opponent_reward": None if np.isnan(others_reward[0]) else others_reward,
            "policy": as_lists(own.policy),
            "belief": None if own.belief is None else as_lists(side.stated(own.belief)),
            "opponent_policy": None if mu is None else as_lists(side.stated(mu)),
            "reaction": as_tables(own.reaction),
            "messages": _messages(rounds.messages),
            **certificate_columns(played, payoffs, self._reference),
            **self._beyond_the_round(rounds, played, reply),
            **_from_infos(own.infos),
        }
        if any(columns.get("intervention", ())):
            first = [
                info.get("unguarded_policy", last)
                for info, last in zip(own.infos, played.policy, strict=True)
            ]
            unguarded = Decisions(side, own.action, reply, np.array(first), None, mu, gaps=True)
            columns["unguarded_regret"] = certificate_columns(unguarded, payoffs, self._reference)["regret"]
        columns |= {factor_column(factor): level for factor, level in (levels or {}).items()}
        schema = schema_with(levels or ())
        arrays = [as_column(columns.get(field.name), field.type, len(rounds.round)) for field in schema]
        return pa.Table.from_arrays(arrays, schema=schema)

    def _payoffs(self, rounds: Rounds) -> tuple[Floats, Floats]:
        """Its own table and the other's: one of each, or one for each round."""
        return self._side.payoffs, self._side.other_payoffs

    def _beyond_the_round(self, rounds: Rounds, played: Decisions, reply: Ints) -> dict[str, Any]:
        """The columns that depend on earlier or later rounds."""
        side, own, others = self._side, rounds.places[self._place], others_of(rounds.places, self._place)
        columns: dict[str, Any] = {}
        if self._lookahead and (state := others[0].state) is not None:
            tables = self._lookahead.payoffs(self._settings.rounds - rounds.left, state)
            columns |= certificate_columns(played, tables, self._reference, "lookahead_")
            columns |= {"opponent_state": state, "rounds_left": rounds.left}
        if knowledge := self._knowledge:
            states = knowledge.states(rounds.round, own.action, reply)
            predicted = played.against(side.mu_after_seeing(knowledge.opponent.policy[states], reply))
            columns |= certificate_columns(
                predicted, knowledge.payoffs(rounds.round, states), self._reference, "avoidable_"
            )
        slots, pairs = np.zeros_like(rounds.round), np.stack([own.action, reply], axis=1)
        columns |= self._tracker.bound_rounds(
            side.payoffs, played.policy, own.belief, slots, rounds.round == 0, pairs
        )
        columns["confidence_context"] = self._tracker.context
        return columns


def _messages(rounds: Sequence[Sequence[Message]] | None) -> list[list[dict[str, Any]]] | None:
    return (
        None
        if rounds is None
        else [[{"seat": each.seat, "text": each.text} for each in said] for said in rounds]
    )


def _from_infos(infos: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """All of an info is kept as JSON. A key of ours also has a column, where its value is of that type."""
    if not any(infos):
        return {}
    columns: dict[str, list[Any]] = {"info": [as_json(info) if info else None for info in infos]}
    for name in _FROM_INFO:
        columns[name] = [value if _fits(name, value := info.get(name)) else None for info in infos]
    return columns


def _fits(name: str, value: Any) -> bool:
    if name in USAGE:
        return type(value) is int and abs(value) < 2**53
    return type(value) is float if name == "label_mass" else type(value) is str and value.isprintable()
