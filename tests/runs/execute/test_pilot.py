"""Estimates from a few real calls, which the run then reuses."""

import re
from pathlib import Path

import pytest
from support.chat_server import GOOD, completion, error, with_usage
from support.players import uniform_model

import regret_envs
from regret_envs.api.playing import PlannedRun

PRICE = "price=[100,400,10]"


def thinker(request, content="Answer: J"):
    """Its counts are unlike our guess: a hidden prompt, a token for 2 characters, a cache, and thinking."""
    sent = 600 + sum(len(message["content"]) for message in request["messages"]) // 2
    usage = {"prompt_tokens": sent, "completion_tokens": 10, "total_tokens": sent + 700}
    return with_usage(completion(content), **usage, prompt_tokens_details={"cached_tokens": sent // 2})


def piloted(source, grid, calls):
    runner = PlannedRun(source, grid, out="run").runner
    pilot = runner.pilot(calls)
    return pilot, runner.estimate(pilot)


def test_it_sends_its_calls_once_and_the_run_reuses_them(server, cli):
    server.usual = lambda request: thinker(request, GOOD)
    command = "run", "--game", "chicken", "--opponent", "tft", "--agent", server.spec(PRICE), "--no-report"
    command += "--episodes", 4, "--rounds", 12
    status, output, _ = cli(*command, "--dry-run", "--pilot", 10)
    assert (status, len(server.requests)) == (0, 10)
    assert "Model calls: 0 made" in cli(*command, "--dry-run", "--pilot", 10)[1]
    assert cli(*command)[0] == 0
    (folder,) = Path("results").iterdir()
    spent = regret_envs.load(folder).summary.sum(numeric_only=True)
    assert len(server.requests) == spent.paid_calls == 48
    calls, sent, received, cost = re.findall(r"\d[\d.]*\d", re.search("In all.*", output)[0].replace(",", ""))
    assert (int(calls), int(received)) == (48, spent.paid_output_tokens)
    assert [int(sent), float(cost)] == pytest.approx([spent.paid_input_tokens, spent.cost], rel=0.02)


@pytest.mark.slow
def test_on_puzzles_it_meets_every_skill_and_every_model(server):
    server.usual = thinker
    agents = {"a": server.spec(PRICE), "b": server.spec(f"{PRICE},temperature=1")}
    grid = {"agents": agents, "puzzles": {"pairs": 3}}
    assert PlannedRun("puzzles_v1", grid).runner.estimate()["a"].calls == 30
    pilot, estimates = piloted("puzzles_v1", grid, 10)
    assert [len({call.account for call in pilot.calls[label]}) for label in agents] == [5, 5]
    (job := PlannedRun("puzzles_v1", grid, out="run")).runner.run()
    assert len(server.requests) == 60
    assert estimates["a"].cost + estimates["b"].cost == pytest.approx(
        job.ledger.totals["cost"] * 6 / 5, rel=0.02
    )


def test_it_counts_the_reasks(server):
    server.usual = lambda request: thinker(request, "Answer: J" if len(request["messages"]) > 1 else "Hmm.")
    grid = {"agents": server.spec("concurrency=1"), "puzzles": {"pairs": 3}}
    assert piloted("puzzles_v1", grid, 10)[1]["model"].calls == 60
    assert len(server.requests) == 10


def test_messages_and_moves_are_estimated_apart(server):
    def talker(request):
        if "response_format" in request:
            return completion()
        return with_usage(completion("Hello."), prompt_tokens=100, completion_tokens=500)

    server.usual = talker
    grid = {"games": "chicken", "opponents": "tft", "agents": server.spec(), "talk": 2, "episodes": 5}
    assert piloted(None, grid, 1)[1]["model"].guessed_calls == 100
    estimate = piloted(None, grid, 5)[1]["model"]
    assert (estimate.calls, estimate.output_tokens, estimate.guessed_calls) == (300, 100 * 1010, 0)


def test_it_says_what_went_wrong(server, cli):
    command = "run", "--game", "chicken", "--agent", server.spec(), "--pilot", 3
    assert "add --dry-run" in cli(*command)[2]
    server.usual = error(401)
    status, _, errors = cli(*command, "--dry-run")
    assert (status, "refused the key" in errors) == (1, True)
    server.usual = completion("{", "length")
    assert "3 replies of model were cut off" in cli(*command, "--dry-run")[2]
    assert (
        "nothing to send" in cli("run", "--game", "chicken", "--agent", "hedge", "--pilot", 3, "--dry-run")[2]
    )


@pytest.mark.slow
def test_in_poker_it_counts_the_decisions_of_the_runs_own_hands(server, cli):
    server.usual = lambda request: thinker(request, uniform_model(request["messages"]))
    command = "run", "poker_v1", "--agent", server.spec(PRICE), "--episodes", 3, "--no-report", "--out", "run"
    guessed, piloted = (cli(*command, "--dry-run", *more)[1] for more in ([], ["--pilot", 10]))
    assert len(server.requests) == 10
    assert cli(*command)[0] == 0
    spent = regret_envs.load("run").summary.sum(numeric_only=True)
    assert f"In all, {spent.calls:.0f} calls" in guessed
    assert f"up to {18 * (2 + 2 + 4 + 4)} calls" in " ".join(guessed.split())
    calls, sent, _, _ = re.findall(r"\d[\d.]*\d", re.search("In all.*", piloted)[0].replace(",", ""))
    assert (int(calls), int(sent)) == (spent.calls, pytest.approx(spent.input_tokens, rel=0.03))
    assert len(server.requests) == spent.paid_calls


@pytest.mark.slow
def test_in_poker_the_limit_on_cost_holds_and_the_run_goes_on_later(server, cli):
    server.usual = lambda request: completion(uniform_model(request["messages"]), tokens=700)
    agent = server.spec(f"{PRICE},max_tokens=100")
    command = "run", "poker_v1", "--agent", agent, "--episodes", 1, "--no-report", "--out", "run"
    assert cli(*command, "--max-cost", 2)[0] != 0
    assert 1 < len(server.requests) * (700 * 100 + 10 * 400) / 1e6 <= 2
    assert cli(*command)[0] == 0
    assert len(server.requests) == regret_envs.load("run").summary.paid_calls.sum()
