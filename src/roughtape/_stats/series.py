"""One series of returns: whether it can be scored, its moments, and its plain measures."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roughtape._core.errors import InvalidArgument
from roughtape._stats.arguments import whole
from roughtape._stats.formulas import sharpe_z

Floats = NDArray[np.float64]

# Kurtosis, which every probabilistic score needs, says nothing of fewer.
MIN_OBSERVATIONS = 4
ROLLING_WINDOW = 21

# A smaller spread is the noise of floating point, or of a fixed rate rounded to cents.
_MIN_SPREAD = 1e-9
_MIN_SPREAD_OVER_MEAN = 0.01
# Nothing gains this much a period and never loses.
_MAX_STEADY_GAIN = 0.5
_MAX_AUTOCORRELATION = 0.7


def as_series(returns: Any, name: str = "returns") -> Floats:
    """Any flat run of numbers as an array. None becomes NaN, which `flaw` then reports."""
    wrong = InvalidArgument(f"{name} must be a flat list of numbers, such as [0.01, -0.02].")
    if isinstance(returns, str | bytes | Mapping | set | frozenset):
        raise wrong
    try:
        if np.ma.isMaskedArray(returns):
            returns = np.ma.filled(returns.astype(float), np.nan)
        values = np.asarray(returns if hasattr(returns, "__array__") else list(returns))
        if values.dtype.kind not in "fiuO":
            raise wrong
        values = values.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        raise wrong from None
    if values.ndim == 2 and values.shape[1] == 1:
        return values[:, 0]
    if values.ndim != 1:
        raise wrong
    return values


def as_many(series: Any, name: str) -> list[Floats]:
    """Several series, from a list, an array's rows, a dict's values or a data frame's columns."""
    if isinstance(series, str | bytes) or not isinstance(series, Iterable):
        raise InvalidArgument(f"{name} must be a list of series, such as [[0.01, -0.02], ...].")
    pairs = series.items() if hasattr(series, "items") else enumerate(series)
    return [as_series(one, f"{name}[{key!r}]") for key, one in pairs]


def is_flat(mean: Any, spread: Any) -> Any:
    return (spread < _MIN_SPREAD) | (spread < _MIN_SPREAD_OVER_MEAN * abs(mean))


def is_usable(values: Floats) -> bool:
    """Whether there are values, and sums of their powers stay finite."""
    return bool(len(values) and (abs(values) < 1e60).all())


def flaw(values: Floats) -> str | None:
    """Why the series has no score, if it has none."""
    if len(bad := np.flatnonzero(~np.isfinite(values))):
        return f"observation {bad[0]} must be finite"
    if len(values) < MIN_OBSERVATIONS:
        return f"at least {MIN_OBSERVATIONS} observations are required, got {len(values)}"
    if not is_usable(values):
        return f"observation {abs(values).argmax()} is too large to be a return"
    if values.min() == values.max():
        return "returns must not be constant: a constant series has no Sharpe ratio"
    if is_flat(values.mean(), spread := values.std(ddof=1)):
        return (
            "returns must not be constant: "
            f"a standard deviation of {spread:.2g} is no more than rounding noise"
        )
    if values.min() > 0 and values.mean() > _MAX_STEADY_GAIN:
        return (
            f"every value is positive and their mean is {values.mean():.4g}, so these are prices, "
            "equity or growth factors: give simple returns, where 0.01 is 1%"
        )
    return None


def is_running_total(runs: list[Floats]) -> bool:
    """Whether each value is close to the one before, which makes a few periods look like many."""
    steps = sum(float((np.diff(run) ** 2).sum()) for run in runs)
    spread = sum(float(((run - run.mean()) ** 2).sum()) for run in runs if len(run))
    # The Durbin-Watson statistic is about 2 (1 - autocorrelation).
    return sum(map(len, runs)) >= 10 and steps < 2 * (1 - _MAX_AUTOCORRELATION) * spread


@dataclass(frozen=True)
class Moments:
    """Of a series with no `flaw`."""

    count: int
    mean: float
    # Over count - 1. Skew and kurtosis use moments over count, and normal kurtosis is 3.
    spread: float
    skew: float
    kurtosis: float

    @classmethod
    def of(cls, values: Floats) -> "Moments":
        count, mean = len(values), float(values.mean())
        centred = values - mean
        squares = centred * centred
        m2, m3, m4 = (float((squares * by).mean()) for by in (1.0, centred, squares))
        return cls(count, mean, math.sqrt(m2 * count / (count - 1)), m3 / m2**1.5, m4 / m2**2)

    @property
    def sharpe(self) -> float:
        return self.mean / self.spread

    def z(self, benchmark: float) -> float:
        return float(sharpe_z(self.sharpe, self.count, self.skew, self.kurtosis, benchmark))

    def powers(self, values: Floats) -> Floats:
        """Powers 0 to 4 of the standardised values, a row each. Any resample is sums of these."""
        unit = (values - self.mean) / self.spread
        square = unit * unit
        return np.stack([np.ones_like(unit), unit, square, square * unit, square * square])

    def resampled_z(self, sums: Floats, benchmark: float) -> Floats:
        """`z` of each resample, from its column of summed `powers`.

        A resample that drew only equal returns shows no edge: its Sharpe ratio counts as 0.
        """
        count = np.maximum(sums[0], 2)
        r1, r2, r3, r4 = sums[1:] / count
        shift = r1 * r1
        m2 = r2 - shift
        flat = m2 < 1e-7 * np.maximum(r2, 1)
        m2 = np.where(flat, 1, m2)
        sharpe = (r1 + self.sharpe) / np.sqrt(m2 * count / (count - 1))
        skew = (r3 - 3 * r1 * r2 + 2 * shift * r1) / (m2 * np.sqrt(m2))
        kurtosis = (r4 - 4 * r1 * r3 + 6 * shift * r2 - 3 * shift**2) / m2**2
        return np.asarray(sharpe_z(np.where(flat, 0, sharpe), count, skew, kurtosis, benchmark))


def max_drawdown(values: Floats) -> float:
    """The deepest fall of compounded equity from a peak, or from the start. Ruin is 1."""
    if (values <= -1).any():
        return 1.0
    level = np.cumsum(np.log1p(values))
    fall = np.maximum.accumulate(np.maximum(level, 0)) - level
    return abs(math.expm1(-fall.max(initial=0)))


def windows(values: Floats, window: int) -> tuple[Floats, Floats]:
    """Each window's mean and Sharpe ratio. The ratio is NaN where the window has none."""
    count = max(0, len(values) - window + 1)
    shifts = [values[shift : shift + count] for shift in range(window if count else 0)]
    with np.errstate(all="ignore"):
        mean = sum(shifts, np.zeros(count)) / window
        spread = np.sqrt(sum(((one - mean) ** 2 for one in shifts), np.zeros(count)) / (window - 1))
        return mean, np.where(is_flat(mean, spread) | np.isinf(spread), np.nan, mean / spread)


def rolling_sharpe(returns: Iterable[float], *, window: int = ROLLING_WINDOW) -> list[float | None]:
    """The Sharpe ratio per period of each full window; None for a constant or broken one."""
    _, ratios = windows(as_series(returns), whole("window", window, 2))
    return [ratio if math.isfinite(ratio) else None for ratio in ratios.tolist()]
