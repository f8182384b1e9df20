"""Several names in one phrase."""

from collections.abc import Iterable

MOST_NAMED = 4


def listed(names: Iterable[str], conjunction: str = "and", most: int = MOST_NAMED) -> str:
    """A long list is shortened, but never by a single name.

    >>> listed("ab", "or"), listed("abcde"), listed("abcdef")
    ('a or b', 'a, b, c, d and e', 'a, b, c, d and 2 others')
    """
    shown = list(names)
    if len(shown) > most + 1:
        shown = [*shown[:most], f"{len(shown) - most:,} others"]
    return f"{', '.join(shown[:-1])} {conjunction} {shown[-1]}" if len(shown) > 1 else "".join(shown)
