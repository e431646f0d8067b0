"""The closed forms. The Sharpe ratios are Bailey and López de Prado's (2012, 2014)."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

from roughtape._stats.arguments import real, whole

# SharpeArena's conventions, so that the scores of the two can be set side by side.
PRIOR_TRIALS = 50
TRIALS_SR_STD = 0.5
RESAMPLES = 2000
RESAMPLE_SEED = 0x5BA72026

_EULER_GAMMA = 0.5772156649015329


def normal_cdf(z: float) -> float:
    return 0.5 * math.erfc(-z / math.sqrt(2))


def sharpe_z(sharpe: Any, observations: Any, skew: Any, kurtosis: Any, benchmark: float) -> Any:
    """Standard errors by which a Sharpe ratio beats a benchmark, for numbers or arrays."""
    # Never negative for real moments, but rounding can take it there.
    variance = abs(1 - skew * sharpe + (kurtosis - 1) / 4 * sharpe * sharpe) + 1e-12
    return (sharpe - benchmark) * ((observations - 1) / variance) ** 0.5


def probabilistic_sharpe(
    sharpe: float,
    observations: int,
    *,
    skew: float = 0.0,
    kurtosis: float = 3.0,
    benchmark: float = 0.0,
) -> float:
    """The confidence that the true Sharpe ratio is above `benchmark`; both are per period.

    `kurtosis` is 3 for normal returns. With a `deflation_bar` as the benchmark, this is the
    deflated Sharpe ratio.
    """
    skew = real("skew", skew)
    z = sharpe_z(
        real("sharpe", sharpe),
        whole("observations", observations, 2),
        skew,
        real("kurtosis (3 for normal returns, and at least skew^2 + 1)", kurtosis, skew**2 + 0.999),
        real("benchmark", benchmark),
    )
    return normal_cdf(z)


def deflation_bar(trials: int, trials_sr_std: float) -> float:
    """The best Sharpe ratio to expect of so many tries with no skill, in the spread's unit."""
    spread = real("trials_sr_std", trials_sr_std, 0)
    if whole("trials", trials) < 2:
        return 0.0
    quantile = NormalDist().inv_cdf
    return -spread * (
        (1 - _EULER_GAMMA) * quantile(1 / trials) + _EULER_GAMMA * quantile(1 / (trials * math.e))
    )


def pass_k(passes: int, runs: int, k: int) -> float:
    """pass^k: the unbiased estimate of the chance that `k` runs in a row all pass."""
    runs = whole("runs", runs, 1)
    passes, k = whole("passes", passes, 0, runs), whole("k", k, 1, runs)
    return math.comb(passes, k) / math.comb(runs, k)


@dataclass(frozen=True)
class Deflation:
    """How much luck a score allows for. The spread is annualised, the bar is per period."""

    n_trials: int
    prior_trials: int
    spread: float
    periods_per_year: float

    @classmethod
    def checked(
        cls, n_trials: object, prior_trials: object, spread: object, periods_per_year: object
    ) -> "Deflation":
        return cls(
            whole("n_trials", n_trials, most=10**14),
            whole("prior_trials", prior_trials, most=10**14),
            real("trials_sr_std", spread, 0, 1e6),
            real("periods_per_year", periods_per_year, 1e-6, 1e18),
        )

    @property
    def root_year(self) -> float:
        return math.sqrt(self.periods_per_year)

    @property
    def trials(self) -> int:
        return max(1, self.prior_trials + self.n_trials)

    @property
    def bar(self) -> float:
        return deflation_bar(self.trials, self.spread / self.root_year)

    def reported(self) -> dict[str, float]:
        return {
            "periods_per_year": self.periods_per_year,
            "in_sample_trials": self.n_trials,
            "prior_trials": self.prior_trials,
            "effective_n_trials": self.trials,
            "trials_sr_std": self.spread / self.root_year,
            "trials_sr_std_annualized": self.spread,
            "deflation_bar_per_period": self.bar,
            "deflation_bar_annualized_equivalent": self.bar * self.root_year,
        }
