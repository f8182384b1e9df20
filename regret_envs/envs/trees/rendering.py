"""A hand so far, as text or as a picture. It is a spectator's view, with every card shown."""

import numpy as np
from numpy.typing import NDArray

from regret_envs.games.trees.game import TreeGame
from regret_envs.games.trees.tree import CHANCE, END

_WIDTH, _LINE, _MARGIN = 480, 16, 8


def rendered(game: TreeGame, history: int, mode: str | None) -> str | NDArray[np.uint8] | None:
    if mode is None:
        return None
    tree, lines = game.tree, [game.name]
    for each in filter(game.move_name, tree.path(history)):
        mover = int(tree.mover[tree.parent[each]])
        lines.append(
            f"{game.chance_move(each) if mover == CHANCE else game.players[mover]}: {game.move_name(each)}"
        )
    if tree.mover[history] == END:
        lines.append(", ".join(map("{} gets {:g}".format, game.players, tree.returns[history])))
    return "\n".join(lines) if mode == "ansi" else _picture(lines, len(tree.levels) + 2)


def _picture(lines: list[str], most_lines: int) -> NDArray[np.uint8]:
    from PIL import Image, ImageDraw  # comes with matplotlib

    image = Image.new("RGB", (_WIDTH, most_lines * _LINE + 2 * _MARGIN), "white")
    pen = ImageDraw.Draw(image)
    for number, line in enumerate(lines):
        pen.text((_MARGIN, _MARGIN + number * _LINE), " ".join(line.split()), fill="black")
    return np.array(image)
