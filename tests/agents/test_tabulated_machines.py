"""A tabulated machine is used only on histories on which it is known to play as its policy does."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from support.common import PD

from regret_envs import Strategy, exploitability, run, tabulate
from regret_envs.agents import Decision, Guard, make_agent

DILEMMA, TIT_FOR_TAT = "prisoners-dilemma", Strategy([[1, 0], [0, 1]], [[[0, 1]], [[0, 1]]])


class Rule:
    """Defects where `defects(view)` holds."""

    def __init__(self, defects):
        self.defects = defects

    def act(self, view):
        return Decision(np.eye(2)[int(self.defects(view))])


def copies(view):
    return bool(view.history) and view.history[-1][1]


def is_contrite(view):
    """Tit-for-tat, but once it has defected without cause it cooperates for good."""
    causes = [0, *(other for _, other in view.history)]
    return causes[-1] and all(own <= cause for (own, _), cause in zip(view.history, causes, strict=False))


def machine(memory=3, **arguments):
    return tabulate(Rule(copies), DILEMMA, seat=1, memory=memory, **arguments)


def noisy():
    return machine().with_noise(0.1)


def policy_of_one():
    return make_agent(machine(), seat=1)


@pytest.mark.parametrize("memory", [1, 3])
@pytest.mark.parametrize("clock", [True, False])
def test_with_noise_it_is_right_after_every_slip(memory, clock):
    """Against all-d it defects with probability .1 in the first round, and .9 in the other 19."""
    slipping = machine(memory, clock=clock).with_noise(0.1)
    assert exploitability(DILEMMA, "all-d", slipping).returns == pytest.approx((31.2, 17.2))


@pytest.mark.parametrize("of", [f"python:{__name__}:machine", f"python:{__name__}:policy_of_one"])
def test_so_is_a_pool_with_noise(of):
    assert exploitability(DILEMMA, "all-d", f"pool,of=[{of}],noise=0.1").returns == pytest.approx(
        (31.2, 17.2)
    )


@pytest.mark.parametrize("noises", [(0, 0.2), (0.1, 0.2), (1, 0.2)])
def test_noise_upon_noise(noises):
    found, expected = (
        exploitability(DILEMMA, "wsls", each.with_noise(noises[0]).with_noise(noises[1])).returns
        for each in (machine(), TIT_FOR_TAT)
    )
    assert found == pytest.approx(expected)


@pytest.mark.slow
def test_under_a_guard_it_plays_as_its_policy_does(tmp_path):
    agents = {
        "machine": Guard(make_agent(tabulate(Rule(copies), DILEMMA, memory=3)), 0.5),
        "policy": Guard(Rule(copies), 0.5),
        "harsh machine": Guard(make_agent(tabulate(Rule(copies), DILEMMA, memory=3)), 0),
        "harsh policy": Guard(Rule(copies), 0),
    }
    rounds = run(games=DILEMMA, agents=agents, opponents="random", episodes=3, out=tmp_path).rounds
    played = [np.stack(rounds[rounds["agent"] == name]["policy"]).tolist() for name in agents]
    assert (played[0], played[2]) == (played[1], played[3])


def test_a_memory_that_suffices_only_without_slips_is_refused():
    short = tabulate(Rule(is_contrite), DILEMMA, memory=3)
    with pytest.raises(ValueError, match=r"once noise .* depends on more than the last 3 rounds"):
        short.with_noise(0.1)
    whole = tabulate(Rule(is_contrite), DILEMMA, rounds=6, memory=None).with_noise(0.1)
    by_hand = Strategy([[1, 0], [0, 1], [1, 0]], [[[0, 1], [2, 2]], [[0, 1], [0, 1]], [[2, 2], [2, 2]]])
    found, expected = (
        exploitability(DILEMMA, each, "random", 6).returns for each in (whole, by_hand.with_noise(0.1))
    )
    assert found == pytest.approx(expected)


def test_too_many_slips_are_refused():
    with pytest.raises(ValueError, match=r"once noise .* more than 50,000 states"):
        machine(None, rounds=11).with_noise(0.1)


def test_a_policy_that_has_changed_is_not_taken_for_the_old_one():
    old = tabulate(rule := Rule(copies), DILEMMA, memory=3)
    rule.defects = lambda view: True
    with pytest.raises(ValueError, match="has changed since"):
        old.with_noise(0.1)


def test_a_pickled_machine_has_no_policy_to_ask():
    small, large, slipping = pickle.loads(pickle.dumps([machine(1), machine(3), noisy()]))
    assert exploitability(DILEMMA, "all-d", slipping).returns == pytest.approx((31.2, 17.2))
    with pytest.raises(ValueError, match="tabulate the policy again"):
        large.with_noise(0.1)
    with pytest.warns(UserWarning, match="checked only after the moves that it makes"):
        assert exploitability(DILEMMA, "all-d", small.with_noise(0.1)).returns == pytest.approx((31.2, 17.2))


@pytest.mark.parametrize(
    "make",
    [
        machine,
        noisy,
        policy_of_one,
        lambda: pickle.loads(pickle.dumps(noisy())),
        lambda: ["tft", noisy()],
        lambda: f"python:{__name__}:machine",
        lambda: f"python:{__name__}:noisy",
        lambda: f"pool,of=[tft,python:{__name__}:machine]",
        lambda: f"pool,of=['pool,of=[python:{__name__}:machine]'],noise=0.1",
        lambda: f"guard,agent=python:{__name__}:machine,budget=1",
        lambda: Guard(policy_of_one(), 1),
    ],
)
def test_a_longer_episode_is_refused_however_the_machine_arrives(make):
    def play(rounds):
        env = gym.make(PD, opponent=opponent, rounds=rounds)
        env.reset()
        return env.step(0)

    opponent = make()
    assert play(20)[1] in (0, 3)
    with pytest.raises(ValueError, match="tabulated for 20 rounds, and cannot play 30"):
        play(30)


@pytest.mark.parametrize(
    ("defects", "clock"),
    [
        (lambda view: view.round == view.rounds - 1, False),
        (lambda view: view.round > 40 and view.history[-9][1], True),
    ],
)
def test_the_late_rounds_are_checked_too(defects, clock):
    with pytest.raises(ValueError, match="depends on more than"):
        tabulate(Rule(defects), DILEMMA, rounds=100, clock=clock)


@pytest.mark.parametrize(
    ("game", "swaps", "options"),
    [
        ("chicken", False, {}),
        (DILEMMA, True, {}),
        (DILEMMA, False, {"rounds": 5}),
        (DILEMMA, False, {"continuation": 0.9}),
    ],
)
def test_a_machine_that_plays_elsewhere_says_so(game, swaps, options, recwarn):
    pair = "all-c", pickle.loads(pickle.dumps(machine(memory=1).with_noise(0.1)))
    exploitability(DILEMMA, *pair)
    assert not recwarn
    with pytest.warns(UserWarning, match=f"tabulated for seat 1 of {DILEMMA} over 20 rounds, and plays"):
        exploitability(game, *pair[:: -1 if swaps else 1], **options)
