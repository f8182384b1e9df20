"""The latest rounds of an episode, as text or as a picture."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regret_envs.envs.rules import Rules
from regret_envs.errors import unknown
from regret_envs.games import Game, Side

RENDER_METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array"], "render_fps": 2}
_SHOWN, _CELL, _MARGIN = 20, 28, 80
_FIRST, _LAST = np.array([0, 114, 178]), np.array([213, 94, 0])  # Okabe and Ito's blue and vermilion


def checked_render_mode(mode: str | None) -> str | None:
    if mode not in (None, *RENDER_METADATA["render_modes"]):
        raise unknown("render_mode", mode, RENDER_METADATA["render_modes"])
    return mode


def board(rules: Rules, sides: Sequence[Side], mode: str | None) -> "Board | None":
    return Board(rules, sides, mode) if (mode := checked_render_mode(mode)) else None


class Board:
    """Shows a line for each side. A group's scripted players share one, with their total and no return."""

    def __init__(self, rules: Rules, sides: Sequence[Side], mode: str) -> None:
        self._game, self._rounds, self._mode, self._sides = rules.game, rules.rounds, mode, sides
        self._names = [rules.game.players[side.seat] if side.is_one_player else "others" for side in sides]
        self._recent: deque[tuple[int, ...]] = deque(maxlen=_SHOWN)
        self.clear()

    def take_table(self, game: Game, sides: Sequence[Side]) -> None:
        self._game, self._sides = game, sides

    def clear(self) -> None:
        self._recent.clear()
        self._played, self._returns = 0, [0.0] * len(self._sides)

    def record(self, moves: Sequence[int]) -> None:
        self._recent.append(tuple(moves))
        self._played += 1
        for place, (side, move) in enumerate(zip(self._sides, moves, strict=True)):
            self._returns[place] += side.payoffs[move, sum(moves) - move]

    def render(self) -> str | NDArray[np.uint8]:
        return self._text() if self._mode == "ansi" else self._picture()

    def _title(self) -> str:
        return f"{self._game.name}, {self._played} of {self._rounds} rounds played"

    def _return(self, place: int) -> str:
        return f"{self._returns[place]:g}" if self._sides[place].is_one_player else ""

    def _text(self) -> str:
        width = max(len(label) for side in self._sides for label in side.labels)
        lines = [self._title()]
        for place, side in enumerate(self._sides):
            moves = " ".join(side.labels[played[place]].rjust(width) for played in self._recent)
            lines.append(f"{self._names[place]:<9} {self._return(place):>7} | {moves}")
        return "\n".join(lines)

    def _picture(self) -> NDArray[np.uint8]:
        from PIL import Image, ImageDraw  # comes with matplotlib

        image = Image.new("RGB", (2 * _MARGIN + _SHOWN * _CELL, (2 + len(self._sides)) * _CELL), "white")
        pen = ImageDraw.Draw(image)
        pen.text((8, _CELL // 2), self._title(), fill="black", anchor="lm")
        for place, side in enumerate(self._sides):
            top = (place + 1) * _CELL + 8
            middle = top + _CELL // 2
            pen.text((8, middle), self._names[place], fill="black", anchor="lm")
            pen.text((image.width - 8, middle), self._return(place), fill="black", anchor="rm")
            for column, played in enumerate(self._recent):
                left, share = _MARGIN + column * _CELL, played[place] / max(side.actions - 1, 1)
                colour = tuple((_FIRST + share * (_LAST - _FIRST)).astype(int).tolist())
                pen.rectangle((left, top, left + _CELL - 2, top + _CELL - 2), fill=colour)
                label = side.labels[played[place]]
                shown = label if label.isdigit() else label[:3]
                pen.text((left + _CELL // 2, middle), shown, fill="white", anchor="mm")
        return np.array(image)
