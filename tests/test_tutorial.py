"""The RL tutorial's figures hold on other seeds than the one that it prints."""

import re

import pytest
from support.common import ROOT

import regret_envs

PAGE = (ROOT / "docs" / "tutorial-rl.md").read_text(encoding="utf-8")


def figures(text):
    return [tuple(map(float, line)) for line in re.findall(r"one-step +([\d.]+) +lookahead +([\d.]+)", text)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_the_network_finds_the_best_play_and_keeps_it(seed, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    _, training = re.findall(r"^```python\n(.*?)^```", PAGE, re.M | re.S)
    exec(training.replace("seed=0", f"seed={seed}"), {})
    found, promised = figures(capsys.readouterr().out), figures(PAGE)
    assert len(found) == len(promised)
    for line in (0, -2, -1):
        assert found[line] == pytest.approx(promised[line], abs=0.5)

    opponents = ["tft", "all-c", "all-d"]
    results = regret_envs.run(
        games="prisoners-dilemma", opponents=opponents, agents="sb3:ppo-tft.zip", out="mine", report=False
    )
    assert results.leaderboard.score.item() == pytest.approx(-0.25, abs=0.05)
