import hashlib
import json
import pickle
from dataclasses import astuple

import numpy as np
import pytest
from support import puzzle_rules
from support.common import view_after

from regret_envs import make_puzzles
from regret_envs.puzzles import search
from regret_envs.puzzles.position import SKILLS, Position

CHANGED = {
    "payoffs": "row_payoffs",
    "history": "history",
    "opponent": "members",
    "horizon": "rounds_left",
    "probing": "members",
}


@pytest.fixture(scope="module")
def suite():
    return make_puzzles()


def facts(puzzle):
    return puzzle.row_payoffs, puzzle.members, puzzle.history, puzzle.rounds_left


def pairs_of(puzzles, skill):
    own = [each for each in puzzles if each.skill == skill]
    assert own
    return list(zip(own[::2], own[1::2], strict=True))


@pytest.mark.parametrize(
    ("table", "members", "history", "left", "values", "without_probing"),
    [
        ([[7, 3], [9, 3]], ["tit-for-two-tats", "wsls"], [(0, 0)], 9, [66, 67], [69, 68]),
        ([[7, 3], [9, 3]], ["tit-for-two-tats", "grim"], [(0, 0)], 9, [65, 53], [69, 53]),
        (
            [[3, 0], [5, 1]],
            ["tft", "random,p=0.25", "wsls"],
            [(0, 0), (1, 0)],
            6,
            [15.338305, 16.305930],
            [15.840909, 16.363636],
        ),
    ],
)
def test_values_that_were_worked_out_separately(table, members, history, left, values, without_probing):
    position = Position("probing", 0, table, table, members, history, left, 0)
    assert position.values == pytest.approx(values, abs=1e-6)
    assert position.values_without_probing == pytest.approx(without_probing, abs=1e-6)
    assert puzzle_rules.values(table, members, history, left) == pytest.approx(values, abs=1e-6)


def test_the_suite_is_pinned(suite):
    assert [(each.skill, each.pair) for each in suite] == [(s, n // 2) for s in SKILLS for n in range(120)]
    digest = hashlib.sha256(json.dumps(list(map(astuple, suite))).encode()).hexdigest()
    assert digest[:16] == "88a2f7c94736aa5f"
    prompts = [each.messages(reasoning=number % 2 == 1) for number, each in enumerate(suite)]
    assert hashlib.sha256(json.dumps(prompts).encode()).hexdigest()[:16] == "56d7a5bedfc50d08"


@pytest.mark.slow
def test_every_puzzle_of_the_suite_agrees_with_a_plain_recursion(suite):
    for puzzle in suite:
        assert any(puzzle_rules.likelihoods(puzzle.members, puzzle.history))
        assert puzzle.values == pytest.approx(puzzle_rules.values(*facts(puzzle)), abs=1e-9)
    assert len(set(map(facts, suite))) == 600


@pytest.mark.parametrize("skill", SKILLS)
def test_twins_differ_in_one_thing_and_it_flips_the_best_move(suite, skill):
    for first, second in pairs_of(suite, skill):
        fields = Position.__dataclass_fields__
        assert [name for name in fields if getattr(first, name) != getattr(second, name)] == [CHANGED[skill]]
        one, other = (np.array(getattr(each, CHANGED[skill])) for each in (first, second))
        assert one.shape == other.shape
        assert skill == "history" or (one != other).sum() == 1
        gains = np.diff([first.values, second.values]).ravel()
        assert gains.prod() < 0
        assert abs(gains).min() > 0.5 - 1e-9
    assert 15 < sum(first.values.argmax() for first, _ in pairs_of(suite, skill)) < 45


@pytest.mark.parametrize(("skill", "right"), [("opponent", 2), ("probing", 1)])
def test_a_planner_that_never_probes_gets_this_many_twins_right(suite, skill, right):
    for twins in pairs_of(suite, skill):
        gains = np.diff([puzzle_rules.values_without_probing(*facts(each)) for each in twins]).ravel()
        assert abs(gains).min() > 1e-9
        assert sum((gains > 0) == [each.values.argmax() for each in twins]) == right


def test_half_of_any_number_of_horizon_pairs_have_no_last_round(suite):
    has_none = [min(one.rounds_left, other.rounds_left) > 1 for one, other in pairs_of(suite, "horizon")]
    assert (2 * np.cumsum(has_none) >= np.arange(1, 61)).all()


def test_a_smaller_request_is_a_part_of_the_suite_and_another_seed_is_not(suite):
    assert make_puzzles(3, skills=["horizon", "payoffs"]) == suite[:6] + suite[360:366]
    assert not set(map(facts, make_puzzles(3, seed=1, skills="payoffs"))) & set(map(facts, suite))


@pytest.mark.slow
def test_a_harder_set():
    puzzles = make_puzzles(2, skills=["history", "horizon"], members=5, rounds_left=(11, 13), margin=1)
    assert len(puzzles) == 8
    for puzzle in puzzles:
        assert (len(puzzle.view.pool), 11 <= puzzle.rounds_left <= 13) == (5, True)
        assert np.ptp(puzzle_rules.values(*facts(puzzle))) > 1 - 1e-9


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"margin": 50}, "only 0 of 60 pairs for the skill payoffs .* margin=50"),
        ({"skills": "horizon", "rounds_left": 4}, "only 0 of 60 pairs for the skill horizon"),
        ({"pairs": 0}, "pairs must be a whole number from 1 to 10,000"),
        ({"skills": ["probe"]}, "did you mean probing"),
        ({"skills": []}, "at least one of payoffs"),
        ({"members": ["tft", "grim"]}, "members must be a number, or the least and the most"),
        ({"rounds_left": (5, 2)}, "the most of rounds_left must be a whole number from 5"),
        ({"margin": 0}, "margin must be a number"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(options, cause, monkeypatch):
    monkeypatch.setattr(search, "_EFFORT_IN_HAND", 10**7)
    with pytest.raises(ValueError, match=cause):
        make_puzzles(**options)


def test_the_view_is_the_one_that_play_would_give(suite):
    puzzle = next(each for each in suite if len(each.history) == 3)
    view, played = (
        puzzle.view,
        view_after(puzzle.history, puzzle.game, rounds=3 + puzzle.rounds_left, pool=puzzle.members),
    )
    assert (view.round, view.rounds, view.history, view.pool) == (
        3,
        played.rounds,
        played.history,
        played.pool,
    )
    assert view.observation.tolist() == played.observation.tolist()
    assert pickle.loads(pickle.dumps(puzzle)) == puzzle


def test_the_regret_of_a_reply_an_action_and_a_policy(suite):
    puzzle = suite[0]
    worst, gap = int(puzzle.values.argmin()), np.ptp(puzzle.values)
    assert "J or F" in puzzle.messages()[-1]["content"]
    assert "C or D" in puzzle.messages(labels="game")[-1]["content"]
    for answer, regret in [
        (f"Answer: {'JF'[worst]}", gap),
        (f"Answer: {'JF'[1 - worst]}", 0),
        ("I would rather not say.", gap),
        (worst, gap),
        (np.int64(1 - worst), 0),
        ([0.5, 0.5], gap / 2),
    ]:
        assert puzzle.regret(answer) == pytest.approx(regret)
    assert puzzle.regret("CD"[1 - worst], labels="game") == 0
    for answer in (2, 0.5, [0.5, 0.6], None):
        with pytest.raises(ValueError, match=r"the (action|policy) must"):
            puzzle.regret(answer)
