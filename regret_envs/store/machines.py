"""The machines of the policies that a run has tabulated.

A network is trained where it plays, so its machine cannot be in `run.json`. Each part holds the machines that
its rows faced, in its Parquet footer.
"""

import base64
import io
from collections.abc import Mapping

import numpy as np

from regret_envs.games.strategy import Strategy, Tabulated

_KEY = "regret_envs.machine_facing_seat_"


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
