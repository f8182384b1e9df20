"""People who state their beliefs in a game of two steps."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import regret_envs
from regret_envs.benchmarks.findings.page import run, table

COMMAND = """regret-envs audit andreozzi/subjects.csv \
--payoffs "100,250,400;50,200,350;0,150,300" --labels 0,50,100 --where first_player=1 --by treatment \
--columns action=uc,reward=earning_game,agent=subject_unq,opponent=opp_unq,round=period \
--columns 'answers=[occL,occM,occH]' \
--columns 'belief=[[bccL_L,bccL_M,bccL_H],[bccM_L,bccM_M,bccM_H],[bccH_L,bccH_M,bccH_H]]'"""


def lines(scratch: Path, figures: Path) -> Iterator[str]:
    rows = run(COMMAND, scratch).rounds.query("seat == 0")
    payoffs = regret_envs.make_game(rows["game"].iloc[0]).payoffs(0)
    believed = (np.stack(rows["belief"]).reshape(-1, *payoffs.shape) * payoffs).sum(axis=2)
    given_up = believed.max(axis=1) - believed[np.arange(len(rows)), rows["action"]]
    rows = rows.assign(departs=given_up > 1e-6)
    yield from table(
        [
            "Treatment",
            "First moves",
            "Regret",
            "From belief",
            "From action",
            "Not the best move by own belief",
        ],
        (
            [
                name,
                len(own),
                *(
                    f"{own[part].sum():,.0f}".replace("-", "−")
                    for part in ("regret", "belief_regret", "action_regret")
                ),
                f"{own['departs'].sum()} ({own['departs'].mean():.0%})",
            ]
            for name, own in [
                *((f"`{name}`", own) for name, own in rows.groupby("treatment")),
                ("both", rows),
            ]
        ),
    )
    truth = (np.stack(rows["opponent_policy"]).reshape(-1, *payoffs.shape) * payoffs).sum(axis=2)
    least = (truth.max(axis=1, keepdims=True) - truth).sum(axis=0)
    yield f"Always sending {50 * least.argmin()} would have had a regret of {least.min():,.0f}."
