"""The returns that scores are measured against, and the states of knowledge, worked out by hand."""

import numpy as np
import pytest
from support.common import members

from regret_envs import Game, Strategy, make_game
from regret_envs.games.exploitability import Exploitability
from regret_envs.games.knowledge import Knowledge, knowledge_machine
from regret_envs.games.posterior import Posterior
from regret_envs.games.strategy import pooled
from regret_envs.games.values import Lookahead, expected_rounds

DILEMMA = make_game("prisoners-dilemma").side(0)
HALVING = 1 + 0.5 + 0.25  # the expected length of three rounds, if play goes on with probability a half


def pool(*specs, game="prisoners-dilemma"):
    return pooled(members(specs, game))


def test_the_worst_and_the_constant_returns_allow_for_an_early_end():
    values = Lookahead(DILEMMA, pool("all-c"), 3, 0.5)
    assert (expected_rounds(3, 0.5), values.worst_return()) == (HALVING, 3 * HALVING)
    assert values.constant_returns().tolist() == [3 * HALVING, 5 * HALVING]


def test_uniform_play_meets_every_member_of_a_pool():
    assert Lookahead(DILEMMA, pool("all-c", "all-d"), 2).uniform_return() == 4 + 0.5


def test_a_second_mover_that_plays_uniformly_ignores_what_it_sees():
    (proposer,) = members(["offer,amount=40"], "ultimatum", 1)
    values = Lookahead(make_game("ultimatum").side(1), proposer, 2)
    assert (values.best_return(), values.uniform_return()) == (80, 40)


def test_values_have_settled_only_when_every_states_has():
    """The first state is worth 0 in every round."""
    side = Game([[0, 0], [1, 0]], np.zeros((2, 2))).side(0)
    machine = Strategy([[0, 1], [1, 0]], [[[0]], [[1]]], [1])
    assert Lookahead(side, machine.fitted(side), 3, 0.5).best_return() == HALVING


def test_a_member_that_starts_twice_is_twice_as_likely():
    twice = Strategy([[1, 0], [0, 1]], [[[0]], [[1]]], [0, 0, 1]).fitted(DILEMMA)
    assert knowledge_machine(twice, 1).policy[0] == pytest.approx([2 / 3, 1 / 3])


def test_a_move_that_no_member_could_make_changes_nothing():
    two = pool("all-c", "all-d")
    machine = knowledge_machine(two, 5)
    sure = machine.transitions[0, 0, 0]
    assert (machine.policy[sure].tolist(), machine.transitions[sure, 1, 0]) == ([1, 0], sure)
    assert Posterior.prior(two).after(0, 0).after(0, 1).chances.tolist() == [1, 0]


def test_the_states_of_members_that_are_ruled_out_are_forgotten():
    """Once `tft` has not opened with C, only `all-d` is left, whatever the moves were."""
    machine = knowledge_machine(pool("tft", "all-d"), 5)
    assert len(set(machine.transitions[0, 1])) == 1


def test_bayes_rule_takes_every_round_and_the_answer_to_the_offer_made():
    found = Posterior.prior(pool("random,p=0.25", "random,p=0.75")).after(0, 0).after(0, 0)
    assert found.chances == pytest.approx([0.1, 0.9])
    responders = pool("threshold,least=20", "threshold,least=60", game="ultimatum")
    assert Posterior.prior(responders).after(4, 1).chances.tolist() == [1, 0]


def test_knowledge_is_carried_from_one_chunk_of_rounds_to_the_next():
    knowledge, zero = Knowledge(DILEMMA, pool("all-c", "all-d"), 5), np.zeros(1, int)
    states = [knowledge.states(zero + round, zero, zero + 1)[0] for round in (0, 1, 0)]
    assert knowledge.opponent.policy[states, 0].tolist() == [0.5, 0, 0.5]


def test_rounding_gives_no_negative_gap():
    assert Exploitability((0.1 + 0.2, 1.0), (0.3, 3.0)).gaps == (0, 2)
