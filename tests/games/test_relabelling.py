import gymnasium as gym
import numpy as np
import pytest
from support.common import PD, played

from regret_envs import make_game
from regret_envs.specs.build import build_games


def test_a_swap_moves_both_tables_and_the_labels():
    game = make_game("unfair,swap=rows")
    assert (game.row_payoffs.tolist(), game.column_payoffs.tolist()) == ([[1, 4], [6, 0]], [[1, 3], [5, 0]])
    assert (game.name, game.labels) == ("unfair,swap=rows", (("D", "C"), ("C", "D")))
    assert make_game("rock-paper-scissors,swap=columns").labels[1] == ("scissors", "paper", "rock")
    assert gym.make(PD, swap="both").unwrapped.game.row_payoffs.tolist() == [[1, 5], [0, 3]]


@pytest.mark.parametrize("spec", ["biased", "generated,seed=7", 'matrix,payoffs="8,0;10,5",label=mine'])
def test_the_four_tables_add_up_to_a_constant(spec):
    games = build_games(f"{spec},swap=all")
    assert len({game.name for game in games}) == 4
    assert [np.ptp(sum(game.payoffs(seat) for game in games)) for seat in (0, 1)] == [0, 0]


def test_a_generated_game_depends_on_its_seed_alone():
    game = make_game("generated,seed=7")
    assert (game.row_payoffs.tolist(), game.column_payoffs.tolist()) == ([[8, 6], [3, 1]], [[0, 1], [4, 5]])
    assert len({make_game(f"generated,seed={seed}") for seed in range(50)}) == 50


def test_cooperation_follows_the_original_action():
    results = played(games="prisoners-dilemma,swap=all", agents="constant,action=0", seats=[0, 1])
    assert results.summary.cooperation.tolist() == [1, 1, 0, 1, 1, 0, 0, 0]
    assert results.by_game[["game", "cooperation"]].to_numpy().tolist() == [["prisoners-dilemma", 0.5]]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("chicken,swap=all", "one is needed"),
        ("chicken,swap=row", "rows"),
        ("ultimatum,swap=rows", "move at once"),
    ],
)
def test_a_bad_swap_is_refused(spec, cause):
    with pytest.raises(ValueError, match=cause):
        make_game(spec)
