import gymnasium as gym
import numpy as np
import pytest
from support import by_hand
from support.common import public_data

from regret_envs import DoesNotFit, Strategy, make_game
from regret_envs.games.values import Lookahead
from regret_envs.policy import Setting
from regret_envs.specs.build import build_player


def machine(spec, game="prisoners-dilemma", seat=1):
    return build_player(spec, Setting(make_game(game), seat, 20))


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize(
    ("spec", "replies"),
    [
        ("all-c", "CCCCCCC"),
        ("all-d", "DDDDDDD"),
        ("tft", "CCDDCDC"),
        ("suspicious-tft", "DCDDCDC"),
        ("tit-for-two-tats", "CCCDCCC"),
        ("grim", "CCDDDDD"),
        ("wsls", "CCDCCDD"),
        ("alternator", "CDCDCDC"),
        ("defect-once", "DCCCCCC"),
        ("memory-one,p=[0,0,1,0]", "CDDDCDC"),
    ],
)
def test_moves_in_either_seat_of_an_asymmetric_game(spec, replies, seat):
    env = gym.make("RegretEnvs/Unfair-v0", opponent=spec, seat=seat)
    env.reset(seed=0)
    assert "".join("CD"[env.step("CD".index(move))[-1]["opponent_action"]] for move in "CDDCDCC") == replies


@pytest.mark.parametrize(
    ("spec", "vector"),
    [
        ("generous-tft", [1, 1 / 3, 1, 1 / 3]),
        ("extort", [8 / 9, 1 / 2, 1 / 3, 0]),
        ("equaliser,target=2,phi=1/3", [2 / 3, 0, 2 / 3, 1 / 3]),
        ("stochastic-wsls,stay=0.9,shift=0.8", [0.9, 0.2, 0.1, 0.8]),
        ("tft,noise=0.1", [0.9, 0.1, 0.9, 0.1]),
    ],
)
def test_memory_one_vectors(spec, vector):
    assert machine(spec).policy[1:, 0] == pytest.approx(vector)


@pytest.mark.parametrize("seat", [0, 1])
def test_zero_determinant_strategies_enforce_their_relations(seat):
    game = 'matrix,payoffs="3,0;5,1",column_payoffs="4,7;-1,2"'
    side, rng = make_game(game).side(seat), np.random.default_rng(0)
    own, other = side.payoffs.ravel(), side.other_payoffs.ravel()
    for spec, relation in {
        "extort,factor=3": (own - own[3]) - 3 * (other - other[3]),
        "generous-zd": (own - own[0]) - 2 * (other - other[0]),
        "equaliser,target=2.5": other - 2.5,
    }.items():
        p, q = machine(spec, game, seat).policy[1:, 0], rng.random(4)
        chain = np.stack([p * q, p * (1 - q), (1 - p) * q, (1 - p) * (1 - q)], axis=1)
        assert np.linalg.matrix_power(chain, 10_000)[0] @ relation == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("spec", "game"),
    [
        ("extort", "battle-of-the-sexes"),
        ("tft", "ultimatum"),
        ("tft", "rock-paper-scissors"),
        ("paper", "chicken"),
    ],
)
def test_a_strategy_that_does_not_fit_says_so(spec, game):
    with pytest.raises(DoesNotFit, match=f"{spec} does not fit seat 1 of {game}"):
        machine(spec, game)


@pytest.mark.parametrize(
    ("spec", "offer", "value"),
    [("paper", 50, 15), ("paper-threshold", 60, 34), ("human", 50, 46), ("threshold,least=25", 30, 70)],
)
def test_the_best_offer_to_each_responder(spec, offer, value):
    values = machine(spec, "ultimatum").policy[0, :, 1] * np.arange(100, -1, -10)
    assert (10 * values.argmax(), values.max()) == pytest.approx((offer, value))


def test_the_human_curve_is_the_recorded_one():
    import pandas as pd

    rows = pd.read_csv(public_data("mei/ultimatum_strategy.csv"))
    least = rows[(rows.Round == 1) & rows.propose.between(0, 100) & rows.accept.between(0, 100)].accept
    shares = [(least <= offer).mean() for offer in range(0, 101, 10)]
    assert machine("human", "ultimatum").policy[0, :, 1] == pytest.approx(shares, abs=5e-4)


@pytest.mark.parametrize(
    ("game", "opponent", "seat"),
    [
        ("chicken", "extort,noise=0.1", 0),
        ("unfair", "memory-one,p=[0.9,0.5,0.3,0.1]", 1),
        ("rock-paper-scissors", "cycle,noise=0.3", 0),
        ("ultimatum", "logistic", 0),
    ],
)
def test_sampled_moves_agree_with_the_reported_distribution(game, opponent, seat):
    envs = gym.make_vec("RegretEnvs/Matrix-v0", 5000, game=game, opponent=opponent, seat=seat)
    envs.reset(seed=0)
    envs.action_space.seed(0)
    chances, moves = [], []
    for _ in range(20):
        mu, actions = envs.situation().opponent_policy, envs.action_space.sample()
        chances.append(mu[np.arange(5000), actions] if mu.ndim == 3 else mu)
        moves.append(np.eye(mu.shape[-1])[envs.step(actions)[-1]["opponent_action"]])
    chances, moves = np.ravel(chances), np.ravel(moves)
    for chance in np.unique(chances):
        seen = moves[chances == chance]
        assert abs(seen.mean() - chance) <= 4.5 * np.sqrt(chance * (1 - chance) / len(seen))


@pytest.mark.parametrize(
    ("game", "spec", "seat"),
    [
        ("unfair", "wsls,noise=0.2", 1),
        ("chicken", "tit-for-two-tats", 0),
        ("ultimatum,step=50", "haggler,noise=0.2", 1),
    ],
)
def test_the_best_return_is_that_of_a_search_of_every_history(game, spec, seat):
    side, opponent = make_game(game).side(seat), machine(spec, game, 1 - seat)
    expected = by_hand.best_return(side, opponent, 5, 0.9, opponent.starts[0])
    assert Lookahead(side, opponent, 5, 0.9).best_return() == pytest.approx(expected)


def test_lookahead_over_a_long_episode_is_exact_in_every_block():
    lookahead = Lookahead(make_game("prisoners-dilemma").side(0), machine("tft"), 100_000)
    rounds = np.array([0, 16_383, 16_384, 70_000, 99_998])
    assert lookahead.best_return() == 300_002
    assert lookahead.payoffs(rounds, 0 * rounds)[:, 0, 0].tolist() == (3 * (100_000 - rounds) + 2).tolist()
    assert [lookahead.payoffs(int(t), 0)[0, 0] for t in rounds] == (3 * (100_000 - rounds) + 2).tolist()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([[0.5, 0.6]],), "sum to 1"),
        (([[1, 0]], [[[0, 1]]]), "transitions"),
        (([[1, 0]], None, [1]), "starts"),
    ],
)
def test_a_malformed_machine_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Strategy(*arguments)


def test_an_equaliser_aims_at_the_middle_of_what_it_can_enforce():
    """That is from 1 to 3 in the dilemma. φ is then 1/6."""
    equaliser = machine("equaliser")
    assert equaliser.policy[1:, 0] == pytest.approx([5 / 6, 1 / 2, 1 / 3, 1 / 6])


def test_an_equaliser_works_where_its_second_action_is_the_kinder():
    equaliser = machine("equaliser", "prisoners-dilemma,swap=both")
    assert equaliser.policy[1:, 1] == pytest.approx([1 / 6, 1 / 3, 1 / 2, 5 / 6])
