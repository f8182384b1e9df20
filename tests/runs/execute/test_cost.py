"""Estimates before a run."""

import os
import re

import pytest
from support.common import played
from support.players import obliging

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


@pytest.mark.slow
@pytest.mark.skipif("REGRET_ENVS_TEST_SERVER" not in os.environ, reason="it needs a real server")
def test_the_estimate_is_near_a_real_servers_count():
    spec = (
        f"openai:smol,base_url={os.environ['REGRET_ENVS_TEST_SERVER']},method=logprobs,prefill=true,label=m"
    )
    grid = {"agents": spec, "factors": {"story": {"shop": "You run a shop."}}, "episodes": 1, "rounds": 3}
    counted = played(**grid).leaderboard["input_tokens"].item()
    assert estimate(**grid)["m"].input_tokens == pytest.approx(counted, rel=0.25)
