"""Runs that are killed or interrupted."""

import random
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from support.chat_server import completion
from support.cluster import local_ray
from support.common import COMMAND, ROOT, played, started, stored_rows, wait_until

STOPS, STOPS_ON_RAY = 7, 3  # of each kind. On Ray each start takes about 20 s.
WORKERS = 2


@pytest.fixture(params=["processes", "ray"])
def spread(request, monkeypatch):
    """The flags that spread a run."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))
    if request.param == "processes":
        yield ["--jobs", str(WORKERS)]
        return
    with local_ray(WORKERS) as address:
        yield ["--ray", address]


def is_running(pid):
    with suppress(OSError):
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    return False


def witnessed(kind):
    return [path.stem for path in Path("witness").glob(f"*.{kind}")]


def stored_episodes():
    parts = list(Path("stopped").glob("rounds/[!.]*.parquet"))
    return sum(int(pd.read_parquet(part, columns=["round"])["round"].eq(0).sum()) for part in parts)


@pytest.mark.slow
def test_a_spread_run_loses_no_finished_episode_and_leaves_no_worker(spread):
    Path("witness").mkdir()
    agent = f"python:support.players:Witnessed,folder={Path('witness').resolve()},label=slow"
    command = [*COMMAND, "run", "--game", "chicken", "--opponent", "random", "--agent", agent, "--no-report"]
    command += ["--rounds", "20", "--episodes", str(30 * STOPS + 20), "--out"]
    moments = random.Random(0)
    for how in [signal.SIGKILL, signal.SIGINT, signal.SIGTERM] * (
        STOPS_ON_RAY if "--ray" in spread else STOPS
    ):
        for path in Path("witness").iterdir():
            path.unlink()
        before, run = stored_episodes(), started([*command, "stopped", *spread])
        finished = moments.randrange(5)
        wait_until(lambda least=finished: witnessed("pid") and len(witnessed("episode")) >= least)
        time.sleep(moments.random() * 0.3)
        last_rounds = len(witnessed("episode"))
        run.send_signal(how)
        errors = run.communicate()[1]
        assert run.returncode == {signal.SIGKILL: -how}.get(how, 130), errors
        assert "Traceback" not in errors, errors
        wait_until(lambda: not any(map(is_running, witnessed("pid"))))
        # Each worker may have been stopped within a last round; and on Ray, a part may be on its way.
        assert stored_episodes() - before >= last_rounds - WORKERS
        assert "--ray" in spread or not list(Path("stopped").rglob("*.partial"))
    shutil.rmtree("witness")
    for folder, flags in (("stopped", spread), ("whole", [])):
        subprocess.run([*command, folder, *flags], check=True)
    pd.testing.assert_frame_equal(stored_rows("stopped"), stored_rows("whole"))


@pytest.mark.parametrize(
    ("signals", "waits"),
    [([signal.SIGINT], True), ([signal.SIGINT] * 2, False), ([signal.SIGTERM] * 2, True)],
    ids=["Ctrl-C", "Ctrl-C twice", "SIGTERM twice"],
)
def test_only_a_second_ctrl_c_leaves_calls_in_flight(server, signals, waits):
    server.script = [completion() | {"delay": 2 if waits else 600}] * 8
    grid = {"games": "chicken", "agents": server.spec(), "episodes": 8, "rounds": 3}
    command = [*COMMAND, "run", "--game", "chicken", "--agent", server.spec(), "--out", "run", "--no-report"]
    run = started([*command, "--episodes", "8", "--rounds", "3"])
    wait_until(lambda: len(server.requests) == 8)
    run.send_signal(signals[0])
    assert any("Waiting for 8 model calls" in line for line in run.stderr)
    for later in signals[1:]:
        run.send_signal(later)
    assert run.wait(60) == 130
    spent, lost = played(**grid).summary.iloc[0], 0 if waits else 8
    assert (len(server.requests), spent.paid_calls, spent.unknown_cost_calls) == (24 + lost, 24 + lost, lost)
