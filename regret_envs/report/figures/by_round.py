"""The figure of one matchup, round by round."""

import math
from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from regret_envs.analysis.measures.per_round import TERMS
from regret_envs.report.figures.style import most_lines, pen, styled, wrapped
from regret_envs.report.words import legend, wording

AGENTS_IN_A_FIGURE = 12


@styled
def by_round(curves: Mapping[str, pd.DataFrame], title: str, bound_valid: bool) -> Figure:
    """For each agent: regret and its bounds, above the three terms."""
    across = len(curves) if len(curves) < 5 else math.ceil(len(curves) / math.ceil(len(curves) / 4))
    down = math.ceil(len(curves) / across)
    # Placed by hand, in inches: Matplotlib's layout engine takes longer than the drawing.
    width = max(2.7 * across + 0.3, 6.4)
    column, title = (width - 0.3) / across, wrapped(title, width - 0.3, 11)
    names_of = {agent: wrapped(agent, column - 0.5) for agent in curves}
    row = 3.4 + 0.15 * max(most_lines(names_of.values()), 2)
    height = row * down + 0.6 + 0.2 * max(most_lines([title]), 2)
    figure = Figure((width, height))

    def panel(place: int, rise: float, size: float) -> Axes:
        left, bottom = 0.75 + column * (place % across), 1.0 + row * (down - 1 - place // across) + rise
        return figure.add_axes((left / width, bottom / height, (column - 0.6) / width, size / height))

    above, everyone = [name for name in legend.SERIES if name not in TERMS], pd.concat(curves.values())
    for place, (agent, curve) in enumerate(curves.items()):
        upper, lower = panel(place, 1.2, 1.55), panel(place, 0, 1.0)
        for axes, names, label in ((upper, above, "payoff"), (lower, TERMS, "terms of the bound")):
            _lines(axes, curve, names)
            _scale(axes, everyone[list(names)].max())
            axes.set_ylabel("" if place % across else label)
        upper.set_title(names_of[agent], y=1)
        upper.tick_params(labelbottom=False)
        lower.set_xlabel("round")
    handles = [
        Line2D(
            [],
            [],
            **pen(name),
            label=f"bound ({wording.NO_GUARANTEE})" if name == "bound" and not bound_valid else text,
        )
        for name, (text, _, _) in legend.SERIES.items()
        if everyone[name].notna().any()
    ]
    figure.legend(handles=handles, loc="lower center", ncols=4 if across < 4 else 7)
    figure.suptitle(title, y=1 - 0.08 / height, fontsize=11)
    return figure


def _lines(axes: Axes, curve: pd.DataFrame, names: Sequence[str]) -> None:
    rounds = curve["round"] + 1
    for name in reversed(names):
        axes.plot(rounds, curve[name], **pen(name), marker="o" if len(curve) == 1 else "", clip_on=False)
        if name.endswith("regret"):
            band = curve[f"{name}_low"], curve[f"{name}_high"]
            axes.fill_between(rounds, *band, color=legend.SERIES[name][1], alpha=0.15, linewidth=0)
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
