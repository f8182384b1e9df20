"""Certified Leduc poker against peers that certify nothing. Every rate counts the moves of both players."""

from collections.abc import Iterator
from random import Random
from typing import Any

import gymnasium as gym
import numpy as np
import pyspiel
from open_spiel.python import rl_environment

from regret_envs import exploitability, make_game, tabulate
from regret_envs.wrappers import CertificateWrapper

from .timing import Work, compare

LEDUC, SOURCE, SLOTS = "RegretEnvs/LeducPoker-v0", "leduc_poker(suit_isomorphism=True)", 4096
_HANDS, _STEPS = 100, 30


def measure() -> Iterator[str]:
    yield compare("Leduc, single, certified / OpenSpiel rl_environment", single(), open_spiel(), 1.5)
    yield compare("Leduc, exploitability / OpenSpiel's C++ nash_conv", *nash_convs(), 5)


def _stated(game: Any, rng: np.random.Generator) -> tuple[Any, Any, Any]:
    """A uniform policy, a uniform belief, and an action drawn from that policy."""
    legal, hidden = game.action_masks(), game.hidden_masks()
    policy, belief = (mask / mask.sum(axis=-1, keepdims=True) for mask in (legal, hidden))
    return policy, belief, (rng.random(legal.shape) * legal).argmax(axis=-1)


def _moves_in(game: Any, histories: Any) -> int:
    return int(game.game.tree.turns_taken[:2, histories].sum())


def single() -> Work:
    """The hands are played once, and then replayed, so that no time goes to choosing."""
    env: Any = CertificateWrapper(gym.make(LEDUC))
    rng, hands, moves = np.random.default_rng(0), [list[Any]() for _ in range(_HANDS)], 0
    for number, steps in enumerate(hands):
        env.reset(seed=None if number else 0)
        while not env.unwrapped.episode.over:
            policy, belief, action = _stated(env.unwrapped, rng)
            steps.append((policy, belief, int(action)))
            env.step(action)
        moves += _moves_in(env.unwrapped, env.unwrapped.history)

    def replay() -> int:
        for number, steps in enumerate(hands):
            env.reset(seed=None if number else 0)
            for policy, belief, action in steps:
                env.declare(policy, belief)
                env.step(action)
        return moves

    return replay


def slots() -> Work:
    """As `single`. The steps that only reset, and the hands that are left unfinished, count for nothing."""
    envs: Any = CertificateWrapper(gym.make_vec(LEDUC, SLOTS))
    rng, steps, moves = np.random.default_rng(0), [], 0
    envs.reset(seed=0)
    for _ in range(_STEPS):
        steps.append(_stated(envs.unwrapped, rng))
        ended = envs.step(steps[-1][2])[2]
        moves += _moves_in(envs.unwrapped, envs.unwrapped.history[ended])

    def replay() -> int:
        envs.reset(seed=0)
        for policy, belief, actions in steps:
            envs.declare(policy, belief)
            envs.step(actions)
        return moves

    return replay


def open_spiel() -> Work:
    env, choice = rl_environment.Environment(pyspiel.load_game(SOURCE)), Random(0).choice

    def hands() -> int:
        moves = 0
        for _ in range(_HANDS):
            step = env.reset()
            while not step.last():
                seen = step.observations
                step, moves = env.step([choice(seen["legal_actions"][seen["current_player"]])]), moves + 1
        return moves

    return hands


def nash_convs() -> tuple[Work, Work]:
    game: Any = make_game("leduc-poker")
    pair = [tabulate(spec, game, seat) for seat, spec in enumerate(["honest,noise=0.1", "bluffer,noise=0.1"])]
    first, second = pair
    table = {
        known: [(int(action), chances[action]) for action in np.flatnonzero(legal)]
        for side, strategy in zip(game.kind.sides, pair, strict=True)
        for known, chances, legal in zip(side.information, strategy.policy, side.legal, strict=True)
    }
    spiel, policy = pyspiel.load_game(SOURCE), pyspiel.TabularPolicy(table)

    def ours() -> int:
        exploitability("leduc-poker", first, second)  # by name, so that nothing is kept from the call before
        return 1

    def theirs() -> int:
        pyspiel.nash_conv(spiel, policy)
        return 1

    assert abs(exploitability(game, first, second).nash_conv - pyspiel.nash_conv(spiel, policy)) < 1e-9
    return ours, theirs
