"""What tells apart two functions that have the same name and source: the values that are bound to them."""

import dis
import inspect
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from typing import Any

from regret_envs.specs.build import source_code

_MAX_DEPTH = 6


class Bindings:
    """The values bound to a function, in a form whose `repr` is the same in every process.

    Attributes:
        values: the arguments of a partial, the constants that a closure holds, and the like.
        is_complete: false if it also holds something whose contents may change or cannot be read.
    """

    def __init__(self, function: Any) -> None:
        self.is_complete = True
        self.values = self._of(function, 0)

    def _of(self, function: Any, depth: int) -> list[Any]:
        if isinstance(function, partial):
            held = [function.func, *function.args, *sorted(function.keywords.items())]
        elif inspect.ismethod(function):
            held = [function.__self__]
        elif inspect.isfunction(function):
            held = _closed_over(function, self)
        elif inspect.isbuiltin(function) or inspect.isclass(function):
            held = []
        else:  # an object: what it keeps under the names of its constructor's parameters
            self.is_complete = not getattr(function, "__dict__", None)
            names = inspect.signature(type(function).__init__).parameters
            held = [getattr(function, name, getattr(function, f"_{name}", None)) for name in names]
            held = [value for value in held if not callable(value)]
            held = held if any(value is not None for value in held) else []
        return [self._described(value, depth) for value in held]

    def _described(self, value: Any, depth: int) -> Any:
        if isinstance(value, str | bytes | int | float | PurePath | None):
            return repr(value)
        if isinstance(value, tuple):
            return [self._described(item, depth) for item in value]
        if inspect.ismodule(value):
            return value.__name__
        if depth < _MAX_DEPTH and not isinstance(value, list | dict | set):
            was_complete, inner = self.is_complete, self._of(value, depth + 1)
            self.is_complete &= was_complete and (
                inspect.isroutine(value) or isinstance(value, partial | type)
            )
            return [getattr(value, "__qualname__", type(value).__name__), source_code(value), inner]
        self.is_complete = False
        return None


def _closed_over(function: Any, bindings: Bindings) -> list[Any]:
    """The values in a closure. Variables that the function assigns to, such as counters, are left out."""
    code, held = function.__code__, []
    rebound = {each.argval for each in dis.get_instructions(code) if each.opname == "STORE_DEREF"}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        if name in rebound:
            bindings.is_complete = False
        with suppress(ValueError):  # a cell that is still empty
            if name not in rebound and cell.cell_contents is not function:
                held.append(cell.cell_contents)
    if "<" in function.__qualname__:  # a nested function or lambda, whose defaults may vary
        held += [*(function.__defaults__ or ()), *sorted((function.__kwdefaults__ or {}).items())]
    if function.__name__ == "<lambda>" or not source_code(function):  # its source does not tell it apart
        held.append(
            (code.co_names, tuple(each for each in code.co_consts if isinstance(each, str | int | float)))
        )
    return held
