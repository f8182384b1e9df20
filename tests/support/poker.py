"""Poker worked out from OpenSpiel's states by plain recursion, with none of our arrays."""

from collections import defaultdict
from functools import cache

import numpy as np
import pyspiel
from open_spiel.python.policy import Policy

from regret_envs import Strategy, make_game

STYLES = [f"{name},noise=0.1" for name in ("caller", "raiser", "honest", "timid", "bluffer", "trapper")]


def random_strategy(game, seat, seed, members=1):
    """About a third of the legal moves are never made."""
    rng, legal = np.random.default_rng(seed), np.tile(make_game(game).side(seat).legal, (members, 1))
    weights = rng.random(legal.shape) * legal
    weights *= (weights > 0.33) | (weights == weights.max(axis=1, keepdims=True))
    starts = np.arange(members) * len(legal) // members
    return Strategy(weights / weights.sum(axis=1, keepdims=True), starts=starts)


class SpielPolicy(Policy):
    """Our strategies for the two seats, as OpenSpiel takes them."""

    def __init__(self, game, strategies, member=0):
        self.ours = make_game(game)
        super().__init__(pyspiel.load_game(self.ours.tree.source), [0, 1])
        self.rows = [
            each and dict(zip(known, each.policy[member * len(known) :], strict=False))
            for known, each in zip(self.ours.tree.information, strategies, strict=True)
        ]

    def action_probabilities(self, state, player_id=None):
        row = self.rows[state.current_player()][state.information_state_string()]
        return {action: row[action] for action in state.legal_actions()}


class ByRecursion:
    """The tables of one seat of a game with dealt cards, against members that are equally likely."""

    def __init__(self, game, seat, pool, members=1):
        self.seat, self.histories = seat, defaultdict(list)
        self.members = [SpielPolicy(game, [pool] * 2, member) for member in range(members)]
        self.best = cache(self.best)
        self._collect(self.members[0].game.new_initial_state(), 1.0, np.ones(members))

    def decision(self, information):
        """By the other's card: μ, and the value of each legal action."""
        found = self.histories[information]
        weights = np.array([luck * reach.mean() for _, luck, reach in found])
        weights = weights if weights.any() else np.array([luck for _, luck, _ in found])
        table = {}
        for (state, _, reach), chance in zip(found, weights / weights.sum(), strict=True):
            posterior = reach if reach.any() else np.ones(len(reach))
            values = [
                posterior @ self._value(state.child(a)) / posterior.sum() for a in state.legal_actions()
            ]
            table[state.history()[1 - self.seat]] = chance, np.array(values)
        return table

    def best(self, information):
        values = sum(chance * column for chance, column in self.decision(information).values())
        return (tied := values > values.max() - 1e-10) / tied.sum()

    def _value(self, state):
        """For each member."""
        if state.is_terminal():
            return np.full(len(self.members), state.returns()[self.seat])
        if state.current_player() == self.seat:
            moves = zip(state.legal_actions(), self.best(state.information_state_string()), strict=True)
        else:
            moves = self._others_moves(state)
        return sum(chance * self._value(state.child(move)) for move, chance in moves)

    def _others_moves(self, state):
        if state.is_chance_node():
            return state.chance_outcomes()
        each = [member.action_probabilities(state) for member in self.members]
        return [(move, np.array([own[move] for own in each])) for move in state.legal_actions()]

    def _collect(self, state, luck, reach):
        if state.current_player() == self.seat:
            self.histories[state.information_state_string()].append((state, luck, reach))
            for action in state.legal_actions():
                self._collect(state.child(action), luck, reach)
        elif state.is_chance_node():
            for move, chance in state.chance_outcomes():
                self._collect(state.child(move), luck * chance, reach)
        elif not state.is_terminal():
            for move, chances in self._others_moves(state):
                self._collect(state.child(move), luck, reach * chances)
