"""The one interface through which strategies, learners, networks and language models play."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Generic, NamedTuple, Protocol, TypeAlias, TypeVar, overload, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from regret_envs._checks import Floats, distribution, one_hot, whole
from regret_envs._plain import snapshot
from regret_envs.certificate.legality import require_legal
from regret_envs.games import Game, Strategy
from regret_envs.games.sides import Side

Round: TypeAlias = tuple[int, int]  # the seat's own action, then the other's
State = TypeVar("State")


class Message(NamedTuple):
    """What the player in `seat` said before `round`."""

    round: int
    seat: int
    text: str


def _unpickled_through_init(cls: type[State]) -> type[State]:
    """A pickle lists the fields in order. Those that a later release added get their defaults."""
    cls.__setstate__ = lambda self, state: cls.__init__(self, *state)  # type: ignore[attr-defined]
    return cls


@_unpickled_through_init
@dataclass(frozen=True, slots=True)
class View:
    """The public facts on which a seat decides.

    Attributes:
        round: counted from 0.
        rounds: the most that the episode can last.
        history: the rounds so far, each (own action, other's action). In a group, the other's action is the
            sum of the others' action numbers.
        observation: what the Gymnasium environment shows in this round.
        offer: for a second mover, the first mover's action. The Ultimatum's amount is `game.offers[offer]`.
        seed: for any randomness of the policy's own; fixed for the episode and seat.
        continuation: the chance that play goes on after each round.
        pool: the strategies that the opponent may be, each equally likely; None if the agent is not told.
        messages: all that has been said in the episode, in order.
        talk: how many messages each player may send before each round.
        legal: the numbers of the legal actions; None in a game where all are. The rest are for games of
            turns, such as poker. There `round` counts the seat's decisions in the hand, and `history` is
            empty.
        information: all that the seat knows, as OpenSpiel's information-state string.
        hidden: the names of what the thing that it does not know may be, in the order of a belief.
        information_set: the number of that information, which is its row in a `Strategy`'s policy.
    """

    game: Game
    seat: int
    round: int
    rounds: int
    history: Sequence[Round]
    observation: NDArray[np.float32]
    offer: int | None = None
    seed: int = 0
    continuation: float = 1.0
    pool: tuple[Strategy, ...] | None = None
    messages: tuple[Message, ...] = ()
    talk: int = 0
    legal: tuple[int, ...] | None = None
    information: str | None = None
    hidden: tuple[str, ...] | None = None
    information_set: int | None = None

    @property
    def payoffs(self) -> Floats:
        """This seat's payoffs, indexed [own action, other's action]."""
        return self.game.payoffs(self.seat)


@_unpickled_through_init
@dataclass(frozen=True, slots=True)
class Decision:
    """What a policy answers. The caller draws the action, so the π that is certified is the π played.

    Attributes:
        policy: a distribution over the seat's actions.
        belief: a distribution over the other's actions; for a first mover, one for each of its moves
            or, where there are two answers, the probability of the second. In a game of turns it is over
            `view.hidden`. None for no prediction.
        info: anything else to keep, such as replies and token counts. It must be JSON-like.
        action: in place of `policy`, from a black box that knows only its move.
        reaction: how it expects the other to react: for each of its own actions now, a distribution over
            the other's action in the next round. Not in games of two steps.
    """

    policy: Any = None
    belief: Any = None
    info: Mapping[str, Any] = field(default_factory=dict)
    action: int | None = None
    reaction: Any = None


@runtime_checkable
class Policy(Protocol):
    """Anything with `act`. `regret_envs.protocol.Agent` declares what else it may have."""

    def act(self, view: View) -> Decision: ...


Player: TypeAlias = Strategy | Policy


@dataclass(frozen=True)
class Setting:
    """What a player is built for. Only planners and agents that train may look at `opponent`."""

    game: Game
    seat: int
    rounds: int
    seed: int = 0
    continuation: float = 1.0
    opponent: Strategy | None = None  # all the others, where they are scripted
    ledger: Any = None  # a run's cache and budget for model calls
    # The pool that a run tells the player. It is empty if the run tells nothing, and None outside a run.
    pool: tuple[Strategy, ...] | None = None
    talk: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "rounds", self.game.kind.most_rounds(self.rounds))

    @property
    def side(self) -> Side:
        return self.game.side(self.seat)

    @property
    def other_seats(self) -> list[int]:
        return [seat for seat in range(len(self.game.players)) if seat != self.side.seat]

    def at(self, seat: int) -> "Setting":
        """The setting of another seat. That seat is told no opponent and no pool."""
        return replace(self, seat=seat, opponent=None, pool=None if self.pool is None else ())


class CheckedDecision(NamedTuple):
    """A decision that has been checked. The belief has the shape of μ."""

    policy: Floats
    belief: Floats | None
    has_policy: bool
    info: Mapping[str, Any]
    reaction: Floats | None


def checked_decision(decision: Decision, side: Side, information_set: int | None = None) -> CheckedDecision:
    if not isinstance(decision, Decision):
        raise ValueError(f"act must return a Decision, not {type(decision).__name__}")
    if (decision.policy is None) == (decision.action is None):
        raise ValueError("a Decision needs a policy or an action, and not both")
    belief = None if decision.belief is None else side.checked_belief_at(decision.belief, information_set)
    reaction = None if decision.reaction is None else side.checked_reaction(decision.reaction)
    if decision.policy is None:
        policy = one_hot(whole(decision.action, "action", 0, side.actions - 1), side.actions)
    else:
        policy = distribution(decision.policy, "policy", (side.actions,))
    if (legal := side.legal_at(information_set)) is not None:
        require_legal(policy, legal)
    return CheckedDecision(
        policy, belief, decision.policy is not None, snapshot(decision.info, "info"), reaction
    )


class History(Sequence[Round]):
    """The rounds so far. It shares the episode's log, so making one costs the same in every round."""

    __slots__ = ("_length", "_log", "_memos")

    def __init__(self, log: list[Round], memos: dict[object, tuple[int, Any]]) -> None:
        self._log, self._length, self._memos = log, len(log), memos

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Round]:
        return islice(self._log, self._length)

    @overload
    def __getitem__(self, index: int) -> Round: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Round, ...]: ...
    def __getitem__(self, index: int | slice) -> Round | tuple[Round, ...]:
        if isinstance(index, slice):
            return tuple(self._log[i] for i in range(self._length)[index])
        return self._log[range(self._length)[index]]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return repr(tuple(self))


class RunningSummary(Generic[State]):
    """A summary of an episode's history, brought up to date in each round rather than recomputed.

    The summary lives with the episode, so a policy that uses it has no state of its own.
    `update(state, own action, other's action)` may change the state in place, and returns it.
    """

    def __init__(self, start: Callable[[View], State], update: Callable[[State, int, int], State]) -> None:
        self._start, self._update = start, update

    def __call__(self, view: View) -> State:
        memos = view.history._memos if isinstance(view.history, History) else {}
        memo = memos.get(self)
        state: State
        done, state = memo if memo and memo[0] <= len(view.history) else (0, self._start(view))
        for own, other in view.history[done:]:
            state = self._update(state, own, other)
        memos[self] = len(view.history), state
        return state
