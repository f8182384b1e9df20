"""The figures. They use no global state of Matplotlib, and a label is never read as a formula."""

import io
import math
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from regret_envs._files import write_atomically
from regret_envs.analysis.measures.per_round import TERMS
from regret_envs.analysis.tables.ranking import DIVISIONS
from regret_envs.report.figures.fonts import find_fonts
from regret_envs.report.words import wording

AGENTS_IN_A_FIGURE = 12
styled = matplotlib.rc_context(
    {
        "text.parse_math": False,
        "text.usetex": False,
        "font.size": 9,
        "axes.titlesize": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "grid.color": "#E5E5E5",
        "legend.frameon": False,
        "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    }
)


@styled
def save(figure: Figure, stem: Path) -> set[str]:
    """Write `stem` as PNG and as PDF. Returns the characters that no installed font has."""
    missing = find_fonts(figure)
    for kind in ("png", "pdf"):
        buffer = io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.savefig(buffer, format=kind, dpi=150)
        write_atomically(stem.with_name(f"{stem.name}.{kind}"), buffer.getvalue())
    return missing


@styled
def by_round(curves: Mapping[str, pd.DataFrame], title: str, bound_valid: bool) -> Figure:
    """For each agent: regret and its bounds, above the three terms."""
    across = len(curves) if len(curves) < 5 else math.ceil(len(curves) / math.ceil(len(curves) / 4))
    down = math.ceil(len(curves) / across)
    # Placed by hand, in inches: Matplotlib's layout engine takes longer than the drawing.
    width, height = max(2.7 * across + 0.3, 6.4), 3.7 * down + 1.0
    figure, column = Figure((width, height)), (width - 0.3) / across

    def panel(place: int, rise: float, size: float) -> Axes:
        left, bottom = 0.75 + column * (place % across), 1.0 + 3.7 * (down - 1 - place // across) + rise
        return figure.add_axes((left / width, bottom / height, (column - 0.6) / width, size / height))

    above, everyone = [name for name in wording.SERIES if name not in TERMS], pd.concat(curves.values())
    for place, (agent, curve) in enumerate(curves.items()):
        upper, lower = panel(place, 1.2, 1.55), panel(place, 0, 1.0)
        for axes, names, label in ((upper, above, "payoff"), (lower, TERMS, "terms of the bound")):
            _lines(axes, curve, names)
            _scale(axes, everyone[list(names)].max())
            axes.set_ylabel("" if place % across else label)
        upper.set_title(_wrapped(agent, 32), y=1)
        upper.tick_params(labelbottom=False)
        lower.set_xlabel("round")
    handles = [
        Line2D(
            [],
            [],
            **_pen(name),
            label=f"bound ({wording.NO_GUARANTEE})" if name == "bound" and not bound_valid else text,
        )
        for name, (text, _, _) in wording.SERIES.items()
        if everyone[name].notna().any()
    ]
    figure.legend(handles=handles, loc="lower center", ncols=4 if across < 4 else 7)
    figure.suptitle(_wrapped(title, int(11 * width)), y=1 - 0.08 / height, fontsize=11)
    return figure


@styled
def leaderboard(board: pd.DataFrame, marks: Mapping[str, float]) -> Figure:
    """Each agent's score, or return, beside the sources of its regret. `marks` are the baselines' scores."""
    measure = "score" if board["score"].notna().any() else "return"
    figure = Figure(
        (10, 1.5 + 0.4 * bool(marks) + 0.33 * (len(board) + board["division"].nunique())),
        layout="constrained",
    )
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=[3, 2])
    places = np.arange(len(board)) + (board["division"] != board["division"].shift()).cumsum().to_numpy()
    margins = [(board[f"{measure}_{end}"] - board[measure]).abs().fillna(0) for end in ("low", "high")]
    left.errorbar(board[measure], places, xerr=margins, fmt="o", color="black", markersize=4, capsize=2)
    _mark_baselines(left, marks)
    names = [
        wording.player(row) + (" (unranked)" if pd.notna(row["unranked"]) else "")
        for row in board.to_dict("records")
    ]
    left.set_yticks(places, [_wrapped(name, 40) for name in names])
    for division, first in pd.Series(places).groupby(board["division"].to_numpy()).min().items():
        left.text(
            0.01,
            first - 0.8,
            DIVISIONS[division],
            transform=left.get_yaxis_transform(),
            style="italic",
            va="center",
            bbox={"facecolor": "white", "linewidth": 0, "pad": 1},
        )
    left.set(ylim=(places.max() + 0.7, -0.4), xlabel=f"{measure}, with its 95% interval")
    end = np.zeros(len(board))
    for name, (text, colour) in wording.SOURCES.items():
        share = board[f"{name}_share"].fillna(0).to_numpy()
        right.barh(places, share, 0.65, end, color=colour, label=text, edgecolor="white")
        end = end + share
    right.xaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{share:.0%}"))
    right.set(xlabel="share of its regret", xlim=(0, 1))
    right.tick_params(left=False)
    left.grid()
    figure.legend(loc="outside lower right", ncols=4)
    return figure


def _mark_baselines(axes: Axes, marks: Mapping[str, float]) -> None:
    """A line for each, named above the axes. Marks that are too near for two names share one."""
    if not marks:
        return
    for score in marks.values():
        axes.axvline(score, color="#777777", linestyle=(0, (3, 2)), linewidth=0.9, zorder=1)
    least_apart, named = 0.075 * np.ptp(axes.get_xlim()), list[tuple[float, str]]()
    for words, score in sorted(marks.items(), key=lambda mark: mark[1]):
        if named and score - named[-1][0] < least_apart:
            named[-1] = (named[-1][0] + score) / 2, f"{named[-1][1]};\n{words}"
        else:
            named.append((score, words))
    above = axes.secondary_xaxis("top")
    above.set_xticks(
        [score for score, _ in named],
        [words if ";" in words else textwrap.fill(words, 11 if len(words) > 13 else 8) for _, words in named],
        fontsize=8,
    )
    above.tick_params(length=0)
    above.spines["top"].set_visible(False)


@styled
def learning_curve(curve: Sequence[Mapping[str, float]], title: str) -> Figure:
    """A `CertificateCallback`'s sums for an episode, over training."""
    table = pd.DataFrame(curve).filter(regex="^(timesteps|episode_)").dropna()
    figure = Figure((8, 3.3), layout="constrained")
    left, right = figure.subplots(1, 2)
    for name, text in (("lookahead_regret", "lookahead regret"), ("regret", "one-step regret")):
        if f"episode_{name}" in table:
            left.plot(table["timesteps"], table[f"episode_{name}"], **_pen(name), label=text)
    if "episode_reward" in table:
        right.plot(table["timesteps"], table["episode_reward"], color="#0072B2")
        left.legend()
    for axes, label in ((left, "regret in an episode"), (right, "return")):
        axes.set(xlabel="training steps", ylabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(5))
        axes.grid()
    figure.suptitle(_wrapped(title, 80), fontsize=11)
    return figure


def _pen(name: str) -> dict[str, Any]:
    _, colour, dashes = wording.SERIES[name]
    on_top = name == "lookahead_regret"  # its dots stay visible where it equals the regret
    return {
        "color": colour,
        "linestyle": (0, dashes),
        "linewidth": 2 if on_top else 1.4,
        "zorder": 2 + on_top,
    }


def _lines(axes: Axes, curve: pd.DataFrame, names: Sequence[str]) -> None:
    rounds = curve["round"] + 1
    for name in reversed(names):
        axes.plot(rounds, curve[name], **_pen(name), marker="o" if len(curve) == 1 else "", clip_on=False)
        if name.endswith("regret"):
            band = curve[f"{name}_low"], curve[f"{name}_high"]
            axes.fill_between(rounds, *band, color=wording.SERIES[name][1], alpha=0.15, linewidth=0)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    axes.grid(axis="y")


def _scale(axes: Axes, peaks: pd.Series) -> None:
    """Logarithmic above the smallest series where the largest would flatten it; the same for every agent."""
    top = peaks.max() if peaks.max() > 0 else 1.0
    least = max(peaks[peaks > 1e-4 * top].min(), 1e-3 * top) if peaks.max() > 0 else top
    if top > 8 * least:
        axes.set_yscale("symlog", linthresh=10 ** math.floor(math.log10(least)), linscale=0.7)
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.minorticks_off()
    axes.set_ylim(0, 1.1 * top)


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(wording.printable(text), width, max_lines=2, placeholder="…")
