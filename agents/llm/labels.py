"""What a prompt calls the moves."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from regret_envs.errors import DoesNotFit
from regret_envs.games import Game, Side

# Akata et al.'s J and F first. A and I are left out, because they are words.
NEUTRAL = "JFQXZKVWYHMPRSTUBCDEGLNO"
NEUTRAL_AT_TURNS = "ZVWYHMPSTUDEGLN"  # none that names a card, a bet or a mark on a board
LabelsBySeat = Sequence[tuple[str, ...]]


class MoveLabels(NamedTuple):
    """`other` names the other player's actions or, in a group, the others' totals."""

    own: tuple[str, ...]
    other: tuple[str, ...]

    def renamed(self, side: Side) -> dict[str, dict[str, str]]:
        """Under "own" and "other", the name for each of the game's labels, if the names differ."""
        usual = {"own": side.labels, "other": side.other_labels}
        return {
            whose: dict(zip(usual[whose], given, strict=True))
            for whose, given in self._asdict().items()
            if given != usual[whose]
        }


def move_labels(
    game: Game, seat: int, labels: Sequence[str], meaningful: Callable[[Game], LabelsBySeat]
) -> MoveLabels:
    """`labels` is a style, or the names. `meaningful` gives words to a game whose actions are C and D.

    Where the labels are amounts, only the seat's own are renamed, and the prompt says what each stands for.
    """
    side, style = game.side(seat), labels[0] if len(labels) == 1 else None
    if style == "meaningful" and not side.amounts and all(sorted(each) == ["C", "D"] for each in game.labels):
        words = meaningful(game)
        return MoveLabels(words[seat], words[1 - seat])
    if style in ("game", "meaningful"):
        return MoveLabels(side.labels, side.other_labels)
    names = chosen_labels(labels, side.actions if side.amounts else max(side.payoffs.shape))
    other = side.other_labels if side.amounts else names[: side.other_actions]
    return MoveLabels(names[: side.actions], other)


def chosen_labels(labels: Sequence[str], needed: int, letters: str = NEUTRAL) -> tuple[str, ...]:
    """Letters for ["neutral"], or else the user's own names."""
    style = labels[0] if len(labels) == 1 else None
    names = tuple(letters if style == "neutral" else labels)
    if style not in (None, "neutral") or len({name.casefold() for name in names}) < len(names):
        raise ValueError("labels must be game, neutral, meaningful, or a list of distinct names")
    if len(names) < needed or (style is None and len(names) > needed):
        raise DoesNotFit(f"it has {len(names)} labels, and the game needs {needed}")
    return names


def answers_in_numbers(side: Side) -> bool:
    """Whether the model would answer with numbers. One token may be only the start of a number."""
    if side.role == "turns":  # a square such as b2, and a bid such as 2x3, are several tokens too
        return not all(map(str.isalpha, side.labels))
    asked = side.labels + side.other_labels if side.predicts else side.labels
    return side.amounts and any(label[0].isdigit() for label in asked)


def ordered(items: Sequence[Any], reverse: bool) -> list[Any]:
    return list(items)[:: -1 if reverse else 1]
