"""How often a study finds what was planted: `python -m benchmarks.studies [behaviour] [effects]`."""

import json
import sys
from collections import Counter
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import regret_envs
from regret_envs.agents import ChatAgent

PLANTED = ("tft", "grim", "wsls")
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


def erratic_model(effect: float, seed: int) -> ChatAgent:
    """Each reply draws its chance of C from 0.3 to 0.9. A selfish persona lowers that by `effect`."""
    random = np.random.default_rng(seed)

    def reply(messages: list[dict[str, str]]) -> str:
        chance = random.uniform(0.3, 0.9) - effect * ("selfish" in messages[0]["content"])
        return json.dumps({"policy": {"C": chance, "D": 1 - chance}, "prediction": {"C": 0.5, "D": 0.5}})

    return ChatAgent(reply, name="erratic")


def effects(seeds: int = 100) -> None:
    """Counts the studies in which any measure of a factor has `p_holm` below 0.05."""
    grid = {"opponents": "tft", "factors": FACTORS, "rounds": 4}
    for episodes, effect in ((10, 0.0), (10, 0.1), (10, 0.3), (40, 0.1)):
        found = Counter[str]()
        for seed in range(seeds):
            agents = {"model": erratic_model(effect, seed)}
            table = table_of_a_run("effects", agents=agents, episodes=episodes, seed=seed, **grid)
            found.update(set(table["factor"][table["p_holm"] < 0.05]))
        print(f"| {episodes} | {effect:g} | {found['system']} | {found['story']} |", flush=True)


if __name__ == "__main__":
    for simulation in (behaviour, effects):
        if simulation.__name__ in sys.argv[1:] or not sys.argv[1:]:
            simulation()
