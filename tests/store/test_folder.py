import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import filelock
import pandas as pd
import pytest
from support.common import COMMAND, ROOT, heed_interrupts, played, stored_rows
from support.players import Broken, Fixed, Flaky

import regret_envs

LONG_RUN = [*COMMAND, "run", "--game", "chicken", "--opponent", "random", "--opponent", "generous-tft"]
LONG_RUN += ["--agent", "hedge", "--agent", "regret-matching", "--agent", "wsls"]
LONG_RUN += ["--episodes", "600", "--no-report"]


def started_and_writing(out):
    before = len(list(Path(out).glob("rounds/*.parquet")))
    command = [*LONG_RUN, "--out", out]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed_interrupts)
    while process.poll() is None and len(list(Path(out).glob("rounds/[!.]*.parquet"))) == before:
        time.sleep(0.01)
    return process


@pytest.mark.slow
def test_a_run_killed_at_random_moments_ends_with_the_same_rows():
    subprocess.run([*LONG_RUN, "--out", "whole"], check=True)
    moments, killed = random.Random(0), 0
    for _ in range(4):
        process = started_and_writing("killed")
        time.sleep(moments.random() * 0.3)
        process.kill()
        killed += process.wait() == -signal.SIGKILL
        assert (stored_rows("killed").groupby(["agent", "opponent", "episode"]).size() == 20).all()
    subprocess.run([*LONG_RUN, "--out", "killed"], check=True)
    assert killed
    pd.testing.assert_frame_equal(stored_rows("killed"), stored_rows("whole"))


@pytest.mark.slow
def test_an_interrupted_run_opens():
    process = started_and_writing("run")
    process.send_signal(signal.SIGINT)
    errors = process.communicate()[1]
    assert (process.returncode, "Traceback" in errors) == (130, False), errors
    assert regret_envs.load("run").summary.unplayed.sum() > 0


def test_a_full_disk_is_one_line_and_leaves_a_folder_that_opens():
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    command = [*COMMAND, "run", "--game", "chicken", "--agent", "tft", "--out", "run", "--no-report"]
    command += ["--episodes"]
    subprocess.run([*command, "2"], check=True)
    done = subprocess.run([*command, "5000"], preexec_fn=limit_file_size, capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert regret_envs.load("run").summary.episodes.tolist() == [2]
    assert len(list(Path("run/rounds").iterdir())) == 1


def test_a_run_can_gain_agents_and_episodes():
    played("grown", agents="hedge")
    kept = {path: path.stat().st_mtime_ns for path in Path("grown/rounds").iterdir()}
    played("grown", agents=["hedge", "tft"], episodes=5)
    played("whole", agents=["hedge", "tft"], episodes=5)
    pd.testing.assert_frame_equal(stored_rows("grown"), stored_rows("whole"))
    assert kept == {path: path.stat().st_mtime_ns for path in kept}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"rounds": 5}, "rounds is 20 in one and 5"),
        ({"seed": 1}, "seed"),
        ({"references": "softmax,temperature=1"}, "reference"),
        ({"agents": "grim,label=mine"}, "mine stands for tft"),
        ({"games": 'matrix,payoffs="1,2;3,4",label=prisoners-dilemma'}, "other payoffs"),
    ],
)
def test_a_conflicting_run_is_refused_and_changes_nothing(change, cause):
    played(agents="tft,label=mine")
    before = Path("run/run.json").read_bytes()
    with pytest.raises(ValueError, match=cause):
        played(**{"agents": "tft,label=mine"} | change)
    assert Path("run/run.json").read_bytes() == before


def test_a_changed_policy_of_ones_own_never_gets_the_old_rows():
    played("objects", agents=Fixed([1, 0]))
    with pytest.raises(ValueError, match="conflicts"):
        played("objects", agents=Fixed([0, 1]))

    command = [
        *COMMAND,
        "run",
        "--game",
        "chicken",
        "--agent",
        "python:own:Own",
        "--out",
        "run",
        "--no-report",
    ]
    code = "from regret_envs.agents import Decision\nclass Own:\n    def act(self, view): return Decision({})"
    for policy, cause in (("[9]", "was stopped"), ("[1, 0]", "20 of 20"), ("[0.0, 1]", "conflicts")):
        Path("own.py").write_text(code.format(policy))
        assert cause in subprocess.run(command, capture_output=True, text=True).stderr


def test_a_second_writer_and_a_foreign_folder_are_refused():
    played(agents="tft")
    with filelock.FileLock("run/.lock"), pytest.raises(ValueError, match="another run is writing"):
        played(agents="tft")
    with pytest.raises(ValueError, match="holds other files"):
        played(".", agents="tft")


@pytest.mark.slow
def test_one_failing_agent_does_not_end_the_others(cli):
    status, out, errors = cli(
        "run",
        "--game",
        "chicken",
        "--agent",
        "python:support.players:Broken",
        "--agent",
        "tft",
        "--out",
        "run",
    )
    assert status == 1
    assert "was stopped: KeyError: 'oops'" in errors
    assert "It finished no episode" in out
    assert set(stored_rows("run").agent) == {"tft"}


def test_a_broken_opponent_is_the_one_blamed():
    with pytest.warns(UserWarning, match="Broken was stopped"):
        assert list(played(agents="tft", opponents=["grim", Broken()]).errors) == ["Broken"]


def test_failed_episodes_spare_the_rest_of_their_batch_and_are_tried_again():
    flaky = Flaky(every=3)
    flaky.fingerprint = "the same"
    first = played(agents=flaky, episodes=30)
    failed = set(first.failures.episode)
    assert 0 < len(failed) < 30
    assert set(first.rounds.episode) == set(range(30)) - failed
    flaky.every = 2**40
    again = played(agents=flaky, episodes=30)
    assert (again.summary.episodes[0], len(again.failures), len(again.rounds)) == (30, 0, 600)


@pytest.mark.slow
def test_a_folder_of_format_1_opens_resumes_and_reports():
    shutil.copytree(ROOT / "tests/fixtures/format-1", "old")
    stored = pd.read_csv("old/summary.csv")
    summary = regret_envs.write_report("old").summary
    for name in ("return", "regret", "lookahead_regret", "bound", "episodes", "failed"):
        assert summary[name].tolist() == pytest.approx(stored[name].tolist(), nan_ok=True)
    grown = played("old", games="ultimatum", agents="fictitious-play", rounds=4, episodes=3)
    assert grown.summary.episodes.sum() == stored.episodes.sum() + 1


@pytest.mark.parametrize(
    ("text", "cause"), [('{"format_version": 4}', "format version 4.*upgrade"), ("[1", "damaged")]
)
def test_a_newer_or_damaged_manifest_is_refused(text, cause):
    Path("run.json").write_text(text)
    with pytest.raises(ValueError, match=cause):
        regret_envs.load(".")
