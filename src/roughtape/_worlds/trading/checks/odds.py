"""The chance of a count at least as high as the one seen."""

from collections.abc import Iterable
from math import exp, lgamma, log


def at_least(count: int, chances: Iterable[float]) -> float:
    """Of independent things, each with its own chance."""
    fewer = [1.0] + [0.0] * (count - 1)
    for chance in chances:
        fewer = [
            same * (1 - chance) + one_less * chance
            for same, one_less in zip(fewer, [0.0, *fewer], strict=False)
        ]
    return max(0.0, 1 - sum(fewer)) if count else 1.0


def binomial_tail(hits: int, tries: int, rate: float) -> float:
    """Of hits in so many tries at one rate."""
    if not hits or rate >= 1:
        return 1.0
    if rate <= 0:
        return 0.0
    return sum(
        exp(_log_choose(tries, n) + n * log(rate) + (tries - n) * log(1 - rate))
        for n in range(hits, tries + 1)
    )


def fisher_tail(hits: int, tries: int, other_hits: int, other_tries: int) -> float:
    """Of hits in one group, if another group has the same rate: Fisher's exact test."""
    both = hits + other_hits
    ways = _log_choose(tries + other_tries, both)
    return sum(
        exp(_log_choose(tries, n) + _log_choose(other_tries, both - n) - ways)
        for n in range(hits, min(tries, both) + 1)
    )


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
