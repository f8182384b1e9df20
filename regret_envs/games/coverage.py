"""The histories on which a machine that was tabulated from a policy is known to play as that policy does."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from regret_envs.games.strategy import Strategy


class Occasion(NamedTuple):
    """What a policy can see of where it plays. `rounds` is None if it was not shown the clock."""

    game: str
    seat: int
    continuation: float
    rounds: int | None

    @classmethod
    def of(cls, where: Any) -> "Occasion":
        """`where` is a `Setting` or a `View`."""
        return cls(where.game.name, where.seat, where.continuation, where.rounds)

    def __str__(self) -> str:
        length = f" over {self.rounds} rounds" * bool(self.rounds)
        chance = f" with continuation {self.continuation:g}" * (self.continuation < 1)
        return f"seat {self.seat} of {self.game}{length}{chance}"


@dataclass(frozen=True)
class Coverage:
    """A policy is tabulated for some rounds, and checked only after the moves that it makes itself.

    Noise or a guard can make it *slip*, that is, play another move. The policy is then asked again.

    Attributes:
        has_gaps: whether the machine lacks the states that follow a slip.
        with_slips: makes the machine that is right after any slip. It holds the policy, so a pickle drops it.
        made_for: where each of its policies was asked.
    """

    rounds: int
    has_gaps: bool = False
    with_slips: "Callable[[], Strategy] | None" = None
    made_for: tuple[Occasion, ...] = ()

    def check(self, here: Occasion) -> None:
        """Elsewhere the machine is still exact as a strategy, but may no longer be its policy."""
        if here.rounds and here.rounds > self.rounds:
            raise ValueError(
                f"this machine was tabulated for {self.rounds} rounds, and cannot play {here.rounds}"
            )
        for made in self.made_for:
            if made != here._replace(rounds=made.rounds and here.rounds):
                warnings.warn(
                    f"this machine was tabulated for {made}, and plays {here}. "
                    "Its policy may play otherwise there: tabulate it again",
                    stacklevel=2,
                )

    def after_slips(self, machine: "Strategy") -> "Strategy":
        """The machine to use in place of `machine`, which has this coverage, once it can slip."""
        if self.with_slips:
            return self.with_slips()
        advice = "A pickled machine no longer has its policy: tabulate the policy again"
        if self.has_gaps:
            raise ValueError(f"this machine does not know what follows a move that it never makes. {advice}")
        warnings.warn(f"this machine was checked only after the moves that it makes. {advice}", stacklevel=4)
        return machine

    def __deepcopy__(self, memo: dict[int, Any]) -> "Coverage":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Coverage, (self.rounds, self.has_gaps, None, self.made_for)
