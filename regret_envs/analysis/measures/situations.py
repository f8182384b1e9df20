"""The situation before each move of a 2×2 game: all that any built-in strategy would remember of the past.

Those strategies run side by side as one small machine, along the moves that were really made. So a count of
C and D in each of its states is enough to fit them all.
"""

import numpy as np

from regret_envs._checks import Floats, Ints
from regret_envs.analysis.measures.row_chunk import RowChunk
from regret_envs.games import catalogue, strategies
from regret_envs.games.knowledge import follow
from regret_envs.games.relabelling import cooperative_action

# `random` must stay last, and `tft` first: its state is the last round's outcome.
STRATEGIES = (
    "tft",
    "all-c",
    "all-d",
    "grim",
    "wsls",
    "suspicious-tft",
    "tit-for-two-tats",
    "generous-tft",
    "alternator",
    "defect-once",
    "random",
)
OUTCOMES = ("opening", "after_cc", "after_cd", "after_dc", "after_dd")


def _side_by_side() -> tuple[Ints, Floats, Ints]:
    """The transitions; each strategy's chance of C in each state; and each state's place in `OUTCOMES`."""
    side = catalogue.named("prisoners-dilemma").side(0)
    machines = [getattr(strategies, name.replace("-", "_"))(side).fitted(side) for name in STRATEGIES]
    states, following = [tuple(int(machine.starts[0]) for machine in machines)], []
    for state in states:  # which grows as it is read
        for moves in np.ndindex(2, 2):
            after = tuple(
                int(each.transitions[own][moves]) for each, own in zip(machines, state, strict=True)
            )
            if after not in states:
                states.append(after)
            following.append(states.index(after))
    own_states = np.array(states).T
    chances = [machine.policy[own, 0] for machine, own in zip(machines, own_states, strict=True)]
    return np.array(following, np.int64).reshape(-1, 2, 2), np.array(chances), own_states[0]


_FOLLOWING, _CHANCE_OF_C, _OUTCOME = _side_by_side()
# A kind of move is 2 × its situation, plus 1 for D. Exported files hold these numbers.
KINDS_OF_MOVE = 2 * len(_FOLLOWING)
IS_C = np.arange(KINDS_OF_MOVE) % 2 == 0
OUTCOME = _OUTCOME.repeat(2)
CHANCE = np.where(IS_C, _CHANCE_OF_C.repeat(2, axis=1), 1 - _CHANCE_OF_C.repeat(2, axis=1))  # by strategy


class SituationTracker:
    """Follows episodes from chunk to chunk."""

    def __init__(self) -> None:
        self._ends: dict[
            int, tuple[int, int, int]
        ] = {}  # for each seat: the episode, round and state to come

    def kinds_of_move(self, chunk: RowChunk) -> Ints:
        """-1 where an earlier round of the episode is missing. C is the action that was C before any swap."""
        seat, round = chunk.seat, chunk.round
        own = chunk.action ^ cooperative_action(chunk.game, seat)
        other = chunk.reply ^ cooperative_action(chunk.game, 1 - seat)
        if ((own | other) >> 1).any():
            raise ValueError(f"the rows of {chunk.game.name} hold a move that the game does not have")
        episode_id, coming, state = self._ends.get(seat, (-1, 0, 0))
        goes_on = (np.diff(chunk.episode_id, prepend=episode_id) == 0) & (
            np.diff(round, prepend=coming - 1) == 1
        )
        states, state = follow(_FOLLOWING, 0, state, ~goes_on, own, other)
        start = np.maximum.accumulate(np.where(goes_on, -1, np.arange(len(round))))
        is_known = (start < 0) | (round[start] == 0)
        self._ends[seat] = int(chunk.episode_id[-1]) if is_known[-1] else -1, int(round[-1]) + 1, state
        return np.where(is_known, 2 * states + own, -1)
