"""The figure of a training run."""

from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from regret_envs.report.figures.style import pen, styled, wrapped


@styled
def learning_curve(curve: Sequence[Mapping[str, float]], title: str) -> Figure:
    """A `CertificateCallback`'s sums for an episode, over training."""
    table = pd.DataFrame(curve).filter(regex="^(timesteps|episode_)").dropna()
    figure = Figure((8, 3.3), layout="constrained")
    left, right = figure.subplots(1, 2)
    marker = "o" if len(table) == 1 else ""
    for name, text in (("lookahead_regret", "lookahead regret"), ("regret", "one-step regret")):
        if f"episode_{name}" in table:
            left.plot(table["timesteps"], table[f"episode_{name}"], **pen(name), label=text, marker=marker)
    if "episode_reward" in table:
        right.plot(table["timesteps"], table["episode_reward"], color="#0072B2", marker=marker)
        left.legend()
    for axes, label in ((left, "regret in an episode"), (right, "return")):
        axes.set(xlabel="training steps", ylabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(5))
        axes.grid()
    figure.suptitle(wrapped(title, 80), fontsize=11)
    return figure
