"""How much of a mean must be left open for the episodes that did not come up."""

import numpy as np

from regret_envs._checks import Floats
from regret_envs.analysis.measures.slips import MOST_UNSEEN
from regret_envs.analysis.statistics.grouping import Grouping, totals
from regret_envs.analysis.statistics.sampling import Sampling


@np.errstate(divide="ignore", invalid="ignore")
def unseen_share(sampling: Sampling) -> Floats:
    """Cells of one stream miss the same episodes. Over several streams, few can be missed in all."""
    played = np.flatnonzero(sampling.samples)
    group, unseen = sampling.group[played], sampling.cells["unseen"].to_numpy()[played]
    streams = Grouping(group, sampling.stream[played])
    in_all = totals(streams.shared(group), streams.sums(unseen) / streams.counts(), sampling.groups)
    shares = totals(group, (unseen / sampling.samples[played]).clip(max=1), sampling.groups)
    return shares / np.bincount(group, minlength=sampling.groups) * MOST_UNSEEN / in_all.clip(MOST_UNSEEN)
