"""Turning a cell's policies into machines, which gives their opponents lookahead regret."""

from typing import NamedTuple

from regret_envs.agents.tabulation import NotTabulable, machine_of
from regret_envs.games import Strategy
from regret_envs.protocol import Agent
from regret_envs.runs.plan.cell import Cell
from regret_envs.runs.play.lockstep import blamed_on


class TabulatedOpponents(NamedTuple):
    """
    Attributes:
        machines: for each certified place, the machine of the policy that it faces.
        caveats: for the label of each policy that has none though it might have, why.
    """

    machines: dict[int, Strategy]
    caveats: dict[str, str]


def tabulated_opponents(cell: Cell) -> TabulatedOpponents:
    """For a cell whose players are prepared. Only a policy that states its memory is tabulated."""
    found = TabulatedOpponents({}, {})
    for place in cell.certified if len(cell.rules.game.players) == len(cell.players) == 2 else ():
        rival, label = cell.players[1 - place], cell.labels[1 - place]
        if not isinstance(rival, Agent) or rival.rounds_remembered is None:
            continue
        with blamed_on(label):
            try:
                found.machines[place] = machine_of(rival, cell.rules, 1 - place, rival.rounds_remembered)
            except NotTabulable as reason:
                found.caveats[label] = f"Against it there is no lookahead regret, because {reason}."
    return found
