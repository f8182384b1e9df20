"""Two PPO networks in RLlib, one in each seat. The certificate's means come with RLlib's own metrics."""

import pettingzoo
import ray
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
from ray.tune import register_env

from regret_envs.wrappers import CertificateWrapper
from regret_envs.wrappers.rllib import DeclarePolicies, LogCertificates


def make_env(config):
    game = pettingzoo.make("parallel", "RegretEnvs/PrisonersDilemma-v0")
    return ParallelPettingZooEnv(CertificateWrapper(game))


ray.init(address="local", include_dashboard=False)
register_env("dilemma", make_env)
config = (
    PPOConfig()
    .environment("dilemma")
    .multi_agent(policies={"player_0", "player_1"}, policy_mapping_fn=lambda agent, episode: agent)
    .training(train_batch_size_per_learner=320, minibatch_size=160, num_epochs=4, lr=3e-3, lambda_=0.5)
    .rl_module(model_config={"fcnet_hiddens": [32]})
    .debugging(seed=0)
    .env_runners(num_env_runners=0, num_envs_per_env_runner=8)
    # These two lines certify.
    .env_runners(module_to_env_connector=DeclarePolicies)
    .callbacks(LogCertificates)
)
algorithm = config.build_algo()

curve = []
for iteration in range(10):
    means = algorithm.train()["env_runners"]["certificate"]
    curve.append(means)
    print(
        f"iteration {iteration}: return {means['episode_reward']:.1f}, regrets "
        f"{means['player_0']['episode_regret']:.1f} and {means['player_1']['episode_regret']:.1f}"
    )

algorithm.stop()
ray.shutdown()
