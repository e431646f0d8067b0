"""Tests on paired differences that stay honest when many are made at once."""

import hashlib
from collections.abc import Sequence

from roughtape._stats.rates import ALPHA, Interval, mean_interval

# With this many units or fewer, every pattern of signs is tried.
_EXACT_UNITS = 16
_FLIPS = 2**_EXACT_UNITS
_CELLS_AT_ONCE = 1 << 20


def adjusted_p_values(measures: Sequence[Sequence[float]]) -> list[float]:
    """A two-sided p-value for each measure, corrected for all of them.

    A measure is one difference for each unit. If two agents are equal, a unit's differences are
    as likely to have had the opposite signs, whatever their distribution. Westfall and Young's
    step-down holds each measure against the largest that such flips give, so measures that move
    together, or never move, cost no power.
    """
    import numpy as np

    values = np.array(measures, dtype=float)
    units = values.shape[1]
    norms = np.sqrt((values * values).sum(axis=1, keepdims=True))
    values /= np.where(norms > 0, norms, 1)
    observed = np.abs(values.sum(axis=1))
    weakest_first = np.argsort(observed, kind="stable")
    values, observed = values[weakest_first], observed[weakest_first]

    exact = units <= _EXACT_UNITS
    flips = 2**units if exact else _FLIPS - 1
    # A sample of patterns must be joined by the one that was seen.
    reached = np.full(len(values), 0 if exact else 1)
    step = max(1, _CELLS_AT_ONCE // max(units, len(values)))
    for start in range(0, flips, step):
        count = min(step, flips - start)
        if exact:
            bits = np.arange(start, start + count)[:, None] >> np.arange(units) & 1
        else:
            noise = hashlib.shake_128(b"%d" % start).digest(count * units // 8 + 1)
            bits = np.unpackbits(np.frombuffer(noise, np.uint8))[: count * units].astype(int)
        signs = 1.0 - 2.0 * bits.reshape(count, units)
        largest = np.maximum.accumulate(np.abs(signs @ values.T), axis=1)
        reached += (largest >= observed - 1e-9).sum(axis=0)
    p_values = np.empty(len(values))
    p_values[weakest_first] = np.maximum.accumulate(reached[::-1])[::-1] / (flips + (not exact))
    return [float(p) for p in p_values]


def units_needed(pairs: int) -> int:
    """The fewest units with which a difference can be clear, among so many pairs of agents."""
    units = 1
    while pairs * 2 / 2**units > ALPHA:
        units += 1
    return units


def rate_difference_interval(units: Sequence[Sequence[float]]) -> Interval:
    """A 95% interval for the mean of differences that lie between -1 and 1.

    One unit lost and one won are added, as in Bonett and Price's interval. Without them, a few
    seeds that happen to agree would give an interval of no width.
    """
    size = max(1, round(sum(map(len, units)) / len(units)))
    mean = mean_interval(units)[0]
    interval = mean_interval([*units, [-1.0] * size, [1.0] * size])[1]
    assert interval is not None
    return max(-1.0, min(interval[0], mean)), min(1.0, max(interval[1], mean))
