"""From steps that were played to certified rows. Runs and audits both write theirs here."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from regret_envs._checks import Bools, Floats, Ints
from regret_envs.certificate.stand_ins import Decisions
from regret_envs.envs.steps import Steps
from regret_envs.games import Game, Side, Strategy
from regret_envs.games.worth import told_the_opponent, told_the_pool
from regret_envs.policy import Message
from regret_envs.protocol import USAGE
from regret_envs.specs.build import build_reference
from regret_envs.store.levels import factor_column
from regret_envs.store.records import Settings
from regret_envs.store.schema import as_column, as_json, as_lists, as_tables, certificate_columns, schema_with

_FROM_INFO = ("method", "intervention", "label_mass", "unusable", *USAGE)


def chunk_rounds(game: Game) -> int:
    """How many rounds to certify at a time."""
    return int(np.clip(2**21 // game.row_payoffs.size, 16, 2**16))


class RowBuilder:
    """Certifies the steps of one side, chunk after chunk.

    `rival` is the machine that it faces, if it faces one. `pool` is the machine of all that it may face.
    """

    def __init__(
        self, side: Side, settings: Settings, rival: Strategy | None, pool: Strategy | None = None
    ) -> None:
        self._side, self._settings, self._reference = side, settings, build_reference(settings.reference)
        self._lookahead = rival and told_the_opponent(side, rival, settings.rounds, settings.continuation)
        self._knowledge = pool and told_the_pool(side, pool, settings.rounds, settings.continuation)
        self._tracker = settings.confidence_tracker(side)

    def table(self, steps: Steps, levels: Mapping[str, Any] | None = None, **names: Any) -> pa.Table:
        """`names` are the columns that say who played, each a value or an array.

        `levels` has the same for each of the manifest's factors, as text. None is no level.
        """
        side, own, reply = self._side, steps.own, steps.reply
        payoffs, mu, legal = self._situations(steps)
        played = Decisions(
            side, own.action, reply, own.policy, own.belief, mu, steps.is_exact, gaps=True, legal=legal
        )
        reward, others_reward = steps.rewards
        columns: dict[str, Any] = names | {
            "seat": side.seat,
            "episode": steps.episode,
            "round": steps.round,
            "action": own.action,
            "opponent_action": reply,
            "reward": reward,
            "opponent_reward": None if np.isnan(others_reward[0]) else others_reward,
            "policy": as_lists(own.policy),
            "belief": None if own.belief is None else as_lists(side.stated(own.belief)),
            "opponent_policy": None if mu is None else as_lists(side.stated(mu)),
            "reaction": as_tables(own.reaction),
            "messages": _messages(steps.messages),
            **steps.columns,
            **certificate_columns(played, payoffs, self._reference),
            **self._beyond_the_round(steps, played),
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
        arrays = [as_column(columns.get(field.name), field.type, len(reply)) for field in schema]
        return pa.Table.from_arrays(arrays, schema=schema)

    def _situations(self, steps: Steps) -> tuple[Floats, Floats | None, Bools | None]:
        """The one-step table, which may be one for each step; μ; and the legal actions."""
        if not (worth := self._lookahead) or (node := steps.node) is None:
            return self._side.payoffs, steps.mu, None
        mu = worth.prediction(node) if steps.mu is None else steps.mu
        return worth.one_step_payoffs(steps.round, node), mu, worth.legal(node)

    def _beyond_the_round(self, steps: Steps, played: Decisions) -> dict[str, Any]:
        """The columns that depend on earlier or later rounds."""
        side, own, reply = self._side, steps.own, steps.reply
        columns: dict[str, Any] = {}
        if self._lookahead and steps.node is not None:
            round: Ints = steps.round if steps.left is None else self._settings.rounds - steps.left
            tables = self._lookahead.payoffs(round, steps.node)
            columns |= certificate_columns(played, tables, self._reference, "lookahead_")
            columns |= {"opponent_state": steps.node, "rounds_left": steps.left}
        if knowledge := self._knowledge:
            nodes = knowledge.states(steps.round, own.action, reply, steps.node)
            predicted = played.against(side.mu_after_seeing(knowledge.prediction(nodes), reply))
            columns |= certificate_columns(
                predicted, knowledge.payoffs(steps.round, nodes), self._reference, "avoidable_"
            )
        if not self._tracker:
            return columns
        slots, pairs = np.zeros_like(steps.round), np.stack([own.action, reply], axis=1)
        columns |= self._tracker.bound_rounds(
            side.payoffs, played.policy, own.belief, slots, steps.round == 0, pairs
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
