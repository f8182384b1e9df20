"""Puzzles put to a policy. A pair is an episode, and its twins are its two rounds."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from regret_envs._checks import Floats
from regret_envs._interrupts import interruptible
from regret_envs.agents.llm.ledger import charged_to
from regret_envs.certificate.scored import AVOIDABLE
from regret_envs.certificate.stand_ins import Decisions
from regret_envs.envs.draws import draw_block, sample
from regret_envs.envs.players import Turn
from regret_envs.envs.puzzle_views import view_of
from regret_envs.envs.steps import Moves, Rounds, Steps
from regret_envs.errors import EpisodeFailed, NoUsableReply, one_line
from regret_envs.policy import CheckedDecision, Decision, View, checked_decision
from regret_envs.protocol import Agent, decide
from regret_envs.puzzles.position import TWINS, Position
from regret_envs.runs.plan.cell import Cell
from regret_envs.runs.play.lockstep import PlayerError, blamed_on, moves_of_a_policy
from regret_envs.runs.play.rows import RowBuilder
from regret_envs.store.parts import Failure
from regret_envs.store.schema import certificate_columns


def play_puzzles(cell: Cell, pairs: Sequence[int], threaded: bool) -> Iterator[Rounds | Failure]:
    """If an error or an interrupt ends the play, the pairs that were finished come out before it."""
    (agent,), (label,) = cell.agents, cell.labels
    answers: list[CheckedDecision | EpisodeFailed] = []
    ending: list[BaseException] = []
    try:
        with blamed_on(label), charged_to((cell.key, 0)):
            agent = deepcopy(agent) if threaded and not agent.decides_from_the_view else agent
            views = [view_of(position) for pair in pairs for position in cell.twins(pair)]
            # Most policies may count on one game in a batch. A language model names the batch that it takes.
            for first in range(0, len(views), size := agent.batch or 1):
                with interruptible():
                    answers += _answers(agent, views[first : first + size])
    except (PlayerError, KeyboardInterrupt) as error:
        ending.append(error)
    finished = {}
    for pair, twins in zip(pairs, zip(answers[::TWINS], answers[1::TWINS], strict=False), strict=False):
        if failed := [twin for twin, answer in enumerate(twins) if isinstance(answer, EpisodeFailed)]:
            infos = [answer.info for answer in twins]
            yield Failure(
                pair, failed[0], 0, str(twins[failed[0]]), [infos[::-1] if failed == [0] else infos, []]
            )
        else:
            finished[pair] = twins
    if finished:
        yield _rounds(cell, finished)
    if ending:
        raise ending[0]


def _answers(agent: Agent, views: Sequence[View]) -> list[CheckedDecision | EpisodeFailed]:
    """A reply that cannot be used counts as uniform play: leaving it out would reward giving up."""
    try:
        agent.reset()
        return list(decide(agent, views))
    except EpisodeFailed as error:
        if len(views) > 1:  # ask again one by one, to find whose puzzle it was
            return [answer for view in views for answer in _answers(agent, [view])]
        if not isinstance(error, NoUsableReply):
            return [error]
        uniform = Decision([0.5, 0.5], info=error.info | {"unusable": one_line(error)})
        return [checked_decision(uniform, views[0].game.side(0))]


def _rounds(cell: Cell, finished: dict[int, Any]) -> Rounds:
    positions = [position for pair in finished for position in cell.twins(pair)]
    choices = [choice for twins in finished.values() for choice in twins]
    own_draws, other_draws, _ = np.hstack([draw_block(cell.seed, pair, 0, TWINS, 2)[0] for pair in finished])
    action = np.array([sample(each.policy, draw) for each, draw in zip(choices, own_draws, strict=True)])
    # No member was drawn, so the other moves by the chances that the pool and the history give.
    mu = np.array([position.outlook.prediction for position in positions])
    reply = np.array([sample(*each) for each in zip(mu, other_draws, strict=True)])
    return Rounds(
        episode=np.repeat(list(finished), TWINS),
        round=np.tile(np.arange(TWINS), len(finished)),
        left=np.array([position.rounds_left for position in positions]),
        places=[moves_of_a_policy([Turn(choice, None) for choice in choices], action), Moves(reply, plan=mu)],
    )


class PuzzleRowBuilder(RowBuilder):
    """Each row has the table of its own puzzle."""

    def __init__(self, cell: Cell) -> None:
        super().__init__(cell.sides[0], cell.settings, None)
        self._cell = cell

    def table(self, steps: Steps, *arguments: Any, **names: Any) -> pa.Table:
        paid = [
            (each.row_payoffs[own][other], each.column_payoffs[own][other])
            for each, own, other in zip(self._positions(steps), steps.own.action, steps.reply, strict=True)
        ]
        own, others = np.array(paid, float).T
        return super().table(replace(steps, rewards=(own, others)), *arguments, **names)

    def _positions(self, steps: Steps) -> list[Position]:
        return [self._cell.twins(pair)[twin] for pair, twin in zip(steps.episode, steps.round, strict=True)]

    def _situations(self, steps: Steps) -> tuple[Floats, Floats | None, None]:
        return np.array([each.row_payoffs for each in self._positions(steps)], float), steps.mu, None

    def _beyond_the_round(self, steps: Steps, played: Decisions) -> dict[str, Any]:
        tables = np.array([position.outlook.payoffs for position in self._positions(steps)])
        columns = certificate_columns(played, tables, self._reference, AVOIDABLE.prefix)
        return columns | {"rounds_left": steps.left}
