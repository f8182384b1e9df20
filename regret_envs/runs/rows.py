"""From rounds that were played to certified rows. Runs and audits both write theirs here."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from regret_envs._checks import Bools, Floats, Ints, one_hot
from regret_envs.certificate.certifying import certify_batch
from regret_envs.certificate.confidence import OFFER_SEEN, Witness, seen_offer
from regret_envs.certificate.fields import FLAGS, NEED_A_BELIEF, NUMBERS
from regret_envs.certificate.references import Reference
from regret_envs.games import Game, Strategy
from regret_envs.games.game import Side
from regret_envs.games.knowledge import Knowledge
from regret_envs.games.values import Lookahead
from regret_envs.runs.manifest import Settings
from regret_envs.specs.build import build_reference

TEXT = pa.dictionary(pa.int32(), pa.string())  # in memory only: files hold plain strings
_LIST = pa.list_(pa.float64())
_CERTIFICATE = {
    **dict.fromkeys(NUMBERS, pa.float64()),
    **dict.fromkeys(("dominant", "cause"), pa.int32()),
    **dict.fromkeys(("bound_valid", *FLAGS), pa.bool_()),
}
USAGE = ("calls", "input_tokens", "output_tokens")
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
    }
)
_FROM_INFO = ("method", "intervention", "label_mass", *USAGE)


@dataclass
class Moves:
    """What one seat did in n rounds. A row of NaN is a distribution that is not known."""

    action: Ints
    policy: Floats | None = None
    belief: Floats | None = None  # in the shape of μ
    answers: Floats | None = None  # a responder's, to every offer: (n, offers, 2)
    has_answers: bool = True  # false if they are known only in hindsight
    state: Ints | None = None  # a strategy's
    infos: Sequence[Mapping[str, Any]] = ()
    reaction: Floats | None = None


@dataclass
class Rounds:
    """Rounds in the order of play. An episode's rounds stand together, but may go on in the next chunk."""

    episode: Ints
    round: Ints
    left: Ints  # to the episode's cap, this round included
    seats: tuple[Moves, Moves]


def chunk_rounds(game: Game) -> int:
    """How many rounds to certify at a time."""
    return int(np.clip(2**21 // game.row_payoffs.size, 16, 2**16))


def check_settings(game: Game, seat: int, settings: Settings, references: Sequence[str]) -> None:
    """Refuse, before any play, a reference or a context that this seat cannot have."""
    side = game.side(seat)
    if side.actions < 2:
        raise ValueError(f"seat {seat} of {game.name} has one action, so there is nothing to certify")
    Witness(side.payoffs.shape, side.proposes, settings.confidence, settings.context)
    nothing = np.empty((0, side.actions if side.proposes else 1, side.other_actions))
    for reference in references:
        build_reference(reference)._for_kernel(nothing, nothing, side.actions)


class Scribe:
    """Certifies one seat's rounds, chunk after chunk.

    `rival` is the other seat's machine, if it is one. `pool` is the machine of all that this seat may face.
    """

    def __init__(
        self, game: Game, seat: int, settings: Settings, rival: Strategy | None, pool: Strategy | None = None
    ) -> None:
        self._side, self._seat, self._settings = game.side(seat), seat, settings
        self._reference = build_reference(settings.reference)
        self._lookahead = rival and Lookahead(self._side, rival, settings.rounds, settings.continuation)
        self._knowledge = pool and Knowledge(self._side, pool, settings.rounds, settings.continuation)
        self._witness = Witness(
            self._side.payoffs.shape, self._side.proposes, settings.confidence, settings.context
        )

    def table(self, rounds: Rounds, **names: Any) -> pa.Table:
        """`names` are the columns that say who played, each a value or an array."""
        side, own, other = self._side, rounds.seats[self._seat], rounds.seats[1 - self._seat]
        if side.responds:
            mu: Floats | None = one_hot(other.action, side.other_actions)
        else:
            mu = other.answers if side.proposes else other.policy
        played = Played(side, own.action, other.action, own.policy, own.belief, mu, other.has_answers)
        columns: dict[str, Any] = names | {
            "seat": self._seat,
            "episode": rounds.episode,
            "round": rounds.round,
            "action": own.action,
            "opponent_action": other.action,
            "reward": side.payoffs[own.action, other.action],
            "opponent_reward": side.other_payoffs[own.action, other.action],
            "policy": _lists(own.policy),
            "belief": _lists(own.belief),
            "opponent_policy": _lists(mu),
            "reaction": _tables(own.reaction),
            **played.certificate(side.payoffs, self._reference),
            **_from_infos(own.infos),
        }
        if self._lookahead and other.state is not None:
            tables = self._lookahead.payoffs(self._settings.rounds - rounds.left, other.state)
            columns |= played.certificate(tables, self._reference, "lookahead_")
            columns |= {"opponent_state": other.state, "rounds_left": rounds.left}
        if knowledge := self._knowledge:
            states = knowledge.states(rounds.round, own.action, other.action)
            tables = knowledge.payoffs(rounds.round, states)
            predicted = played.predicting(knowledge.opponent.policy[states])
            columns |= predicted.certificate(tables, self._reference, "avoidable_")
        if any(columns.get("intervention", ())):
            first = [
                info.get("unguarded_policy", last)
                for info, last in zip(own.infos, played.policy, strict=True)
            ]
            unguarded = Played(side, own.action, other.action, np.array(first), None, mu)
            columns["unguarded_regret"] = unguarded.certificate(side.payoffs, self._reference)["regret"]
        if side.responds:
            columns |= seen_offer(np.asarray(columns["regret"])) | {"confidence_context": OFFER_SEEN}
        else:
            slots, moves = np.zeros_like(rounds.round), np.stack([own.action, other.action], axis=1)
            columns |= self._witness.judge(
                side.payoffs, played.policy, own.belief, slots, rounds.round == 0, moves
            )
            columns["confidence_context"] = self._witness.context
        arrays = [as_column(columns.get(field.name), field.type, len(rounds.round)) for field in SCHEMA]
        return pa.Table.from_arrays(arrays, schema=SCHEMA)


class Played:
    """A seat's rounds, with the usual stand-ins for what is not known."""

    def __init__(
        self,
        side: Side,
        action: Ints,
        reply: Ints,
        policy: Floats | None,
        belief: Floats | None,
        mu: Floats | None,
        has_mu: bool | Bools = True,
    ) -> None:
        self.policy, has_policy = _filled(policy, lambda: one_hot(action, side.actions), len(action))
        if side.proposes:  # one answer says nothing of the others
            self.mu, given = _filled(mu, lambda: np.full((len(action), *side.mu_shape), 0.5), len(action))
        else:
            self.mu, given = _filled(mu, lambda: one_hot(reply, side.other_actions), len(action))
        self.belief, self.has_belief = _filled(belief, lambda: self.mu, len(action))
        self._known = has_policy, self.has_belief, given & has_mu
        self._certified = given | (not side.proposes)
        self._given = side, action, reply, policy, belief

    def predicting(self, mu: Floats) -> "Played":
        """The same rounds with a machine's prediction as μ. A responder has seen the offer instead."""
        return self if self._given[0].responds else Played(*self._given, mu)

    def certificate(self, payoffs: Floats, reference: Reference, prefix: str = "") -> dict[str, pa.Array]:
        fields = certify_batch(payoffs, self.mu, self.belief, self.policy, self._known, reference)
        absent = {name: None if name in FLAGS else ~self._certified for name in fields}
        absent |= dict.fromkeys(NEED_A_BELIEF, ~(self._certified & self._known[1]))
        return {
            prefix + name: _masked(fields[name], kind, absent[name]) for name, kind in _CERTIFICATE.items()
        }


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
    return np.stack([1 - rows, rows], axis=-1) if side and side.proposes else rows


def _filled(rows: Floats | None, stand_in: Callable[[], Floats], count: int) -> tuple[Floats, Bools]:
    if rows is None:
        return stand_in(), np.zeros(count, np.bool_)
    known = ~np.isnan(rows.reshape(len(rows), -1)[:, 0])
    return rows if known.all() else np.where(np.isnan(rows), stand_in(), rows), known


def _lists(rows: Floats | None) -> pa.Array | None:
    """A conditional μ is stored as its acceptance curve."""
    if rows is None:
        return None
    rows = rows[..., 1] if rows.ndim == 3 else rows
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


def _masked(values: Any, kind: pa.DataType, absent: Bools | None) -> pa.Array:
    if absent is not None and absent.all():
        return pa.nulls(len(values), kind)
    return pa.array(values, kind, mask=absent if absent is not None and absent.any() else None)


def _from_infos(infos: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """All of an info is kept as JSON. A key of ours also has a column, where its value is of that type."""
    if not any(infos):
        return {}
    columns: dict[str, list[Any]] = {"info": [as_json(info) if info else None for info in infos]}
    for name in _FROM_INFO:
        kind = int if name in USAGE else float if name == "label_mass" else str
        columns[name] = [value if type(value := info.get(name)) is kind else None for info in infos]
    return columns


def as_json(value: Any) -> str:
    return json.dumps(value, default=_json_like, skipkeys=True)


def _json_like(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else repr(value)


def as_column(values: Any, kind: pa.DataType, length: int) -> pa.Array:
    if values is None:
        return pa.nulls(length, kind)
    if isinstance(values, pa.Array):
        return values.cast(kind)
    if isinstance(values, str):
        return pa.DictionaryArray.from_arrays(np.zeros(length, np.int32), [values], safe=False)
    return pa.repeat(pa.scalar(values, kind), length) if np.isscalar(values) else pa.array(values, kind)
