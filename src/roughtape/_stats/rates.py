"""Rates and means over runs, where runs that share a unit (a seed) count as one observation."""

import math
import statistics
from collections.abc import Collection, Hashable, Iterable, Sequence
from functools import cache
from typing import TypeAlias, TypeVar

from roughtape._stats.student import two_sided_p

ALPHA = 0.05
_Z = statistics.NormalDist().inv_cdf(1 - ALPHA / 2)

Interval: TypeAlias = tuple[float, float]
_K = TypeVar("_K", bound=Hashable)
_V = TypeVar("_V")


def grouped(pairs: Iterable[tuple[_K, _V]]) -> dict[_K, list[_V]]:
    groups: dict[_K, list[_V]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


def rate_interval(rate: float, unit_sizes: Collection[int]) -> Interval:
    """Wilson's 95% interval, as if all the runs of a unit always came out alike.

    That is the worst case, so no correlation among them makes it too narrow. Units of unequal
    size count by Kish's effective number.
    """
    count = sum(unit_sizes) ** 2 / sum(size * size for size in unit_sizes)
    pull = _Z * _Z / count
    centre = (rate + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * rate * (1 - rate) + pull * pull / 4) / (1 + pull)
    return (centre - reach if rate > 0 else 0.0, centre + reach if rate < 1 else 1.0)


def mean_interval(units: Collection[Sequence[float]]) -> tuple[float, Interval | None]:
    """The mean of all values, and its 95% t interval from the spread between units, if several."""
    size = sum(map(len, units))
    mean = math.fsum(value for unit in units for value in unit) / size
    count = len(units)
    if count < 2:
        return mean, None
    squares = math.fsum((math.fsum(unit) - mean * len(unit)) ** 2 for unit in units)
    reach = t_critical(count - 1) * math.sqrt(squares * count / (count - 1)) / size
    return mean, (mean - reach, mean + reach)


def variance_parts(seeds: Collection[Sequence[float]]) -> tuple[float | None, float] | None:
    """The variance between seeds and between repeats of one seed, by one-way random effects.

    None without a repeat. With one seed, the first is None.
    """
    count, size = len(seeds), sum(map(len, seeds))
    if size == count:
        return None
    means = [statistics.fmean(seed) for seed in seeds]
    grand = math.fsum(value for seed in seeds for value in seed) / size
    paired = list(zip(seeds, means, strict=True))
    within = math.fsum((v - mean) ** 2 for seed, mean in paired for v in seed) / (size - count)
    if count == 1:
        return None, within
    between = math.fsum(len(seed) * (mean - grand) ** 2 for seed, mean in paired) / (count - 1)
    repeats = (size - sum(len(seed) ** 2 for seed in seeds) / size) / (count - 1)
    return max(0.0, (between - within) / repeats), within


@cache
def t_critical(degrees: int) -> float:
    """The t that bounds a 95% interval."""
    # Beyond this the value falls by under 0.2%, and the series grows long.
    degrees = min(degrees, 1000)
    low, high = 0.0, 16.0
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if two_sided_p(middle, degrees) > ALPHA else (low, middle)
    return high
