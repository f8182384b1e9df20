import runpy

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
import ray
import torch
from ray.rllib.algorithms.appo import APPOConfig
from ray.rllib.algorithms.dqn import DQNConfig
from ray.rllib.algorithms.impala import IMPALAConfig
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv, PettingZooEnv
from ray.tune import register_env
from ray.tune.utils import flatten_dict
from scipy.special import softmax
from support.common import PD, ROOT, ULTIMATUM
from support.local_ray import ray_home
from support.self_play import GAMES, ROUNDS, assert_logged, expected_means, make_game

from regret_envs.wrappers import CertificateWrapper
from regret_envs.wrappers.rllib import DeclarePolicies, LogCertificates

SMALL = {"fcnet_hiddens": [8]}


@pytest.fixture(autouse=True)
def _ray_stays_here(monkeypatch, tmp_path):
    monkeypatch.setattr("ray.tune.trainable.trainable.DEFAULT_STORAGE_PATH", str(tmp_path))
    with ray_home():
        yield
        ray.shutdown()


def configured(env_id=PD, kind="parallel", wrapper=CertificateWrapper, algorithm=PPOConfig):
    adapter, agents = (
        ParallelPettingZooEnv if kind == "parallel" else PettingZooEnv,
        make_game(env_id).possible_agents,
    )

    register_env("game", lambda _: adapter(wrapper(pettingzoo.make(kind, env_id, rounds=ROUNDS))))
    config = certifying(algorithm()).environment("game")
    return config.multi_agent(policies=set(agents), policy_mapping_fn=lambda agent, episode: agent)


def certifying(config):
    config.env_runners(num_env_runners=0, num_envs_per_env_runner=2, module_to_env_connector=DeclarePolicies)
    return config.callbacks(LogCertificates).rl_module(model_config=SMALL).debugging(seed=0)


def sampled(config, explore=True, episodes=4):
    """Whole episodes from a runner whose networks are far from uniform, and what it logged."""
    runner = (MultiAgentEnvRunner if config.is_multi_agent else SingleAgentEnvRunner)(config=config)
    torch.manual_seed(0)
    for module in runner.module.values() if config.is_multi_agent else [runner.module]:
        for weights in module.parameters():
            torch.nn.init.normal_(weights, std=0.5)
    played = runner.sample(num_episodes=episodes, explore=explore)
    return runner.module, played, flatten_dict(runner.metrics.peek())


def chances(module, episode):
    observations = torch.as_tensor(np.array(episode.get_observations()[:-1]))
    with torch.no_grad():
        return module.forward_inference({"obs": observations})["action_dist_inputs"].softmax(-1).numpy()


def by_hand(env_id, modules, episodes, explore=True):
    game, policies, actions = make_game(env_id), {}, {}
    for agent in game.possible_agents:
        own = [episode.agent_episodes[agent] for episode in episodes]
        policy = np.array([chances(modules[agent], episode) for episode in own])
        policies[agent] = policy if explore else np.eye(policy.shape[-1])[policy.argmax(-1)]
        actions[agent] = np.array([episode.get_actions() for episode in own])
    return expected_means(game, policies, actions)


@pytest.mark.parametrize(("env_id", "kind"), [*((env_id, "parallel") for env_id in GAMES), (GAMES[1], "aec")])
def test_each_seat_is_certified_against_the_others_policies(env_id, kind):
    modules, episodes, logged = sampled(configured(env_id, kind))
    assert_logged(logged, by_hand(env_id, modules, episodes))
    for seat in episodes[-1].agent_episodes.values():
        totals = seat.get_infos(-1)["certificate_totals"]
        assert totals["has_policy"] == totals["has_opponent_policy"] == ROUNDS


@pytest.mark.parametrize(
    "config",
    [
        lambda: configured(algorithm=APPOConfig),
        lambda: configured(algorithm=IMPALAConfig),
        lambda: configured().rl_module(
            model_config=SMALL | {"use_lstm": True, "lstm_cell_size": 4, "max_seq_len": 5}
        ),
    ],
)
def test_other_modules(config):
    _, episodes, logged = sampled(config())
    seats = {
        agent: [episode.agent_episodes[agent] for episode in episodes] for agent in ("player_0", "player_1")
    }
    policies = {
        agent: softmax([each.get_extra_model_outputs("action_dist_inputs") for each in own], axis=-1)
        for agent, own in seats.items()
    }
    actions = {agent: np.array([each.get_actions() for each in own]) for agent, own in seats.items()}
    assert_logged(logged, expected_means(make_game(PD), policies, actions))


def test_without_exploration_the_policy_is_certain_of_its_likeliest_action():
    modules, episodes, logged = sampled(configured(GAMES[1]), explore=False)
    assert_logged(logged, by_hand(GAMES[1], modules, episodes, explore=False))


def test_one_seat_against_a_strategy():
    register_env(
        "one", lambda _: CertificateWrapper(gym.make(PD, opponent="tft", rounds=ROUNDS), lookahead=True)
    )
    module, episodes, logged = sampled(certifying(PPOConfig()).environment("one"))
    cooperation = np.array([chances(module, episode)[:, 0] for episode in episodes])
    echoed = np.array([[0, *episode.get_actions()[:-1]] for episode in episodes])
    assert logged["certificate/regret"] == pytest.approx(np.mean(cooperation * np.where(echoed, 1, 2)))
    best, returns = 3 * (ROUNDS - 1) + 5, np.mean([episode.get_return() for episode in episodes])
    assert logged["certificate/episode_reward"] == pytest.approx(returns)
    assert logged["certificate/episode_lookahead_played_regret"] == pytest.approx(best - returns)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (lambda: configured(wrapper=lambda env: env), "put CertificateWrapper around"),
        (lambda: configured().env_runners(module_to_env_connector=None), "module_to_env_connector=Declare"),
        (
            lambda: configured(wrapper=lambda env: env).env_runners(module_to_env_connector=None),
            "no certificate",
        ),
        (lambda: configured(ULTIMATUM, "aec"), "needs the parallel form"),
        (lambda: configured(algorithm=DQNConfig), "picks its own actions"),
    ],
)
def test_what_cannot_be_certified_is_refused(config, message):
    with pytest.raises(ValueError, match=message):
        sampled(config())


def test_a_remote_runner_is_certified_in_training_and_after_a_checkpoint(tmp_path):
    ray.init(address="local", num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
    config = configured(GAMES[1]).env_runners(num_env_runners=1)
    config.training(train_batch_size_per_learner=4 * ROUNDS, minibatch_size=2 * ROUNDS, num_epochs=1, lr=0.1)
    algorithm = config.build_algo()
    for _ in range(2):
        metrics = algorithm.train()["env_runners"]
        assert metrics["agent_episode_returns_mean"]
        for agent, earned in metrics["agent_episode_returns_mean"].items():
            means = metrics["certificate"][agent]
            assert means["episode_reward"] == pytest.approx(earned)
            assert means["episode_regret"] == pytest.approx(ROUNDS * means["regret"])
        algorithm.restore_from_path(algorithm.save_to_path(tmp_path / "checkpoint"))
    algorithm.stop()


def test_the_example_learns_to_defect():
    first, *_, last = runpy.run_path(str(ROOT / "examples" / "rllib_training.py"))["curve"]
    for agent in ("player_0", "player_1"):
        assert first[agent]["episode_regret"] > 10
        assert last[agent]["episode_regret"] < 3
