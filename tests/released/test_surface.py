"""What a release promises. Entries may be added to the fixtures; none may change or go."""

import hashlib
import inspect
import json
from itertools import cycle

import gymnasium as gym
import pettingzoo
import pytest
import typer
from released import infos, pins
from support.common import IDS, PD, ROOT, played

import regret_envs
from regret_envs import agents, wrappers
from regret_envs.cli import app
from regret_envs.runs.plan.experiment import Experiment
from regret_envs.specs import options, registry

INTERNAL = {"side", "fitted", "start", "join", "questions"}


def parameters(function):
    found = inspect.signature(function).parameters.values()
    return [
        str(each.replace(annotation=each.empty)) + " (keyword)" * (each.kind is each.KEYWORD_ONLY)
        for each in found
    ]


def signatures():
    for module in (regret_envs, wrappers, agents):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if not inspect.isclass(value):
                yield path, parameters(value)
                continue
            members = {
                key: each for key, each in vars(value).items() if key[0] != "_" and key not in INTERNAL
            }
            yield f"{path} members", sorted(members)
            made_by_us = {
                key: each
                for key, each in (members | {"__init__": value.__init__}).items()
                if inspect.isfunction(each)
            }
            yield from (
                (f"{path}.{key}", parameters(each))
                for key, each in made_by_us.items()
                if name not in ("Policy", "Cause", "Term")
            )


def info_keys():
    env = wrappers.CertificateWrapper(
        wrappers.CountBelief(gym.make(PD, rounds=1)), lookahead=True, confidence=0.9
    )
    env.reset()
    info = env.step(0)[-1]
    yield "info", sorted(info)
    yield "declare", parameters(env.declare)
    yield from ((f"info.{key}", sorted(value)) for key, value in info.items() if isinstance(value, dict))


def surface():
    found = (
        dict(signatures())
        | dict(info_keys())
        | {"ids": IDS, "experiment keys": list(Experiment.model_fields)}
    )
    for name, command in typer.main.get_command(app).commands.items():
        found[f"command {name}"] = [each.opts[0] for each in command.params if each.opts[0].startswith("-")]
    for name, entry in (registry.GAMES | registry.STRATEGIES | registry.AGENTS | registry.REFERENCES).items():
        keywords = options.keywords(regret_envs._lazy.load(entry.builder)).values()
        found[f"spec {name}"] = [str(each.replace(annotation=each.empty)) for each in keywords]
    results = played(agents="fictitious-play")
    for table in ("rounds", "summary", "leaderboard", "by_round", "actions", "calibration", "failures"):
        found[f"columns of {table}"] = list(getattr(results, table).columns)
    return found


def trajectory(env_id):
    """In each seat: the other's moves, the return and a digest of observations. Then parallel rewards."""
    found = []
    for seat in (0, 1):
        env = gym.make(env_id, seat=seat, memory=2, continuation=0.98)
        digest, moves, total = hashlib.sha256(env.reset(seed=2026)[0].tobytes()), [], 0
        for step in range(60):
            observation, reward, over, _, info = env.step(step // 2 % env.action_space.n)
            digest.update((env.reset()[0] if over else observation).tobytes())
            moves.append(f"{info['opponent_action']:x}" + " " * over)
            total += reward
        found.append(f"{''.join(moves)} {total:g} {digest.hexdigest()[:12]}")
    env = pettingzoo.make("parallel", env_id)
    env.reset(seed=2026)
    steps = [env.step(dict(zip(env.agents, cycle(divmod(joint, 2)), strict=False))) for joint in range(4)]
    return [*found, str([list(step[1].values()) for step in steps])]


def pinned(name):
    return json.loads((ROOT / "tests" / "fixtures" / name).read_text())


def keeps(current, promised):
    """Whether every call that fitted the `promised` parameters means the same with the `current` ones."""
    current = [required if (required := without_default(each)) in promised else each for each in current]
    places, old_places = ([each for each in names if is_positional(each)] for names in (current, promised))
    is_optional = all("=" in each or each[0] == "*" for each in current if each not in promised)
    return places[: len(old_places)] == old_places and set(promised) <= set(current) and is_optional


def without_default(parameter):
    return parameter.partition("=")[0] + " (keyword)" * ("=" in parameter and parameter.endswith("(keyword)"))


def is_positional(parameter):
    return not (parameter.endswith("(keyword)") or parameter.startswith("**"))


@pytest.mark.slow
def test_the_public_surface_only_grows():
    current = surface()
    callables = {name for name in dict(signatures()) if not name.endswith(" members")} | {"declare"}
    for name, promised in pinned("surface.json").items():
        if name in callables:
            assert keeps(current[name], promised), name
        else:
            assert [each for each in current[name] if each in promised] == promised, name


@pytest.mark.parametrize(
    ("changed", "is_kept"),
    [
        (lambda a, b=1, new=0, *, c=2: 0, True),
        (lambda a, b=1, *, new=0, c=2: 0, True),
        (lambda a=None, b=1, *, c=2: 0, True),
        (lambda a, b, *, c=2: 0, False),
        (lambda a, new=0, b=1, *, c=2: 0, False),
        (lambda a, b=1, *, c=2, new: 0, False),
        (lambda a, *, b=1, c=2: 0, False),
        (lambda a, b=5, *, c=2: 0, False),
        (lambda a, b=1: 0, False),
    ],
)
def test_a_change_that_would_break_a_caller_is_seen(changed, is_kept):
    assert keeps(parameters(changed), parameters(lambda a, b=1, *, c=2: 0)) == is_kept


@pytest.mark.parametrize("env_id", IDS)
def test_seeded_trajectories_stay_as_they_are(env_id):
    assert trajectory(env_id) == pinned("trajectories.json")[env_id]


@pytest.mark.parametrize("release", pins.RELEASES)
def test_info_keeps_its_keys(release):
    current = infos.keys(release)
    for name, promised in pins.pinned(release, "info").items():
        assert set(promised) - set(current[name]) == set(), name
