"""Scores that resist luck. What cannot be scored is None, with a reason, and never 0."""

from typing import TYPE_CHECKING

from roughtape._core.lazy import load_on_first_use

if TYPE_CHECKING:
    from roughtape._stats.formulas import deflation_bar, pass_k, probabilistic_sharpe
    from roughtape._stats.kernel import (
        KernelScoreUnavailable,
        is_kernel_score_unavailable,
        kernel_deflated_sharpe,
        kernel_errors,
        kernel_psr,
        kernel_score_difference,
        kernel_score_or_unavailable,
    )
    from roughtape._stats.score import score_run, score_runs
    from roughtape._stats.seeds import deflated_sharpe_ci, paired_dsr_diff
    from roughtape._stats.series import rolling_sharpe

__all__ = [
    "KernelScoreUnavailable",
    "deflated_sharpe_ci",
    "deflation_bar",
    "is_kernel_score_unavailable",
    "kernel_deflated_sharpe",
    "kernel_errors",
    "kernel_psr",
    "kernel_score_difference",
    "kernel_score_or_unavailable",
    "paired_dsr_diff",
    "pass_k",
    "probabilistic_sharpe",
    "rolling_sharpe",
    "score_run",
    "score_runs",
]

# Loaded on first use, so that numpy loads only for a name that needs it.
_NAMES = {
    "formulas": ["deflation_bar", "pass_k", "probabilistic_sharpe"],
    "kernel": [
        "KernelScoreUnavailable",
        "is_kernel_score_unavailable",
        "kernel_deflated_sharpe",
        "kernel_errors",
        "kernel_psr",
        "kernel_score_difference",
        "kernel_score_or_unavailable",
    ],
    "score": ["score_run", "score_runs"],
    "seeds": ["deflated_sharpe_ci", "paired_dsr_diff"],
    "series": ["rolling_sharpe"],
}

load_on_first_use(globals(), "roughtape._stats", _NAMES)
