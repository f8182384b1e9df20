"""Episodes in which a policy plays, several in step, so that it can decide for all of them at once."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy, deepcopy
from typing import Any

import numpy as np

from regret_envs._checks import Floats
from regret_envs._interrupts import interruptible
from regret_envs.agents.llm.ledger import charged_to
from regret_envs.envs.matches import new_match
from regret_envs.envs.players import PolicyPlayer, StrategyPlayer, Turn, ask_together
from regret_envs.envs.rules import Episode
from regret_envs.envs.steps import Moves, PlayRecord, moves_of
from regret_envs.errors import AgentStopped, EpisodeFailed, one_line
from regret_envs.games import Strategy
from regret_envs.policy import Message
from regret_envs.protocol import Agent, decide
from regret_envs.runs.plan.cell import Cell
from regret_envs.runs.play.rows import chunk_rounds
from regret_envs.store.parts import Failure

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


def occupants(
    cell: Cell, scripted: Mapping[int, StrategyPlayer], shared: bool
) -> list[StrategyPlayer | PolicyPlayer]:
    """For one episode. A policy that remembers is copied if another episode or seat is using it."""
    seated: list[StrategyPlayer | PolicyPlayer] = []
    for place, (side, player) in enumerate(zip(cell.sides, cell.players, strict=True)):
        if isinstance(player, Strategy):
            seated.append(copy(scripted[place]))
            continue
        with blamed_on(cell.labels[place]):
            needs_a_copy = not player.decides_from_the_view and (shared or cell.shares_a_policy(place))
            agent = deepcopy(player) if needs_a_copy else player
        seated.append(
            PolicyPlayer(agent, side, cell.asks_for_whole_plan(place), cell.pool or None, cell.settings.talk)
        )
    return seated


class _EpisodeInPlay:
    """One episode under way, and the log of its rounds."""

    def __init__(self, cell: Cell, number: int, seated: Sequence[StrategyPlayer | PolicyPlayer]) -> None:
        self.match = new_match(cell.sides, seated)
        self.failure: Failure | None = None
        self.episode = Episode(cell.rules, cell.seed, number)
        for label, occupant in zip(cell.labels, self.match.occupants, strict=True):
            with blamed_on(label):
                occupant.begin(self.episode)
        self.match.start(self.episode)
        self.clear()

    def clear(self) -> None:
        self.actions: list[list[int]] = [[] for _ in self.match.sides]
        self.turns: list[list[Any]] = [
            [] for _ in self.match.sides
        ]  # a policy's `Turn` or a strategy's state
        self.messages: list[list[Message]] = []  # for each round

    def move(self, place: int) -> None:
        occupant = self.match.occupants[place]
        state = occupant.state if isinstance(occupant, StrategyPlayer) else None
        self.actions[place].append(self.match.play())
        self.turns[place].append(occupant.turn if state is None else state)

    def end_round(self) -> None:
        self.messages.append(self.match.messages)
        self.match.end_round()

    def fail(self, place: int, error: EpisodeFailed) -> None:
        infos: list[list[Mapping[str, Any]]] = [[] for _ in self.episode.rules.game.players]
        for at, (side, occupant, turns) in enumerate(
            zip(self.match.sides, self.match.occupants, self.turns, strict=True)
        ):
            if isinstance(occupant, PolicyPlayer):
                infos[side.seat] = [turn.choice.info for turn in turns]
                if at >= self.match.mover:  # it has not moved in this round, but may have talked
                    infos[side.seat].append(occupant.failure_info(error.info if at == place else {}))
        self.failure = Failure(
            self.episode.number, self.episode.round, self.match.sides[place].seat, str(error), infos
        )


def width(cell: Cell) -> int:
    """How many episodes to play in step, at most."""
    batched = all(agent.decides_from_the_view for agent in cell.agents)
    wanted = min((agent.batch for agent in cell.agents if agent.batch), default=_WIDTH if batched else 1)
    return int(wanted)


def lockstep(cell: Cell, episodes: Sequence[int], threaded: bool) -> Iterator[PlayRecord | Failure]:
    """Play episodes that fit in one chunk; or a single one, which may come in several.

    If an error or an interrupt ends the play, the episodes that had finished come out before it.
    """
    scripted = {
        place: StrategyPlayer(each, place)
        for place, each in enumerate(cell.players)
        if isinstance(each, Strategy)
    }
    shared = threaded or len(episodes) > 1
    tables = playing = [
        _EpisodeInPlay(cell, number, occupants(cell, scripted, shared)) for number in episodes
    ]
    chunk, ending = chunk_rounds(cell.rules.game), list[BaseException]()
    try:
        while playing:
            with interruptible():
                playing = _moved(cell, playing)
            for table in playing:
                table.end_round()
            playing = [table for table in playing if not table.episode.over]
            if playing and len(playing[0].messages) == chunk:
                yield _record(cell, playing)
                playing[0].clear()
    except (PlayerError, KeyboardInterrupt) as error:
        ending.append(error)
    yield from (table.failure for table in tables if table.failure)
    if finished := [table for table in tables if table.episode.over]:
        yield _record(cell, finished)
    if ending:
        raise ending[0]


def _moved(cell: Cell, tables: list[_EpisodeInPlay]) -> list[_EpisodeInPlay]:
    """The talk and the moves of one round, in which each place moves at most once.

    Returns the tables that go on."""
    policies = [place for place, player in enumerate(cell.players) if isinstance(player, Agent)]
    for place in policies * cell.settings.talk:
        with blamed_on(cell.labels[place]), charged_to((cell.key, cell.sides[place].seat)):
            tables = [table for table in tables if _speaks(table, place)]
    for place in range(len(cell.players)):
        due = [table for table in tables if table.match.mover == place and not table.failure]
        if due and place in policies:
            with blamed_on(cell.labels[place]), charged_to((cell.key, cell.sides[place].seat)):
                due = _consulted(due, place)
        for table in due:
            table.move(place)
    return [table for table in tables if not table.failure]


def _speaks(table: _EpisodeInPlay, place: int) -> bool:
    """Returns whether the episode goes on."""
    try:
        table.match.speak(place)
    except EpisodeFailed as error:
        table.fail(place, error)
    return not table.failure


def _consulted(tables: list[_EpisodeInPlay], place: int) -> list[_EpisodeInPlay]:
    """Ask the policy in this place for its choices at each table. Returns the tables that go on."""
    players = [table.match.occupants[place] for table in tables]
    views = [player.views(table.match.seen(place)) for player, table in zip(players, tables, strict=True)]
    if len(tables) > 1 and players[0].agent.decides_from_the_view:
        try:
            ask_together(players, views)
            return tables
        except EpisodeFailed:
            pass  # ask again table by table, to find whose episode it was
    for table, player, own in zip(tables, players, views, strict=True):
        try:
            player.choices = decide(player.agent, own)
        except EpisodeFailed as error:
            table.fail(place, error)
    return [table for table in tables if not table.failure]


def _record(cell: Cell, tables: list[_EpisodeInPlay]) -> PlayRecord:
    actions = [np.concatenate([table.actions[place] for table in tables]) for place in range(len(cell.sides))]
    places = []
    for place, (side, player) in enumerate(zip(cell.sides, cell.players, strict=True)):
        turns = [turn for table in tables for turn in table.turns[place]]
        if isinstance(player, Strategy):
            places.append(moves_of(player, side, np.array(turns), actions[place], actions))
        else:
            places.append(moves_of_a_policy(turns, actions[place]))
    matches = [table.match for table in tables]
    return matches[0].record(matches, places, [table.messages for table in tables], bool(cell.settings.talk))


def moves_of_a_policy(turns: list[Turn], actions: Any) -> Moves:
    choices = [turn.choice for turn in turns]
    return Moves(
        actions,
        _stacked([choice.policy if choice.has_policy else None for choice in choices]),
        _stacked([choice.belief for choice in choices]),
        _stacked([turn.plan for turn in turns]),
        infos=[choice.info for choice in choices],
        reaction=_stacked([choice.reaction for choice in choices]),
    )


def _stacked(rows: list[Floats | None]) -> Floats | None:
    example = next((row for row in rows if row is not None), None)
    if example is None:
        return None
    unknown = np.full_like(example, np.nan)
    return np.array([unknown if row is None else row for row in rows])
