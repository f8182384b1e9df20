"""How numbers and caveats are put, the same in the terminal, the figures and the page."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import pandas as pd

from regret_envs.analysis.results import Results, analysis_of
from regret_envs.certificate.scored import LOOKAHEAD, ONE_STEP, REGRET_KINDS, RegretKind
from regret_envs.games.relabelling import SWAPS, original_name
from regret_envs.games.words import seat_name
from regret_envs.report.words import exports
from regret_envs.specs.registry import BASELINES, PUZZLE_BASELINES, STRATEGIES

ABSENT = "–"
_CAVEATS = 20
_LOW_LABEL_MASS = 0.5
# Okabe and Ito's colours, which stay apart under colour blindness. Dashes tell the lines apart too.
SERIES = {
    "regret": ("one-step regret", "#000000", ()),
    "lookahead_regret": ("lookahead regret", "#D55E00", (1, 1.5)),
    "tight_bound": ("tight bound", "#56B4E9", (4, 2)),
    "bound": ("bound", "#0072B2", ()),
    "prediction_error": ("prediction error", "#E69F00", ()),
    "policy_error": ("policy error", "#009E73", (4, 2)),
    "policy_mismatch": ("policy mismatch", "#CC79A7", (1, 1.5)),
}
SOURCES = {
    "belief": ("belief", "#E69F00"),
    "action": ("action", "#0072B2"),
    "short_sightedness": ("short-sightedness", "#009E73"),
    "unknown": ("unknown", "#BBBBBB"),
}
NO_GUARANTEE = "no guarantee"
IN_HINDSIGHT = "regret in hindsight"
_BASELINES = {
    "uniform play": "chooses at random",
    "ignores the payoffs": "chooses at random. In a 2×2 game, no play that ignores the payoffs does better",
    "best single action": "repeats the one move that suits the payoffs and the pool best",
    "does not plan": "predicts as well as is possible, but does not plan its later moves",
    "does not probe": "plans exactly, but sees no value in finding out who its opponent is",
    "optimal": "is the best possible play",
}
_TOLD = {"nothing": "told nothing", "pool": "told the pool", "opponent": "told its opponent"}
_MEASURES = {
    **{kind.column: kind.words for kind in REGRET_KINDS},
    **{name: name for name in ("score", "return", "cooperation")},
    "expected_cooperation": "expected cooperation",
    "brier": "Brier score",
    "return_per_round": "return in a round",
    "regret_per_round": "regret in a round",
}
_HEADINGS = {
    "score": "score",
    "return": "return",
    "regret": "one-step regret",
    "avoidable_regret": "avoidable regret",
    "lookahead_regret": "lookahead regret",
    "bound": "bound",
    "coverage": "rounds within the bound",
    "total_regret": "total regret",
    "label_mass": "label mass",
    "cause": "main cause",
    "dominant": "largest term",
    "episodes": "episodes",
    "failed": "failed",
    "input_tokens": "tokens in",
    "output_tokens": "tokens out",
}


class Estimate(str):
    """Rounded text that keeps its `numbers` for a CSV file: a value and, if it has one, its interval."""

    numbers: list[float | None]

    def __new__(cls, text: str, *numbers: float) -> Self:
        made = super().__new__(cls, text.strip())
        made.numbers = [
            float(f"{each:.10g}") if pd.notna(each) and math.isfinite(each) else None for each in numbers
        ]
        return made


def estimate(row: Mapping[str, Any], name: str, shown: Sequence[str] | None = None) -> Estimate:
    """A measure with its interval. `shown` is its text, by default that of `entry`."""
    ends = (row[end] for end in (name, f"{name}_low", f"{name}_high") if end in row)
    return Estimate(" ".join(shown or entry(row, name)), *ends)


def cost(value: float) -> str:
    """A small amount keeps two digits, so that only nothing reads as 0.00."""
    return f"{value:.2g}" if 1e-9 < abs(value) < 0.01 else number(value)


def number(value: Any, digits: int = 2) -> str:
    if pd.isna(value):
        return ABSENT
    return f"{value:.3g}" if abs(value) >= 1e9 else f"{round(value, digits) + 0.0:,.{digits}f}"


def chance(value: float) -> str:
    """In whole percent. Only certainty is shown as 0% or 100%."""
    return "<1%" if 0 < value < 0.005 else ">99%" if 0.995 <= value < 1 - 1e-12 else f"{value:.0%}"


def percent(value: Any) -> str:
    """Only a whole share is shown as 100%."""
    if pd.isna(value):
        return ABSENT
    return "100%" if abs(value - 1) < 1e-12 else f"{min(value, 0.999) if value < 1 else value:.1%}"


def mean_and_margin(row: Mapping[str, Any], name: str, digits: int = 2) -> tuple[str, str]:
    """An interval that is not even about its mean is given by its two ends."""
    mean, low, high = row[name], row[f"{name}_low"], row[f"{name}_high"]
    if pd.isna(high):
        return number(mean, digits), ""
    has_width = high - low > 1e-9 * max(abs(mean), 1)
    least = 10.0**-digits if has_width else 0.0  # a narrow interval must not read as "± 0.00"
    if abs((high - mean) - (mean - low)) <= 0.5 * 10.0**-digits:
        return number(mean, digits), f"± {number(max(high - mean, least), digits)}"
    return number(mean, digits), f"({number(-_rounded_up(-low, digits), digits)} to {at_most(high, digits)})"


def at_most(value: float, digits: int) -> str:
    return number(_rounded_up(value, digits), digits) if math.isfinite(value) else ABSENT


def _rounded_up(value: float, digits: int) -> float:
    return float(math.ceil(round(value * 10**digits, 6)) / 10**digits)


def signed(row: Mapping[str, Any], digits: int = 2) -> str:
    """A row's `difference` with its sign, and its interval from `low` to `high`."""
    ends = {"gain": row["difference"], "gain_low": row["low"], "gain_high": row["high"]}
    value, margin = mean_and_margin(ends, "gain", digits)
    if margin.startswith("("):
        margin = f"({' to '.join(map(_with_sign, margin[1:-1].split(' to ')))})"
    return Estimate(f"{_with_sign(value)} {margin}", *ends.values())


def effect(row: Mapping[str, Any]) -> str:
    return signed(row, digits_of(row["measure"], row["difference"], row["low"], row["high"]))


def size_in(measure: str, size: float) -> str:
    """Rounded up, for it is a limit."""
    return at_most(size, digits_of(measure, size))


def digits_of(measure: str, *values: float) -> int:
    """The scale of a user's measure is not known, so its `values` keep two digits."""
    largest = max((abs(value) for value in values if pd.notna(value)), default=0)
    if measure not in _MEASURES | _HEADINGS and 1e-9 < largest < 0.1:
        return 1 - math.floor(math.log10(largest))
    return 3 if measure == "score" else 2


def measure_name(measure: str) -> str:
    return _MEASURES.get(measure) or printable(measure)


def usual_means(results: Results) -> list[str]:
    """The measures that a table of means shows, where it has them."""
    analysis = analysis_of(results)
    by_round = ["return_per_round", "regret_per_round"] * analysis.is_audit
    usual = ["score", "return", "regret", "cooperation", "expected_cooperation", *by_round]
    usual = ["score"] if analysis.manifest.puzzles else usual
    return list(dict.fromkeys([*usual, analysis.primary, *analysis.own_measures]))


def measures_shown(results: Results, measures: Iterable[str]) -> list[str]:
    """Where every round has a policy, expected cooperation comes before cooperation, for it is less noisy."""
    shown = list(dict.fromkeys(measures))
    if {"cooperation", "expected_cooperation"} <= set(shown):
        shown.remove(leading := analysis_of(results).cooperation_measure)
        shown.insert(shown.index(({"cooperation", "expected_cooperation"} - {leading}).pop()), leading)
    return shown


def sample_name(results: Results) -> str:
    """What the statistics count."""
    return "pair" if analysis_of(results).manifest.puzzles else "episode"


def _with_sign(shown: str) -> str:
    is_positive = shown[0].isdigit() and shown.strip("0.,") != ""
    return f"+{shown}" if is_positive else shown


def rank(row: Mapping[str, Any]) -> str:
    """With the range of ranks that cannot be ruled out, where that is more than one."""
    is_sure = pd.isna(row["rank_low"]) or row["rank_low"] == row["rank_high"]
    return estimate(
        row, "rank", [number(row["rank"], 0), "" if is_sure else f"({row['rank_low']}–{row['rank_high']})"]
    )


def p_value(value: Any) -> str:
    return Estimate(ABSENT if pd.isna(value) else "< 0.001" if value < 0.001 else f"{value:.3f}", value)


def entry(row: Mapping[str, Any], name: str) -> tuple[str, str]:
    """A table's cell, and its margin if it has one."""
    if name == "label_mass":
        return number(row[name]), ""
    if f"{name}_high" in row:
        return mean_and_margin(row, name, digits_of(name, row[name], row[f"{name}_low"], row[f"{name}_high"]))
    if name in ("cause", "dominant"):
        return ABSENT if pd.isna(row[name]) else row[name].replace("_", " "), ""
    if name == "coverage":
        return percent(row[name]), ""
    return number(row[name], 0 if pd.isna(row[name]) or row[name] % 1 == 0 else 2), ""


def headings(results: Results, table: pd.DataFrame) -> dict[str, str]:
    """The columns of a part of the leaderboard that have something to show, with their headings."""
    shown = {name: text for name, text in _HEADINGS.items() if name in table and table[name].notna().any()}
    if not table["failed"].any():
        del shown["failed"]
    if not (table["label_mass"] < _LOW_LABEL_MASS).any():
        shown.pop("label_mass", None)
    if not analysis_of(results).is_audit:
        shown.pop("total_regret", None)
    if "bound" in shown and not table["bound_valid"].all():
        shown["bound"] += f" ({NO_GUARANTEE})"
    if "regret" in shown:
        shown["regret"] = regret_term(shortest_regret(results), (table["hindsight"].dropna() == 1).all())
    return shown


def shortest_regret(results: Results) -> RegretKind:
    """What the column `regret` is called. In games of turns it equals lookahead regret, and has that name."""
    return ONE_STEP if analysis_of(results).cells["is_repeated"].any() else LOOKAHEAD


def regret_term(kind: RegretKind, is_all_hindsight: bool) -> str:
    """Where only some rounds are in hindsight, the regret keeps its name, and one of the `notes` says so."""
    return IN_HINDSIGHT if kind == ONE_STEP and is_all_hindsight else kind.words


def player(row: Mapping[str, Any], among: pd.DataFrame | None = None) -> str:
    """What it was told is added where it played under several conditions `among` these rows."""
    name = printable(row["agent"]) + (" (as opponent)" if row["role"] == "opponent" else "")
    return name + told_remark(row, among)


def told_remark(row: Mapping[str, Any], among: pd.DataFrame | None) -> str:
    return f" ({_TOLD[row['told']]})" if among is not None and among["told"].nunique() > 1 else ""


def player_at_levels(row: Mapping[str, Any], among: pd.DataFrame | None = None) -> str:
    """For the row of a cell."""
    return player(row, among) + (f" ({printable(row['levels'])})" if row["levels"] else "")


def marks(results: Results) -> dict[str, float]:
    """The scores of the baselines that played every cell of the pool, each under its name and a few words."""
    return {f"{player(row)}: {words}": row["score"] for words, row in baselines(results).items()}


def baseline_agents(results: Results) -> str:
    """A sentence on each agent that is one of the `marks`."""
    return " ".join(f"{player(row)} {_BASELINES[words]}." for words, row in baselines(results).items())


def baseline_words(results: Results) -> dict[str, str]:
    """The agents that only mark the score's axis, by their specs."""
    if analysis_of(results).manifest.puzzles:
        return PUZZLE_BASELINES | {"random": "uniform play"}
    return BASELINES if _has_every_relabelling(results) else BASELINES | {"random": "uniform play"}


def baselines(results: Results) -> dict[str, Mapping[str, Any]]:
    """Their rows of the leaderboard, under the words for each."""
    board, players = results.leaderboard, analysis_of(results).manifest.players
    ranked = board[(board["division"] == "pool") & board["rank"].notna() & board["score"].notna()]
    rows = {players[row["agent"]]: row for row in ranked.to_dict("records")}
    words = baseline_words(results)
    return {words[name]: rows[name] for name in words if name in rows}


def strategies_in(behaviour: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """The rule of each strategy that these rows of `Results.behaviour` may name."""
    names = (name for row in behaviour for name in (row["best_fit"], *row["candidates"].split(", ")[:5]))
    return {name: STRATEGIES[name].summary.split(";")[0] + "." for name in names if name in STRATEGIES}


def _has_every_relabelling(results: Results) -> bool:
    """Only then is uniform play worth what any play that ignores the payoffs is worth."""
    tables = Counter(
        original_name(game)
        for game in analysis_of(results).source.games.values()
        if game.side(0).is_two_by_two
    )
    return set(tables.values()) == {len(SWAPS)}


def seated(game: str, seat: int, names_seat: bool = False) -> str:
    """A game, with the seat if that is not the first or if `names_seat`."""
    return printable(f"{game} ({seat_name(seat)})" if seat or names_seat else game)


def matchup(game: str, opponent: str, seat: int) -> str:
    return f"{seated(game, seat)} against {printable(opponent)}"


def printable(text: str) -> str:
    """Control characters could move a terminal's cursor, or break a figure's label."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def notes(results: Results) -> list[str]:
    """What a reader must know before quoting the leaderboard."""
    board, found = results.leaderboard, []
    scored = board[board["score"].notna()]
    if (
        (scored["told"] == "pool").any()
        and not analysis_of(results).manifest.puzzles
        and any(game.side(0).is_two_by_two for game in analysis_of(results).source.games.values())
        and not _has_every_relabelling(results)
    ):
        found.append(
            "Without swap=all, which plays a game with its rows and columns in every order, play that "
            "ignores the payoffs can score well by luck."
        )
    if (scored["told"] == "nothing").any():
        found.append(
            "This run has agents that were told nothing of their opponents. For them, a score of 1 is the "
            "best play of an agent that knows its opponent. An agent that must first find that out usually "
            "cannot reach 1."
        )
    if results.factors and not analysis_of(results).is_audit:
        found.append("The leaderboard averages over the levels of each factor. by_factor.csv has each level.")
    if board["no_interval"].notna().any():
        found.append(f"An agent with too few {sample_name(results)}s has no intervals: play at least two.")
    found += exports.notes(results)
    found += analysis_of(results).manifest.warnings()[:_CAVEATS]
    found += [
        f"{player(row, board)} has only a {row['label_mass']:.0%} chance of giving a valid answer. "
        "We count only its valid answers, so its results say little about the model."
        for row in board[board["label_mass"] < _LOW_LABEL_MASS].head(_CAVEATS).to_dict("records")
    ]
    if board["hindsight"].any():
        found.append(
            "Where the opponent's distribution is not known, regret is in hindsight: it is measured against "
            "the move that was made, which overstates it on average."
        )
    if not board["bound_valid"].all():
        found.append(f"Under the reference {results.reference} the bound is {NO_GUARANTEE}.")
    if results.summary["method"].nunique() > 1:
        found.append(
            "These models' probabilities come from different methods, and are not the same kind of number."
        )
    if board["drift_alarm"].any():
        found.append(
            "An opponent set off the drift alarm: the confidence bound of that matchup does not hold."
        )
    return found
