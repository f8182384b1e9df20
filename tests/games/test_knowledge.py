import numpy as np
import pytest
from support import by_hand
from support.common import EIGHT, THRESHOLDS, members

from regret_envs import make_game
from regret_envs.games.knowledge import Knowledge, knowledge_machine
from regret_envs.games.strategy import pool_machine
from regret_envs.games.values import Lookahead
from regret_envs.specs.build import build_games

FIVE = ("prisoners-dilemma", "win-win", "chicken", "unfair", "biased")


def knowing(specs, game="prisoners-dilemma", rounds=20, continuation=1.0):
    return Knowledge(make_game(game).side(0), pool_machine(members(specs, game)), rounds, continuation)


def action_values(knowledge, round=0, state=None):
    state = knowledge.start if state is None else state
    return (knowledge.payoffs(round, int(state)) * knowledge.opponent.policy[state]).sum(axis=1)


@pytest.mark.parametrize(
    ("pool", "game", "values", "when_told"),
    [
        (["all-c", "grim"], "prisoners-dilemma", [62, 62], 81),
        (["all-c", "tft"], "prisoners-dilemma", [78.5, 79.5], 81),
        (EIGHT, "prisoners-dilemma", [54.572769, 55.028457], 60.75),
        (EIGHT, "chicken", [55.713260, 54.646997], 58.5),
    ],
)
def test_the_first_moves_values(pool, game, values, when_told):
    assert action_values(knowing(pool, game)) == pytest.approx(values, abs=1e-6)
    told = Lookahead(make_game(game).side(0), pool_machine(members(pool, game)), 20)
    assert told.best_return() == pytest.approx(when_told)


def test_the_ultimatums_pool():
    knowledge = knowing(THRESHOLDS, "ultimatum")
    assert (knowledge.best_return(), knowledge.uniform_return()) == pytest.approx((1028.75, 372.727273))


@pytest.mark.parametrize(
    ("pool", "game", "rounds", "continuation"),
    [
        (EIGHT, "unfair,swap=rows", 4, 1.0),
        (["tft,noise=0.1", "generous-tft", "stochastic-wsls"], "prisoners-dilemma", 4, 0.8),
        (["cycle", "random", "constant,action=2"], "rock-paper-scissors", 3, 1.0),
        (["paper", "human", "threshold,least=50"], "ultimatum,step=50", 3, 1.0),
    ],
)
def test_every_state_of_knowledge_agrees_with_a_search_over_histories(pool, game, rounds, continuation):
    knowledge, rivals = knowing(pool, game, rounds, continuation), members(pool, game)
    payoffs, waiting = make_game(game).payoffs(0), [([], knowledge.start)]
    for history, state in waiting:
        expected = by_hand.bayes_values(payoffs, rivals, history, rounds, continuation)
        assert action_values(knowledge, len(history), state) == pytest.approx(expected)
        for own, other in np.ndindex(payoffs.shape if len(history) + 1 < rounds else (0, 0)):
            if by_hand.prediction(rivals, history, own)[other]:
                waiting.append(([*history, (own, other)], knowledge.opponent.transitions[state, other, own]))
    assert len(waiting) > 20


def exact_score(policy):
    """Over the suite's 2×2 cells, of `policy(payoffs, knowledge)`, which has a row for each state."""
    lost = gap = 0.0
    for game in (each for name in FIVE for each in build_games(f"{name},swap=all")):
        knowledge, payoffs = knowing(EIGHT, game), game.payoffs(0)
        machine, chances = knowledge.opponent, policy(payoffs, knowledge)
        values = np.zeros(len(machine.policy))
        for _ in range(20):
            later = values[machine.transitions].transpose(0, 2, 1)
            values = np.einsum("sa,sy,say->s", chances, machine.policy, payoffs + later)
        lost += (knowledge.best_return() - values[knowledge.start]) / np.ptp(payoffs)
        gap += (knowledge.best_return() - knowledge.uniform_return()) / np.ptp(payoffs)
    return 1 - lost / gap


def test_the_baselines_exact_scores():
    def constant(action, knowledge):
        return np.tile(np.eye(2)[action], (len(knowledge.opponent.policy), 1))

    def greedy(payoffs, knowledge):
        values = knowledge.opponent.policy @ payoffs.T
        best = values >= values.max(axis=1, keepdims=True) - 1e-12
        return best / best.sum(axis=1, keepdims=True)

    def blind(_, knowledge):
        return np.random.default_rng(0).dirichlet([1, 1], len(knowledge.opponent.policy))

    assert exact_score(blind) == pytest.approx(0, abs=1e-12)
    assert exact_score(lambda _, known: constant(known.constant_returns().argmax(), known)) == pytest.approx(
        0.496288, abs=1e-6
    )
    assert exact_score(greedy) == pytest.approx(0.892363, abs=1e-6)


def test_a_pool_of_one_is_that_strategy_and_the_order_of_a_pool_does_not_matter():
    (tft,) = members(["tft"])
    assert knowledge_machine(tft, 20) is tft
    assert pool_machine(members(EIGHT)) == pool_machine(members(EIGHT[::-1]))


@pytest.mark.parametrize(
    ("pool", "game", "rounds"), [(["paper", "human"], "ultimatum", 20), (EIGHT, "chicken", 10**7)]
)
def test_too_many_states_of_knowledge_are_refused(pool, game, rounds):
    with pytest.raises(ValueError, match=r"states of knowledge.*fewer rounds"):
        knowing(pool, game, rounds)
