"""Reading the probabilities of labels from those of a model's next tokens."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from regret_envs._checks import Floats
from regret_envs.agents.llm.replies import UnusableReply

# Tokens that only begin a label may have this share of the labels' mass. More means that a label is split.
_SPLIT_SHARE = 0.02
_MOST_TOTAL = 1.03  # servers round, and some compute in half precision


def label_masses(tokens: Mapping[str, float], labels: Sequence[str]) -> Floats:
    """The probability seen on each label, whatever its spacing and case."""
    if not (total := sum(tokens.values())) <= _MOST_TOTAL:
        raise UnusableReply(f"the probabilities of its next token sum to {total:.3g}, which is more than 1")
    names, words = [name.casefold() for name in labels], set()
    masses, beginnings = np.zeros(len(labels)), np.zeros(len(labels))
    for token, chance in tokens.items():
        # Some servers give a token as the tokenizer spells it, with its own signs for white space.
        if (word := token.casefold()) not in names:
            word = token.strip().lstrip("ĠĊ▁").strip().casefold()
        words.add(word)
        if word in names:
            masses[names.index(word)] += chance
        elif word:
            beginnings += [chance if name.startswith(word) else 0.0 for name in names]
    for seen in words.intersection(names):
        beginnings += [masses[names.index(seen)] * _may_be_split(name, seen, words) for name in names]
    if beginnings.max() > max(_SPLIT_SHARE * masses.sum(), 1e-3):
        raise UnusableReply(
            f"the label {labels[int(beginnings.argmax())]!r} seems to span several tokens: use labels=neutral"
        )
    if not masses.any():
        raise UnusableReply(
            f"none of {', '.join(labels)} is among the likeliest tokens: try prefill=true, or method=stated"
        )
    return masses


def _may_be_split(label: str, start: str, words: Collection[str]) -> bool:
    """Whether a token that is the label `start` may only begin `label`, as 0 begins 0.25.

    Tokenizers split at signs, and many at each digit. A label that is among the tokens is not split.
    """
    if label in words or not label.startswith(start):
        return False
    return len(start) == 1 or not label[len(start)].isalnum()
