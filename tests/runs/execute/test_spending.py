"""Each reply is bought once, and all that a server reports is recorded."""

import json
import random
import shutil
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from support.chat_server import GOOD, completion, error, stated, with_usage
from support.common import COMMAND, played, started, stored_rows, view_after, wait_until
from support.players import obliging

import regret_envs
from regret_envs.agents import ChatAgent, make_agent
from regret_envs.store.folder import RunFolder

OPPONENTS = ["all-c", "all-d", "tft", "grim"]
CONCURRENCY, LONGEST = 8, 500


class Moody:
    """Answers at random and slowly, and with `trouble` sometimes badly. Counts what it has delivered."""

    def __init__(self, seed, trouble=0.0):
        self._random, self._trouble, self._lock = random.Random(seed), trouble, threading.Lock()
        self.delivered = Counter()

    def __call__(self, _):
        with self._lock:
            chance, written = self._random.random(), self._random.randint(1, LONGEST)
            answer = completion(stated({"C": chance, "D": 1 - chance}))
            if self._random.random() < self._trouble:
                unusable = [completion("no idea"), completion(None, refusal="No."), completion("{", "length")]
                failed = [completion(GOOD, "abort"), completion(GOOD, "error"), {"body": {"choices": []}}]
                answer = self._random.choice([*unusable, *failed, {}, error(500), error(429)])
                self.delivered["unusable"] += answer in unusable
            else:
                self.delivered["good"] += 1
            self.delivered["requests"] += 1
            if "body" in answer and "status" not in answer:
                answer = with_usage(
                    answer, prompt_tokens=100, completion_tokens=1, total_tokens=100 + written
                )
                self.delivered.update(with_usage=1, output_tokens=written)
            return answer | {"delay": 0.05 * self._random.random(), "headers": {"Retry-After": "0"}}


def recorded():
    totals = Counter()
    for _, amounts in RunFolder("run").spending():
        totals.update(amounts)
    return totals


def test_episodes_that_want_one_reply_at_once_buy_it_once(server):
    server.usual = Moody(0)
    grid = {"agents": server.spec("concurrency=8"), "opponents": OPPONENTS, "rounds": 6}
    played(**grid)
    assert len(server.requests) == len(list(Path("run/cache").rglob("*.json"))) < 48
    played("replay", cache="run/cache", max_calls=0, **grid)
    pd.testing.assert_frame_equal(stored_rows("run"), stored_rows("replay"))


def test_so_do_runs_that_share_a_cache(server):
    server.usual = completion() | {"delay": 0.3}
    agents = [make_agent(server.spec("cache=shared")) for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda agent: agent.act(view_after()), agents))
    assert (len(server.requests), list(Path("shared").glob(".*"))) == (1, [])


def test_a_bad_reply_that_episodes_share_is_asked_for_again_once(server):
    grid = {"agents": server.spec("reasks=0"), "opponents": OPPONENTS, "rounds": 1}
    server.usual = completion("no idea")
    assert played(**grid).summary.failed.sum() == 8
    server.usual = completion()
    assert (played(retry_failed=True, **grid).summary.failed.sum(), len(server.requests)) == (0, 4)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_study_that_is_stopped_in_every_way_loses_no_money(server, seed):
    moments, model = random.Random(seed), Moody(seed, trouble=0.2)
    server.usual = model
    Path("study.toml").write_text(
        f"""games = ["prisoners-dilemma"]\nopponents = {json.dumps(OPPONENTS)}\nepisodes = 8\nrounds = 8\n"""
        f"""agents = ["{server.spec(f"price=[1,2],retries=1,concurrency={CONCURRENCY}")}"]\n"""
        """[factors]\nstory = { none = "", shop = "You run a shop." }\n"""
    )
    lost_replies = 0
    for how in moments.sample([signal.SIGINT, signal.SIGTERM, signal.SIGKILL] * 2, 6):
        before, earlier = recorded(), model.delivered.copy()
        run = started([*COMMAND, "run", "study.toml", "--out", "run", "--no-report"])
        least = len(server.requests) + moments.randint(1, 30)
        wait_until(lambda least=least, run=run: len(server.requests) >= least or run.poll() is not None)
        run.send_signal(how)
        errors = run.communicate()[1]
        assert (run.returncode, "Traceback" in errors) == ({signal.SIGKILL: -how}.get(how, 130), False), (
            errors
        )
        time.sleep(0.3)  # for requests that were on their way to the server
        spent, delivered = recorded() - before, model.delivered - earlier
        known = spent["paid_calls"] - spent["unknown_cost_calls"]
        in_flight = CONCURRENCY * (how == signal.SIGKILL)
        assert 0 <= spent["paid_calls"] - delivered["requests"] <= in_flight
        unseen = delivered["with_usage"] - known
        assert 0 <= unseen <= in_flight
        assert spent["paid_input_tokens"] == 100 * known
        assert unseen <= delivered["output_tokens"] - spent["paid_output_tokens"] <= LONGEST * unseen
        assert spent["cost"] == pytest.approx((100 * known + 2 * spent["paid_output_tokens"]) / 1e6)
        lost_replies += in_flight

    def resumed(out, **more):
        return regret_envs.run("study.toml", out=out, report=False, **more)

    while resumed("run").failures.reason.str.contains("tries, |no chat completion").any():
        pass
    summary = regret_envs.load("run").summary
    assert (summary.unplayed.sum(), summary.paid_calls.sum()) == (0, recorded()["paid_calls"])
    kept = len(list(Path("run/cache").rglob("*.json")))
    assert 0 <= model.delivered["good"] + model.delivered["unusable"] - kept <= lost_replies
    assert not resumed("replay", cache="run/cache", max_calls=0).errors
    pd.testing.assert_frame_equal(stored_rows("run"), stored_rows("replay"))


def one_call(server, answer, options=""):
    server.usual = answer
    spec = server.spec(f"price=[1000,2000],retries=0,reasks=0{options}")
    return played(agents=spec, episodes=1, rounds=1).summary.iloc[0]


def thinking(count):
    return {"completion_tokens_details": {"reasoning_tokens": count}}


@pytest.mark.parametrize(
    "usage",
    [
        {"completion_tokens": 10, "total_tokens": 2610},
        {"completion_tokens": 10, "total_tokens": 2610} | thinking(2500),
        {"completion_tokens": 10, "total_tokens": 110} | thinking(2500),
        {"completion_tokens": 10} | thinking(2500),
        {"completion_tokens": 10, "reasoning_tokens": 2500},
        {"completion_tokens": 2500, "total_tokens": 2610} | thinking(10),
        {"completion_tokens": 2510, "total_tokens": 2610} | thinking(2500),
        {"completion_tokens": 2510, "completion_tokens_details": None, "total_tokens": "many"},
        {"total_tokens": 2610},
    ],
)
def test_thinking_is_counted_once(server, usage):
    row = one_call(server, with_usage(completion(), prompt_tokens=100, **usage))
    assert (row.output_tokens, row.paid_output_tokens, row.unknown_cost_calls) == (2510, 2510, 0)
    assert row.cost == pytest.approx(0.1 + 5.02)


def test_counts_under_other_names_and_a_total_alone_are_not_lost(server):
    row = one_call(server, with_usage(completion(), input_tokens=100, output_tokens=50, total_tokens=150))
    assert (row.paid_input_tokens, row.paid_output_tokens, row.unknown_cost_calls) == (100, 50, 0)
    shutil.rmtree("run")
    assert one_call(server, with_usage(completion(), total_tokens=5100)).paid_output_tokens == 5100


@pytest.mark.filterwarnings("ignore:model was stopped")
@pytest.mark.parametrize(
    ("answer", "options"),
    [
        (completion(GOOD, "error"), ""),
        (completion(GOOD, "abort"), ""),
        ({"body": {"choices": []}}, ""),
        ({"body": {"choices": [{"message": 3}]}}, ""),
        (error(500), ""),
        (completion("C"), ",method=logprobs"),
        (completion("no idea"), ""),
    ],
)
def test_an_answer_that_is_no_use_is_counted_too(server, answer, options):
    row = one_call(server, with_usage(answer, prompt_tokens=100, completion_tokens=10), options)
    assert (row.episodes, row.paid_calls, row.unknown_cost_calls, row.paid_input_tokens) == (0, 1, 0, 100)
    assert row.cost == pytest.approx(0.12)


@pytest.mark.parametrize(
    ("answer", "estimated"),
    [({}, 0), (error(500), 0), (with_usage(completion(), prompt_tokens=0, completion_tokens=0), 1)],
)
def test_a_request_that_brought_no_usage_is_a_call_of_unknown_cost(server, answer, estimated):
    row = one_call(server, answer)
    assert (row.paid_calls, row.unknown_cost_calls, row.estimated_calls) == (1, 1, estimated)


def test_the_record_names_the_model_that_answered_and_outlives_a_torn_line(server):
    answer = with_usage(completion(), prompt_tokens=100, completion_tokens=10, prompt_cache_hit_tokens=64)
    answer["body"]["model"] = "any-2026-01-01"
    one_call(server, answer)
    (path,) = Path("run/spending").iterdir()
    line = path.read_text()
    assert json.loads(line)["model"] == "any-2026-01-01"
    path.write_text(line + line[:40])
    assert regret_envs.load("run").summary.provider_cached_tokens[0] == 64
    path.write_text(line[:40] + line)
    with pytest.raises(ValueError, match="is damaged"):
        _ = regret_envs.load("run").summary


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
