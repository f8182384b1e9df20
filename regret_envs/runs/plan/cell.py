"""A cell of a run's grid: one agent against one opponent, with every player built."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from regret_envs.envs.rules import Rules
from regret_envs.games import Side, Strategy
from regret_envs.protocol import Agent, policy_ids
from regret_envs.puzzles.position import TWINS, Position
from regret_envs.runs.plan.entrants import BuiltPlayer
from regret_envs.store.records import CellRecord, CertifiedSeat, Settings


@dataclass(frozen=True)
class Cell:
    """`sides`, `players` and `labels` are by place, in order of play.

    Scripted others of a group share one place. `pool` is whom the agent is told that it may face.
    """

    record: CellRecord
    rules: Rules
    settings: Settings
    sides: tuple[Side, ...]
    players: tuple[BuiltPlayer, ...]
    labels: tuple[str, ...]
    pool: tuple[Strategy, ...] = ()
    factors: tuple[str, ...] = ()  # all those of the run, for every file has the same columns
    puzzles: Sequence[Position] = ()  # if it has any, the agent has the only place

    @cached_property
    def key(self) -> str:
        return self.record.key

    @cached_property
    def certified(self) -> dict[int, CertifiedSeat]:
        """By place."""
        seats = [side.seat for side in self.sides]
        return dict(sorted((seats.index(each.seat), each) for each in self.record.certified))

    @property
    def agents(self) -> list[Agent]:
        """The players that are policies."""
        return [player for player in self.players if isinstance(player, Agent)]

    @property
    def seed(self) -> int:
        return self.record.seed(self.settings.seed)

    def twins(self, pair: int) -> Sequence[Position]:
        return self.puzzles[TWINS * pair : TWINS * (pair + 1)]

    def machine_facing(self, place: int) -> Strategy | None:
        rival = self.players[1 - place] if len(self.players) == 2 else None
        return rival if isinstance(rival, Strategy) else None

    def shares_a_policy(self, place: int) -> bool:
        """Whether an earlier place holds the same object, bare or wrapped."""
        return any(policy_ids(self.players[place]) & policy_ids(other) for other in self.players[:place])

    def asks_for_whole_plan(self, place: int) -> bool:
        """Another seat's μ is made of this one's plan."""
        return bool(self.certified.keys() - {place})
