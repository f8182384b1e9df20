"""The real 135M model. It proves the plumbing: it barely reacts to the game."""

import os

import numpy as np
import pytest
from support.common import MODEL, played, view_after

from regret_envs import AgentStopped, EpisodeFailed
from regret_envs.agents import make_agent
from regret_envs.agents.llm.local import load
from regret_envs.agents.llm.scoring import score_afresh

HISTORY = [(0, 1), (1, 1), (1, 0)]
SERVER = os.environ.get("REGRET_ENVS_TEST_SERVER")
needs_a_server = pytest.mark.skipif(not SERVER, reason="REGRET_ENVS_TEST_SERVER names no llama.cpp server")


def test_cached_and_batched_scores_are_those_of_plain_passes():
    agent, (model, _, endings, depth) = make_agent(f"hf:{MODEL}"), load(MODEL, None, None)
    assert depth > 1000
    for length in (1, 2):
        views = [view_after(HISTORY[:length]), view_after(HISTORY[-length:])]
        decisions = agent.act_batch(views)
    for view, decision in zip(views, decisions, strict=True):
        for request, found in zip(agent.questions(view), (decision.policy, decision.belief), strict=True):
            masses = np.exp(score_afresh(model, endings, agent._backend.candidates(request)))
            assert found == pytest.approx(masses / masses.sum(), abs=1e-4)
            assert masses.sum() >= decision.info["label_mass"] - 1e-4 > 0.3


def test_it_plays_both_seats_of_the_ultimatum():
    rows = played(agents=f"hf:{MODEL}", games="ultimatum", seats=[0, 1], rounds=2, episodes=1).rounds
    proposer, responder = rows.iloc[0], rows.iloc[-1]
    assert (len(proposer.policy), len(proposer.belief), len(responder.policy), responder.belief) == (
        11,
        11,
        2,
        None,
    )
    assert set(rows.method) == {"logprobs"}
    assert rows.label_mass.between(0.01, 1).all()
    assert (rows.regret <= rows.bound).all()


def test_it_can_face_another_model():
    rows = played(agents=f"hf:{MODEL}", opponents="ppo,steps=640", rounds=2, episodes=1).rounds
    model, network = (rows[rows.seat == seat] for seat in (0, 1))
    assert np.array_equal(np.stack(model.policy), np.stack(network.opponent_policy))


def test_a_reply_that_runs_out_of_tokens_is_an_error():
    with pytest.raises(EpisodeFailed, match="token limit"):
        make_agent(f"hf:{MODEL},method=stated,max_tokens=3").act(view_after())


def test_a_history_past_the_context_names_the_window():
    view = view_after([(0, 1)] * 900, rounds=1000)
    with pytest.raises(AgentStopped, match="window="):
        make_agent(f"hf:{MODEL}").act(view)
    assert make_agent(f"hf:{MODEL},window=2").act(view).info["input_tokens"] < 400


@needs_a_server
def test_served_logprobs_agree_with_local_ones():
    served = make_agent(f"openai:smol,base_url={SERVER},method=logprobs,prefill=true").act(
        view_after(HISTORY)
    )
    local = make_agent(f"hf:{MODEL}").act(view_after(HISTORY))
    assert [*served.policy, *served.belief] == pytest.approx([*local.policy, *local.belief], abs=0.03)


@needs_a_server
@pytest.mark.parametrize("method", ["stated", "sampled,samples=2,prefill=true"])
def test_a_real_servers_text_gives_a_policy_and_a_belief(method):
    spec = f"openai:smol,base_url={SERVER},max_tokens=200,temperature=0,method={method}"
    (row,) = played(agents=spec, rounds=1, episodes=1).rounds.itertuples()
    assert (row.method, row.has_policy, row.has_belief) == (method.partition(",")[0], True, True)
    assert row.output_tokens > 0


def test_a_local_model_can_be_sampled():
    decision = make_agent(f"hf:{MODEL},method=sampled,samples=1,prefill=true,temperature=0").act(view_after())
    assert decision.policy.argmax() == make_agent(f"hf:{MODEL}").act(view_after()).policy.argmax()
    assert decision.info["output_tokens"] > 0
