"""What happens to a folder on a real disk, and inputs past the limits."""

import random
import shutil
import warnings
from pathlib import Path

import pandas as pd
import pytest
from support.common import ROOT, played

import regret_envs
from regret_envs import Game, limits


@pytest.mark.slow
@pytest.mark.parametrize("name", ["{} (1)", "Copy of {}", "{}.sync-conflict-20260101"])
def test_a_copied_part_counts_once(name):
    before = played(agents="hedge").summary
    shutil.copytree(ROOT / "tests/fixtures/format-1", "old")
    for folder, summary in (("run", before), ("old", regret_envs.load("old").summary)):
        rows = len(regret_envs.load(folder).rounds)
        for part in list(Path(folder).glob("rounds/*")):
            shutil.copy(part, part.with_stem(name.format(part.stem)))
        pd.testing.assert_frame_equal(regret_envs.load(folder).summary, summary)
        assert len(regret_envs.load(folder).rounds) == rows


def test_any_flipped_bit_is_an_error_that_names_the_file():
    played(agents="hedge")
    (part,), chance = Path("run/rounds").iterdir(), random.Random(0)
    whole = part.read_bytes()
    for _ in range(40):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] ^= 1 << chance.randrange(8)
        part.write_bytes(damaged)
        with pytest.raises(ValueError, match=part.name):
            regret_envs.load("run").summary  # noqa: B018


def test_a_part_deleted_from_an_audit_is_an_error():
    Path("log.csv").write_text("action,opponent_action\nC,D\n")
    regret_envs.audit("log.csv", "chicken", out="audit", report=False)
    next(Path("audit/rounds").iterdir()).unlink()
    with pytest.raises(ValueError, match="a file is missing"):
        regret_envs.load("audit").summary  # noqa: B018


def test_too_many_training_seeds_are_refused():
    with pytest.raises(ValueError, match=r"20,?000"):
        played(agents="q-learning", training_seeds=list(range(20_001)))


def test_a_log_on_one_line_is_refused_before_it_is_read():
    with Path("log.jsonl").open("wb") as file:
        file.write(b'{"action": "' + b"C" * limits.LOG_LINE_CHARACTERS)
        file.truncate(2**30 - 1)
    with pytest.raises(ValueError, match="a line past the limit"):
        regret_envs.audit("log.jsonl", "chicken")


def test_a_game_too_large_for_the_default_context_names_the_way_out():
    grid = {
        "games": Game([[(a * y) % 7 for y in range(256)] for a in range(256)]),
        "agents": "random",
        "rounds": 2,
    }
    with pytest.raises(ValueError, match="context=none"):
        played(**grid)
    assert len(played(**grid, context="none").rounds) == 4


def test_a_far_cap_does_not_split_short_episodes_into_more_batches():
    near, far = (
        played(str(cap), agents="tft", opponents="grim", continuation=0.9, rounds=cap, episodes=200)
        for cap in (10**4, 10**6)
    )
    assert len(list(Path("1000000/rounds").iterdir())) == len(list(Path("10000/rounds").iterdir())) == 1
    assert far.summary.lookahead_regret[0] == pytest.approx(near.summary.lookahead_regret[0])


@pytest.mark.slow
def test_labels_that_the_usual_font_lacks_give_at_most_one_warning():
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        played(agents={"合作者": "tft", "背叛者": "all-d"}, rounds=2, report=True)
    assert ["no installed font" in str(each.message) for each in warned] in ([], [True])


def test_an_installed_font_that_has_a_character_is_used():
    from matplotlib.figure import Figure

    from regret_envs.report.figures.fonts import find_fonts

    text = (figure := Figure()).text(0, 0, "\N{MATHEMATICAL SCRIPT CAPITAL A}")  # Matplotlib ships STIX
    assert (find_fonts(figure), len(text.get_fontfamily())) == (set(), 2)
