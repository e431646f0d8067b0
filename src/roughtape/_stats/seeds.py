"""The deflated Sharpe ratio across seeds. Whole seeds are resampled, as they are independent."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from roughtape._core.errors import InvalidArgument
from roughtape._core.jsonio import Json
from roughtape._stats.arguments import real, resampling
from roughtape._stats.formulas import (
    PRIOR_TRIALS,
    RESAMPLE_SEED,
    RESAMPLES,
    TRIALS_SR_STD,
    Deflation,
    normal_cdf,
)
from roughtape._stats.kernel import unavailable
from roughtape._stats.resample import confidences, group_sums, percentile_interval
from roughtape._stats.series import Floats, Moments, as_many, flaw
from roughtape._stats.student import two_sided_p


def deflated_sharpe_ci(
    per_seed_returns: Iterable[Iterable[float]],
    n_trials: int = 0,
    *,
    n_boot: int = RESAMPLES,
    resample_seed: int = RESAMPLE_SEED,
    alpha: float = 0.05,
    periods_per_year: float = 252.0,
    prior_trials: int = PRIOR_TRIALS,
    trials_sr_std: float = TRIALS_SR_STD,
) -> Json:
    """The deflated Sharpe ratio of the seeds end to end (`point`), from `lo` to `hi`.

    Raises KernelScoreUnavailable for fewer than two seeds, or returns that cannot be scored.
    """
    deflation = Deflation.checked(n_trials, prior_trials, trials_sr_std, periods_per_year)
    n_boot, resample_seed = resampling(n_boot, resample_seed)
    alpha = real("alpha", alpha, 0, 1)
    pool = _Pool(per_seed_returns, "per_seed_returns", deflation.bar)
    low, high = percentile_interval(confidences(pool.resampled(n_boot, resample_seed)), alpha)
    return {
        "point": normal_cdf(pool.z),
        "lo": low,
        "hi": high,
        "width": high - low,
        "deflated_z": pool.z,
        "confidence": 1 - alpha,
        "n_boot": n_boot,
        **deflation.reported(),
    }


def paired_dsr_diff(
    a_per_seed_returns: Iterable[Iterable[float]],
    b_per_seed_returns: Iterable[Iterable[float]],
    n_trials: int = 0,
    *,
    n_boot: int = RESAMPLES,
    resample_seed: int = RESAMPLE_SEED,
    alpha: float = 0.05,
    periods_per_year: float = 252.0,
    prior_trials: int = PRIOR_TRIALS,
    trials_sr_std: float = TRIALS_SR_STD,
) -> Json:
    """A's deflated Sharpe ratio less B's on the same seeds, and whether the gap is real.

    The `verdict` is "a_better", "b_better" or "tied". It raises as `deflated_sharpe_ci` does.
    """
    deflation = Deflation.checked(n_trials, prior_trials, trials_sr_std, periods_per_year)
    n_boot, resample_seed = resampling(n_boot, resample_seed)
    alpha = real("alpha", alpha, 0, 1)
    b_in_order = _in_order_of(a_per_seed_returns, b_per_seed_returns)
    a = _Pool(a_per_seed_returns, "a_per_seed_returns", deflation.bar)
    b = _Pool(b_in_order, "b_per_seed_returns", deflation.bar)
    if a.seeds != b.seeds:
        raise InvalidArgument(f"A has {a.seeds} seeds and B has {b.seeds}. Give both the same.")
    a_z, b_z = a.resampled(n_boot, resample_seed), b.resampled(n_boot, resample_seed)
    low, high = percentile_interval(confidences(a_z) - confidences(b_z), alpha)
    # The test is on z, which orders agents as the ratio does but does not stick at 0 or 1.
    gap = a.z - b.z
    bootstrap_p = 2 * float(min((a_z <= b_z).mean(), (a_z >= b_z).mean()))
    # With few seeds the bootstrap alone is far too bold: with two it is wrong half the time.
    p = min(1.0, max(bootstrap_p, _jackknife_p(gap, a.without_each() - b.without_each())))
    return {
        "point_diff": normal_cdf(a.z) - normal_cdf(b.z),
        "lo": low,
        "hi": high,
        "deflated_z_diff": gap,
        "p_value": p,
        "confidence": 1 - alpha,
        "significant": p < alpha,
        "verdict": "tied" if p >= alpha else "a_better" if gap > 0 else "b_better",
        "n_boot": n_boot,
        **deflation.reported(),
    }


class _Pool:
    """One agent's seeds, each reduced to the sums that any choice of seeds needs."""

    def __init__(self, per_seed_returns: Any, name: str, bar: float) -> None:
        runs = as_many(per_seed_returns, name)
        self.seeds = len(runs)
        if self.seeds < 2:
            reason = f"{name}: at least 2 seeds are required, got {self.seeds}"
            raise unavailable({"bootstrap_error": reason})
        for index, run in enumerate(runs):
            if not len(run) or not np.isfinite(run).all():
                raise unavailable({"deflation_error": f"{name}[{index}]: {flaw(run)}"})
        pooled = np.concatenate(runs)
        if problem := flaw(pooled):
            raise unavailable({"deflation_error": f"{name}: {problem}"})
        self._bar = bar
        self._moments = Moments.of(pooled)
        self._totals = np.stack([self._moments.powers(run).sum(axis=1) for run in runs], axis=1)
        self.z = self._moments.z(bar)

    def resampled(self, n_boot: int, seed: int) -> Floats:
        return self._moments.resampled_z(group_sums(self._totals, n_boot, seed), self._bar)

    def without_each(self) -> Floats:
        """z with each seed left out in turn, scaled back to the whole sample's size."""
        rest = self._totals.sum(axis=1, keepdims=True) - self._totals
        return self._moments.resampled_z(rest * self.seeds / (self.seeds - 1), self._bar)


def _in_order_of(a: Any, b: Any) -> Any:
    """B's runs, paired with A's by key where both are keyed by seed."""
    if not (isinstance(a, Mapping) and isinstance(b, Mapping)):
        return b
    if a.keys() != b.keys():
        raise InvalidArgument("A and B are keyed by different seeds. Give both the same.")
    return {seed: b[seed] for seed in a}


def _jackknife_p(gap: float, without_each: Floats) -> float:
    degrees = len(without_each) - 1
    error = math.sqrt(degrees * without_each.var())
    # A gap this small is rounding, such as between one strategy and itself at twice the size.
    if abs(gap) < 1e-9:
        return 1.0
    return two_sided_p(gap / error, degrees) if error else 0.0
