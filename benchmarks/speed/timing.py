"""Timing two pieces of work in turn, so that whatever slows the machine slows both."""

import time
from collections.abc import Callable
from statistics import median

Work = Callable[[], int]  # returns how many steps it made


def rate(work: Work, seconds: float = 0.0) -> float:
    steps, start = 0, time.perf_counter()
    while not steps or time.perf_counter() - start < seconds:
        steps += work()
    return steps / (time.perf_counter() - start)


def compare(
    name: str, ours: Work, peer: Work, target: float | None = None, turns: int = 7, seconds: float = 0.3
) -> str:
    """The median of the turns' ratios. Work that is timed over `seconds` is first run once, unmeasured."""
    if seconds:
        ours(), peer()
    pairs = [(rate(ours, seconds), rate(peer, seconds)) for _ in range(turns)]
    ratio = median(own / other for own, other in pairs)
    own, other = (median(rates) for rates in zip(*pairs, strict=True))
    verdict = "" if target is None else f"target {target:g}: {'met' if ratio >= target else 'MISSED'}"
    return f"{name:<58}{_short(own):>8}/s against{_short(other):>8}/s  ratio {ratio:6.2f}  {verdict}"


def limit(name: str, value: float, unit: str, most: float) -> str:
    return f"{name:<58}{value:>8.2f} {unit:<34}limit {most:g}: {'met' if value < most else 'MISSED'}"


def _short(rate: float) -> str:
    return f"{rate / 1e6:.3g}M" if rate >= 1e6 else f"{rate / 1e3:.3g}k" if rate >= 1e3 else f"{rate:.3g}"
