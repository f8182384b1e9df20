"""Language models: the key-value cache, and concurrent episodes."""

import json
import threading
import time
from collections.abc import Iterator
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import numpy as np
import torch

from regret_envs.agents import make_agent
from regret_envs.agents.llm.local import load
from regret_envs.envs.rules import Episode, Rules, ViewBuilder

from .runs import run
from .timing import compare, limit

MODEL, LATENCY = "HuggingFaceTB/SmolLM2-135M-Instruct", 0.2


def measure() -> Iterator[str]:
    yield from _local()
    yield _concurrent()


def _local() -> Iterator[str]:
    episode = Episode(Rules("prisoners-dilemma"), 0, 0)
    view_builder, views = ViewBuilder(episode, 0), []
    for own, other in np.random.default_rng(0).integers(2, size=(20, 2)).tolist():
        views.append(view_builder.view())
        view_builder.record(own, other)
        episode.advance()
    agent: Any = make_agent(f"hf:{MODEL}")
    model, _, endings, _ = load(MODEL, None, None)
    cached, plain = list[Any](), list[Any]()

    def with_the_cache() -> int:
        cached.extend([decision.policy, decision.belief] for decision in map(agent.act, views))
        return len(views)

    @torch.inference_mode()
    def afresh() -> int:
        """One pass over each prompt, and one step for its labels: the least that a careful user would do."""
        for request in (request for view in views for request in agent.questions(view)):
            candidates = agent._backend.candidates(request)
            prompt = model(torch.tensor([candidates[0].tokens[:-1]]), logits_to_keep=1)
            cache = next(value for value in prompt.values() if hasattr(value, "batch_repeat_interleave"))
            cache.batch_repeat_interleave(len(candidates))
            labels = torch.tensor([candidate.tokens[-1:] for candidate in candidates])
            after = model(labels, None, None, cache).logits[:, -1].softmax(-1)[:, endings].sum(-1)
            masses = prompt.logits[0, -1].softmax(-1)[labels[:, 0]] * after
            plain.append((masses / masses.sum()).numpy())
        return len(views)

    yield compare(
        "hf: rounds of an episode / each prompt afresh", with_the_cache, afresh, 3, turns=1, seconds=0
    )
    difference = abs(np.ravel(cached) - np.ravel(plain)).max()
    yield limit("the largest difference in probability", 1e6 * difference, "millionths", 100)


class _SlowModel(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(LATENCY)
        reply = json.dumps(dict.fromkeys(("policy", "prediction"), dict.fromkeys("CD", 0.5)))
        body = json.dumps({"choices": [{"message": {"content": reply}, "finish_reason": "stop"}]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass


def _concurrent() -> str:
    ThreadingHTTPServer.request_queue_size = 64
    with ThreadingHTTPServer(("127.0.0.1", 0), _SlowModel) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        spec = f"openai:any,base_url=http://127.0.0.1:{server.server_port}/v1,concurrency="
        run(1, 1, agents=f"{spec}1")
        ours, peer = (partial(run, 16, 20, agents=f"{spec}{threads}") for threads in (16, 1))
        line = compare("16 concurrent episodes / one at a time", ours, peer, 12, turns=1, seconds=0)
        server.shutdown()
    return line
