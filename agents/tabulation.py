"""A policy with a bounded memory as a finite-state machine, and so its exact exploitability."""

import math
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from random import Random
from typing import Any

import numpy as np

from regret_envs import limits
from regret_envs._checks import Floats
from regret_envs.envs.rules import Episode, Rules, ViewBuilder
from regret_envs.envs.trees.views import view_at
from regret_envs.games import Game, Side, Strategy
from regret_envs.games.coverage import Occasion
from regret_envs.games.exploitability import Exploitability, machine_exploitability
from regret_envs.games.strategy import Tabulated, can_play_alike, with_coverage
from regret_envs.games.trees.side import TreeSide
from regret_envs.games.values import kept_rounds
from regret_envs.policy import CheckedDecision, Policy, Round
from regret_envs.protocol import Agent, as_agent, decide, innermost
from regret_envs.specs.build import build_player

_TRIALS, _TRIAL_ROUNDS = 3, 24  # the episodes in which a machine is compared with its policy
_LONGEST_TRIAL = 2_000  # rounds. Past `_TRIAL_ROUNDS`, only a few of them are compared.
_ONE_BATCH = 1_024  # views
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
    In a game of turns it is asked about each information set, and `rounds` and `memory` have no part.
    The machine's `with_noise` asks the policy again, about the histories that noise can lead to.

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
    if agent.method and memory is not None and rules.game.kind.is_repeated:
        raise NotTabulable("a language model reads the whole history: give memory=None, and few rounds")
    agent.prepare()
    remembered = memory if agent.rounds_remembered is None else agent.rounds_remembered
    arguments = agent, rules, seat, math.inf if remembered is None else remembered
    machine = machine_of(*arguments)
    if machine._coverage is None:
        return machine
    here = Occasion(rules.game.name, seat, rules.continuation, rules.rounds if clock else None)
    with_slips = partial(_with_slips, machine, *arguments)
    return with_coverage(machine, replace(machine._coverage, with_slips=with_slips, made_for=(here,)))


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
    return machine_exploitability(rules.game, row, column, rules.rounds, rules.continuation)


def machine_of(agent: Agent, rules: Rules, seat: int, memory: float, slips: bool = False) -> Strategy:
    """The machine of a prepared agent that looks at the last `memory` rounds.

    With `slips` it is right after any move of its own, and not only after those that it makes.
    """
    side = rules.game.side(seat)
    if _has_state(agent):
        agent = deepcopy(agent)  # it may be in the middle of an episode
    if isinstance(side, TreeSide):
        return _strategy_in_a_hand(agent, rules, side)
    machine = _explore(agent, rules, side, int(min(memory, rules.rounds)), slips)
    _compare(machine, agent, rules, side, memory, slips)
    return machine


def _with_slips(machine: Strategy, agent: Agent, rules: Rules, seat: int, memory: float) -> Strategy:
    try:
        whole = machine_of(agent, rules, seat, memory, slips=True)
    except NotTabulable as reason:
        raise NotTabulable(f"once noise or a guard can change its moves, {reason}") from None
    if not can_play_alike(machine, whole, _ROUNDING):
        raise NotTabulable("the policy has changed since it was tabulated: tabulate it again")
    assert whole._coverage
    assert machine._coverage
    coverage = replace(whole._coverage, with_slips=lambda: whole, made_for=machine._coverage.made_for)
    return with_coverage(whole, coverage)


def agrees(machine: Strategy, states: Any, plans: Floats) -> bool:
    return bool(abs(plans - machine.policy[states]).max() <= _ROUNDING)


def _explore(agent: Agent, rules: Rules, side: Side, memory: int, slips: bool) -> Tabulated:
    """Builds the machine round by round. A state is a round and a *window*, which is the last few moves.

    The agent is asked about each state once, with the first history found that leads to it.
    """
    # For a small machine it is quickest to ask about every window in one batch. For a large one we ask round
    # by round, so that we can leave out the windows that follow moves which the agent never makes.
    windows = side.payoffs.size ** min(memory, _ONE_BATCH)
    in_one_batch = windows * max(side.visible, 1) * (rules.rounds if rules.clock else 1) <= _ONE_BATCH
    numbers: dict[tuple[int, tuple[Round, ...]], int] = {(0, ()): 0}
    newest: dict[tuple[Round, ...], ViewBuilder] = {(): ViewBuilder(Episode(rules, 0, 0), side.seat)}
    waiting, plans, transitions = list[ViewBuilder](), list[Floats](), []
    for round in range(rules.rounds):
        if not newest:
            break
        _require_within_limits(len(numbers), len(newest), round, rules, side, memory, slips)
        if in_one_batch:
            waiting += newest.values()
            possible = np.ones((len(newest), *side.payoffs.shape), np.bool_)
        else:
            plans.append(_plans(agent, side, list(newest.values())))
            answers = plans[-1].reshape(len(newest), -1, side.actions).transpose(0, 2, 1)
            possible = np.broadcast_to((answers > 0) | slips, (len(newest), *side.payoffs.shape))
        following = np.zeros(possible.shape, np.int64)
        asked, newest = list(newest.items()), {}
        time = round + 1 if rules.clock else 0  # without a clock, all rounds share their states
        for row, own, other in np.argwhere(possible).tolist() if round + 1 < rules.rounds else ():
            window, view_builder = asked[row]
            later = (*window, (own, other))[-memory:] if memory else ()
            if (time, later) not in numbers:
                numbers[time, later], newest[later] = len(numbers), view_builder.after(own, other)
            following[row, own, other] = numbers[time, later]
        transitions.append(following)
    policy = _plans(agent, side, waiting) if in_one_batch else np.concatenate(plans)
    return Tabulated(policy, np.concatenate(transitions), rules.rounds)


def _plans(agent: Agent, side: Side, view_builders: Sequence[ViewBuilder]) -> Floats:
    if _has_state(agent):
        choices = [
            choice for view_builder in view_builders for choice in _after_replay(agent, side, view_builder)
        ]
    else:
        choices = decide(
            agent, [view for view_builder in view_builders for view in view_builder.every_view()]
        )
    return _policies(choices).reshape(-1, *side.plan_shape)


def _policies(choices: Sequence[CheckedDecision]) -> Floats:
    if not all(choice.has_policy for choice in choices):
        raise NotTabulable(
            "it gives only its move, so its probabilities are not known: give Decision(policy=…)"
        )
    return np.array([choice.policy for choice in choices])


def _strategy_in_a_hand(agent: Agent, rules: Rules, side: TreeSide) -> Strategy:
    """The agent is asked about every information set. A model costs money, so it is asked only once."""
    sets = len(side.legal)
    if agent.method and sets > limits.TABULATED_VIEWS:
        raise NotTabulable(f"a model would need {sets:,} calls, and the limit is {limits.TABULATED_VIEWS:,}")

    def answers(asked: Sequence[int], seed: int) -> Floats:
        view = partial(view_at, side, rounds=rules.rounds, seed=seed, pool=None)
        if not _has_state(agent):
            return _policies(decide(agent, list(map(view, asked))))
        choices = []
        for known in asked:
            agent.reset()
            choices.append(decide(agent, list(map(view, side.sets_on_the_way(known))))[-1])
        return _policies(choices)

    policy = np.concatenate(
        [answers(range(sets)[first:][:_ONE_BATCH], 0) for first in range(0, sets, _ONE_BATCH)]
    )
    machine, again = Strategy(policy).fitted(side), Random(0).sample(range(sets), min(sets, _ONE_BATCH))
    if not agent.method and not agrees(machine, again, answers(again, 1)):
        raise NotTabulable(
            "its play depends on more than what its seat knows. "
            "If it makes draws of its own, give their probabilities instead"
        )
    return machine


def _has_state(agent: Agent) -> bool:
    """Whether the policy has a memory of its own. We take a `reset` method as the sign of one."""
    reset = getattr(type(innermost(agent)), "reset", Agent.reset)
    return not agent.decides_from_the_view and reset is not Agent.reset


def _after_replay(agent: Agent, side: Side, view_builder: ViewBuilder) -> Any:
    """Asks a policy with memory about a view, after playing it through that view's history."""
    agent.reset()
    earlier = view_builder.at_the_start()
    for own, other in view_builder.view().history:
        decide(agent, earlier.every_view())
        earlier = earlier.after(own, other)
    return decide(agent, view_builder.every_view())


def _require_within_limits(
    states: int, newest: int, round: int, rules: Rules, side: Side, memory: int, slips: bool
) -> None:
    """Estimates the machine's final size, so that one that is too large is refused before it is built."""
    # Until the window is full, each round multiplies the number of windows by the other's actions.
    growing = max(min(memory, rules.rounds - 1) - round, 0)
    widest = newest * (side.payoffs.size if slips else side.other_actions) ** min(growing, 64)
    expected = states + widest if growing else states
    if rules.clock:
        expected += widest * (rules.rounds - 1 - round - growing)
    most = min(
        limits.TABULATED_VIEWS // max(side.visible, 1), limits.TABLE_ENTRIES // kept_rounds(rules.rounds)
    )
    if expected > most:
        raise NotTabulable(
            f"its machine for {rules.rounds:,} rounds would have more than {most:,} states, "
            "which is the limit: use fewer rounds, or a shorter memory"
        )


def _compare(machine: Strategy, agent: Agent, rules: Rules, side: Side, memory: float, slips: bool) -> None:
    """Play random episodes with new seeds, and require the policy to answer as the machine does."""
    random = Random(0)
    view_builders, states = [], []
    for trial in range(_TRIALS):
        view_builder, state = ViewBuilder(Episode(rules, 1, trial), side.seat), 0
        length = min(rules.rounds, _TRIAL_ROUNDS if trial else _LONGEST_TRIAL)
        for round in range(length):
            if round < _TRIAL_ROUNDS or (length - 1 - round) % math.ceil(length / _TRIAL_ROUNDS) == 0:
                view_builders.append(view_builder)
                states.append(state)
            other = random.randrange(side.other_actions)
            chances = side.policy_in(machine.policy[state], other).tolist()
            own = random.choice([action for action, chance in enumerate(chances) if chance or slips])
            view_builder, state = view_builder.after(own, other), machine.transitions[state, own, other]
    if not agrees(machine, states, _plans(agent, side, view_builders)):
        window = "the last 1 round" if memory == 1 else f"the last {memory:g} rounds"
        seen = "the history" if memory >= rules.rounds else window
        if rules.clock:
            seen += " and the round"
        raise NotTabulable(
            f"its play depends on more than {seen}. "
            "If it looks further back, raise memory=, or give memory=None. "
            "If it makes draws of its own, give their probabilities instead"
        )
