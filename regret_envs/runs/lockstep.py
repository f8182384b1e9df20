"""Episodes in which a policy plays, several in step, so that it can decide for all of them at once."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from regret_envs._checks import Floats
from regret_envs.envs.draws import sample
from regret_envs.envs.opponents import StrategyOpponent
from regret_envs.envs.rules import Episode
from regret_envs.errors import AgentStopped, EpisodeFailed, one_line
from regret_envs.games import Strategy
from regret_envs.policy import Choice, Policy, View, call_hook, decide
from regret_envs.runs.duel import moves_of
from regret_envs.runs.plan import Cell
from regret_envs.runs.rows import USAGE, Moves, Rounds, chunk_rounds

_WIDTH = 256  # episodes in step, for policies that name no batch of their own


class PlayerError(Exception):
    """A player raised an error. If it is `final`, none of its other cells can succeed either."""

    def __init__(self, label: str, message: str, final: bool) -> None:
        super().__init__(label, message, final)
        self.label, self.message, self.final = label, message, final


@contextmanager
def blamed_on(label: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise PlayerError(label, one_line(error), isinstance(error, AgentStopped)) from error


class Failure(NamedTuple):
    """An episode that a player could not finish. `infos` holds each seat's, round by round."""

    episode: int
    round: int
    seat: int
    reason: str
    infos: list[list[Mapping[str, Any]]]


class _Turn(NamedTuple):
    choice: Choice
    answers: Floats | None


class _Table:
    """One episode under way."""

    def __init__(self, cell: Cell, number: int, shared: bool) -> None:
        self.episode = Episode(cell.rules, cell.seed, number)
        self.failure: Failure | None = None
        self.actions: list[list[int]] = [[], []]
        self.turns: list[list[Any]] = [[], []]  # a `_Turn` for a policy, and a state for a strategy
        self.policies: dict[int, Policy] = {}
        self.trackers: list[Any] = []
        for seat, player in enumerate(cell.players):
            if isinstance(player, Strategy):
                self.trackers.append(StrategyOpponent(player, seat))
                self.trackers[seat].begin(self.episode)
                continue
            with blamed_on(cell.labels[seat]):
                has_memory = not hasattr(player, "act_batch")
                in_use = shared or (seat and player is cell.players[0])
                self.policies[seat] = deepcopy(player) if has_memory and in_use else player
                call_hook(self.policies[seat], "reset")
            self.trackers.append(cell.viewpoint(self.episode, seat))

    def fail(self, seat: int, error: EpisodeFailed) -> None:
        infos = [
            [turn.choice.info for turn in self.turns[each]] if each in self.policies else []
            for each in (0, 1)
        ]
        infos[seat].append(error.info)
        self.failure = Failure(self.episode.number, self.episode.round, seat, str(error), infos)


def width(cell: Cell) -> int:
    """How many episodes to play in step. Together they must fit in one chunk."""
    batched = all(isinstance(player, Strategy) or hasattr(player, "act_batch") for player in cell.players)
    wanted = min(cell.traits("batch"), default=_WIDTH if batched else 1)
    return int(max(min(wanted, chunk_rounds(cell.rules.game) // cell.rules.rounds), 1))


def lockstep(cell: Cell, episodes: Sequence[int], threaded: bool) -> Iterator[Rounds | Failure]:
    """Play at most `width(cell)` episodes. Only an episode that is played alone comes in several chunks."""
    tables = playing = [_Table(cell, number, threaded or len(episodes) > 1) for number in episodes]
    chunk = chunk_rounds(cell.rules.game)
    while playing:
        for seat in (0, 1):
            playing = _move(cell, seat, playing)
        for table in playing:
            row, column = table.actions[0][-1], table.actions[1][-1]
            table.trackers[0].record(row, column)
            table.trackers[1].record(column, row)
            table.episode.advance()
        playing = [table for table in playing if not table.episode.over]
        if playing and len(playing[0].actions[0]) == chunk:
            yield _rounds(cell, playing)
            playing[0].actions, playing[0].turns = [[], []], [[], []]
    yield from (table.failure for table in tables if table.failure)
    if finished := [table for table in tables if not table.failure]:
        yield _rounds(cell, finished)


def _move(cell: Cell, seat: int, tables: list[_Table]) -> list[_Table]:
    """Make a seat's move at each table. Returns the tables that go on."""
    responds = cell.rules.game.side(seat).responds
    offers = [table.actions[0][-1] if responds else 0 for table in tables]
    if isinstance(cell.players[seat], Strategy):
        for table, offer in zip(tables, offers, strict=True):
            table.turns[seat].append(table.trackers[seat].state)
            table.actions[seat].append(table.trackers[seat].move(table.episode.draw(seat), offer))
        return tables

    every_offer = responds and 0 in cell.certified_seats
    views = [
        viewpoint.views_of_each_offer() if every_offer else [viewpoint.view(offer if responds else None)]
        for viewpoint, offer in zip((table.trackers[seat] for table in tables), offers, strict=True)
    ]
    with blamed_on(cell.labels[seat]):
        answers = _choices(tables, seat, views)
    for table, offer, choices in zip(tables, offers, answers, strict=True):
        if choices:
            choice, curve = _whole_curve(choices, offer) if every_offer else (choices[0], None)
            table.actions[seat].append(sample(choice.policy, table.episode.draw(seat)))
            # A policy may hand out one dict again and again.
            table.turns[seat].append(_Turn(choice._replace(info=dict(choice.info)), curve))
    return [table for table in tables if not table.failure]


def _choices(tables: list[_Table], seat: int, views: list[list[View]]) -> list[list[Choice]]:
    """Each table's choices, or none where its episode failed."""
    if len(tables) > 1 and hasattr(policy := tables[0].policies[seat], "act_batch"):
        try:
            choices = iter(decide(policy, [view for own in views for view in own]))
            return [[next(choices) for _ in own] for own in views]
        except EpisodeFailed:
            pass  # ask again table by table, to find whose episode it was
    answers: list[list[Choice]] = []
    for table, own in zip(tables, views, strict=True):
        try:
            answers.append(decide(table.policies[seat], own))
        except EpisodeFailed as error:
            table.fail(seat, error)
            answers.append([])
    return answers


def _whole_curve(choices: list[Choice], offer: int) -> tuple[Choice, Floats | None]:
    """The answer to the offer made, charged with the cost of asking about the others; and the curve."""
    info = dict(choices[offer].info)
    for name in USAGE:
        if all(isinstance(choice.info.get(name), int) for choice in choices):
            info[name] = sum(choice.info[name] for choice in choices)
    if "exchanges" in info:
        info["other_offers"] = [each.info.get("exchanges") for each in choices if each is not choices[offer]]
    known = all(choice.has_policy for choice in choices)
    curve = np.stack([choice.policy for choice in choices]) if known else None
    return choices[offer]._replace(info=info), curve


def _rounds(cell: Cell, tables: list[_Table]) -> Rounds:
    lengths = [len(table.actions[0]) for table in tables]
    ends = [table.episode.round for table in tables]
    round = np.concatenate([np.arange(end - length, end) for end, length in zip(ends, lengths, strict=True)])
    actions = [np.concatenate([table.actions[seat] for table in tables]) for seat in (0, 1)]
    seats = []
    for seat, player in enumerate(cell.players):
        turns = [turn for table in tables for turn in table.turns[seat]]
        if isinstance(player, Strategy):
            seats.append(moves_of(player, np.array(turns), actions[seat], actions[1 - seat]))
            continue
        seats.append(
            Moves(
                actions[seat],
                _stacked([turn.choice.policy if turn.choice.has_policy else None for turn in turns]),
                _stacked([turn.choice.belief for turn in turns]),
                _stacked([turn.answers for turn in turns]),
                infos=[turn.choice.info for turn in turns],
                reaction=_stacked([turn.choice.reaction for turn in turns]),
            )
        )
    episode = np.repeat([table.episode.number for table in tables], lengths)
    return Rounds(episode, round, cell.rules.rounds - round, (seats[0], seats[1]))


def _stacked(rows: list[Floats | None]) -> Floats | None:
    example = next((row for row in rows if row is not None), None)
    if example is None:
        return None
    unknown = np.full_like(example, np.nan)
    return np.array([unknown if row is None else row for row in rows])
