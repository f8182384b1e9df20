"""The options of language models: those that all take, and those of each back end.

A subject is a way to make a model, a method and a seat, such as "openai logprobs proposer".
"""

import os
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

from options.specs import SEATS, options_of
from options.walk import Surface, Trial, parameters, spec, written
from released import model
from support.chat_server import ChatServer, completion, error
from support.common import MODEL, played, view_after

from regret_envs import AgentStopped, EpisodeFailed, make_game
from regret_envs.agents import ChatAgent, make_agent
from regret_envs.agents.llm.options import Method, ModelOptions
from regret_envs.agents.make import unprepared_agent
from regret_envs.specs.options import keywords

METHODS = Method.__args__
HEARD = []
_SERVED = {"openai": "openai:any", "inspect": "inspect:openai-api/local/any"}


def answers(messages, temperature=None):
    HEARD.append((messages, temperature))
    return model.answer(messages)


def mumbles(messages, temperature=None):
    HEARD.append((messages, temperature))
    return "Hm."


def decision(subject, options, function=answers, script=()):
    """All that the model is sent for a decision in the third round, and that decision."""
    maker, method, seat = subject.split()
    game, number = SEATS[seat]
    options = {"method": method} | ({"samples": 2} if method == "sampled" else {}) | options
    rounds, side = make_game(game).kind.most_rounds(5), make_game(game).side(number)
    view = view_after([(0, 1), (1, 1)], game, number, side.seen([1]), rounds=rounds)
    HEARD.clear()
    with (
        ChatServer() if maker in _SERVED else nullcontext() as server,
        patch.dict(os.environ, LOCAL_API_KEY="none"),
    ):
        if maker == "ChatAgent":
            agent = ChatAgent(function, **options)
        else:
            heads = {"chat": f"chat:{__name__}:{function.__name__}", "hf": f"hf:{MODEL}"}
            if server:
                server.script, server.usual = list(script), partial(_served, function)
                heads[maker] = f"{_SERVED[maker]},base_url={server.url}"
            agent = make_agent(spec(heads[maker], options), game, seat=number, rounds=rounds)
        try:
            decided = agent.act(view)
            info = decided.info
        except EpisodeFailed as failure:
            decided, info = None, failure.info
    keys = [request["key"] for request in server.requests] if server else []
    asked = info["exchanges"] if maker == "hf" else HEARD
    return asked, keys, decided and replace(decided, info={}), sorted(map(str, Path().glob("*/")))


def in_a_run(subject, options, function=answers):
    """A run judges options over all its cells. They come in the model's spec, or as `model_options`."""
    way, method, seat = subject.split()
    game, number = SEATS[seat]
    own, shared = (options, {}) if way == "spec" else ({}, options)
    usual = {"method": method} | ({"samples": 2} if method == "sampled" else {})
    usual = {key: value for key, value in usual.items() if key not in options}
    agent = spec(f"chat:{__name__}:{function.__name__}", usual | own)
    HEARD.clear()
    played(games=game, seats=number, agents=agent, rounds=3, episodes=1, model_options=shared)
    return HEARD


def _served(function, request):
    HEARD.append(request)
    if request["messages"][-1]["content"] == "Choose.":
        return completion("C", top={"C": -0.1})
    answer = model.served(request)
    if function is mumbles:
        answer["body"]["choices"][0] |= {"message": {"role": "assistant", "content": "Hm."}}
    answer["body"] |= {"id": "1", "object": "chat.completion", "created": 0, "model": "any"}  # for Inspect
    answer["body"]["usage"]["total_tokens"] = 2010
    return answer


def _attribute(name):
    """For a setting that a run reads from the agent."""

    def observe(subject, options):
        maker, method, _ = subject.split()
        if maker == "ChatAgent":
            return getattr(ChatAgent(answers, method=method, **options), name)
        heads = {name: f"{head},base_url=http://127.0.0.1:9" for name, head in _SERVED.items()}
        heads["chat"] = f"chat:{__name__}:answers"
        text = spec(heads.get(maker, f"hf:{MODEL}"), {"method": method} | options)
        return getattr(unprepared_agent(text, "chicken", None, 0, 5, 0, 1), name)

    return observe


def _with_a_key(subject, options):
    with patch.dict(os.environ, OTHER_KEY="other"):
        return decision(subject, options)


def _requests_elsewhere(subject, options):
    with ChatServer() as other:
        decision(subject, dict.fromkeys(options, other.url))
    return len(other.requests)


def _labels_of_ones_own(subject):
    game, number = SEATS[subject.split()[2]]
    return list("VWXYZ"[: make_game(game).side(number).actions])


def _asked_of_the_hub(subject, options):
    """Nothing is fetched."""
    from regret_envs.agents.llm import local

    # An earlier test may have loaded the model, and then nothing would be asked.
    with (
        patch.object(local, "load", local.load.__wrapped__),
        patch("transformers.AutoTokenizer.from_pretrained", side_effect=OSError) as fetch,
    ):
        with suppress(AgentStopped, OSError):
            decision(subject, options)
        return fetch.call_args.kwargs


def _devices(subject, options):
    """Where the weights are sent. They stay where they are, for this machine may have only a CPU."""
    with patch("transformers.PreTrainedModel.to", side_effect=LookupError) as move, suppress(Exception):
        decision(subject, {"revision": "main"} | options)  # so that it is loaded afresh
    return move.call_args


def _late(seconds, request):
    return _served(answers, request) | {"delay": seconds}


def _handed_to_inspect(subject, options):
    """For settings that only some of its providers use, and ours here does not."""
    return _attribute("backend")(subject, options)._model


def _cache_keys(subject, options):
    decision(subject, {"cache": "cache"} | options)
    return sorted(path.name for path in Path("cache").rglob("*"))


_PREDICTS_NOTHING = dict.fromkeys(("responder", "receiver"), "a second mover has nothing to predict")
_AN_OBJECT_IN_POKER = {
    f"ChatAgent {method} poker": "an object may play other games too, so only a run can refuse it"
    for method in METHODS
}
_PREDICTS_FIRST = dict.fromkeys(("stated sender", "stated group", "stated poker"), "later prompts always do")
_OF_EVERY_MODEL = {
    "method": lambda subject: "move" if "stated" in subject else "stated",
    "temperature": 0.5,
    "samples": 3,
    "reasks": Trial(1, observe=partial(decision, function=mumbles)),
    "prefill": lambda subject: not subject.startswith("hf logprobs"),
    "labels": _labels_of_ones_own,
    "story": "You run a shop.",
    "tell_rounds": Trial(False, moot=_AN_OBJECT_IN_POKER),
    "predict_first": Trial(True, moot=_PREDICTS_NOTHING | _PREDICTS_FIRST),
    "reasoning": True,
    "average_orders": True,
    "window": Trial(1, moot=_AN_OBJECT_IN_POKER),
    "template": written("mine.jinja", "Choose."),
    "prompt": lambda subject: 2 if "poker" in subject else 3,
    "system": "Be kind.",
    "predict": Trial(lambda subject: "move" in subject, moot=_PREDICTS_NOTHING),
}
_OF_A_FUNCTION = {
    "concurrency": Trial(2, observe=_attribute("concurrency")),
    "cache": "replies",
    "price": Trial([1, 2], observe=_attribute("price")),
}
_BUSY = error(500, headers={"retry-after-ms": "1"})
_OF_A_SERVER = _OF_A_FUNCTION | {
    "base_url": Trial(True, observe=_requests_elsewhere, only="stated"),
    "api_key_env": Trial("OTHER_KEY", observe=_with_a_key, only="stated"),
    "max_tokens": 7,
    "max_completion_tokens": 7,
    "reasoning_effort": "low",
    "schema": Trial(False, moot=dict.fromkeys(set(METHODS) - {"stated"}, "it has no schema to leave out")),
    "timeout": Trial(0.05, {"retries": 0}, partial(decision, script=[partial(_late, 0.2)]), only="stated"),
    "retries": Trial(0, observe=partial(decision, script=[_BUSY]), only="stated"),
    "top_logprobs": 5,
    "extra_body": {"top_k": 20},
}
_OF_INSPECT = {
    name: trial
    for name, trial in _OF_A_SERVER.items()
    if name not in ("api_key_env", "max_completion_tokens")
} | {
    "reasoning_tokens": Trial(1024, observe=_handed_to_inspect),
    "timeout": Trial(1, {"retries": 0}, partial(decision, script=[partial(_late, 1.3)]), only="stated"),
    "batch": Trial("true", is_refused=True),  # this provider has no batches
    "config": {"top_p": 0.5},
    "model_args": Trial({"responses_api": False}, observe=_handed_to_inspect),
}
_OF_A_LOCAL_MODEL = {
    "revision": Trial("other", observe=_asked_of_the_hub, only="logprobs"),
    "device": Trial("meta", observe=_devices, only="logprobs"),
    "max_tokens": Trial(2, {"max_tokens": 4, "reasks": 0, "reasoning": True}, only="move"),
    "batch": Trial(2, observe=_attribute("batch")),
}


def _subjects(maker, seats=("matrix",)):
    return tuple(f"{maker} {method} {seat}" for method in METHODS for seat in seats)


def _own(name):
    return options_of(name) - set(keywords(ModelOptions))


SURFACES = [
    Surface(
        "every model",
        partial(keywords, ModelOptions),
        (*_subjects("chat"), "openai logprobs matrix", "chat sampled poker"),
        decision,
        _OF_EVERY_MODEL,
        (*_subjects("ChatAgent", SEATS), *_subjects("openai", ("matrix", "proposer", "poker"))),
    ),
    Surface(
        "every model in a run",
        partial(keywords, ModelOptions),
        (*_subjects("spec"), *_subjects("model_options")),
        in_a_run,
        _OF_EVERY_MODEL | {"reasks": Trial(1, observe=partial(in_a_run, function=mumbles))},
        is_slow=True,
    ),
    Surface("chat", partial(_own, "chat"), _subjects("chat"), decision, _OF_A_FUNCTION),
    Surface(
        "ChatAgent",
        partial(parameters, ChatAgent, but=["function"]),
        _subjects("ChatAgent"),
        decision,
        _OF_A_FUNCTION | {"name": Trial("mine", observe=_cache_keys)},
    ),
    Surface("openai", partial(_own, "openai"), _subjects("openai"), decision, _OF_A_SERVER),
    Surface(
        "inspect",
        partial(_own, "inspect"),
        ("inspect stated matrix", "inspect logprobs matrix"),
        decision,
        _OF_INSPECT,
        is_slow=True,
    ),
    Surface(
        "hf",
        partial(_own, "hf"),
        ("hf logprobs matrix", "hf move matrix"),
        decision,
        _OF_A_LOCAL_MODEL,
        is_slow=True,
    ),
]
