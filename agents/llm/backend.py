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
    """A model's answer. A chat function may return one in place of text.

    Attributes:
        tokens: the probabilities of candidate answers, before any temperature.
        cut_off: whether it ended at the limit on its length.
        output_tokens: all that is charged as output, thinking included.
        cached_input_tokens: the part of `input_tokens` that the provider had cached.
        reasoning: the model's thinking, where it comes apart from the text.
        model: the server's own name for what answered, which often has a date.
    """

    text: str = ""
    tokens: dict[str, float] = field(default_factory=dict)
    cut_off: bool = False
    refused: bool = False
    input_tokens: int | None = None
    output_tokens: int | None = None
    reasoning: str | None = None
    model: str | None = None
    fingerprint: str | None = None
    cached_input_tokens: int | None = None


class Price(NamedTuple):
    """The price of a million tokens, in any currency. `cached` is for input that the provider had cached."""

    input: float
    output: float
    cached: float

    @classmethod
    def of(cls, given: Any) -> "Price | None":
        if given is None:
            return None
        if not isinstance(given, list | tuple) or len(given) not in (2, 3):
            raise ValueError(
                "price must be [input,output] or [input,output,cached input] for a million tokens, "
                "as in price=[0.4,1.6]"
            )
        price = cls(*(real(amount, "each price", 0, 1e12) for amount in (*given, given[0])[:3]))
        if price.cached > price.input:
            raise ValueError("the third price is for cached input, so it cannot be above the first")
        return price

    def cost(self, input_tokens: float, output_tokens: float, cached_tokens: float = 0) -> float:
        """`cached_tokens` are a part of `input_tokens`."""
        full_price = self.input * (input_tokens - cached_tokens) + self.output * output_tokens
        return (full_price + self.cached * cached_tokens) / 1e6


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
