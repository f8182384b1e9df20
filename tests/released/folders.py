"""The commands whose folders are stored. Each must find its folder again by the default name."""

import json
import warnings
from functools import partial
from pathlib import Path

from released.model import stumble

import regret_envs
from regret_envs import agents

FUNCTION = "chat:released.model:answer"
# A served model's keys hold its address. A server listens here only while a release is recorded.
PORT = 18431
SERVED = f"openai:any,base_url=http://127.0.0.1:{PORT}/v1"
PD = "prisoners-dilemma"
LOG = "match,round,player,opponent,persona,action,opponent_action\n" + "".join(
    f"{match},{round},{player},bot,{persona},{own},{other}\n"
    for match, (player, persona, moves) in enumerate(
        [
            ("ann", "kind", "CC CC DC"),
            ("ann", "cold", "DC DD CD"),
            ("bo", "kind", "CC DC CD"),
            ("bo", "cold", "DC CD DC"),
        ]
    )
    for round, (own, other) in enumerate(moves.split())
)


def runs(release):
    """For each name, a function that plays the run or goes on with it."""
    run = partial(_quietly, regret_envs.run, games=PD, opponents="tft", rounds=3, episodes=2)
    tournament = partial(_quietly, regret_envs.tournament, games=PD, rounds=2, episodes=2)
    served = {
        "stated": SERVED,
        "sampled": f"{SERVED},method=sampled,samples=2,temperature=0.5,max_tokens=9,schema=false",
        "logprobs": f"{SERVED},method=logprobs,labels=neutral",
    }
    if release > 1:
        served["priced"] = (
            f"{SERVED},method=logprobs,prompt=2,prefill=true,top_logprobs=5,reasoning_effort=low,"
            "max_completion_tokens=99,extra_body='{\"top_k\": 20}',price=[1,4]"
        )
    model = f"{FUNCTION},label=model"
    found = {
        "served": partial(run, agents=served, rounds=2),
        "object": partial(run, agents=agents.ChatAgent(partial(stumble, first="No.")), out="results/object"),
        "tournament": partial(tournament, agents=[model, "tft"]),
        "ultimatum": partial(
            run,
            games="ultimatum",
            opponents=["human", "haggler"],
            seats=[0, 1],
            agents=model,
            continuation=0.9,
        ),
    }
    if release == 1:
        return found
    factors = {"labels": ["game", "neutral"], "persona": {"none": {}, "kind": {"system": "Be kind."}}}
    return found | {
        "study": partial(run, agents=[model, "hedge"], factors=factors),
        "talk": partial(tournament, agents=[model, f"{FUNCTION},labels=neutral,label=other"], talk=1),
        "group": partial(
            run,
            games="public-goods,players=3,endowment=10",
            opponents=["matcher", model],
            agents=f"{FUNCTION},labels=neutral,label=neutral",
        ),
        "pool": partial(
            run, opponents=["grim", "all-d"], agents=[model, "bayes-greedy"], told=["pool", "opponent"]
        ),
    }


def audits(release):
    found = {"audit": partial(_audit, strategies={"bot": "tft"})}
    return found | ({"audit by persona": partial(_audit, by="persona")} if release > 1 else {})


def commands(release):
    return runs(release) | audits(release)


def tables(results, names):
    """Each table as {column: values}."""
    return {name: _plain(table(results, name)) for name in names}


def table(results, name):
    if name != "compare":
        return getattr(results, name)
    return results.compare(*sorted(set(results.leaderboard.agent))[:2])


def _plain(frame):
    split = json.loads(frame.to_json(orient="split", double_precision=15))
    return {name: [row[place] for row in split["data"]] for place, name in enumerate(split["columns"])}


def _quietly(play, **settings):
    with warnings.catch_warnings(action="ignore"):
        return play(report=False, **settings)


def _audit(**settings):
    Path("log.csv").write_text(LOG)
    return regret_envs.audit(
        "log.csv", PD, columns={"episode": "match", "agent": "player"}, report=False, **settings
    )
