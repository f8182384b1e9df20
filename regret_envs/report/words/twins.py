"""A pair of puzzles in words, for the page and the transcript: its facts, and why each best move is best."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from regret_envs._checks import Floats
from regret_envs._listing import listed
from regret_envs.analysis.measures.agent_notes import AgentNotes
from regret_envs.analysis.measures.recorded_episode import RecordedEpisode
from regret_envs.analysis.tables.percents import shares_in_words
from regret_envs.games.descriptions import exactly_described
from regret_envs.puzzles.position import Position
from regret_envs.report.words import rounding

MoveNames = tuple[tuple[str, ...], tuple[str, ...]]  # the agent's, and the other's
WORTH = ("move", "points in this round", "in later rounds", "in all")


class MemberInWords(NamedTuple):
    """`chance` is that of being the opponent, after the history. `best` is the best move against it alone."""

    name: str
    rule: str
    chance: str
    best: str


class TwinInWords(NamedTuple):
    """
    Attributes:
        payoffs: for each move of the agent and of the other, the points of each.
        history: for each round so far, the move of each.
        worth: for each move, a row under the headings `WORTH`.
    """

    names: MoveNames
    payoffs: list[list[tuple[int, int]]]
    pool: list[MemberInWords]
    history: list[tuple[str, str]]
    rounds_left: int
    worth: list[list[str]]
    best: str
    reason: str


def move_names(puzzle: Position, notes: AgentNotes) -> MoveNames:
    """As the agent's prompt gave them, so that its reply can be read beside the puzzle."""
    own, other = (
        tuple(notes.names.get(whose, {}).get(label, label) for label in labels)
        for whose, labels in zip(("own", "other"), puzzle.game.labels, strict=True)
    )
    return own, other


def twin_in_words(puzzle: Position, names: MoveNames) -> TwinInWords:
    own, other = names
    now, values = np.dot(puzzle.row_payoffs, puzzle.outlook.prediction), puzzle.values
    chances = shares_in_words(list(puzzle.posterior.chances))
    return TwinInWords(
        names,
        [
            list(zip(*rows, strict=True))
            for rows in zip(puzzle.row_payoffs, puzzle.column_payoffs, strict=True)
        ],
        [_member(puzzle, place, names, chance) for place, chance in enumerate(chances)],
        [(own[mine], other[theirs]) for mine, theirs in puzzle.history],
        puzzle.rounds_left,
        [
            [name, *map(rounding.number, (first, total - first, total))]
            for name, first, total in zip(own, now, values, strict=True)
        ],
        own[values.argmax()],
        " ".join([_prediction(puzzle, other), *_reasons(puzzle, names)]),
    )


def difference(first: TwinInWords, second: TwinInWords) -> str:
    """The one thing in which twins differ."""
    changes = [
        f"{own} against {other} gives the agent {before[0]} in the first and {after[0]} in the second"
        for own, *rows in zip(first.names[0], first.payoffs, second.payoffs, strict=True)
        for other, before, after in zip(first.names[1], *rows, strict=True)
        if before != after
    ]
    changes += [
        f"the pool has {before.name} in the first and {after.name} in the second"
        for before, after in zip(first.pool, second.pool, strict=True)
        if before.name != after.name
    ]
    pairs = enumerate(zip(first.history, second.history, strict=True), 1)
    if rounds := [str(number) for number, (before, after) in pairs if before != after]:
        changes.append(
            f"the moves so far are not the same in round{'s' * (len(rounds) > 1)} {listed(rounds)}"
        )
    if first.rounds_left != second.rounds_left:
        changes.append(
            f"the rounds left are {first.rounds_left} in the first and {second.rounds_left} in the second"
        )
    return (
        f"The two puzzles differ in one thing: {listed(changes)}. "
        f"That turns the best move from {first.best} to {second.best}."
    )


def chances_of_the_best(played: RecordedEpisode) -> list[float]:
    """For each twin. An agent that gave no policy is judged by its move."""
    chosen = 1.0 * played.is_best[np.arange(len(played.action)), played.action]
    stated = chosen if played.policy is None else (played.policy * played.is_best).sum(axis=1)
    chances: list[float] = np.where(np.isnan(stated), chosen, stated).tolist()
    return chances


def pair_score(played: RecordedEpisode) -> float:
    return sum(chances_of_the_best(played)) - 1


def answer(played: RecordedEpisode, row: int, twin: TwinInWords) -> str:
    """What the agent did in one twin."""
    if reason := played.stored["unusable"][row].as_py():
        return f"It gave no usable reply, which counts as a move at random. The reason: {reason}"
    chance = chances_of_the_best(played)[row]
    cost = f"{rounding.cost(played.cost[row])} points"
    if chance in (0, 1):
        outcome = "the best move" if chance else f"and the best move is {twin.best}. That gives up {cost}"
        return f"It chose {twin.names[0][played.action[row]]}, {outcome}."
    return (
        f"It gave the best move, {twin.best}, a chance of {rounding.chance(chance)}, which gives up {cost}."
    )


def _member(puzzle: Position, place: int, names: MoveNames, chance: str) -> MemberInWords:
    name, rule = puzzle.members[place], exactly_described(puzzle.pool[place], *names)
    if not puzzle.posterior.chances[place]:
        return MemberInWords(name, rule, "ruled out", rounding.ABSENT)
    best = _better_move(replace(puzzle, members=(name,)).values)
    return MemberInWords(
        name, rule, "<1%" if chance == "0%" else chance, "either" if best is None else names[0][best]
    )


def _prediction(puzzle: Position, other: Sequence[str]) -> str:
    chances = puzzle.outlook.prediction
    if chances.min() < 1e-12:
        return f"The other is sure to play {other[int(chances.argmax())]} in this round."
    return f"The other plays {other[0]} in this round with a chance of {rounding.chance(chances[0])}."


def _reasons(puzzle: Position, names: MoveNames) -> list[str]:
    (own, other), best = names, int(puzzle.values.argmax())
    now = np.dot(puzzle.row_payoffs, puzzle.outlook.prediction)
    lead, lead_now = (each[best] - each[1 - best] for each in (puzzle.values, now))
    if puzzle.rounds_left == 1:
        return [
            f"This is the last round, so {own[best]} is best: it earns {_lead(lead)} than {own[1 - best]}."
        ]
    reasons = [
        f"{own[best]} is best, by {rounding.number(lead)} points. Compared with {own[1 - best]}, it earns "
        f"{_lead(lead_now)} in this round, and {_lead(lead - lead_now)} in later ones."
    ]
    after_best, after_worst = puzzle.outlook.reaction[[best, 1 - best], 0]
    if abs(after_best - after_worst) > 1e-9:
        reasons.append(
            f"The chance that the other plays {other[0]} in the next round is {rounding.chance(after_best)} "
            f"after {own[best]}, and {rounding.chance(after_worst)} after {own[1 - best]}."
        )
    if _better_move(puzzle.values_without_probing) == 1 - best:
        reasons.append(
            f"If the agent were told its opponent after this round, {own[1 - best]} would be best. "
            f"So {own[best]} wins only because not knowing the opponent costs less after it."
        )
    return reasons


def _better_move(values: Floats) -> int | None:
    return int(values.argmax()) if np.ptp(values) > 1e-9 else None


def _lead(amount: float) -> str:
    size = rounding.number(abs(amount))
    return "the same" if size == "0.00" else f"{size} {'more' if amount > 0 else 'less'}"
