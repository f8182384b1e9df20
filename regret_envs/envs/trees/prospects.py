"""The `Prospects` of a seat in a game of turns."""

from functools import cached_property
from typing import Any

import numpy as np

from regret_envs._checks import Floats, Ints
from regret_envs.certificate.diagnosis import losses_without_a_plan
from regret_envs.certificate.stand_ins import Decisions
from regret_envs.envs.prospects import rows_at
from regret_envs.games import Strategy
from regret_envs.games.trees.side import TreeSide
from regret_envs.games.trees.values import TreeWorth, tree_worth

_ROUND, _NODE, _SET, _START = range(4)


class HandProspects:
    """A position is the round; the node; the information set; and which of the machine's starts was drawn.

    Attributes:
        first_nodes: for each start, the node of the first information set.
    """

    def __init__(self, side: TreeSide, machine: Strategy, members: int) -> None:
        self._side, self._machine, self._members = side, machine, members
        self._blocks = machine.starts // len(side.tree.information[1 - side.seat])
        self.first_nodes: Ints = self._blocks * len(side.legal)

    def situation(self, at: Any) -> tuple[Floats, Floats]:
        return rows_at(self._told.tables, at[_NODE]), rows_at(self._told.posteriors, at[_NODE])

    def lookahead(self, at: Any) -> Floats:
        return rows_at(self._told.tables, at[_NODE])

    def avoidable(self, at: Any) -> tuple[Floats, Floats]:
        return rows_at(self._untold.tables, at[_SET]), rows_at(self._untold.posteriors, at[_SET])

    def information_set(self, at: Any) -> Any:
        return at[_SET]

    def facts(self, at: Ints, is_told: bool) -> dict[str, Any]:
        member = at[_START] // (len(self._blocks) // self._members)
        facts = {"table": np.zeros_like(member), "opponent_member": member}
        return facts | {"posterior": rows_at(self._posteriors, at[_SET])} if is_told else facts

    def losses(
        self,
        at: Ints,
        is_told: bool,
        loss: Floats,
        values: Floats,
        played: Decisions,
        reaction: Floats | None,
    ) -> dict[str, Floats]:
        tables = self.avoidable(at)[0] if is_told else self.lookahead(at)
        return losses_without_a_plan(loss, tables, played, self._side.endings[at[_SET]])

    @cached_property
    def _told(self) -> TreeWorth:
        return tree_worth(self._side, self._machine, True)

    @cached_property
    def _untold(self) -> TreeWorth:
        return tree_worth(self._side, self._machine, False)

    @cached_property
    def _posteriors(self) -> Floats:
        """(sets, members). Where no member leads, the prior stands."""
        by_start = (
            self._told.weights.sum(axis=2)[self._blocks] / np.bincount(self._blocks)[self._blocks, None]
        )
        joint = by_start.reshape(self._members, -1, by_start.shape[1]).sum(axis=1).T
        joint = np.where(joint.any(axis=1, keepdims=True), joint, 1.0)
        return np.ascontiguousarray(joint / joint.sum(axis=1, keepdims=True))

    def _identity(self) -> tuple[object, ...]:
        return self._side.game, self._side.seat, self._machine

    def __eq__(self, other: object) -> bool:
        return isinstance(other, HandProspects) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())
