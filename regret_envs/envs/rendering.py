"""The latest rounds of an episode, as text or as a picture."""

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regret_envs.envs.rules import Rules
from regret_envs.errors import unknown

RENDER_METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array"], "render_fps": 2}
_SHOWN, _CELL, _MARGIN = 20, 28, 80
_FIRST, _LAST = np.array([0, 114, 178]), np.array([213, 94, 0])  # Okabe and Ito's blue and vermilion


class Board:
    def __init__(self, rules: Rules, mode: str | None) -> None:
        if mode not in (None, *RENDER_METADATA["render_modes"]):
            raise unknown("render_mode", mode, RENDER_METADATA["render_modes"])
        self._game, self._rounds, self._mode = rules.game, rules.rounds, mode
        self._recent: deque[tuple[int, int]] = deque(maxlen=_SHOWN)
        self.clear()

    def clear(self) -> None:
        self._recent.clear()
        self._played, self._returns = 0, [0.0, 0.0]

    def record(self, row: int, column: int) -> None:
        self._recent.append((row, column))
        self._played += 1
        self._returns[0] += self._game.row_payoffs[row, column]
        self._returns[1] += self._game.column_payoffs[row, column]

    def render(self) -> str | NDArray[np.uint8] | None:
        return self._text() if self._mode == "ansi" else self._picture() if self._mode else None

    def _title(self) -> str:
        return f"{self._game.name}, {self._played} of {self._rounds} rounds played"

    def _text(self) -> str:
        width = max(len(label) for labels in self._game.labels for label in labels)
        lines = [self._title()]
        for seat, player in enumerate(self._game.players):
            moves = " ".join(self._game.labels[seat][pair[seat]].rjust(width) for pair in self._recent)
            lines.append(f"{player:<9} {self._returns[seat]:>7g} | {moves}")
        return "\n".join(lines)

    def _picture(self) -> NDArray[np.uint8]:
        from PIL import Image, ImageDraw  # comes with matplotlib

        image = Image.new("RGB", (2 * _MARGIN + _SHOWN * _CELL, 4 * _CELL), "white")
        pen = ImageDraw.Draw(image)
        pen.text((8, _CELL // 2), self._title(), fill="black", anchor="lm")
        for seat, player in enumerate(self._game.players):
            labels, top = self._game.labels[seat], (seat + 1) * _CELL + 8
            middle = top + _CELL // 2
            pen.text((8, middle), player, fill="black", anchor="lm")
            pen.text((image.width - 8, middle), f"{self._returns[seat]:g}", fill="black", anchor="rm")
            for place, pair in enumerate(self._recent):
                left, share = _MARGIN + place * _CELL, pair[seat] / max(len(labels) - 1, 1)
                colour = tuple((_FIRST + share * (_LAST - _FIRST)).astype(int).tolist())
                pen.rectangle((left, top, left + _CELL - 2, top + _CELL - 2), fill=colour)
                pen.text((left + _CELL // 2, middle), labels[pair[seat]][:3], fill="white", anchor="mm")
        return np.array(image)
