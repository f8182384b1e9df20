"""A strategy as a finite-state machine, whose distribution in every round is known exactly."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from regret_envs._checks import Ints, distribution, floats, probability, require_within_limit
from regret_envs.errors import DoesNotFit
from regret_envs.games.sides import Side


class Strategy:
    """A finite-state machine, seen from its own side.

    Args:
        policy: (states, own actions), its distribution in each state.
            A second mover's is (states, first moves, own actions): it answers each first move.
        transitions: (states, own actions, other's actions), the state after each round.
            An axis of length 1 stands for every action. Omit it to stay in the first state.
            In a group, the other's action is the sum of the others' action numbers.
        starts: the first state. Of several, each episode draws one.
        description: how a prompt describes it, such as "plays {0} until you play {1}". `{n}` stands for
            the label of its action n or, after "you play" or "you played", of the reader's action n.

    >>> tit_for_tat = Strategy(policy=[[1, 0], [0, 1]], transitions=[[[0, 1]], [[0, 1]]])
    """

    description: str | None = None  # the first release's pickles have none

    def __init__(
        self,
        policy: ArrayLike,
        transitions: ArrayLike | None = None,
        starts: Sequence[int] = (0,),
        description: str | None = None,
    ) -> None:
        if description is not None and not (isinstance(description, str) and description.strip()):
            raise ValueError(f"description must be some words, not {description!r:.80}")
        self.description = description
        self.policy = distribution(policy, "the strategy's policy")
        if self.policy.ndim not in (2, 3):
            raise ValueError(
                f"the strategy's policy must have a row for each state, not shape {self.policy.shape}"
            )
        states = len(self.policy)
        staying = np.arange(states).reshape(states, 1, 1)
        self.transitions = _states(staying if transitions is None else transitions, "transitions", states)
        if self.transitions.ndim != 3 or len(self.transitions) != states:
            raise ValueError(
                f"transitions must have shape ({states}, own actions, other's actions), "
                f"not {self.transitions.shape}"
            )
        self.starts = _states(starts, "starts", states).ravel()

    def fitted(self, side: Side) -> "Strategy":
        """This machine with its transitions broadcast to a seat's shape. It may raise `DoesNotFit`."""
        wanted = side.plan_shape
        full = (len(self.policy), side.actions, side.other_actions)
        spans = all(size in (1, needed) for size, needed in zip(self.transitions.shape, full, strict=True))
        if self.policy.shape[1:] != wanted or not spans:
            raise DoesNotFit(
                f"this seat needs a policy of shape {(full[0], *wanted)} and transitions of shape {full}, "
                f"not {self.policy.shape} and {self.transitions.shape}"
            )
        require_within_limit(full[0] * full[1] * full[2], "the strategy")
        transitions = np.broadcast_to(self.transitions, full)
        return Strategy(self.policy, transitions, self.starts.tolist(), self.description)

    def with_noise(self, noise: float) -> "Strategy":
        """With probability `noise` each move slips to another action, all others being equally likely."""
        others = max(self.policy.shape[-1] - 1, 1)
        slipped = (1 - probability(noise, "noise")) * self.policy + noise * (1 - self.policy) / others
        description = self.description
        if description and noise:
            description += f"; but with probability {noise:.4g} each of its moves slips to another"
        return Strategy(slipped, self.transitions, self.starts.tolist(), description)

    def start(self, seed: int) -> int:
        """The first state of an episode, chosen by this seat's `seed` for that episode."""
        return int(self.starts[seed % len(self.starts)])

    def _identity(self) -> tuple[object, ...]:
        return tuple((table.shape, table.tobytes()) for table in (self.policy, self.transitions, self.starts))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Strategy) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        return f"Strategy({self.policy.tolist()}, {self.transitions.tolist()}, {self.starts.tolist()})"


class Tabulated(Strategy):
    """A policy turned into a machine. It is valid for episodes of up to `rounds` rounds."""

    def __init__(self, policy: ArrayLike, transitions: ArrayLike, rounds: int) -> None:
        super().__init__(policy, transitions)
        self.rounds = rounds


def pooled(members: Sequence[Strategy]) -> Strategy:
    """One machine that holds all the fitted `members` side by side, and starts in one of them."""
    if not members:
        raise ValueError("a pool needs at least one strategy")
    offsets = np.cumsum([0, *(len(member.policy) for member in members)])[:-1]
    # A member that is itself a pool must be drawn no more often than the others.
    share = int(np.lcm.reduce([len(member.starts) for member in members]))
    require_within_limit(share * len(members), "the pool")
    placed = list(zip(members, offsets, strict=True))
    return Strategy(
        np.concatenate([member.policy for member in members]),
        np.concatenate([member.transitions + offset for member, offset in placed]),
        np.concatenate([np.resize(member.starts + offset, share) for member, offset in placed]).tolist(),
        _pool_description(members),
    )


def _pool_description(members: Sequence[Strategy]) -> str | None:
    described = [member.description for member in members if member.description]
    if len(described) < len(members):
        return None
    if len(described) == 1:
        return described[0]
    return "follows one of these, each equally likely: (" + "), or (".join(described) + ")"


def pool_machine(pool: Sequence[Strategy]) -> Strategy:
    """As `pooled`, but the same machine in whatever order the members are listed."""
    return pooled(
        sorted(
            pool, key=lambda each: (each.policy.tobytes(), each.transitions.tobytes(), each.starts.tobytes())
        )
    )


def can_play_alike(first: Strategy, second: Strategy) -> bool:
    """Whether two fitted machines can start so that they play alike after every history."""
    if (first.policy.shape[1:], first.transitions.shape[1:]) != (
        second.policy.shape[1:],
        second.transitions.shape[1:],
    ):
        return False
    return any(_alike(first, int(a), second, int(b)) for a in set(first.starts) for b in set(second.starts))


def _alike(first: Strategy, first_start: int, second: Strategy, second_start: int) -> bool:
    seen, waiting = set(), {(first_start, second_start)}
    while waiting:
        seen.add(pair := waiting.pop())
        policy = first.policy[pair[0]]
        if not np.allclose(policy, second.policy[pair[1]], rtol=0, atol=1e-9):
            return False
        possible = policy.T > 0  # a move that it never makes leads to no history
        following = first.transitions[pair[0]][possible].flat, second.transitions[pair[1]][possible].flat
        waiting |= set(zip(*following, strict=True)) - seen
    return True


def _states(value: ArrayLike, name: str, states: int) -> Ints:
    numbers = floats(value, name)
    if not numbers.size or not ((numbers >= 0) & (numbers < states) & (numbers == numbers.round())).all():
        raise ValueError(f"{name} must hold states, which are whole numbers from 0 to {states - 1}")
    return numbers.astype(np.int64)
