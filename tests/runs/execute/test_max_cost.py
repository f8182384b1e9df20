"""The limit on what a run spends."""

import shutil
import warnings
from contextlib import nullcontext

import pytest
from support.chat_server import completion, error, with_usage
from support.common import played
from support.players import obliging

import regret_envs
from regret_envs.agents import ChatAgent, make_agent
from regret_envs.api.playing import PlannedRun


def priced_model():
    return ChatAgent(obliging, price=[1000, 1000])


def stopped(limit, **grid):
    with pytest.warns(UserWarning, match=f"--max-cost {limit} is spent"):
        return played(max_cost=limit, **{"episodes": 16, "rounds": 4} | grid).summary.iloc[0]


def test_it_stops_a_run_and_the_next_command_pays_for_nothing_twice(server, cli):
    server.usual = completion(tokens=150)  # and 10 tokens of output, so a call costs 0.2
    command = ["run", "--game", "chicken", "--episodes", 2, "--rounds", 4, "--out", "run", "--no-report"]
    status, _, errors = cli(
        *command, "--agent", server.spec("price=[1000,5000],concurrency=1"), "--max-cost", 1.4
    )
    first = len(server.requests)
    assert (status, "--max-cost 1.4 is spent" in errors, 5 <= first <= 7) == (1, True, True)
    output = cli(*command, "--agent", server.spec("price=[2000,10000]"))[1]  # a new price is no new agent
    assert f"Model calls: {8 - first} made, {first - 4} answered from the cache." in output
    shutil.copytree("run", "copy")
    row = regret_envs.load("run", "copy").summary.iloc[0]
    assert (row["calls"], row["paid_calls"], row["cached_calls"]) == (8, 8, first - 4)
    assert (row["paid_input_tokens"], row["cached_input_tokens"]) == (8 * 150, (first - 4) * 150)
    assert row["cost"] == pytest.approx(0.2 * first + 0.4 * (8 - first))


def test_calls_under_way_count_against_it(server):
    server.usual = completion(tokens=150) | {"delay": 0.2}
    stopped(0.5, agents=server.spec("price=[1000,0]"), rounds=1)
    assert 1 <= len(server.requests) <= 3


@pytest.mark.parametrize(
    "bound",
    ["max_tokens=1000", "max_completion_tokens=1000", """max_tokens=9,extra_body='{"max_tokens": 1000}'"""],
)
def test_it_holds_when_short_replies_are_followed_by_long_ones(server, bound):
    server.script = [completion()] * 10
    server.usual = with_usage(completion(), prompt_tokens=100, completion_tokens=1000) | {"delay": 0.05}
    assert stopped(3.5, agents=server.spec(f"price=[0,1000],{bound}")).cost == pytest.approx(3.1)


def test_it_holds_for_a_tokenizer_that_counts_every_byte(server):
    server.usual = lambda request: completion(tokens=len(request["messages"][0]["content"].encode()))
    assert 2 < stopped(5, agents=server.spec("price=[1000,0],max_tokens=10,story=二人の隣人")).cost <= 5


def test_a_run_that_fits_waits_for_room_and_finishes(server):
    server.usual = completion() | {"delay": 0.02}
    results = played(agents=server.spec("price=[0,1000],max_tokens=1000"), max_cost=1.5, episodes=8, rounds=2)
    assert (results.errors, len(server.requests), server.busiest) == ({}, 16, 1)


@pytest.mark.parametrize(
    "answer", [{}, error(504), with_usage(completion())], ids=["dropped", "504", "no usage"]
)
def test_a_call_of_unknown_cost_counts_at_its_most(server, answer):
    server.usual = answer
    stopped(3.5, agents=server.spec("price=[0,1000],max_tokens=1000,retries=0"))
    assert len(server.requests) == 3


def test_a_request_that_was_turned_away_costs_nothing(server):
    server.script = [error(429, headers={"Retry-After": "0"})] * 4
    assert not played(agents=server.spec("price=[0,1000],max_tokens=1000"), max_cost=1.5, rounds=1).errors


@pytest.mark.parametrize("bound", ["", ",max_tokens=50"])
def test_thinking_counts_against_it_from_the_first_reply(server, bound):
    server.usual = with_usage(completion(), prompt_tokens=100, completion_tokens=10, total_tokens=2610)
    with pytest.warns(UserWarning, match="--max-cost") as warned:
        spent = played(agents=server.spec(f"price=[0,1000]{bound}"), max_cost=6, episodes=16).summary.cost[0]
    assert spent == pytest.approx(2 * 2.51)
    assert sum("no true limit" in str(each.message) for each in warned) == 1


@pytest.mark.parametrize(
    ("options", "more", "reason"),
    [
        ("", {}, "set max_tokens="),
        ("""max_tokens=9,extra_body='{"max_tokens": -1}'""", {}, "set max_tokens="),
        ("method=logprobs,reasoning=true", {}, "set max_tokens="),
        ("method=logprobs", {"talk": 1}, "set max_tokens="),
        ("method=logprobs", {}, None),
        ("max_tokens=9", {}, None),
    ],
)
def test_where_it_is_no_true_limit_the_run_says_so_first(server, options, more, reason):
    grid = {"games": "chicken", "agents": server.spec(f"price=[1,1],{options}".rstrip(","))} | more
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with (
            pytest.warns(UserWarning, match=f"no true limit for model.*{reason}") if reason else nullcontext()
        ):
            PlannedRun(None, grid, max_cost=1)
    assert not server.requests


@pytest.mark.parametrize(("name", "reason"), [("_XAI", "thinking"), ("_OLLAMA_PORT", "Ollama ignores")])
def test_some_providers_do_not_keep_to_the_length(server, monkeypatch, name, reason):
    ours = {"_XAI": "127.0.0.1", "_OLLAMA_PORT": server.server_port}
    monkeypatch.setattr(f"regret_envs.agents.llm.served.{name}", ours[name])
    with pytest.warns(UserWarning, match=f"no true limit.*{reason}"):
        played(agents=server.spec("price=[1,1],max_completion_tokens=99"), max_cost=1, rounds=1)


@pytest.mark.filterwarnings("always")
def test_a_dry_run_says_so_too(cli):
    agent = "chat:support.players:obliging,price=[1,1]"
    errors = cli("run", "--game", "chicken", "--agent", agent, "--max-cost", 1, "--dry-run")[2]
    assert "warning: --max-cost is no true limit" in errors


def test_it_holds_a_model_that_the_users_code_builds(monkeypatch):
    monkeypatch.setattr("support.players.priced_model", priced_model, raising=False)
    assert 0.5 < stopped(1, agents="python:support.players:priced_model").cost <= 1


def test_it_holds_an_object_with_a_cache_of_its_own(server):
    agent = make_agent(server.spec("price=[0,1000],max_tokens=10,cache=own"))
    assert stopped(0.035, agents=agent).paid_calls == len(server.requests) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [("", "needs a price for model"), ("price=3", "input,output"), ("price=[1,-1]", "price")],
)
def test_it_needs_good_prices(server, options, message):
    with pytest.raises(ValueError, match=message):
        played(agents=server.spec(options), max_cost=1)
