"""Holding a column's numbers to its name: 1 in `cooperate` is not the second action, D.

A name never changes what is read. Where it puts the usual reading in doubt, the user is asked for a flag.
"""

import re
from collections.abc import Sequence

from regret_envs.logs.formats.keys import written
from regret_envs.logs.formats.suggestions import words_of
from regret_envs.logs.parse.action_labels import POSITION, YES_OR_NO, ActionLabels

# Names that say no more than that a column holds a move, or whose move it is.
_OF_A_MOVE = re.compile(
    r"(act|action|move|choice|decision|answer|response|reply|strategy|strategies|play|played|history|outcome)s?"
)
_OF_A_PLAYER = re.compile(
    r"\w|\d+|(player|agent|seat|subject|partner|opponent|other|round)s?|me|my|mine|own|self|you|your|yours|"
    r"them|their|theirs|opp|coplayer|row|col|column|first|second|left|right|model|llm|bot|human|responder"
)
_NEGATION = re.compile(r"no|not|never|non\w*|un\w+")
_STEMS = {
    **dict.fromkeys(("c", "cooperate"), ("c", "coop")),
    **dict.fromkeys(("d", "defect"), ("d", "defect")),
    "reject": ("reject", "refus", "declin", "veto"),
}
_KEPT = {"kept", "keep", "keeps", "keeping", "retain", "retained", "demand", "demanded", "claim", "claimed"}
_GIVEN = re.compile(r"sen[dt]s?|g[ia]ve[ns]?|back|repaid|(return|transfer|contribut|invest)\w*")
_SHARES = {"percent", "percentage", "pct", "share"}
_OF_A_MEAN = re.compile(r"(others?)?(mean|avg|average|median)(others?|contrib\w*)?")
_OF_A_GROUP = {"group", "total", "sum", "pot", "pool"}
_OF_THE_OTHERS = re.compile(r"other|opponent|partner|rest|peer|excl")


def check_coding(column: str, labels: ActionLabels, holds_moves: bool) -> str | None:
    """Raise if the column that `labels` has just read may mean something else. It may return a note.

    A column `holds_moves` if they were played, and not predicted or planned.
    """
    codings, words = labels.codings, words_of(column)
    if POSITION in codings and len(codings) > 1:
        named = next(example for coding, example in codings.items() if coding != POSITION)
        raise ValueError(
            f"it has moves by name, such as {named!r}, and also the number {codings[POSITION]!r}. "
            "Correct it, or leave out the rows that hold no move with --where"
        )
    if not (code := codings.get(POSITION) or codings.get(YES_OR_NO)):
        return None
    spoken = _actions_spoken_of(words, labels.names)
    if len(spoken) == 1 or (spoken and holds_moves):
        is_safe = spoken == {1} and len(labels.names) == 2 and not any(map(_NEGATION.fullmatch, words))
    elif holds_moves and POSITION in codings:
        is_safe = any(map(_OF_A_MOVE.fullmatch, words)) or all(map(_OF_A_PLAYER.fullmatch, words))
    else:
        is_safe = True
    names = ", ".join(labels.names)
    yes, no = ("1", "0") if POSITION in codings else ("yes", "no")
    if code.casefold() in ("true", "false"):
        yes, no = "true", "false"
    if not is_safe:
        raise ValueError(
            f"its name leaves in doubt which move {code} stands for. Give the log's values for {names}, in "
            f"that order, with --labels. If {yes} means {labels.names[0]}, that is --labels {yes},{no}"
            + ",…"
            * (len(labels.names) > 2)
        )
    if spoken or POSITION not in codings:
        return None
    meanings = ", ".join(f"{position} as {name}" for position, name in enumerate(labels.names[:4]))
    return f"Numbers were read as moves in the game's order: {meanings}. For another order, give --labels."


def speaks_of_the_second_action(column: str, labels: ActionLabels) -> bool:
    return _actions_spoken_of(words_of(column), labels.names) == {1}


def check_amounts(column: str, are_kept: bool, advice: str) -> None:
    """Raise if the name speaks of amounts given, and they were read as kept; or the reverse."""
    words = words_of(column)
    if not _KEPT.isdisjoint(words):
        if not are_kept:
            raise ValueError(f"its name speaks of what was kept. {advice}")
    elif are_kept and any(map(_GIVEN.fullmatch, words)):
        raise ValueError(f"its name speaks of what was given, and it was read as kept. {advice}")


def check_order(key: str, columns: Sequence[str], labels: ActionLabels, has_positions: bool) -> str | None:
    """Raise if there is a column for each move, and their names put the moves in another order.

    In a user's table C and D may be mere placeholders. So a log that has codes for moves, or `has_positions`,
    gets only a note.
    """
    words = [set(words_of(column)) for column in columns]
    telling = [list(own - set.intersection(*words)) for own in words]
    if any(_NEGATION.fullmatch(word) for own in words for word in own):
        return None
    by_labels = [_moves_named(own, labels) for own in telling]
    spoken = by_labels if any(by_labels) else [_actions_spoken_of(own, labels.own) for own in telling]
    order = [min(moves) for moves in spoken if len(moves) == 1]
    if order == sorted(order) or len(set(order)) < len(columns):
        return None
    reordered = written([column for _, column in sorted(zip(order, columns, strict=True))])
    if spoken is by_labels and not has_positions:
        raise ValueError(
            "the columns are read in the order of the game's moves, and their names give another: "
            f"map {key}={reordered}. If the names mislead, rename the columns"
        )
    return (
        f"{columns[0]} was read as the column for {labels.names[0]}, which comes first in the game's order. "
        f"If that is wrong, map {key}={reordered}."
    )


def _moves_named(words: Sequence[str], labels: ActionLabels) -> set[int]:
    """Here a letter or a number counts too, unless the number is a code that the user gave."""
    is_a_name = {name.casefold(): not (labels.are_given and name.isdigit()) for name in labels.names}
    return {labels(word) for word in words if is_a_name.get(word)} or _actions_spoken_of(words, labels.names)


def check_total(column: str, has_rewards: bool) -> str | None:
    """Raise if the name says that this is not the total of a group's other members. It may return a note."""
    words = words_of(column)
    if any(map(_OF_A_MEAN.fullmatch, words)):
        raise ValueError(
            "its name speaks of a mean, and the total of the others' moves is needed. Add a column with that"
        )
    if has_rewards or _OF_A_GROUP.isdisjoint(words) or any(map(_OF_THE_OTHERS.search, words)):
        return None
    return (
        f"{column} was read as the total of the others' moves. If it counts the player's own move too, "
        "returns are wrong: take that off, or map reward to have it checked."
    )


def speaks_of_a_share(column: str) -> bool:
    return "%" in column or bool(_SHARES & set(words_of(column)))


def _actions_spoken_of(words: Sequence[str], names: Sequence[str]) -> set[int]:
    """A letter or a digit in a column's name more likely marks a player, so only C and D count."""
    return {
        action
        for action, name in enumerate(map(str.casefold, names))
        for stem in _STEMS.get(name, [name] if len(name) > 1 and not name.isdigit() else [])
        if any(stem in word if len(stem) > 3 else stem == word for word in words)
    }
