"""How often intervals hold the truth: `python -m benchmarks.intervals [slips] [failures]`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import regret_envs
from regret_envs import EpisodeFailed, Strategy
from regret_envs.agents import Decision, View
from regret_envs.analysis.measures.cell_key import PLAYER
from regret_envs.analysis.tables.summary import summarise

from .slices import sliced

RUNS, ROUNDS = 1000, 20
SLIPS, EPISODES = (0.003, 0.01, 0.03, 0.09), (2, 5, 20, 200)
POOL = ["all-c", "all-d", "tft", "grim", "wsls", "alternator", "random,p=0.25", "random,p=0.75"]


def agents_of_slices(folder: str, episodes: int) -> pd.DataFrame:
    """The leaderboard's means, without its ranks."""
    return summarise(sliced(Path(folder), episodes, RUNS), PLAYER, {}).query("episodes > 0")


def coverage(rows: pd.DataFrame, name: str, truth: float) -> float:
    """A row without an interval counts as a miss."""
    return float(((rows[f"{name}_low"] <= truth) & (truth <= rows[f"{name}_high"])).mean())


def return_against_grim(defects: Any) -> float:
    """Exactly, from the chance of D in each round."""
    trusted = np.cumprod([1, *(1 - defects[:-1])])
    return float((trusted * (3 + 2 * defects) + (1 - trusted) * defects).sum())


def slips() -> None:
    """An agent cooperates with `grim`, but for its slips. The coverage is the score's, then the return's."""
    best, uniform = 62, return_against_grim(np.full(ROUNDS, 0.5))
    cases = [(slip, slip) for slip in SLIPS] + [(SLIPS[0], 0.5)]
    for slip, last in cases:
        defects = np.array([slip] * (ROUNDS - 1) + [last])
        following = np.minimum(np.arange(ROUNDS) + 1, ROUNDS - 1)[:, None, None]
        agent = Strategy(np.transpose([1 - defects, defects]), following)
        earned, found = return_against_grim(defects), []
        with TemporaryDirectory() as out:
            grid: dict[str, Any] = {
                "opponents": "grim",
                "agents": {"slipper": agent},
                "episodes": RUNS * max(EPISODES),
            }
            regret_envs.run(games="prisoners-dilemma", out=out, report=False, **grid)
            for episodes in EPISODES:
                rows = agents_of_slices(out, episodes)
                score = coverage(rows, "score", (earned - uniform) / (best - uniform))
                found.append(f"{score:.2f}, {coverage(rows, 'return', earned):.2f}")
        print(f"| {slip:g}{', and a coin at the end' * (last != slip)} | {' | '.join(found)} |", flush=True)


class FailsNowAndThen:
    """It gives only its move, which is a coin's. So its true score is 0."""

    def __init__(self, rate: float) -> None:
        self._rate, self._random = rate, np.random.default_rng(0)

    def act(self, view: View) -> Decision:
        if view.round == 0 and self._random.random() < self._rate:
            raise EpisodeFailed("planted")
        return Decision(action=int(self._random.random() < 0.5))


def failures() -> None:
    """A suite of two games against a told pool, with two episodes of four rounds in each of its 16 cells."""
    grid: dict[str, Any] = {
        "games": ["prisoners-dilemma", "chicken"],
        "opponents": POOL,
        "told": "pool",
        "rounds": 4,
    }
    with TemporaryDirectory() as out:
        regret_envs.run(agents=FailsNowAndThen(0.02), episodes=2 * RUNS, out=out, report=False, **grid)
        rows = agents_of_slices(out, 2)
    with_a_failure = rows[rows["episodes"] < 2 * 2 * len(POOL)]
    for name, own in (("all runs", rows), ("those with a failed episode", with_a_failure)):
        print(f"| {name} | {len(own)} | {own['score_low'].count()} | {coverage(own, 'score', 0.0):.2f} |")


if __name__ == "__main__":
    for simulation in (slips, failures):
        if simulation.__name__ in sys.argv[1:] or not sys.argv[1:]:
            simulation()
