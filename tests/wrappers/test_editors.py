"""What a shell's completion and a type checker can find."""

import subprocess
import sys
from pathlib import Path

import pytest

import regret_envs

PROGRAM = """
import gymnasium as gym, pettingzoo
from regret_envs import make_parallel_vec
from regret_envs.wrappers import CertificateWrapper, CountBelief

CHICKEN = "RegretEnvs/Chicken-v0"
env = CertificateWrapper(CountBelief(gym.make(CHICKEN)), lookahead=True)
envs = CertificateWrapper(CountBelief(gym.make_vec(CHICKEN, 2)), True, values=True)
seats = CertificateWrapper(make_parallel_vec(CHICKEN))
env.reset(seed=0)
env.declare(policy=[0.5, 0.5])
gym.wrappers.TimeLimit(env, 3).step(0)
gym.wrappers.vector.RecordEpisodeStatistics(envs).reset()
seats.declare([[1, 0]], agent=seats.possible_agents[0])
CertificateWrapper(pettingzoo.make("aec", CHICKEN)).declare([1, 0], agent="player_0")
any_kind: CertificateWrapper = envs
any_kind.step([0, 1])

env.declare(polcy=[0.5, 0.5])  # wrong
env.declare([0.5, 0.5], agent="player_0")  # wrong
seats.declare(agnt="player_0")  # wrong
CertificateWrapper(env, lookahed=True)  # wrong
env.stpe(0)  # wrong
observation, reward, done, info = env.step(0)  # wrong
envs.num_envs.upper()  # wrong
gym.wrappers.TimeLimit(envs, 3)  # wrong
gym.wrappers.vector.RecordEpisodeStatistics(env)  # wrong
"""


def test_dir_lists_the_names_that_load_on_first_use_and_loads_none():
    script = """
import sys, regret_envs, regret_envs.agents as agents, regret_envs.wrappers as wrappers
print([{*each.__all__} - {*dir(each)} for each in (regret_envs, agents, wrappers)], "pandas" in sys.modules)
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script], text=True) == "[set(), set(), set()] False\n"
    )


@pytest.mark.slow
def test_mypy_knows_each_kind_of_wrapper(tmp_path, monkeypatch):
    api = pytest.importorskip("mypy.api")
    monkeypatch.chdir(Path(regret_envs.__file__).parents[1])
    (program := tmp_path / "program.py").write_text(PROGRAM)
    report = api.run([str(program)])[0].splitlines()
    faulted = {int(line.split(":")[1]) for line in report if "program.py" in line and "error:" in line}
    assert faulted == {number for number, line in enumerate(PROGRAM.splitlines(), 1) if "# wrong" in line}
