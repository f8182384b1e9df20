"""A few of a run's own calls, sent ahead of it to learn what they really cost. The run finds them cached."""

import math
import random
import tempfile
import threading
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import TypeVar

from regret_envs.agents.llm.backend import Reply
from regret_envs.agents.llm.budget import Order
from regret_envs.agents.llm.ledger import Account
from regret_envs.errors import AgentStopped
from regret_envs.runs.execute import workers
from regret_envs.runs.play.correction import PilotCall, is_reask
from regret_envs.runs.play.tasks import PlayedPart, Task, play

_ENOUGH = "the pilot has enough of this episode"
Item = TypeVar("Item")


class Pilot:
    """Plays the beginnings of episodes, and keeps no rows. Only so are later requests the run's own.

    A reply that is cached already counts as one of its calls, so the same pilot again costs nothing.

    Attributes:
        calls: what each model was asked and answered, by its label.
        errors: why a player could not go on, or why its last episode failed, by its label.
    """

    def __init__(self, tasks: Sequence[Task], size: int) -> None:
        self._tasks = [task for task in tasks if any(agent.metered for agent in task.cell.agents)]
        if not self._tasks:
            raise ValueError(
                "--pilot has nothing to send: no episode of a served model or a function is left to play"
            )
        self._size, self._agents = size, len({cell.record.agent for cell, _ in self._tasks})
        self._labels = {
            (cell.key, side.seat): label
            for cell, _ in self._tasks
            for side, label in zip(cell.sides, cell.labels, strict=True)
        }
        self.calls = defaultdict[str, list[PilotCall]](list)
        self.errors: dict[str, str] = {}
        self._admitted: set[str] = set()
        self._answered: set[tuple[str, str]] = set()
        self._lock, self._episode = threading.Lock(), threading.local()

    def run(self, stop: threading.Event) -> None:
        """In waves, each of which shares out the calls that are left among the next episodes."""
        waiting, stopped = deque(self._episodes()), set[str]()
        threads = min(each.concurrency or 1 for task in self._tasks for each in task.cell.agents)
        with tempfile.TemporaryDirectory() as scratch:
            while waiting and (left := self._size - len(self._admitted)):
                shares: dict[int, int] = {}
                wave = []
                while waiting and left:
                    if stopped.isdisjoint((task := waiting.popleft()).cell.labels):
                        shares[id(task)] = min(self._share(task), left)
                        left -= shares[id(task)]
                        wave.append([task])

                def worker(job: workers.Job, shares: dict[int, int] = shares) -> Iterator[PlayedPart]:
                    self._episode.share = shares[id(job[0])]
                    for part in play(job[0], Path(scratch), threaded=True):
                        if part.error and part.error.message == _ENOUGH:
                            waiting.append(job[0])
                        else:
                            yield part

                for part in workers.spread(wave, [worker] * threads, stop):
                    for failure in part.failures:
                        self.errors[self._labels[part.cell.key, failure.seat]] = failure.reason
                    if part.error:
                        self.errors[part.error.label] = part.error.message
                        stopped.add(part.error.label)

    def before(self, order: Order) -> None:
        """A re-ask goes through though the episode has had its share, or we would see too few of them."""
        with self._lock:
            if (key := _key(order)) not in self._admitted:
                is_its_turn = self._episode.share > 0 or is_reask(order.request)
                if len(self._admitted) >= self._size or not is_its_turn:
                    raise AgentStopped(_ENOUGH)
                self._admitted.add(key)
                self._episode.share -= 1

    def after(self, account: Account, order: Order, reply: Reply) -> None:
        with self._lock:
            if (seen := (self._labels[account], _key(order))) not in self._answered:
                self._answered.add(seen)
                self.calls[seen[0]].append(PilotCall(account, order.request, reply))

    def _episodes(self) -> list[Task]:
        """The models take turns, and so do each one's cells, in an order that is the same every time."""
        by_models = defaultdict[frozenset[str], list[list[Task]]](list)
        for cell, episodes in random.Random(0).sample(self._tasks, len(self._tasks)):
            models = frozenset(
                label
                for label, player in zip(cell.labels, cell.players, strict=True)
                if getattr(player, "metered", False)
            )
            first = range(min(len(episodes), self._size))
            by_models[models].append([Task(cell, episodes[at : at + 1]) for at in first])
        return _in_turn([_in_turn(cells) for cells in by_models.values()])

    def _share(self, task: Task) -> int:
        """Enough of an episode to pass its talk and see its prompts grow, and yet leave calls for others."""
        cell = task.cell
        if cell.puzzles:  # twins are much alike
            return 1
        return math.isqrt(max(self._size // self._agents, 1)) + cell.settings.talk * len(cell.agents)


def _key(order: Order) -> str:
    return order.model + repr(order.request)


def _in_turn(lists: Sequence[Sequence[Item]]) -> list[Item]:
    return [item for item in chain.from_iterable(zip_longest(*lists)) if item is not None]
