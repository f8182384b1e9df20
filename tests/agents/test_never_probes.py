import numpy as np
import pytest
from support import puzzle_rules
from support.common import THRESHOLDS, played, view_after

from regret_envs.agents import make_agent

POOL = ["tit-for-two-tats", "wsls", "random,p=0.25"]


@pytest.mark.parametrize("history", [(), ((0, 0),), ((1, 0), (0, 1)), ((0, 0), (1, 0), (1, 1))])
def test_it_takes_the_best_move_of_one_who_is_told_the_opponent_next(history):
    game = 'matrix,payoffs="7,3;9,3"'
    decision = make_agent("never-probes", game, POOL, rounds=10).act(view_after(history, game, rounds=10))
    values = puzzle_rules.values_without_probing([[7, 3], [9, 3]], POOL, history, 10 - len(history))
    assert decision.policy.tolist() == np.eye(2)[np.argmax(values)].tolist()
    chances = [puzzle_rules.RULES[name](history) for name in POOL]
    assert decision.belief[0] == pytest.approx(
        np.average(chances, weights=puzzle_rules.likelihoods(POOL, history))
    )


@pytest.mark.parametrize(
    ("game", "seat", "opponent"),
    [
        ("chicken", 0, "wsls"),
        ("ultimatum", 0, THRESHOLDS[3]),
        ("ultimatum", 1, "haggler"),
        ("public-goods", 0, "matcher"),
    ],
)
def test_with_nothing_to_find_out_it_is_optimal(game, seat, opponent):
    results = played(games=game, seats=seat, opponents=opponent, agents="never-probes", told="pool", rounds=5)
    assert results.leaderboard["score"].tolist() == [1]
