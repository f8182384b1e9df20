"""A strategy as a finite-state machine, whose distribution in every round is known exactly."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from regret_envs._checks import Bools, Ints, distribution, floats, probability, require_within_limit
from regret_envs.errors import DoesNotFit
from regret_envs.games.coverage import Coverage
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
    # Set when it is fitted to a seat that takes turns: the legal actions in each state, and that seat.
    _legal: Bools | None = None
    _seat: int | None = None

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

    @property
    def _coverage(self) -> Coverage | None:
        """None, unless the machine or a part of it was tabulated from a policy."""
        return vars(self).get("_covered")

    def fitted(self, side: Side) -> "Strategy":
        """This machine with its transitions broadcast to a seat's shape. It may raise `DoesNotFit`."""
        if by_the_game := side.fit(self):
            return by_the_game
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
        fitted = Strategy(self.policy, transitions, self.starts.tolist(), self.description)
        return made_from([self], fitted, lambda whole: whole[0].fitted(side))

    def with_noise(self, noise: float) -> "Strategy":
        """With probability `noise` each move slips to another legal action, all equally likely."""
        whole = self._after_slips() if probability(noise, "noise") else self
        legal = np.ones(whole.policy.shape[-1], np.bool_) if self._legal is None else self._legal
        others = legal.sum(axis=-1, keepdims=True) - 1
        slipped = (1 - noise) * whole.policy + noise * (legal - whole.policy) / others.clip(1)
        slipped = np.where(others > 0, slipped, whole.policy)
        description = self.description
        if description and noise:
            description += f"; but with probability {noise:.4g} each of its moves slips to another"
        noisy = Strategy(slipped, whole.transitions, whole.starts.tolist(), description)
        if self._legal is not None:
            noisy._legal, noisy._seat = self._legal, self._seat
        return made_from([whole], noisy, lambda wholes: wholes[0].with_noise(noise))

    def _after_slips(self) -> "Strategy":
        """This machine, in a form that is right even after moves that it never makes."""
        coverage = self._coverage
        return self if coverage is None or self.policy.all() else coverage.after_slips(self)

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

    @property
    def _coverage(self) -> Coverage:
        if given := super()._coverage:
            return given
        to_the_start = self.transitions == 0  # where a move that was not explored leads
        has_gaps = (to_the_start.any(axis=(1, 2)) & ~to_the_start.all(axis=(1, 2))).any()
        return Coverage(self.rounds, bool(has_gaps))


def with_coverage(machine: Strategy, coverage: Coverage) -> Strategy:
    vars(machine)["_covered"] = coverage
    return machine


def made_from(
    parts: Sequence[Strategy], machine: Strategy, again: Callable[[list[Strategy]], Strategy]
) -> Strategy:
    """`machine`, with the coverage that its `parts` leave it. `again` makes it from other forms of them."""
    if not (coverages := [coverage for part in parts if (coverage := part._coverage)]):
        return machine
    rounds, has_gaps = min(each.rounds for each in coverages), any(each.has_gaps for each in coverages)
    made_for = tuple(dict.fromkeys(made for each in coverages for made in each.made_for))
    return with_coverage(
        machine, Coverage(rounds, has_gaps, lambda: again([part._after_slips() for part in parts]), made_for)
    )


def pooled(members: Sequence[Strategy]) -> Strategy:
    """One machine that holds all the fitted `members` side by side, and starts in one of them."""
    if not members:
        raise ValueError("a pool needs at least one strategy")
    offsets = np.cumsum([0, *(len(member.policy) for member in members)])[:-1]
    # A member that is itself a pool must be drawn no more often than the others.
    share = int(np.lcm.reduce([len(member.starts) for member in members]))
    require_within_limit(share * len(members), "the pool")
    placed = list(zip(members, offsets, strict=True))
    pool = Strategy(
        np.concatenate([member.policy for member in members]),
        np.concatenate([member.transitions + offset for member, offset in placed]),
        np.concatenate([np.resize(member.starts + offset, share) for member, offset in placed]).tolist(),
        _pool_description(members),
    )
    return made_from(members, pool, pooled)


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


def can_play_alike(first: Strategy, second: Strategy, within: float = 1e-9) -> bool:
    """Whether two fitted machines can start so that they play alike after every history."""
    if (first.policy.shape[1:], first.transitions.shape[1:]) != (
        second.policy.shape[1:],
        second.transitions.shape[1:],
    ):
        return False
    return any(
        _alike(first, int(a), second, int(b), within) for a in set(first.starts) for b in set(second.starts)
    )


def _alike(first: Strategy, first_start: int, second: Strategy, second_start: int, within: float) -> bool:
    seen, waiting = set(), {(first_start, second_start)}
    while waiting:
        seen.add(pair := waiting.pop())
        policy = first.policy[pair[0]]
        if not np.allclose(policy, second.policy[pair[1]], rtol=0, atol=within):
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
