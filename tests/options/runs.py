"""The keys of an experiment, and the arguments of `run`, `tournament` and `audit`."""

import json
import os
from functools import partial
from pathlib import Path

import pandas as pd
from options import models
from options.walk import Surface, Trial, parameters, written
from support.exports import tiny_suite

import regret_envs
from regret_envs.agents import ChatAgent, Decision
from regret_envs.runs.plan.experiment import Experiment

MODEL = "chat:options.models:answers,price=[1,1]"
_GRID = {"games": "chicken", "opponents": "random", "rounds": 2, "episodes": 1}
RUNS = {
    "strategy": _GRID | {"agents": "random"},
    "model": _GRID | {"agents": MODEL},
    "learner": _GRID | {"agents": "q-learning,steps=20"},
    "own policy": _GRID | {"agents": f"python:{__name__}:Reporter"},
    "own model": _GRID | {"agents": f"python:{__name__}:own_model"},
    "model as an object": _GRID | {"agents": lambda: ChatAgent(models.answers, price=[1, 1])},
    "guarded model": _GRID | {"agents": f'guard,agent="{MODEL}",budget=1'},
    "model as the opponent": _GRID | {"agents": "random", "opponents": MODEL},
    "model in two steps": _GRID | {"agents": MODEL, "games": "ultimatum,step=50"},
    "model in a group": _GRID | {"agents": MODEL, "games": "volunteer,players=3"},
    "tournament of models": {"games": "chicken", "rounds": 2, "episodes": 1, "agents": [MODEL, "random"]},
    "model on puzzles": {"agents": MODEL, "puzzles": {"pairs": 1, "skills": "payoffs"}},
}
QUICK, FURTHER = tuple(RUNS)[:3], tuple(RUNS)[3:]
WITHOUT_A_MODEL = dict.fromkeys(("strategy", "learner", "own policy"), "no call is made, so no limit is met")
_FOR_THE_REPORT = "suite", "max_figures", "references", "primary"


class Reporter:
    def act(self, view):
        return Decision([0.5, 0.5])


def own_model():
    return ChatAgent(models.answers, price=[1, 1])


def stored():
    """The rows of every run folder here, what it keeps for the report, and its other files."""
    found = []
    for manifest in sorted(Path().rglob("run.json")):
        parts = sorted(manifest.parent.glob("rounds/*.parquet"))
        rows = sorted(pd.read_parquet(part).to_json() for part in parts)
        found.append((rows, [json.loads(manifest.read_text()).get(key) for key in _FOR_THE_REPORT]))
    return found, sorted(path.name for path in Path().iterdir()), bool(list(Path().rglob("report.html")))


def played(subject, options):
    settings = {key: value() if callable(value) else value for key, value in RUNS[subject].items()}
    play = regret_envs.tournament if "tournament" in subject else regret_envs.run
    models.HEARD.clear()
    play(**{"out": "run", "report": False} | settings | options)
    return stored(), sorted(map(repr, models.HEARD))


def calls_after_a_failure(subject, options, play=played):
    mumbling = {"agents": "chat:options.models:mumbles"}
    play(subject, mumbling)
    return play(subject, mumbling | options)


def shown_on_a_suite(_, options):
    with tiny_suite() as suite:
        regret_envs.run(suite, agents="tft", out="run", **options)
    return Path("run/leaderboard.tex").read_text()


def processes(subject, options, play=played):
    """Whether this process played."""
    play(subject, {"agents": f"python:{__name__}:Witness"} | options)
    return Path(str(os.getpid())).exists()


class Witness(Reporter):
    def act(self, view):
        Path(str(os.getpid())).touch()
        return super().act(view)


_FACTOR = {"story": {"none": "", "shop": "You run a shop."}}
KEYS = {
    "games": "stag-hunt",
    "agents": "hedge",
    "opponents": "constant,action=1",
    "seats": 1,
    "episodes": 2,
    "rounds": 3,
    "continuation": 0.01,
    "seed": 5,
    "training_seeds": [3, 4],
    "temperatures": [0.5],
    "references": "softmax,temperature=7",
    "confidence": Trial(0.01, given={"rounds": 12}),
    "context": "last-two-rounds",
    "suite": "mine",
    "primary": Trial("regret", needs={"factors": _FACTOR}),
    "max_figures": 1,
    "told": "pool",
    "talk": 1,
    "baselines": Trial(True, needs={"told": "pool"}),
    "model_options": {"reasoning": True},
    "factors": _FACTOR,
    "matched": Trial(False, needs={"factors": _FACTOR}),
    "puzzles": {"pairs": 1, "skills": "history"},
}
ARGUMENTS = {
    "experiment": written("study.toml", "seed = 5"),
    "out": "elsewhere",
    "cache": Trial("replies", moot=WITHOUT_A_MODEL),
    "max_calls": Trial(0, moot=WITHOUT_A_MODEL),
    "max_cost": Trial(0, moot=WITHOUT_A_MODEL),
    "retry_failed": Trial(
        True, observe=calls_after_a_failure, moot={"puzzles": "no reply makes one fail"}, only="model"
    ),
}
# These take seconds. A cluster has tests of its own: here `ray` meets the check that `jobs` excludes it.
SLOW_ARGUMENTS = {
    "report": Trial(True, given={"max_figures": 0}),
    "shipped": Trial(False, observe=shown_on_a_suite),
    "jobs": Trial(2, observe=processes),
    "ray": Trial("127.0.0.1:9", given={"jobs": 2}, is_refused=True),
}

# Audits

_ROUNDS = "match,agent,opponent,action,opponent_action,kind,other\n" + "1,a,b,C,D,x,D\n1,a,b,D,D,y,C\n" * 9
_PLAYERS = "match,round,agent,action,kind,other\n" + "".join(
    f"1,{round},a,C,x,D\n1,{round},b,D,y,C\n" for round in range(18)
)
_OFFERS = (
    "match,agent,opponent,action,opponent_action,kind,other\n"
    + "1,a,b,4,accept,x,6\n1,a,b,6,reject,y,4\n" * 9
)
_MIRRORED = _ROUNDS.splitlines(True)[0] + "1,a,b,C,D,x,D\n1,b,a,D,C,y,C\n" * 18
_HANDS = "cards,agent,opponent,actions,kind\n" + "K J,a,b,bet fold,x\nQ J,a,b,pass pass,y\n" * 9
LOGS = {
    "rounds": ("log.csv", _ROUNDS, "prisoners-dilemma"),
    "players": ("log.csv", _PLAYERS, "prisoners-dilemma"),
    "offers": ("log.csv", _OFFERS, "ultimatum,pie=10,step=2"),
    "mirrored": ("log.csv", _MIRRORED, "prisoners-dilemma"),
    "hands": ("log.csv", _HANDS, "kuhn-poker"),
    "rounds in Parquet": ("log.parquet", _ROUNDS, "prisoners-dilemma"),
    "rounds in a workbook": ("log.xlsx", _ROUNDS, "prisoners-dilemma"),
}


def log_of(subject):
    """Writes the subject's log. Returns its path and its game."""
    path, text, game = LOGS[subject]
    Path("text").write_text(text.replace(",a,", ",é,"), "utf-8")
    table = pd.read_csv(Path("text").rename("log.csv"))
    if path.endswith("parquet"):
        table.to_parquet(path)
    elif path.endswith("xlsx"):
        with pd.ExcelWriter(path) as book:
            table.to_excel(book, sheet_name="first", index=False)
            table[:2].to_excel(book, sheet_name="second", index=False)
    return path, game


def audited(subject, options):
    path, game = log_of(subject)
    usual = {"game": game, "out": "run", "report": False} | (
        {"sheet": "first"} if "workbook" in subject else {}
    )
    regret_envs.audit(path, **usual | options)
    return stored()


def _always(subject):
    return {"b": {"offers": "threshold,least=8", "hands": "timid"}.get(subject, "all-d")}


_KNOWN = {"strategies": _always}
OF_AN_AUDIT = {
    "game": lambda subject: "ultimatum,pie=20,step=2" if subject == "offers" else "chicken",
    "out": "elsewhere",
    "columns": {"action": "other"},
    "labels": lambda subject: ["accept", "reject"] if subject == "offers" else ["D", "C"],
    "opponent_labels": lambda subject: ["accept", "reject"] if subject == "offers" else ["D", "C"],
    "strategies": _always,
    "rounds": Trial(30, given=_KNOWN),
    "continuation": Trial(0.5, needs={"strategies": "tft,noise=0.4", "rounds": 30}),
    "reference": "softmax,temperature=7",
    "confidence": 0.01,
    "context": "last-two-rounds",
    "where": lambda subject: {"round<": 2} if subject == "players" else {"kind": "x"},
    "costs": True,
    "by": "kind",
    "layout": Trial("players", given={"layout": "rounds"}, only="mirrored"),
    "first_seat": {"agent": "b"},
    "sheet": "second",
    "amounts": "kept",
    "primary": Trial("regret", needs={"by": "kind"}),
    "encoding": "windows-1252",
    "card_labels": ["K", "Q", "J"],
}
_RUN_ARGUMENTS = partial(parameters, regret_envs.run, regret_envs.tournament)

SURFACES = [
    Surface("experiment", Experiment.model_fields.keys, (*QUICK, FURTHER[-1]), played, KEYS, FURTHER[:-1]),
    Surface("run()", partial(_RUN_ARGUMENTS, but=SLOW_ARGUMENTS), QUICK[:2], played, ARGUMENTS, FURTHER),
    Surface(
        "run(), slowly",
        lambda: _RUN_ARGUMENTS() - ARGUMENTS.keys(),
        QUICK[:1],
        played,
        SLOW_ARGUMENTS,
        is_slow=True,
    ),
    Surface(
        "audit()",
        partial(parameters, regret_envs.audit, but=["log", "report"]),
        (*tuple(LOGS)[:5], "rounds in a workbook"),
        audited,
        OF_AN_AUDIT,
        ("rounds in Parquet",),
    ),
    Surface("audit(), slowly", lambda: {"report"}, ("rounds",), audited, {"report": True}, is_slow=True),
]
