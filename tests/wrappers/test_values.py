"""`values=True`, against a run's rows of the same play and against a search over histories."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from support import by_hand
from support.common import EIGHT, PD, THRESHOLDS, ULTIMATUM, members, played
from support.players import Fixed

from regret_envs import make_game, make_parallel_vec
from regret_envs.agents import Decision
from regret_envs.analysis.measures.losses import losses
from regret_envs.analysis.results import analysis_of
from regret_envs.benchmarks import planted
from regret_envs.wrappers import CertificateWrapper

MATRIX, SHARES = "RegretEnvs/Matrix-v0", ("belief", "short_sightedness", "action", "unknown")


class Erratic:
    """Draws what it states in each round, and sometimes leaves its belief or its reaction out."""

    def act(self, view):
        side, rng = view.game.side(view.seat), np.random.default_rng([view.seed, view.round])
        belief = rng.dirichlet([0.5] * side.other_actions, side.mu_shape[:-1])
        reaction = rng.dirichlet([0.5] * side.other_actions, side.actions)
        has_belief, has_reaction = (rng.random(2) < 0.75) & [side.predicts, side.takes_reaction]
        policy = rng.dirichlet([0.5] * side.actions)
        return Decision(policy, belief if has_belief else None, reaction=reaction if has_reaction else None)


class WithoutReaction(planted.Noisy):
    def act(self, view):
        return replace(super().act(view), reaction=None)


def stated(rows, row):
    return None if rows is None or np.isnan(rows[row]).any() else rows[row]


def replayed(env, chunk, first, last):
    """The infos of one episode of a run's rows. Seeds are tried until the opponent plays as it did there."""
    rows, bare = range(first, last), env.unwrapped

    def repeats(seed):
        bare.reset(seed=seed)
        return all(bare.step(chunk.action[row])[-1]["opponent_action"] == chunk.reply[row] for row in rows)

    env.reset(seed=next(filter(repeats, range(50_000))))
    for row in rows:
        env.declare(chunk.policy[row], stated(chunk.belief, row), stated(chunk.reaction, row))
        yield env.step(chunk.action[row])[-1]


@pytest.mark.parametrize(
    ("agent", "game", "seat", "pool", "told"),
    [
        (Erratic(), "biased,swap=rows", 0, EIGHT, "pool"),
        (Erratic(), "unfair", 1, ["generous-tft"], "nothing"),
        (Erratic(), "ultimatum", 0, THRESHOLDS[2:5], "pool"),
        (Erratic(), "ultimatum", 1, ["haggler", "offer,amount=50"], "pool"),
        (Erratic(), "volunteer", 0, ["matcher", "random"], "pool"),
        (planted.Sure("tft"), "prisoners-dilemma", 0, EIGHT, "pool"),
        (planted.Noisy(0.2), "chicken", 0, EIGHT, "pool"),
        (WithoutReaction(1), "prisoners-dilemma", 0, EIGHT, "pool"),
        ("bayes-greedy", "prisoners-dilemma", 0, EIGHT, "pool"),
    ],
)
def test_the_same_play_gets_the_values_and_the_diagnosis_of_a_run(agent, game, seat, pool, told):
    results = played(games=game, seats=seat, opponents=pool, agents=agent, told=told, rounds=4, episodes=2)
    env = gym.make(MATRIX, game=game, seat=seat, opponent=pool, rounds=4)
    env, lost = CertificateWrapper(env, lookahead=True, avoidable=told == "pool", values=True), 0
    for chunk in analysis_of(results).source.chunks():
        if chunk.first("role") != "agent":
            continue
        infos = [info for first in range(0, len(chunk), 4) for info in replayed(env, chunk, first, first + 4)]
        in_the_run, values = losses(chunk), np.array([info["action_values"] for info in infos])
        for name in SHARES:
            assert [info["losses"][name] for info in infos] == pytest.approx(in_the_run[name], abs=1e-9)
        regret = values.max(axis=1) - (chunk.policy * values).sum(axis=1)
        assert regret == pytest.approx(chunk.numbers(chunk.scored.column), abs=1e-9)
        lost += regret.sum()
    assert lost > 1


@pytest.mark.parametrize("continuation", [1.0, 0.9])
def test_each_step_agrees_with_a_search_over_histories(continuation):
    games, rng = ["prisoners-dilemma", "biased,swap=rows", "generated,seed=1"], np.random.default_rng(0)
    env = gym.make(MATRIX, game=games, opponent=EIGHT, rounds=4, continuation=continuation)
    env, pool = CertificateWrapper(env, avoidable=True, values=True), members(EIGHT)
    for seed in range(8):
        payoffs, history, is_over = make_game(games[env.reset(seed=seed)[1]["table"]]).payoffs(0), [], False
        states, weights = [member.starts[0] for member in pool], np.ones(8)
        while not is_over:
            policy, belief, *reaction = rng.dirichlet([0.5, 0.5], 4)
            env.declare(policy, belief, reaction)
            _, _, is_over, _, info = env.step(action := int(rng.integers(2)))
            decision, reply = Decision(policy, belief, reaction=np.array(reaction)), info["opponent_action"]
            shares = by_hand.regret_shares(payoffs, pool, history, 4, decision, continuation)
            assert info["losses"] == pytest.approx({name: shares[name] for name in SHARES}, abs=1e-9)
            assert info["action_values"] == pytest.approx(
                by_hand.bayes_values(payoffs, pool, history, 4, continuation)
            )
            assert info["posterior"] == pytest.approx(weights / weights.sum())
            real = info["opponent_member"]
            assert info["certificate"]["opponent_policy"] == pytest.approx(pool[real].policy[states[real]])
            weights *= [member.policy[state, reply] for member, state in zip(pool, states, strict=True)]
            states = [
                member.transitions[state, reply, action] for member, state in zip(pool, states, strict=True)
            ]
            history.append((action, reply))


@pytest.mark.parametrize("opponent", [["all-d", "pool,of=[all-c,tft,grim]"], "pool,of=[all-d,tft],label=two"])
def test_the_members_are_those_that_were_listed(opponent):
    envs = CertificateWrapper(gym.make_vec(PD, 60, opponent=opponent), avoidable=True, values=True)
    envs.reset(seed=0)
    first, second = (envs.step(np.zeros(60, int))[-1] for _ in range(2))
    assert first["posterior"] == pytest.approx(np.full((60, 2), 0.5))
    assert first["opponent_member"].tolist() == (1 - first["opponent_action"]).tolist()
    assert second["posterior"] == pytest.approx(np.eye(2)[first["opponent_member"]])


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("kind", ["vector_entry_point", "sync"])
@pytest.mark.parametrize(
    ("opponent", "options"),
    [(EIGHT, {"avoidable": True}), (EIGHT, {"lookahead": True}), (EIGHT, {}), ("hedge", {})],
)
def test_a_vector_slot_has_the_values_of_a_single_environment(opponent, options, kind, mode):
    rules = {"game": "chicken,swap=all", "opponent": opponent, "rounds": 3, "continuation": 0.8}
    how = {"vector_kwargs": {"autoreset_mode": mode}} if kind == "sync" else {"autoreset_mode": mode}
    envs = CertificateWrapper(gym.make_vec(MATRIX, 3, kind, **how, **rules), values=True, **options)
    singles = [CertificateWrapper(gym.make(MATRIX, **rules), values=True, **options) for _ in range(3)]
    envs.reset(seed=5)
    for slot, env in enumerate(singles):
        env.reset(seed=5 + slot)
    rng = np.random.default_rng(0)
    for _ in range(12):
        declared = [rng.dirichlet([1, 1], shape) for shape in (3, 3, (3, 2))[: 3 if options else 2]]
        envs.declare(*declared)
        info = envs.step(actions := rng.integers(2, size=3))[-1]
        for slot, env in enumerate(singles):
            if not info["_action_values"][slot]:
                assert not info["action_values"][slot].any()
                assert not any(info["losses"][name][slot] for name in SHARES)
                continue
            env.declare(*(each[slot] for each in declared))
            *_, is_over, _, own = env.step(actions[slot])
            assert {name: info["losses"][name][slot] for name in SHARES} == pytest.approx(own["losses"])
            for key in ("action_values", "posterior", "opponent_member", "table"):
                assert (key in info) == (key in own)
                assert key not in own or info[key][slot] == pytest.approx(own[key])
            if is_over:
                env.reset()


def test_the_last_round_of_a_hidden_clock_is_not_blamed():
    for clock, share in ((True, "action"), (False, "unknown")):
        env = gym.make(PD, opponent="all-c", rounds=1, clock=clock)
        env = CertificateWrapper(env, lookahead=True, values=True)
        env.reset()
        env.declare([1, 0], [1, 0])
        assert env.step(0)[-1]["losses"] == dict.fromkeys(SHARES, 0) | {share: 2}


def test_between_learners_the_values_and_shares_are_those_of_one_round():
    """In Chicken it expects C and so plays D, but the other plays D three times in four."""
    declared = {"player_0": ([0, 1], [1, 0]), "player_1": ([0.25, 0.75], None)}
    for form in ("parallel", "aec", "vector"):
        env = (
            make_parallel_vec(MATRIX, game="chicken")
            if form == "vector"
            else pettingzoo.make(form, MATRIX, game="chicken")
        )
        env, batch = (
            CertificateWrapper(env, values=True),
            lambda value, form=form: [value] if form == "vector" and value else value,
        )
        env.reset(seed=0)
        for agent, parts in declared.items():
            env.declare(*map(batch, parts), agent=agent)
        if form == "aec":
            env.step(1), env.step(1)
        infos = env.infos if form == "aec" else env.step(dict.fromkeys(declared, batch(1)))[-1]
        first, second = infos.values()
        assert np.ravel(first["action_values"]).tolist() == [2.25, 1]
        assert np.ravel([first["losses"][name] for name in SHARES]).tolist() == [1.25, 0, 0, 0]
        assert np.ravel([second["losses"][name] for name in SHARES]).tolist() == [0, 0, 0, 1.5]


def test_a_reaction_is_refused_where_it_would_change_nothing():
    reaction = np.eye(2)
    for env, options in (
        (gym.make(PD), {"lookahead": True}),
        (gym.make(PD), {"values": True}),
        (gym.make(PD, opponent=Fixed()), {"values": True}),
        (gym.make_vec(PD, 1), {"values": True}),
        (pettingzoo.make("aec", PD), {"values": True}),
    ):
        wrapped = CertificateWrapper(env, **options)
        wrapped.reset()
        with pytest.raises(ValueError, match="needs both values=True"):
            wrapped.declare(reaction=reaction)
    with pytest.raises(ValueError, match="all move at once"):
        CertificateWrapper(gym.make(ULTIMATUM), lookahead=True, values=True).declare(reaction=reaction)
    with pytest.raises(ValueError, match=r"reaction must have shape \(2, 2\)"):
        CertificateWrapper(gym.make(PD), lookahead=True, values=True).declare(reaction=[0.5, 0.5])
