"""Playing on a Ray cluster. Tasks and files travel through Ray, so the machines need share no disk."""

import inspect
import logging
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import cloudpickle
import ray

from regret_envs._files import partial_path, write_atomically
from regret_envs.errors import one_line
from regret_envs.protocol import innermost
from regret_envs.runs.parts import Part, Task, play

_RETRIES = 5  # of a task whose worker died


def on_cluster(tasks: Iterable[Task], scratch: Path, address: str) -> Iterator[Part]:
    ours = not ray.is_initialized()
    if ours:
        ray.init(address, logging_level=logging.ERROR, include_dashboard=False)
    try:
        remote, waiting, running = ray.remote(max_retries=_RETRIES)(_play), iter(tasks), list[Any]()
        while True:
            room = 2 * max(int(ray.cluster_resources().get("CPU", 1)), 1) - len(running)
            running += [remote.remote(_packed(task)) for task in islice(waiting, max(room, 0))]
            if not running:
                return
            done, running = ray.wait(running)
            for part, content in ray.get(done[0]):
                if content:
                    write_atomically(path := partial_path(scratch), content)
                    part.path = path
                yield part
    except ray.exceptions.RayError as error:
        raise OSError(
            f"the Ray cluster failed; the same command goes on from here: {one_line(error)}"
        ) from error
    finally:
        if ours:
            ray.shutdown()


def _packed(task: Task) -> bytes:
    """The user's own modules travel with the task. Installed ones must be installed on the cluster."""
    installed = tuple(sysconfig.get_paths()[name] for name in ("purelib", "platlib", "stdlib"))
    own = []
    for player in task.cell.players:
        module = inspect.getmodule(type(innermost(player))) or sys
        path = getattr(module, "__file__", None)
        if path and not path.startswith(installed) and not module.__name__.startswith("regret_envs."):
            own.append(module)
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(task))
    finally:
        for module in set(own):
            cloudpickle.unregister_pickle_by_value(module)


def _play(packed: bytes) -> list[tuple[Part, bytes | None]]:
    with tempfile.TemporaryDirectory() as scratch:
        parts = play(cloudpickle.loads(packed), Path(scratch))
        return [(part, part.path.read_bytes() if part.path else None) for part in parts]
