"""The results that come with the package are today's, and stand beside an unchanged suite alone."""

import tomllib
from pathlib import Path

import pandas as pd
import pytest
from support.common import ROOT
from support.exports import assert_same_tables, tiny_suite

import regret_envs
from regret_envs.analysis.measures.shipped import shipped_beside, shipped_files
from regret_envs.runs.plan.experiment import BENCHMARKS
from regret_envs.specs.registry import BASELINES
from regret_envs.store.exported_run import ExportedRun

EXPERIMENTS = {
    tomllib.loads((ROOT / f"benchmarks/{name}.toml").read_text()).get("suite"): name for name in BENCHMARKS
}
# For each suite, a few of its cells, and an agent to play beside the baselines.
A_PART = {
    "llm-vs-rl-v2": {"games": "chicken,swap=rows", "agents": "hedge"},
    "poker-v1": {"games": "kuhn-poker", "seats": 1, "episodes": 3, "agents": "honest"},
    "puzzles-v1": {"puzzles": {"pairs": 2}, "agents": "fictitious-play"},
}


@pytest.fixture
def suite():
    with tiny_suite() as file:
        yield file


def agents_in(results):
    return set(results.leaderboard["agent"])


def test_each_suite_has_its_baselines_with_their_command():
    assert shipped_files().keys() == A_PART.keys()
    assert sum(path.stat().st_size for paths in shipped_files().values() for path in paths) < 1_000_000
    for suite, paths in shipped_files().items():
        headers = [ExportedRun.read(path).header for path in paths]
        assert {header.manifest.suite for header in headers} == {suite}
        assert all(header.note.startswith(f"regret-envs run {EXPERIMENTS[suite]}") for header in headers)
        assert BASELINES.keys() <= {cell.agent for header in headers for cell in header.cells}
        beside_the_first = shipped_beside(headers[0].manifest, {0}, "softmax")
        assert (len(beside_the_first.runs), beside_the_first.obstacle) == (len(paths) - 1, None)


@pytest.mark.parametrize("suite", A_PART)
@pytest.mark.slow
def test_the_shipped_baselines_are_what_is_played_today(suite):
    if suite.startswith("poker"):
        pytest.importorskip("pyspiel")
    today = regret_envs.run(EXPERIMENTS[suite], out="run", report=False, **A_PART[suite]).episodes
    regret_envs.load("run", *shipped_files()[suite])  # their games, strategies and puzzles are the same
    keys = ["agent", "game", "opponent", "seat", "episode"]
    shipped = today[keys].merge(regret_envs.load(*shipped_files()[suite]).episodes, "left")
    assert today["agent"].nunique() > len(BASELINES)
    # A skill's gap is a mean over all of its puzzles.
    pd.testing.assert_frame_equal(*(each[today.columns.drop("gap")] for each in (shipped, today)), atol=1e-9)


@pytest.mark.slow
def test_people_see_them_and_programs_do_not(suite, cli):
    status, printed, errors = cli("run", suite, "--agent", "tft", "--out", "run")
    assert (status, "warning" in errors) == (0, False)
    assert "Results of hedge and all-d come with regret-envs." in " ".join(printed.split())
    assert ("\ntft: " in printed, "\nhedge: " in printed) == (True, False)  # their diagnoses
    for name in ("report.html", "leaderboard.tex", "methods.md"):
        assert "hedge" in Path("run", name).read_text()
    assert "made by a test" in Path("run/methods.md").read_text()
    assert [path.name for path in Path("run").glob("*.csv") if "hedge" in path.read_text()] == []
    assert agents_in(regret_envs.run(suite, agents="tft", out="run")) == {"tft"}
    assert agents_in(regret_envs.load("run")) == {"tft"}

    together = regret_envs.run(suite, agents=["tft", "hedge", "all-d"], out="all", report=False)
    assert_same_tables(regret_envs.load("run", shipped=True), together, ["leaderboard", "comparisons"])


def test_the_users_own_agent_takes_precedence(suite):
    agents = {"hedge": "hedge,rate=3", "defector": "all-d"}
    own = regret_envs.run(suite, agents=agents, out="run", report=False)
    assert_same_tables(regret_envs.load("run", shipped=True), own, ["leaderboard"])


@pytest.mark.slow
def test_a_measure_of_the_users_stays_with_their_agent(suite):
    regret_envs.run(suite, agents="tft", out="run", report=False)
    regret_envs.write_report("run", measures={"moves": len})
    lines = Path("run/by_game.tex").read_text().splitlines()
    last = {line.split(" & ")[0]: line.split(" & ")[-1].split()[0] for line in lines if "chicken" in line}
    assert last == {"tft": "2.00", "hedge": "--", "all-d": "--"}


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--rounds", 3], "This run changes the suite tiny-v1, so its shipped results are not shown."),
        (["--seed", 1], "are not shown: they have the seed 0"),
        (["--reference", "softmax,temperature=2"], "are not shown: they are certified under the reference"),
        (["--confidence", 0.5], "are not shown: confidence is 0.5 in one and 0.95 in the other"),
        (["--no-shipped"], ""),
    ],
)
@pytest.mark.slow
def test_a_changed_suite_says_why_it_lacks_them(suite, cli, flags, words):
    status, printed, _ = cli("run", suite, "--agent", "tft", "--no-report", *flags)
    assert (status, "hedge" in printed) == (0, False)
    assert words in " ".join(printed.split())
