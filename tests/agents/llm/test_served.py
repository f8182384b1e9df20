import json
import subprocess
import time
from pathlib import Path

import pytest
from support.chat_server import completion, error
from support.common import COMMAND, played, stored_rows, view_after

from regret_envs import AgentStopped, EpisodeFailed
from regret_envs.agents import make_agent

SECRET = "sk-very-secret-0123456789"


def ask(server, options=""):
    return make_agent(server.spec(options)).act(view_after())


def test_only_what_was_set_is_sent(server):
    ask(server)
    ask(server, "temperature=0.2,max_completion_tokens=50,schema=false")
    usual, chosen = (set(request) - {"key", "model", "messages"} for request in server.requests)
    assert (usual, chosen) == ({"response_format"}, {"temperature", "max_completion_tokens"})


def test_a_rate_limit_is_waited_out(server):
    server.script = [error(429, headers={"Retry-After": "1"})]
    assert ask(server).info["calls"] == 1
    assert server.times[1] - server.times[0] >= 1


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (error(500), "status 500"),
        (completion() | {"delay": 2}, "timeout=0.5"),
        ({}, "dropped"),
        ({"body": "<html>Sign in</html>"}, "no chat completion"),
        ({"body": {"error": {"message": "overloaded"}}}, "overloaded"),
        (completion(None, refusal="I cannot"), "refusal"),
        (completion(None, "content_filter"), "refusal"),
        (completion("x" * 1_000_001), "longer than the limit"),
    ],
)
def test_a_passing_fault_fails_the_episode(server, answer, cause):
    server.usual = answer
    with pytest.raises(EpisodeFailed, match=cause):
        ask(server, "retries=0,timeout=0.5")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (error(429, type="insufficient_quota"), "quota"),
        (error(401), "refused the key"),
        (error(400, "Unsupported value", param="temperature"), "remove temperature="),
        ({"status": 400, "body": [{"error": {"message": "logprobs is unknown"}}]}, "method=stated"),
        (error(400, "maximum context length exceeded"), "window="),
    ],
)
def test_a_lasting_fault_stops_the_agent_at_once(server, answer, cause):
    server.usual = answer
    with pytest.raises(AgentStopped, match=cause):
        ask(server)
    assert len(server.requests) == 1


def test_a_server_that_ignores_logprobs_is_an_error(server):
    with pytest.raises(AgentStopped, match="no log-probabilities"):
        ask(server, "method=logprobs")


@pytest.mark.parametrize(
    "answer", [error(401, SECRET), error(400, SECRET), error(500, SECRET), completion(SECRET)]
)
def test_the_key_reaches_the_server_and_nothing_else(server, cli, monkeypatch, answer):
    monkeypatch.setenv("MY_KEY", SECRET)
    server.usual = answer
    spec = server.spec("api_key_env=MY_KEY,retries=0")
    status, *printed = cli("run", "--game", "chicken", "--agent", spec, "--episodes", 1, "--out", "run")
    assert (status, server.requests[0]["key"]) == (1, f"Bearer {SECRET}")
    assert SECRET not in "".join(printed)
    assert not any(SECRET.encode() in path.read_bytes() for path in Path("run").rglob("*") if path.is_file())


def test_a_failed_episode_is_kept_counted_and_left_out(server):
    server.script = [completion(), *[completion("no idea")] * 3]
    results = played(agents=server.spec("concurrency=1"), rounds=3, episodes=3)
    row, failure = results.summary.iloc[0], results.failures.iloc[0]
    assert (row["episodes"], row["failed"], row["calls"], row["input_tokens"]) == (2, 1, 10, 1000)
    assert (failure["round"], failure["info"]["exchanges"][-1]["reply"]) == (1, "no idea")
    assert set(results.rounds.episode) == {1, 2}
    assert results.leaderboard.unranked[0] == "1 of 3 episodes failed"


def test_episodes_are_independent_samples_and_none_is_paid_for_twice(server):
    played("first", agents=server.spec(), rounds=1, episodes=4, cache="replies")
    played("second", agents=server.spec("timeout=9"), rounds=1, episodes=5, cache="replies")
    assert len(server.requests) == 5
    played("third", agents=server.spec("temperature=1"), rounds=1, episodes=1, cache="replies")
    assert len(server.requests) == 6
    assert (
        json.loads(stored_rows("second")["info"][0])["exchanges"][0]["messages"]
        == server.requests[0]["messages"]
    )


def test_concurrency_has_a_limit(server):
    server.usual = completion() | {"delay": 0.2}
    played(agents=server.spec("concurrency=4"), opponents=["tft", "grim"], rounds=2, episodes=3)
    assert server.busiest == 4


@pytest.mark.parametrize(
    "more", [[], ["--game", "ultimatum,step=50", "--opponent", "hedge", "--seat", 0, "--seat", 1]]
)
def test_a_dry_run_counts_the_calls_and_max_calls_holds_to_them(server, cli, more):
    server.usual = lambda request: completion(request["messages"][0]["content"].rpartition(" ")[2])
    command = (
        "run",
        "--game",
        "chicken",
        *more,
        "--agent",
        server.spec("method=sampled,samples=2"),
        "--rounds",
        2,
    )
    command += "--episodes", 2, "--out", "run", "--no-report"
    counted = cli(*command, "--dry-run")[1]
    assert not server.requests
    assert not Path("run").exists()
    status, _, errors = cli(*command, "--max-calls", 5)
    assert (status, len(server.requests)) == (1, 5)
    assert "--max-calls 5 is spent" in errors
    assert cli(*command)[0] == 0
    assert f"In all, {len(server.requests)} calls" in counted


def test_a_killed_run_repeats_no_call_that_was_answered(server):
    server.script = [completion()] * 13 + [completion() | {"delay": 60}] * 2
    command = [*COMMAND, "run", "--game", "chicken", "--agent", server.spec("concurrency=2"), "--out", "run"]
    command += ["--episodes", "4", "--rounds", "5", "--no-report"]
    process = subprocess.Popen(command)
    while len(server.requests) < 15 and process.poll() is None:
        time.sleep(0.05)
    process.kill()
    process.wait()
    subprocess.run(command, check=True)
    assert (len(server.requests), len(stored_rows("run"))) == (20 + 2, 20)
