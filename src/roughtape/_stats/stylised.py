"""Estimators of the stylised facts of markets. Moments divide by n. None means "not measurable"."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

_TAIL_SHARE = 0.05


def log_returns(prices: ArrayLike) -> Floats:
    returns: Floats = np.diff(np.log(np.asarray(prices, dtype=float)))
    return returns


def excess_kurtosis(values: ArrayLike) -> float | None:
    array = np.asarray(values, dtype=float)
    if array.size < 4 or np.ptp(array) == 0:
        return None
    squares = (array - array.mean()) ** 2
    return float((squares**2).mean() / squares.mean() ** 2 - 3)


def tail_index(values: ArrayLike) -> float | None:
    """Hill's estimate, from the largest 5% of the absolute values."""
    sizes = np.sort(np.abs(np.asarray(values, dtype=float)))[::-1]
    count = int(sizes.size * _TAIL_SHARE)
    if count < 2 or not 0 < sizes[count] < sizes[0]:
        return None
    return float(1 / np.log(sizes[:count] / sizes[count]).mean())


def autocorrelation(runs: Sequence[ArrayLike], lag: int) -> float | None:
    """Pooled over runs, about their common mean. No pair spans two runs."""
    arrays = [np.asarray(run, dtype=float) for run in runs]
    if not any(array.size > lag for array in arrays):
        return None
    pooled = np.concatenate(arrays)
    if np.ptp(pooled) == 0:
        return None
    centred = [array - pooled.mean() for array in arrays if array.size > lag]
    return float(sum(run[lag:] @ run[:-lag] for run in centred) / (pooled.var() * pooled.size))


def power_law_exponent(xs: Sequence[float], ys: Sequence[float]) -> float | None:
    """The least-squares slope of log y on log x."""
    if len(xs) < 2 or min(ys) <= 0:
        return None
    return float(np.polyfit([math.log(x) for x in xs], [math.log(y) for y in ys], 1)[0])
