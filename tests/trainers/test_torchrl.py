import runpy
from functools import partial

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import torch
from support.common import PD, ROOT, TRUST
from support.self_play import GAMES, ROUNDS, assert_logged, expected_means, make_game
from tensordict.nn import TensorDictModule, TensorDictSequential
from torchrl.collectors import Collector
from torchrl.data import Unbounded
from torchrl.envs import (
    ExplorationType,
    MarlGroupMapType,
    ParallelEnv,
    SerialEnv,
    check_env_specs,
    default_info_dict_reader,
    set_exploration_type,
)
from torchrl.modules import EGreedyModule, OneHotCategorical, ProbabilisticActor, QValueModule

from regret_envs.wrappers import CertificateWrapper, CountBelief
from regret_envs.wrappers.torchrl import DeclarePolicy, certificate_means, certified_env

pytestmark = pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested")


def seats(env_id=PD, **options):
    return certified_env(CertificateWrapper(make_game(env_id)), **options)


def network(env, group, actions, key="logits"):
    torch.manual_seed(len(group) + actions)
    layer = torch.nn.Linear(env.observation_spec[*group, "observation"].shape[-1], actions)
    torch.nn.init.normal_(layer.weight)
    return TensorDictModule(layer, in_keys=[(*group, "observation")], out_keys=[(*group, key)])


def actor(env, group, actions, distribution=torch.distributions.Categorical):
    keys = {"in_keys": [(*group, "logits")], "out_keys": [(*group, "action")]}
    return ProbabilisticActor(network(env, group, actions), distribution_class=distribution, **keys)


def actors(env):
    groups = env.group_map.items()
    return TensorDictSequential(
        *(actor(env, (name,), env.action_space(agents[0]).n) for name, agents in groups)
    )


def collected(env, policy, episodes=4, **options):
    frames = episodes * ROUNDS
    collector = Collector(
        env,
        policy,
        frames_per_batch=frames,
        total_frames=frames,
        auto_register_policy_transforms=False,
        **options,
    )
    batch = next(iter(collector))
    collector.shutdown()
    return batch


def by_hand(env_id, group_map, batch, policy=lambda group: group["logits"].softmax(-1)):
    policies, actions, episodes = {}, {}, batch.reshape(-1, ROUNDS)
    for name, agents in group_map.items():
        for index, agent in enumerate(agents):
            policies[agent] = policy(episodes[name]).detach().numpy()[:, :, index]
            actions[agent] = episodes[name, "action"].numpy()[:, :, index]
    return expected_means(make_game(env_id), policies, actions)


def greedy(values):
    return torch.nn.functional.one_hot(values.argmax(-1), values.shape[-1])


@pytest.mark.parametrize("env_id", GAMES)
def test_each_seat_is_certified_against_the_others_policies(env_id):
    env = seats(env_id)
    check_env_specs(env)
    batch = collected(env, DeclarePolicy(actors(env)))
    assert_logged(certificate_means(batch), by_hand(env_id, env.group_map, batch))


@pytest.mark.parametrize("many", [SerialEnv, partial(ParallelEnv, mp_start_method="fork")])
def test_many_environments(many):
    one = seats(GAMES[1])
    batch = collected(many(2, partial(seats, GAMES[1])), DeclarePolicy(actors(one)))
    assert_logged(certificate_means(batch), by_hand(GAMES[1], one.group_map, batch))


def test_an_episode_is_summed_across_batches_and_padding_is_left_out():
    env = seats()
    options = {"frames_per_batch": 3, "total_frames": 6, "auto_register_policy_transforms": False}
    first, second = (
        batch.clone() for batch in Collector(env, DeclarePolicy(actors(env)), split_trajs=True, **options)
    )
    assert "certificate/episode_regret" not in certificate_means(first)
    regrets = [
        batch["next", "certificate", "player_0", "regret"][batch["collector", "mask"]]
        for batch in (first, second)
    ]
    means = certificate_means(second)
    assert means["certificate/player_0/regret"] == pytest.approx(regrets[1].mean().item())
    assert means["certificate/player_0/episode_regret"] == pytest.approx(
        torch.cat(regrets)[:ROUNDS].sum().item()
    )


def test_an_actor_that_plays_its_likeliest_action_is_certain_of_it():
    env = seats(GAMES[1])
    batch = env.rollout(ROUNDS, DeclarePolicy(actors(env)))  # outside a collector, TorchRL does not sample
    expected = by_hand(GAMES[1], env.group_map, batch, lambda group: greedy(group["logits"]))
    assert_logged(certificate_means(batch), expected)


def q_learner(env):
    keys = [("player", name) for name in ("action", "action_value", "chosen_action_value")]
    values = network(env, ("player",), 2, "action_value")
    choice = QValueModule("categorical", action_value_key=keys[1], out_keys=keys)
    return values, choice, EGreedyModule(env.full_action_spec, eps_init=0.6, action_key=keys[0])


@pytest.mark.parametrize(
    ("mode", "epsilon"), [(ExplorationType.RANDOM, 0.6), (ExplorationType.DETERMINISTIC, 0)]
)
def test_epsilon_greedy(mode, epsilon):
    env = seats(GAMES[1])
    batch = collected(env, DeclarePolicy(TensorDictSequential(*q_learner(env))), exploration_type=mode)
    expected = by_hand(
        GAMES[1],
        env.group_map,
        batch,
        lambda group: (1 - epsilon) * greedy(group["action_value"]) + epsilon / 2,
    )
    assert_logged(certificate_means(batch), expected)


def test_one_seat_against_a_strategy():
    game = CountBelief(gym.make(PD, opponent="tft", rounds=ROUNDS))
    env = certified_env(CertificateWrapper(game, lookahead=True))
    check_env_specs(env)
    batch = collected(env, DeclarePolicy(actor(env, (), 2, OneHotCategorical)))
    means, cooperation = certificate_means(batch), batch["logits"].softmax(-1)[:, 0].numpy()
    echoed = np.where(np.arange(len(batch)) % ROUNDS, np.roll(batch["action"][:, 1].numpy(), 1), 0)
    assert means["certificate/regret"] == pytest.approx(np.mean(cooperation * np.where(echoed, 1, 2)))
    best = 3 * (ROUNDS - 1) + 5
    assert means["certificate/episode_lookahead_played_regret"] == pytest.approx(
        best - means["certificate/episode_reward"]
    )
    assert means["certificate/prediction_error"] > 0


def test_torchrls_own_reader_can_read_the_info():
    env = certified_env(CertificateWrapper(gym.make(PD, opponent="alternator", rounds=4)))
    spec = {"opponent_action": Unbounded((), dtype=torch.int64)}
    env.set_info_dict_reader(default_info_dict_reader(["opponent_action"], spec))
    assert env.rollout(4)["next", "opponent_action"].tolist() == [0, 1, 0, 1]


def test_an_action_without_its_policy_is_never_certified():
    env = seats()
    policy = actors(env)
    with pytest.raises(ValueError, match="DeclarePolicy"):
        certificate_means(collected(seats(), policy))

    after = env.step_mdp(env.step(DeclarePolicy(policy)(env.reset())))
    assert env.step(policy(after))["next", "certificate", "player_0", "regret"].isnan()


def test_exploration_outside_the_declaration_is_refused():
    env = seats()
    *learner, exploration = q_learner(env)
    policy = TensorDictSequential(DeclarePolicy(TensorDictSequential(*learner)), exploration)
    with set_exploration_type(ExplorationType.RANDOM), pytest.raises(ValueError, match="was changed after"):
        env.rollout(50, policy, break_when_any_done=False)


def test_bad_use_is_named():
    with pytest.raises(ValueError, match="put CertificateWrapper around"):
        certified_env(make_game(PD))
    with pytest.raises(ValueError, match="parallel PettingZoo"):
        certified_env(CertificateWrapper(make_game(PD, "aec")))
    with pytest.raises(ValueError, match="ONE_GROUP_PER_AGENT"):
        seats(TRUST)
    with pytest.raises(ValueError, match="not from this actor"):
        DeclarePolicy(network(seats(), ("player",), 2, "action"))
    check_env_specs(seats(TRUST, group_map=MarlGroupMapType.ONE_GROUP_PER_AGENT))


def test_the_example_learns_to_defect_and_logs_it():
    runpy.run_path(str(ROOT / "examples" / "torchrl_training.py"))
    for agent in ("player_0", "player_1"):
        regrets = pd.read_csv(f"results/dilemma/scalars/certificate/{agent}/episode_regret.csv", header=None)[
            1
        ]
        assert regrets.iloc[0] > 10
        assert regrets.iloc[-1] < 3
