"""Options that an experiment gives to each of its language models. A model's own option takes precedence."""

import hashlib
import json
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from typing import Any, cast

from regret_envs._checks import text_file
from regret_envs.agents.llm.agent import LanguageAgent
from regret_envs.agents.llm.options import ModelOptions
from regret_envs.agents.llm.puzzle_play import puzzle_defaults
from regret_envs.errors import unknown
from regret_envs.protocol import Agent, Wrapper, innermost
from regret_envs.specs import registry
from regret_envs.specs.build import own_object
from regret_envs.specs.options import converted, keywords
from regret_envs.specs.others import lineup
from regret_envs.specs.syntax import Spec, Value, parse, spelling
from regret_envs.store.factor_levels import TEMPLATE_TEXT

# Options of a back end and not of every model: those of `[model_options]`, and those that a factor may set.
_BACK_END_OPTIONS = {
    "max_tokens",
    "max_completion_tokens",
    "reasoning_effort",
    "reasoning_tokens",
    "concurrency",
    "batch",
    "price",
}
_BACK_END_FACTORS = {
    "max_tokens",
    "max_completion_tokens",
    "reasoning_effort",
    "reasoning_tokens",
    "extra_body",
    "config",
    "schema",
    "top_logprobs",
    "revision",
    "price",
}
# A key among the options. It sets `prompt`, but only for a model that has no template.
PROMPT_WITHOUT_A_TEMPLATE = "prompt without a template"


def settable_by_factors() -> set[str]:
    return keywords(ModelOptions).keys() | _BACK_END_FACTORS


def meaning(options: Mapping[str, Any]) -> dict[str, str]:
    """All in these options that a result depends on, each in one spelling."""
    spelled = {key: spelling(key, _as_spec_value(value)) for key, value in options.items() if key != "price"}
    if template := options.get("template"):
        spelled[TEMPLATE_TEXT] = hashlib.sha256(text_file(str(template)).encode()).hexdigest()[:12]
    return spelled


def of_the_back_end(options: Mapping[str, Any]) -> dict[str, str]:
    return meaning({key: value for key, value in options.items() if key in _BACK_END_FACTORS})


def models_in(source: Any) -> list[Spec | LanguageAgent]:
    """The language models in a player, which is a spec or an object."""
    if not isinstance(source, str):
        return [model] if isinstance(model := innermost(source), LanguageAgent) else []
    spec = parse(source)
    if spec.name == registry.OWN_CODE:
        return models_in(own_object(spec))
    if spec.name == "guard" and "agent" in spec.options:
        return models_in(str(spec.options["agent"]))
    members = [model for member in lineup(source) or () for model in models_in(member)]
    return [spec] if spec.name in registry.LANGUAGE_MODELS else members


def own_options(model: Spec | LanguageAgent) -> set[str]:
    return set(model.options if isinstance(model, Spec) else model.given_options)


def model_in(spec: Spec) -> Spec | None:
    """The language model that a spec is, or that it guards."""
    if spec.name == "guard" and "agent" in spec.options:
        return model_in(parse(str(spec.options["agent"])))
    return spec if spec.name in registry.LANGUAGE_MODELS else None


def spec_with(spec: Spec, options: Mapping[str, Any]) -> Spec:
    if spec.name == "guard":
        return spec.with_options(agent=str(spec_with(parse(str(spec.options["agent"])), options)))
    options = _with_prompt(options, spec.options.get("template"))
    return replace(
        spec, options={key: _as_spec_value(value) for key, value in options.items()} | spec.options
    )


def for_puzzles(source: str) -> Spec | None:
    """A model's spec, with what a puzzle sets for it. `with_puzzle_defaults` does that for an object."""
    model = model_in(spec := parse(source))
    return model and spec_with(spec, puzzle_defaults(model.options, is_local=model.name == "hf"))


def object_with(player: Any, options: Mapping[str, Any]) -> Agent:
    """For a model that is built already: a copy, with those options that it left at their defaults."""
    if isinstance(player, Wrapper):
        player = copy(player)
        player.inner = object_with(player.inner, options)
    elif isinstance(player, LanguageAgent):
        options = _with_prompt(options, player._options.template)
        wanted, own = _typed(options), player._options
        if unknown_keys := options.keys() - wanted.keys() - _BACK_END_OPTIONS:
            raise unknown("key of model_options", min(unknown_keys), keywords(ModelOptions))
        if fixed := [
            key for key in options if key not in wanted or (key == "method" and wanted[key] != own.method)
        ]:
            raise ValueError(f"model_options cannot set {fixed[0]} on a model that is an object: use a spec")
        unset = {
            key: value for key, value in wanted.items() if getattr(own, key) == getattr(ModelOptions(), key)
        }
        player = player._with_options(replace(own, **unset))
    return cast(Agent, player)


def overrides_any(player: Any, options: Mapping[str, Any]) -> bool:
    """Whether this is a model with an option of its own in place of the experiment's."""
    return isinstance(model := innermost(player), LanguageAgent) and any(
        getattr(model._options, key) != value for key, value in _typed(options).items()
    )


def _with_prompt(options: Mapping[str, Any], own_template: object) -> dict[str, Any]:
    rest = dict(options)
    prompt = rest.pop(PROMPT_WITHOUT_A_TEMPLATE, None)
    return {"prompt": prompt} | rest if prompt and not (own_template or rest.get("template")) else rest


def _typed(options: Mapping[str, Any]) -> dict[str, Any]:
    known = keywords(ModelOptions)
    return {
        key: converted("model_options", key, _as_spec_value(value), known[key].annotation)
        for key, value in options.items()
        if key in known
    }


def _as_spec_value(value: Any) -> Value:
    if isinstance(value, list | tuple):
        return list(map(_as_spec_value, value))
    return json.dumps(value) if isinstance(value, bool | dict) else str(value)
