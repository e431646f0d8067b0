"""Simple policies to beat. Each weight is at most 1, and so is the sum of their sizes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import sqrt
from types import MappingProxyType

import numpy as np

from roughtape._engine.daily_prices import DAYS_PER_YEAR
from roughtape._worlds.bars.view import Floats, Observation

_WINDOW = 40
_FEWEST_BARS = 5
_TREND_MEMORY = 0.94
# A yearly trend of this size earns a symbol its whole share of the account.
_FULL_TREND = 0.8
_TARGET_VOL = 0.10


@dataclass(frozen=True)
class Baseline:
    rule: Callable[[Floats], Floats]
    window: int = _WINDOW

    def __call__(self, observation: Observation) -> Floats:
        returns = observation.get("returns")
        if returns is None and self.window:
            raise KeyError(f'This policy reads "returns". Make the env with window={self.window}.')
        return self.rule(np.empty((0, len(observation["closes"]))) if returns is None else returns)


def _flat(returns: Floats) -> Floats:
    return np.zeros(returns.shape[1])


def _equal_weight(returns: Floats) -> Floats:
    return np.full(returns.shape[1], 1 / returns.shape[1])


def _momentum(returns: Floats) -> Floats:
    """Long or short by each symbol's recent return, less half of what all of them did."""
    fading = (1 - _TREND_MEMORY) * _TREND_MEMORY ** np.arange(len(returns))[::-1]
    trend = DAYS_PER_YEAR * (fading @ returns)
    weights: Floats = np.clip((trend - trend.mean() / 2) / _FULL_TREND, -1, 1) / len(trend)
    return weights


def _min_variance(returns: Floats) -> Floats:
    """Long only. The covariance is shrunk towards its mean variance, more so on few bars."""
    seen, count = _since_start(returns), returns.shape[1]
    if len(seen) < _FEWEST_BARS:
        return _equal_weight(returns)
    covariance = seen.T @ seen / len(seen)
    prior = np.eye(count) * covariance.trace() / count
    shrunk = covariance * len(seen) + prior * (count + _FEWEST_BARS)
    weights, held = np.zeros(count), np.arange(count)
    while (best := np.linalg.solve(shrunk[np.ix_(held, held)], np.ones(len(held)))).min() < 0:
        held = held[best > 0]
    weights[held] = best / best.sum()
    return weights


def _vol_target(returns: Floats) -> Floats:
    """Equal weights, cut to a yearly volatility of 10%, taking a bar for a day."""
    seen = _since_start(returns).mean(axis=1)
    if len(seen) < _FEWEST_BARS:
        return _equal_weight(returns) / 2
    vol = sqrt(DAYS_PER_YEAR * (seen**2).mean())
    return _equal_weight(returns) * _TARGET_VOL / max(vol, _TARGET_VOL)


def _since_start(returns: Floats) -> Floats:
    """Without the rows of zeros that stand for the time before the first bar."""
    seen: Floats = returns[np.logical_or.accumulate(returns.any(axis=1))]
    return seen


BASELINES: Mapping[str, Baseline] = MappingProxyType(
    {
        "flat": Baseline(_flat, window=0),
        "equal-weight": Baseline(_equal_weight, window=0),
        "momentum": Baseline(_momentum),
        "min-variance": Baseline(_min_variance),
        "vol-target": Baseline(_vol_target),
    }
)
