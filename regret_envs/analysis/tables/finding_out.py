"""What each agent loses in each game when told its opponent, and what more when told only the pool."""

from contextlib import suppress

import pandas as pd

from regret_envs.analysis.measures.measurements import Measurements
from regret_envs.analysis.statistics.cell_groups import MATCHUP, numbered
from regret_envs.analysis.statistics.comparison import CellComparison
from regret_envs.analysis.statistics.estimator import Ratio
from regret_envs.analysis.statistics.intervals import holm
from regret_envs.analysis.tables.layout import with_ends
from regret_envs.certificate.tolerances import OF_STAKES
from regret_envs.specs import registry
from regret_envs.specs.syntax import parse

_COLUMNS = [
    "agent",
    "game",
    "episodes",
    *with_ends(["when_told", "finding_out"]),
    "p_value",
    "unavoidable",
    "p_holm",
]


def finding_out(run: Measurements) -> pd.DataFrame:
    cells = run.cells[(run.cells["told"] != "nothing") & (run.cells["episodes"] > 0)]
    cells = cells[cells["agent"].isin(_can_be_told(run, cells))]
    both = cells.groupby(["agent", *MATCHUP])["told"].transform("nunique") == 2
    # The price that nobody can avoid is known only over a whole pool.
    cells = cells[
        (both & cells["gap"].notna()).groupby(numbered(cells, ["agent", "game", "seat"])).transform("all")
    ]
    if cells.empty:
        return pd.DataFrame(columns=_COLUMNS)
    cells = cells.assign(contrast=numbered(cells, ["agent", "family"]), side=cells["told"] == "opponent")
    comparison = CellComparison(cells, run.episodes)
    groups, more = comparison.groups, comparison.difference("lookahead_regret")
    regret = groups.estimate(comparison.shared(groups.ratio("lookahead_regret"))).interval()
    best = groups.estimate.mean(comparison.shared(Ratio(groups.of_its_cell("best"))))
    rows = cells.drop_duplicates("contrast")
    columns = {
        "agent": rows["agent"].to_numpy(),
        "game": rows["family"].to_numpy(),
        "episodes": comparison.episodes,
        **{name: by_side[1::2] for name, by_side in regret.columns("when_told").items()},
        **more.interval().columns("finding_out"),
        "p_value": more.p_value(),
        "unavoidable": (best[1::2] - best[::2]).clip(0),
        "p_holm": holm(more.p_value()),
    }
    return pd.DataFrame(columns)


def _can_be_told(run: Measurements, cells: pd.DataFrame) -> set[str]:
    """Language models, our agents that plan or train on the pool, and any other whose play shows it.

    Both conditions have the same draws, so an agent that nothing can tell plays the same episodes in both.
    """
    if cells["told"].nunique() < 2:
        return set()
    keys, sums = ["agent", *MATCHUP, "levels"], ["return", "regret", "lookahead_regret"]
    episodes = run.episodes[["cell", "training_seed", "episode_id", *sums]]
    twins = episodes.join(cells[keys], on="cell", how="inner").groupby(
        [*keys, "training_seed", "episode_id"]
    )[sums]
    differs = (twins.max() - twins.min() > OF_STAKES * twins.max().abs()).any(axis=1)
    ours = {label for label, identity in run.manifest.players.items() if _uses_the_pool(identity)}
    return {*cells["agent"][cells["method"].notna()], *ours, *differs[differs].index.unique("agent")}


def _uses_the_pool(identity: str) -> bool:
    with suppress(ValueError):  # an object's identity is no spec
        spec = parse(identity.partition(" #")[0])
        if spec.name == "guard":
            return _uses_the_pool(str(spec.options["agent"]))
        return spec.name in registry.USE_THE_POOL and "train_on" not in spec.options
    return False
