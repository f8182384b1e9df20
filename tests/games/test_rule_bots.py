import numpy as np
import pytest

from regret_envs import DoesNotFit, Game, make_game
from regret_envs.policy import Setting
from regret_envs.specs.build import build_player


def policies(spec, game, moves, seat=1):
    """The bot's policy before each of the other's moves."""
    bot, state, played = build_player(spec, Setting(make_game(game), seat, len(moves))), 0, []
    for move in moves:
        played.append(bot.policy[state])
        state = bot.transitions[state, played[-1].argmax(), move]
    return np.array(played)


def test_a_pattern_repeats():
    played = policies("pattern,actions=[2,0,0,1]", "rock-paper-scissors", [0, 1, 2] * 2)
    assert played.argmax(axis=1).tolist() == [2, 0, 0, 1, 2, 0]


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize("shape", [(2, 2), (3, 3), (2, 4)])
def test_the_replies_are_those_of_plain_counting(shape, seat):
    random = np.random.default_rng(0)
    for _ in range(20):
        game = Game(*random.integers(0, 4, (2, *shape)))
        payoffs = game.payoffs(seat)
        moves = random.choice(payoffs.shape[1], 7, p=random.dirichlet(np.ones(payoffs.shape[1]))).tolist()
        most = [np.bincount(moves[:t]).argmax() for t in range(1, 7)]
        for spec, targets in (("counter-last", moves[:-1]), ("counter-most,lead=3", most)):
            opening, *later = policies(spec, game, moves, seat)
            assert np.allclose(opening, 1 / len(payoffs))
            assert np.array_equal(later, np.eye(len(payoffs))[payoffs[:, targets].argmax(axis=0)])


def test_the_lead_first_tells_in_the_round_after_those_promised():
    played = policies("counter-most,lead=3", "stag-hunt", [1] * 4 + [0] * 4)
    assert played[1:].argmax(axis=1).tolist() == [1] * 6 + [0]


@pytest.mark.parametrize(
    ("spec", "game", "error", "words"),
    [
        ("pattern,actions=[]", "chicken", ValueError, "at least one action"),
        ("pattern,actions=[0,2]", "chicken", DoesNotFit, "no action 2"),
        ("pattern,actions=[0]", "ultimatum", DoesNotFit, "cannot answer"),
        ("counter-last", "public-goods", DoesNotFit, "two players"),
        ("counter-most,lead=0", "chicken", ValueError, "lead"),
        ("counter-most,lead=1000", "rock-paper-scissors", DoesNotFit, "too many actions"),
    ],
)
def test_what_cannot_be_played_is_refused(spec, game, error, words):
    with pytest.raises(error, match=words):
        policies(spec, game, [0])
