"""Values that users pickle, and what each gives in use."""

import dataclasses
import json
import warnings
from functools import partial

import gymnasium as gym
import numpy as np
from released import model

import regret_envs
from regret_envs import ConfidenceBound, Game, Strategy, Ultimatum, agents, make_game

PD, TABLE = "prisoners-dilemma", [[3, 0], [5, 1]]


def values(release):
    """For each name: a function that makes the value, and one that uses it."""
    found = {
        "Game": (partial(Game, TABLE, [[1, 2], [4, 3]], "own", ("ab", "xy")), in_a_run),
        "Game of the catalogue": (partial(make_game, "chicken"), in_a_run),
        "Ultimatum": (Ultimatum, in_a_run),
        "Ultimatum of another pie": (partial(Ultimatum, 6, 2), in_a_run),
        "Strategy": (partial(Strategy, [[1, 0], [0.25, 0.75]], [[[0, 1]], [[0, 1]]]), as_an_opponent),
        "Decision": (partial(agents.Decision, [1, 0], [0.25, 0.75], {"note": "kept"}), as_a_move),
        "Decision of a black box": (partial(agents.Decision, action=1), as_a_move),
        "View": (a_view, shown_to_a_model),
        "ConfidenceBound": (some_evidence, with_more_evidence),
        "ConfidenceBound, conditional": (partial(some_evidence, conditional=True), with_more_evidence),
        "Q-learner": (partial(agents.make_agent, "q-learning,steps=500", PD, "tft", rounds=3), as_an_agent),
        "Q-learner as proposer": (
            partial(agents.make_agent, "q-learning,steps=500", "ultimatum", "threshold", rounds=3),
            partial(as_an_agent, games="ultimatum", opponents="threshold"),
        ),
        "Certificate": (partial(certified, regret_envs.Softmax()), dataclasses.asdict),
        "Situation": (partial(regret_envs.Situation, TABLE, [0.5, 0.5]), lambda each: each._asdict()),
        "Cause and Term": (lambda: [*regret_envs.Cause, *regret_envs.Term], repr),
    }
    for name in ("Softmax", "PrintedSoftmax", "OpponentSoftmax"):
        found[name] = partial(getattr(regret_envs, name), 0.5), lambda each: certified(each).bound
    found["CustomReference"] = (
        partial(regret_envs.CustomReference, np.flip, 1.0),
        lambda each: certified(each).bound,
    )
    if release == 1:
        return found
    return found | {
        "Game of two steps": (lambda: used(Game(TABLE, sequential=True)), in_a_run),
        "Game, swapped": (lambda: used(make_game("chicken,swap=rows")), in_a_run),
        "Ultimatum, used": (lambda: used(Ultimatum(1, 0.5)), in_a_run),
        "trust": (lambda: used(make_game("trust,endowment=4")), in_a_run),
        "GroupGame": (lambda: used(regret_envs.GroupGame([[0, 10, 10], [6, 6, 6]], 3)), in_a_run),
        "public goods": (lambda: used(make_game("public-goods,players=3")), in_a_run),
        "Strategy with words": (
            partial(Strategy, [[0, 1]], description="plays {1}"),
            partial(as_an_opponent, told="pool"),
        ),
        "Strategy, tabulated": (
            lambda: regret_envs.tabulate(found["Q-learner"][0](), PD, rounds=3),
            partial(as_an_opponent, rounds=3),
        ),
        "Decision with a reaction": (partial(agents.Decision, [1, 0], [1, 0], reaction=np.eye(2)), as_a_move),
    }


def plain(value):
    return json.loads(json.dumps(value, default=lambda each: each.tolist()))


def used(game):
    """A game that has been played holds more than a new one."""
    in_a_run(game)
    return game


def played(**settings):
    settings = {"games": PD, "opponents": "tft", "rounds": 3, "episodes": 1} | settings
    model.HEARD.clear()
    with warnings.catch_warnings(action="ignore"):
        results = regret_envs.run(report=False, **settings)
    assert not results.errors, results.errors
    columns = ["seat", "action", "opponent_action", "reward", "regret", "belief_regret"]
    return {"rounds": results.rounds[columns].round(9).to_json(), "prompts": sorted(map(str, model.HEARD))}


def in_a_run(game):
    rounds = played(
        games=game, agents="chat:released.model:answer", opponents="random", seats=[0, 1], rounds=2
    )
    return [repr(game), game.players, game.payoffs(1), rounds]


def as_an_opponent(strategy, rounds=20, **settings):
    with warnings.catch_warnings(action="ignore"):  # a tabulated machine has lost its policy, and says so
        env = gym.make("RegretEnvs/PrisonersDilemma-v0", opponent=strategy.with_noise(0.1), rounds=rounds)
    env.reset(seed=0)
    moves = [env.step(round % 2)[-1]["opponent_action"] for round in range(min(rounds, 10))]
    return [moves, played(agents="chat:released.model:answer", opponents=strategy, **settings)]


class Repeater:
    def __init__(self, decision):
        self.act = lambda view: decision


def as_a_move(decision):
    return [dataclasses.replace(decision).info, played(agents=Repeater(decision))]


def as_an_agent(agent, **settings):
    return played(agents=agent, **settings)


def a_view():
    views = []

    class Keeper:
        def act(self, view):
            views.append(view)
            return agents.Decision([0, 1])

    played(agents=Keeper())
    return views[-1]


def shown_to_a_model(view):
    return [list(view.history), agents.ChatAgent(model.answer).act(view).info["exchanges"][0]["messages"]]


def some_evidence(**settings):
    evidence = ConfidenceBound(TABLE, 0.9, **settings)
    for round in range(40):
        evidence.observe(round % 2, int(round % 5 == 0))
    return evidence


def with_more_evidence(evidence):
    evidence.observe(1, 0)
    numbers = evidence.bound([1, 0]), evidence.plug_in_estimate([1, 0]), evidence.interval()
    return [evidence.context, evidence.alarm, evidence.frequencies(), *numbers]


def certified(reference):
    return regret_envs.certify(TABLE, [0.5, 0.5], [0.75, 0.25], [0.5, 0.5], reference)


def of_the_checkpoint():
    results = regret_envs.run(
        games=PD, opponents="tft", agents="sb3:trained/model.zip", rounds=3, episodes=2, report=False
    )
    fingerprints = json.loads((results.folders[0] / "run.json").read_text())["players"]
    return plain([results.rounds.policy.tolist(), results.rounds.informed.tolist(), fingerprints])
