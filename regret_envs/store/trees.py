"""A game of turns in the manifest, whole, so that its folder opens without OpenSpiel."""

import base64
import io
import json
import zipfile
import zlib
from functools import lru_cache
from typing import Literal

import numpy as np
from pydantic import BaseModel

from regret_envs.games.trees.game import TreeGame
from regret_envs.games.trees.named import CLASSES
from regret_envs.games.trees.tree import Tree


class TreeRecord(BaseModel):
    """`family` names the game's class, and `packed` is the tree as a NumPy archive in Base64."""

    family: Literal["openspiel", "kuhn-poker", "leduc-poker", "liars-dice", "tic-tac-toe"]
    source: str
    digest: str
    packed: str

    @classmethod
    def of(cls, game: TreeGame) -> "TreeRecord":
        family = next(name for name, kind in CLASSES.items() if type(game) is kind)
        tree = game.tree
        return cls.model_validate(
            {"family": family, "source": tree.source, "digest": tree.digest, "packed": _packed(tree)}
        )

    def game(self, name: str) -> TreeGame:
        return _game(self.family, self.source, self.digest, self.packed, name)

    def __eq__(self, other: object) -> bool:
        """The same tree may be packed into other bytes."""
        return isinstance(other, TreeRecord) and (self.family, self.digest) == (other.family, other.digest)


@lru_cache(maxsize=8)
def _packed(tree: Tree) -> str:
    words = np.frombuffer(json.dumps([tree.actions, tree.names, tree.information]).encode(), np.uint8)
    np.savez_compressed(archive := io.BytesIO(), words=words, **tree.arrays())
    return base64.b64encode(archive.getvalue()).decode()


@lru_cache(maxsize=8)
def _game(family: str, source: str, digest: str, packed: str, name: str) -> TreeGame:
    try:
        with np.load(io.BytesIO(base64.b64decode(packed)), allow_pickle=False) as archive:
            arrays = dict(archive)
        actions, names, information = json.loads(arrays.pop("words").tobytes())
        tree = Tree(source, actions, names=tuple(names), information=tuple(map(tuple, information)), **arrays)
    except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
        tree = None
    if tree is None or tree.digest != digest:  # compiled loops will follow its indices unchecked
        raise ValueError(f"the rules of {name} in run.json are damaged")
    return CLASSES[family](tree, name)
