"""The options of a model that have no effect, given its other options."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from regret_envs.agents.llm import templates
from regret_envs.agents.llm.options import ModelOptions
from regret_envs.agents.llm.wordings import MOST_PREDICTED, wording_for
from regret_envs.policy import View

# An option acts on a user's template only through one of these variables.
_VARIABLES = {"story": {"story"}, "window": {"history"}, "tell_rounds": {"rounds"}}
_HIDING = ("window", "tell_rounds")  # what they hide, a template that leaves it out hides too


class Idleness(NamedTuple):
    """Why an option changes nothing. If what it asks for `holds_anyway`, it is wrong only to vary it."""

    reason: str
    holds_anyway: bool = False


def idle_options(options: ModelOptions, view: View | None, is_local: bool) -> dict[str, Idleness]:
    """Every option that would change nothing, set or not. Without a view, those that do so in any game."""
    method, idle = options.method, dict[str, Idleness]()
    under = f"under method={method}"
    if method != "sampled":
        idle["samples"] = Idleness(f"{under}: it is for method=sampled", options.samples == 1)
    if method != "stated":
        idle["schema"] = Idleness(f"{under}: it is for method=stated", holds_anyway=True)
    if method != "logprobs":
        idle["top_logprobs"] = idle["batch"] = Idleness(f"{under}: it is for method=logprobs")
    if method == "move":
        idle["predict"] = Idleness(f"{under}, which asks for no prediction", holds_anyway=True)
    if method == "logprobs" and not options.reasoning and view and not view.talk:
        reason = f"{under} without reasoning or talk, where the model writes no text"
        idle["reasks"] = Idleness(reason, holds_anyway=not options.reasks)
        if is_local:
            idle["max_tokens"] = Idleness(reason, holds_anyway=True)
    if view and not view.game.kind.is_repeated:
        idle["window"] = idle["tell_rounds"] = Idleness("in a game of turns, which is one hand")
        if not 1 < view.game.side(view.seat).other_actions <= MOST_PREDICTED:
            reason = f"in {view.game.name}, where no prediction is asked for"
            idle["predict"], idle["predict_first"] = Idleness(reason, not options.predict), Idleness(reason)
    if not options.asks_predictions:
        idle["predict_first"] = Idleness("where no prediction is asked for")
    elif method == "stated" and view and wording_for(view, options).asks_policy_last:
        reason = f"{under} with this prompt, which always asks for the prediction first"
        idle["predict_first"] = Idleness(reason, holds_anyway=True)
    return (_unused_by_template(options) if options.template else {}) | idle


def refuse_idle(idle: Mapping[str, Idleness], given: Collection[str], whose: str = "") -> None:
    for name, (reason, holds_anyway) in idle.items():
        if name in given and not holds_anyway:
            raise ValueError(f"{name}{whose} has no effect {reason}. Leave it out")


def _unused_by_template(options: ModelOptions) -> dict[str, Idleness]:
    needed = dict(_VARIABLES)
    if options.method in ("sampled", "move"):
        needed["reasoning"] = {"reasoning"}
    if options.method != "stated":
        needed["predict_first"] = {"expectation", "expected_reaction", "expected"}
    used = templates.variables_in(options.template_text)
    return {
        option: Idleness(f"with this template, which does not use {min(names)}", option in _HIDING)
        for option, names in needed.items()
        if not names & used
    }
