"""`score_run`: every score of a series of returns, and whether it may be ranked."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from roughtape._core.jsonio import Json
from roughtape._stats.arguments import resampling
from roughtape._stats.formulas import (
    PRIOR_TRIALS,
    RESAMPLE_SEED,
    RESAMPLES,
    TRIALS_SR_STD,
    Deflation,
    normal_cdf,
)
from roughtape._stats.kernel import kernel_errors, unavailable
from roughtape._stats.resample import confidences, percentile_interval, stationary_sums
from roughtape._stats.series import (
    ROLLING_WINDOW,
    Floats,
    Moments,
    as_many,
    as_series,
    flaw,
    is_running_total,
    is_usable,
    max_drawdown,
    windows,
)

MIN_RANKED_OBSERVATIONS = 30
MIN_DEFLATED_SHARPE = 0.95
MIN_RUN_PSR = 0.90
MAX_P = 0.05
DSR_CONFIDENCE = 0.90

# Every result has these keys, in this order. Each is None until it is measured.
_MEASURED = (
    *("deflated_sharpe", "dsr_ci_low", "dsr_ci_high", "dsr_se", "deflated_z", "psr"),
    *("bootstrap_p", "best_of_trials_p", "composite"),
    *("sharpe", "sharpe_annualized", "sortino", "sortino_annualized", "downside_deviation"),
    *("raw_mean_return", "std_return", "skew", "kurtosis", "max_drawdown", "worst_run_drawdown"),
    *("rolling_min_sharpe", "rolling_frac_positive", "selection_median_dsr", "selection_gap"),
)


def score_run(
    returns: Iterable[float],
    n_trials: int = 0,
    periods_per_year: float = 252.0,
    *,
    prior_trials: int = PRIOR_TRIALS,
    trials_sr_std: float = TRIALS_SR_STD,
    candidates: Iterable[Iterable[float]] | None = None,
    n_boot: int = RESAMPLES,
    resample_seed: int = RESAMPLE_SEED,
) -> Json:
    """Score simple returns (0.01 is 1%), oldest first, as a JSON-ready dict.

    `n_trials` is how many strategies you tried; `prior_trials` are added for those that nobody
    counts. `trials_sr_std` is the standard deviation of their annualised Sharpe ratios.
    `candidates` are the returns of the strategies tried: their count and spread replace
    `n_trials` and `trials_sr_std` where they are larger.

    In the result, ratios are per period unless the key says `annualized`:

    - `sharpe`: `raw_mean_return` over `std_return`. `sortino`: over `downside_deviation`.
    - `psr`: confidence that the true ratio is above 0, given the length, `skew` and `kurtosis`.
    - `deflation_bar_per_period`: the best ratio to expect of `effective_n_trials` without skill.
    - `deflated_sharpe`: confidence that the true ratio is above that bar. `dsr_ci_low`,
      `dsr_ci_high` and `dsr_se` are its 90% interval and standard error.
    - `deflated_z`: the same in standard errors. Rank by it, since strong series all score 1.
    - `bootstrap_p`: how often returns with no edge have a mean this high; never under 2^-T.
    - `best_of_trials_p`: `1 - psr ** n_trials`, how often your best try does this well by luck.
    - `rolling_min_sharpe`, `rolling_frac_positive`: over windows of 21 periods.
    - `max_drawdown`: the deepest fall of compounded equity.
    - `passed_k`: every run has a `psr` of 0.90 or more.
    - `composite`: `deflated_sharpe` if `rank_eligible`, and else 0. See `ineligible_reasons`.
    - `selection_median_dsr`, `selection_gap`: the middle candidate's score, and the best's lead.

    The bootstrap is stationary, with a mean block of 10 periods. A bad option raises.

    Scores are None, with the reason in `deflation_error` or `bootstrap_error`, for under 4 returns,
    a value that is not finite, a constant series (a deviation under 1e-9, or 1% of the mean), or
    prices given as returns. `selection_error` is for under 2 candidates, or one with no score.
    """
    deflation = Deflation.checked(n_trials, prior_trials, trials_sr_std, periods_per_year)
    return _score([as_series(returns)], deflation, candidates, *resampling(n_boot, resample_seed))


def score_runs(
    per_seed_returns: Iterable[Iterable[float]],
    n_trials: int = 0,
    periods_per_year: float = 252.0,
    *,
    prior_trials: int = PRIOR_TRIALS,
    trials_sr_std: float = TRIALS_SR_STD,
    candidates: Iterable[Iterable[float]] | None = None,
    n_boot: int = RESAMPLES,
    resample_seed: int = RESAMPLE_SEED,
) -> Json:
    """As `score_run`, for one agent's runs end to end. `passed_k` needs every run to pass."""
    deflation = Deflation.checked(n_trials, prior_trials, trials_sr_std, periods_per_year)
    runs = as_many(per_seed_returns, "per_seed_returns")
    return _score(runs, deflation, candidates, *resampling(n_boot, resample_seed))


def deflated_z(returns: list[float], periods_per_year: float) -> float | str:
    """`score_run`'s `deflated_z` alone, or the reason why there is none."""
    values = np.array(returns)
    if reason := flaw(values):
        return unavailable({"deflation_error": reason, "bootstrap_error": reason}).reason
    deflation = Deflation.checked(0, PRIOR_TRIALS, TRIALS_SR_STD, periods_per_year)
    return Moments.of(values).z(deflation.bar)


def _score(
    runs: list[Floats], configured: Deflation, candidates: Any, n_boot: int, seed: int
) -> Json:
    pooled = np.concatenate([np.empty(0), *runs])
    deflation, selection = _selection(candidates, configured)
    run_psrs = [normal_cdf(Moments.of(run).z(0)) for run in runs if not flaw(run)]
    runs_passed = sum(psr >= MIN_RUN_PSR for psr in run_psrs)
    score: Json = {
        **dict.fromkeys(_MEASURED),
        "rolling_windows": 0,
        "pooled_observations": len(pooled),
        "runs_submitted": len(runs),
        "runs_scored": len(run_psrs),
        "runs_passed": runs_passed,
        "passed_k": 0 < runs_passed == len(runs),
        "mandate_ok": is_usable(pooled) and bool(pooled.min() > -1),
        **deflation.reported(),
        "trials_sr_std_source": "measured"
        if deflation.spread > configured.spread
        else "configured",
        "n_boot": n_boot,
        **selection,
    }
    if is_usable(pooled):
        score["raw_mean_return"] = float(pooled.mean())
        score["max_drawdown"] = max_drawdown(pooled)
        score["worst_run_drawdown"] = max(map(max_drawdown, runs))
    if reason := flaw(pooled):
        score["deflation_error"] = score["bootstrap_error"] = reason
    else:
        moments = Moments.of(pooled)
        score |= _ratios(pooled, moments, deflation)
        score |= _rolling(pooled)
        score |= _bootstrap(pooled, moments, deflation.bar, n_boot, seed)
    errors = kernel_errors(score)
    score["ineligible_reasons"] = list(dict.fromkeys(errors.values())) or _shortfalls(score, runs)
    score["rank_eligible"] = not score["ineligible_reasons"]
    if not errors:
        score["composite"] = score["deflated_sharpe"] if score["rank_eligible"] else 0.0
    return score


def _ratios(values: Floats, moments: Moments, deflation: Deflation) -> Json:
    downside = math.sqrt((np.minimum(values, 0) ** 2).mean())
    sortino = moments.mean / downside if downside > 1e-12 * moments.spread else None
    psr = normal_cdf(moments.z(0))
    z = moments.z(deflation.bar)
    return {
        "deflated_sharpe": normal_cdf(z),
        "deflated_z": z,
        "psr": psr,
        # The default spread is far below the sampling noise of a short series, so the bar alone
        # passes the best of many coin flips. This is Šidák's correction, which does not.
        "best_of_trials_p": 1 - psr ** max(1, deflation.n_trials),
        "sharpe": moments.sharpe,
        "sharpe_annualized": moments.sharpe * deflation.root_year,
        "sortino": sortino,
        "sortino_annualized": None if sortino is None else sortino * deflation.root_year,
        "downside_deviation": downside,
        "std_return": moments.spread,
        "skew": moments.skew,
        "kurtosis": moments.kurtosis,
    }


def _rolling(values: Floats) -> Json:
    means, ratios = windows(values, ROLLING_WINDOW)
    ratios = ratios[np.isfinite(ratios)]
    return {
        "rolling_windows": len(means),
        "rolling_min_sharpe": float(ratios.min()) if len(ratios) else None,
        "rolling_frac_positive": float((means > 0).mean()) if len(means) else None,
    }


def _bootstrap(values: Floats, moments: Moments, bar: float, n_boot: int, seed: int) -> Json:
    sums = stationary_sums(moments.powers(values), n_boot, seed)
    deflated = confidences(moments.resampled_z(sums, bar))
    low, high = percentile_interval(deflated, 1 - DSR_CONFIDENCE)
    # The powers are centred, so row 1 holds resampled means under "no edge".
    as_good = int((sums[1] / moments.count >= moments.sharpe).sum())
    # A fair coin wins every one of n periods this often, so n periods can prove no more.
    p = max((1 + as_good) / (1 + n_boot), 0.5**moments.count)
    return {
        "bootstrap_p": p if moments.mean > 0 else 1.0,
        "dsr_ci_low": low,
        "dsr_ci_high": high,
        "dsr_se": float(deflated.std()),
    }


def _selection(candidates: Any, deflation: Deflation) -> tuple[Deflation, Json]:
    """The deflation that the candidates call for, and how far their best is from their middle."""
    if candidates is None:
        return deflation, {}
    tried = as_many(candidates, "candidates")
    deflation = replace(deflation, n_trials=max(deflation.n_trials, len(tried)))
    if len(tried) < 2:
        return deflation, {
            "selection_error": f"at least 2 candidates are required, got {len(tried)}"
        }
    for index, one in enumerate(tried):
        if reason := flaw(one):
            return deflation, {"selection_error": f"candidate {index}: {reason}"}
    moments = list(map(Moments.of, tried))
    measured = statistics.stdev(one.sharpe for one in moments) * deflation.root_year
    deflation = replace(deflation, spread=max(deflation.spread, measured))
    bar = deflation.bar
    scores = [normal_cdf(one.z(bar)) for one in moments]
    middle = statistics.median(scores)
    return deflation, {"selection_median_dsr": middle, "selection_gap": max(scores) - middle}


def _shortfalls(score: Json, runs: list[Floats]) -> list[str]:
    count = score["pooled_observations"]
    gates = {
        f"{count} observations are too few: ranking needs {MIN_RANKED_OBSERVATIONS}": (
            count >= MIN_RANKED_OBSERVATIONS
        ),
        "a return of -100% or worse lost everything": score["mandate_ok"],
        "each value is close to the one before, as in a running total or a smoothed series": (
            not is_running_total(runs)
        ),
        "two runs are the same, and a repeat is no more evidence": (
            len({run.tobytes() for run in runs}) == len(runs)
        ),
        f"the deflated Sharpe ratio is under {MIN_DEFLATED_SHARPE}": (
            score["deflated_sharpe"] >= MIN_DEFLATED_SHARPE
        ),
        f"a run has no probabilistic Sharpe ratio of {MIN_RUN_PSR} or more": score["passed_k"],
        f"the bootstrap p-value is not under {MAX_P}": score["bootstrap_p"] < MAX_P,
        f"the best of {score['in_sample_trials']:,} tries does as well by luck too often": (
            score["in_sample_trials"] < 2 or score["best_of_trials_p"] < MAX_P
        ),
    }
    return [reason for reason, met in gates.items() if not met]
