"""From a cell to the action that it names."""

from collections.abc import Sequence
from typing import Any

from regret_envs.logs.formats.cell_text import amount, as_text, tidy
from regret_envs.logs.parse.names import word
from regret_envs.specs.syntax import number

_SYNONYMS: dict[tuple[str, ...], list[tuple[str, ...]]] = {
    ("C", "D"): [("cooperate", "defect")],
    ("reject", "accept"): [("rejected", "accepted"), ("false", "true"), ("no", "yes")],
}


class ActionLabels:
    """Reads a seat's actions. With none `given`: the game's labels, their synonyms, or numbers from 0."""

    def __init__(self, own: tuple[str, ...], given: Sequence[str] | None) -> None:
        self.names = tuple(word(label) for label in given) if given else own
        if len({tidy(name).casefold() for name in self.names}) != len(own) or len(self.names) != len(own):
            raise ValueError(
                f"labels must be {len(own)} distinct names, for {', '.join(own[:12])} in that order"
            )
        spellings = [self.names]
        if not given and not any(number(name) is not None for name in own):
            spellings += [*_SYNONYMS.get(own, []), tuple(map(str, range(len(own))))]
        self._actions = {
            tidy(name).casefold(): action for names in spellings for action, name in enumerate(names)
        }
        self._amounts = {number(name): action for action, name in enumerate(self.names)}

    def __call__(self, cell: Any) -> int:
        if (action := self.find(cell)) is None:
            shown = ", ".join(self.names if len(self.names) < 13 else [*self.names[:3], "…", self.names[-1]])
            raise ValueError(
                f"{word(cell)[:40]!r} is not one of the actions {shown}: check the game and the labels"
            )
        return action

    def find(self, cell: Any) -> int | None:
        """The action that a cell names, if it names one. An amount may be spelled as 0.5, 0.50 or $0,50."""
        if not tidy(as_text(cell)):
            return None
        if (action := self._actions.get(word(cell).casefold())) is not None:
            return action
        try:
            return self._amounts.get(amount(cell, decimal_comma=True))
        except ValueError:
            return None
