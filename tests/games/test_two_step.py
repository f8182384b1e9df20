import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from support import by_hand
from support.common import TRUST, members, played
from support.players import Fixed

import regret_envs
from regret_envs import Game, certify, make_game
from regret_envs.games.values import Lookahead
from regret_envs.wrappers import CertificateWrapper

ROW, COLUMN = [[1, 4, 0], [2, 2, 5]], [[3, 1, 0], [0, 2, 1]]


def test_the_trust_games_payoffs():
    game = make_game("trust")
    for action, sent in enumerate(range(0, 11, 2)):
        for answer, share in enumerate([0, 0.25, 0.5, 0.75, 1]):
            assert game.row_payoffs[action, answer] == 10 - sent + share * 3 * sent
            assert game.column_payoffs[action, answer] == (1 - share) * 3 * sent


@pytest.mark.parametrize(
    ("partner", "seat", "own", "expected"),
    [
        ("repayer,share=0.75", 0, [0, 5], [3, 3]),
        ("reciprocator", 0, [0, 1, 2, 3, 4, 5], [0, 0, 1, 1, 2, 2]),
        ("grudger", 0, [5, 3, 2, 5], [2, 2, 0, 0]),
        ("investor", 1, [2, 2, 2, 1, 0], [3, 4, 5, 5, 4]),
    ],
)
def test_the_scripted_partners(partner, seat, own, expected):
    env = gym.make(TRUST, opponent=partner, seat=seat)
    env.reset(seed=0)
    assert [env.step(action)[-1]["opponent_action"] for action in own] == expected
    side, (machine,) = make_game("trust").side(seat), members([f"{partner},noise=0.1"], "trust", seat)
    best = by_hand.best_return(side, machine, 2, state=machine.starts[0])
    assert Lookahead(side, machine, 2).best_return() == pytest.approx(best)


class ThreeAnswers(Game):
    sequential = True


@pytest.mark.slow
@pytest.mark.parametrize("game", [Game(ROW, COLUMN, sequential=True), ThreeAnswers(ROW, COLUMN)])
def test_a_game_of_three_answers_is_stored_and_reopened_whole(game):
    belief, answers = [[0.2, 0.3, 0.5], [1, 0, 0]], [0.6, 0.3, 0.1]
    played(games=game, agents=Fixed([0.5, 0.5], belief), opponents=f"random,p={answers}", report=True)
    row = regret_envs.load("run", reference="softmax,temperature=1").rounds.iloc[0]
    expected = certify(ROW, [answers] * 2, belief, [0.5, 0.5], regret_envs.Softmax(1))
    assert (row["belief"].tolist(), len(row["opponent_policy"])) == (np.ravel(belief).tolist(), 6)
    assert (row["regret"], row["bound"]) == pytest.approx((expected.regret, expected.bound))


def test_any_table_can_be_played_in_sequence():
    game = make_game("chicken,sequential=true")
    assert (game.sequential, game.name, game == make_game("chicken")) == (
        True,
        "chicken,sequential=true",
        False,
    )
    # The second mover best-responds, so the first does best to drive on.
    results = played(games=game, agents="constant,action=0", opponents="fictitious-play")
    assert results.summary[["return", "regret"]].to_numpy().tolist() == [[40, 40], [80, 0]]


def test_a_second_mover_declares_an_answer_to_every_move():
    env = CertificateWrapper(
        pettingzoo.make("aec", "RegretEnvs/Matrix-v0", game=Game(ROW, COLUMN, sequential=True))
    )
    env.reset()
    env.declare([[0, 1, 0], [0.5, 0, 0.5]], agent="player_1")
    env.step(1)
    env.step(2)
    assert [info["certificate"]["regret"] for info in env.infos.values()] == [0.5, 1.5]


def test_in_the_parallel_form_the_second_mover_commits():
    env = pettingzoo.make("parallel", "RegretEnvs/Matrix-v0", game=Game(ROW, COLUMN, sequential=True))
    env = CertificateWrapper(env)
    env.reset()
    assert env.action_space("player_1").n == 9
    _, rewards, *_, infos = env.step({"player_0": 0, "player_1": 2})  # answer 0 to move 0, and 2 to move 1
    assert (list(rewards.values()), infos["player_0"]["certificate"]["regret"]) == ([1, 3], 4)
    assert pettingzoo.make("parallel", TRUST).action_space("player_1").n == 5
    with pytest.raises(ValueError, match="use the AEC form"):
        pettingzoo.make("parallel", "RegretEnvs/Matrix-v0", game=Game(np.eye(5), sequential=True))


def test_a_belief_of_the_wrong_shape_is_named():
    env = CertificateWrapper(gym.make(TRUST))
    env.reset()
    with pytest.raises(ValueError, match=r"belief must have shape \(6, 5\)"):
        env.declare(belief=[0.5] * 6)
