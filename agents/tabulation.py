"""A policy with a bounded memory as a finite-state machine, and so its exact exploitability."""

import math
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from regret_envs import limits
from regret_envs._checks import Floats
from regret_envs.envs.draws import sample
from regret_envs.envs.rules import Episode, Rules, Viewpoint
from regret_envs.games import Game, Side, Strategy
from regret_envs.games.exploitability import Exploitability, of_machines
from regret_envs.games.strategy import Tabulated
from regret_envs.games.values import kept_rounds
from regret_envs.policy import Policy, Round
from regret_envs.protocol import Agent, as_agent, decide, innermost
from regret_envs.specs.build import build_player

_TRIALS, _TRIAL_ROUNDS = 4, 24  # the episodes in which a machine is compared with its policy
_ROUNDING = 1e-4  # a network's float32 output depends a little on the size of its batch


class NotTabulable(ValueError):
    """The policy has no machine, or none within the limits."""


def tabulate(
    policy: str | Strategy | Policy,
    game: str | Game,
    seat: int = 0,
    rounds: int = 20,
    memory: int | None = 1,
    continuation: float = 1.0,
    clock: bool = True,
) -> Strategy:
    """A machine that plays as `policy` does, in one seat of a game of this many rounds.

    The policy is asked once about each round and each window of recent moves that it can meet. The machine is
    then compared with the policy in a few random episodes, and a policy that remembers more is refused.

    Args:
        policy: a spec, a strategy or a policy.
        memory: how many of the latest rounds the policy looks at, or None for all of them. `view.observation`
            shows that many; with None, one. Our own networks and tables know their memory, and ignore this.
        clock: false for a policy that ignores the round. Its observations then do not show the round.

    >>> machine = tabulate("fictitious-play", "chicken", rounds=3, memory=None)
    >>> machine.policy[0].tolist()
    [1.0, 0.0]
    """
    rules = Rules(game, rounds, 1 if memory is None else memory, continuation, clock=clock)
    player = build_player(policy, rules.setting(seat))
    if isinstance(player, Strategy):
        return player
    agent = as_agent(player)
    if agent.method and memory is not None:
        raise NotTabulable("a language model reads the whole history: give memory=None, and few rounds")
    agent.prepare()
    if agent.rounds_remembered is not None:
        return machine_of(agent, rules, seat, agent.rounds_remembered)
    return machine_of(agent, rules, seat, math.inf if memory is None else memory)


def exploitability(
    game: str | Game,
    first: str | Strategy | Policy,
    second: str | Strategy | Policy,
    rounds: int = 20,
    memory: int | None = 1,
    continuation: float = 1.0,
    clock: bool = True,
) -> Exploitability:
    """What two players earn against each other, what best replies would earn, and so their NashConv.

    Each player is a spec, a strategy or a policy. The other arguments are those of `tabulate`.

    >>> result = exploitability("prisoners-dilemma", "tft", "tft")
    >>> result.returns, result.best_returns, result.nash_conv
    ((60.0, 60.0), (62.0, 62.0), 4.0)
    """
    rules = Rules(game, rounds, continuation=continuation)
    if len(rules.game.players) != 2:
        raise ValueError(
            f"exploitability is for two players, and {rules.game.name} has {len(rules.game.players)}"
        )
    row, column = (
        tabulate(player, rules.game, seat, rounds, memory, continuation, clock)
        for seat, player in enumerate((first, second))
    )
    return of_machines(rules.game, row, column, rules.rounds, rules.continuation)


def machine_of(agent: Agent, rules: Rules, seat: int, memory: float) -> Strategy:
    """The machine of a prepared agent that looks at the last `memory` rounds."""
    side = rules.game.side(seat)
    if _has_state(agent):
        agent = deepcopy(agent)  # it may be in the middle of an episode
    machine = _explore(agent, rules, side, int(min(memory, rules.rounds)))
    _compare(machine, agent, rules, side, memory)
    return machine


def _explore(agent: Agent, rules: Rules, side: Side, memory: int) -> Strategy:
    """Round by round, ask about each window that can occur, with one history that ends in it."""
    numbers: dict[tuple[int, tuple[Round, ...]], int] = {(0, ()): 0}
    newest: dict[tuple[Round, ...], Viewpoint] = {(): Viewpoint(Episode(rules, 0, 0), side.seat)}
    plans, transitions = [], []
    for round in range(rules.rounds):
        if not newest:
            break
        _require_room(len(numbers), len(newest), round, rules, side, memory)
        plans.append(_plans(agent, side, list(newest.values())))
        following = np.zeros((len(newest), side.actions, side.other_actions), np.int64)
        asked, newest, time = newest, {}, (round + 1) * rules.clock
        for row, (window, viewpoint) in enumerate(asked.items() if round + 1 < rules.rounds else ()):
            for own, other in _possible_moves(plans[-1][row], side):
                later = (*window, (own, other))[-memory:] if memory else ()
                if (time, later) not in numbers:
                    numbers[time, later], newest[later] = len(numbers), viewpoint.after(own, other)
                following[row, own, other] = numbers[time, later]
        transitions.append(following)
    return Tabulated(np.concatenate(plans), np.concatenate(transitions), rules.rounds)


def _possible_moves(plan: Floats, side: Side) -> list[list[int]]:
    """The other may make any move. A move of its own that it never makes leads to no history."""
    possible = np.broadcast_to(plan, (side.other_actions, side.actions)).T > 0
    moves: list[list[int]] = np.argwhere(possible).tolist()
    return moves


def _plans(agent: Agent, side: Side, viewpoints: Sequence[Viewpoint]) -> Floats:
    if _has_state(agent):
        choices = [choice for viewpoint in viewpoints for choice in _after_replay(agent, side, viewpoint)]
    else:
        choices = decide(agent, [view for viewpoint in viewpoints for view in viewpoint.every_view()])
    if not all(choice.has_policy for choice in choices):
        raise NotTabulable(
            "it gives only its move, so its probabilities are not known: give Decision(policy=…)"
        )
    return np.array([choice.policy for choice in choices]).reshape(-1, *side.plan_shape)


def _has_state(agent: Agent) -> bool:
    """A policy that keeps notes of its own has a `reset`."""
    reset = getattr(type(innermost(agent)), "reset", Agent.reset)
    return not agent.decides_from_the_view and reset is not Agent.reset


def _after_replay(agent: Agent, side: Side, viewpoint: Viewpoint) -> Any:
    """A policy that keeps notes is taken through the whole history, and then asked."""
    agent.reset()
    earlier = viewpoint.at_the_start()
    for own, other in viewpoint.view().history:
        decide(agent, earlier.every_view())
        earlier = earlier.after(own, other)
    return decide(agent, viewpoint.every_view())


def _require_room(states: int, newest: int, round: int, rules: Rules, side: Side, memory: int) -> None:
    """Refuse early. Until the window is full, each move of the other multiplies the windows."""
    growing = max(min(memory, rules.rounds - 1) - round, 0)
    widest = newest * side.other_actions ** min(growing, 64)
    expected = (
        states + (widest if growing else 0) + widest * (rules.rounds - 1 - round - growing) * rules.clock
    )
    most = min(
        limits.TABULATED_VIEWS // max(side.visible, 1), limits.TABLE_ENTRIES // kept_rounds(rules.rounds)
    )
    if expected > most:
        raise NotTabulable(
            f"its machine for {rules.rounds:,} rounds would have more than {most:,} states, "
            "which is the limit: use fewer rounds, or a shorter memory"
        )


def _compare(machine: Strategy, agent: Agent, rules: Rules, side: Side, memory: float) -> None:
    """Play random episodes with new seeds, and require the policy to answer as the machine does."""
    random = np.random.default_rng(0)
    viewpoints, states = [], []
    for trial in range(_TRIALS):
        viewpoint, state = Viewpoint(Episode(rules, 1, trial), side.seat), 0
        for _ in range(min(rules.rounds, _TRIAL_ROUNDS)):
            viewpoints.append(viewpoint)
            states.append(state)
            other = int(random.integers(side.other_actions))
            own = sample(side.policy_in(machine.policy[state], other), random.random())
            viewpoint, state = viewpoint.after(own, other), machine.transitions[state, own, other]
    if abs(_plans(agent, side, viewpoints) - machine.policy[states]).max() > _ROUNDING:
        seen = "the history" if memory >= rules.rounds else f"the last {memory:g} round{'s' * (memory != 1)}"
        raise NotTabulable(
            f"its play depends on more than {seen}{' and the round' * rules.clock}. "
            "If it looks further back, raise memory=, or give memory=None. "
            "If it makes draws of its own, give their probabilities instead"
        )
