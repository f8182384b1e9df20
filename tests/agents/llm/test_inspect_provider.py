"""Inspect's providers, against a provider of our own and against servers on loopback."""

import json
import os
from pathlib import Path

import pandas as pd
import pytest
from inspect_ai import model as inspect
from support.batch_server import BatchServer
from support.chat_server import GOOD, ChatServer, completion, error, with_usage
from support.common import played, stored_rows, view_after

import regret_envs
from regret_envs import AgentStopped, EpisodeFailed
from regret_envs.agents import make_agent
from regret_envs.errors import NoUsableReply
from regret_envs.store.folder import RunFolder

SECRET = "sk-0123456789abcdef"


@pytest.fixture(autouse=True)
def _keys(monkeypatch):
    for name in ("LOCAL_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, SECRET)


@pytest.fixture
def mock():
    """The provider `planted`. It gives `output`, and keeps each request's messages and configuration."""

    class Planted(inspect.ModelAPI):
        asked = []  # noqa: RUF012
        output = output_of(GOOD)

        async def generate(self, input, tools, tool_choice, config):
            self.asked.append((input, config))
            return self.output.model_copy(deep=True)

    inspect.modelapi("planted")(lambda: Planted)
    return Planted


def output_of(content, stop_reason="stop", **usage):
    output = inspect.ModelOutput.from_content("planted-2026", content, stop_reason)
    output.usage = inspect.ModelUsage(**{"input_tokens": 100, "output_tokens": 10} | usage)
    return output


def whole(answer):
    """With the fields that Inspect requires and we do not."""
    fields = {"id": "1", "object": "chat.completion", "created": 0, "model": "any-2026"}
    usage = {"total_tokens": 110} | answer["body"]["usage"]
    return answer | {"body": answer["body"] | fields | {"usage": usage}}


def spec(server, options=""):
    return f"inspect:openai-api/local/any,base_url={server.url},label=model" + (options and f",{options}")


def through_openai(server):
    return f"""inspect:openai/any,base_url={server.url},label=model,model_args='{{"responses_api": false}}'"""


def paid_input(folder):
    return sum(amounts["paid_input_tokens"] for _, amounts in RunFolder(folder).spending())


def ask(agent):
    return make_agent(agent).act(view_after())


def test_it_passes_on_the_settings_for_thinking(mock):
    mock.output = output_of([inspect.ContentReasoning(reasoning="Hmm."), inspect.ContentText(text=GOOD)])
    options = """reasoning_effort=high,reasoning_tokens=2048,max_tokens=4000,config='{"effort": "low"}'"""
    decision = ask(f"inspect:planted/any,system=Be kind.,temperature=0.5,{options}")
    ((messages, config),), (exchange,) = mock.asked, decision.info["exchanges"]
    assert [message.role for message in messages] == ["system", "user"]
    assert (config.reasoning_effort, config.reasoning_tokens, config.effort) == ("high", 2048, "low")
    assert (config.max_tokens, config.temperature, config.cache) == (4000, 0.5, False)
    assert decision.policy.tolist() == [0.25, 0.75]
    assert (exchange["reasoning"], exchange["model"]) == ("Hmm.", "planted-2026")


def test_it_uses_our_cache_and_budget(mock):
    mock.output = output_of(GOOD, input_tokens=40, input_tokens_cache_read=60, reasoning_tokens=490)
    grid = {"agents": "inspect:planted/any,price=[1000,2000,100],max_tokens=500", "rounds": 3}
    with pytest.warns(UserWarning, match="--max-cost 5 is spent"):
        assert played(**grid, max_cost=5).summary.cost[0] <= 5
    row = played(**grid).summary.iloc[0]
    assert (len(mock.asked), row.paid_input_tokens, row.provider_cached_tokens) == (6, 600, 360)
    assert row.cost == pytest.approx(6 * (0.04 + 0.006 + 1))


@pytest.mark.parametrize(
    ("reason", "is_the_models"), [("max_tokens", True), ("content_filter", True), ("unknown", False)]
)
def test_only_a_whole_reply_is_accepted(mock, reason, is_the_models):
    mock.output = output_of(GOOD, reason)
    with pytest.raises(EpisodeFailed) as raised:
        ask("inspect:planted/any,retries=0")
    assert isinstance(raised.value, NoUsableReply) == is_the_models


def test_a_provider_without_log_probabilities_stops_the_agent(mock):
    with pytest.raises(AgentStopped, match="no log-probabilities"):
        ask("inspect:planted/any,method=logprobs")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("planted", "PROVIDER/MODEL"),
        ("plnted/any", "PROVIDER/MODEL"),
        ("planted/any,batch=true", "batches only to"),
        ("planted/any,reasoning_effort=vast", "refuses reasoning_effort"),
        ("""planted/any,config='{"top_q": 1}'""", "top_q"),
        ("""planted/any,config='{"max_retries": 9}'""", "cannot set max_retries"),
        ("""planted/any,model_args='{"api_key": "sk"}'""", "cannot set api_key"),
    ],
)
def test_a_bad_spec_is_refused_before_any_call(mock, options, message):
    with pytest.raises(ValueError, match=message):
        make_agent(f"inspect:{options}")


@pytest.mark.parametrize(
    ("options", "answer"),
    [
        ("method=stated", completion()),
        ("method=sampled,samples=1,prefill=true", completion(" D")),
        ("method=logprobs,max_tokens=16", completion("C", "length", top={"C": -1, "D": -2})),
    ],
)
@pytest.mark.filterwarnings("ignore:the key in OPENAI_API_KEY")
def test_it_sends_and_plays_as_our_own_client_does(server, options, answer):
    server.usual = whole(answer)
    ours, count = ask(server.spec(options)), len(server.requests)
    assert ask(spec(server, options)).policy.tolist() == ours.policy.tolist()
    for request in server.requests:
        request.get("response_format", {}).get("json_schema", {}).pop("description", None)
    assert server.requests[count:] == server.requests[:count]


def test_two_servers_that_the_environment_names_share_no_reply(monkeypatch):
    with ChatServer() as first, ChatServer() as second:
        for server in (first, second, first):
            server.usual = whole(completion())
            monkeypatch.setenv("LOCAL_BASE_URL", server.url)
            ask("inspect:openai-api/local/any,cache=replies")
    assert (len(first.requests), len(second.requests)) == (1, 1)


def test_only_one_layer_retries(server):
    server.usual = error(500, f"Try later, {SECRET}", headers={"Retry-After": "0"})
    results = played(agents=spec(server, "retries=2"), episodes=1)
    row, reason = results.summary.iloc[0], results.failures.reason[0]
    assert (len(server.requests), row.paid_calls, row.unknown_cost_calls) == (3, 3, 3)
    assert reason == "in 3 tries, the server gave status 500: Try later, [key]"


@pytest.mark.parametrize(
    ("answer", "kind", "cause"),
    [
        (error(401, "Who are you?"), AgentStopped, "refused the key in LOCAL_API_KEY"),
        (error(429, "No credit", type="insufficient_quota"), AgentStopped, "quota is spent"),
        (error(400, "Unsupported value", param="temperature"), AgentStopped, "--temperature 1"),
        (error(400, "Too long", code="context_length_exceeded"), AgentStopped, "window="),
        (error(429, headers={"Retry-After": "3600"}), AgentStopped, "wait 3,600 seconds"),
        (whole(completion()) | {"delay": 60}, EpisodeFailed, "timeout=2"),
        ({}, EpisodeFailed, "the provider failed"),
    ],
)
def test_a_fault_means_what_it_does_without_inspect(server, answer, kind, cause):
    server.usual = answer
    with pytest.raises(kind, match=cause):
        ask(spec(server, f"retries=0,{cause}" if cause.startswith("timeout=") else "retries=0"))
    assert len(server.requests) == 1


def test_a_missing_server_or_key_is_named(monkeypatch):
    with ChatServer() as closed:
        pass
    with pytest.raises(AgentStopped, match="cannot connect"):
        ask(spec(closed, "retries=0"))
    monkeypatch.delenv("LOCAL_API_KEY")
    with pytest.raises(AgentStopped, match="LOCAL_API_KEY"):
        ask(spec(closed))


def test_puzzles_go_in_batches_and_a_failed_download_buys_nothing_again():
    def answer(request):
        move = "JF"[len(request["messages"][0]["content"]) % 2]
        return whole(with_usage(completion(f"Answer: {move}"), prompt_tokens=100, completion_tokens=10))

    with BatchServer() as server:
        server.usual, server.failed_downloads = answer, 1
        model = f"{through_openai(server)},price=[1,1],max_tokens=50"
        batch = json.dumps({"size": 10, "tick": 0.05, "send_delay": 60})
        grid = {"puzzles": {"pairs": 2}, "report": False, "max_cost": 1}
        regret_envs.run("puzzles_v1", agents=f"{model},batch='{batch}'", out="batched", **grid)
        assert ([len(lines) for lines in server.batches], server.requests) == ([10, 10], [])
        assert paid_input("batched") == 2000
        regret_envs.run("puzzles_v1", agents=model, out="singly", **grid)
    pd.testing.assert_frame_equal(stored_rows("batched"), stored_rows("singly"))
    assert not any(SECRET in path.read_text() for path in Path("batched").rglob("*.json*"))


def test_a_batch_that_is_refused_does_not_hold_up_the_next():
    with BatchServer() as server:
        server.usual, server.failed_uploads = lambda _: whole(completion()), 1
        batch = json.dumps({"size": 1, "max_size": 1, "tick": 0.05})
        agent = f"{through_openai(server)},batch='{batch}',retries=0,timeout=60"
        row = played(agents=agent, episodes=3, rounds=1).summary.iloc[0]
    assert (row.episodes, row.failed) == (2, 1)


@pytest.mark.skipif("REGRET_ENVS_TEST_SERVER" not in os.environ, reason="it needs a real server")
@pytest.mark.parametrize("options", ["method=logprobs", "method=move,temperature=0"])
def test_a_real_server_answers_alike_through_both_clients(options):
    options += f",base_url={os.environ['REGRET_ENVS_TEST_SERVER']},prefill=true,max_tokens=8,concurrency=1"
    agents = {"ours": f"openai:smol,{options}", "inspect": f"inspect:openai-api/local/smol,{options}"}
    for name, agent in agents.items():
        regret_envs.run("puzzles_v1", puzzles={"pairs": 1}, agents={"smol": agent}, out=name, report=False)
    ours, theirs = (stored_rows(name).query("agent == 'smol'").regret.tolist() for name in agents)
    assert len(ours) == 10
    assert theirs == pytest.approx(ours, abs=0.05)
    assert paid_input("ours") == paid_input("inspect") > 0
