"""Estimates before a run, the cap during it, and the account after it."""

import os
import re
import shutil

import pytest
from support.chat_server import completion
from support.common import played
from support.players import obliging

import regret_envs
from regret_envs.agents import ChatAgent
from regret_envs.api.playing import PlannedRun


def estimate(tournament=False, **settings):
    grid = {"games": "prisoners-dilemma", "episodes": 2} | settings
    return PlannedRun(None, grid, is_tournament=tournament, out="unused").runner.estimate()


@pytest.mark.parametrize("more", [{"rounds": 130}, {"rounds": 30, "continuation": 0.8, "episodes": 6}])
def test_the_estimate_follows_the_growing_prompts(more):
    """A function gives no counts, so its account is the same rule applied to the prompts really sent."""
    agents = {"model": ChatAgent(obliging, price=[2, 10])}
    demand = estimate(**{"agents": agents, "episodes": 1} | more)["model"]
    spent = played(**{"agents": agents, "episodes": 1} | more).leaderboard.iloc[0]
    assert demand.calls == spent["paid_calls"] == spent["estimated_calls"]
    assert demand.input_tokens == pytest.approx(spent["paid_input_tokens"], rel=0.03)
    assert demand.cost == pytest.approx(spent["cost"], rel=0.1)


def test_a_dry_run_gives_money_only_with_a_price(server, cli):
    command = ["run", "--game", "chicken", "--dry-run", "--agent"]
    assert "No cost is counted for model" in cli(*command, server.spec())[1]
    line = cli(*command, server.spec("price=[100,400]"))[1].splitlines()[0].replace(",", "")
    calls, sent, received, cost = map(float, re.findall(r"\d[\d.]*", line))
    assert (calls, cost) == (400, pytest.approx((100 * sent + 400 * received) / 1e6, abs=0.005))
    assert not server.requests


def test_max_cost_stops_a_run_and_the_next_command_pays_for_nothing_twice(server, cli):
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


def test_calls_under_way_count_against_the_cap(server):
    server.usual = completion(tokens=150) | {"delay": 0.2}
    with pytest.warns(UserWarning, match="max-cost"):
        played(agents=server.spec("price=[1000,0]"), episodes=16, rounds=1, max_cost=0.5)
    assert 1 <= len(server.requests) <= 3


def test_each_seat_has_its_own_account_and_a_shared_cache_costs_nothing():
    def run(out):
        players = {
            "agents": {"a": ChatAgent(obliging, price=[1, 1])},
            "opponents": {"b": ChatAgent(obliging)},
        }
        return played(out, **players, rounds=3, cache="cache").summary.set_index("agent")

    first, second = run("first"), run("second")
    assert (first["paid_calls"].tolist(), first["cost"].notna().tolist()) == ([6, 6], [True, False])
    assert second.loc["a", ["paid_calls", "cached_calls", "cost"]].tolist() == [0, 6, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [("", "needs a price for model"), ("price=3", "input,output"), ("price=[1,-1]", "price")],
)
def test_a_cap_needs_good_prices(server, options, message):
    with pytest.raises(ValueError, match=message):
        played(agents=server.spec(options), max_cost=1)


@pytest.mark.skipif("REGRET_ENVS_TEST_SERVER" not in os.environ, reason="it needs a real server")
def test_the_estimate_is_near_a_real_servers_count():
    spec = (
        f"openai:smol,base_url={os.environ['REGRET_ENVS_TEST_SERVER']},method=logprobs,prefill=true,label=m"
    )
    grid = {"agents": spec, "factors": {"story": {"shop": "You run a shop."}}, "episodes": 1, "rounds": 3}
    counted = played(**grid).leaderboard["input_tokens"].item()
    assert estimate(**grid)["m"].input_tokens == pytest.approx(counted, rel=0.25)
