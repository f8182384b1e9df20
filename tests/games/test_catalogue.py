from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regret_envs import Game, Ultimatum, make_game
from regret_envs.games.catalogue import ordinal_names, parse_payoffs


def pure_equilibria(game):
    row, column = game.row_payoffs, game.column_payoffs
    cells = np.argwhere((row == row.max(axis=0)) & (column == column.max(axis=1, keepdims=True)))
    return " ".join(game.labels[0][a] + game.labels[1][b] for a, b in cells)


@pytest.mark.parametrize(
    ("name", "row", "column", "equilibria"),
    [
        ("prisoners-dilemma", "3,0;5,1", "3,5;0,1", "DD"),
        ("win-win", "4,3;2,0", "4,2;3,0", "CC"),
        ("chicken", "3,2;4,0", "3,4;2,0", "CD DC"),
        ("unfair", "6,0;1,4", "5,0;1,3", "CC DD"),
        ("biased", "4,1;2,3", "3,1;2,4", "CC DD"),
        ("stag-hunt", "4,0;3,2", "4,3;0,2", "CC DD"),
        ("battle-of-the-sexes", "10,0;0,7", "7,0;0,10", "CC DD"),
        ("matching-pennies", "1,-1;-1,1", "-1,1;1,-1", ""),
        ("rock-paper-scissors", "0,-1,1;1,0,-1;-1,1,0", "0,1,-1;-1,0,1;1,-1,0", ""),
        ("prisoners-dilemma-printed", "5,3;1,0", "5,1;3,0", "CC"),
        ("unfair-printed", "4,0;6,1", "3,5;0,1", "DD"),
        ("biased-printed", "4,1;3,2", "4,3;1,2", "CC DD"),
        ("ordinal-3142-3412", "3,1;4,2", "3,4;1,2", "DD"),
    ],
)
def test_tables_and_equilibria(name, row, column, equilibria):
    game = make_game(name)
    assert game.payoffs(0).tolist() == parse_payoffs(row)
    assert game.payoffs(1).T.tolist() == parse_payoffs(column)
    assert pure_equilibria(game) == equilibria


def test_the_ordinal_games_are_robinson_and_goforths():
    games = [make_game(name) for name in set(ordinal_names().values())]
    relabelled = {
        (game.row_payoffs[::a, ::b].tobytes(), game.column_payoffs[::a, ::b].tobytes())
        for game, a, b in product(games, (1, -1), (1, -1))
    }
    assert (len(games), len(relabelled)) == (144, 576)
    assert np.bincount([len(pure_equilibria(game).split()) for game in games]).tolist() == [18, 108, 18]


def test_the_ultimatum_takes_its_pie_and_step():
    game = make_game("ultimatum,pie=6,step=3")
    assert game.payoffs(0).tolist() == [[0, 6], [0, 3], [0, 0]]
    assert game.payoffs(1).tolist() == [[0, 0, 0], [0, 3, 6]]


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Game([[np.nan, 0], [0, 0]]), "finite"),
        (lambda: Game([[1, 2, 3], [4, 5, 6]]), "not square"),
        (lambda: Game(np.zeros((300, 300))), "256"),
        (lambda: Ultimatum(100, 30), "divide"),
        (lambda: Ultimatum(10**9, 1), "limit"),
        (lambda: make_game("chiken"), "did you mean chicken"),
        (lambda: make_game("ordinal-1234-1234"), "relabelling"),
        (lambda: make_game("matrix,payoffs=8,0;10,5"), "quote"),
    ],
)
def test_bad_games_name_the_cause(build, cause):
    with pytest.raises(ValueError, match=cause):
        build()


@given(
    st.lists(st.lists(st.floats(-1e9, 1e9), min_size=3, max_size=3), min_size=1, max_size=4),
    st.sampled_from(["", " "]),
)
def test_payoff_text_round_trips(table, space):
    assert parse_payoffs(f"{space};".join(f",{space}".join(map(repr, row)) for row in table)) == table


@given(st.text("0123456789,;.-e naif"))
def test_any_payoff_text_gives_a_finite_game_or_a_value_error(text):
    try:
        game = make_game(f'matrix,payoffs="{text}"')
    except ValueError:
        return
    assert np.isfinite(game.row_payoffs).all()
