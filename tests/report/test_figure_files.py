from pathlib import Path

import pytest
from matplotlib.figure import Figure
from support.common import played

import regret_envs


def figures():
    return {path.name for path in Path("run/figures").iterdir()}


@pytest.mark.slow
def test_a_report_leaves_none_of_its_earlier_figures_and_all_of_a_users(monkeypatch):
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)  # drawing is slow, and only names matter
    run = {
        "games": f"chicken,label={'x' * 120}",
        "agents": "all-c",
        "opponents": ["tft", "all-d"],
        "rounds": 2,
    }
    played(**run, report=True)
    assert len(before := figures()) == 6
    Path("run/figures/mine-202401.png").touch()

    next(Path("run/rounds").iterdir()).unlink()
    regret_envs.write_report("run")
    assert len(before - figures()) == 2

    played(**run, report=True, max_figures=0)
    assert figures() == {"mine-202401.png"}
