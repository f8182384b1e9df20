"""The columns of the stored rows, and how arrays go into them and come out."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from regret_envs._checks import Bools, Floats
from regret_envs._plain import plain
from regret_envs.certificate.fields import FLAGS, NEED_A_BELIEF, NUMBERS
from regret_envs.certificate.references import Reference
from regret_envs.certificate.stand_ins import Decisions
from regret_envs.games import Side
from regret_envs.protocol import USAGE
from regret_envs.store.levels import factor_column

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
        "unusable": pa.string(),
        "information": pa.string(),
        **dict.fromkeys(("history", "last_history"), pa.int64()),
    }
)


def schema_with(factors: Iterable[str]) -> pa.Schema:
    added = [pa.field(factor_column(factor), pa.string()) for factor in sorted(factors)]
    return pa.schema([*SCHEMA, *added]) if added else SCHEMA


def certificate_columns(
    played: Decisions, payoffs: Floats, reference: Reference, prefix: str = ""
) -> dict[str, pa.Array]:
    """The certificate's columns, null where a field is not known."""
    fields = played.certify(payoffs, reference)
    known = {name: True if name in FLAGS else played.certified for name in fields}
    is_forced = played.legal is not None and played.legal.sum(axis=1) == 1  # then no belief could matter
    known |= dict.fromkeys(NEED_A_BELIEF, played.certified & (played.has_belief | is_forced))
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


def as_lists(rows: Floats | None) -> pa.Array | None:
    if rows is None:
        return None
    rows = rows.reshape(len(rows), -1)
    unknown = np.isnan(rows[:, 0])
    if not unknown.any():
        offsets = np.arange(0, rows.size + 1, rows.shape[1], dtype=np.int32)
        return pa.ListArray.from_arrays(offsets, rows.ravel(), _LIST)
    offsets = np.append(0, (~unknown).cumsum() * rows.shape[1]).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, rows[~unknown].ravel(), _LIST, mask=pa.array(unknown))


def as_tables(tables: Floats | None) -> pa.Array | None:
    if tables is None:
        return None
    known = ~np.isnan(tables[:, 0, 0])
    offsets = np.append(0, known.cumsum() * tables.shape[1]).astype(np.int32)
    return pa.ListArray.from_arrays(
        offsets, as_lists(tables[known].reshape(-1, tables.shape[2])), mask=pa.array(~known)
    )


def _masked(values: Any, kind: pa.DataType, known: bool | Bools) -> pa.Array:
    if not np.any(known):
        return pa.nulls(len(values), kind)
    return pa.array(values, kind, mask=None if np.all(known) else np.logical_not(known))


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
