"""The options that every language model takes. docs/llm-agents.md explains each."""

from dataclasses import dataclass, fields
from typing import Literal

from regret_envs import limits
from regret_envs._checks import real, whole
from regret_envs.policy import View

Method = Literal["stated", "logprobs", "sampled"]
_ADDED_AFTER_FORMAT_1 = {"prompt", "system"}


def fits_first_prompt(view: View) -> bool:
    """Whether the first wording can describe the game."""
    return view.game.side(view.seat).role in ("player", "proposer", "responder")


@dataclass(frozen=True, kw_only=True, repr=False)
class Options:
    method: Method | None = None
    temperature: float | None = None
    samples: int = 10
    reasks: int = 2
    prefill: bool | None = None
    labels: list[str] | None = None
    story: str = ""
    tell_rounds: bool = True
    predict_first: bool = False
    reasoning: bool = False
    average_orders: bool = False
    window: int | None = None
    template: str | None = None
    prompt: int | None = None
    system: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.system, str):
            raise ValueError(f"system must be text, not {type(self.system).__name__}")
        whole(self.samples, "samples", 1, 10_000)
        whole(self.reasks, "reasks", 0, 100)
        if self.temperature is not None:
            real(self.temperature, "temperature", 0, 100)
        if self.window is not None:
            whole(self.window, "window", 0, limits.ROUNDS)
        if self.prompt is not None:
            whole(self.prompt, "prompt", 1, 2)

    def version(self, view: View) -> int:
        """Which prompt to use. By default, a user's template gets the first prompt's questions."""
        wants_second = view.pool or view.talk or not fits_first_prompt(view)
        return self.prompt or (2 if wants_second and not self.template else 1)

    def __repr__(self) -> str:
        """Run folders store a hash of this text. Newer options show only if set, so old folders resume."""
        shown = (
            f"{each.name}={value!r}"
            for each in fields(self)
            if (value := getattr(self, each.name)) != each.default or each.name not in _ADDED_AFTER_FORMAT_1
        )
        return f"Options({', '.join(shown)})"
