"""Policies with planted faults, which tests also name in `python:` specs."""

import json
import os
import signal
import time
from pathlib import Path

from regret_envs import EpisodeFailed
from regret_envs.agents import Decision


class Fixed:
    def __init__(self, policy=(0.5, 0.5), belief=None, info=None, reaction=None):
        self.policy, self.decision = policy, Decision(policy, belief, info or {}, reaction=reaction)

    def act(self, view):
        return self.decision


class BlackBox:
    """It shows only its move, and remembers: it defects in every third call."""

    def reset(self):
        self.calls = 0

    def act(self, view):
        self.calls += 1
        return Decision(action=int(self.calls % 3 == 0))


class Flaky:
    """Fails in round 2 of the episodes whose seed is a multiple of `every`."""

    def __init__(self, every):
        self.every = every

    def act(self, view):
        if view.round == 2 and view.seed % self.every == 0:
            raise EpisodeFailed("no idea", {"note": "kept"})
        return Decision([0.5, 0.5], info={"calls": 1})

    def act_batch(self, views):
        return [self.act(view) for view in views]


class Broken:
    def act(self, view):
        raise KeyError("oops")


class Mortal(Fixed):
    """Kills the process that plays it, the first time that it reaches round 5."""

    def __init__(self, marker):
        super().__init__()
        self.marker = marker

    def act(self, view):
        if view.round == 5 and not Path(self.marker).exists():
            Path(self.marker).write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return self.decision


def obliging(messages):
    """A language model. A stored run knows it by this text, so the text must not change."""
    return '{"policy": {"C": 0.5, "D": 0.5}, "prediction": {"C": 0.8, "D": 0.2}}'


def uniform_model(messages):
    """Fills in whatever form it is shown."""

    def filled(form):
        return {key: filled(part) if part else 1 / len(form) for key, part in form.items()}

    return json.dumps(
        filled(json.loads(messages[0]["content"].rpartition("filled in: ")[2].replace("<number>", "0")))
    )


class Announcer:
    def __init__(self, words):
        self.words = words

    def say(self, view):
        return self.words

    def act(self, view):
        return Decision([0.5, 0.5])


class Witnessed:
    """Plays slowly. It leaves a file for its process, and one for each episode that it has finished.

    Once the folder is gone it plays at full speed.
    """

    def __init__(self, folder):
        self.folder = folder

    def reset(self):
        if Path(self.folder).exists():
            Path(self.folder, f"{os.getpid()}.pid").touch()

    def act(self, view):
        if Path(self.folder).exists():
            time.sleep(0.01)
            if view.round == view.rounds - 1:
                Path(self.folder, f"{os.getpid()}-{time.time_ns()}.episode").touch()
        return Decision([0.5, 0.5])
