"""The options of the registry's games, strategies, agents and references. Models are in `models.py`."""

from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from random import Random
from tempfile import mkdtemp

from options.walk import Surface, Trial, spec, written
from support.common import view_after

from regret_envs import DoesNotFit, Game, Strategy, _lazy, certify, make_game
from regret_envs.agents import Decision, make_agent
from regret_envs.games import catalogue
from regret_envs.runs.plan.entrants import entrants
from regret_envs.specs import build, registry
from regret_envs.specs.options import keywords

BUILDERS = registry.GAMES | registry.STRATEGIES | registry.AGENTS | registry.REFERENCES
NAMES = set(BUILDERS)
SEATS = {
    "matrix": ("prisoners-dilemma", 0),
    "proposer": ("ultimatum,step=25", 0),
    "responder": ("ultimatum,step=25", 1),
    "sender": ("trust,step=5", 0),
    "receiver": ("trust,step=5", 1),
    "group": ("public-goods,players=3,step=10", 0),
    "poker": ("leduc-poker", 1),
}
ROUNDS = 40
OWN_GAME = Game([[3, 0], [5, 1]])


def options_of(name):
    return set(keywords(_lazy.load(BUILDERS[name].builder)))


# Games

_NEEDED_BY_GAMES = {
    "openspiel": {"game": "kuhn_poker"},
    "generated": {"seed": 0},
    "matrix": {"payoffs": "8,0;10,5"},
}
_GAMES = {
    "ultimatum": {"pie": 50, "step": 5},
    "generated": {"seed": 1},
    "matrix": {"payoffs": "9,0;10,5", "column_payoffs": "1,2;3,4"},
    "trust": {"endowment": 4, "step": 5, "multiplier": 2},
    "public-goods": {"players": 3, "endowment": 10, "step": 10, "multiplier": 2},
    "volunteer": {"players": 3, "benefit": 5, "cost": 1},
    "liars-dice": {"sides": 3},
    "openspiel": {"game": "tiny_hanabi"},
}
_OF_EVERY_GAME = {
    "label": Trial("mine", observe=lambda name, options: _game(name, options).name),
    "swap": "rows",
    "sequential": lambda name: not _game(name, {}).sequential,
}


def _game(name, options):
    return make_game(spec(name, _NEEDED_BY_GAMES.get(name, {}) | options))


def _tables(name, options):
    return [(type(side), side.payoffs) for side in _game(name, options).kind.sides]


# Players

_NEEDED = {
    "constant": {"action": 0},
    "memory-one": {"p": [1, 0, 1, 0]},
    "pattern": {"actions": [0, 1]},
    "curve": {"p": [0, 0, 1, 1, 1]},
    "offer": {"amount": 50},
    "pool": {"of": ["random", "constant,action=0"]},
    "guard": {"agent": "fictitious-play", "budget": 0},
    "q-learning": {"steps": 200},
    **{name: {"steps": 160} for name in ("ppo", "a2c", "dqn", "recurrent-ppo", "maskable-ppo")},
}
_TRAIN_ON = Trial(["constant,action=1"])
_NETWORKS = {"steps": 700, "memory": 2, "belief": "counts", "train_on": _TRAIN_ON, "learning_rate": 0.1}
_NETWORKS |= {
    "reward": "regret",
    "train_games": [game for game, _ in SEATS.values()],
}
_SEES_THE_MOVE = dict.fromkeys(("responder", "receiver"), "a second mover sees the move, and assumes nothing")
_STUBBORN = {"agent": f"python:{__name__}:Stubborn", "budget": 100}
_PLAYERS = {
    "random": {"p": 0.3},
    "constant": {"action": 1},
    "generous-tft": {"forgiveness": 0.5},
    "stochastic-wsls": {"stay": 0.5, "shift": 0.5},
    "memory-one": {"p": [1, 0, 0, 1], "opening": 0},
    "pattern": {"actions": [1, 1, 0]},
    "counter-most": {"lead": 1},
    "extort": {"factor": 3, "phi": 0.01},
    "generous-zd": {"factor": 3, "phi": 0.01},
    "equaliser": {"target": 2.5, "phi": 0.01},
    "threshold": {"least": 70},
    "logistic": {"midpoint": 50, "scale": 5},
    "curve": {"p": [0, 0, 0, 1, 1]},
    "offer": {"amount": 25},
    "repayer": {"share": 0.25},
    "reciprocator": {"most": 1},
    "grudger": {"share": 0.25},
    "trigger": {"share": 0.5},
    "pool": {"of": ["random"]},
    "hedge": {"rate": 0.1},
    "regret-matching": {"inertia": 5},
    "q-learning": {"steps": 400, "exploration": 1, "train_on": _TRAIN_ON},
    **dict.fromkeys(("ppo", "a2c", "dqn", "recurrent-ppo"), _NETWORKS),
    "maskable-ppo": _NETWORKS | {"steps": 5000},  # more than its one rollout
    "sb3": {
        "normalize": lambda _: str(_checkpoint() / "statistics"),
        "belief": Trial("counts", {"clock": False}, lambda seat, options: _fits("sb3", seat, options)),
        "train_on": ["grim"],
        "observe_payoffs": True,
        "clock": Trial(False, {"belief": "counts"}, lambda seat, options: _fits("sb3", seat, options)),
    },
    "table": {"labels": ["D", "C"]},
    "guard": {
        "agent": "hedge",
        "budget": Trial(100, given={"agent": "random"}),
        "confidence": Trial(0.5, given=_STUBBORN, moot=_SEES_THE_MOVE),
        "context": Trial("last-two-rounds", given=_STUBBORN, moot=_SEES_THE_MOVE),
        "reask": Trial(True, needs={"agent": "chat:released.model:credulous"}, only="matrix"),
    },
}
_MOVES = '{"": "C", "C": "C", "D": "D", "CC": "C", "CD": "D", "DC": "C", "DD": "D"}'
_TARGETS = {
    "table": written("moves.json", _MOVES),
    "sb3": lambda _: _checkpoint() / "model.zip",
    "axelrod": lambda _: "Grudger",
}
_LOAD_A_LARGE_LIBRARY = "agents.rl.", "axelrod"


class Stubborn:
    """It plays action 0, and is sure of a move that the other never makes here."""

    def act(self, view):
        side = view.game.side(view.seat)
        belief = [[1] + [0] * (side.other_actions - 1)] * side.mu_rows
        return Decision(action=0, belief=None if side.visible else belief if side.mu_rows > 1 else belief[0])


@cache
def _checkpoint():
    """It has two rounds of memory. Its other inputs may be the clock, or a count-based belief."""
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecNormalize

    from regret_envs.wrappers import NativeVecEnv

    folder, env = (
        Path(mkdtemp(dir="..")).resolve(),
        NativeVecEnv("RegretEnvs/PrisonersDilemma-v0", 1, memory=2),
    )
    PPO("MlpPolicy", env, seed=0).save(folder / "model.zip")
    (normalised := VecNormalize(env)).reset()
    normalised.save(folder / "statistics")
    return folder


def _player_spec(name, options):
    head = f"{name}:{_TARGETS[name](None)}" if name in _TARGETS else name
    return spec(head, _NEEDED.get(name, {}) | options)


def _rounds(seat, usual):
    return make_game(SEATS[seat][0]).kind.most_rounds(usual)


def _play(name, seat, options):
    """A machine's tables, what a learner has learnt, or a policy's decisions along one episode."""
    game, number = SEATS[seat]
    rounds = _rounds(seat, 3 if name == "table" else ROUNDS)
    agent = make_agent(_player_spec(name, options), game, seat=number, rounds=rounds)
    if isinstance(machine := getattr(agent, "finite_state", None), Strategy):
        return machine
    side, random = make_game(game).side(number), Random(0)
    history = [
        (random.randrange(2) * (name != "guard"), 1 if name == "guard" else random.randrange(2))
        for _ in range(rounds - 1)
    ]
    views = [
        view_after(history[:played], game, number, side.seen([1]), rounds) for played in (0, 2, 9, rounds - 1)
    ]
    weights = (
        [each.sum().item() for each in agent._network.parameters()] if hasattr(agent, "_network") else None
    )
    return list(map(agent.act, views)), agent.informed, getattr(agent, "_values", weights)


def _fits(name, seat, options):
    """For an option that says how to read a file, without which the file does not fit."""
    with suppress(DoesNotFit):
        return _play(name, seat, options)
    return False


def _label(name, seat, options):
    game, number = SEATS[seat]
    make_agent(text := _player_spec(name, options), game, seat=number, rounds=_rounds(seat, 3))
    return entrants([(None, text)])[0].label


def _player(name):
    shared = {"label": Trial("mine", observe=partial(_label, name))}
    shared |= (
        {"noise": Trial(0.1, given={"p": 0.3} if name == "random" else {})}
        if name in registry.STRATEGIES
        else {}
    )
    is_slow = any(part in BUILDERS[name].builder for part in _LOAD_A_LARGE_LIBRARY)
    seats = ("matrix",) if is_slow and name != "ppo" else tuple(SEATS)  # the other networks share ppo's code
    trials = _PLAYERS.get(name, {}) | shared
    return Surface(
        name, lambda: options_of(name) | set(shared), seats, partial(_play, name), trials, is_slow=is_slow
    )


# References


def _bound(name, options):
    reference = build.build_reference(spec(name, {"temperature": 1} | options))
    return certify([[3, 0], [5, 1]], [0.4, 0.6], [0.8, 0.2], [0.25, 0.75], reference).bound


_OF_A_REFERENCE = {"temperature": 2, "label": Trial("mine", is_refused=True)}

SURFACES = [
    *(
        Surface(name, partial(options_of, name), (name,), _tables, _GAMES.get(name, {}))
        for name in registry.GAMES
    ),
    Surface(
        "every game",
        lambda: {"label", *build._VARIATIONS},
        (
            *catalogue.NAMED,
            *(name for name in registry.GAMES if name != "tic-tac-toe"),
            "ordinal-4321-4321",
            f"python:{__name__}:OWN_GAME",
        ),
        _tables,
        _OF_EVERY_GAME,
        ("tic-tac-toe",),
    ),
    *(
        _player(name)
        for name in registry.STRATEGIES | registry.AGENTS
        if name not in registry.LANGUAGE_MODELS
    ),
    *(
        Surface(name, lambda name=name: {"label", *options_of(name)}, (name,), _bound, _OF_A_REFERENCE)
        for name in registry.REFERENCES
    ),
]
