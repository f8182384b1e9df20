"""Start-up, and time and memory at large sizes. Each is a new process, whose peak memory is its own."""

import csv
import json
import subprocess
import sys
from collections.abc import Iterator
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from .timing import limit

_Row = dict[str, Any]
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

        yield from audits(Path(scratch))


def audits(scratch: Path) -> Iterator[str]:
    """10⁶ rounds in each text layout, with a policy that is different in nearly every round."""
    for number, (name, suffix, rows) in enumerate(
        [
            ("a CSV row for each round", "csv", _rounds(20)),
            ("the same in matches of one round", "csv", _rounds(1)),
            ("a CSV row for each player and round", "csv", _by_player(_rounds(20))),
            ("a CSV row for each match", "csv", _by_match(_rounds(20))),
            ("a CSV row for each player and match", "csv", _by_player(_by_match(_rounds(20)))),
            ("a line of JSON for each round", "jsonl", _rounds(20)),
            ("a line of JSON for each player and round", "jsonl", _by_player(_rounds(20))),
            ("one JSON document", "json", _rounds(20)),
        ]
    ):
        _save(rows, log := scratch / f"log.{suffix}")
        out = scratch / f"audit{number}"
        seconds, megabytes = _cost(["-m", "regret_envs", "audit", str(log), "--game=chicken", f"--out={out}"])
        yield limit(f"audit of 10⁶ rounds, {name}", seconds, "s", 30)
        yield limit("  its memory", megabytes, "MB", 1000)


def _rounds(length: int) -> Iterator[_Row]:
    for row in range(10**6):
        match, round = divmod(row, length)
        yield {
            "match": match,
            "round": round,
            "agent": f"a{match % 7}",
            "opponent": f"b{match % 5}",
            "action": "CD"[row % 3 % 2],
            "opponent_action": "CD"[row % 7 % 2],
            "policy": (1 + row * 7919 % 999_983) / 10**6,
        }


def _by_player(rows: Iterator[_Row]) -> Iterator[_Row]:
    for row in rows:
        others_move = row.pop("opponent_action")
        yield row
        yield row | {
            "agent": row["opponent"],
            "opponent": row["agent"],
            "action": others_move,
            "policy": None,
        }


def _by_match(rows: Iterator[_Row]) -> Iterator[_Row]:
    for _, group in groupby(rows, itemgetter("match")):
        rounds = list(group)
        lists = {key: [each[key] for each in rounds] for key in ("action", "opponent_action", "policy")}
        yield {key: rounds[0][key] for key in ("match", "agent", "opponent")} | lists


def _save(rows: Iterator[_Row], path: Path) -> None:
    with path.open("w", newline="") as file:
        if path.suffix == ".csv":
            writer = csv.DictWriter(file, list(first := next(rows)))
            writer.writeheader()
            writer.writerows(chain([first], rows))
        elif path.suffix == ".jsonl":
            file.writelines(f"{json.dumps(row)}\n" for row in rows)
        else:
            file.write(f"[{','.join(map(json.dumps, rows))}]")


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
