"""What older formats stored, brought up to date as it is read. The files stay as they were."""

import json
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from regret_envs.store.schema import SCHEMA, as_column

COLUMNS_OF_EVERY_FORMAT = SCHEMA.names[: SCHEMA.names.index("told")]
_ADDED_AFTER_FORMAT_1: dict[str, Any] = {
    "pools": {},
    "bindings": {},
    "caveats": {},
    "talk": 0,
    "told": "nothing",
    "members": [],
    "relabelling": None,
    "sequential": False,
    "players": None,
    "factors": [],
    "variants": {},
    "levels": {},
    "others_levels": {},
    "factor_levels": {},
    "primary": None,
    "puzzles": None,
    "tree": None,
    "model_settings": {},
}
# The built-in prompt of format 1 has the first of these always, and the second unless it hides the rounds.
_OUR_PROMPT, _TELLS_ROUNDS = "Get as many points in total", r"There are (at most )?\d+ rounds"


def upgraded_manifest(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had no `sequential`. Such a game shows by its pie, or by a machine that answers offers."""
    if stored["format_version"] == 1:
        for game in stored["games"].values():
            game["sequential"] = game["pie_and_step"] is not None
        for key, machine in stored["strategies"].items():
            if isinstance(machine["policy"][0][0], list):
                stored["games"][json.loads(key)[0]]["sequential"] = True
    return stored


def as_in_format_1(manifest: dict[str, Any]) -> dict[str, Any]:
    """Without the later fields that are unset, so that a folder which is named after it keeps its name."""
    for record in (manifest, manifest["settings"], *manifest["games"].values(), *manifest["cells"]):
        for name, unset in _ADDED_AFTER_FORMAT_1.items():
            if record.get(name, ...) == unset or (name == "sequential" and record.get("pie_and_step")):
                del record[name]
    return manifest | {"format_version": 1}


def upgraded_rows(table: pa.Table, players: Mapping[str, str], is_audit: bool) -> pa.Table:
    """`players` has the identity behind each label."""
    if set(SCHEMA.names) <= set(table.schema.names):
        return table
    added = {}
    if "told" not in table.column_names:
        added = {"told": "nothing", "told_rounds": None if is_audit else _told_rounds(table, players)}
    for field in SCHEMA:
        if field.name not in table.column_names:
            table = table.append_column(field, as_column(added.get(field.name), field.type, len(table)))
    return table


def _told_rounds(table: pa.Table, players: Mapping[str, str]) -> pa.Array:
    """Format 1 has `tell_rounds=false` only in a model's spec or, for an object, in its stored prompts."""
    hiding = [label for label, identity in players.items() if "tell_rounds=false" in identity]
    by_spec = pc.is_in(table["agent"].cast(pa.string()), pa.array(hiding, pa.string()))
    ours, tells = (pc.match_substring_regex(table["info"], words) for words in (_OUR_PROMPT, _TELLS_ROUNDS))
    return pc.invert(pc.or_(by_spec, pc.and_not(ours, tells).fill_null(False))).combine_chunks()
