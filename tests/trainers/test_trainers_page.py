"""Runs the `py` blocks of the page on trainers, which need this folder's environment."""

import re
from pathlib import Path

from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from support.common import ROOT

RLLIB, TORCHRL = re.findall(r"^```py\n(.*?)^```", (ROOT / "docs" / "trainers.md").read_text(), re.M | re.S)


def test_rllib():
    exec(RLLIB, names := {})
    runner = MultiAgentEnvRunner(config=names["config"])
    runner.sample(num_episodes=1)
    assert runner.metrics.peek(("certificate", "player_0", "episode_regret")) > 0


def test_torchrl():
    exec(TORCHRL, {})
    assert len(Path("results/chicken/scalars/certificate/lookahead_regret.csv").read_text().split()) == 2
