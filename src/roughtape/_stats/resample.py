"""Resampling by sums: a resample's moments come from the sums of its parts, not from a copy."""

import math
from collections.abc import Iterator

import numpy as np

from roughtape._stats.formulas import normal_cdf
from roughtape._stats.series import Floats

MEAN_BLOCK = 10

# Small enough for a batch to stay in the processor's cache.
_BATCH_DRAWS = 1 << 12


def stationary_sums(powers: Floats, resamples: int, seed: int) -> Floats:
    """Each row's sum in each resample of Politis and Romano's circular stationary bootstrap."""
    length = powers.shape[1]
    # The first row always sums to the length. NumPy also gathers four numbers faster than five.
    running = np.zeros((2 * length + 1, len(powers) - 1))
    np.cumsum(np.tile(powers[1:], 2).T, axis=0, out=running[1:])
    restart = 1 / MEAN_BLOCK
    # More blocks than a resample needs, but for one in a billion, whose last block is stretched.
    blocks = int(length * restart + 6 * math.sqrt(length * restart)) + 4
    batches = []
    for draws in _uniform_batches(resamples, blocks, seed):
        # One draw gives a block's start, and what is left of it gives the block's size.
        draws *= length
        starts = draws.astype(np.intp)
        sizes = 1 + (np.log(1 - (draws - starts)) / math.log(1 - restart)).astype(np.intp)
        filled = np.cumsum(sizes, axis=1)
        used = min(blocks, int(np.searchsorted(filled.min(axis=0), length)) + 1)
        starts, filled = starts[:, :used], np.minimum(filled[:, :used], length)
        filled[:, -1] = length
        ends = starts + filled
        ends[:, 1:] -= filled[:, :-1]
        parts = running.take(ends, axis=0)
        parts -= running.take(starts, axis=0)
        batches.append(np.ones(used) @ parts)
    return np.vstack([np.full(resamples, float(length)), np.concatenate(batches).T])


def group_sums(totals: Floats, resamples: int, seed: int) -> Floats:
    """Each row's sum when whole columns are drawn with replacement. One seed draws the same."""
    groups = totals.shape[1]
    picks = (
        (draws * groups).astype(np.intp) for draws in _uniform_batches(resamples, groups, seed)
    )
    return np.concatenate([totals[:, pick].sum(axis=2) for pick in picks], axis=1)


def confidences(z: Floats) -> Floats:
    return np.array([normal_cdf(one) for one in z.tolist()])


def percentile_interval(values: Floats, alpha: float) -> tuple[float, float]:
    low, high = np.quantile(values, [alpha / 2, 1 - alpha / 2])
    return float(low), float(high)


def _uniform_batches(rows: int, width: int, seed: int) -> Iterator[Floats]:
    # NumPy keeps a bit generator's raw stream stable across versions, but not its distributions.
    bits = np.random.PCG64(seed)
    step = max(1, _BATCH_DRAWS // width)
    for done in range(0, rows, step):
        raw = bits.random_raw((min(step, rows - done), width)) >> np.uint64(11)
        yield raw.view(np.int64).astype(np.float64) * 2.0**-53
