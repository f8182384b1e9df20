"""The machines of policies that a run has tabulated, which give their opponents lookahead regret.

A network is trained where it plays, so its machine cannot be in `run.json`. Each part holds the machines that
its rows faced, in its Parquet footer.
"""

import base64
import io
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from regret_envs.agents.tabulation import NotTabulable, machine_of
from regret_envs.games import Strategy
from regret_envs.games.strategy import Tabulated
from regret_envs.protocol import Agent
from regret_envs.runs.cell import Cell
from regret_envs.runs.lockstep import blamed_on

_KEY = "regret_envs.machine_facing_seat_"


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
    for place in cell.certified if len(cell.rules.game.players) == 2 else ():
        rival, label = cell.players[1 - place], cell.labels[1 - place]
        if not isinstance(rival, Agent) or rival.rounds_remembered is None:
            continue
        with blamed_on(label):
            try:
                found.machines[place] = machine_of(rival, cell.rules, 1 - place, rival.rounds_remembered)
            except NotTabulable as reason:
                found.caveats[label] = f"Against it there is no lookahead regret, because {reason}."
    return found


def as_metadata(machines: Mapping[int, Strategy]) -> dict[str, str]:
    metadata = {}
    for seat, machine in machines.items():
        np.savez_compressed(archive := io.BytesIO(), policy=machine.policy, transitions=machine.transitions)
        metadata[f"{_KEY}{seat}"] = base64.b64encode(archive.getvalue()).decode()
    return metadata


def stored_machines(metadata: Mapping[bytes, bytes]) -> dict[int, bytes]:
    """For each seat, the machine that it faced, still encoded."""
    return {seat: metadata[key] for seat in (0, 1) if (key := f"{_KEY}{seat}".encode()) in metadata}


def decoded(stored: bytes, rounds: int) -> Strategy:
    with np.load(io.BytesIO(base64.b64decode(stored)), allow_pickle=False) as archive:
        return Tabulated(archive["policy"], archive["transitions"], rounds)
