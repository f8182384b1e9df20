"""How much of a mean must be left open for the episodes that did not come up."""

import numpy as np

from regret_envs._checks import Floats
from regret_envs.analysis.measures.slips import MOST_UNSEEN
from regret_envs.analysis.statistics.design import Design
from regret_envs.analysis.statistics.grouping import Grouping, totals


@np.errstate(divide="ignore", invalid="ignore")
def unseen_share(design: Design) -> Floats:
    """Cells of one stream miss the same episodes. Over several streams, few can be missed in all."""
    played = np.flatnonzero(design.samples)
    group, unseen = design.group[played], design.cells["unseen"].to_numpy()[played]
    streams = Grouping(group, design.stream[played])
    in_all = totals(streams.shared(group), streams.sums(unseen) / streams.counts(), design.groups)
    shares = totals(group, (unseen / design.samples[played]).clip(max=1), design.groups)
    return shares / np.bincount(group, minlength=design.groups) * MOST_UNSEEN / in_all.clip(MOST_UNSEEN)
