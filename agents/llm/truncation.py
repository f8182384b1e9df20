"""Noticing that a server has cut a prompt to its context without saying so, from the token counts."""

import re
import threading
from collections import Counter, deque

_CHARACTERS_PER_TOKEN = 8  # twice what real tokenizers reach on our prompts
_LEAST_CONTEXT = 256
_PROMPTS_KEPT = 64
_PIECE = re.compile(r"\w+|[^\w\s]+")  # a word, or a run of signs: no tokenizer has far fewer tokens


class PromptCounts:
    """What one server has counted for the prompts so far."""

    def __init__(self) -> None:
        self._most = 0  # the largest count of tokens so far
        self._rises = 0  # how often that has risen; a server that always gives one count tells us nothing
        self._at_the_most = deque[Counter[str]]()  # the pieces of the prompts that had that count
        self._lock = threading.Lock()

    def shows_a_cut(self, prompt: str, tokens: int | None) -> bool:
        if not tokens:
            return False
        pieces = Counter(_PIECE.findall(re.sub(r"\d+", "0", prompt)))
        is_far_too_few = len(prompt) > _CHARACTERS_PER_TOKEN * tokens and 3 * pieces.total() > 4 * tokens
        with self._lock:
            return self._stays_level(pieces, tokens) or (tokens >= _LEAST_CONTEXT and is_far_too_few)

    def _stays_level(self, pieces: Counter[str], tokens: int) -> bool:
        """Whether this prompt holds all of an earlier one and more, and yet has the same count.

        Two prompts in different words may have one count by chance, so their lengths alone show nothing.
        """
        if tokens > self._most:
            self._most, self._rises = tokens, self._rises + 1
            self._at_the_most = deque(maxlen=_PROMPTS_KEPT)
        if tokens < self._most:
            return False
        # A server may round its counts. Contexts are mostly powers of two, so there less growth is enough.
        slack = 5 if tokens >= _LEAST_CONTEXT and tokens.bit_count() == 1 else 15 + tokens // 50
        has_grown = any(
            earlier.total() + slack < pieces.total() and earlier <= pieces for earlier in self._at_the_most
        )
        self._at_the_most.append(pieces)
        return has_grown and self._rises > 2
