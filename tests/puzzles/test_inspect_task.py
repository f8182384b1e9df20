import json
import os
import subprocess
import sys
import zlib

import pytest
from inspect_ai.log import list_eval_logs, read_eval_log
from support.chat_server import completion
from support.solver import solver

import regret_envs
from regret_envs.puzzles.position import SKILLS


def uneven_model(request):
    """It solves half of the puzzles. On others it is lazy, unclear at first, cut off or unwilling."""
    messages = request["messages"]
    kind = zlib.crc32(messages[0]["content"].encode()) % 8
    faults = [completion("J"), completion("Answer: F", "length"), completion(None, refusal="I decline.")]
    faults += [completion("Hmm.")] * (len(messages) == 1)
    return as_openai_sends(faults[kind] if kind < len(faults) else completion(solver(messages)))


def as_openai_sends(answer):
    answer["body"] |= {"id": "1", "object": "chat.completion", "created": 1, "model": "any"}
    answer["body"]["usage"]["total_tokens"] = 110
    return answer


def evaluated(server, *flags):
    # Without this flag Inspect would listen on a socket of its own.
    command = [
        "eval",
        "regret_envs/puzzles",
        "--model",
        "openai-api/local/any",
        "--ctl-server",
        "false",
        *flags,
    ]
    settings = {"LOCAL_BASE_URL": server.url, "LOCAL_API_KEY": "none", "INSPECT_DISPLAY": "plain"}
    subprocess.run([sys.executable, "-m", "inspect_ai", *command], env=os.environ | settings, check=True)
    log = read_eval_log(list_eval_logs("logs")[0])
    assert log.status == "success", log.error
    return {name: metric.value for name, metric in log.results.scores[0].metrics.items()}


def prompts(server):
    sent, server.requests = server.requests, []
    return sorted(json.dumps([[each["role"], each["content"]] for each in r["messages"]]) for r in sent)


def test_inspect_sends_a_runs_prompts_and_gives_its_scores(server):
    server.usual = uneven_model
    metrics, through_inspect = evaluated(server, "-T", "pairs=4", "-T", "seed=3"), prompts(server)
    puzzles = {"pairs": 4, "seed": 3}
    results = regret_envs.run(puzzles=puzzles, agents=server.spec(), out="run", report=False)
    assert prompts(server) == through_inspect
    assert len(through_inspect) > 40
    skills = results.skills.set_index("skill")
    assert skills["score"].nunique() > 2
    assert {skill: metrics[skill] for skill in skills.index} == pytest.approx(skills["score"].to_dict())
    assert metrics["score"] == pytest.approx(results.leaderboard["score"].item())
    assert metrics["unusable"] == pytest.approx(skills["unusable"].mean()) != 0


def test_a_limit_keeps_every_skill_and_scores_only_whole_pairs(server):
    server.usual = as_openai_sends(completion("J"))
    metrics = evaluated(server, "-T", "pairs=2", "--limit", "11")
    assert len(server.requests) == 11
    assert [metrics[name] for name in ("score", *SKILLS)] == [0] * 6
