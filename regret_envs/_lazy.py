"""Imports that wait until they are needed, so that nobody pays for torch or pandas unasked."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

_EXTRAS = {
    "axelrod": "axelrod",
    "inspect_ai": "inspect",
    "openai": "llm",
    "ray": "ray",
    "sb3_contrib": "rl",
    "stable_baselines3": "rl",
    "torch": "local",
    "transformers": "local",
}


def load(path: str) -> Any:
    """Import `module:attribute`. A missing optional library gives an error that names its extra."""
    module, _, attribute = path.partition(":")
    try:
        return getattr(import_module(module), attribute)
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        extra = "rl" if error.name == "torch" and ".llm." not in module else _EXTRAS[error.name]
        raise ImportError(
            f"{error.name} is not installed: it comes with the [{extra}] extra "
            f'(in a clone of regret-envs, pip install ".[{extra}]")'
        ) from None


def attributes(package: str, exports: Mapping[str, str]) -> Callable[[str], Any]:
    """A `__getattr__` for `package` that imports a name on first use. `exports` lists each module's names.

    It also gives the package a `__dir__` that lists them, for completion in a shell.
    """
    homes = {name: module for module, names in exports.items() for name in names.split()}
    defined = vars(import_module(package))
    defined["__dir__"] = lambda: [*defined.keys() | homes.keys()]

    def attribute(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        defined[name] = load(f"{package}.{homes[name]}:{name}")
        return defined[name]

    return attribute
