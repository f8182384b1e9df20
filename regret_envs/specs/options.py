"""Calling a builder with a spec's options. Its signature says which keys exist, and of what type."""

import inspect
from collections.abc import Callable
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

from regret_envs.errors import unknown
from regret_envs.specs.syntax import Spec, Value, number

_WORDS = {float: "a number", int: "a whole number", bool: "true or false", str: "text"}


def keywords(builder: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """A builder's options: its keyword-only parameters, and the fields of those that it passes on."""
    found = {}
    for name, parameter in inspect.signature(builder, eval_str=True).parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY:
            found[name] = parameter
        elif parameter.kind is parameter.VAR_KEYWORD:
            found |= keywords(getattr(builder, "passes_on"))  # noqa: B009
    return found


def passes_on(options: Callable[..., Any]) -> Callable[[Any], Any]:
    """Mark a builder whose `**options` are the keyword-only parameters of `options`."""

    def mark(builder: Any) -> Any:
        builder.passes_on = options
        return builder

    return mark


def call(
    builder: Callable[..., Any], spec: Spec, *arguments: Any, shared: tuple[str, ...] = ("label",)
) -> Any:
    """Call `builder` with `arguments`, the spec's target if it takes one, and the spec's options."""
    wants_target = "target" in (parameters := inspect.signature(builder).parameters) and (
        parameters["target"].kind is not inspect.Parameter.KEYWORD_ONLY
    )
    if wants_target != (spec.target is not None):
        raise ValueError(f"{spec.name} {'needs a' if wants_target else 'takes no'} target after a colon")
    known = keywords(builder)
    options = {}
    for key, value in spec.options.items():
        if key in known:
            options[key] = converted(spec.name, key, value, known[key].annotation)
        elif key not in shared:
            raise unknown(f"key of {spec.name}", key, [*known, *shared])
    for key, parameter in known.items():
        if parameter.default is parameter.empty and key not in options:
            raise ValueError(f"{spec.name} needs {key}=, which is {_described(parameter.annotation)}")
    return builder(*arguments, *([spec.target] if wants_target else []), **options)


def converted(name: str, key: str, value: Value, annotation: Any) -> Any:
    result = _convert(value, annotation)
    if result is None:
        raise ValueError(f"{key} of {name} must be {_described(annotation)}, not {str(value)[:80]!r}")
    return result


def plain(value: Value) -> Any:
    """A value for a user's function, whose types we do not know. Numbers, true and false are converted."""
    if isinstance(value, list):
        return [plain(item) for item in value]
    return _convert(value, (int if value.lstrip("+-").isdigit() else float) | bool | str)


def _convert(value: Value, annotation: Any) -> Any:
    origin, members = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return next((found for kind in members if (found := _convert(value, kind)) is not None), None)
    if origin is list:
        items = [_convert(item, members[0]) for item in (value if isinstance(value, list) else [value])]
        return None if None in items else items
    if isinstance(value, list):
        return None
    if origin is Literal:
        return value if value in members else None
    if annotation is bool:
        return {"true": True, "false": False}.get(value.lower())
    if annotation is int:
        amount = number(value)
        return int(amount) if amount is not None and amount.is_integer() else None
    if annotation is float:
        return number(value)
    return value if annotation is str else None


def _described(annotation: Any) -> str:
    origin, members = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return " or ".join(_described(kind) for kind in members if kind is not type(None))
    if origin is list:
        return f"a list in brackets, each item {_described(members[0])}"
    return f"one of {', '.join(members)}" if origin is Literal else _WORDS[annotation]
