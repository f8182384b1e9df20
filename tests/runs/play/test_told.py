import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from support.common import EIGHT, PD, members, played, view_after
from support.players import Fixed, Flaky

import regret_envs
from regret_envs.agents import ChatAgent, Guard, make_agent
from regret_envs.api.playing import PlannedRun
from regret_envs.report.words import baselines, caveats
from regret_envs.wrappers import CertificateWrapper

POOL = ["all-c", "tft", "random,p=0.25"]
MODEL = "openai:any,base_url=http://127.0.0.1:1/v1"  # only planned, never called


def planned(source="llm_vs_rl_v2", **overrides):
    return PlannedRun(source, overrides, out="run").runner._plan


@pytest.mark.slow
def test_blind_play_scores_nothing_on_the_suite():
    blind = ["tft", "wsls", "all-c", "all-d"]
    learners = ["fictitious-play", "hedge", "regret-matching"]
    results = regret_envs.run("llm_vs_rl_v2", agents=blind + learners, out="run", report=False)
    board = results.leaderboard.set_index("agent")
    assert ((board.score_low < 0) & (board.score_high > 0))[[*blind, "random"]].all()
    assert board.score["bayes-optimal"] == 1
    assert (len(board), (board.score_high - board.score_low).max() < 0.08) == (11, True)
    assert board.index[:4].tolist() == ["bayes-optimal", "bayes-greedy", "fictitious-play", "best-constant"]
    by_game = results.by_game.query("agent == 'bayes-optimal'")
    assert (by_game.score.tolist(), by_game.episodes.tolist()) == ([1] * 6, [64] * 5 + [16])
    assert results.summary.score.isna().all()


@pytest.mark.slow
def test_the_suite_keeps_its_name_only_with_its_cells_and_labels():
    plan = planned(agents=[MODEL])
    assert (plan.manifest.suite, len(plan.cells)) == ("llm-vs-rl-v2", 5 * 168)
    assert "labels=neutral" in plan.manifest.players[plan.cells[0].record.agent]
    assert planned(agents=[f"{MODEL},labels=game"], baselines=False).manifest.suite is None
    generated = planned(agents=["hedge"], games=["generated,seed=1,swap=all"])
    assert (generated.manifest.suite, len(generated.cells)) == (None, 5 * 32)


def test_model_options_reach_a_model_that_is_an_object():
    seen = []
    model = ChatAgent(
        lambda messages: seen.append(messages[0]["content"]) or "J", method="sampled", samples=1
    )
    agents = {"plain": model, "guarded": Guard(model, 9)}
    assert not len(played(agents=agents, rounds=1, model_options={"labels": "neutral"}).failures)
    assert seen
    assert all("You J, they F" in prompt for prompt in seen)
    with pytest.raises(ValueError, match="cannot set max_tokens"):
        played("other", agents=model, model_options={"max_tokens": 5})


def test_an_agent_sees_the_pool_that_it_is_told():
    class ConfidenceTracker(Fixed):
        def act(self, view):
            seen.append(view.pool)
            return self.decision

    seen = []
    played(
        agents=ConfidenceTracker(), opponents=POOL, told=["nothing", "pool", "opponent"], episodes=1, rounds=1
    )
    pool = members(POOL)
    assert seen == [None] * 3 + [pool] * 3 + [(member,) for member in pool]


def test_rows_are_certified_as_the_wrapper_certifies():
    rows = played(agents="fictitious-play", opponents=f"pool,of={json.dumps(POOL)}", told="opponent").rounds
    seed = (
        planned(None, games="prisoners-dilemma", agents="tft", opponents=rows.opponent[0], told="opponent")
        .cells[0]
        .seed
    )
    env = CertificateWrapper(gym.make(PD, opponent=POOL), avoidable=True)
    assert len(rows) == 40
    for row in rows.to_dict("records"):
        if row["round"] == 0:
            env.reset(seed=None if row["episode"] else seed)
        env.declare(row["policy"], row["belief"])
        certificate = env.step(row["action"])[-1]["avoidable_certificate"]
        for name in ("regret", "bound", "belief_regret", "cause"):
            assert row[f"avoidable_{name}"] == pytest.approx(certificate[name])
        assert np.stack(row["reaction"]).tolist() == [row["belief"].tolist()] * 2


def test_draws_depend_on_the_game_and_the_opponent_but_never_on_the_agent():
    opponents = ["random,label=a", "random,label=b"]
    rows = played(
        games=["chicken", "biased"], agents=["tft", "hedge"], opponents=opponents, told="pool"
    ).rounds
    moves = rows.groupby(["game", "opponent", "agent"]).opponent_action.agg(tuple)
    assert (moves.nunique(), moves.groupby(["game", "opponent"]).nunique().max()) == (4, 1)


@pytest.mark.slow
def test_an_agent_trains_once_on_the_pool_and_is_not_informed():
    plan = planned(None, games="chicken", agents="ppo", opponents=POOL, told="pool")
    configs = {cell.players[0].training_config for cell in plan.cells}
    assert [len(config.task.opponent.starts) for config in configs] == [3]
    assert not any(any(agent.informed for agent in cell.agents) for cell in plan.cells)


def test_an_agent_that_knows_more_is_ranked_apart():
    results = played(agents=["oracle", "hedge"], opponents=POOL, told=["pool", "opponent"])
    board = results.leaderboard.set_index(["agent", "told"])
    assert board.division.tolist() == ["pool", "told", "told", "informed"]
    assert board.score["oracle", "opponent"] == 1
    assert board.loc["oracle", "pool"][["score", "rank", "avoidable_regret"]].isna().all()
    assert results.rounds.query("agent == 'oracle' and told == 'pool'").avoidable_regret.isna().all()


def test_a_score_needs_the_whole_pool():
    class FailsAgainstDefectors(Flaky):
        def act(self, view):
            self.every = 1 if view.history and view.history[0][1] else 2**40
            return super().act(view)

    row = played(agents=FailsAgainstDefectors(1), opponents=["all-c", "all-d"], told="pool").leaderboard.iloc[
        0
    ]
    assert (row["episodes"], np.isnan(row["score"])) == (2, True)


def test_conditions_resume_and_merge_and_another_pool_does_not():
    grid = {"agents": "hedge", "opponents": POOL}
    played("both", told=["pool", "opponent"], **grid)
    played("a", told="pool", **grid | {"episodes": 1})
    played("a", told="pool", **grid | {"opponents": POOL[::-1]})
    played("b", told="opponent", **grid)
    pd.testing.assert_frame_equal(regret_envs.load("a", "b").rounds, regret_envs.load("both").rounds)
    with pytest.raises(ValueError, match="the pool told in prisoners-dilemma"):
        played("a", told="pool", **grid | {"opponents": POOL[:2]})
    played("c", told="pool", **grid | {"opponents": POOL[:2]})
    with pytest.raises(ValueError, match="cannot be merged"):
        regret_envs.load("a", "c")


def test_certifying_again_covers_the_avoidable_certificate():
    grid = {"games": ["unfair", "ultimatum"], "agents": "fictitious-play", "seats": [0, 1], "told": "pool"}
    grid |= {"opponents": ["random", "tft", "threshold", "haggler"], "rounds": 4}
    played("usual", **grid)
    printed = played("printed", references="printed,temperature=0.5", **grid)
    again = regret_envs.load("usual", reference="printed,temperature=0.5")
    pd.testing.assert_frame_equal(again.rounds, printed.rounds)


@pytest.mark.parametrize(
    ("grid", "cause"),
    [
        ({"opponents": ["tft", "hedge"]}, "hedge is not one"),
        ({"told": "everything"}, "told must be 'nothing', 'pool' or 'opponent'"),
        ({"told": "nothing", "agents": "bayes-optimal"}, "--told pool"),
        ({"opponents": EIGHT, "rounds": 10**6}, "states of knowledge"),
    ],
)
def test_what_cannot_be_told_is_refused_before_play(grid, cause):
    with pytest.raises(ValueError, match=cause):
        played(**{"agents": "tft", "opponents": POOL, "told": "pool"} | grid)
    assert not Path("run").exists()


def test_the_planners_outside_a_run():
    moves = {
        name: make_agent(name, opponent=["all-c", "grim", "tft"]).act(view_after()).policy.tolist()
        for name in ("bayes-optimal", "bayes-greedy", "best-constant")
    }
    assert moves == {"bayes-optimal": [1, 0], "bayes-greedy": [0, 1], "best-constant": [1, 0]}


def test_a_run_says_where_blind_play_could_score():
    with pytest.warns(UserWarning, match="labels=neutral"):
        played(games="chicken,swap=all", agents="chat:support.players:obliging", rounds=1)
    results = played("one", agents="tft", opponents=POOL, told="pool", baselines=True, rounds=3)
    assert "random: uniform play" in baselines.marks(results)
    assert any("Without swap=all" in note for note in caveats.notes(results))
    with pytest.raises(ValueError, match="add told=pool"):
        played("other", agents="tft", baselines=True)
