"""GPT-4's whole policy in a ten-round dilemma, against a pool."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import regret_envs
from regret_envs.benchmarks.findings.page import run, table
from regret_envs.games.knowledge import Knowledge
from regret_envs.games.strategy import pool_machine

DILEMMA, GPT_4, ROUNDS = 'matrix,payoffs="8,0;10,5"', "table:akata/pd_gpt4_lookup.json,labels=[J,F]", 10
POOL = ("all-c", "all-d", "tft", "grim", "wsls", "alternator", "random,p=0.25", "random,p=0.75")
COMMAND = (
    f"regret-envs run --game '{DILEMMA}' --rounds {ROUNDS} --episodes 500 --told pool --agent '{GPT_4}' "
    + " ".join(f"--opponent {opponent}" for opponent in POOL)
)


def lines(scratch: Path, figures: Path) -> Iterator[str]:
    results, game = run(COMMAND, scratch), regret_envs.make_game(DILEMMA)
    gpt_4 = regret_envs.tabulate(GPT_4, game, rounds=ROUNDS, memory=None)
    pairs = {opponent: regret_envs.exploitability(game, gpt_4, opponent, ROUNDS) for opponent in POOL}
    avoidable = results.summary.set_index("opponent")["avoidable_regret"]
    yield from table(
        ["Against", "GPT-4 earns", "Best, if told the opponent", "Avoidable regret"],
        (
            [f"`{name}`", f"{pair.returns[0]:.1f}", f"{pair.best_returns[0]:.1f}", f"{avoidable[name]:.1f}"]
            for name, pair in pairs.items()
        ),
    )
    pool = pool_machine([regret_envs.tabulate(opponent, game, 1, ROUNDS) for opponent in POOL])
    prospects = Knowledge(game.side(0), pool, ROUNDS)
    earned, best = np.mean([pair.returns[0] for pair in pairs.values()]), prospects.best_return()
    itself = regret_envs.exploitability(game, gpt_4, gpt_4, ROUNDS)
    yield from table(
        ["Exactly", "Points"],
        [
            ["GPT-4 against itself earns", f"{itself.returns[0]:.2f}"],
            ["The best reply to GPT-4 earns", f"{itself.best_returns[1]:.2f}"],
            ["NashConv of GPT-4 against itself", f"{itself.nash_conv:.2f}"],
            ["Against the pool, the best play earns", f"{best:.2f}"],
            ["Against the pool, GPT-4 earns", f"{earned:.2f}"],
            ["Against the pool, uniform play earns", f"{prospects.uniform_return():.2f}"],
            ["Against the pool, always defecting earns", f"{prospects.constant_returns()[1]:.2f}"],
            ["GPT-4's avoidable regret", f"{best - earned:.2f}"],
        ],
    )
