import json
import re
import subprocess
import time
from pathlib import Path

import pytest
from support.chat_server import completion, error, stated
from support.common import COMMAND, played, stored_rows, view_after

from regret_envs import AgentStopped
from regret_envs.agents import make_agent


def ask(server, options=""):
    return make_agent(server.spec(options)).act(view_after())


def test_only_what_was_set_is_sent(server):
    ask(server)
    ask(server, "temperature=0.2,max_completion_tokens=50,schema=false")
    usual, chosen = (set(request) - {"key", "model", "messages"} for request in server.requests)
    assert (usual, chosen) == ({"response_format"}, {"temperature", "max_completion_tokens"})


def test_a_server_that_ignores_logprobs_is_an_error(server):
    with pytest.raises(AgentStopped, match="no log-probabilities"):
        ask(server, "method=logprobs")


def test_a_sample_comes_from_the_whole_distribution(server):
    server.usual = completion("C")
    ask(server, """method=sampled,samples=1,extra_body='{"top_k": 20}'""")
    names = "temperature", "top_p", "min_p", "repeat_penalty", "repetition_penalty", "top_k"
    assert [server.requests[0][name] for name in names] == [1, 1, 0, 1, 1, 20]


def test_a_neutral_setting_that_is_refused_is_left_out(server):
    server.usual = lambda request: (
        error(400, "Unknown field min_p") if "min_p" in request else completion("C")
    )
    assert ask(server, "method=sampled,samples=2").policy.tolist() == [1, 0]
    assert ["min_p" in request for request in server.requests] == [True] + [False] * 4


def test_a_prefill_and_fewer_logprobs_are_asked_for_as_vllm_needs(server):
    server.usual = completion("C", top={"C": -1, "D": -1})
    ask(server, "method=logprobs,prefill=true,top_logprobs=5,max_tokens=16")
    names = "continue_final_message", "add_generation_prompt", "top_logprobs", "max_tokens"
    assert [server.requests[0][name] for name in names] == [True, False, 5, 16]


@pytest.mark.parametrize("body", ["[1]", "top_k=3", '{"model": "another"}'])
def test_a_bad_extra_body_is_refused(server, body):
    with pytest.raises(ValueError, match="extra_body"):
        ask(server, f"extra_body='{body}'")


def test_the_reasoning_the_dated_name_and_the_fingerprint_are_kept(server):
    server.usual = completion(reasoning_content="They seem nice.")
    server.usual["body"] |= {"model": "any-2026-01-01", "system_fingerprint": "fp_1"}
    for out in ("paid", "cached"):
        played(out, agents=server.spec(), rounds=1, episodes=1, cache="replies")
        (kept,) = json.loads(stored_rows(out)["info"][0])["exchanges"]
        assert [kept["reasoning"], kept["model"], kept["fingerprint"]] == [
            "They seem nice.",
            "any-2026-01-01",
            "fp_1",
        ]
    assert len(server.requests) == 1


def test_a_run_says_once_where_the_usual_key_goes(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    with pytest.warns(UserWarning, match="OPENAI_API_KEY is sent to 127.0.0.1") as warned:
        played(agents=server.spec(), opponents=["tft", "grim"], rounds=1)
    assert len(warned) == 1


def test_a_prompt_that_the_server_cut_is_noticed(server):
    def counted(context):
        return lambda request: completion(tokens=min(len(request["messages"][0]["content"]) // 3, context))

    server.usual = counted(4096)
    assert not played("whole", agents=server.spec(), rounds=30, episodes=1).errors
    for context in (256, 300):
        server.usual = counted(context)
        with pytest.warns(UserWarning, match="seems to have cut the prompt"):
            assert played(f"{context}", agents=server.spec(), rounds=30, episodes=1).summary.episodes[0] == 0


@pytest.mark.parametrize(
    "other", ["labels=meaningful", "labels=[Zusammenarbeiten,Verraten]", "story='Zwei Nachbarn handeln.'"]
)
def test_two_wordings_with_one_count_are_no_cut(server, other):
    def by_words(request):
        names = request["response_format"]["json_schema"]["schema"]["properties"]["policy"]["required"]
        answer = stated(dict(zip(names, (1, 0), strict=True)))
        return completion(answer, tokens=len(re.findall(r"\w+|[^\w\s]", request["messages"][0]["content"])))

    server.usual = by_words
    agents = {"plain": server.spec(), "other": server.spec(other)}
    results = played(agents=agents, opponents="tft", rounds=20)
    assert (results.errors, results.summary.episodes.tolist()) == ({}, [2, 2])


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
    played(agents=server.spec("concurrency=4"), opponents=["tft", "grim"], rounds=2, episodes=5)
    assert server.busiest == 4


@pytest.mark.slow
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
