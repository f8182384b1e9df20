"""How an option is tried: each subject is observed without it and with it."""

import hashlib
import inspect
import warnings
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass, field
from tempfile import mkdtemp
from typing import Any

import numpy as np

from regret_envs import AgentStopped
from regret_envs.runs.plan.model_options import _as_spec_value
from regret_envs.specs.syntax import parse


class Refused(Exception):
    """For an observer whose subject does not refuse by raising, such as a command."""


@dataclass(frozen=True)
class Trial:
    """
    Attributes:
        value: the option's, or a function from the subject's name to it.
        given: other options that let its effect show. It may hold the option's own value to compare with.
        observe: in place of the surface's, for an effect that shows only in another way.
        moot: where it has nothing to act on, and the manual says so: a part of a subject's name, and why.
        only: a part of the names of the subjects to try, where the others would only take time.
        is_refused: true if no subject takes it.
        needs: options without which it means nothing. It is tried with them, and must be refused without.
    """

    value: Any
    given: dict = field(default_factory=dict)
    observe: Callable | None = None
    moot: dict = field(default_factory=dict)
    only: str = ""
    is_refused: bool = False
    needs: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Surface:
    """Something that takes options.

    Attributes:
        options: finds their names in the code.
        subjects: the names of the kinds of thing to which they can be given.
        observe: from a subject's name and options to all that can be seen of the result.
        trials: for each option, a `Trial` or only its value.
        further_subjects: more subjects, on which an option need not show an effect.
        passes_on: whether it only hands its options to another surface, so that one effect is enough.
    """

    name: str
    options: Callable[[], set]
    subjects: tuple
    observe: Callable
    trials: dict
    further_subjects: tuple = ()
    is_slow: bool = False
    passes_on: bool = False
    _usual: dict = field(default_factory=dict)

    def trial(self, option):
        return found if isinstance(found := self.trials[option], Trial) else Trial(found)

    def outcomes(self, option, subjects):
        """For each subject: "effect", "refused", "moot" or "ignored". It leaves out those that cannot be."""
        trial, found = self.trial(option), {}
        observe, given = trial.observe or self.observe, trial.given | trial.needs
        for subject in filter(lambda name: trial.only in name, subjects):
            if (key := (subject, observe, repr(given))) not in self._usual:
                self._usual[key] = _seen(observe, subject, given)
                assert self._usual[key] == _seen(observe, subject, given), "chance would pass for an effect"
            if (usual := self._usual[key]) is None:
                continue
            changed = _seen(observe, subject, given | {option: trial.value})
            is_moot = any(part in subject for part in trial.moot)
            same = "moot" if is_moot else "ignored"
            found[subject] = "refused" if changed is None else same if changed == usual else "effect"
            if trial.needs and _seen(observe, subject, trial.given | {option: trial.value}):
                found[f"{subject}, without {min(trial.needs)}"] = "ignored"
            if self.passes_on and found[subject] == "effect":
                break
        return found


def _seen(observe, subject, options):
    """A digest of the observation, made in a folder of its own. None for a refusal."""
    with chdir(mkdtemp(dir=".")), warnings.catch_warnings(action="ignore"), np.printoptions(threshold=10**6):
        values = {key: value(subject) if callable(value) else value for key, value in options.items()}
        try:
            return hashlib.sha256(repr(observe(subject, values)).encode()).hexdigest()
        except (ValueError, AgentStopped, Refused):
            return None
        except TypeError as error:
            if "unexpected keyword argument" not in str(error):
                raise
            return None


def parameters(*functions, but=()):
    """The names of their parameters, other than `*args`, `**kwargs` and those of `but`."""
    return {
        name
        for function in functions
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL) and name not in but
    }


def spec(head, options):
    return str(parse(head).with_options(**{key: _as_spec_value(value) for key, value in options.items()}))


def written(name, text):
    """A trial's value: the path of a file that holds `text`."""

    def write(_):
        with open(name, "wb") as file:
            file.write(text if isinstance(text, bytes) else text.encode())
        return name

    return write
