import tomllib
from fractions import Fraction
from importlib.resources import files

import pytest
from support.common import played

from regret_envs import make_game
from regret_envs.specs.build import build_games


def scaled(table):
    low, high = int(table.min()), int(table.max())
    return tuple(Fraction(int(payoff) - low, high - low) for payoff in table.flat)


def test_no_generated_table_is_a_suites_table_even_after_scaling():
    suites = [
        tomllib.loads(path.read_text(encoding="utf-8"))
        for path in files("regret_envs.benchmarks").iterdir()
        if path.name.endswith(".toml")
    ]
    games = build_games(spec for suite in suites if "suite" in suite for spec in suite.get("games", ()))
    held_out = {
        scaled(game.payoffs(seat)) for game in games if game.row_payoffs.shape == (2, 2) for seat in (0, 1)
    }

    def met(tables):
        return sum(scaled(game.payoffs(seat)) in held_out for game in tables for seat in (0, 1))

    assert met(build_games(f"generated,seed={seed}" for seed in range(200))) > 0
    assert met(build_games("generated,count=1000")) == 0


def test_a_count_gives_that_many_different_tables_and_a_larger_one_adds_to_them():
    games = build_games("generated,count=200")
    assert len(set(games)) == 200
    assert games[:50] == build_games("generated,count=50,seed=0")
    assert not set(games) & set(build_games("generated,count=200,seed=1"))
    assert games[0].name == "generated,seed=844421851"
    assert all(make_game(game.name) == game for game in games)


def test_a_list_may_mix_specs_and_games():
    games = build_games(["chicken,swap=all", make_game("unfair"), "generated,count=2,swap=all,label=mine"])
    assert len({game.name for game in games}) == 13
    assert games[6].name == "mine,seed=844421851,swap=rows"


def test_a_run_plays_each_table():
    results = played(games="generated,count=3", agents="hedge")
    assert set(results.summary.game) == {game.name for game in build_games("generated,count=3")}


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("generated,count=0", "count must be"),
        ("generated,count=1e9", "20,000"),
        ("generated,count=2.5", "whole number"),
        ("generated,count=2,sed=1", "seed"),
    ],
)
def test_a_bad_count_is_refused(spec, cause):
    with pytest.raises(ValueError, match=cause):
        build_games(spec)


def test_one_game_cannot_be_several():
    with pytest.raises(ValueError, match="several tables"):
        make_game("generated,count=3")
