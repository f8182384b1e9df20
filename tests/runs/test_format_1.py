"""Folders that the first release wrote still open, merge and resume, and pay for nothing again."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from support.common import ROOT
from support.players import obliging

import regret_envs
from regret_envs.agents import ChatAgent
from regret_envs.api import Job


def job(out, **more):
    """The grid from which the first release wrote `format-1-models`."""
    agents = {
        "spec": "chat:support.players:obliging,labels=[C,D],predict_first=true",
        "object": ChatAgent(obliging, tell_rounds=False),
    }
    grid = {"games": "prisoners-dilemma", "opponents": "tft", "agents": agents, "rounds": 3, "episodes": 2}
    return Job(None, grid | more, out, 1, None, None, None, tournament=False)


@pytest.fixture
def old():
    return Path(shutil.copytree(ROOT / "tests/fixtures/format-1-models", "old"))


def test_its_cached_replies_are_used(old):
    stored = regret_envs.load(old).rounds
    shutil.rmtree(old / "rounds")
    (again := job(old)).runner.run()
    assert (again.ledger.calls, again.ledger.cached) == (0, 12)
    pd.testing.assert_frame_equal(regret_envs.load(old).rounds, stored)


def test_it_remembers_who_was_not_told_the_rounds(old):
    told = regret_envs.load(old).rounds.groupby("agent").told_rounds.all()
    assert told.to_dict() == {"object": False, "spec": True}


def test_it_takes_in_a_told_pool(old):
    job(old, told=["nothing", "pool"]).runner.run()
    job("new", episodes=3).runner.run()
    board = regret_envs.load(old, "new").leaderboard
    assert board.groupby("told").episodes.sum().to_dict() == {"nothing": 6, "pool": 4}


def test_a_command_finds_the_folder_that_it_had():
    grid = {"games": "chicken", "opponents": "tft", "agents": "hedge"}
    assert Job(None, grid, None, 1, None, None, None, tournament=False).out.name == "run-53a45370"


def test_an_audit_finds_the_folder_that_it_had():
    Path("log.csv").write_text("action,opponent_action\nC,D\n")
    assert regret_envs.audit("log.csv", "chicken", report=False).folders[0].name == "audit-49a2bfea"
