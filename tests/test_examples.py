import runpy

import pytest
from support.common import ROOT

pytestmark = pytest.mark.slow  # they all train, or play many hands


def example(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


def test_sb3_training():
    assert example("sb3_training")["certificate"].curve[-1]["episode_lookahead_regret"] < 0.5


def test_cleanrl_style():
    assert example("cleanrl_style")["regret"] < 1


def test_two_learners():
    assert max(example("two_learners")["regrets"]) < 1


def test_parameter_sharing():
    first, *_, last = example("parameter_sharing")["certificate"].curve
    assert first["episode_regret"] == pytest.approx(15, abs=0.1)  # a new network plays uniformly
    assert max(last["player_0/episode_regret"], last["player_1/episode_regret"]) < 5


def test_two_networks(monkeypatch):
    monkeypatch.setattr("sys.argv", ["two_networks.py", "12"])
    curves = example("two_networks")["curves"]
    assert curves["nash_conv"][-1] < 0.8 * curves["nash_conv"][0]
    assert curves["cooperation"][-1][0] < curves["cooperation"][0][0]


@pytest.mark.parametrize("seed", range(3))
def test_lola(seed, monkeypatch):
    monkeypatch.setattr("sys.argv", ["lola.py", str(seed)])
    ends = example("lola")["ends"]
    assert (ends["naive"] < 1.1).sum() > 75
    assert (ends["LOLA"] > 2.5).sum() > 75


def test_poker():
    assert all(by_return > 2 * by_regret for by_regret, by_return in example("poker")["needed"].values())


@pytest.mark.filterwarnings("ignore:imitation")  # the layout that the run assumed
def test_imitation(monkeypatch):
    monkeypatch.setattr("sys.argv", ["imitation.py"])
    results = example("imitation")["results"]
    assert (results.summary.game.nunique(), results.leaderboard.score.item() >= 0.97) == (20, True)
