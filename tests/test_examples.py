import runpy

from support.common import ROOT


def example(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


def test_sb3_training():
    assert example("sb3_training")["certificate"].curve[-1]["episode_lookahead_regret"] < 3


def test_cleanrl_style():
    assert example("cleanrl_style")["regret"] < 1


def test_two_learners():
    assert max(example("two_learners")["regrets"]) < 1


def test_parameter_sharing():
    assert max(example("parameter_sharing")["regrets"]) < 5  # uniform play has 15
