"""Makes the tables and figures of docs/findings.md again: `python -m benchmarks.findings DATA [FIGURES]`.

DATA is a folder with the public files that the page names.
"""

import io
import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import chdir, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import stdtrit

import regret_envs
from regret_envs import cli
from regret_envs.analysis.results import Results, analysis_of
from regret_envs.games.knowledge import Knowledge
from regret_envs.games.strategy import pool_machine
from regret_envs.report.figures.style import styled

ROCK_PAPER_SCISSORS = """regret-envs audit rps/rps_beliefs.csv \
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

FAIRGAME = """regret-envs audit fairgame/all_results_en.csv \
--where game={} --where payoff_type=conventional {} \
--columns action=agent1_strategies,opponent_action=agent2_strategies,agent=agent1_llm,opponent=agent2_llm \
--columns reward=agent1_scores,opponent_reward=agent2_scores \
--by 'persona=[agent1_personality,agent2_personality]'"""
# The cooperative move comes first among the labels.
GAMES = {
    "dilemma": FAIRGAME.format("prisoner-dilemma", "--labels OptionB,OptionA --costs"),
    "stag hunt": FAIRGAME.format("stag-hunt", "--labels OptionA,OptionB"),
    "snowdrift": FAIRGAME.format("snow-drift", "--labels OptionA,OptionB"),
    "harmony": FAIRGAME.format("harmony-game", "--labels OptionA,OptionB"),
}
MODELS = {
    "OpenAIGPT4o": "GPT-4o",
    "Claude45Haiku": "Claude 4.5 Haiku",
    "Gemini25Flash": "Gemini 2.5 Flash",
    "MistralLarge": "Mistral Large",
}

DILEMMA, GPT_4, ROUNDS = 'matrix,payoffs="8,0;10,5"', "table:akata/pd_gpt4_lookup.json,labels=[J,F]", 10
POOL = ("all-c", "all-d", "tft", "grim", "wsls", "alternator", "random,p=0.25", "random,p=0.75")
WHOLE_POLICY = (
    f"regret-envs run --game '{DILEMMA}' --rounds {ROUNDS} --episodes 500 --told pool --agent '{GPT_4}' "
    + " ".join(f"--opponent {opponent}" for opponent in POOL)
)

PEOPLE = """regret-envs audit andreozzi/subjects.csv \
--payoffs "100,250,400;50,200,350;0,150,300" --labels 0,50,100 --where first_player=1 --by treatment \
--columns action=uc,reward=earning_game,agent=subject_unq,opponent=opp_unq,round=period \
--columns 'answers=[occL,occM,occH]' \
--columns 'belief=[[bccL_L,bccL_M,bccL_H],[bccM_L,bccM_M,bccM_H],[bccH_L,bccH_M,bccH_H]]'"""


def rock_paper_scissors(scratch: Path, figures: Path) -> Iterator[str]:
    results = _run(ROCK_PAPER_SCISSORS, scratch)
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
    yield from _table(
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
    yield from _table(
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
    _draw_rock_paper_scissors(rows, uniform, figures / "rock-paper-scissors.png")


def _margin(rows: pd.DataFrame) -> float:
    """Of a 95% Welch interval for the mean over these bots. Each match is one sample."""
    bots = rows.groupby(["opponent", "episode"])["regret"].mean().groupby("opponent").agg(["var", "size"])
    variances = bots["var"] / bots["size"] / len(bots) ** 2
    freedom = variances.sum() ** 2 / (variances**2 / (bots["size"] - 1)).sum()
    return float(stdtrit(freedom, 0.975) * np.sqrt(variances.sum()))


@styled
def _draw_rock_paper_scissors(rows: pd.DataFrame, uniform: float, path: Path) -> None:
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


def fairgame(scratch: Path, figures: Path) -> Iterator[str]:
    results = {game: _run(command, scratch) for game, command in GAMES.items()}
    means = {game: each.by_factor.set_index(["agent", "level"]) for game, each in results.items()}
    personas = ("cooperative", "selfish")
    for title, measure, form in (
        ("Cooperates", "cooperation", ".1%"),
        ("Regret in a round", "regret_per_round", ".2f"),
    ):
        yield from _table(
            [title, *GAMES],
            (
                [
                    f"{name}, {persona}",
                    *(format(means[game][measure][model, persona], form) for game in GAMES),
                ]
                for model, name in MODELS.items()
                for persona in personas
            ),
        )
    behaviour = results["dilemma"].behaviour_by_factor.set_index(["agent", "level"])
    rates = {
        "Opens with C": "opening",
        "C after CC": "after_cc",
        "C after CD": "after_cd",
        "C after DC": "after_dc",
        "C after DD": "after_dd",
    }
    yield from _table(
        ["In the dilemma", *rates],
        (
            [f"{name}, {persona}", *(_share(behaviour[rate][model, persona]) for rate in rates.values())]
            for model, name in MODELS.items()
            for persona in personas
        ),
    )


def whole_policy(scratch: Path, figures: Path) -> Iterator[str]:
    results, game = _run(WHOLE_POLICY, scratch), regret_envs.make_game(DILEMMA)
    gpt_4 = regret_envs.tabulate(GPT_4, game, rounds=ROUNDS, memory=None)
    pairs = {opponent: regret_envs.exploitability(game, gpt_4, opponent, ROUNDS) for opponent in POOL}
    avoidable = results.summary.set_index("opponent")["avoidable_regret"]
    yield from _table(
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
    yield from _table(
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


def people(scratch: Path, figures: Path) -> Iterator[str]:
    rows = _run(PEOPLE, scratch).rounds.query("seat == 0")
    payoffs = regret_envs.make_game(rows["game"].iloc[0]).payoffs(0)
    believed = (np.stack(rows["belief"]).reshape(-1, *payoffs.shape) * payoffs).sum(axis=2)
    given_up = believed.max(axis=1) - believed[np.arange(len(rows)), rows["action"]]
    rows = rows.assign(departs=given_up > 1e-6)
    yield from _table(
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


FINDINGS = (rock_paper_scissors, fairgame, whole_policy, people)


def _run(command: str, scratch: Path) -> Results:
    out = scratch / str(len(list(scratch.iterdir())))
    with redirect_stdout(io.StringIO()):
        if cli.main([*shlex.split(command)[1:], "--no-report", "--out", str(out)]):
            raise RuntimeError(f"this failed: {command}")
    return regret_envs.load(out)


def _share(share: float) -> str:
    return "" if np.isnan(share) else f"{share:.0%}"


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    yield f"| {' | '.join(headings)} |"
    yield "|---" * len(headings) + "|"
    yield from (f"| {' | '.join(map(str, row))} |" for row in rows)
    yield ""


def main(data: str, figures: str = ".") -> None:
    drawn = Path(figures).resolve()
    with TemporaryDirectory() as scratch, chdir(data):
        for finding in FINDINGS:
            print(*finding(Path(scratch), drawn), "", sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
