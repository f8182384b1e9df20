"""How a language model plays a puzzle: its default options, and the one question without a back end."""

from collections.abc import Collection
from copy import copy
from dataclasses import replace
from typing import Any

from regret_envs.agents.llm import moves
from regret_envs.agents.llm.agent import LanguageAgent, RequestRecorder
from regret_envs.agents.llm.backend import Backend
from regret_envs.agents.llm.idle_options import refuse_idle
from regret_envs.agents.llm.options import ModelOptions
from regret_envs.agents.llm.prompts import Prompter
from regret_envs.agents.llm.replies import UnusableReply
from regret_envs.policy import View
from regret_envs.protocol import Wrapper


def puzzle_defaults(given: Collection[str], is_local: bool = False) -> dict[str, Any]:
    """The options to add for a model that has set those named in `given`. A local one keeps `logprobs`."""
    defaults: dict[str, Any] = {"prompt": 3, "labels": ["neutral"]}
    if not is_local:
        defaults["method"] = "move"
    if "predict_first" not in given:
        defaults["predict"] = False
    return {name: value for name, value in defaults.items() if name not in given}


def with_puzzle_defaults(player: Any) -> Any:
    """A copy of a model that is built already, with the defaults. Any other player is returned as it is."""
    if isinstance(player, LanguageAgent):
        defaults = puzzle_defaults(player.given_options, is_local=player.method == "logprobs")
        return player._with_options(replace(player._options, **defaults))
    if isinstance(player, Wrapper) and (inner := with_puzzle_defaults(player.inner)) is not player.inner:
        player = copy(player)
        player.inner = inner
    return player


def puzzle_model(backend: Backend, **options: Any) -> LanguageAgent:
    return LanguageAgent(backend, _completed(options))


def messages(view: View, **options: Any) -> list[dict[str, str]]:
    """The chat messages that a run would send first, to a model with these options."""
    model = puzzle_model(RequestRecorder(), **options)
    refuse_idle(model.idle_options(view), model.given_options)
    return list(model.questions(view)[0].messages)


def action_in(reply: str, view: View, **options: Any) -> int | None:
    """The action in a reply to `messages`, or None if the reply cannot be used."""
    chosen = _completed(options)
    if chosen.method == "stated":
        raise ValueError("a reply under method=stated holds a policy, and not one move")
    try:
        return moves.worked_out_label(reply, Prompter(view, chosen).own)
    except UnusableReply:
        return None


def _completed(options: dict[str, Any]) -> ModelOptions:
    given = {name: value for name, value in options.items() if value is not None}
    return ModelOptions(**puzzle_defaults(given) | given)
