"""Models that predict a bot before each move of rock-paper-scissors."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from regret_envs.analysis.results import analysis_of
from regret_envs.benchmarks.findings.estimates import Means
from regret_envs.benchmarks.findings.page import run, table
from regret_envs.report.figures.style import styled

COMMAND = """regret-envs audit rps/rps_beliefs.csv \
--payoffs "0,-1,3;3,0,-1;-1,3,0" --labels R,P,S --where belief!= --where opponent_policy!= --by round"""
AGENTS = {
    "react_gpt4o": ("GPT-4o, unaided", "#D55E00"),
    "hm_gpt35": ("GPT-3.5, keeping hypotheses", "#999999"),
    "hm_llama3": ("Llama 3, keeping hypotheses", "#009E73"),
    "hm_gpt4o": ("GPT-4o, keeping hypotheses", "#E69F00"),
    "give_hypothesis_gpt4o": ("GPT-4o, told the rule", "#0072B2"),
}
HARDEST_BOT = "prev_outcome_prev_transition"
BLOCK = 30


def lines(scratch: Path, figures: Path) -> Iterator[str]:
    results = run(COMMAND, scratch)
    rows = results.rounds.query("seat == 0")
    payoffs = analysis_of(results).source.games[rows["game"].iloc[0]].payoffs(0)
    truth, belief = (np.stack(rows[name]) for name in ("opponent_policy", "belief"))
    values = truth @ payoffs.T
    rows = rows.assign(
        block=(rows["factor_round"].astype(int) - 1) // BLOCK,
        is_right=belief.argmax(axis=1) == truth.argmax(axis=1),
        follows=rows["action"] == (belief @ payoffs.T).argmax(axis=1),
    )
    agents = {AGENTS[name][0]: rows[rows["agent"] == name] for name in AGENTS}
    yield from table(
        [
            "Agent",
            "Matches",
            "Regret in a round",
            "From belief",
            "Predicts the rule's move",
            "Counters its prediction",
        ],
        (
            [
                name,
                own["episode"].nunique(),
                f"{own['regret'].mean():.2f} ± {_margin(own):.2f}"
                if own["opponent"].nunique() == 7
                else f"{own['regret'].mean():.2f}",
                f"{own['belief_regret'].sum() / own['regret'].sum():.0%}",
                f"{own['is_right'].mean():.0%}",
                f"{own['follows'].mean():.1%}",
            ]
            for name, own in agents.items()
        ),
    )
    shared = set.intersection(*(set(own["opponent"]) for own in agents.values()))
    yield from table(
        [
            "Regret in a round",
            "Rounds 2 to 30",
            "Rounds 271 to 300",
            "Six simpler bots",
            "Hardest bot",
            "GPT-3.5's four bots",
        ],
        (
            [
                name,
                *(f"{own['regret'][own['block'] == block].mean():.2f}" for block in (0, 9)),
                f"{own['regret'][own['opponent'] != HARDEST_BOT].mean():.2f}"
                if own["opponent"].nunique() == 7
                else "",
                f"{own['regret'][own['opponent'] == HARDEST_BOT].mean():.2f}",
                f"{own[own['opponent'].isin(shared)].groupby('opponent')['regret'].mean().mean():.2f}",
            ]
            for name, own in agents.items()
        ),
    )
    uniform = float((values.max(axis=1) - values.mean(axis=1)).mean())
    yield f"Uniform play has a regret of {uniform:.2f} in a round."
    _draw(rows, uniform, figures / "rock-paper-scissors.png")


def _margin(rows: pd.DataFrame) -> float:
    """Of the mean over these bots."""
    matches = rows.groupby(["agent", "opponent", "episode"], observed=True)["regret"].mean().reset_index()
    return float(Means(matches, ["opponent"]).of("regret", ["agent"])["margin"].item())


@styled
def _draw(rows: pd.DataFrame, uniform: float, path: Path) -> None:
    figure = Figure(figsize=(7.5, 3.3), layout="constrained")
    axes = figure.subplots()
    means = rows.groupby(["agent", "block"])["regret"].mean()
    axes.axhline(uniform, color="#555555", linestyle=(0, (3, 2)), linewidth=0.9)
    axes.text(303, uniform, "uniform play", color="#555555", va="center")
    for agent, (name, colour) in AGENTS.items():
        if agent != "hm_gpt35":  # it met other bots, so its level cannot be compared
            axes.plot((means[agent].index + 0.5) * BLOCK, means[agent], "o-", color=colour, markersize=3)
            axes.text(303, means[agent].mean(), name, color=colour, va="center")
    axes.set(xlim=(0, 300), ylim=(0, 2.6), xlabel="round of the match", ylabel="regret in a round")
    axes.set_title("Rock-paper-scissors against seven rule-following bots (lower is better)", loc="left")
    figure.savefig(path, dpi=150)
