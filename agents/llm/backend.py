"""The interface of a back end, which is what answers requests: a server, a local model or a function."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from regret_envs._checks import real

ChatMessage = dict[str, str]


@dataclass(frozen=True)
class Request:
    """One question to a model.

    Attributes:
        sample: which draw this is. Equal prompts in different episodes must get independent replies.
        labels: the answers that are valid, if one word is wanted.
        scored: whether the labels' probabilities are wanted, rather than text.
        schema: the JSON Schema of the reply, if JSON is wanted.
    """

    messages: tuple[ChatMessage, ...]
    sample: tuple[int, ...]
    labels: tuple[str, ...] = ()
    scored: bool = False
    schema: dict[str, Any] | None = None
    temperature: float | None = None


@dataclass(frozen=True)
class Reply:
    """A model's answer. `tokens` maps candidate answers to their probabilities, before any temperature."""

    text: str = ""
    tokens: dict[str, float] = field(default_factory=dict)
    cut_off: bool = False
    refused: bool = False
    input_tokens: int | None = None
    output_tokens: int | None = None
    reasoning: str | None = None  # where a server gives it apart from the text
    model: str | None = None  # the server's own name for it, which often has a date
    fingerprint: str | None = None
    cached_input_tokens: int | None = None  # the part of `input_tokens` that the provider had cached


class Price(NamedTuple):
    """The price of a million tokens, in any currency."""

    input: float
    output: float

    @classmethod
    def of(cls, given: Any) -> "Price | None":
        if given is None:
            return None
        if not isinstance(given, list | tuple) or len(given) != 2:
            raise ValueError("price must be [input,output] for a million tokens, as in price=[0.4,1.6]")
        return cls(*(real(amount, "each price", 0, 1e12) for amount in given))

    def cost(self, input_tokens: float, output_tokens: float) -> float:
        return (self.input * input_tokens + self.output * output_tokens) / 1e6


class Backend(Protocol):
    price: Price | None = None
    max_tokens: int | None = None  # of a reply
    scored_tokens: int = 1  # the most that it writes when asked for the labels' probabilities

    def prepare(self) -> None:
        """Load or connect, before the first question."""
        return

    def join(self, ledger: Any) -> None:
        """Use a run's cache and budget."""
        return

    def forget(self, requests: Sequence[Request]) -> bool:
        """Drop the cached replies to these requests, if the user asked for that. Returns whether any went."""
        return False

    def ask(self, requests: Sequence[Request]) -> list[Reply]: ...
