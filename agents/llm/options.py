"""The options that every language model takes. docs/prompts.md explains each."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Literal

from regret_envs import limits
from regret_envs._checks import real, text_file, whole

Method = Literal["stated", "logprobs", "sampled", "move"]
_ADDED_AFTER_FORMAT_1 = {"prompt", "system", "predict"}


@dataclass(frozen=True, kw_only=True, repr=False)
class ModelOptions:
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
    predict: bool | None = None

    def __post_init__(self) -> None:
        if isinstance(self.labels, str):
            object.__setattr__(self, "labels", [self.labels])
        if self.predict and self.method == "move":
            raise ValueError("method=move asks for no prediction: leave out predict, or use another method")
        if not isinstance(self.system, str):
            raise ValueError(f"system must be text, not {type(self.system).__name__}")
        whole(self.samples, "samples", 1, 10_000)
        whole(self.reasks, "reasks", 0, 100)
        if self.temperature is not None:
            real(self.temperature, "temperature", 0, 100)
        if self.window is not None:
            whole(self.window, "window", 0, limits.ROUNDS)
        if self.prompt is not None:
            whole(self.prompt, "prompt", 1, 3)

    @property
    def asks_predictions(self) -> bool:
        return self.method != "move" and self.predict in (None, True)

    def changed(self) -> set[str]:
        """The names of the options that are not at their defaults."""
        return {each.name for each in fields(self) if getattr(self, each.name) != each.default}

    @cached_property
    def template_text(self) -> str:
        return text_file(self.template) if self.template else ""

    def __repr__(self) -> str:
        """Run folders store a hash of this text. So that old folders resume, it keeps the class's first
        name, and newer options show only if they are set.
        """
        shown = (
            f"{each.name}={value!r}"
            for each in fields(self)
            if (value := getattr(self, each.name)) != each.default or each.name not in _ADDED_AFTER_FORMAT_1
        )
        return f"Options({', '.join(shown)})"
