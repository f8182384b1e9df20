"""Noticing that a server has cut a prompt to its context without saying so, from the token counts."""

_CHARACTERS_PER_TOKEN = 8  # twice what real tokenizers reach on our prompts
_LEAST_CONTEXT = 256


class PromptCounts:
    """What one server has counted for prompts of each length."""

    def __init__(self) -> None:
        self._most = 0  # the largest count of tokens so far
        self._rises = 0  # how often that has risen
        self._shortest = 0  # the characters in the shortest prompt that had it

    def shows_a_cut(self, characters: int, tokens: int | None) -> bool:
        if not tokens:
            return False
        if tokens > self._most:
            self._most, self._rises, self._shortest = tokens, self._rises + 1, characters
        if tokens == self._most:
            self._shortest = min(self._shortest, characters)
            # A count that stays level while prompts grow shows a cut. Contexts are mostly powers of two,
            # so at such a count less growth is enough.
            slack = 20 if tokens >= _LEAST_CONTEXT and tokens.bit_count() == 1 else 60 + characters // 50
            if self._rises > 2 and characters > self._shortest + slack:
                return True
        return tokens >= _LEAST_CONTEXT and characters > _CHARACTERS_PER_TOKEN * tokens
