"""Steps of our environments against those of peers that certify nothing."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
import pettingzoo
import pyspiel
from open_spiel.python import rl_environment

from regret_envs import Strategy, make_game, make_parallel_vec
from regret_envs.games.knowledge import _explored
from regret_envs.policy import Setting
from regret_envs.specs.build import build_player
from regret_envs.wrappers import CertificateWrapper

from .timing import Work, compare, limit

PD, ULTIMATUM, ROUNDS, SLOTS = "RegretEnvs/PrisonersDilemma-v0", "RegretEnvs/Ultimatum-v0", 20, 4096
EIGHT = ["all-c", "all-d", "tft", "grim", "wsls", "alternator", "random,p=0.25", "random,p=0.75"]
MOVES = np.random.default_rng(0).integers(2, size=ROUNDS).tolist()


def measure() -> Iterator[str]:
    yield compare("single, bare / OpenSpiel rl_environment", single(PD, False), open_spiel(), 4)
    yield compare("single, certified / the same", single(PD, True), open_spiel(), 1.5)
    yield compare("single, bare / OpenSpiel's C++ state loop", single(PD, False), open_spiel_states())
    yield compare("parallel, both certified / PettingZoo rps", parallel(PD), rock_paper_scissors(), 3)
    yield compare("4,096, bare / vector CartPole", vector(PD, False), vector("CartPole-v1", False), 6)
    yield compare("4,096, certified / the same", vector(PD, True), vector("CartPole-v1", False), 2)
    yield compare("4,096, both seats certified / the same", both_seats(PD), vector("CartPole-v1", False), 0.9)
    public_goods = vector("RegretEnvs/PublicGoods-v0", True, "matcher,noise=0.1")
    yield compare(
        "public goods, 4,096, certified / the same", public_goods, vector("CartPole-v1", False), 0.4
    )
    pooled = partial(vector, PD, True, EIGHT)
    yield compare(
        "4,096, avoidable / lookahead, against the eight", pooled(avoidable=True), pooled(lookahead=True), 0.8
    )
    yield limit("building the eight's states of knowledge", _seconds_to_build(), "s", 1)
    for certified, name in enumerate(("bare", "certified")):
        yield compare(
            f"Ultimatum, single, {name} / OpenSpiel", single(ULTIMATUM, bool(certified)), open_spiel()
        )
        ours = vector(ULTIMATUM, bool(certified))
        target = 0.4 if certified else None
        yield compare(
            f"Ultimatum, 4,096, {name} / vector CartPole", ours, vector("CartPole-v1", False), target
        )


def single(env_id: str, certified: bool) -> Work:
    env: Any = gym.make(env_id)
    env = CertificateWrapper(env) if certified else env
    policy, belief = np.random.default_rng(0).dirichlet([5] * int(env.action_space.n), 2)
    env.reset(seed=0)

    def episode() -> int:
        env.reset()
        for move in MOVES:
            if certified:
                env.declare(policy, belief)
            env.step(move)
        return ROUNDS

    return episode


def _seconds_to_build() -> float:
    pool = build_player(EIGHT, Setting(make_game("prisoners-dilemma"), 1, ROUNDS))
    assert isinstance(pool, Strategy)
    start = time.perf_counter()
    _explored.__wrapped__(pool, ROUNDS)
    return time.perf_counter() - start


def vector(env_id: str, certified: bool, opponent: Any = None, **certificates: Any) -> Work:
    envs: Any = gym.make_vec(
        env_id, SLOTS, "vector_entry_point", **{"opponent": opponent} if opponent else {}
    )
    envs = CertificateWrapper(envs, **certificates) if certified else envs
    rng = np.random.default_rng(0)
    actions = int(envs.single_action_space.n)
    policy = rng.dirichlet([5] * actions, SLOTS)
    belief = rng.dirichlet([5] * envs.unwrapped.side.belief_shape[0], SLOTS) if certified else None
    moves = rng.integers(actions, size=(ROUNDS + 1, SLOTS))
    envs.reset(seed=0)

    def episodes() -> int:
        """For us one of these steps only resets, and is not counted. For CartPole all are."""
        for chosen in moves:
            if certified:
                envs.declare(policy, belief)
            envs.step(chosen)
        return SLOTS * (ROUNDS + (env_id == "CartPole-v1"))

    return episodes


def both_seats(env_id: str) -> Work:
    envs: Any = CertificateWrapper(make_parallel_vec(env_id, SLOTS))
    rng = np.random.default_rng(0)
    declared = dict(zip(envs.possible_agents, rng.dirichlet([5, 5], (2, 2, SLOTS)), strict=True))
    moves = [dict(zip(declared, pair, strict=True)) for pair in rng.integers(2, size=(ROUNDS + 1, 2, SLOTS))]
    envs.reset(seed=0)

    def episodes() -> int:
        """Counts rounds, each of which has two certificates."""
        for chosen in moves:
            for agent, (policy, belief) in declared.items():
                envs.declare(policy, belief, agent=agent)
            envs.step(chosen)
        return SLOTS * ROUNDS

    return episodes


def parallel(env_id: str) -> Work:
    env: Any = CertificateWrapper(pettingzoo.make("parallel", env_id))
    policy, belief = np.random.default_rng(0).dirichlet([5, 5], 2)

    def episode() -> int:
        env.reset()
        for move in MOVES:
            env.declare(policy, belief, agent="player_0")
            env.declare(belief, policy, agent="player_1")
            env.step({"player_0": move, "player_1": 1 - move})
        return ROUNDS

    return episode


def rock_paper_scissors() -> Work:
    env = pettingzoo.make("parallel", "classic/rps-v2", max_cycles=ROUNDS)

    def episode() -> int:
        env.reset()
        for move in MOVES:
            env.step({"player_0": move, "player_1": 1 - move})
        return ROUNDS

    return episode


def _repeated_dilemma() -> Any:
    return pyspiel.create_repeated_game("matrix_pd", {"num_repetitions": ROUNDS})


def open_spiel() -> Work:
    env = rl_environment.Environment(_repeated_dilemma())

    def episode() -> int:
        env.reset()
        for move in MOVES:
            env.step([move, 1 - move])
        return ROUNDS

    return episode


def open_spiel_states() -> Work:
    game = _repeated_dilemma()

    def episode() -> int:
        state = game.new_initial_state()
        for move in MOVES:
            state.apply_actions([move, 1 - move])
            state.observation_tensor(0), state.rewards()
        return ROUNDS

    return episode
