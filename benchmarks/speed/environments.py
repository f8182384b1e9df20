"""Steps of our environments against those of peers that certify nothing."""

import time
from collections.abc import Callable, Iterator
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
PUBLIC_GOODS = "RegretEnvs/PublicGoods-v0"
EIGHT = ["all-c", "all-d", "tft", "grim", "wsls", "alternator", "random,p=0.25", "random,p=0.75"]
MOVES = np.random.default_rng(0).integers(2, size=ROUNDS).tolist()


def measure() -> Iterator[str]:
    yield compare("single, bare / OpenSpiel rl_environment", single(PD, False), open_spiel(), 4)
    yield compare("single, every field / the same", single(PD, True), open_spiel(), 1.8)
    yield compare("single, bound=False / the same", single(PD, True, bound=False), open_spiel(), 2.5)
    yield compare("single Ultimatum, bare / the same", single(ULTIMATUM, False), open_spiel())
    yield compare("single Ultimatum, every field / the same", single(ULTIMATUM, True), open_spiel())
    yield compare("single, bare / OpenSpiel's C++ state loop", single(PD, False), open_spiel_states())
    yield compare("parallel, both certified / PettingZoo rps", parallel(PD), rock_paper_scissors(), 3)
    against_cart_pole: list[tuple[str, Callable[[], Work], float | None]] = [
        ("bare", lambda: vector(PD, False), 6),
        ("one seat, bound=False", lambda: vector(PD, True, bound=False), 3),
        ("both seats, bound=False", lambda: both_seats(PD, bound=False), 1.5),
        ("1,000 tables, avoidable, values", many_tables, 0.7),
        ("the same, with reactions", lambda: many_tables(reacts=True), None),
        ("one seat, every field", lambda: vector(PD, True), 2),
        ("both seats, every field", lambda: both_seats(PD), 0.9),
        ("one seat, and confidence", lambda: vector(PD, True, confidence=0.95), None),
        (
            "public goods, every field",
            lambda: vector(PUBLIC_GOODS, True, {"opponent": "matcher,noise=0.1"}),
            0.4,
        ),
        ("Ultimatum, bare", lambda: vector(ULTIMATUM, False), None),
        ("Ultimatum, every field", lambda: vector(ULTIMATUM, True), 0.4),
    ]
    for name, ours, target in against_cart_pole:
        yield compare(f"4,096, {name} / vector CartPole", ours(), vector("CartPole-v1", False), target)
    pooled = partial(vector, PD, True, {"opponent": EIGHT})
    yield compare(
        "4,096, avoidable / lookahead, against the eight", pooled(avoidable=True), pooled(lookahead=True), 0.8
    )
    yield limit("building the eight's states of knowledge", _seconds_to_build(), "s", 1)


def single(env_id: str, certified: bool, **certificates: Any) -> Work:
    env: Any = gym.make(env_id)
    env = CertificateWrapper(env, **certificates) if certified else env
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


def vector(
    env_id: str, certified: bool, rules: Any = None, reacts: bool = False, **certificates: Any
) -> Work:
    envs: Any = gym.make_vec(env_id, SLOTS, "vector_entry_point", **rules or {})
    envs = CertificateWrapper(envs, **certificates) if certified else envs
    rng = np.random.default_rng(0)
    actions = int(envs.single_action_space.n)
    policy = rng.dirichlet([5] * actions, SLOTS)
    belief = rng.dirichlet([5] * envs.unwrapped.side.belief_shape[0], SLOTS) if certified else None
    reaction = rng.dirichlet([5, 5], (SLOTS, 2)) if reacts else None
    moves = rng.integers(actions, size=(ROUNDS + 1, SLOTS))
    envs.reset(seed=0)

    def episodes() -> int:
        """For us one of these steps only resets, and is not counted. For CartPole all are."""
        for chosen in moves:
            if certified:
                envs.declare(policy, belief, reaction)
            envs.step(chosen)
        return SLOTS * (ROUNDS + (env_id == "CartPole-v1"))

    return episodes


def many_tables(reacts: bool = False) -> Work:
    rules = {"game": "generated,count=1000", "opponent": EIGHT, "observe_payoffs": True}
    return vector(PD, True, rules, reacts, avoidable=True, values=True, bound=False)


def both_seats(env_id: str, **certificates: Any) -> Work:
    envs: Any = CertificateWrapper(make_parallel_vec(env_id, SLOTS), **certificates)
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
