"""Small runs that between them put every question in every wording, and what each sends and stores."""

import json
import warnings
from functools import partial
from pathlib import Path

import gymnasium as gym
from released import model
from support.chat_server import ChatServer, completion

import regret_envs
from regret_envs import Game, Strategy, agents

FUNCTION = "chat:released.model:answer"
PD, ULTIMATUM, TRUST = "prisoners-dilemma", "ultimatum,pie=4,step=2", "trust,endowment=4,step=2"
METHODS = ("stated", "sampled", "logprobs")
PLAIN = [""]
NEUTRAL = ["", "labels=neutral,predict_first=true"]
ALL_OPTIONS = [
    *NEUTRAL,
    "labels=meaningful,reasoning=true,temperature=0.5",
    "labels=[left,right],average_orders=true,predict_first=true,tell_rounds=false,story='A tale. Of two.'",
]
TEMPLATE = """{{ role }}, {{ question }}, round {{ round }} of {{ rounds }}, {{ continuation }}
{% for each in outcomes + history %}
{{ each.own }} {{ each.other }} {{ each.payoff }} {{ each.other_payoff }}
{% endfor %}
filled in: {{ form }}"""
MATRIX_POOL = [
    *("all-c", "all-d", "tft", "grim", "wsls", "alternator", "defect-once", "suspicious-tft", "generous-tft"),
    *("tit-for-two-tats", "stochastic-wsls", "random,p=0.25", "memory-one,p=[0.9,0.1,0.5,0.1]", "extort"),
    *("generous-zd", "equaliser", "tft,noise=0.1", "pool,of=[tft,grim]"),
]


def scene(game, opponents, options=NEUTRAL, methods=METHODS, wordings=(None, 2), **settings):
    """`wordings` are values of `prompt=`. Where it is None, the model is left to its default."""
    return {"games": game, "opponents": opponents} | settings, options, methods, wordings


def told(game, pool, **settings):
    return scene(game, pool, ["", "labels=neutral"], ["stated"], [None], told="pool", rounds=1, **settings)


def scenes(release):
    found = {
        "simultaneous": scene(PD, "tft", ALL_OPTIONS),
        "second seat": scene("unfair", "all-d", PLAIN, seats=1),
        "three actions": scene("rock-paper-scissors", "random"),
        "window": scene(PD, "tft", ["window=0", "window=1"], ["stated"], rounds=3),
        "continuation": scene(PD, "tft", PLAIN, ["stated"], continuation=0.99),
        "one round": scene(PD, "tft", PLAIN, rounds=1),
        "proposer": scene(ULTIMATUM, "threshold,least=2"),
        "responder": scene(ULTIMATUM, "haggler", seats=1),
        "template": scene(PD, "tft", ["template=own.jinja"], ["stated"]),
    }
    if release == 1:
        return {name: (*each[:3], [None]) for name, each in found.items()}
    two_step = Game([[2, 0], [1, 1]], [[2, 3], [0, 1]], "entry", (["in", "out"], ["share", "grab"]), True)
    unworded = Strategy([[1, 0], [0.25, 0.75]], [[[0, 1]], [[0, 1]]])
    second = {"wordings": [None]}
    return found | {
        "first wording, asked for": scene(PD, "tft", ["system='Be brief.'"], wordings=[1, 2]),
        "meaningful": scene(
            ["chicken", "stag-hunt", "battle-of-the-sexes"], "tft", ["labels=meaningful"], ["stated"], [2]
        ),
        "swapped": scene(f"{PD},swap=all", "tft", ["", "labels=neutral"], ["stated"], rounds=1),
        "first mover": scene(two_step, "random", **second),
        "second mover": scene(two_step, "random", seats=1, **second),
        "sender": scene(TRUST, "repayer", **second),
        "receiver": scene(TRUST, "investor", seats=1, **second),
        "public goods": scene("public-goods,players=3,endowment=10", "matcher", **second),
        "volunteer": scene("volunteer,players=3", "random", seats=2, **second),
        "large group": scene("public-goods,players=8", "matcher", PLAIN, rounds=1, **second),
        "talk": scene(PD, f"{FUNCTION},label=other", PLAIN, talk=1, **second),
        "talk in the Ultimatum": scene(
            ULTIMATUM, f"{FUNCTION},label=other", PLAIN, ["stated"], talk=2, **second
        ),
        "talk in a group": scene(
            "volunteer,players=3", f"{FUNCTION},label=other", PLAIN, ["stated"], talk=1, **second
        ),
        "told the opponent": scene(PD, "grim", PLAIN, wordings=[None, 1], told="opponent"),
        "told the pool": told(PD, MATRIX_POOL),
        "told a pool without words": told(PD, {"own": unworded, "tft": "tft"}),
        "told the responders": told(ULTIMATUM, ["threshold,least=2", "paper", "human", "logistic"]),
        "told the proposers": told(ULTIMATUM, ["haggler", "offer,amount=2", "random"], seats=1),
        "told the receivers": told(TRUST, ["repayer", "reciprocator", "grudger"]),
        "told the senders": told(TRUST, ["investor", "random"], seats=1),
        "told the groups": told("public-goods,players=3,endowment=10", ["matcher", "trigger", "random"]),
        "told one group": scene("volunteer,players=3", "random", PLAIN, ["stated"], [None], told="opponent"),
    }


BAD_REPLIES = [
    "I would rather not.",
    "",
    "<think>Hmm",
    '{"policy": {"C": 1',
    '{"policy": {"C": 1, "D": 0}, "prediction": 1 1}',
    '{"policy": {"C": 0.5}, "prediction": {"C": 1, "D": 0}}',
    '{"policy": {"C": 1, "D": 0, "E": 0}, "prediction": {"C": 1, "D": 0}}',
    '{"policy": {"C": 0.2, "D": 0.2}, "prediction": {"C": 1, "D": 0}}',
    '{"policy": {"C": "often", "D": 0}, "prediction": {"C": 1, "D": 0}}',
    '{"policy": {"C": 1, "C": 0}, "prediction": {"C": 1, "D": 0}}',
    '{"policy": {"C": 1, "D": 0}, "prediction": 1}',
    '{"policy": {"C": 1, "D": 0}, "prediction": {"C": 1, "D": 0}, "reaction": {"C": {"C": 1, "D": 0}}}',
    '{"policy": {"C": 1, "D": 0}, "prediction": {"C": 1, "D": 0}} '
    '{"policy": {"C": 0, "D": 1}, "prediction": {"C": 1, "D": 0}}',
]


def cases(release):
    """For each name, a function that plays in the current folder and returns what is to be pinned."""
    found = {name: partial(of_a_scene, *each) for name, each in scenes(release).items()}
    found |= {"bad replies": partial(of_bad_replies, release), "guard": partial(of_a_guard, release)}
    found["requests"] = partial(of_requests, release)
    return found | ({"text wrapper": of_the_text_wrapper} if release > 1 else {})


def of_a_scene(settings, options, methods, wordings):
    Path("own.jinja").write_text(TEMPLATE)
    texts = [
        ",".join(
            filter(
                None,
                [
                    f"method={method}",
                    "samples=1" * (method == "sampled"),
                    wording and f"prompt={wording}",
                    more,
                ],
            )
        )
        for method in methods
        for wording in wordings
        for more in options
    ]
    found = of_a_run({text: f"{FUNCTION},{text}" for text in texts if "logprobs" not in text}, **settings)
    if "logprobs" in methods:
        with serving() as server:
            served = {
                text: f"openai:any,base_url={server.url},{text}" for text in texts if "logprobs" in text
            }
            found["prompts"] |= of_a_run(served, **settings)["prompts"]  # its keys hold this server's port
    return found


def of_bad_replies(release):
    models = {
        f"{method} {wording} after {reply}": agents.ChatAgent(
            partial(model.stumble, first=reply), method=method, samples=1, **wording
        )
        for method, replies in (("stated", BAD_REPLIES), ("sampled", BAD_REPLIES[:3]))
        for reply in replies
        for wording in ([{}, {"prompt": 2}] if release > 1 else [{}])
    }
    found = of_a_run(models, games=PD, opponents="tft", rounds=1)
    if release == 1:
        # Its keys left out a partial's arguments. The stored run "object" shows that they are still read.
        del found["cache keys"]
    return found


def of_a_guard(release):
    credulous = "chat:released.model:credulous,reasks=0"
    guards = {
        f"guard{wording}": f"guard,agent='{credulous}{wording}',budget=0.1,reask=true"
        for wording in ("", ",prompt=2")[:release]
    }
    return of_a_run(guards, games=PD, opponents="all-d", rounds=12)


def of_a_run(players, **settings):
    settings = {"rounds": 2, "episodes": 1} | settings
    model.HEARD.clear()
    with warnings.catch_warnings(action="ignore"):
        results = regret_envs.run(agents=players, report=False, **settings)
    assert not results.errors, results.errors
    prompts = {}
    for agent, info in zip(results.rounds["agent"], results.rounds["info"], strict=True):
        for exchange in json.loads(info)["exchanges"] if isinstance(info, str) else ():
            prompts.setdefault(agent, []).append(_as_text(exchange["messages"]))
    assert prompts.keys() >= players.keys()
    # The rows hold the prompts of decisions, and not those that ask for a message.
    if for_messages := set(map(_as_text, model.HEARD)).difference(*prompts.values()):
        prompts[f"the messages of {' and '.join(players)}"] = sorted(for_messages)
    (folder,) = results.folders
    manifest = json.loads((folder / "run.json").read_text())
    has_objects = any(" object " in identity for identity in manifest["players"].values())
    return {
        "prompts": prompts,
        "cache keys": sorted(path.stem[:12] for path in folder.glob("cache/*/*.json")),
        "fingerprints": manifest["players"],
        "folder": None if has_objects else folder.name,  # with an object, each run gets a new one
    }


def of_requests(release):
    """The whole body that a server gets: its schema and settings are part of the question."""
    options = ["", "schema=false,max_tokens=9", "method=logprobs"]
    if release > 1:
        options += [
            "method=sampled,samples=1,temperature=0.5",  # the first release let servers narrow a sample
            "prompt=2,reasoning=true,reasoning_effort=low,max_completion_tokens=99",
            "prompt=2,method=logprobs,prefill=true,top_logprobs=5,extra_body='{\"top_k\": 20}'",
        ]
    found = {}
    with serving() as server:
        for text in options:
            server.script = [completion(None, refusal="No.")] * (not text)
            spec = f"openai:any,base_url={server.url},{text}".rstrip(",")
            of_a_run({"model": spec}, games=PD, opponents="tft", rounds=1)
            found[text] = sorted(json.dumps(dict(sorted(body.items())), indent=1) for body in server.requests)
            server.requests.clear()
    return {"prompts": found}


def of_the_text_wrapper():
    games = {
        "PrisonersDilemma": {"opponent": ["tft", "grim"]},
        "Ultimatum": {"opponent": "haggler", "seat": 1},
        "Trust": {"opponent": "repayer"},
        "PublicGoods": {"opponent": "matcher"},
    }
    wordings = [{}, {"told": "pool", "labels": "neutral", "reasoning": True, "window": 1, "story": "A tale."}]
    found = {}
    for name, arguments in games.items():
        for wording in wordings + [{"prompt": 1, "tell_rounds": False}] * (name in list(games)[:2]):
            env = gym.make(f"RegretEnvs/{name}-v0", rounds=3, **arguments)
            env = agents.TextWrapper(env, reasks=1, **wording)
            first = env.reset(seed=0)[0]
            move = model.answer([{"role": "user", "content": first}])
            found[f"{name} {wording}"] = [
                first,
                *(env.step(reply)[0] for reply in ("Hmm.", move, move, move)),
            ]
    return {"prompts": found}


def _as_text(messages):
    return "\n".join(f"[{turn['role']}]\n{turn['content']}" for turn in messages)


def serving(server=None):
    server = server or ChatServer()
    server.usual = model.served
    return server
