import pytest
from rich.console import Console

from regret_envs.cli.tables import fitted

HEADINGS = ["agent", "game", "plays like", "score", "return", "avoidable regret", "one-step regret"]
ROWS = [
    ["fictitious-play", "prisoners-dilemma", "cannot tell", *["54.25 (51.53 to 56.54)"] * 4],
    ["模型", "prisoners-dilemma", "all-d", *["0.625 ± 0.010"] * 4],
]


@pytest.mark.parametrize("width", [45, 60, 80, 100, 200])
def test_names_and_intervals_stay_whole(width):
    out = Console(width=width)
    with out.capture() as printed:
        tables = list(fitted(HEADINGS, ROWS, 3, width))
        for table in tables:
            out.print(table)
    text = printed.get()
    assert (text.count("(51.53 to 56.54)"), text.count("0.625 ± 0.010")) == (4, 4)
    assert text.count("fictitious-play") == text.count("模型") == len(tables)
    assert text.count("prisoners-dilemma") == 2
    assert (len(tables) == 1) == (width == 200)
