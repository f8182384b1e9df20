"""Start-up, and time and memory at large sizes. Each is a new process, whose peak memory is its own."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from .timing import limit

_STEPS = """
import resource, time, gymnasium
from regret_envs.wrappers import CertificateWrapper
env = CertificateWrapper(gymnasium.make("RegretEnvs/Chicken-v0", rounds={tenths} * {steps}))
env.reset(seed=0)
for _ in range({tenths}):
    start = time.perf_counter()
    for _ in range({steps}):
        env.declare([0.5, 0.5], [0.5, 0.5])
        env.step(0)
    print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""
_RUN = ["-m", "regret_envs", "run", "--game", "prisoners-dilemma", "--agent", "generous-tft"]


def measure() -> Iterator[str]:
    first_step = ["-c", _STEPS.format(tenths=1, steps=1)]
    yield limit(
        "a new process's first certified step", median(_cost(first_step)[0] for _ in range(7)), "s", 1.5
    )
    yield limit(
        "regret-envs --help", median(_cost(["-m", "regret_envs", "--help"])[0] for _ in range(7)), "s", 0.5
    )

    printed = subprocess.check_output(
        [sys.executable, "-c", _STEPS.format(tenths=10, steps=10**6)], text=True
    )
    seconds, megabytes = zip(*(map(float, line.split()) for line in printed.splitlines()), strict=True)
    yield limit(
        "10⁷ steps: time of the last 30% over the first", median(seconds[-3:]) / median(seconds[:3]), "", 1.2
    )
    yield limit("10⁷ steps: growth of memory after the first 10⁶", megabytes[-1] - megabytes[0], "MB", 1)

    with TemporaryDirectory() as scratch:
        costs = {}
        for episodes, rounds in ((50_000, 20), (500_000, 20), (1, 10**7)):
            out, name = f"{scratch}/{episodes}", f"run and report, {episodes:,} × {rounds:,} rounds"
            costs[episodes] = _cost([*_RUN, f"--episodes={episodes}", f"--rounds={rounds}", f"--out={out}"])
            yield limit(f"{name}, in {costs[episodes][0]:.0f} s", costs[episodes][1], "MB", 1000)
            yield limit("  its page", Path(out, "report.html").stat().st_size / 1e6, "MB", 10)
        yield limit("time for 10⁷ rounds over that for 10⁶", costs[500_000][0] / costs[50_000][0], "", 11)

        for length in (20, 1):
            with open(log := f"{scratch}/log.csv", "w") as file:
                file.write("round,agent,opponent,action,opponent_action,policy\n")
                for row in range(10**6):
                    match, round = divmod(row, length)
                    chance = (1 + row * 7919 % 999_983) / 10**6
                    moves = f"{'CD'[row % 3 % 2]},{'CD'[row % 7 % 2]}"
                    file.write(f"{round},a{match % 7},b{match % 5},{moves},{chance}\n")
            cost = _cost(
                ["-m", "regret_envs", "audit", log, "--game=chicken", f"--out={scratch}/audit{length}"]
            )
            yield limit(f"audit of 10⁶ rows in matches of {length}", cost[0], "s", 30)
            yield limit("  its memory", cost[1], "MB", 1000)


def _cost(arguments: list[str]) -> tuple[float, float]:
    """Seconds, and peak megabytes. A small go-between starts it, for a child inherits its parent's peak."""
    go_between = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    seconds, megabytes = subprocess.check_output(
        [sys.executable, "-c", go_between, sys.executable, *arguments]
    ).split()
    return float(seconds), float(megabytes)
