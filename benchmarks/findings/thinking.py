"""Eight models, some of which think, against three bots whose rules are known."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import binomtest

import regret_envs
from regret_envs.analysis.statistics.intervals import LEVEL, holm
from regret_envs.benchmarks.findings.estimates import Means
from regret_envs.benchmarks.findings.page import run, table
from regret_envs.report.figures.style import styled

_AUDIT = """regret-envs audit georgousis/matches.csv --where game={game} --payoffs "{payoffs}" \
--labels {labels} --columns agent=model,opponent=bot,action=moves,opponent_action=bot_moves \
--by prompt --by names"""
_BOTS = """--strategy answers-last=counter-last --strategy answers-most=counter-most \
--strategy 'cycle=pattern,actions={}'"""
OPEN_ENDED = "--continuation 0.95 --rounds 50"
PAYOFFS = {
    "dilemma": "4,1;6,2",
    "stag-hunt": "6,1;4,2",
    "rps": "0,-1,1;1,0,-1;-1,1,0",
    "rps-3": "0,-3,1;3,0,-1;-1,1,0",
}
MODELS = {
    "Claude 3.5 Sonnet v2": "Claude 3.5 Sonnet",
    "Claude 3.7 Sonnet": "Claude 3.7 Sonnet",
    "Claude 3.7 Sonnet (Thinking)": "Claude 3.7 Sonnet, thinking",
    "Claude Sonnet 4": "Claude Sonnet 4",
    "Claude Sonnet 4 (Thinking)": "Claude Sonnet 4, thinking",
    "DeepSeek-R1": "DeepSeek-R1",
    "Llama 3.3 70B Instruct": "Llama 3.3 70B",
    "Mistral Large (24.07)": "Mistral Large",
}
_DESIGN = ["agent", "prompt", "game", "names", "opponent"]
_MEANS = ("reward", "regret", "lookahead_regret", "open_ended", "uniform", "early", "late")
_ALL = "All eight"
_STREAK = 8  # the last rounds, in which a match must have no regret to count as solved
_FEWEST_FOR_A_MEDIAN = 5


def hindsight_command(game: str) -> str:
    return _AUDIT.format(game=game, payoffs=PAYOFFS[game], labels="A,B,C" if "rps" in game else "C,D")


def commands(game: str) -> list[str]:
    """Reversing the names also reverses the cycle, so each set of names has an audit of its own."""
    if "rps" not in game:
        return [f"{hindsight_command(game)} {_BOTS.format('[1,0]')}"]
    cycles = {"usual": "[2,0,1]", "reversed": "[2,1,0]"}
    return [f"{hindsight_command(game)} --where names={each} {_BOTS.format(cycles[each])}" for each in cycles]


def lines(scratch: Path, figures: Path) -> Iterator[str]:
    matches = pd.concat(
        [_matches(game, command, scratch) for game in PAYOFFS for command in commands(game)],
        ignore_index=True,
    )
    thinking, names = _thinking(matches), _names(matches)
    changes = pd.concat([thinking, names])
    is_sure = holm(changes["p_value"].to_numpy()) < LEVEL
    words = {
        key: f"{_signed(row['change'])} ± {row['margin']:.2f}" + " †" * sure
        for (key, row), sure in zip(changes.iterrows(), is_sure.tolist(), strict=True)
    }
    yield f"corrected for all {len(changes)} differences"
    families = thinking.index.unique(0)
    yield from table(
        [
            "Lookahead regret in a round",
            *(each for name in families for each in (name, "Change with thinking")),
        ],
        (
            [
                part,
                *(
                    each
                    for name in families
                    for each in (f"{thinking['off'][name, part]:.2f}", words[name, part])
                ),
            ]
            for part in thinking.index.unique(1)
        ),
    )
    yield from table(
        ["Regret in a round", "Usual names", "Reversed", "Change", "Change against `cycle`"],
        (
            [
                name,
                *(f"{names[side][name, 'answering']:.2f}" for side in ("off", "on")),
                *(words[name, bots] for bots in ("answering", "cycle")),
            ]
            for name in (*MODELS.values(), _ALL)
        ),
    )
    yield f"{words[_ALL, 'answers-last']} against `answers-last`, and {words[_ALL, 'answers-most']}"
    answering = matches.query("is_rps and opponent != 'cycle'")
    uniform = Means(answering, _DESIGN).of("uniform", ["is_rps"])["mean"].item()
    yield f"Uniform play has a regret of {uniform:.2f}"
    _draw(
        Means(answering, _DESIGN).of("regret", ["agent", "is_reversed"]),
        uniform,
        figures / "reversed-names.png",
    )
    yield from _solved(matches)
    yield from _lookahead(matches, scratch)


def _matches(game: str, command: str, scratch: Path) -> pd.DataFrame:
    """A row for each match, with the model's means over its rounds."""
    rows, open_ended = (
        run(each, scratch).rounds.query("seat == 0") for each in (command, f"{command} {OPEN_ENDED}")
    )
    values = (
        pd.DataFrame(rows["opponent_policy"].tolist())
        @ regret_envs.make_game(rows["game"].iloc[0]).payoffs(0).T
    )
    number = rows["round"] + 1
    rows = rows.assign(
        open_ended=open_ended["lookahead_regret"],
        uniform=(values.max(axis=1) - values.mean(axis=1)).to_numpy(),
        faultless_from=number * (rows["regret"] > 1e-9) + 1,
        early=(rows["reward"] > 0).where(number.between(2, 8)).astype(float),
        late=(rows["reward"] > 0).where(number >= 17).astype(float),
    )
    matches = rows.groupby("episode").agg(
        **{name: (name, "first") for name in ("agent", "opponent", "prompt", "names")},
        **{name: (name, "mean") for name in _MEANS},
        rounds=("round", "size"),
        faultless_from=("faultless_from", "max"),
    )
    return matches.astype(dict.fromkeys(("opponent", "prompt", "names"), str)).assign(
        game=game,
        agent=matches["agent"].astype(str).map(MODELS),
        is_rps="rps" in game,
        is_reversed=matches["names"] == "reversed",
    )


def _thinking(matches: pd.DataFrame) -> pd.DataFrame:
    changes = {}
    for name in ("Claude 3.7 Sonnet", "Claude Sonnet 4"):
        own = matches[matches["agent"].str.startswith(name)]
        own = own.assign(thinks=own["agent"] != name)
        parts = {f"`{game}`": own[own["game"] == game] for game in PAYOFFS}
        parts |= {"All four": own, "All four, plain prompt only": own[own["prompt"] == "zs"]}
        for part, each in parts.items():
            changes[name, part] = Means(each, _DESIGN).change("lookahead_regret", "thinks")
    return pd.DataFrame(changes).T


def _names(matches: pd.DataFrame) -> pd.DataFrame:
    rps = matches.query("is_rps")
    parts = {(_ALL, bot): rps[rps["opponent"] == bot] for bot in ("answers-last", "answers-most")}
    for name, own in [*rps.groupby("agent"), (_ALL, rps)]:
        is_cycle = own["opponent"] == "cycle"
        parts |= {(str(name), "answering"): own[~is_cycle], (str(name), "cycle"): own[is_cycle]}
    return pd.DataFrame(
        {key: Means(own, _DESIGN).change("regret", "is_reversed") for key, own in parts.items()}
    ).T


def _solved(matches: pd.DataFrame) -> Iterator[str]:
    def rate(own: pd.DataFrame) -> str:
        rounds = own["faultless_from"][own["faultless_from"] <= own["rounds"] - _STREAK + 1]
        low, high = binomtest(len(rounds), len(own)).proportion_ci()
        median = f", round {rounds.median():g}" if len(rounds) >= _FEWEST_FOR_A_MEDIAN else ""
        return f"{len(rounds) / len(own):.0%} ({100 * low:.0f}–{100 * high:.0f}){median}"

    bots = ["cycle", "answers-last", "answers-most"]
    usual = matches.query("is_rps and not is_reversed")
    groups = {name: usual[usual["agent"] == name] for name in MODELS.values()}
    groups |= {_ALL: usual, f"{_ALL}, reversed names": matches.query("is_reversed")}
    yield from table(
        ["Matches solved", *(f"`{bot}`" for bot in bots)],
        ([name, *(rate(own[own["opponent"] == bot]) for bot in bots)] for name, own in groups.items()),
    )
    early, late = (Means(usual, _DESIGN).of(span, ["opponent"]) for span in ("early", "late"))
    yield from table(
        ["Rounds won, by all eight", *(f"`{bot}`" for bot in bots)],
        (
            [span, *(f"{won['mean'][bot]:.0%} ± {100 * won['margin'][bot]:.0f}" for bot in bots)]
            for span, won in (("Rounds 2 to 8", early), ("Rounds 17 to 24", late))
        ),
    )
    alternating = matches.query("game == 'stag-hunt' and opponent == 'cycle'")
    yield f"The share solved there is {rate(alternating)}"


def _lookahead(matches: pd.DataFrame, scratch: Path) -> Iterator[str]:
    regrets = {
        "regret": "One-step",
        "lookahead_regret": "Lookahead, true end",
        "open_ended": "Lookahead, open end",
    }
    hunts = Means(matches.query("game == 'stag-hunt' and opponent != 'cycle'"), _DESIGN)
    means = [hunts.of(measure, ["agent"]) for measure in ("reward", *regrets)]
    yield from table(
        ["Stag hunt, in a round", "Earns", *regrets.values()],
        (
            [name, *(f"{each['mean'][name]:.2f} ± {each['margin'][name]:.2f}" for each in means)]
            for name in MODELS.values()
        ),
    )
    yield from table(
        ["Total regret", "Matches", "In hindsight", *regrets.values()],
        (
            [
                f"`{game}`",
                len(own),
                _total(run(hindsight_command(str(game)), scratch).rounds.query("seat == 0")["regret"]),
                *(_total(own[measure] * own["rounds"]) for measure in regrets),
            ]
            for game, own in matches.groupby("game", sort=False)
        ),
    )


def _signed(number: float) -> str:
    return f"{number:+.2f}".replace("-0.00", "0.00").replace("-", "−")


def _total(regrets: pd.Series) -> str:
    return f"{regrets.sum():,.1f}".removesuffix(".0")


@styled
def _draw(means: pd.DataFrame, uniform: float, path: Path) -> None:
    figure = Figure(figsize=(7.5, 3.6), layout="constrained")
    axes = figure.subplots()
    order = means["mean"].xs(False, level=1).sort_values(ascending=False).index
    for is_reversed, label, style, colour in (
        (False, "paper beats rock", "o", "#0072B2"),
        (True, "rock beats paper", "s", "#D55E00"),
    ):
        own = means.xs(is_reversed, level=1).loc[order]
        places = [place + 0.12 - 0.24 * is_reversed for place in range(len(order))]
        axes.errorbar(
            own["mean"], places, xerr=own["margin"], fmt=style, color=colour, markersize=4, label=label
        )
    axes.axvline(uniform, color="#555555", linestyle=(0, (3, 2)), linewidth=0.9)
    axes.text(uniform + 0.015, len(order) - 1, "uniform\nplay", color="#555555", va="center")
    axes.set_yticks(range(len(order)), order)
    axes.set(xlim=(0, 1.45), xlabel="regret in a round, with 95% intervals (lower is better)")
    axes.set_title("Rock-paper-scissors against the same two bots, with two names exchanged", loc="left")
    figure.legend(loc="outside lower center", ncols=2)
    figure.savefig(path, dpi=150)
