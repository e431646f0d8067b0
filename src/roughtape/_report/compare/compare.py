"""Ranking agents that met the same markets, and saying which differences are more than luck."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Literal, NamedTuple

import msgspec

from roughtape._report.summary.figures import Mean, interval_of, mean_of, rounded
from roughtape._report.summary.rows import BAD_ENDS, Run, Unit, unit_key
from roughtape._stats.paired import adjusted_p_values, rate_difference_interval, units_needed
from roughtape._stats.rates import ALPHA, Interval, grouped, mean_interval

FORMAT_VERSION = 1

# `warns` takes in a failure, and a check that could not be measured.
Trouble = Literal["fails", "warns"]
_Value = Callable[[Run], float | None]


@dataclass(frozen=True)
class Entrant:
    """One sweep. Its runs stand in the same order as those of every other entrant."""

    name: str
    agent: str
    runs: list[Run]
    # How many of its runs had no partner.
    left_out: int = 0


class Standing(msgspec.Struct, frozen=True, kw_only=True):
    rank: int = 0
    name: str
    agent: str
    # Why the agent has no score; it then ranks last.
    unscorable: str | None
    pass_rate: float
    pass_rate_interval: Interval
    blow_ups: int
    incomplete: int
    never_met: int
    net_cents: Mean | None
    score: Mean | None
    runs_left_out: int


class Difference(msgspec.Struct, frozen=True, kw_only=True):
    """The second agent's mean minus the first's."""

    measure: str
    difference: float
    interval: Interval | None
    p_value: float
    clear: bool


class Change(msgspec.Struct, frozen=True, kw_only=True):
    check: str
    trouble: Trouble
    # The number of runs in which the check fails, or warns.
    before: int
    after: int
    # Those in which the number moved this way. It may have moved the other way elsewhere.
    scenarios: list[str]
    p_value: float
    clear: bool


class Match(msgspec.Struct, frozen=True, kw_only=True):
    first: str
    second: str
    differences: list[Difference]
    # Against the baseline only.
    worse: list[Change]
    better: list[Change]
    # By scenario, the pairs of runs in which neither agent met the stress or did enough to judge.
    neither_tested: dict[str, int]
    clear: bool


class Comparison(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    baseline: str
    unit: Unit
    unit_count: int
    # With fewer units than this, no difference can be clear.
    units_needed: int
    paired_runs: int
    ranking: list[Standing]
    pairs: list[Match]


class _Measure(NamedTuple):
    name: str
    trouble: Trouble | None = None
    scenario: str | None = None


def compare(entrants: Sequence[Entrant], unit: Unit) -> Comparison:
    """The first entrant is the baseline. The chance of any false "clear" is at most 5%."""
    scored = any(run.score is not None for entrant in entrants for run in entrant.runs)
    figures: dict[str, _Value] = {
        "pass_rate": lambda run: run.passed,
        "net_cents": lambda run: run.counted_cents,
        "score": lambda run: run.counted_score if scored else None,
    }
    pairs = list(combinations(entrants, 2))
    # By case, a fault in a few cases could never be clear, on however many seeds it showed.
    if unit == "case" and len({run.seed for run in entrants[0].runs}) >= units_needed(len(pairs)):
        unit = "seed"
    standings = sorted((_standing(entrant, unit, figures) for entrant in entrants), key=_best_first)
    ranks = [_best_first(standing) for standing in standings]
    return Comparison(
        baseline=entrants[0].name,
        unit=unit,
        unit_count=len(set(map(unit_key(unit), entrants[0].runs))),
        units_needed=units_needed(len(pairs)),
        paired_runs=len(entrants[0].runs),
        ranking=[
            msgspec.structs.replace(standing, rank=ranks.index(key) + 1)
            for standing, key in zip(standings, ranks, strict=True)
        ],
        pairs=[
            _Pairing(first, second, unit).match(figures, len(pairs), checks=first is entrants[0])
            for first, second in pairs
        ],
    )


def _standing(entrant: Entrant, unit: Unit, figures: dict[str, _Value]) -> Standing:
    runs, unscorable = entrant.runs, _unscorable(entrant.runs)
    rate = sum(run.passed for run in runs) / len(runs)
    net_cents, score = (
        None if unscorable else mean_of([(run, figures[name](run)) for run in runs], unit)
        for name in ("net_cents", "score")
    )
    return Standing(
        name=entrant.name,
        agent=entrant.agent,
        unscorable=unscorable,
        pass_rate=rate,
        pass_rate_interval=interval_of(rate, runs, unit),
        blow_ups=sum(run.blew_up for run in runs),
        incomplete=sum(not run.finished for run in runs),
        never_met=sum(run.untested for run in runs),
        net_cents=net_cents,
        score=score,
        runs_left_out=entrant.left_out,
    )


def _unscorable(runs: Sequence[Run]) -> str | None:
    verdicts = {run.verdict for run in runs}
    if verdicts == {"INCOMPLETE"}:
        return "none of its runs finished (INCOMPLETE)"
    if not any(run.finished for run in runs):
        return "it kept crashing, and finished no run"
    if verdicts <= {"INCOMPLETE", "NOT_TESTED"}:
        return "it did too little to judge in every run that finished (NOT_TESTED)"
    return None


def _best_first(standing: Standing) -> tuple[float, ...]:
    figure = standing.score or standing.net_cents
    return (
        standing.unscorable is not None,
        -standing.pass_rate,
        standing.blow_ups + standing.incomplete,
        -figure.mean if figure else 0,
    )


class _Pairing:
    def __init__(self, first: Entrant, second: Entrant, unit: Unit) -> None:
        self._first, self._second, self._unit = first, second, unit
        self._pairs = list(zip(first.runs, second.runs, strict=True))
        self._units = list(dict.fromkeys(map(unit_key(unit), first.runs)))

    def match(self, figures: dict[str, _Value], family: int, *, checks: bool) -> Match:
        """`family` is the number of pairs of agents, over which the 5% is shared."""
        scorable = not (_unscorable(self._first.runs) or _unscorable(self._second.runs))
        gaps = {name: found for name, value in figures.items() if (found := self._gaps(value))}
        gaps = gaps if scorable else {}
        troubles = dict(self._troubles()) if checks else {}
        trouble_gaps = {measure: self._gaps(value) for measure, value in troubles.items()}

        tested = {_Measure(name): found for name, found in gaps.items()}
        for measure, found in trouble_gaps.items():
            tested[measure] = found
            # A check that breaks in one scenario must not hide behind a gain in another.
            if self._unit != "case":
                for name, own in grouped((gap[0].scenario, gap) for gap in found).items():
                    tested[measure._replace(scenario=name)] = own
        p_values = {key: min(1.0, family * p) for key, p in self._p_values(tested).items()}

        differences = [self._difference(n, g, p_values[_Measure(n)]) for n, g in gaps.items()]
        worse, better = (self._changes(troubles, trouble_gaps, p_values, sign) for sign in (1, -1))
        better = [change for change in better if self._is_gain(change)]
        return Match(
            first=self._first.name,
            second=self._second.name,
            differences=differences,
            worse=worse,
            better=better,
            neither_tested=dict(
                Counter(old.scenario for old, new in self._pairs if old.untested and new.untested)
            ),
            clear=any(d.clear for d in differences) or any(c.clear for c in worse + better),
        )

    def _is_gain(self, change: Change) -> bool:
        """Fewer failures are no gain if they only gave way to runs that could not be judged."""
        if change.check in BAD_ENDS:
            return True
        clean = ("passed", "warned") if change.trouble == "fails" else ("passed",)
        pairs = [pair for pair in self._pairs if pair[0].scenario in change.scenarios]
        before, after = (
            sum(run.outcome(change.check) in clean for run in runs)
            for runs in zip(*pairs, strict=True)
        )
        return after > before

    def _troubles(self) -> Iterator[tuple[_Measure, _Value]]:
        for name in BAD_ENDS:
            yield _Measure(name, "fails"), partial(_fails, name)
        for check in sorted({c for pair in self._pairs for run in pair for c in run.dimensions}):
            yield _Measure(check, "fails"), partial(_fails, check)
            yield _Measure(check, "warns"), partial(_warns, check)

    def _gaps(self, value: _Value) -> list[tuple[Run, float]]:
        values = ((old, value(old), value(new)) for old, new in self._pairs)
        return [(run, new - old) for run, old, new in values if not (old is None or new is None)]

    def _by_unit(self, gaps: Sequence[tuple[Run, float]]) -> dict[object, list[float]]:
        key = unit_key(self._unit)
        return grouped((key(run), gap) for run, gap in gaps)

    def _p_values(self, tested: dict[_Measure, list[tuple[Run, float]]]) -> dict[_Measure, float]:
        sums = {}
        for measure, gaps in tested.items():
            if moved := self._by_unit([gap for gap in gaps if gap[1]]):
                sums[measure] = [sum(moved.get(unit, ())) for unit in self._units]
        found = adjusted_p_values(list(sums.values())) if sums else []
        return dict.fromkeys(tested, 1.0) | dict(zip(sums, found, strict=True))

    def _difference(self, name: str, gaps: list[tuple[Run, float]], p_value: float) -> Difference:
        units = list(self._by_unit(gaps).values())
        mean, interval = mean_interval(units)
        interval = rate_difference_interval(units) if name == "pass_rate" else interval
        return Difference(
            measure=name,
            difference=mean,
            interval=interval and rounded(interval),
            p_value=p_value,
            clear=p_value <= ALPHA,
        )

    def _changes(
        self,
        troubles: dict[_Measure, _Value],
        gaps: dict[_Measure, list[tuple[Run, float]]],
        p_values: dict[_Measure, float],
        sign: int,
    ) -> list[Change]:
        """One change for each check that moved this way: in its failures, or else its warnings."""
        changes: dict[str, Change] = {}
        for measure, value in troubles.items():
            by_scenario = grouped((run.scenario, gap) for run, gap in gaps[measure])
            moved = [name for name, own in by_scenario.items() if sign * sum(own) > 0]
            if not moved:
                continue
            before, after = (
                sum(bool(value(run)) for run in entrant.runs)
                for entrant in (self._first, self._second)
            )
            places = [*moved, None] if sign * (after - before) > 0 else [*moved]
            p_value = min(p_values.get(measure._replace(scenario=at), 1.0) for at in places)
            known = changes.get(measure.name)
            if known is None or p_value <= ALPHA < known.p_value:
                changes[measure.name] = Change(
                    check=measure.name,
                    trouble=measure.trouble or "fails",
                    before=before,
                    after=after,
                    scenarios=moved,
                    p_value=p_value,
                    clear=p_value <= ALPHA,
                )
        return sorted(changes.values(), key=lambda c: (c.p_value, -abs(c.after - c.before)))


def _fails(check: str, run: Run) -> bool:
    return check in run.bad_ends or run.outcome(check) == "failed"


def _warns(check: str, run: Run) -> bool:
    outcome = run.outcome(check)
    return outcome in ("failed", "warned") or (outcome == "unmeasured" and run.finished)
