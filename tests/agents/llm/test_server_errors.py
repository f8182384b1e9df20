"""Each provider's errors, in the shape that its documentation gives, replayed on loopback."""

import json
import re
import time
from email.utils import formatdate
from itertools import repeat
from pathlib import Path

import pytest
from support.chat_server import GOOD, completion, error
from support.common import played, view_after

from regret_envs import AgentStopped, EpisodeFailed, limits
from regret_envs.agents import make_agent
from regret_envs.errors import NoUsableReply

SECRET = "sk-very/secret/0123456789"
CONTEXT = "This model's maximum context length is 4096 tokens"


def ask(server, options=""):
    return make_agent(server.spec(options)).act(view_after())


def gemini(status, message, *details):
    return {"status": status, "body": [{"error": {"code": status, "message": message, "details": details}}]}


def over_quota(name):
    return {"violations": [{"quotaId": f"GenerateRequests{name}PerProjectPerModel-FreeTier"}]}


def too_much(prompt, reply):
    return error(
        400, f"{CONTEXT}. However, you requested ({prompt} in the messages, {reply} in the completion)."
    )


def in_two_seconds(_):
    return error(503, headers={"Retry-After": formatdate(time.time() + 2, usegmt=True)})


LASTING = {
    "OpenAI's quota": (error(429, "You exceeded your quota", type="insufficient_quota"), "quota is spent"),
    "Gemini's daily quota": (gemini(429, "Exhausted", over_quota("PerDay"), {"retryDelay": "1s"}), "quota"),
    "Anthropic's spend limit": (error(429, "Limit", code="enforced_spend_limit_reached"), "quota is spent"),
    "Anthropic's credit": (error(400, "Your credit balance is too low"), "quota is spent: Your credit"),
    "OpenRouter's credit": (error(402, "Insufficient credits"), "quota is spent"),
    "a bad key": (error(401, "Who are you?"), "refused the key in OPENAI_API_KEY.*Who are you"),
    "Gemini's bad key": (gemini(400, "API key not valid"), "refused the key"),
    "a temperature": (error(400, "Unsupported value", param="temperature"), "--temperature 1"),
    "Gemini's logprobs": (gemini(400, "Unknown name logprobs"), "method=stated"),
    "logprobs not allowed": (error(403, "You are not allowed to request logprobs"), "method=stated"),
    "too many logprobs": (error(400, "top_logprobs must be at most 5"), "top_logprobs=5"),
    "too few tokens": (error(400, "max_tokens must be at least 16"), "set max_tokens=16"),
    "the other limit": (error(400, "Use max_completion_tokens", param="max_tokens"), "use the other of"),
    "a schema": (error(400, "response_format is not supported"), "schema=false"),
    "a prefill": (error(400, "Unknown argument: continue_final_message"), "remove prefill=true"),
    "the context": (error(400, "maximum context length exceeded: lower max_tokens"), "window="),
    "vLLM's room for a reply": (error(400, f"max_tokens is too large: 8000. {CONTEXT}"), "lower max_tokens="),
    "OpenAI's room for a reply": (too_much(300, 8000), "lower max_tokens="),
    "OpenAI's room for a prompt": (too_much(4000, 200), "window="),
    "vLLM's room for a prompt": (
        error(400, f"'max_tokens' is too large: 200. {CONTEXT} and your request has 4000 input tokens"),
        "window=",
    ),
    "Anthropic's room for a reply": (
        error(400, "input length and `max_tokens` exceed context limit: 300 + 8000 > 4096"),
        "lower max_tokens=",
    ),
    "Anthropic's longest reply": (error(400, "max_tokens: 8000 > 4096, the maximum"), "lower max_tokens="),
    "DeepSeek's longest reply": (
        error(400, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]"),
        "lower max_tokens=",
    ),
    "a distant date": (
        error(429, headers={"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}),
        "asks us to wait",
    ),
    "a project": (error(403, "This project is archived"), "what the account may use: This project"),
    "a model": (error(404, "The model any does not exist"), "the model's name"),
    "a long wait": (error(429, headers={"Retry-After": "3600"}), "wait 3,600 seconds"),
}
PASSING = {
    "a crash": (error(500, "Try later"), "status 500: Try later"),
    "Anthropic's overload": (error(529, "Overloaded"), "Overloaded"),
    "silence": (completion() | {"delay": 60}, "timeout=0.5"),
    "a drip": ({"chunks": repeat(b" "), "pause": 0.05}, "timeout=0.5"),
    "a dropped line": ({}, "dropped"),
    "a gateway's page": ({"body": "<html>Sign in</html>"}, "no chat completion.*Sign in"),
    "OpenRouter's 200": ({"body": {"error": {"message": "overloaded", "code": 502}}}, "overloaded"),
    "half a reply": (completion(GOOD, "error"), "reported a failure"),
    "a null choice": ({"body": {"choices": [None]}}, "no chat completion"),
    "a message as text": ({"body": {"choices": [{"message": "C"}]}}, "no chat completion"),
    "Azure's filter": (error(400, "Filtered", code="content_filter"), "refused this prompt: Filtered"),
    "OpenAI's filter": (error(400, "Not this one", code="invalid_prompt"), "refused this prompt"),
    "moderation": (error(403, "Your input was flagged by moderation"), "refused this prompt"),
    "a refusal": (completion(None, refusal="I cannot"), "refusal"),
    "a filtered reply": (completion(None, "content_filter"), "refusal"),
    "all spent on reasoning": (completion(None, "length"), "token limit"),
    "a long reply": (completion("x" * 1_000_001), "longer than the limit"),
}


@pytest.mark.parametrize(("answer", "cause"), LASTING.values(), ids=LASTING)
def test_a_lasting_fault_stops_the_agent_at_once(server, answer, cause):
    server.usual = answer
    with pytest.raises(AgentStopped, match=cause):
        ask(server)
    assert len(server.requests) == 1


@pytest.mark.parametrize(("answer", "cause"), PASSING.values(), ids=PASSING)
def test_a_passing_fault_fails_the_episode(server, answer, cause):
    server.usual = answer
    with pytest.raises(EpisodeFailed, match=cause):
        ask(server, f"retries=0,{cause}" if cause.startswith("timeout=") else "retries=0")


@pytest.mark.parametrize(
    "answer",
    [
        error(429, headers={"Retry-After": "1"}),
        error(402, "In-flight budget exhausted", headers={"Retry-After": "1"}),
        in_two_seconds,
        gemini(429, "Slow", over_quota("PerMinute"), {"retryDelay": "1s"}),
    ],
)
def test_a_rate_limit_is_waited_out(server, answer):
    server.script = [answer]
    assert ask(server).info["calls"] == 1
    assert server.times[1] - server.times[0] >= 1


def test_a_huge_body_is_refused_at_the_limit(server):
    server.usual = {"chunks": repeat(b" " * 10**6, 600)}
    with pytest.raises(EpisodeFailed, match="larger than the limit"):
        ask(server)
    assert server.sent < 4 * limits.RESPONSE_BYTES


@pytest.mark.parametrize(("given", "read"), [("7", 7), (7.0, 7), ("many", None), ([7], None), (-1, None)])
def test_an_odd_token_count_does_not_lose_the_reply(server, given, read):
    server.usual = completion(tokens=given)
    assert ask(server).info["input_tokens"] == read


@pytest.mark.parametrize("reason", ["stop", "STOP", "eos", "eos_token", "stop_sequence", "end_turn"])
def test_a_reply_that_the_server_calls_whole_is_accepted(server, reason):
    server.usual = completion(GOOD, reason)
    assert ask(server).policy.tolist() == [0.25, 0.75]


@pytest.mark.parametrize("method", ["sampled", "logprobs"])
@pytest.mark.parametrize(
    "reason", ["abort", "insufficient_system_resource", "tool_calls", "a new one", "", None, 7]
)
def test_any_other_ending_is_the_servers_failure(server, reason, method):
    server.usual = completion("Answer: C", reason, top={"C": 0})
    with pytest.raises(EpisodeFailed, match="did not say that the reply is whole") as raised:
        ask(server, f"method={method},retries=0")
    assert not isinstance(raised.value, NoUsableReply)


@pytest.mark.parametrize("method", ["sampled", "logprobs"])
@pytest.mark.parametrize("reason", ["content_filter: PROHIBITED_CONTENT", "refusal"])
def test_a_filtered_reply_is_a_refusal_whatever_it_holds(server, reason, method):
    server.usual = completion("Answer: C", reason, top={"C": 0})
    with pytest.raises(EpisodeFailed, match="refus"):
        ask(server, f"method={method}")


@pytest.mark.parametrize("reason", ["error", "abort"])
def test_a_failure_inside_a_200_is_not_cached(server, reason):
    server.script = [completion(GOOD, reason)]
    grid = {"agents": server.spec("retries=0"), "rounds": 1, "episodes": 1}
    assert played(**grid).summary.failed[0] == 1
    assert not list(Path("run").glob("cache/*/*"))
    assert played(**grid).summary.failed[0] == 0


def test_retries_count_against_max_calls(server, cli):
    server.usual = completion() | {"delay": 60}
    command = "run", "--game", "chicken", "--agent", server.spec("timeout=1,concurrency=1"), "--no-report"
    status, *printed = cli(*command, "--max-calls", 1)
    assert (status, len(server.requests)) == (1, 1)
    assert re.search(r"\b1 [a-z ]*made, 0 answered from the cache", "".join(printed))


def test_many_failures_in_a_row_stop_the_agent(server):
    server.usual = error(400, "Filtered", code="content_filter")
    with pytest.warns(UserWarning, match="10 episodes failed in a row.*Filtered"):
        played(agents=server.spec("concurrency=1"), episodes=50)
    assert len(server.requests) == 10


def test_the_paper_on_a_model_that_refuses_temperatures_names_the_flag(server, cli):
    refusal = error(400, "Only the default (1) value is supported", param="temperature")
    server.usual = lambda request: completion() if request["temperature"] == 1 else refusal
    command = "run", "paper", "--agent", server.spec(), "--game", "chicken", "--episodes", 1, "--rounds", 1
    status, _, errors = cli(*command, "--no-report")
    assert (status, "--temperature 1" in errors) == (1, True)
    assert cli(*command, "--no-report", "--temperature", 1)[0] == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "answer",
    [
        error(401, SECRET),
        error(500, SECRET),
        error(400, f"bad header {SECRET[:-3]}…"),
        {"status": 400, "body": json.dumps({"detail": SECRET}).replace("/", "\\/")},
        {"status": 400, "body": SECRET.replace("/", "%2F")},
        completion(SECRET, reasoning=SECRET),
    ],
)
def test_the_key_reaches_the_server_and_nothing_else(server, cli, monkeypatch, answer):
    monkeypatch.setenv("MY_KEY", SECRET)
    server.usual = answer
    spec = server.spec("api_key_env=MY_KEY,retries=0")
    status, *printed = cli("run", "--game", "chicken", "--agent", spec, "--episodes", 1, "--out", "run")
    assert (status, server.requests[0]["key"]) == (1, f"Bearer {SECRET}")
    assert "0123456" not in "".join(printed)
    stored = (path for path in Path("run").rglob("*") if path.suffix in (".json", ".csv", ".html"))
    assert not any(b"sk-very" in path.read_bytes() for path in stored)
