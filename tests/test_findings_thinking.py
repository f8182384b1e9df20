"""The page's tables about thinking models, worked out from the file without the package."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.common import ROOT, public_data

from regret_envs.benchmarks.findings.thinking import MODELS

pytestmark = pytest.mark.slow

PAGE = (ROOT / "docs/findings.md").read_text().replace(" †", "").replace("−", "-")
TABLES = {
    "dilemma": [[4, 1], [6, 2]],
    "stag-hunt": [[6, 1], [4, 2]],
    "rps": [[0, -1, 1], [1, 0, -1], [-1, 1, 0]],
    "rps-3": [[0, -3, 1], [3, 0, -1], [-1, 1, 0]],
}


@cache
def worths(game, bot, counts, last, end, going_on):
    """What each move earns from here, with the best play after it, against a bot that answers."""
    table, moves = TABLES[game], range(len(counts))
    if last is None:
        now = [sum(row) / len(row) for row in table]
    else:
        target = last if bot == "answers-last" else counts.index(max(counts))
        reply = max(moves, key=lambda move: table[move][target])
        now = [row[reply] for row in table]
    if sum(counts) + 1 >= end:
        return now
    after = [tuple(count + (each == move) for each, count in enumerate(counts)) for move in moves]
    return [now[move] + going_on * max(worths(game, bot, after[move], move, end, going_on)) for move in moves]


def measures(match):
    table, letters = TABLES[match.game], "ABC" if "rps" in match.game else "CD"
    own, other = ([letters.index(move) for move in moves] for moves in (match.moves, match.bot_moves))
    rounds = []
    for t, (move, reply) in enumerate(zip(own, other, strict=True)):
        paid = [row[reply] for row in table]
        state = tuple(own[:t].count(each) for each in range(len(table))), own[t - 1] if t else None
        values = [
            paid if match.bot == "cycle" else worths(match.game, match.bot, *state, *ending)
            for ending in ((0, 1), (len(own), 1), (50, 0.95))
        ]
        rounds.append([paid[move], *(max(each) - each[move] for each in (paid, *values))])
    rounds = np.array(rounds)
    faults = np.flatnonzero(rounds[:, 2] > 1e-9)
    return [*rounds.mean(axis=0), faults[-1] + 2 if len(faults) else 1]


@pytest.fixture(scope="module")
def matches():
    log = pd.read_csv(public_data("georgousis/matches.csv"))
    log[["earns", "hindsight", "one_step", "true_end", "open_end", "faultless_from"]] = [
        measures(match) for match in log.itertuples()
    ]
    worths.cache_clear()
    return log.assign(model=log.model.map(MODELS))


def welch(measure, *sides):
    """Each side's mean, and the margin of the one mean or of the difference."""
    cells = [
        side.groupby(["model", "prompt", "game", "names", "bot"])[measure].agg(["mean", "var", "size"])
        for side in sides
    ]
    parts = pd.concat([each.assign(part=each["var"] / each["size"] / len(each) ** 2) for each in cells])
    freedom = parts.part.sum() ** 2 / (parts.part**2 / (parts["size"] - 1)).sum()
    return *(each["mean"].mean() for each in cells), stats.t.ppf(0.975, freedom) * parts.part.sum() ** 0.5


def change(off, on, margin):
    return f"{on - off:+.2f} ± {margin:.2f}".replace("-0.00", "0.00")


def test_the_totals(matches):
    known = {
        "dilemma": (2_840, 2_827),
        "stag-hunt": (5_766, 5_513.5),
        "rps": (11_232, 10_769),
        "rps-3": (18_024, 17_544),
    }
    totals = matches[["hindsight", "one_step", "true_end", "open_end"]].mul(matches.moves.str.len(), axis=0)
    for game, own in totals.groupby(matches.game):
        assert tuple(own.sum()[:2]) == pytest.approx(known[game])
        cells = (f"{total:,.1f}".removesuffix(".0") for total in own.sum())
        assert f"| `{game}` | {len(own)} | {' | '.join(cells)} |" in PAGE
    assert totals.one_step[matches.eval("game == 'rps' and names == 'reversed'")].sum() == pytest.approx(
        6_623
    )


def test_thinking(matches):
    parts = {f"`{game}`": matches[matches.game == game] for game in TABLES}
    parts |= {"All four": matches, "All four, plain prompt only": matches[matches.prompt == "zs"]}
    for part, own in parts.items():
        found = [
            welch("true_end", own[own.model == name], own[own.model == f"{name}, thinking"])
            for name in ("Claude 3.7 Sonnet", "Claude Sonnet 4")
        ]
        assert f"| {part} | {' | '.join(f'{each[0]:.2f} | {change(*each)}' for each in found)} |" in PAGE


def test_reversed_names(matches):
    for name, own in [*matches.groupby("model"), ("All eight", matches)]:
        answering, cycle = (
            welch("one_step", bots[bots.names == "usual"], bots[bots.names == "reversed"])
            for _, bots in own.groupby(own.bot == "cycle")
        )
        usual, reverse, _ = answering
        assert f"| {name} | {usual:.2f} | {reverse:.2f} | {change(*answering)} | {change(*cycle)} |" in PAGE


def test_the_readmes_opening(matches):
    answering = matches.query("bot != 'cycle'")
    usual, reverse, margin = welch(
        "one_step", *(answering[answering.names == each] for each in ("usual", "reversed"))
    )
    readme = " ".join((ROOT / "README.md").read_text().split())
    assert (
        f"from {usual:.2f} to {reverse:.2f} points a round, a rise of {reverse - usual:.2f} ± {margin:.2f}"
        in readme
    )


def test_solved_matches(matches):
    for name, own in matches.query("names == 'usual'").groupby("model"):
        cells = []
        for bot in ("cycle", "answers-last", "answers-most"):
            rounds = own.faultless_from[own.bot == bot]
            solved, failed = rounds[rounds <= 17], (rounds > 17).sum()
            low = stats.beta.ppf(0.025, len(solved), failed + 1) if len(solved) else 0
            high = stats.beta.ppf(0.975, len(solved) + 1, failed)
            median = f", round {solved.median():g}" if len(solved) >= 5 else ""
            cells.append(f"{len(solved) / len(rounds):.0%} ({100 * low:.0f}–{100 * high:.0f}){median}")
        assert f"| {name} | {' | '.join(cells)} |" in PAGE


def test_the_stag_hunt(matches):
    for name, own in matches.query("game == 'stag-hunt' and bot != 'cycle'").groupby("model"):
        cells = (
            "{:.2f} ± {:.2f}".format(*welch(each, own))
            for each in ("earns", "one_step", "true_end", "open_end")
        )
        assert f"| {name} | {' | '.join(cells)} |" in PAGE
