"""The figure of the leaderboard."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from regret_envs.analysis.tables.ranking import DIVISIONS
from regret_envs.report.figures.style import most_lines, styled, wrapped
from regret_envs.report.words import legend, wording


@styled
def leaderboard(board: pd.DataFrame, marks: Mapping[str, float]) -> Figure:
    """Each agent's score, or return, beside the sources of its regret. `marks` are the baselines' scores."""
    measure = "score" if board["score"].notna().any() else "return"
    names = [
        wrapped(wording.player(row, board) + (" (no rank)" if pd.notna(row["unranked"]) else ""), 2.7)
        for row in board.to_dict("records")
    ]
    figure = Figure(
        (
            10,
            1.5
            + 0.5 * bool(marks)
            + 0.165 * max(most_lines(names), 2) * (len(board) + board["division"].nunique()),
        ),
        layout="constrained",
    )
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=[3, 2])
    places = np.arange(len(board)) + (board["division"] != board["division"].shift()).cumsum().to_numpy()
    margins = [(board[f"{measure}_{end}"] - board[measure]).abs().fillna(0) for end in ("low", "high")]
    left.errorbar(board[measure], places, xerr=margins, fmt="o", color="black", markersize=4, capsize=2)
    _mark_baselines(left, marks)
    left.set_yticks(places, names)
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
    for name, (text, colour) in legend.SOURCES.items():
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
    """A line for each, named above the axes. Of marks that are near, one has its name above the other's."""
    if not marks:
        return
    for score in marks.values():
        axes.axvline(score, color="#777777", linestyle=(0, (3, 2)), linewidth=0.9, zorder=1)
    least_apart, lines = 0.2 * np.ptp(axes.get_xlim()), dict[int, float]()
    named = list[tuple[float, str]]()
    for words, score in sorted(marks.items(), key=lambda mark: mark[1]):
        line = next(line for line in range(len(marks)) if score - lines.get(line, -np.inf) >= least_apart)
        lines[line] = score
        named.append((score, words.replace(": ", ":\n") + "\n\n" * line))
    for score, name in named:
        axes.text(
            score, 1.01, name, transform=axes.get_xaxis_transform(), ha="center", va="bottom", fontsize=8
        )
