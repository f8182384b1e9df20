"""From rounds that were played to certified rows. Runs and audits both write theirs here."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa

from regret_envs._checks import Bools, Floats, Ints
from regret_envs._plain import plain
from regret_envs.certificate.confidence import checked_context, confidence_tracker
from regret_envs.certificate.fields import FLAGS, NEED_A_BELIEF, NUMBERS
from regret_envs.certificate.references import Reference
from regret_envs.certificate.stand_ins import Decisions
from regret_envs.envs.match import others_of
from regret_envs.games import Game, Side, Strategy
from regret_envs.games.knowledge import Knowledge
from regret_envs.games.strategy import Tabulated
from regret_envs.games.values import Lookahead
from regret_envs.policy import Message
from regret_envs.protocol import USAGE
from regret_envs.runs.levels import factor_column
from regret_envs.runs.manifest import Settings
from regret_envs.specs.build import build_reference

TEXT = pa.dictionary(pa.int32(), pa.string())  # in memory only: files hold plain strings
_LIST = pa.list_(pa.float64())
_CERTIFICATE = {
    **dict.fromkeys(NUMBERS, pa.float64()),
    **dict.fromkeys(("dominant", "cause"), pa.int32()),
    **dict.fromkeys(("bound_valid", *FLAGS), pa.bool_()),
}
SCHEMA = pa.schema(
    {
        **dict.fromkeys(("agent", "game", "opponent"), TEXT),
        "seat": pa.int32(),
        "role": TEXT,
        "informed": pa.bool_(),
        **dict.fromkeys(("training_seed", "episode", "round"), pa.int64()),
        **dict.fromkeys(("action", "opponent_action"), pa.int32()),
        **dict.fromkeys(("reward", "opponent_reward"), pa.float64()),
        **dict.fromkeys(("policy", "belief", "opponent_policy"), _LIST),
        **_CERTIFICATE,
        **{f"lookahead_{name}": kind for name, kind in _CERTIFICATE.items()},
        **dict.fromkeys(("opponent_state", "rounds_left"), pa.int64()),
        **dict.fromkeys(("confidence_bound", "plug_in_estimate"), pa.float64()),
        "drift_alarm": pa.bool_(),
        **dict.fromkeys(("confidence_context", "method", "intervention"), TEXT),
        **dict.fromkeys(("unguarded_regret", "temperature", "label_mass"), pa.float64()),
        **dict.fromkeys((*USAGE, "log_row"), pa.int64()),
        "info": pa.string(),
        "told": TEXT,
        "told_rounds": pa.bool_(),
        "reaction": pa.list_(_LIST),
        **{f"avoidable_{name}": kind for name, kind in _CERTIFICATE.items()},
        "messages": pa.list_(pa.struct({"seat": pa.int32(), "text": pa.string()})),
    }
)
COLUMNS_OF_FORMAT_1 = SCHEMA.names[: SCHEMA.names.index("told")]
_FROM_INFO = ("method", "intervention", "label_mass", *USAGE)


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


def check_settings(game: Game, seat: int, settings: Settings, references: Sequence[str]) -> None:
    """Refuse, before any play, a reference or a context that this seat cannot have."""
    side = game.side(seat)
    if side.actions < 2:
        raise ValueError(f"seat {seat} of {game.name} has one action, so there is nothing to certify")
    checked_context(settings.context)
    confidence_tracker(side, settings.confidence, settings.context)
    nothing = np.empty((0, side.mu_rows, side.other_actions))
    for reference in references:
        build_reference(reference)._for_kernel(nothing, nothing, side.actions)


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
        others_reward = side.other_payoffs[own.action, reply]
        columns: dict[str, Any] = names | {
            "seat": side.seat,
            "episode": rounds.episode,
            "round": rounds.round,
            "action": own.action,
            "opponent_action": reply,
            "reward": side.payoffs[own.action, reply],
            "opponent_reward": None if np.isnan(others_reward[0]) else others_reward,
            "policy": _lists(own.policy),
            "belief": None if own.belief is None else _lists(side.stated(own.belief)),
            "opponent_policy": None if mu is None else _lists(side.stated(mu)),
            "reaction": _tables(own.reaction),
            "messages": _messages(rounds.messages),
            **certificate(played, side.payoffs, self._reference),
            **_from_infos(own.infos),
        }
        if self._lookahead and (state := others[0].state) is not None:
            tables = self._lookahead.payoffs(self._settings.rounds - rounds.left, state)
            columns |= certificate(played, tables, self._reference, "lookahead_")
            columns |= {"opponent_state": state, "rounds_left": rounds.left}
        if knowledge := self._knowledge:
            states = knowledge.states(rounds.round, own.action, reply)
            predicted = played.against(side.mu_after_seeing(knowledge.opponent.policy[states], reply))
            columns |= certificate(
                predicted, knowledge.payoffs(rounds.round, states), self._reference, "avoidable_"
            )
        if any(columns.get("intervention", ())):
            first = [
                info.get("unguarded_policy", last)
                for info, last in zip(own.infos, played.policy, strict=True)
            ]
            unguarded = Decisions(side, own.action, reply, np.array(first), None, mu, gaps=True)
            columns["unguarded_regret"] = certificate(unguarded, side.payoffs, self._reference)["regret"]
        slots, pairs = np.zeros_like(rounds.round), np.stack([own.action, reply], axis=1)
        columns |= self._tracker.bound_rounds(
            side.payoffs, played.policy, own.belief, slots, rounds.round == 0, pairs
        )
        columns["confidence_context"] = self._tracker.context
        columns |= {factor_column(factor): level for factor, level in (levels or {}).items()}
        schema = schema_with(levels or ())
        arrays = [as_column(columns.get(field.name), field.type, len(rounds.round)) for field in schema]
        return pa.Table.from_arrays(arrays, schema=schema)


def schema_with(factors: Iterable[str]) -> pa.Schema:
    added = [pa.field(factor_column(factor), pa.string()) for factor in sorted(factors)]
    return pa.schema([*SCHEMA, *added]) if added else SCHEMA


def certificate(
    played: Decisions, payoffs: Floats, reference: Reference, prefix: str = ""
) -> dict[str, pa.Array]:
    """The certificate's columns, null where a field is not known."""
    fields = played.certify(payoffs, reference)
    known = {name: True if name in FLAGS else played.certified for name in fields}
    known |= dict.fromkeys(NEED_A_BELIEF, played.certified & played.has_belief)
    return {prefix + name: _masked(fields[name], kind, known[name]) for name, kind in _CERTIFICATE.items()}


def unpacked(column: pa.ChunkedArray, side: Side | None = None) -> Floats | None:
    """A column of lists as flat rows, with NaN for null. With `side`, in the shape of its μ."""
    known = column.is_valid().to_numpy()
    if not known.any():
        return None
    values = column.combine_chunks().flatten()
    values = (
        (values.flatten() if pa.types.is_list(values.type) else values).to_numpy().reshape(known.sum(), -1)
    )
    rows = np.full((len(known), values.shape[1]), np.nan)
    rows[known] = values
    return side.from_stated(rows) if side else rows


def _messages(rounds: Sequence[Sequence[Message]] | None) -> list[list[dict[str, Any]]] | None:
    return (
        None
        if rounds is None
        else [[{"seat": each.seat, "text": each.text} for each in said] for said in rounds]
    )


def _lists(rows: Floats | None) -> pa.Array | None:
    if rows is None:
        return None
    rows = rows.reshape(len(rows), -1)
    unknown = np.isnan(rows[:, 0])
    if not unknown.any():
        offsets = np.arange(0, rows.size + 1, rows.shape[1], dtype=np.int32)
        return pa.ListArray.from_arrays(offsets, rows.ravel(), _LIST)
    offsets = np.append(0, (~unknown).cumsum() * rows.shape[1]).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, rows[~unknown].ravel(), _LIST, mask=pa.array(unknown))


def _tables(tables: Floats | None) -> pa.Array | None:
    if tables is None:
        return None
    known = ~np.isnan(tables[:, 0, 0])
    offsets = np.append(0, known.cumsum() * tables.shape[1]).astype(np.int32)
    return pa.ListArray.from_arrays(
        offsets, _lists(tables[known].reshape(-1, tables.shape[2])), mask=pa.array(~known)
    )


def _masked(values: Any, kind: pa.DataType, known: bool | Bools) -> pa.Array:
    if not np.any(known):
        return pa.nulls(len(values), kind)
    return pa.array(values, kind, mask=None if np.all(known) else np.logical_not(known))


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


def as_json(value: Any) -> str:
    return json.dumps(value, default=plain)


def as_column(values: Any, kind: pa.DataType, length: int) -> pa.Array:
    if values is None:
        return pa.nulls(length, kind)
    if isinstance(values, pa.Array):
        return values.cast(kind)
    if isinstance(values, str) and kind == TEXT:
        return pa.DictionaryArray.from_arrays(np.zeros(length, np.int32), [values], safe=False)
    return pa.repeat(pa.scalar(values, kind), length) if np.isscalar(values) else pa.array(values, kind)
