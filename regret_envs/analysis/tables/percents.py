"""Shares in whole percent."""

import math
from collections.abc import Sequence

_NEGLIGIBLE = 0.0005


def share_in_words(share: float) -> str:
    """Only all of it is 100%, and only none of it is 0%."""
    return _in_words(round(100 * share), share)


def shares_in_words(shares: Sequence[float]) -> list[str]:
    """Parts of a whole are rounded so that they add up to 100%: the largest remainders go up.

    >>> shares_in_words([0.335, 0.335, 0.33]), shares_in_words([0.998, 0.002]), shares_in_words([0.9, 0.9])
    (['34%', '33%', '33%'], ['>99%', '<1%'], ['90%', '90%'])
    """
    if not abs(sum(shares) - 1) < 1e-6:
        return list(map(share_in_words, shares))
    wholes = [math.floor(100 * share) for share in shares]
    by_remainder = sorted(range(len(shares)), key=lambda place: round(wholes[place] - 100 * shares[place], 9))
    for place in by_remainder[: 100 - sum(wholes)]:
        wholes[place] += 1
    return list(map(_in_words, wholes, shares))


def _in_words(whole: int, share: float) -> str:
    if whole == 0 and share >= _NEGLIGIBLE:
        return "<1%"
    return ">99%" if whole == 100 and share <= 1 - _NEGLIGIBLE else f"{whole}%"
