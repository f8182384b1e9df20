"""Two independent PPO networks in TorchRL, one in each seat. The certificate's means go to its logger."""

import pettingzoo
import torch
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.modules import MultiAgentMLP, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.record import CSVLogger

from regret_envs.wrappers import CertificateWrapper
from regret_envs.wrappers.torchrl import DeclarePolicy, certificate_means, certified_env

torch.manual_seed(0)
env = certified_env(CertificateWrapper(pettingzoo.make("parallel", "RegretEnvs/PrisonersDilemma-v0")))
OBSERVATION, ACTION = ("player", "observation"), ("player", "action")  # TorchRL groups the two seats


def networks(outputs, key):
    inputs = env.observation_spec[OBSERVATION].shape[-1]
    mlp = MultiAgentMLP(inputs, outputs, 2, centralized=False, share_params=False, depth=1, num_cells=32)
    return TensorDictModule(mlp, in_keys=[OBSERVATION], out_keys=[("player", key)])


actor = ProbabilisticActor(
    networks(2, "logits"),
    in_keys=[("player", "logits")],
    out_keys=[ACTION],
    distribution_class=torch.distributions.Categorical,
    return_log_prob=True,
)
loss = ClipPPOLoss(actor, networks(1, "value"))
loss.set_keys(action=ACTION, **{key: ("player", key) for key in ("reward", "value", "done", "terminated")})
loss.make_value_estimator(gamma=0.99, lmbda=0.5)
optimizer = torch.optim.Adam(loss.parameters(), lr=0.01)

logger = CSVLogger("dilemma", log_dir="results")  # or TensorboardLogger, or WandbLogger
collector = Collector(
    env, DeclarePolicy(actor), frames_per_batch=120, total_frames=1200, auto_register_policy_transforms=False
)
for iteration, batch in enumerate(collector):
    means = certificate_means(batch)
    logger.log_metrics(means, step=iteration)
    print(
        f"iteration {iteration}: return {means['certificate/episode_reward']:.1f}, regrets "
        f"{means['certificate/player_0/episode_regret']:.1f} and "
        f"{means['certificate/player_1/episode_regret']:.1f}"
    )

    with torch.no_grad():
        loss.value_estimator(batch)
    for _ in range(4):
        losses = loss(batch)
        optimizer.zero_grad()
        (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
        optimizer.step()

collector.shutdown()
