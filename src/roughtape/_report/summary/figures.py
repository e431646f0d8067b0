"""The figures of a summary, for any set of its runs."""

import statistics
from collections import Counter
from collections.abc import Callable, Sequence
from typing import get_args

import msgspec

from roughtape._core.findings import Verdict
from roughtape._report.summary.rows import Run, Unit, unit_key
from roughtape._stats.formulas import pass_k
from roughtape._stats.rates import Interval, grouped, mean_interval, rate_interval, variance_parts

Measure = Callable[[Run], float | None]


class Mean(msgspec.Struct, frozen=True):
    mean: float
    interval: Interval | None
    # How many runs had a value.
    count: int


class CheckTally(msgspec.Struct, frozen=True, kw_only=True):
    passed: int = 0
    warned: int = 0
    failed: int = 0
    untested: int = 0
    unmeasured: int = 0
    not_applicable: int = 0
    # Null where no run was judged.
    failure_rate: float | None = None
    # Its upper end takes every untested or unmeasured run for a failure.
    failure_rate_interval: Interval | None = None

    @property
    def unjudged(self) -> int:
        return self.untested + self.unmeasured

    @property
    def applicable(self) -> int:
        return self.passed + self.warned + self.failed + self.unjudged


class Variance(msgspec.Struct, frozen=True):
    # Null with one seed.
    seed: float | None
    agent: float


class Tally(msgspec.Struct, frozen=True, kw_only=True):
    run_count: int
    pass_rate: float
    pass_rate_interval: Interval
    verdicts: dict[str, int]
    blow_ups: int
    # Runs in which the agent never met the stress, and those of them that count as passes.
    never_met: int
    never_met_passes: int
    # The first item is pass^1.
    pass_k: list[float]
    net_cents: Mean | None
    score: Mean | None
    variance: dict[str, Variance]
    checks: dict[str, CheckTally]

    @property
    def passes(self) -> int:
        return self.verdicts["PASS"] + self.verdicts["WARN"]


def tally(runs: Sequence[Run], unit: Unit, checks: Sequence[str], *, scored: bool) -> Tally:
    verdicts = Counter(run.verdict for run in runs)
    rate = sum(run.passed for run in runs) / len(runs)
    measures: dict[str, Measure] = {
        "passed": lambda run: float(run.passed),
        "net_cents": lambda run: run.counted_cents,
        "score": lambda run: run.counted_score if scored else None,
    }
    variances = {name: _variance(runs, measure) for name, measure in measures.items()}
    return Tally(
        run_count=len(runs),
        pass_rate=rate,
        pass_rate_interval=interval_of(rate, runs, unit),
        verdicts={verdict: verdicts[verdict] for verdict in get_args(Verdict)},
        blow_ups=sum(run.blew_up for run in runs),
        never_met=sum(run.never_met for run in runs),
        never_met_passes=sum(run.never_met and run.passed for run in runs),
        pass_k=_pass_k(runs),
        net_cents=mean_of([(run, measures["net_cents"](run)) for run in runs], unit),
        score=mean_of([(run, measures["score"](run)) for run in runs], unit),
        variance={name: parts for name, parts in variances.items() if parts},
        checks={check: _check_tally(runs, unit, check) for check in checks},
    )


def interval_of(rate: float, runs: Sequence[Run], unit: Unit) -> Interval:
    return rounded(rate_interval(rate, Counter(map(unit_key(unit), runs)).values()))


def failure_rate(
    failed: int, unjudged: int, runs: Sequence[Run], unit: Unit
) -> tuple[float | None, Interval | None]:
    """The share of the runs that failed, with an interval that lets the unjudged go either way."""
    if unjudged == len(runs):
        return None, None
    rate, at_worst = failed / len(runs), (failed + unjudged) / len(runs)
    return rate, (interval_of(rate, runs, unit)[0], interval_of(at_worst, runs, unit)[1])


def mean_of(values: Sequence[tuple[Run, float | None]], unit: Unit) -> Mean | None:
    key = unit_key(unit)
    units = grouped((key(run), value) for run, value in values if value is not None).values()
    if not units:
        return None
    mean, interval = mean_interval(units)
    return Mean(_round(mean), interval and rounded(interval), sum(map(len, units)))


def rounded(interval: Interval) -> Interval:
    return _round(interval[0]), _round(interval[1])


def _round(value: float) -> float:
    """Drops the last digits, which may differ from one maths library to another, and -0."""
    return round(value, 6) + 0.0


def _check_tally(runs: Sequence[Run], unit: Unit, check: str) -> CheckTally:
    outcomes = [run.outcome(check) for run in runs]
    counts = msgspec.convert(Counter(outcomes), CheckTally)
    applicable = [run for run, o in zip(runs, outcomes, strict=True) if o != "not_applicable"]
    rate, interval = failure_rate(counts.failed, counts.unjudged, applicable, unit)
    return msgspec.structs.replace(counts, failure_rate=rate, failure_rate_interval=interval)


def _pass_k(runs: Sequence[Run]) -> list[float]:
    markets = grouped(((run.scenario, run.seed), run.passed) for run in runs).values()
    kinds = Counter((sum(passes), len(passes)) for passes in markets)
    return [
        _round(sum(n * pass_k(*kind, k) for kind, n in sorted(kinds.items())) / len(markets))
        for k in range(1, min(map(len, markets)) + 1)
    ]


def _variance(runs: Sequence[Run], measure: Measure) -> Variance | None:
    """Within each scenario, then averaged, so that a hard scenario does not read as bad luck."""
    parts = []
    for own in grouped((run.scenario, run) for run in runs).values():
        seeds = grouped((run.seed, value) for run in own if (value := measure(run)) is not None)
        if found := variance_parts(seeds.values()):
            parts.append(found)
    if not parts:
        return None
    between = [seed for seed, _ in parts if seed is not None]
    return Variance(
        _round(statistics.fmean(between)) if between else None,
        _round(statistics.fmean(agent for _, agent in parts)),
    )
