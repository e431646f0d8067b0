"""Score a file of returns or equity, allowing for luck."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from roughtape._core.errors import InvalidArgument
from roughtape._core.jsonio import Json
from roughtape._frontends.cli.date_options import add_date_order
from roughtape._frontends.cli.output import emit, emit_json, tell
from roughtape._frontends.cli.status import FINISHED
from roughtape._stats.file import Choices, Series, read_series
from roughtape._stats.formulas import PRIOR_TRIALS, TRIALS_SR_STD
from roughtape._stats.kernel import (
    is_kernel_score_unavailable,
    kernel_errors,
    kernel_score_or_unavailable,
)
from roughtape._stats.score import score_run

_FLAGS = {
    "n_trials": "--trials",
    "prior_trials": "--prior-trials",
    "trials_sr_std": "--trials-sr-std",
    "periods_per_year": "--periods-per-year",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a CSV of returns or of equity")
    parser.add_argument("--json", action="store_true", help="print every figure, as JSON")
    luck = parser.add_argument_group("the luck to allow for")
    luck.add_argument(
        "--trials", type=int, default=0, metavar="N", help="how many strategies you tried"
    )
    luck.add_argument(
        "--candidates",
        action="store_true",
        help="the file's columns are the strategies that you tried: measure their spread",
    )
    luck.add_argument(
        "--prior-trials",
        type=int,
        default=PRIOR_TRIALS,
        metavar="N",
        help="tries that nobody counted, added to yours (default: %(default)s)",
    )
    luck.add_argument(
        "--trials-sr-std",
        type=float,
        default=TRIALS_SR_STD,
        metavar="X",
        help="the standard deviation of the tries' annual Sharpe ratios (default: %(default)s)",
    )
    file = parser.add_argument_group("the file, where it does not speak for itself")
    file.add_argument("--column", metavar="NAME", help="the series: a name, or a number from 1")
    file.add_argument(
        "--as",
        dest="kind",
        type=str.lower,
        choices=("returns", "log-returns", "cumulative-returns", "equity"),
        help="what the column holds",
    )
    file.add_argument(
        "--unit", type=str.lower, choices=("fraction", "percent", "bps"), help="of returns"
    )
    file.add_argument(
        "--deposits",
        metavar="NAME",
        help="the column of money paid in (negative if out), or of its running total",
    )
    file.add_argument(
        "--periods-per-year", type=float, metavar="N", help="default: from the dates, or 252"
    )
    file.add_argument(
        "--order", choices=("oldest-first", "newest-first"), help="of the rows, whatever the dates"
    )
    add_date_order(file)
    file.add_argument("--decimal", choices=("point", "comma"), help="the decimal mark")


def run(args: argparse.Namespace) -> int:

    choices = Choices(**{name: getattr(args, name) for name in Choices.__dataclass_fields__})
    series = read_series(args.file, choices)
    try:
        score = _score(args, series)
    except InvalidArgument as error:
        name, _, problem = str(error).partition(" ")
        raise InvalidArgument(f"{_FLAGS.get(name, name)} {problem}") from None
    warnings = [f"Warning: {warning}" for warning in series.warnings]
    if score["rank_eligible"] and series.is_balance:
        warnings.append(
            "Warning: This holds only if no money was paid in, since small deposits look like "
            "profit. List them in a column for --deposits, or say --as equity if there were none."
        )
    if args.json:
        tell("\n".join([*warnings, *series.notes]))
        emit_json(score)
    else:
        emit("\n".join([*_lines(score, warnings), "", *series.notes]))
    return FINISHED


def _score(args: argparse.Namespace, series: Series) -> Json:
    """A series is eligible only if it is on every reading that the file allows."""

    def scored(returns: list[float], periods_per_year: float) -> Json:
        return score_run(
            returns,
            args.trials,
            periods_per_year,
            prior_trials=args.prior_trials,
            trials_sr_std=args.trials_sr_std,
            candidates=series.candidates,
        )

    score = scored(series.returns, series.periods_per_year)
    others = series.other_readings if score["rank_eligible"] else []
    doubts = [
        f"the reading is in doubt, and {doubt}"
        for doubt, returns, periods in others
        if not scored(returns, periods)["rank_eligible"]
    ]
    if doubts:
        score |= {"rank_eligible": False, "ineligible_reasons": doubts, "composite": 0.0}
    return score


def _lines(score: Json, warnings: list[str]) -> Iterator[str]:
    if is_kernel_score_unavailable(kernel_score_or_unavailable(score)):
        yield "Not scored, and not rank-eligible."
        yield from (f"  {key}: {reason}" for key, reason in kernel_errors(score).items())
        yield from warnings
        return
    if score["rank_eligible"]:
        yield "Rank-eligible: luck is an unlikely explanation for these returns."
    else:
        yield "Not rank-eligible:"
        yield from (f"  - {reason}" for reason in score["ineligible_reasons"])
    yield from warnings
    yield ""
    for label, key, style, remark in _rows(score):
        value = kernel_score_or_unavailable(score, key)
        shown = "none" if is_kernel_score_unavailable(value) else format(value, style)
        yield f"{label:<22}{shown:>8}   {remark}".rstrip()


def _rows(score: Json) -> Iterator[tuple[str, str, str, str]]:
    """A label, a key, its format and a remark."""
    interval = f"90% interval {score['dsr_ci_low']:.4f} to {score['dsr_ci_high']:.4f}"
    tries = (
        f"annual Sharpe of the best of {score['effective_n_trials']:,} tries with no skill "
        f"({score['in_sample_trials']:,} yours, {score['prior_trials']:,} prior; "
        f"spread {score['trials_sr_std_annualized']:.3g})"
    )
    yield (
        "Deflated Sharpe",
        "deflated_sharpe",
        ".4f",
        f"confidence that it beats the bar; {interval}",
    )
    yield "Bar", "deflation_bar_annualized_equivalent", ".2f", tries
    yield "Probabilistic Sharpe", "psr", ".4f", "confidence that the Sharpe ratio is above 0"
    yield "Bootstrap p", "bootstrap_p", ".4f", "how often returns with no edge look this good"
    if score["in_sample_trials"] > 1:
        yield "Best-of-trials p", "best_of_trials_p", ".4f", "the same, for the best of your tries"
    if score["selection_gap"] is not None:
        yield "Median candidate", "selection_median_dsr", ".4f", "its deflated Sharpe"
    yield "Sharpe", "sharpe_annualized", ".2f", "annualised, with no risk-free rate"
    yield "Sortino", "sortino_annualized", ".2f", "annualised"
    yield "Worst rolling Sharpe", "rolling_min_sharpe", ".2f", "per period, over 21 periods"
    yield "Mean return", "raw_mean_return", ".3%", "per period"
    yield "Maximum drawdown", "max_drawdown", ".1%", ""
    yield "Observations", "pooled_observations", ",.0f", f"{score['periods_per_year']:,g} a year"
