"""The arguments of environments and wrappers. A subject is a form and a game, such as "aec Ultimatum"."""

from functools import partial

import gymnasium as gym
import numpy as np
import pettingzoo
from options.walk import Surface, Trial, parameters, written

from regret_envs import Softmax, _lazy, make_game, make_parallel_vec
from regret_envs.agents import TextWrapper
from regret_envs.envs.making import make_vector_env
from regret_envs.envs.multi_agent import MultiAgentGame
from regret_envs.envs.registration import REPEATED_GAMES_BY_ID
from regret_envs.envs.rules import Rules
from regret_envs.envs.single import GameEnv
from regret_envs.wrappers import CertificateWrapper, CountBelief

_FORMS = {
    "single": gym.make,
    "vector": partial(gym.make_vec, num_envs=2),
    "vector-against-a-policy": partial(gym.make_vec, num_envs=2, opponent="hedge"),
    "parallel": partial(pettingzoo.make, "parallel"),
    "aec": partial(pettingzoo.make, "aec"),
    "parallel-vector": partial(make_parallel_vec, num_envs=2),
}
_GAMES = "PrisonersDilemma", "Ultimatum", "Trust", "PublicGoods", "Volunteer"
_EVERY_ENVIRONMENT = tuple(f"{form} {game}" for form in _FORMS for game in _GAMES)
_FURTHER_ENVIRONMENTS = tuple(f"{form} {game}" for form in _FORMS for game in _GAMES[2:])
_MAIN_ENVIRONMENTS = tuple(f"{form} {game}" for form in _FORMS for game in _GAMES[:2])
_DICE = tuple(f"{form} LiarsDice" for form in ("single", "vector", "aec"))


def made(subject, **options):
    form, game, *seat = subject.split()
    options = {"seat": 1} | options if seat else options
    if "max_cycles" not in options and game != "LiarsDice":
        options = {"rounds": 4} | options
    return _FORMS[form](f"RegretEnvs/{game}-v0", **options)


def steps(env, count=6, options=None):
    """What a reset and some steps return, when every seat plays action 1."""
    seen, one = [env.reset(seed=0, options=options)], np.ones(getattr(env, "num_envs", ()), int)[()]
    for _ in range(
        1 if "liars" in str(getattr(env.unwrapped, "game", "")) else count
    ):  # a bid cannot be repeated
        if isinstance(env, pettingzoo.AECEnv):
            seen.append((env.step(1), env.last(), env.infos))
            is_over = any(env.last()[2:4])
        elif isinstance(env, pettingzoo.ParallelEnv):
            seen.append(env.step(dict.fromkeys(env.agents, one)))
            is_over = not env.agents
        else:
            seen.append(env.step(one))
            is_over = isinstance(env, gym.Env) and any(seen[-1][2:4])
        if is_over:
            break
    return seen


def _environment(subject, options):
    env = made(subject, **options)
    return (
        steps(env),
        env.unwrapped.game if hasattr(env.unwrapped, "game") else env.call("game"),
        _picture(env),
    )


def _picture(env):
    return env.render() if env.render_mode else None


def _arguments():
    of_games = (make_game(game)._parameters for game in (*REPEATED_GAMES_BY_ID.values(), "liars-dice"))
    return parameters(
        Rules, GameEnv, make_vector_env, MultiAgentGame, make_parallel_vec, but=["env_id"]
    ).union(*of_games)


def _in_another_order(subject):
    return subject.split()[1] not in ("Ultimatum", "Trust")


_OF_AN_ENVIRONMENT = {
    "game": "chicken",
    "opponent": "constant,action=1",
    "seat": 1,
    "rounds": 3,
    "max_cycles": 3,
    "memory": 2,
    "continuation": 0,
    "clock": False,
    "observe_payoffs": True,
    "swap": "rows",
    "sequential": _in_another_order,
    "render_mode": "ansi",
    "num_envs": 3,
    "autoreset_mode": "SameStep",
    "pie": 50,
    "step": 1,
    "endowment": 40,
    "multiplier": 2,
    "players": 3,
    "benefit": 5,
    "cost": 1,
    "sides": 3,
}
_OF_A_RESET = {"opponent": Trial("grim", is_refused=True)}


def _certified(subject, options):
    return steps(CertificateWrapper(made(subject), **options), 4)


_OF_THE_CERTIFICATE = {
    "lookahead": True,
    "reference": Softmax(7),
    "confidence": 0.9,
    "context": Trial(
        "last-two-rounds",
        needs={"confidence": 0.9},
        moot={"responder": "it sees the offer, and assumes nothing"},
    ),
    "avoidable": True,
    "values": True,
    "bound": False,
}


def _in_text(subject, options):
    """Two rounds of its labels' second, and then a reply that cannot be read."""
    inner, game = subject.split()
    env = made(f"single {game}", opponent=["random", "constant,action=1"])
    env = CertificateWrapper(env, lookahead=True) if inner == "certified" else env
    env = TextWrapper(env, **options)
    seen, reply = [env.reset(seed=0)], f"Answer: {env.unwrapped.side.labels[1]}"
    for text in (reply, reply, "Hm."):
        try:
            seen.append(env.step(text))
        except Exception as error:
            return seen, type(error)
    return seen


_OF_THE_TEXT = {
    "reward": "regret",
    "unreadable": "raise",
    "reasks": 1,
    "told": "pool",
    "labels": "neutral",
    "story": "You run a shop.",
    "tell_rounds": False,
    "reasoning": True,
    "window": 1,
    "template": written("mine.jinja", "Choose."),
    "prompt": 1,
}


def _logged(subject, options):
    from stable_baselines3 import PPO

    from regret_envs.wrappers import CertificateCallback, NativeVecEnv

    own = parameters(CertificateCallback)
    callback = CertificateCallback(**{key: value for key, value in options.items() if key in own})
    arguments = {"env_id": f"RegretEnvs/{subject}-v0", "num_envs": 2}
    env = NativeVecEnv(**arguments | {key: value for key, value in options.items() if key not in own})
    PPO("MlpPolicy", env, n_steps=8, batch_size=8, n_epochs=1, seed=0).learn(16, callback)
    return callback.curve


def _for_stable_baselines():
    names = "sb3_callback:CertificateCallback", "sb3_env:NativeVecEnv"
    return parameters(*(_lazy.load(f"regret_envs.wrappers.{name}") for name in names))


_OF_TRAINING = {
    "lookahead": False,
    "avoidable": True,
    "reference": Softmax(7),
    "env_id": "RegretEnvs/Chicken-v0",
    "num_envs": 4,
    "wrappers": [CountBelief],
}

SURFACES = [
    Surface("environments", _arguments, (*_EVERY_ENVIRONMENT, *_DICE), _environment, _OF_AN_ENVIRONMENT),
    Surface(
        "reset",
        _OF_A_RESET.keys,
        _MAIN_ENVIRONMENTS,
        lambda subject, options: steps(made(subject), 1, options),
        _OF_A_RESET,
    ),
    Surface(
        "CertificateWrapper",
        partial(parameters, CertificateWrapper.__init__, but=["self", "env"]),
        (*_MAIN_ENVIRONMENTS, *_DICE[:2], "single Ultimatum responder", "vector Ultimatum responder"),
        _certified,
        _OF_THE_CERTIFICATE,
        _FURTHER_ENVIRONMENTS,
    ),
    Surface("CountBelief", partial(parameters, CountBelief, but=["env"]), (), None, {}),
    Surface(
        "TextWrapper",
        partial(parameters, TextWrapper.__init__, but=["self", "env"]),
        tuple(f"{inner} {game}" for inner in ("bare", "certified") for game in _GAMES[:4]),
        _in_text,
        _OF_THE_TEXT,
    ),
    Surface("Stable-Baselines3", _for_stable_baselines, _GAMES[:4], _logged, _OF_TRAINING, is_slow=True),
]
