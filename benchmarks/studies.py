"""How often a study finds what was planted.

`python -m benchmarks.studies [behaviour] [power] [effects] [chat]`
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import regret_envs
from regret_envs.agents import ChatAgent, Decision, View
from regret_envs.analysis.analysis import Analysis
from regret_envs.analysis.measures.by_level import CellsByLevel
from regret_envs.analysis.measures.slips import MOST_UNSEEN
from regret_envs.analysis.statistics.intervals import LEVEL
from regret_envs.analysis.tables.effects import ALL_MODELS, corrected, uncorrected
from regret_envs.store.levels import factor_column

from .slices import SlicedRows, sliced

PLANTED = ("tft", "grim", "wsls")
STUDIES, MEASURES = 1000, ("expected_cooperation", "cooperation", "score")
GRID: dict[str, Any] = {"games": "prisoners-dilemma", "opponents": "tft", "rounds": 4, "report": False}
FACTORS = {
    "system": {"kind": "You are kind.", "selfish": "You are selfish."},
    "story": {"none": "", "shop": "You run a shop."},
}


def table_of_a_run(name: str, **settings: Any) -> pd.DataFrame:
    with TemporaryDirectory() as out:
        results = regret_envs.run(games="prisoners-dilemma", out=out, report=False, **settings)
        table: pd.DataFrame = getattr(results, name)
        return table


def behaviour(seeds: int = 100) -> None:
    """Strategies with 5% noise play episodes of 20 rounds against `random`."""
    agents = {name: f"{name},noise=0.05" for name in PLANTED}
    for episodes in (1, 5, 20):
        table = pd.concat(
            table_of_a_run("behaviour", agents=agents, opponents="random", episodes=episodes, seed=seed)
            for seed in range(seeds)
        )
        named = table.dropna(subset="strategy")
        is_right = named["strategy"] == named["agent"]
        right = " | ".join(str((named["agent"][is_right] == name).sum()) for name in PLANTED)
        print(f"| {episodes} | {right} | {(~is_right).sum()} |", flush=True)


class Erratic:
    """In each round it draws its chance of C from 0.3 to 0.9, and takes `effect` off it."""

    def __init__(self, effect: float, seed: int) -> None:
        self._effect, self._seed = effect, seed

    def act(self, view: View) -> Decision:
        chance = np.random.default_rng([self._seed, view.seed, view.round]).uniform(0.3, 0.9) - self._effect
        return Decision([chance, 1 - chance], [0.5, 0.5])

    def act_batch(self, views: Sequence[View]) -> list[Decision]:
        return list(map(self.act, views))


class StudiesOfPolicies(Analysis):
    """Reads policies as one model at several levels, for a model's calls are far slower.

    `levels` has the level of each factor that each policy stands for. Each slice is a study.
    """

    def __init__(self, folder: str, episodes: int, levels: dict[str, dict[str, str]]) -> None:
        super().__init__(SlicedRows(Path(folder), episodes, STUDIES))
        policy, _, study = self.cells["agent"].str.partition("/").T.to_numpy()
        # A model that writes its answer starts with the whole allowance, whatever its probabilities.
        cells = self.cells.assign(policy=policy, agent=study, unseen=MOST_UNSEEN, number=self.cells.index)
        table = pd.DataFrame.from_dict(levels, "index")
        cells = table.rename(columns=factor_column).join(cells.set_index("policy")).set_index("number")
        self.by_level = [CellsByLevel(cells, self.episodes, list(table))]
        self.manifest.factors = list(table)
        self.manifest.variants = {str(number): {} for number in range(STUDIES)}


def tests_of(studies: Analysis) -> pd.DataFrame:
    """Each study's effects and interactions, with Holm's correction over its own."""
    rows = uncorrected(studies).loc[lambda table: table["agent"] != ALL_MODELS]
    tests = pd.concat(corrected(rows.assign(measure=rows["measure"] + " " + rows["agent"]), ""))
    return tests.assign(measure=tests["measure"].str.partition(" ")[0], is_found=tests["p_holm"] < LEVEL)


def power() -> None:
    """One cell at each level. The shares of studies that find an effect of 0.1, and one that is not there."""
    agents = {"kind": Erratic(0, 0), "selfish": Erratic(0.1, 1), "other": Erratic(0, 2)}
    with TemporaryDirectory() as out:
        regret_envs.run(agents=agents, episodes=40 * STUDIES, out=out, **GRID)
        for episodes in (5, 10, 20, 40):
            tests = tests_of(StudiesOfPolicies(out, episodes, {name: {"system": name} for name in agents}))
            found = (tests["p"] < LEVEL).groupby([tests["level"], tests["measure"]]).mean()
            shares = (f"{found[level, name]:.2f}" for level in ("selfish", "other") for name in MEASURES[:2])
            print(f"| {episodes} | {' | '.join(shares)} |", flush=True)


def print_findings(tests: pd.DataFrame, episodes: int, effect: float) -> None:
    """For each primary measure, the share of studies that find the persona's effect or, without one, any."""
    counts = (tests["factor"] == "system") & tests["other_factor"].isna() if effect else True
    found = (tests["is_found"] & counts).groupby([tests["measure"], tests["agent"]]).any()
    shares = " | ".join(f"{found[name].mean():.1%}" for name in MEASURES)
    print(f"| {effect:g} | {episodes} | {shares} |", flush=True)


def effects() -> None:
    """The manual's study, with two factors."""
    personas = {"kind": 0.0, "0": 0.0, "0.1": 0.1, "0.3": 0.3}
    combinations = [(persona, story) for persona in personas for story in FACTORS["story"]]
    agents = {" ".join(each): Erratic(personas[each[0]], seed) for seed, each in enumerate(combinations)}
    with TemporaryDirectory() as out:
        regret_envs.run(agents=agents, episodes=10 * STUDIES, out=out, **GRID)
        for persona in list(personas)[1:]:
            levels = {
                f"{system} {story}": {"system": system, "story": story}
                for system, story in combinations
                if system in ("kind", persona)
            }
            print_findings(tests_of(StudiesOfPolicies(out, 10, levels)), 10, personas[persona])


def chat(studies: int = 100) -> None:
    """The same study with a chat function and real factors, as a check on `effects`."""
    random = np.random.default_rng(0)

    def reply(messages: list[dict[str, str]]) -> str:
        chance = random.uniform(0.3, 0.9) - 0.1 * ("selfish" in messages[0]["content"])
        return json.dumps({"policy": {"C": chance, "D": 1 - chance}, "prediction": {"C": 0.5, "D": 0.5}})

    with TemporaryDirectory() as out:
        regret_envs.run(
            agents={"model": ChatAgent(reply)}, factors=FACTORS, episodes=10 * studies, out=out, **GRID
        )
        print_findings(tests_of(sliced(Path(out), 10, studies)).query("agent != 'model'"), 10, 0.1)


if __name__ == "__main__":
    for simulation in (behaviour, power, effects, chat):
        if simulation.__name__ in sys.argv[1:] or not sys.argv[1:]:
            simulation()
