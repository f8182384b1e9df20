"""From a cell to probabilities. Each reader raises a `ValueError` that words the cause."""

import math
from typing import Any

from regret_envs._checks import SUM_TOLERANCE
from regret_envs.logs.formats.cell_text import amount, is_blank, is_number
from regret_envs.logs.formats.literals import structure
from regret_envs.logs.parse.action_labels import ActionLabels

POLICY_ROUNDING = 1e-3  # what two statements of one policy may differ by


def certainty(cell: Any, labels: ActionLabels) -> list[float]:
    """All the probability on the action that the cell names."""
    if is_blank(cell) and labels.find(cell) is None:
        return [math.nan] * len(labels.names)
    named = labels.move(cell)
    return [float(action == named) for action in range(len(labels.names))]


def probabilities(
    cell: Any, labels: ActionLabels, decimal_comma: bool, curve: bool, one_number: bool
) -> list[float]:
    """A list in order, an object by label or, with `one_number`, the first of two actions' share."""
    size = len(labels.names)
    cell = structure(cell)
    if one_number and size == 2 and not isinstance(cell, (list, dict)):
        first = amount(cell, decimal_comma)
        if first < 0 or first > 1:
            raise ValueError(f"{first:g} is not a probability from 0 to 1")
        return [first, 1 - first]
    if is_blank(cell) or (isinstance(cell, list) and cell and all(map(is_blank, cell))):
        return [math.nan] * size
    if isinstance(cell, dict):
        by_action = {labels(name): chance for name, chance in cell.items()}
        cell = [by_action[action] for action in sorted(by_action)] if len(by_action) == len(cell) else []
    if not isinstance(cell, list) or len(cell) != size:
        raise ValueError(f"it must be a list in brackets of {size} probabilities, not {cell!r:.60}")
    chances = [each if type(each) is float else amount(each, decimal_comma) for each in cell]
    total = sum(chances)
    if not (min(chances) >= 0 and max(chances) <= 1 + SUM_TOLERANCE and total >= 0):
        raise ValueError(f"{chances!r:.60} are not all probabilities from 0 to 1")
    if curve:
        return [min(chance, 1.0) for chance in chances]
    if abs(total - 1) > SUM_TOLERANCE:
        raise ValueError(f"its probabilities sum to {total:g}, not 1")
    return [chance / total for chance in chances]


def distributions_by_move(
    cell: Any, rows: ActionLabels, labels: ActionLabels, decimal_comma: bool, one_number: bool
) -> list[float]:
    """A distribution over `labels` for each of `rows`, which comes back flat.

    They come as a list, by label, or end to end. An action's label stands for certainty of it.
    """
    count, size = len(rows.names), len(labels.names)
    entries = structure(cell)
    if is_blank(entries) or (isinstance(entries, list) and entries and all(map(is_blank, entries))):
        return [math.nan] * (count * size)
    if isinstance(entries, dict):
        is_distinct = len(set(map(rows, entries))) == len(entries)
        entries = [entries[name] for name in sorted(entries, key=rows)] if is_distinct else []
    elif isinstance(entries, list) and len(entries) == count * size:
        entries = [entries[first : first + size] for first in range(0, count * size, size)]
    if not isinstance(entries, list) or len(entries) != count:
        raise ValueError(
            f"it must hold a distribution for each of the {count} moves of its own, not {entries!r:.60}"
        )
    chances = []
    for entry in map(structure, entries):
        is_label = not isinstance(entry, (list, dict)) and not (one_number and size == 2 and is_number(entry))
        if is_label:
            chances += certainty(entry, labels)
        else:
            chances += probabilities(entry, labels, decimal_comma, False, one_number)
    if any(map(math.isnan, chances)) and not all(map(math.isnan, chances)):
        raise ValueError("some of its parts are blank: give all of them, or none")
    return chances
