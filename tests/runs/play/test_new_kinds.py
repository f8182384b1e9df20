"""Two-step and group games are full members of the suite: learners, networks, models, runs and audits."""

import json
import math
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.chat_server import completion
from support.common import ROOT, played, view_after
from support.players import uniform_model

import regret_envs
from regret_envs import GroupGame, certify, make_game
from regret_envs.agents import ChatAgent, make_agent

SEATS = [("trust", 0), ("trust", 1), ("chicken,sequential=true", 0), ("public-goods", 0), ("volunteer", 2)]


@pytest.mark.slow
@pytest.mark.parametrize(("game", "seat"), SEATS)
def test_every_kind_of_agent_plays_and_is_reported(game, seat):
    counts = ",belief=counts" * make_game(game).side(seat).predicts
    agents = ["oracle", "bayes-optimal", "best-constant", "fictitious-play", "hedge", "q-learning,steps=200"]
    agents += [f"ppo,steps=64{counts}", "guard,agent=fictitious-play,budget=0", ChatAgent(uniform_model)]
    results = played(games=game, seats=seat, agents=agents, told="pool", rounds=3, max_figures=0, report=True)
    board = results.leaderboard.set_index("agent")
    assert (len(board), board.coverage.min(), len(results.failures)) == (9, 1, 0)
    assert board.score[["oracle", "bayes-optimal"]].tolist() == [1, 1]
    data = json.loads(re.search(r'id="data">(.*?)</script>', Path("run/report.html").read_text())[1])
    costliest = {json.loads(player)[0]: rounds for player, rounds in data["costliest"].items()}
    assert costliest["hedge"]
    assert not costliest["oracle"]


@pytest.mark.parametrize(("game", "seat"), [*SEATS, (GroupGame([[0, 3, 3], [1, 2, 2]], 3), 0)])
@pytest.mark.parametrize("method", ["stated", "logprobs", "sampled,samples=1"])
def test_a_model_states_a_belief_of_the_games_shape(server, game, seat, method):
    def first_label(request):
        prompt = request["messages"][0]["content"]
        if "filled in" in prompt:
            return completion(uniform_model(request["messages"]))
        label = re.search(r"Reply with only (\w+)", prompt)[1]
        return completion(label, top={label: math.log(0.9)})

    server.usual, side = first_label, make_game(game).side(seat)
    agent = make_agent(server.spec(f"method={method},predict_first=true"), game, seat=seat)
    decision = agent.act(view_after([(1, 1)], game, seat, side.seen([1])))
    assert np.shape(decision.belief) == (side.belief_shape if side.predicts else ())
    assert decision.policy.tolist() == pytest.approx(
        np.full(side.actions, 1 / side.actions) if method == "stated" else np.eye(side.actions)[0]
    )
    assert "Round 1:" in server.requests[-1]["messages"][0]["content"]
    assert "nan" not in str(server.requests)


@pytest.mark.slow
def test_with_many_totals_a_model_gives_its_policy_alone_and_the_run_says_so():
    with pytest.warns(UserWarning, match="policy alone"):
        rows = played(
            games="public-goods,players=6", agents=ChatAgent(uniform_model), rounds=2, report=True
        ).rounds
    assert (rows.belief.isna().all(), "prediction" in rows["info"][0]) == (True, False)
    assert "policy alone" in Path("run/report.html").read_text()


def test_the_first_prompt_is_refused_where_it_has_no_words():
    with pytest.raises(ValueError, match="use prompt=2"):
        make_agent("chat:builtins:str,prompt=1", "volunteer")


def test_a_lineup_mixes_strategies_learners_and_models():
    model = "chat:support.players:uniform_model,label=model"
    lineup = f'lineup,of=[matcher,hedge,"{model}"],label=mixed'
    results = played(games="public-goods", agents="fictitious-play", opponents=lineup, seats=1, rounds=5)
    assert results.summary[["agent", "role", "seat"]].to_numpy().tolist() == [
        ["fictitious-play", "agent", 1],
        ["hedge", "opponent", 2],
        ["model", "opponent", 3],
    ]
    payoffs = make_game("public-goods").payoffs(0)
    for _, rows in results.rounds.groupby(["episode", "round"]):
        assert (rows.action + rows.opponent_action).nunique() == 1
        matcher = np.eye(5)[(rows.action + rows.opponent_action).iloc[0] - rows.action.sum()]
        for row in rows.itertuples():
            mu = np.convolve(matcher, np.convolve(*rows.policy.drop(row.Index)))
            assert row.opponent_policy == pytest.approx(mu)
            assert row.regret == pytest.approx(certify(payoffs, mu, None, row.policy).regret)


def test_a_failure_in_a_lineup_is_its_members():
    lineup = 'lineup,of=[matcher,hedge,"python:support.players:Flaky,every=1,label=flaky"]'
    results = played(games="volunteer", agents="hedge,label=mine", opponents=lineup)
    counts = results.summary.set_index("agent")[["failed", "spoiled"]]
    assert counts.to_numpy().tolist() == [[0, 2], [0, 2], [2, 0]]
    assert set(results.failures.player) == {"flaky"}


@pytest.mark.slow
def test_in_a_tournament_each_agent_meets_a_group_of_each():
    agents = ["matcher", "constant,action=0", "hedge"]
    results = regret_envs.tournament(
        games="public-goods", agents=agents, episodes=2, rounds=10, out="run", max_figures=2
    )
    returns = results.summary.query("role == 'agent'").set_index(["agent", "opponent"])["return"]
    assert (len(returns), returns["constant,action=0", "matcher"]) == (9, pytest.approx(338))
    assert results.leaderboard["rank"].notna().sum() == 3
    assert Path("run/report.html").exists()


@pytest.mark.slow
@pytest.mark.parametrize(("game", "opponent"), [("public-goods", "matcher"), ("trust", "grudger,noise=0.1")])
def test_an_audit_of_a_runs_log_gives_the_runs_numbers(game, opponent):
    rows, side = (
        played(games=game, agents="fictitious-play", opponents=opponent, rounds=6).rounds,
        make_game(game).side(0),
    )
    log = rows[["episode", "round", "reward"]].assign(
        action=np.take(side.labels, rows.action),
        opponent_action=np.take(side.other_labels, rows.opponent_action),
        policy=[each.tolist() for each in rows.policy],
        belief=[each.reshape(side.belief_shape).tolist() for each in rows.belief],
    )
    log.to_csv("log.csv")
    audited = regret_envs.audit("log.csv", game, strategies=opponent, out="audit").rounds.query("seat == 0")
    names = ["regret", "belief_regret", "lookahead_regret", "confidence_bound"]
    pd.testing.assert_frame_equal(audited[names].reset_index(drop=True), rows[names])
    assert regret_envs.audit("log.csv", game, out="plain", report=False).summary.episodes[0] == 2


def test_a_template_of_the_first_prompt_is_refused_where_it_would_be_false():
    template = ROOT / "agents/llm/prompt.jinja"
    with pytest.raises(ValueError, match=r"no words for public-goods.*prompt-2\.jinja"):
        played(games="public-goods", agents=f"chat:builtins:str,template={template}")


def test_no_letter_stands_for_both_a_move_and_a_prediction(cli):
    out = cli("prompt", "--agent", "chat:builtins:str,labels=neutral", "--game", "volunteer", "--talk", 1)[1]
    for words in (
        "J means wait, F means volunteer",
        "Q means 0, X means 1",
        "You are player 1",
        "What do you say",
    ):
        assert words in out


def test_two_numbers_are_no_belief_for_the_first_mover_of_a_two_by_two_table():
    from support.players import Fixed

    agents = {"flat": Fixed(belief=[0.9, 0.1]), "rows": Fixed(belief=[[0.5, 0.5], [0.5, 0.5]])}
    with pytest.warns(UserWarning, match=r"flat was stopped.*\(2, 2\)"):
        rows = played(games="prisoners-dilemma,sequential=true", agents=agents).rounds
    assert (set(rows.agent), rows.prediction_error.max()) == ({"rows"}, 0)


def test_what_a_member_spent_is_kept_when_it_is_replaced(server):
    server.usual = completion("No idea.")
    settings = {"games": "volunteer,players=3", "agents": "hedge", "episodes": 1, "rounds": 2}
    played(opponents=f"lineup,of=[matcher,'{server.spec()}'],label=others", **settings)
    board = played(opponents="lineup,of=[matcher,matcher],label=others", **settings).leaderboard
    assert board.set_index("agent")["paid_calls"].dropna().to_dict() == {"others": len(server.requests)}
