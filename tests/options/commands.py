"""The commands' flags and arguments, under the names of their parameters."""

import io
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from shutil import copytree
from tempfile import mkdtemp

import typer
from options import models, runs
from options.walk import Refused, Surface, Trial
from support.exports import tiny_suite

import regret_envs
from regret_envs import cli

_COMMANDS = typer.main.get_command(cli.app).commands
NAMES = {f"regret-envs {name}" for name in _COMMANDS}


def printed(command, options):
    """A list is a flag that is repeated, and a tuple is one with several values."""
    arguments, flags = [command], {each.name: each.opts[0] for each in _COMMANDS[command].params}
    for name, value in options.items():
        flag = [flags[name]] * flags[name].startswith("-")
        for each in value if isinstance(value, list) else [value]:
            if each is not False:
                arguments += [
                    *flag,
                    *map(str, () if each is True else each if isinstance(each, tuple) else [each]),
                ]
    played_before = set(Path().rglob("rounds"))
    with redirect_stdout(output := io.StringIO()), redirect_stderr(errors := io.StringIO()):
        status = cli.main(arguments)
    # A resumed run whose episodes had failed ends with an error too, but after its results.
    did_nothing = not output.getvalue() and set(Path().rglob("rounds")) == played_before
    if status and "error:" in errors.getvalue() and did_nothing:
        raise Refused(errors.getvalue())
    return output.getvalue(), status


def _names(command):
    return {each.name for each in _COMMANDS[command].params}


def _surface(command, subjects, observe, trials, is_slow=True):
    name, options = f"regret-envs {command}", partial(_names, command)
    passes_on = command in ("run", "tournament", "audit")
    return Surface(name, options, subjects, observe, trials, is_slow=is_slow, passes_on=passes_on)


def _played(command, subject, options):
    settings = {"out": "run", "no_report": True} | runs.RUNS[subject] | options
    if "puzzles" in settings:
        settings = {"experiment": "puzzles_v1", "pairs": 1} | settings
    models.HEARD.clear()
    printed(command, {key: value for key, value in settings.items() if key in _names(command)})
    return runs.stored(), sorted(map(repr, models.HEARD))


def _printed_on_a_suite(command, _, options, play=None):
    with tiny_suite() as suite:
        output = printed("run", {"experiment": suite, "agents": "tft", "out": "run"} | options)
        return output if command == "run" else printed("report", {"folders": "run"} | options)


def _playing(command, subjects):
    """A flag has the trial of the key or the argument that it sets."""
    play = partial(_played, command)
    trials = (
        runs.KEYS
        | runs.ARGUMENTS
        | runs.SLOW_ARGUMENTS
        | {"no_shipped": Trial(True, observe=partial(_printed_on_a_suite, "run"))}
        | {"no_report": False, "dry_run": True, "pairs": 2, "pilot": Trial(1, needs={"dry_run": True})}
        | {"primary": Trial("regret", needs={"experiment": Path(__file__).with_name("factors.toml")})}
    )
    for name, trial in trials.items():
        if isinstance(trial, Trial) and trial.observe:
            trials[name] = replace(trial, observe=partial(trial.observe, play=play))
    return _surface(
        command, subjects, play, {name: trials[name] for name in trials if name in _names(command)}
    )


def _audited(subject, options):
    path, game = runs.log_of(subject)
    usual = {"log": path, "out": "run", "no_report": True} | ({} if "payoffs" in options else {"game": game})
    printed("audit", usual | ({"sheet": "first"} if "workbook" in subject else {}) | options)
    return runs.stored()


_KNOWN = {"strategies": "b=all-d"}
_OF_AN_AUDIT = {name: trial for name, trial in runs.OF_AN_AUDIT.items() if name in _names("audit")} | {
    "log": Trial("missing.csv", is_refused=True),
    "payoffs": "8,0;10,5",
    "columns": "action=other",
    "labels": "D,C",
    **_KNOWN,
    "rounds": Trial(30, given=_KNOWN),
    "continuation": Trial(0.5, needs={"strategies": "tft,noise=0.4", "rounds": 30}),
    "where": "kind=x",
    "first_seat": "agent=b",
    "card_labels": "K,Q,J",
    "no_report": False,
}


@cache
def _study(seed=0):
    """A run in which every flag of `transcript` has something to choose."""
    folder = Path(mkdtemp(dir="..")).resolve()
    regret_envs.run(
        games=["chicken", "stag-hunt"],
        agents={"model": runs.MODEL, "learner": "q-learning,steps=20"},
        opponents=["random", "grim"],
        seats=[0, 1],
        told=["nothing", "pool"],
        training_seeds=[0, 1],
        factors={"reasoning": [False, True]},
        episodes=2,
        rounds=2,
        seed=seed,
        max_figures=0,
        out=folder,
        report=False,
    )
    return folder


def _reported(_, options):
    copytree(_study(), "run")
    return printed("report", {"folders": "run"} | options), [
        (path, path.read_text()) for path in sorted(Path().rglob("summary.csv"))
    ]


def _trained(_, options):
    printed("train", {"agent": "ppo,steps=640"} | options)
    return [(path, path.read_text()) for path in Path().rglob("curve.csv")]


def _prompt(subject, options):
    game, seat = subject.split()
    return printed("prompt", {"agent": runs.MODEL, "game": game, "seat": seat} | options)


_OF_A_SEAT = {"game": "stag-hunt", "seat": 1, "rounds": 3, "continuation": 0.5}
_OF_A_PROMPT = _OF_A_SEAT | {
    "agent": f"{runs.MODEL},reasoning=true",
    "seat": lambda subject: 1 - int(subject[-1]),
    "history": lambda subject: "king,jack,bet" if "poker" in subject else "C,D",
    "offer": "10",
    "opponents": "random",
    "talk": 1,
    "puzzle": Trial(3, {"game": "prisoners-dilemma", "seat": 0}),
}
_OF_A_REPORT = {
    "folders": lambda _: copytree(_study(1), "other"),
    "out": "elsewhere",
    "no_shipped": Trial(True, observe=partial(_printed_on_a_suite, "report")),
    "reference": "softmax,temperature=7",
    "compare": ("model", "learner"),
    "told": Trial("nothing", needs={"compare": ("model", "learner")}),
}
_OF_A_TRANSCRIPT = {
    "folder": lambda _: _study(1),
    "agent": "learner",
    "opponent": "grim",
    "game": "stag-hunt",
    "seat": 1,
    "told": "pool",
    "training_seed": 1,
    "levels": "reasoning=true",
    "episode": 1,
    "no_prompts": True,
}


def _exported(_, options):
    copytree(_study(), "run")
    printed("export", {"folder": "run"} | options)
    return [(path, path.read_bytes()) for path in Path().glob("*.xz")]


SURFACES = [
    _playing("run", ("model", "learner", "model on puzzles")),
    _playing("tournament", ("tournament of models", "learner")),
    _surface(
        "audit",
        ("rounds", "players", "offers", "mirrored", "hands", "rounds in a workbook"),
        _audited,
        _OF_AN_AUDIT,
    ),
    _surface("report", ("a study",), _reported, _OF_A_REPORT),
    _surface(
        "export",
        ("a study",),
        _exported,
        {
            "folder": lambda _: copytree(_study(1), "other"),
            "out": "other.xz",
            "agents": "model",
            "note": "Hi.",
        },
    ),
    _surface(
        "transcript",
        ("a study",),
        lambda _, options: printed("transcript", {"folder": _study()} | options),
        _OF_A_TRANSCRIPT,
    ),
    _surface(
        "train",
        ("ppo",),
        _trained,
        _OF_A_SEAT | {"agent": "a2c,steps=160", "opponent": "tft", "seed": 1, "out": "elsewhere"},
    ),
    _surface(
        "prompt",
        ("unfair 0", "ultimatum 0", "ultimatum 1", "kuhn-poker 1"),
        _prompt,
        _OF_A_PROMPT,
        is_slow=False,
    ),
    _surface(
        "list", ("names",), lambda _, options: printed("list", options), {"kind": "games"}, is_slow=False
    ),
]
