"""The files of a reply cache: where a reply is kept, and how an entry of any format is read."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from regret_envs._files import write_atomically


def reply_path(folder: Path, model: Mapping[str, Any], request: Mapping[str, Any]) -> Path:
    """`model` holds all that can change a reply, apart from the request."""
    key = hashlib.sha256(json.dumps([model, request], sort_keys=True).encode()).hexdigest()
    return folder / key[:2] / f"{key}.json"


def find_reply(
    folder: Path, model: Mapping[str, Any], request: Mapping[str, Any], has_unique_name: bool
) -> Path | None:
    """The file that holds the reply, if there is one.

    Format 1 knew a function without the values that are bound to it. Its entries are safe to use only if
    no other function in this cache can have the same name.
    """
    models = [model]
    if has_unique_name and "bindings" in model:
        models.append({name: value for name, value in model.items() if name != "bindings"})
    return next((path for each in models if (path := reply_path(folder, each, request)).exists()), None)


def read_reply(path: Path) -> dict[str, Any]:
    """A reply's fields. Format 1 kept token counts in whatever form the server gave them."""
    fields = dict(json.loads(path.read_bytes()))
    counts = ("input_tokens", "output_tokens")
    return fields | {name: None for name in counts if type(fields.get(name)) is not int}


def write_reply(path: Path, fields: Mapping[str, Any]) -> None:
    write_atomically(path, json.dumps(fields))
