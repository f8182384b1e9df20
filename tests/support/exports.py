from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import pandas as pd

import regret_envs
from regret_envs.analysis.measures import shipped

TABLES = (
    *("leaderboard", "summary", "by_game", "episodes", "comparisons", "skills", "actions", "behaviour"),
    *("by_factor", "effects", "interactions", "behaviour_by_factor", "finding_out", "exploitability"),
)
_ORDER = [
    *("agent", "first", "second", "role", "game", "skill", "opponent", "seat", "told", "levels"),
    *(
        "factor",
        "level",
        "other_factor",
        "other_level",
        "measure",
        "run",
        "training_seed",
        "episode",
        "action",
    ),
]


def assert_same_tables(found, expected, names=TABLES, without=()):
    """To within the rounding of sums that are taken in another order. Only ranks fix the order of rows."""
    for name in names:
        tables = [
            getattr(each, name).drop(columns=list(without), errors="ignore") for each in (found, expected)
        ]
        if name != "leaderboard":
            order = [column for column in _ORDER if column in tables[1]]
            tables = [each.sort_values(order, ignore_index=True) for each in tables]
        pd.testing.assert_frame_equal(*tables, rtol=1e-9, atol=1e-11, obj=name)


def through_a_file(folder, **options):
    return regret_envs.load(regret_envs.export(folder, **options))


@contextmanager
def tiny_suite():
    """Within this, the package ships `hedge` and `all-d` for a suite of one cell. Gives the suite's file."""
    suite = Path("tiny.toml")
    suite.write_text(
        'suite = "tiny-v1"\ngames = "chicken"\nopponents = "tft"\nrounds = 2\nepisodes = 2\nmax_figures = 0'
    )
    regret_envs.run(suite, agents=["hedge", "all-d"], out="made", report=False)
    file = regret_envs.export("made", "shipped/tiny-v1.learners.tar.xz", note="made by a test")
    with patch.object(shipped, "files", return_value=file.parent.resolve()):
        yield suite
