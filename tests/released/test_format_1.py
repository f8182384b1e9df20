"""Folders that the first release wrote still open, merge and resume, and pay for nothing again."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support.common import ROOT
from support.players import obliging

import regret_envs
from regret_envs.agents import ChatAgent


def play(out, **more):
    """The grid from which the first release wrote `format-1-models`."""
    agents = {
        "spec": "chat:support.players:obliging,labels=[C,D],predict_first=true",
        "object": ChatAgent(obliging, tell_rounds=False),
    }
    grid = {"games": "prisoners-dilemma", "opponents": "tft", "agents": agents, "rounds": 3, "episodes": 2}
    return regret_envs.run(**grid | more, out=out, report=False)


@pytest.fixture
def old():
    return Path(shutil.copytree(ROOT / "tests/fixtures/format-1-models", "old"))


# The shares, the diagnosis and the intervals of the first release were wrong, and are corrected.
CORRECTED = r"_share$|^cause$|^diagnosis$|_low$|_high$"


@pytest.mark.parametrize(
    "table", ["rounds", "summary", "leaderboard", "by_round", "actions", "calibration", "failures"]
)
def test_every_column_is_as_the_first_release_gave_it(table):
    """That release wrote `format-1-tables.json` from the same folder, with `DataFrame.to_json`."""
    expected = json.loads((ROOT / "tests/fixtures/format-1-tables.json").read_text())[table]
    found = getattr(regret_envs.load(ROOT / "tests/fixtures/format-1"), table)
    found = json.loads(found.to_json(orient="records", double_precision=15))
    assert len(found) == len(expected["data"]) > 0
    for place, name in enumerate(expected["columns"]):
        if table == "rounds" or not re.search(CORRECTED, name):
            for row, old in zip(found, expected["data"], strict=True):
                is_numeric = isinstance(old[place], float | list)
                assert row[name] == (pytest.approx(old[place], abs=1e-9) if is_numeric else old[place]), name


def test_a_sequential_game_of_ones_own_is_recognised():
    """Format 1 marked only the Ultimatum so."""
    folder = Path(shutil.copytree(ROOT / "tests/fixtures/format-1", "own"))
    manifest = json.loads((folder / "run.json").read_text())
    manifest["games"]["ultimatum"]["pie_and_step"] = None
    (folder / "run.json").write_text(json.dumps(manifest))
    expected = regret_envs.load(ROOT / "tests/fixtures/format-1").rounds
    pd.testing.assert_frame_equal(regret_envs.load(folder).rounds, expected)


def test_its_cached_replies_are_used(old):
    stored = regret_envs.load(old).rounds
    shutil.rmtree(old / "rounds")
    again = play(old, max_calls=0)
    assert (again.errors, again.summary.cached_calls.sum()) == ({}, 12)
    pd.testing.assert_frame_equal(regret_envs.load(old).rounds, stored)


def test_it_remembers_who_was_not_told_the_rounds(old):
    told = regret_envs.load(old).rounds.groupby("agent").told_rounds.all()
    assert told.to_dict() == {"object": False, "spec": True}


def test_it_takes_in_a_told_pool(old):
    play(old, told=["nothing", "pool"])
    play("new", episodes=3)
    board = regret_envs.load(old, "new").leaderboard
    assert board.groupby("told").episodes.sum().to_dict() == {"nothing": 6, "pool": 4}


def test_a_command_finds_the_folder_that_it_had():
    grid = {"games": "chicken", "opponents": "tft", "agents": "hedge"}
    assert regret_envs.run(**grid, report=False).folders[0].name == "run-53a45370"


def test_an_audit_finds_the_folder_that_it_had():
    Path("log.csv").write_text("action,opponent_action\nC,D\n")
    assert regret_envs.audit("log.csv", "chicken", report=False).folders[0].name == "audit-49a2bfea"
    claimed = regret_envs.audit("log.csv", "chicken", strategies="all-d", report=False)
    assert claimed.folders[0].name == "audit-130d7226"
