"""Jinja templates, ours and users'. They run in a sandbox."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import jinja2
import jinja2.meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from regret_envs._checks import text_file

_ENVIRONMENT = ImmutableSandboxedEnvironment(undefined=jinja2.StrictUndefined, trim_blocks=True)


@cache
def built_in(name: str) -> str:
    return text_file(Path(__file__).with_name(name))


def render(source: str, variables: Mapping[str, Any]) -> str:
    with _named_errors():
        return _compiled(source).render(variables).strip()


def render_macro(source: str, name: str, variables: dict[str, Any]) -> str | None:
    """None if the template has no such macro."""
    with _named_errors():
        macro = getattr(_compiled(source).make_module(variables), name, None)
        return str(macro()).strip() if macro else None


@lru_cache(maxsize=8)
def variables_in(source: str) -> set[str]:
    with _named_errors():
        return jinja2.meta.find_undeclared_variables(_ENVIRONMENT.parse(source))


@contextmanager
def _named_errors() -> Iterator[None]:
    try:
        yield
    except (jinja2.TemplateError, TypeError) as error:
        line = f", line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
        raise ValueError(f"the prompt template{line}: {error}") from None


@lru_cache(maxsize=8)
def _compiled(source: str) -> jinja2.Template:
    return _ENVIRONMENT.from_string(source)
