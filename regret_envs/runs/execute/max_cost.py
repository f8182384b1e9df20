"""What `--max-cost` needs of each model, checked before anything is spent."""

import warnings
from collections.abc import Iterable

from regret_envs.agents.llm.agent import LanguageAgent
from regret_envs.agents.llm.metered import MeteredBackend
from regret_envs.protocol import innermost
from regret_envs.runs.plan.cell import Cell


def check_max_cost(cells: Iterable[Cell]) -> None:
    """Refuses a model without a price, and warns of each one for which the limit may be passed."""
    reasons = {}
    for cell in cells:
        for label, model in zip(cell.labels, map(innermost, cell.players), strict=True):
            if not (isinstance(model, LanguageAgent) and isinstance(model.backend, MeteredBackend)):
                continue
            if not model.price:
                raise ValueError(
                    f"--max-cost needs a price for {label}: add price=[input,output], for a million tokens"
                )
            writes = model.method != "logprobs" or model._options.reasoning or cell.settings.talk
            if any(model.price) and (reason := model.backend.why_unbounded(scored=not writes)):
                reasons[label] = reason
    for label, reason in reasons.items():
        warnings.warn(
            f"--max-cost is no true limit for {label}, and the run may pass it, because {reason}",
            stacklevel=4,
        )
