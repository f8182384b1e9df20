"""Stand-ins for the text in a run's settings that must not leave the user's machine.

A stand-in holds a digest of what it hides. So two players that differ only in a hidden value stay apart, and
a file can be matched with a folder that has the real names.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from regret_envs.specs.registry import OWN_CODE
from regret_envs.specs.syntax import Spec, Value, number, parse
from regret_envs.store.levels import levels_text
from regret_envs.store.manifest import Manifest

_PRIVATE_OPTIONS = {"base_url", "story", "system", "extra_body", "config", "model_args"}
_PATH_OPTIONS, _PATH_TARGETS = {"template", "normalize"}, {"sb3", "table", "chat", OWN_CODE}
_ROOT = r"(?:(?<![\w./\\<-])(?:~\w*|\.\.?)?[/\\]+(?=[\w.])|\b[A-Za-z]:[/\\])"
_PATH = re.compile(_ROOT + r"""[^\s,"'\]]*""")
_ADDRESS = re.compile(r"""(?:\b\w{2,10}://|\b\d{1,3}(?:\.\d{1,3}){3}\b)[^\s,"'\]]*""")
_AFTER_A_SPEC = re.compile(r"( #[0-9a-f]{12})?( with talk=\d+)?\Z")
_STAND_IN = re.compile(r"hidden-[0-9a-f]{8}")
_LONGEST_LEVEL = 60  # a longer one, as in a log's column of system prompts, is text and no name


def stand_ins(manifest: Manifest) -> dict[str, str]:
    """For each text of the manifest that holds something private, the text to export."""
    variants = (identity for own in manifest.variants.values() for identity in own.values())
    specs = [*manifest.players, *manifest.players.values(), *manifest.guards.values(), *manifest.games]
    found = _changed({text: _public_spec(text) for text in [*specs, *variants]})
    within = sorted(found, key=len, reverse=True)

    for factor, options_at in manifest.factor_levels.items():
        for options in options_at.values():
            found |= _changed({text: public_level(key, text) for key, text in options.items()})
        found |= _changed({level: public_level(factor, level) for level in options_at})
    for levels in (own for cell in manifest.cells for own in (cell.levels, cell.others_levels) if own):
        found |= _changed({level: public_level(factor, level) for factor, level in levels.items()})
        public = {factor: found.get(level, level) for factor, level in levels.items()}
        found[levels_text(levels)] = levels_text(public)

    keys = {*manifest.strategies, *manifest.pools}
    data = manifest.model_dump(exclude={"games": {"__all__": {"tree": {"packed"}}}})  # Base64 has slashes
    for text in set(_texts(data)) - found.keys() - keys:
        public_text = text
        for name in within:  # in a group, a seat's opponent is named after several players
            public_text = public_text.replace(name, found[name])
        found[text] = without_places(public_text)
    found |= {key: json.dumps(renamed(json.loads(key), found)) for key in keys}
    return _changed(found)


def renamed(data: Any, names: Mapping[str, str]) -> Any:
    """A copy of plain data, in which each text that is among `names` is replaced."""
    if isinstance(data, dict):
        return {renamed(key, names): renamed(value, names) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [renamed(each, names) for each in data]
    return names.get(data, data) if isinstance(data, str) else data


def without_places(text: str) -> str:
    """Without addresses, and with only the last name of each path."""
    if re.match(_ROOT, text):
        return _last_name(text)
    return _PATH.sub(lambda path: _last_name(path[0]), _ADDRESS.sub(lambda url: _hidden(url[0]), text))


def public_level(factor: str, level: str) -> str:
    """A level may be named after the text that it sets. One word is taken for a name."""
    option = factor.removeprefix("opponent_")
    if len(level) > _LONGEST_LEVEL or (option in _PRIVATE_OPTIONS and re.search(r'[^\w"-]', level)):
        return _hidden(level)
    return _last_name(level) if option in _PATH_OPTIONS else without_places(level)


def _public_spec(text: str) -> str:
    with suppress(ValueError):  # a label need not be a spec
        written = _AFTER_A_SPEC.sub("", text)
        spec = parse(written)
        options = {key: _public_value(spec, key, value) for key, value in spec.options.items()}
        if (public := replace(spec, target=_public_target(spec), options=options)) != spec:
            return without_places(str(public)) + text[len(written) :]
    return text


def _public_target(spec: Spec) -> str | None:
    if spec.target is None:
        return None
    is_a_path = spec.name in _PATH_TARGETS or (spec.name == "hf" and spec.target.count("/") > 1)
    return _last_name(spec.target) if is_a_path else without_places(spec.target)


def _public_value(spec: Spec, key: str, value: Value) -> Value:
    if isinstance(value, list):
        return [_public_value(spec, key, each) for each in value]
    is_text = number(value) is None and value.lower() not in ("true", "false")
    if key in _PRIVATE_OPTIONS or (spec.name == OWN_CODE and is_text):  # a user's option may be a key
        return _hidden(value)
    return _last_name(value) if key in _PATH_OPTIONS else without_places(_public_spec(value))


def _last_name(path: str) -> str:
    *folders, name = re.split(r"[/\\]", path.rstrip("/\\"))
    return f"{_hidden(path)}/{name}" if folders and not _STAND_IN.fullmatch("/".join(folders)) else path


def _hidden(text: str) -> str:
    if _STAND_IN.fullmatch(text):  # as in the settings of an exported file
        return text
    return "hidden-" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def _changed(texts: dict[str, str]) -> dict[str, str]:
    return {text: public for text, public in texts.items() if public != text}


def _texts(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list | tuple):
        for each in data.items() if isinstance(data, dict) else data:
            yield from _texts(each)
