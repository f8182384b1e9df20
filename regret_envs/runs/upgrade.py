"""Rows of an earlier format, brought up to date as they are read. The files stay as they were.

`Manifest` fills in the fields that `run.json` has gained.
"""

import pyarrow as pa
import pyarrow.compute as pc

from regret_envs.runs.manifest import Manifest
from regret_envs.runs.rows import SCHEMA, as_column

# The built-in prompt of format 1 has the first of these always, and the second unless it hides the rounds.
_OUR_PROMPT, _TELLS_ROUNDS = "Get as many points in total", r"There are (at most )?\d+ rounds"


def upgraded(table: pa.Table, manifest: Manifest) -> pa.Table:
    if set(SCHEMA.names) <= set(table.column_names):
        return table
    added = {"told": "nothing", "told_rounds": None if manifest.log else _told_rounds(table, manifest)}
    for field in SCHEMA:
        if field.name not in table.column_names:
            table = table.append_column(field, as_column(added.get(field.name), field.type, len(table)))
    return table


def _told_rounds(table: pa.Table, manifest: Manifest) -> pa.Array:
    """Format 1 has `tell_rounds=false` only in a model's spec or, for an object, in its stored prompts."""
    hiding = [label for label, identity in manifest.players.items() if "tell_rounds=false" in identity]
    by_spec = pc.is_in(table["agent"].cast(pa.string()), pa.array(hiding, pa.string()))
    ours, tells = (pc.match_substring_regex(table["info"], words) for words in (_OUR_PROMPT, _TELLS_ROUNDS))
    return pc.invert(pc.or_(by_spec, pc.and_not(ours, tells).fill_null(False))).combine_chunks()
