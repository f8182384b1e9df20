"""The figure of a run of puzzles: each agent's score on each skill."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from regret_envs.analysis.tables.abilities import is_credited
from regret_envs.report.figures.style import most_lines, styled, wrapped
from regret_envs.report.words.skills import SHORTCUT, AgentSkills

_AGENT, _BASELINE, _SHORTCUT = "#0072B2", "#777777", "#F6DDB0"


@styled
def skills_figure(agents: Sequence[AgentSkills], skills: Sequence[str]) -> Figure:
    names = [wrapped(each.name, 2) for each in agents]
    height = 1.3 + 0.16 * max(most_lines(names), 2) * len(agents)
    figure = Figure((2.4 + 1.55 * max(len(skills), 3), height), layout="constrained")
    panels = figure.subplots(1, len(skills), sharex=True, sharey=True, squeeze=False)[0]
    lowest = min(np.fmin(row["score"], row["score_low"]) for each in agents for row in each.skills.values())
    least = min(lowest, 0) - 0.08
    for axes, skill in zip(panels, skills, strict=True):
        for place, agent in enumerate(agents):
            if row := agent.skills.get(skill):
                axes.barh(place, row["shortcut"] - least, 1, least, color=_SHORTCUT, zorder=0)
                colour = _BASELINE if agent.is_baseline else _AGENT
                axes.plot([row["score_low"], row["score_high"]], [place, place], color=colour)
                axes.plot(
                    row["score"], place, "o", color=colour, ms=5, mfc=colour if is_credited(row) else "white"
                )
        axes.set(title=skill, xlim=(least, 1.08), ylim=(len(agents) - 0.5, -0.5), xlabel="score")
        axes.tick_params(left=False)
        axes.grid(axis="x")
    panels[0].set_yticks(range(len(agents)), names)
    figure.legend(
        handles=[
            Line2D([], [], color=_AGENT, marker="o", ms=5, label="credited, with its 95% interval"),
            Line2D([], [], color=_AGENT, marker="o", ms=5, mfc="white", label="not credited"),
            Line2D([], [], color=_BASELINE, label="a baseline"),
            Patch(color=_SHORTCUT, label=f"up to the {SHORTCUT}"),
        ],
        loc="outside lower center",
        ncols=4,
    )
    return figure
