from itertools import product

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from support.common import PUBLIC_GOODS, VOLUNTEER, members
from support.players import Fixed

from regret_envs import DoesNotFit, GroupGame, Strategy, make_game
from regret_envs.games.groups import as_one_opponent, trigger
from regret_envs.games.values import Lookahead
from regret_envs.policy import Setting
from regret_envs.specs.build import build_player
from regret_envs.wrappers import CertificateWrapper


def test_the_best_play_against_matchers():
    for gifts, total in (([2] * 8 + [0] * 2, 386), ([0] * 10, 338)):
        env = CertificateWrapper(gym.make(PUBLIC_GOODS, opponent="matcher", rounds=10), lookahead=True)
        env.reset(seed=0)
        steps = [env.step(gift) for gift in gifts]
        assert sum(step[1] for step in steps) == pytest.approx(total)
        assert steps[-1][-1]["certificate_totals"]["lookahead_regret"] == pytest.approx(386 - total, abs=1e-9)


def test_the_others_policies_are_convolved():
    chances = [[0.9, 0.1], [0.8, 0.2], [0.7, 0.3]]
    scripted = gym.make(
        VOLUNTEER, opponent="lineup,of=[" + ",".join(f'"random,p={p}"' for p in chances) + "]"
    )
    scripted.reset()
    payoffs, mu = scripted.unwrapped.situation()
    assert [*mu, *(payoffs @ mu)] == pytest.approx([0.504, 0.398, 0.092, 0.006, 4.96, 6])

    declared = CertificateWrapper(pettingzoo.make("parallel", VOLUNTEER))
    declared.reset()
    for agent, policy in zip(declared.agents, [[1, 0], *chances], strict=True):
        declared.declare(policy, agent=agent)
    certificate = declared.step(dict.fromkeys(declared.agents, 0))[-1]["player_0"]["certificate"]
    assert [*certificate["opponent_policy"], certificate["regret"]] == pytest.approx([*mu, 1.04])


def by_joint_actions(payoffs, others, states, rounds):
    """Expectimax over every joint action, with each member followed by itself."""
    values = np.zeros(len(payoffs))
    for own, moves in product(
        range(len(payoffs) * bool(rounds)), product(range(len(payoffs)), repeat=len(others))
    ):
        seated = list(zip(others, states, moves, strict=True))
        if chance := np.prod([member.policy[state, move] for member, state, move in seated]):
            later = [
                member.transitions[state, move, own + sum(moves) - move] for member, state, move in seated
            ]
            values[own] += chance * (
                payoffs[own, sum(moves)] + by_joint_actions(payoffs, others, later, rounds - 1)
            )
    return values.max()


@pytest.mark.parametrize(
    ("game", "lineup"),
    [
        ("public-goods,players=3,step=10,multiplier=2.4", ["matcher,noise=0.2", "trigger,share=0.5"]),
        ("public-goods,step=20,multiplier=3", ["matcher", "trigger,noise=0.1", "random"]),
        ("volunteer,players=3", ["cycle", "matcher,noise=0.3"]),
    ],
)
def test_lookahead_agrees_with_a_search_over_joint_actions(game, lineup):
    game = make_game(game)
    others = [build_player(spec, Setting(game, 1, 3)) for spec in lineup]
    (machine,) = members(["lineup,of=[" + ",".join(f'"{spec}"' for spec in lineup) + "]"], game)
    expected = by_joint_actions(game.payoffs(0), others, [member.starts[0] for member in others], 3)
    assert Lookahead(game.side(0), machine, 3).best_return() == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["parallel", "aec"])
def test_each_player_is_paid_by_the_rule(kind):
    env, gifts = pettingzoo.make(kind, PUBLIC_GOODS, players=5), [0, 1, 4, 2, 4]
    env.reset(seed=0)
    if kind == "parallel":
        _, rewards, *_, infos = env.step(dict(zip(env.agents, gifts, strict=True)))
    else:
        for gift in gifts:
            env.step(gift)
        rewards, infos = env.rewards, env.infos
    assert list(rewards.values()) == pytest.approx([20 - 5 * gift + 1.6 * 55 / 5 for gift in gifts])
    assert [info["opponent_action"] for info in infos.values()] == [11 - gift for gift in gifts]


def test_a_pool_is_of_whole_lineups():
    env = CertificateWrapper(
        gym.make(PUBLIC_GOODS, opponent=["matcher", "constant,action=0"]), avoidable=True
    )
    for seed in range(4):
        env.reset(seed=seed)
        first, second = (env.step(4)[-1]["avoidable_certificate"]["opponent_policy"] for _ in range(2))
        assert (first[[0, 12]].tolist(), second.max()) == ([0.5, 0.5], 1)


def test_every_seat_that_a_policy_plays_is_certified():
    lineup = 'lineup,of=[matcher,"python:support.players:Fixed,policy=[0.5,0.5]",fictitious-play]'
    env = CertificateWrapper(gym.make(VOLUNTEER, opponent=lineup, seat=1))
    env.reset(seed=0)
    env.declare([0.25, 0.75])
    info = env.step(1)[-1]
    others = info["opponent_certificates"]
    assert list(others) == ["player_2", "player_3"]
    assert info["certificate"]["opponent_policy"] == pytest.approx([0, 0.5, 0.5, 0])
    assert others["player_2"]["opponent_policy"] == pytest.approx([0, 0.25, 0.75, 0])
    assert others["player_2"]["regret"] == 2


def test_the_largest_group():
    env = CertificateWrapper(
        gym.make(PUBLIC_GOODS, players=100, opponent="matcher,noise=0.1"), lookahead=True
    )
    env.reset(seed=0)
    assert env.step(1)[-1]["certificate"]["regret"] == pytest.approx(5 * (1 - 1.6 / 100))
    crowd = CertificateWrapper(pettingzoo.make("parallel", VOLUNTEER, players=100))
    crowd.reset()
    assert crowd.step(dict.fromkeys(crowd.agents, 1))[-1]["player_99"]["certificate"]["regret"] == 4


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: GroupGame([[0, 1], [1, 0]], players=3), "a column for each sum.*is 3, not 2"),
        (lambda: make_game("public-goods,players=101"), "players must be a whole number from 2 to 100"),
        (lambda: make_game("public-goods,players=100,endowment=200,step=1"), "totals"),
        (lambda: make_game("volunteer,swap=rows"), "two players"),
        (lambda: make_game("volunteer,sequential=true"), "two players"),
        (
            lambda: gym.make(VOLUNTEER, opponent="lineup,of=[matcher]"),
            "the 3 other seats of volunteer, not 1",
        ),
        (lambda: gym.make(VOLUNTEER, opponent="tft"), "only simultaneous 2×2"),
        (lambda: gym.make(VOLUNTEER, opponent="random,p=0.1"), "a probability for each action"),
        (lambda: gym.make(VOLUNTEER, opponent=["matcher", Fixed()]), "only finite-state"),
        (lambda: gym.make(VOLUNTEER, seat=4), "seat must be"),
        (lambda: gym.make(VOLUNTEER, player=3), "did you mean players"),
        (
            lambda: gym.make(VOLUNTEER, opponent=Strategy([[0.5, 0.5]] * 2, [[[0], [1]]] * 2)),
            "only on the whole group's total",
        ),
    ],
)
def test_bad_input_is_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def test_a_group_strategy_fits_no_other_game():
    with pytest.raises(DoesNotFit, match="only in groups"):
        members(["matcher"])


@pytest.mark.parametrize(("share", "least_total"), [(1, 4), (0.5, 2)])
def test_a_trigger_falls_below_its_share_and_never_forgives(share, least_total):
    side = make_game("volunteer").side(0)
    machine = trigger(side, share=share).fitted(side)
    totals = np.add.outer(np.arange(2), np.arange(4))
    assert machine.policy.tolist() == [[0, 1], [1, 0]]
    assert machine.transitions.tolist() == [(totals < least_total).tolist(), np.ones((2, 4)).tolist()]


def test_each_member_of_a_group_draws_its_own_start():
    side = make_game("volunteer,players=3").side(0)
    either = Strategy([[1, 0], [0, 1]], [[[0]], [[1]]], [0, 1]).fitted(side)
    group = as_one_opponent([either, either], side)
    assert group.policy[group.starts].mean(axis=0).tolist() == [0.25, 0.5, 0.25]


def test_a_members_state_follows_the_move_that_it_really_makes():
    """It never volunteers in its first state, so where that move would lead is of no account."""
    side = make_game("volunteer,players=3").side(0)
    member = Strategy([[1, 0], [0, 1]], [[[1], [0]], [[1], [1]]]).fitted(side)
    group = as_one_opponent([member, member], side)
    assert group.policy[group.transitions[0, 0, 1]].tolist() == [0, 0, 1]
