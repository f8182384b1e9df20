"""What a shell's completion and a type checker can find."""

import subprocess
import sys
from pathlib import Path

import pytest

import regret_envs

PROGRAM = """
import gymnasium as gym, pettingzoo
from regret_envs.wrappers import CertificateWrapper, CountBelief

env = CertificateWrapper(CountBelief(gym.make("RegretEnvs/Chicken-v0")), lookahead=True)
env.reset(seed=0)
env.declare(policy=[0.5, 0.5])
gym.wrappers.TimeLimit(env, 3).step(0)
CountBelief(env).step(0)
CertificateWrapper(pettingzoo.make("aec", "RegretEnvs/Chicken-v0")).declare([1, 0], agent="player_0")
env.declare(polcy=[0.5, 0.5])
CertificateWrapper(env, lookahed=True)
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
def test_mypy_knows_a_wrappers_methods_and_still_finds_a_misspelt_argument(tmp_path, monkeypatch):
    api = pytest.importorskip("mypy.api")
    monkeypatch.chdir(Path(regret_envs.__file__).parents[1])
    (program := tmp_path / "program.py").write_text(PROGRAM)
    report = api.run([str(program)])[0].splitlines()
    errors = [line for line in report if "program.py" in line and "error:" in line]
    assert [error.split('"')[1] for error in errors] == ["polcy", "lookahed"]
