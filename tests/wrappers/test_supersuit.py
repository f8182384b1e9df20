"""`CertificateCallback` where one network plays every seat, through SuperSuit."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
import supersuit
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.logger import configure
from stable_baselines3.common.utils import set_random_seed
from stable_baselines3.common.vec_env import VecMonitor, VecNormalize
from support.common import PD, TRUST
from support.self_play import GAMES, ROUNDS, assert_logged, expected_means, make_game

from regret_envs import Situation
from regret_envs.wrappers import CertificateCallback, CertificateWrapper

COPIES, EPISODES = 2, 3


def vectorised(env, **options):
    seats = supersuit.pettingzoo_env_to_vec_env_v1(env)
    return supersuit.concat_vec_envs_v1(seats, COPIES, base_class="stable_baselines3", **options)


def trained(envs, callback=None):
    """One rollout of whole episodes, by a network that is far from uniform and does not learn."""
    torch.manual_seed(0)
    steps = EPISODES * ROUNDS
    model = PPO(
        "MlpPolicy", envs, n_steps=steps, batch_size=steps * envs.num_envs, n_epochs=1, learning_rate=0
    )
    torch.nn.init.normal_(model.policy.action_net.weight)
    model.set_logger(configure("log", ["json"]))
    return model.learn(1, callback or CertificateCallback())


def logged():
    return json.loads(Path("log/progress.json").read_text())


def by_hand(game, model):
    agents, buffer = game.possible_agents, model.rollout_buffer  # which has put each slot's steps together
    with torch.no_grad():
        chances = model.policy.get_distribution(torch.as_tensor(buffer.observations)).distribution.probs
    shape = COPIES, len(agents), EPISODES, ROUNDS
    chances, drawn = chances.numpy().reshape(*shape, -1), buffer.actions.reshape(shape).astype(int)
    policies, actions = {}, {}
    for seat, agent in enumerate(agents):
        played_as = np.arange(model.action_space.n)
        played_as[game.action_space(agent).n :] = 0
        policy = chances[:, seat] @ np.eye(game.action_space(agent).n)[played_as]
        policies[agent] = policy.reshape(COPIES * EPISODES, ROUNDS, -1)
        actions[agent] = played_as[drawn[:, seat]].reshape(-1, ROUNDS)
    return expected_means(game, policies, actions)


@pytest.mark.parametrize("env_id", [*GAMES, TRUST])
def test_each_seat_is_certified_against_the_others_policies(env_id):
    callback = CertificateCallback()
    model = trained(vectorised(supersuit.pad_action_space_v0(make_game(env_id))), callback)
    assert callback.latest["has_policy"].all()
    assert callback.latest["has_opponent_policy"].all()
    assert_logged(logged(), by_hand(make_game(env_id), model))


@pytest.mark.parametrize(
    "envs",
    [
        lambda env: vectorised(supersuit.frame_stack_v1(env, 2), num_cpus=1),
        lambda env: vectorised(CertificateWrapper(env)),
        lambda env: VecNormalize(VecMonitor(vectorised(env))),
    ],
)
def test_other_wrappers_change_nothing(envs):
    model = trained(envs(make_game(GAMES[1])))
    assert_logged(logged(), by_hand(make_game(GAMES[1]), model))


@pytest.mark.parametrize(("algorithm", "network"), [(A2C, "MlpPolicy"), (RecurrentPPO, "MlpLstmPolicy")])
def test_other_algorithms(algorithm, network):
    callback = CertificateCallback()
    model = algorithm(network, vectorised(make_game(PD)), n_steps=8, learning_rate=0.01).learn(64, callback)
    policy, actions = callback.latest["policy"], callback.latest["action"]
    drawn = np.take_along_axis(policy, actions[..., None], axis=2)[..., 0]
    assert drawn.T.ravel() == pytest.approx(np.exp(model.rollout_buffer.log_probs.ravel()), abs=1e-5)
    others = policy.reshape(8, COPIES, 2, 2)[:, :, ::-1].reshape(policy.shape)
    assert callback.latest["regret"] == pytest.approx(policy[..., 0] * (others @ [2, 1]))


class Duel(pettingzoo.ParallelEnv):
    """Someone else's game. Matching the other's move pays 3 to the first seat, and costs the second 1."""

    metadata, render_mode, possible_agents = {}, None, ["even", "odd"]
    payoffs = {"even": [[3, 0], [0, 3]], "odd": [[-1, 2], [0, -1]]}  # noqa: RUF012

    def action_space(self, agent):
        return gym.spaces.Discrete(2)

    def observation_space(self, agent):
        return gym.spaces.Box(0, ROUNDS, (2,))

    def situation(self, agent=None):
        return Situation(self.payoffs[agent])

    def reset(self, seed=None, options=None):
        self.agents, self.round = list(self.possible_agents), 0
        return self._observations(), {agent: {} for agent in self.agents}

    def step(self, actions):
        self.round += 1
        moves = {"even": (actions["even"], actions["odd"]), "odd": (actions["odd"], actions["even"])}
        rewards = {agent: self.payoffs[agent][own][other] for agent, (own, other) in moves.items()}
        infos = {agent: {"opponent_action": other} for agent, (_, other) in moves.items()}
        over = dict.fromkeys(moves, self.round == ROUNDS)
        return self._observations(), rewards, over, dict.fromkeys(moves, False), infos

    def _observations(self):
        return {agent: np.float32([seat, self.round]) for seat, agent in enumerate(self.agents)}


def test_a_users_own_game():
    model = trained(vectorised(Duel()))
    assert_logged(logged(), by_hand(Duel(), model))


class Undescribed(Duel):
    def situation(self, agent=None):
        return Situation(np.eye(2, 3))


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (lambda: supersuit.sticky_actions_v0(make_game(PD), 0.9), "changed the action"),
        (lambda: supersuit.frame_skip_v0(make_game(PD), 2), "several rounds"),
        (Undescribed, "μ is not known"),
    ],
)
def test_what_would_give_a_wrong_certificate_is_refused(env, message):
    with pytest.raises(ValueError, match=message):
        trained(vectorised(env()))


def test_games_in_other_processes_are_refused():
    envs = vectorised(make_game(PD), num_cpus=2)
    with pytest.raises(ValueError, match="num_cpus=1"):
        trained(envs)
    envs.close()


def test_dqn_is_refused():
    with pytest.raises(ValueError, match="explores in all seats at once"):
        DQN("MlpPolicy", vectorised(make_game(PD)), buffer_size=8).learn(1, CertificateCallback())


def test_seeding_as_the_manual_says_repeats_the_training():
    def curve(seed):
        game = pettingzoo.make("parallel", "RegretEnvs/Chicken-v0", continuation=0.8)
        seats = supersuit.pettingzoo_env_to_vec_env_v1(game)
        envs = supersuit.concat_vec_envs_v1(seats, 2, base_class="stable_baselines3")
        set_random_seed(seed)
        envs.venv.reset(seed=seed)
        PPO("MlpPolicy", envs, n_steps=16, n_epochs=1).learn(
            128, callback=(callback := CertificateCallback())
        )
        return callback.curve

    assert curve(0) == curve(0) != curve(1)
