"""Runs that are killed or interrupted."""

import random
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from support.chat_server import completion
from support.cluster import local_ray
from support.common import COMMAND, ROOT, heed_interrupts, stored_rows

STOPS = 10  # of each kind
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


def started(command):
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed_interrupts)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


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
    command += ["--rounds", "20", "--episodes", str(20 * STOPS + 20), "--out"]
    moments = random.Random(0)
    for how in [signal.SIGKILL, signal.SIGINT] * STOPS:
        for path in Path("witness").iterdir():
            path.unlink()
        before, run = stored_episodes(), started([*command, "stopped", *spread])
        finished = moments.randrange(5)
        wait_until(lambda least=finished: witnessed("pid") and len(witnessed("episode")) >= least)
        time.sleep(moments.random() * 0.3)
        last_rounds = len(witnessed("episode"))
        run.send_signal(how)
        errors = run.communicate()[1]
        assert (run.returncode, "Traceback" in errors) == ({signal.SIGINT: 130}.get(how, -how), False)
        wait_until(lambda: not any(map(is_running, witnessed("pid"))))
        # Each worker may have been stopped within a last round; and on Ray, a part may be on its way.
        assert stored_episodes() - before >= last_rounds - WORKERS
        assert "--ray" in spread or not list(Path("stopped").rglob("*.partial"))
    for folder, flags in (("stopped", spread), ("whole", [])):
        subprocess.run([*command, folder, *flags], check=True)
    pd.testing.assert_frame_equal(stored_rows("stopped"), stored_rows("whole"))


@pytest.mark.parametrize("presses", [1, 2])
def test_a_first_ctrl_c_waits_for_calls_in_flight_and_a_second_does_not(server, presses):
    server.script = [completion() | {"delay": 2 if presses == 1 else 600}] * 8
    command = [*COMMAND, "run", "--game", "chicken", "--agent", server.spec(), "--out", "run", "--no-report"]
    command += ["--episodes", "8", "--rounds", "3"]
    run = started(command)
    wait_until(lambda: len(server.requests) == 8)
    run.send_signal(signal.SIGINT)
    assert any("Waiting for 8 model calls" in line for line in run.stderr)
    if presses == 2:
        run.send_signal(signal.SIGINT)
    assert run.wait(60) == 130
    subprocess.run(command, check=True)
    assert len(server.requests) == 24 + 8 * (presses - 1)
