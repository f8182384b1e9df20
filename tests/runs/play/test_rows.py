import dataclasses

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from support.common import played, stored_rows
from support.players import BlackBox, Fixed

import regret_envs
from regret_envs import certify, make_game
from regret_envs.agents import Decision
from regret_envs.certificate.fields import NEED_A_BELIEF
from regret_envs.wrappers import CertificateWrapper


@pytest.mark.parametrize(
    ("game", "agent", "opponent", "seat"),
    [
        ("unfair", "fictitious-play", "generous-tft", 1),
        ("chicken", "wsls,noise=0.2", "pool,of=[grim,random]", 0),
        ("ultimatum", "thompson", "human", 0),
        ("ultimatum", "logistic", "haggler", 1),
        ("trust", "fictitious-play", "grudger,noise=0.2", 0),
        ("trust", "hedge", "investor,noise=0.2", 1),
        ("public-goods", "fictitious-play", "pool,of=[matcher,random]", 3),
        ("volunteer", "matcher,noise=0.2", "lineup,of=[random,trigger,matcher]", 0),
    ],
)
def test_a_run_plays_and_certifies_as_the_wrapped_environment_does(game, agent, opponent, seat):
    rules = {"rounds": 12, "continuation": 0.9}
    rows = played(
        games=game, agents=agent, opponents=opponent, seats=seat, seed=5, episodes=4, **rules
    ).rounds
    env = gym.make("RegretEnvs/Matrix-v0", game=game, opponent=opponent, seat=seat, **rules)
    env, over = CertificateWrapper(env, lookahead=True, confidence=0.95), True
    assert (rows.episode.nunique(), rows[["regret", "lookahead_regret"]].isna().sum().sum()) == (4, 0)
    for row in rows.to_dict("records"):
        assert over == (row["round"] == 0)
        if over:
            env.reset(seed=None if row["episode"] else 5)
        belief = row["belief"]
        env.declare(
            row["policy"], None if belief is None else belief.reshape(env.unwrapped.side.belief_shape)
        )
        _, reward, over, _, info = env.step(row["action"])
        assert (reward, info["opponent_action"]) == (row["reward"], row["opponent_action"])
        assert info["confidence_bound"] == pytest.approx(row["confidence_bound"])
        for prefix in ("", "lookahead_"):
            for name in (field.name for field in dataclasses.fields(regret_envs.Certificate)):
                if belief is not None or name not in NEED_A_BELIEF:
                    assert info[f"{prefix}certificate"][name] == pytest.approx(row[prefix + name], abs=1e-9)


def test_the_compiled_loop_and_the_policy_loop_give_the_same_rows():
    settings = {"opponents": "stochastic-wsls", "continuation": 0.9, "episodes": 30}
    machine = played("a", agents={"x": "random,p=0.25"}, **settings).rounds
    pd.testing.assert_frame_equal(machine, played("b", agents={"x": Fixed([0.25, 0.75])}, **settings).rounds)


@pytest.mark.slow
def test_rows_depend_on_neither_the_grid_nor_the_workers():
    grid = {"games": ["chicken", "biased"], "opponents": ["random", "hedge"], "episodes": 6}
    played("alone", agents="regret-matching", **grid | {"games": "biased"})
    played("here", agents=["tft", "regret-matching", BlackBox()], **grid)
    played("spread", agents=[BlackBox(), "regret-matching", "tft"], jobs=2, **grid)
    pd.testing.assert_frame_equal(stored_rows("here"), stored_rows("spread"))
    subset = stored_rows("here").query(
        "game == 'biased' and (agent == 'regret-matching' or opponent == 'regret-matching')"
    )
    pd.testing.assert_frame_equal(stored_rows("alone"), subset.reset_index(drop=True))


def test_what_is_not_known_is_null():
    played(agents="hedge", opponents=BlackBox())
    learner, box = (rows for _, rows in stored_rows("run").groupby("seat"))
    assert (
        learner[["belief", "opponent_policy", "prediction_error", "belief_regret", "lookahead_regret"]]
        .isna()
        .all()
        .all()
    )
    assert box.policy.isna().all()
    assert box.action.tolist() == [round % 3 == 2 for round in range(20)] * 2
    assert box.has_opponent_policy.all()
    assert (set(learner.role), set(box.role)) == ({"agent"}, {"opponent"})


def test_a_policy_that_responds_is_asked_about_every_offer():
    class Fair:
        def act(self, view):
            return Decision([1 - view.offer / 10, view.offer / 10], info={"calls": 1})

    rows = played(games="ultimatum", agents="offer,amount=40", opponents=Fair()).rounds
    proposer, responder = (rows[rows.seat == seat].iloc[0] for seat in (0, 1))
    assert proposer.opponent_policy == pytest.approx(np.arange(11) / 10)
    assert (proposer.regret, responder.regret, responder.calls) == pytest.approx((1, 24, 11))


def test_one_object_in_both_seats_keeps_two_memories():
    box = BlackBox()
    rows = regret_envs.tournament(games="chicken", agents=box, episodes=2, out="run", report=False).rounds
    assert rows.action.tolist() == [round % 3 == 2 for round in range(20)] * 4


def test_a_tournament_certifies_every_pairing_from_both_seats():
    results = regret_envs.tournament(
        games="unfair", agents=["tft", "all-d", "hedge"], episodes=2, out="run", report=False
    )
    assert len(results.summary) == 3 * 3 * 2
    assert not results.summary.informed.any()
    for row in results.rounds.sample(30, random_state=0).itertuples():
        assert row.regret == pytest.approx(
            certify(make_game("unfair").payoffs(row.seat), row.opponent_policy, None, row.policy).regret
        )


@pytest.mark.parametrize("agent", ["all-d", Fixed([0, 1])])
@pytest.mark.slow
def test_an_episode_longer_than_a_chunk(agent):
    row = played(agents=agent, opponents="tft", rounds=70_000, episodes=1).summary.iloc[0]
    assert (row["episodes"], row["return"], row["lookahead_regret"]) == (1, 70_004, 3 * 70_000 + 2 - 70_004)
