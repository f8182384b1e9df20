"""What an environment of ours tells the wrappers of its coming step, whatever the kind of game.

Against scripted opponents, all that a step is worth depends on a few whole numbers: its *position*. They are
cheap to keep and to send between processes, and one `Prospects` answers for any number of them.
"""

from functools import cached_property
from typing import Any, Protocol, TypeAlias

import numpy as np

from regret_envs._checks import Floats, Ints, require_within_limit
from regret_envs.certificate.diagnosis import Horizon, losses_over_the_episode
from regret_envs.certificate.stand_ins import Decisions
from regret_envs.envs.arrays import gather
from regret_envs.envs.rules import Rules
from regret_envs.envs.tables import stacked_payoffs
from regret_envs.games import Strategy
from regret_envs.games.knowledge import knowledge_machine, posteriors
from regret_envs.games.many_tables import ManyTablesLookahead
from regret_envs.games.values import Lookahead

# A tuple for one step, or an array with a column for each of many. The round comes first.
Position: TypeAlias = tuple[int, ...] | Ints
NOT_FOLLOWED = -1  # in place of a state of knowledge
_ROUND, _TABLE, _STATE, _SEEN, _START, _KNOWN = range(6)
_UNSEEN = (
    "this episode began where the certificate could not see it, so avoidable regret cannot be worked out: "
    "reset the environment first. In Stable-Baselines3, model.set_env(env) does that"
)


class Prospects(Protocol):
    """For many positions each result has a leading axis, though `situation` may give one table for all.

    The arrays are the caller's to keep. Two objects are equal if they give the same answers.
    """

    def situation(self, at: Position) -> tuple[Floats, Floats]:
        """The payoffs and μ."""

    def information_set(self, at: Ints) -> Ints | None:
        """None where the seat has none."""

    def lookahead(self, at: Position) -> Floats:
        """The payoffs plus the value of the best play afterwards, by an agent that is told its opponent."""

    def avoidable(self, at: Position) -> tuple[Floats, Floats]:
        """The same by an agent that is told only the pool, and that agent's prediction in place of μ."""

    def facts(self, at: Ints, is_told: bool) -> dict[str, Any]:
        """What `values=True` adds to `info` about the opponent and the table. `is_told` is of the pool."""

    def losses(
        self,
        at: Ints,
        is_told: bool,
        loss: Floats,
        values: Floats,
        played: Decisions,
        reaction: Floats | None,
    ) -> dict[str, Floats]:
        """Lookahead or avoidable regret in its shares. The arguments are as in `losses_over_the_episode`."""


class MachineProspects:
    """Of a repeated game against a machine.

    A position is the round; the table; the machine's state; the move that a second mover sees; which of the
    machine's starts was drawn; and the state of knowledge.
    """

    def __init__(self, rules: Rules, seat: int, machine: Strategy, members: int) -> None:
        self._rules, self._seat, self._side, self._machine = rules, seat, rules.game.side(seat), machine
        self._members = members

    def situation(self, at: Any) -> tuple[Floats, Floats]:
        return self._payoffs(at), self._mu(self._machine, at[_STATE], at)

    def information_set(self, at: Ints) -> None:
        return None

    def lookahead(self, at: Any) -> Floats:
        return self._later_table(self.against_the_machine, at[_STATE], at)

    def avoidable(self, at: Any) -> tuple[Floats, Floats]:
        known = at[_KNOWN]
        if (known if isinstance(known, int) else known.min()) == NOT_FOLLOWED:
            raise ValueError(_UNSEEN)
        return self._later_table(self._against_the_pool, known, at), self._mu(self.knowledge, known, at)

    def facts(self, at: Ints, is_told: bool) -> dict[str, Any]:
        starts_of_a_member = len(self._machine.starts) // self._members
        member = at[_START] // starts_of_a_member if starts_of_a_member > 1 else at[_START]
        facts: dict[str, Any] = {"table": at[_TABLE], "opponent_member": member}
        if is_told:
            facts["posterior"] = rows_at(self._posteriors, at[_KNOWN])
        return facts

    def losses(
        self,
        at: Ints,
        is_told: bool,
        loss: Floats,
        values: Floats,
        played: Decisions,
        reaction: Floats | None,
    ) -> dict[str, Floats]:
        rules, (machine, state) = (
            self._rules,
            (self.knowledge, _KNOWN) if is_told else (self._machine, _STATE),
        )

        def reactions(rows: Ints) -> Floats:
            return Lookahead(self._side, machine, rules.rounds).reactions(at[state][rows])

        horizon = Horizon(rules.rounds - 1 - at[_ROUND], rules.continuation, not rules.clock, reactions)
        return losses_over_the_episode(
            loss, values, self._payoffs(at), played, reaction, horizon, with_doubts=False
        )

    @cached_property
    def tables(self) -> Floats:
        return stacked_payoffs([game.side(self._seat) for game in self._rules.games])

    @cached_property
    def knowledge(self) -> Strategy:
        """The machine of states of knowledge."""
        return knowledge_machine(self._machine, self._rules.rounds)

    @cached_property
    def against_the_machine(self) -> Lookahead | ManyTablesLookahead:
        return self._values_against(self._machine)

    @cached_property
    def _against_the_pool(self) -> Lookahead | ManyTablesLookahead:
        return self._values_against(self.knowledge)

    @cached_property
    def _posteriors(self) -> Floats:
        return posteriors(self._machine, self._rules.rounds, self._members)

    def _payoffs(self, at: Any) -> Floats:
        return rows_at(self.tables, at[_TABLE]) if self._rules.draws_table else self._side.payoffs.copy()

    def _values_against(self, machine: Strategy) -> Lookahead | ManyTablesLookahead:
        rules, side = self._rules, self._side
        if len(rules.games) == 1:
            return Lookahead(side, machine, rules.rounds, rules.continuation)
        return ManyTablesLookahead(self.tables, machine, rules.rounds, rules.continuation, not side.predicts)

    def _later_table(self, values: Lookahead | ManyTablesLookahead, state: Any, at: Any) -> Floats:
        round, last = at[_ROUND], self._rules.rounds - 1  # a slot whose episode is over is one round further
        if isinstance(round, int):
            round = min(round, last)
        else:
            require_within_limit(len(round) * self._side.payoffs.size, "lookahead in this many environments")
            round = np.minimum(round, last)
        if isinstance(values, Lookahead):
            return values.payoffs(round, state)
        return values.payoffs(round, state, at[_TABLE])

    def _mu(self, machine: Strategy, state: Any, at: Any) -> Floats:
        mu: Floats = self._side.mu_after_seeing(rows_at(machine.policy, state), at[_SEEN])
        return mu

    def _identity(self) -> tuple[object, ...]:
        rules = self._rules
        return rules.games, self._seat, rules.rounds, rules.continuation, rules.clock, self._machine

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MachineProspects) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())


def rows_at(table: Floats, index: Any) -> Floats:
    """A copy of one row, or of one for each index."""
    if isinstance(index, int):
        row: Floats = table[index].copy()
        return row
    rows = np.empty((len(index), *table.shape[1:]))
    gather(table, index, rows)
    return rows
