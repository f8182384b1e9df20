"""What the levels of factors meant in a folder of format 2, which recorded only each player's variants."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from regret_envs.specs.registry import LANGUAGE_MODELS
from regret_envs.specs.syntax import parse, spelling
from regret_envs.store.levels import levels_text

if TYPE_CHECKING:
    from regret_envs.store.manifest import Manifest

TEMPLATE_TEXT = "template's text"  # among a level's options: a digest, since a path's file may change


def unrecorded_conflict(older: "Manifest", other: "Manifest") -> str | None:
    """Why a level that `older` did not record cannot have set what `other` says that it sets."""
    for levels, had, usual in _variants(older):
        known = {factor: level for factor, level in levels.items() if factor in other.factor_levels}
        meanings = [other.factor_levels[factor].get(level) for factor, level in known.items()]
        wanted = {key: value for options in meanings for key, value in (options or {}).items()}
        wanted.pop(TEMPLATE_TEXT, None)
        # A factor set whatever is not as the model usually has it, except that any factor selects prompt=2.
        changed = {key for key in had if had[key] != usual.get(key) and (key, had[key]) != ("prompt", "2")}
        for key in sorted(wanted.keys() | (changed if meanings and None not in meanings else set())):
            if (ours := had.get(key, "unset")) != (theirs := wanted.get(key, "unset")):
                return f"at {levels_text(known)}, {key} is {ours} in one and {theirs} in the other"
    return None


def _variants(manifest: "Manifest") -> Iterator[tuple[dict[str, str], dict[str, str], dict[str, str]]]:
    """For each model that is an agent: unrecorded levels, its options there, and its usual options."""
    for (label, text), levels in {
        (cell.agent, levels_text(cell.levels)): cell.levels for cell in manifest.cells
    }.items():
        is_recorded = all(
            level in manifest.factor_levels[factor]
            for factor, level in levels.items()
            if factor in manifest.factor_levels
        )
        if (manifest.factor_levels and is_recorded) or text not in manifest.variants.get(label, ()):
            continue
        identity, _, talk = manifest.variants[label][text].partition(" with talk=")
        had, usual = _model_options(identity), _model_options(manifest.players[label])
        if had is not None and usual is not None:
            yield levels, had | {"talk": talk or "0"}, usual | {"talk": str(manifest.settings.talk)}


def _model_options(identity: str) -> dict[str, str] | None:
    """None for a model that was an object, of which only a digest was kept."""
    with suppress(ValueError):
        spec = parse(re.sub(r" #[0-9a-f]{12}$", "", identity))
        if spec.name == "guard":
            return _model_options(str(spec.options["agent"]))
        if spec.name in LANGUAGE_MODELS:
            return {key: spelling(key, value) for key, value in spec.options.items()}
    return None
