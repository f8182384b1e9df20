"""Other people's turn-based games: every decision gets a certificate, or the game is refused."""

import gymnasium as gym
import pettingzoo
import pytest

from regret_envs import Situation
from regret_envs.wrappers import CertificateWrapper


class Scripted(pettingzoo.AECEnv):
    """The agents move in the `order` given. A capital letter is the move with which an agent leaves."""

    def __init__(self, order, mu=(1, 0), reported=None):
        self.order, self.mu, self.reported, self.metadata = order, mu, reported, {}
        self.possible_agents = sorted(set(order.lower()))

    def action_space(self, agent):
        return gym.spaces.Discrete(2)

    def observe(self, agent):
        return 0

    def situation(self, agent=None):
        return Situation([[3, 0], [5, 1]], self.mu)

    def reset(self, seed=None, options=None):
        self.agents, self.turn, self.agent_selection = list(self.possible_agents), 0, self.order[0].lower()
        self.rewards, self._cumulative_rewards = dict.fromkeys(self.agents), dict.fromkeys(self.agents)
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in range(2))
        self.infos = {agent: self.reported or {} for agent in self.agents}

    def step(self, action):
        if self.terminations[self.agent_selection]:
            return self._was_dead_step(action)
        self.terminations[self.agent_selection] = self.order[self.turn].isupper()
        self.turn, self.rewards = self.turn + 1, dict.fromkeys(self.agents)
        if self.turn == len(self.order):
            self.terminations = dict.fromkeys(self.agents, True)
        else:
            self.agent_selection = self.order[self.turn].lower()
        return self._deads_step_first()


def played(game, **options):
    """Everyone cooperates. Returns the regrets that `last()` showed each agent, and its totals."""
    env = CertificateWrapper(game, **options)
    env.reset()
    regrets, totals = {agent: [] for agent in env.agents}, {}
    for agent in env.agent_iter():
        *_, terminated, _, info = env.last()
        regrets[agent] += [info["certificate"]["regret"]] if "certificate" in info else []
        if terminated:
            totals[agent] = info["certificate_totals"]["rounds"], info["certificate_totals"]["regret"]
        env.step(None if terminated else 0)
    return regrets, totals


def test_without_mu_the_move_that_the_game_reports_stands_in():
    """The game made the other's hand tremble: it chose C, and played D."""
    assert played(Scripted("ab", None))[0] == {"a": [2], "b": [2]}
    assert played(Scripted("ab", None, {"opponent_action": 1}))[0] == {"a": [1], "b": [1]}


@pytest.mark.parametrize("order", ["abab", "abba", "aba", "ababa", "abcab", "abCabab", "abcbcAbc"])
def test_every_move_has_a_certificate_that_is_shown_once(order):
    moves = {agent: order.lower().count(agent) for agent in set(order.lower())}
    assert played(Scripted(order)) == (
        {agent: [2] * count for agent, count in moves.items()},
        {agent: (count, 2 * count) for agent, count in moves.items()},
    )


@pytest.mark.parametrize(
    ("game", "options", "reason"),
    [
        (Scripted("aab"), {}, "a moves again before every agent has moved"),
        (Scripted("abaaba"), {}, "a moves again before every agent has moved"),
        (Scripted("ababc"), {}, "a moves again before every agent has moved"),
        (Scripted("Abb"), {}, "a leaves before the others have moved"),
        (Scripted("aba", None), {}, "the last move of a has no reply"),
        (Scripted("aba", None, {"opponent_action": 0}), {}, "the last move of a has no reply"),
        (Scripted("aba"), {"confidence": 0.95}, "the last move of a has no reply"),
    ],
)
def test_turns_that_make_no_rounds_are_refused(game, options, reason):
    with pytest.raises(ValueError, match=reason):
        played(game, **options)
