"""Games of different kinds can have tables of one size. Every run of them opens, with the right numbers."""

import numpy as np
import pytest
from support.common import played

from regret_envs import Game, GroupGame, Results, make_game
from regret_envs.store.records import GameRecord


class Bargain(Game):
    sequential = True


SQUARE = [[3, 0], [5, 1]]
GAMES = [
    "ultimatum,pie=10,step=10",
    "ultimatum,pie=10,step=5",
    "trust,endowment=1,step=1",
    "trust,endowment=4,step=1",
    "chicken,sequential=true",
    "volunteer,players=2",
    "public-goods,players=2,endowment=1,step=1",
    "public-goods,players=3,endowment=1,step=1",
    Bargain(SQUARE, name="subclass"),
    GroupGame(SQUARE, 2, "pair"),
    Game([[0, 9], [0, 5], [0, 1]], [[0, 1], [0, 5], [0, 9]], "three moves", sequential=True),
    Game([[3, 0, 1], [5, 1, 0]], [[1, 2, 3], [3, 2, 0]], "two by three"),
]
each_game = pytest.mark.parametrize("game", GAMES, ids=lambda game: getattr(game, "name", game))


@each_game
def test_a_stored_game_is_of_the_kind_that_was_played(game):
    game = make_game(game)
    stored = GameRecord.of(game).game(game.name)
    for ours, theirs in zip(game.kind.sides, stored.kind.sides, strict=True):
        facts = "__class__", "belief_shape", "plan_shape", "is_two_by_two", "takes_reaction"
        assert [getattr(theirs, fact) for fact in facts] == [getattr(ours, fact) for fact in facts]


@pytest.mark.parametrize(
    "game", [GAMES[0], *(pytest.param(game, marks=pytest.mark.slow) for game in GAMES[1:])]
)
def test_its_run_opens(game):
    agents = ["oracle", "bayes-optimal"]
    grid = {"games": game, "agents": agents, "opponents": ["random", "constant,action=1"], "seats": [0, 1]}
    results = played(**grid, rounds=3, told="pool")
    tables = [name for name in vars(Results) if name[0] != "_" and not callable(getattr(results, name))]
    assert {"summary", "calibration", "rounds"} <= set(tables)
    oracle = results.summary.query("agent == 'oracle'")
    assert oracle["lookahead_regret"].to_numpy() == pytest.approx(0)
    # Against a constant, the oracle's belief is certain and comes true.
    assert np.nanmax([0, *oracle.query("opponent != 'random'")["brier"]]) == 0
