"""Rounding is no mistake, and a huge payoff hides none."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from support.common import played

from regret_envs import Cause, ConfidenceBound, Game, certify, certify_tensors
from regret_envs.agents import Decision, Guard, make_agent
from regret_envs.certificate.ties import best_actions
from regret_envs.envs.rules import Rules, opening_view

HALF = [0.5, 0.5]
BAD_ROWS = [[-size, -size] for size in (1e9, 1e13, 1e18, 1e100)] + [[-1e9, 5], [1.5, -1e30]]


def in_every_order(bad):
    """The table, and the places of its good action, which is worth 1, and of its poor one, worth 0."""
    for order in permutations(range(3)):
        yield np.array([bad, [1, 1], [0, 0]], float)[list(order)], order.index(1), order.index(2)


def on_every_path(*given):
    """One round, a batch with one table, a batch with a table for each round, and the definition."""
    batch = [np.array([each] * 3, float) for each in given]
    for found in certify(*given), certify(given[0], *batch[1:]), certify(*batch), certify_tensors(*given):
        yield {name: np.ravel(getattr(found, name))[0] for name in ("regret", "cause", "belief_regret")}


@pytest.mark.parametrize("bad", BAD_ROWS)
@pytest.mark.parametrize("mu", [HALF, [HALF] * 3])
def test_a_very_bad_action_does_not_hide_the_others(bad, mu):
    for table, good, poor in in_every_order(bad):
        for found in on_every_path(table, mu, mu, np.eye(3)[poor]):
            assert found == {"regret": 1, "cause": Cause.ACTION, "belief_regret": 0}
        for found in on_every_path(table, mu, mu, np.eye(3)[good]):
            assert found == {"regret": 0, "cause": Cause.NONE, "belief_regret": 0}
        assert best_actions(table, np.reshape(mu, (1, -1, 2))).nonzero()[1].tolist() == [good]


def test_nor_does_it_hide_a_wrong_belief():
    for found in on_every_path([[-1e12, -1e12], [1, 0], [0, 1]], [1, 0], [0, 1], [0, 0, 1]):
        assert found == {"regret": 1, "cause": Cause.BELIEF, "belief_regret": 1}


@pytest.mark.parametrize("table", [[[1, -1e10], [0, 0]], [[1, 1], [0, -1e10]]])
def test_nor_does_a_very_bad_outcome_that_cannot_happen(table):
    for found in on_every_path(table, [1, 0], [1, 0], [0, 1]):
        assert found == {"regret": 1, "cause": Cause.ACTION, "belief_regret": 0}


@pytest.mark.parametrize("first", [[-1e9] * 3, [-1e20] * 3, [0, 0, 0]])
@pytest.mark.parametrize("policy", [[0, 1, 0], [0, 0, 1]])
def test_a_tie_on_paper_stays_a_tie_beside_it(first, policy):
    thirds = [1 / 3] * 3
    for found in on_every_path([first, [0.1, 0.7, 0.4], [0.3, 0.3, 0.6]], thirds, thirds, policy):
        assert found["cause"] == Cause.NONE


@pytest.mark.parametrize("bad", BAD_ROWS[:4])
@pytest.mark.parametrize("conditional", [False, True])
def test_the_confidence_bound_sees_past_it(bad, conditional):
    for table, _, poor in in_every_order(bad):
        evidence = ConfidenceBound(table, conditional=conditional)
        assert evidence.bound(np.eye(3)[poor]) == evidence.plug_in_estimate(np.eye(3)[poor]) == 1


@pytest.mark.parametrize("bad", BAD_ROWS)
def test_agents_see_past_it(bad):
    for table, good, poor in in_every_order(bad):
        game = Game(table, table)
        view = opening_view(Rules(game).setting(0))

        class Poor:
            def act(self, view, poor=poor):
                return Decision(np.eye(3)[poor], HALF)

        agents = make_agent("fictitious-play", game), make_agent("bayes-greedy", game), Guard(Poor(), 0)
        assert [list(agent.act(view).policy) for agent in agents] == [list(np.eye(3)[good])] * 3


def test_a_learner_finds_a_tie_between_values_of_zero():
    """After the moves below its belief is (.6, .4), and 2 × .6 − 3 × .4 is 0 only on paper."""
    game = Game([[2, -3], [-2, 3]])
    view = replace(opening_view(Rules(game).setting(0)), history=((0, 0), (0, 0), (0, 1)), round=3)
    assert list(make_agent("fictitious-play", game).act(view).policy) == HALF


@pytest.mark.parametrize("size", [1e9, 1e18])
def test_so_does_the_diagnosis(size):
    """The agent predicts rightly, and plays the action that is worth 0."""

    class Poor:
        def act(self, view):
            return Decision([0, 0, 1], HALF, reaction=[HALF] * 3)

    game = Game([[-size] * 2, [1, 1], [0, 0]], np.zeros((3, 2)))
    results = played(games=game, agents=Poor(), opponents="random", rounds=3)
    assert results.summary[["lookahead_regret", "action_share"]].to_numpy().tolist() == [[3, 1]]
