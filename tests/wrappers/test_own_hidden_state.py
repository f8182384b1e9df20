"""A user's own Kuhn poker, with `lookahead_payoffs`, over every way that a hand can go."""

import numpy as np
import pytest
from open_spiel.python.algorithms.best_response import BestResponsePolicy
from open_spiel.python.algorithms.expected_game_score import policy_value
from open_spiel.python.policy import TabularPolicy
from support.own_kuhn_poker import GAME, KuhnPoker

from regret_envs.wrappers import CertificateWrapper

UNIFORM_REGRETS = 0.375, 0.541667


class Branch:
    """Stands in for a random generator. It makes the choices in `path`, and notes the branches after it."""

    def __init__(self, path, unexplored):
        self.path, self.unexplored, self.made, self.chance = path, unexplored, [], 1.0

    def choice(self, options, p):
        if len(self.made) < len(self.path):
            index = self.path[len(self.made)]
        else:
            index, *others = np.flatnonzero(p)
            self.unexplored += [[*self.made, other] for other in others]
        self.made.append(index)
        self.chance *= p[index]
        return options[index]


def expected(seat, policy):
    """The reward and the certificate's totals in a hand in which both seats play `policy`."""
    game = KuhnPoker(seat, policy)
    env, unexplored, means = CertificateWrapper(game, lookahead=True), [[]], {}
    while unexplored:
        branch = game.np_random = Branch(unexplored.pop(), unexplored)
        env.reset()
        over, one_step_values = False, 0.0
        while not over:
            pi = policy.policy_for_key(game.state.information_state_string())
            env.declare(policy=pi)
            _, reward, over, _, info = env.step(branch.choice((0, 1), p=pi))
            one_step_values += pi @ info["certificate"]["payoffs"] @ info["certificate"]["opponent_policy"]
        totals = info["certificate_totals"]
        assert totals["has_policy"] == totals["has_opponent_policy"] == totals["rounds"]
        for name, value in (totals | {"reward": reward, "one_step_values": one_step_values}).items():
            means[name] = means.get(name, 0) + branch.chance * value
    return means


@pytest.mark.parametrize("seat", [0, 1])
def test_uniform_play_has_the_known_regret(seat):
    regret = expected(seat, TabularPolicy(GAME))["lookahead_regret"]
    assert regret == pytest.approx(UNIFORM_REGRETS[seat], abs=1e-6)


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize("pure", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_regret_is_what_openspiels_best_response_gains(seat, pure, seed):
    game = GAME
    policy = TabularPolicy(game)
    table = np.random.default_rng(seed).dirichlet([1, 1], len(policy.action_probability_array))
    policy.action_probability_array = table.round() if pure else table
    best = BestResponsePolicy(game, seat, policy).value(game.new_initial_state())
    own = policy_value(game.new_initial_state(), [policy, policy])[seat]

    means = expected(seat, policy)
    assert means["reward"] == pytest.approx(own, abs=1e-12)
    assert means["one_step_values"] == pytest.approx(own, abs=1e-12)
    assert means["lookahead_regret"] == pytest.approx(best - own, abs=1e-12)
