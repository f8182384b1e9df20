"""Finding the pairs in which one change flips the best move."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, repeat

import numpy as np

from regret_envs._checks import Floats, Ints
from regret_envs._compiled import compiled
from regret_envs.games import Strategy
from regret_envs.games.knowledge import knowledge_machine
from regret_envs.games.strategy import pool_machine
from regret_envs.puzzles.candidates import LONGEST_HISTORY, CandidateDrawer, Candidates
from regret_envs.puzzles.position import MEMBERS, Position, Skill, member
from regret_envs.puzzles.recipe import Recipe

_BATCHES = [
    2**n for n in range(7, 15)
]  # pairs drawn at a time, the last for ever. Others give other puzzles.
_ROUNDING = 1e-9  # many moves win by exactly the margin, and every machine must keep the same ones
# Effort is counted, and not timed, so that every machine refuses the same requests. One unit is the value of
# one state of knowledge in one round, and takes some nanoseconds.
_EFFORT_IN_HAND, _EFFORT_FOR_A_SKILL, _LEAST_EFFORT_FOR_A_PAIR = 10**9, 5 * 10**9, 10**7
_EFFORT_TO_DRAW, _EFFORT_TO_CHECK, _EFFORT_TO_BUILD_A_STATE = 400, 10**5, 2_000


@lru_cache(maxsize=2)
def find_puzzles(recipe: Recipe) -> tuple[Position, ...]:
    """Twins stand side by side. Fewer pairs, or fewer skills, give a part of the same puzzles."""
    search = _Search(recipe)
    return tuple(twin for skill in recipe.skills for pair in search.pairs(skill) for twin in pair)


class _Search:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe, self._effort_left = recipe, _EFFORT_IN_HAND
        self._effort_for_a_pair = max(_EFFORT_FOR_A_SKILL // recipe.pairs, _LEAST_EFFORT_FOR_A_PAIR)
        self._machines: dict[int, Strategy] = {}
        self._seen: set[tuple[object, ...]] = set()

    def pairs(self, skill: Skill) -> list[tuple[Position, Position]]:
        found: list[tuple[Position, Position]] = []
        last_rounds = 0  # pairs of the horizon skill in which one twin is a last round
        for candidates, row, first_best in self._flipped(skill):
            first, second = (each.position(row, skill, len(found)) for each in candidates)
            is_last_round = skill == "horizon" and 1 in (first.rounds_left, second.rounds_left)
            keys = {
                (each.row_payoffs, frozenset(each.members), each.history, each.rounds_left)
                for each in (first, second)
            }
            if 2 * (last_rounds + is_last_round) > len(found) + 1 or keys & self._seen:
                continue
            if self._tests_its_skill(first, second, first_best):
                found.append((first, second))
                last_rounds += is_last_round
                self._seen |= keys
                self._effort_left = min(self._effort_left + self._effort_for_a_pair, _EFFORT_IN_HAND)
            if len(found) == self._recipe.pairs:
                return found
        members, rounds_left, margin = self._recipe.difficulty
        raise ValueError(
            f"only {len(found)} of {self._recipe.pairs:,} pairs for the skill {skill} were found with "
            f"members={members}, rounds_left={rounds_left} and margin={margin:g}: such pairs are too rare, "
            "or there are none. Lower the margin, widen rounds_left, or leave that skill out"
        )

    def _flipped(self, skill: Skill) -> Iterator[tuple[tuple[Candidates, Candidates], int, int]]:
        """The pairs whose best moves differ, each by the margin, with the first twin's best move."""
        drawer = CandidateDrawer(self._recipe.seed, skill, self._recipe.difficulty)
        for count in chain(_BATCHES, repeat(_BATCHES[-1])):
            self._effort_left -= count * _EFFORT_TO_DRAW
            first, second = map(self._gains, candidates := drawer.pairs(count))
            if self._effort_left <= 0:
                return
            is_clear = np.minimum(abs(first), abs(second)) >= self._recipe.difficulty.margin - _ROUNDING
            for row in np.flatnonzero(is_clear & (first * second < 0)).tolist():
                yield candidates, row, int(first[row] > 0)

    def _tests_its_skill(self, first: Position, second: Position, first_best: int) -> bool:
        """A planner that never probes gets both twins of `opponent` right, and just one of `probing`."""
        if first.skill not in ("opponent", "probing"):
            return True
        self._effort_left -= _EFFORT_TO_CHECK
        gains = np.diff([first.values_without_probing, second.values_without_probing]).ravel()
        is_right = (gains > 0) == [first_best, 1 - first_best]
        return bool(
            (abs(gains) > _ROUNDING).all() and is_right.sum() == (2 if first.skill == "opponent" else 1)
        )

    def _gains(self, candidates: Candidates) -> Floats:
        """By how much action 1 is worth more than action 0. It is 0 where the effort ran out."""
        pools = (candidates.in_pool() << candidates.order).sum(axis=1)
        order, gains = pools.argsort(), np.zeros(len(pools))
        columns = (
            candidates.payoffs[:, 0].astype(np.float64),
            candidates.history,
            candidates.played,
            candidates.rounds_left,
        )
        for rows in np.split(order, np.flatnonzero(np.diff(pools[order])) + 1):
            if self._effort_left > 0 and len(rows):
                machine = self._machine(int(pools[rows[0]]))
                self._effort_left -= _fill_gains(
                    gains, rows, machine.policy, machine.transitions, machine.starts[0], *columns
                )
        return gains

    def _machine(self, pool: int) -> Strategy:
        """For a pool with a bit for each member. It serves every table and every horizon."""
        if pool not in self._machines:
            members = [member(name) for bit, name in enumerate(MEMBERS) if pool >> bit & 1]
            rounds = LONGEST_HISTORY + self._recipe.difficulty.rounds_left[1]
            machine = knowledge_machine(pool_machine(members), rounds)
            self._machines[pool] = machine
            self._effort_left -= _EFFORT_TO_BUILD_A_STATE * len(machine.policy)
        return self._machines[pool]


@compiled
def _fill_gains(
    gains: Floats,
    rows: Ints,
    policy: Floats,
    transitions: Ints,
    start: int,
    payoffs: Floats,
    history: Ints,
    played: Ints,
    rounds_left: Ints,
) -> int:
    """Backward induction for each of `rows`, against one machine. Returns the effort."""
    later, now, effort = np.empty(len(policy)), np.empty(len(policy)), 0
    for row in rows:
        table, here = payoffs[row], start
        for round in range(played[row]):
            here = transitions[here, history[row, round, 1], history[row, round, 0]]
        later[:] = 0.0
        for _ in range(rounds_left[row]):
            for state in range(len(policy)):
                first = second = 0.0
                for y in range(2):
                    first += policy[state, y] * (table[0, y] + later[transitions[state, y, 0]])
                    second += policy[state, y] * (table[1, y] + later[transitions[state, y, 1]])
                now[state] = max(first, second)
                if state == here:
                    gains[row] = second - first
            later, now = now, later
        effort += rounds_left[row] * len(policy)
    return effort
