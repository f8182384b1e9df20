import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import expected_game_score
from support.poker import STYLES, ByRecursion, SpielPolicy, random_strategy

from regret_envs import DoesNotFit, certify, exploitability, make_game, tabulate
from regret_envs.games.worth import told_the_opponent, told_the_pool
from regret_envs.policy import Setting
from regret_envs.specs.build import build_player

NAMED = ["kuhn-poker", "leduc-poker", "liars-dice", pytest.param("tic-tac-toe", marks=pytest.mark.slow)]


def worth(game, seat, opponent):
    game = make_game(game)
    return told_the_pool(game.side(seat), build_player(opponent, Setting(game, 1 - seat, 20)), 20, 1.0)


@pytest.mark.parametrize(
    ("game", "opponent", "expected"),
    [
        ("kuhn-poker", "honest,noise=0.1", [0.133333, -0.175, 0.153333, -0.165]),
        ("kuhn-poker", STYLES, [0.211111, -0.052778, 0.232222, -0.176111]),
        ("leduc-poker", "honest,noise=0.1", [0.429417, -0.979361, 0.657716, -0.724890]),
        ("leduc-poker", STYLES, [1.388300, -0.705177, 1.589459, -0.290546]),
    ],
)
def test_the_best_reply_and_uniform_play_have_the_reference_values(game, opponent, expected):
    seats = [worth(game, seat, opponent) for seat in (0, 1)]
    found = [value for each in seats for value in (each.best_return(), each.uniform_return())]
    assert found == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("game", "expected"),
    [
        ("kuhn-poker", [0.5, 0.416667, 0.916667]),
        ("leduc-poker", [2.0875, 2.659722, 4.747222]),
        ("liars-dice", [0.683705, 0.626414, 1.310119]),
    ],
)
def test_uniform_play_has_the_reference_nash_conv(game, expected):
    found = exploitability(game, "random", "random")
    assert [*found.best_returns, found.nash_conv] == pytest.approx(expected, abs=1e-6)


def test_the_queen_that_calls_an_honest_bet_is_let_down_by_its_belief():
    found, known = (
        worth("kuhn-poker", 1, "honest,noise=0.1"),
        make_game("kuhn-poker").tree.information[1].index("1b"),
    )
    table, mu = found.payoffs(0, known), found.prediction(known)
    assert (*mu, *table @ mu) == pytest.approx((0.1, 0, 0.9, -1, -1.6))
    certificate = certify(table, mu, [0.5, 0, 0.5], [0, 1])
    assert (certificate.regret, certificate.cause.name) == (pytest.approx(0.6), "BELIEF")


@pytest.mark.parametrize("game", ["kuhn-poker", "leduc-poker", "liars-dice,sides=2"])
@pytest.mark.parametrize("seat", [0, 1])
def test_every_table_is_that_of_a_plain_recursion_even_where_no_member_leads(game, seat):
    pool, side = random_strategy(game, 1 - seat, seat, members=2), make_game(game).side(seat)
    ours, plain = worth(game, seat, pool), ByRecursion(game, seat, pool, members=2)
    assert set(side.information) == set(plain.histories)
    for known, information in enumerate(side.information):
        expected = plain.decision(information)
        assert np.flatnonzero(side.possible[known]).tolist() == sorted(expected)
        for y, (chance, values) in expected.items():
            assert ours.prediction(known)[y] == pytest.approx(chance, abs=1e-12)
            assert ours.payoffs(0, known)[side.legal[known], y] == pytest.approx(values, abs=1e-12)


def expected_regret(game, seat, own, rival):
    """Each decision's certified regret, times the chance that play comes to it."""
    side = make_game(game).side(seat)
    told = told_the_opponent(side, rival.fitted(side.game.side(1 - seat)), 20, 1.0)
    nodes = np.arange(len(side.legal))
    regret = certify(
        told.payoffs(0, nodes), told.prediction(nodes), None, own.policy, legal=side.legal
    ).regret
    tree, reach = side.tree, np.ones(len(side.tree.mover))
    for level in tree.levels:
        parent, chances = tree.parent[level], tree.chance[level].copy()
        for who, strategy in ((seat, own), (1 - seat, rival)):
            moved = tree.mover[parent] == who
            chances[moved] = strategy.policy[tree.information_set[parent[moved]], tree.move[level][moved]]
        reach[level] = reach[parent] * chances
    return reach[tree.mover == seat] @ regret[tree.information_set[tree.mover == seat]]


@pytest.mark.parametrize("game", [*NAMED, "openspiel,game=tiny_hanabi", "openspiel,game=kuhn_poker"])
def test_the_regrets_of_a_hand_add_up_to_openspiels_best_response_less_the_policys_value(game):
    pair = [random_strategy(game, seat, 7 + seat) for seat in (0, 1)]
    policy, ours = SpielPolicy(game, pair), exploitability(game, *pair)
    table = {
        known: [(action, row[action]) for action in np.flatnonzero(legal)]
        for seat in (0, 1)
        for (known, row), legal in zip(policy.rows[seat].items(), policy.ours.side(seat).legal, strict=True)
    }
    start = policy.game.new_initial_state()
    values = pyspiel.expected_returns(start, pyspiel.TabularPolicy(table), -1, True)
    for seat in (0, 1):
        best = pyspiel.TabularBestResponse(policy.game, seat, table).value_from_state(start)
        assert expected_regret(game, seat, pair[seat], pair[1 - seat]) == pytest.approx(
            best - values[seat], abs=1e-9
        )
        assert (ours.returns[seat], ours.best_returns[seat]) == pytest.approx((values[seat], best), abs=1e-9)


def test_a_pool_earns_the_mean_of_its_members():
    members = [tabulate(each, "leduc-poker") for each in ("honest", "bluffer,noise=0.2")]
    rival = tabulate("trapper", "leduc-poker", seat=1)
    policies = [SpielPolicy("leduc-poker", [each, rival]) for each in members]
    values = [
        expected_game_score.policy_value(each.game.new_initial_state(), [each] * 2) for each in policies
    ]
    assert exploitability("leduc-poker", members, rival).returns == pytest.approx(np.mean(values, axis=0))


@pytest.mark.parametrize(
    ("game", "value"),
    [
        ("kuhn-poker", -1 / 18),
        ("leduc-poker", -0.085606),
        ("liars-dice", 0.0625),
        ("openspiel,game=nim(pile_sizes=1;2;3)", -1),
        pytest.param("tic-tac-toe", 0, marks=pytest.mark.slow),
    ],
)
def test_nash_cannot_be_exploited_and_earns_the_games_known_value(game, value):
    found = exploitability(game, "nash", "nash")
    assert (found.nash_conv, found.returns[0]) == (pytest.approx(0, abs=1e-7), pytest.approx(value, abs=1e-6))


def test_nash_refuses_a_game_in_which_both_can_win():
    with pytest.raises(DoesNotFit, match="gain is the other's loss"):
        tabulate("nash", "openspiel,game=tiny_hanabi")
