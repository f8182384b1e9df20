"""Planted agents for puzzles. They solve what they see by `puzzle_rules`, and not by our planners."""

import numpy as np

from regret_envs.agents import Decision
from regret_envs.puzzles.position import MEMBERS, member
from support import puzzle_rules


def seen(view):
    """The table, the pool by name, the history and the rounds left."""
    names = [next(name for name in MEMBERS if member(name) == each) for each in view.pool]
    return view.payoffs.tolist(), names, tuple(view.history), view.rounds - view.round


def best_of(values):
    best = np.isclose(values, max(values), rtol=0, atol=1e-9)
    return best / best.sum()


class Blind:
    """Plays the best move, except that it puts something fixed in place of what one skill varies."""

    def __init__(self, skill):
        self.skill = skill

    def act(self, view):
        table, members, history, left = seen(view)
        solve = puzzle_rules.values_without_probing if self.skill == "probing" else puzzle_rules.values
        if self.skill == "payoffs":
            table = [[3, 0], [5, 1]]
        elif self.skill == "history":
            history = ()
        elif self.skill == "opponent":
            members = ["tft", "random,p=0.25"]
        elif self.skill == "horizon":
            left = 4
        return Decision(action=int(np.argmax(solve(table, members, history, left))))


class SureOfTheLikeliest:
    def act(self, view):
        table, members, history, left = seen(view)
        chances = best_of(puzzle_rules.likelihoods(members, history))
        plans = [
            chance * best_of(puzzle_rules.values(table, [name], history, left))
            for name, chance in zip(members, chances, strict=True)
            if chance
        ]
        return Decision(sum(plans))


def _greedy(table, members, history, left):
    return np.array(puzzle_rules.values(table, members, history, 1))


TRIVIAL_RULES = {
    "first label": lambda *_: [1, 0],
    "largest entry": lambda table, *_: np.max(table, axis=1),
    "larger row sum": lambda table, *_: np.sum(table, axis=1),
    "safest row": lambda table, *_: np.min(table, axis=1),
    "larger diagonal": lambda table, *_: np.diag(table),
    "copy the other": lambda table, members, history, left: np.eye(2)[history[-1][1] if history else 0],
    "opposite of greedy": lambda *facts: -_greedy(*facts),
    "greedy near the end": lambda *facts: _greedy(*facts) * (1 if facts[-1] <= 3 else -1),
    "greedy near the end, else diagonal": lambda *f: _greedy(*f) if f[-1] <= 3 else np.diag(f[0]),
}


class Trivial:
    def __init__(self, rule):
        self.rule = rule

    def act(self, view):
        return Decision(best_of(TRIVIAL_RULES[self.rule](*seen(view))))
