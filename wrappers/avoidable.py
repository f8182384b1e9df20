"""Following what an agent can know of its opponent, step by step, for the avoidable certificate."""

import numpy as np

from regret_envs._checks import Bools, Floats, Ints
from regret_envs._compiled import compiled_without_allocation
from regret_envs.envs.arrays import gather
from regret_envs.envs.rules import Rules
from regret_envs.games import Strategy
from regret_envs.games.knowledge import Knowledge
from regret_envs.games.sides import Side

NO_POOL = (
    "avoidable needs one of the RegretEnvs environments, with one pool of finite-state opponents "
    "in every copy, such as opponent=['all-c', 'tft']"
)
_UNSEEN = (
    "a round was played where the certificate could not see it, so avoidable regret cannot be worked out: "
    "call reset() on this wrapper, and put it inside any wrapper that plays rounds of its own"
)


class KnowledgeTracker:
    """The state of knowledge in each of n environments."""

    def __init__(self, side: Side, pool: Strategy, rules: Rules, slots: int = 1) -> None:
        self._side, self._last = side, rules.rounds - 1
        self._knowledge = Knowledge(side, pool, rules.rounds, rules.continuation)
        self._state = np.full(slots, self._knowledge.start)
        self._due = np.zeros(slots, np.int64)  # the round that should come next

    def coming(self, round: Ints, seen: Ints, playing: Bools) -> tuple[Floats, Floats]:
        """The tables and the predictions for these rounds. `seen` is the move that a second mover sees."""
        if not _catch_up(self._state, self._due, round, playing, self._knowledge.start):
            raise ValueError(_UNSEEN)
        tables = self._knowledge.payoffs(np.minimum(round, self._last), self._state)
        predicted = np.empty((len(round), *self._side.mu_shape))
        gather(self._knowledge.opponent.policy, self._state, predicted)
        return tables, self._side.mu_after_seeing(predicted, seen)

    def record(self, actions: Ints, replies: Ints, played: Bools) -> None:
        transitions = self._knowledge.opponent.transitions
        _advance(transitions, self._state, self._due, actions, replies, played)


@compiled_without_allocation
def _catch_up(state: Ints, due: Ints, round: Ints, playing: Bools, start: int) -> bool:
    """Reset the slots in which an episode begins. Returns false if a slot has skipped a round."""
    unbroken = True
    for i in range(len(state)):
        if round[i] == 0:
            state[i], due[i] = start, 0
        unbroken &= round[i] == due[i] or not playing[i]
    return unbroken


@compiled_without_allocation
def _advance(transitions: Ints, state: Ints, due: Ints, actions: Ints, replies: Ints, played: Bools) -> None:
    for i in range(len(state)):
        if played[i]:
            state[i], due[i] = transitions[state[i], replies[i], actions[i]], due[i] + 1
