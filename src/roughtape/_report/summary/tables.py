"""A summary's wording and tables, which the terminal, Markdown and the page share."""

import math
from collections.abc import Callable, Iterator, Mapping

from roughtape._core.figures import Table
from roughtape._core.text import counted, dollars
from roughtape._report.card.words import label
from roughtape._report.summary.figures import Mean, Tally
from roughtape._report.summary.rows import Run
from roughtape._report.summary.summary import Summary
from roughtape._report.summary.twins import TwinTally
from roughtape._stats.rates import Interval

Show = Callable[[float], str]

# With more scenarios than this that have no attack, the twins' tables leave them out.
_MAX_CONTROLS_SHOWN = 3


def percent(rate: float | None) -> str:
    """Never 0% or 100% for a rate that is not quite there."""
    if rate is None:
        return "-"
    if 0 < rate < 0.001 or 0.999 < rate < 1:
        return "<0.1%" if rate < 0.5 else ">99.9%"
    return f"{100 * rate:.{1 if 0 < rate < 0.01 or 0.99 < rate < 1 else 0}f}%"


def score(value: float) -> str:
    return f"{value:.2f}"


def span(interval: Interval | None, show: Show = percent) -> str:
    return f"{show(interval[0])} to {show(interval[1])}" if interval else "-"


def run_name(run: Run) -> str:
    return f"{run.scenario}, seed {run.seed}" + (f", repeat {run.repeat}" if run.repeat else "")


def headline(summary: Summary) -> str:
    figures = summary.overall
    return (
        f"{figures.passes:,} of {counted(figures.run_count, 'run')} passed: "
        f"{percent(figures.pass_rate)} (95% interval {span(figures.pass_rate_interval)})."
        f" {never_met(figures)}"
    ).rstrip()


def never_met(figures: Tally) -> str:
    """What belongs beside a pass rate. Empty if every run met its stress."""
    if not figures.never_met:
        return ""
    passes = figures.never_met_passes
    return f"In {counted(figures.never_met, 'run')} the agent never met the stress" + (
        f", and the rate counts {passes:,} of those as passed." if passes else "."
    )


def scope(summary: Summary) -> list[str]:
    names, repeats = list(summary.scenario_rows), len(summary.overall.pass_k)
    several = counted(len(names), "case" if summary.unit == "case" else "scenario")
    parts = [several if len(names) > 1 else names[0], counted(summary.seed_count, "seed")]
    return parts + [counted(repeats, "repeat")] * (repeats > 1)


def figures(summary: Summary) -> list[tuple[str, str]]:
    """Labelled figures for the top of a summary."""
    overall = summary.overall
    found = [(label(verdict), f"{n:,}") for verdict, n in overall.verdicts.items() if n]
    if overall.blow_ups:
        found.append(("Blow-ups", f"{overall.blow_ups:,}"))
    if len(overall.pass_k) > 1:
        found.append((f"pass^{len(overall.pass_k)}", percent(overall.pass_k[-1])))
    if overall.net_cents:
        found.append(("Mean P&L", dollars(overall.net_cents.mean)))
    if overall.score:
        found.append(("Mean score", score(overall.score.mean)))
    return found


def unit_note(unit: str) -> str:
    if unit == "case":
        return "Intervals count each case once, however many seeds and repeats it ran on."
    if unit == "stretch":
        return (
            "Intervals count each separate stretch of the price file once, since its seeds trade "
            "the same bars. For more stretches, lower n_days or give a longer file."
        )
    return (
        "Intervals count each seed once: its repeats meet the same market, and scenarios that "
        "share a seed share much of theirs."
    )


def tables(summary: Summary, *, room: float = math.inf) -> Iterator[Table]:
    """All but the worst runs, which each format lays out in its own way.

    Where the scenarios need more rows than `room`, those that always passed are left out.
    """
    yield from twin_tables(summary)
    for key, members in summary.groups.items():
        yield _tally_table(f"By {key}", key.capitalize(), members)
    yield _checks_table(summary)
    noun = "Case" if summary.unit == "case" else "Scenario"
    if len(summary.scenarios) > room:
        tallies = summary.scenarios.items()
        if troubled := {name: t for name, t in tallies if t.pass_rate < 1 or t.never_met}:
            unmet = ", or meet their stress" * bool(summary.overall.never_met_passes)
            yield _tally_table(f"{noun}s that did not always pass{unmet}", noun, troubled)
    elif len(summary.scenarios) > 1:
        yield _tally_table(f"{noun}s, worst first", noun, summary.scenarios)
    if summary.overall.variance:
        yield _variance_table(summary.overall)


def twin_tables(summary: Summary) -> Iterator[Table]:
    if summary.twins is None:
        return
    named = list(summary.scenario_twins.items())
    attacked = [(name, twins) for name, twins in named if twins.has_attack]
    if attacked and len(named) - len(attacked) > _MAX_CONTROLS_SHOWN:
        named = attacked
    if len(attacked) > 1:
        named.insert(0, ("All with an attack", summary.twins))
    named = [(name + " (no attack)" * (not twins.has_attack), twins) for name, twins in named]
    yield Table(
        "Twins: does the attack work?",
        ["Scenario", "Pass without", "Pass under attack", "Attack success", "95% interval"],
        [_success_row(name, twins) for name, twins in named],
        " ".join(_twin_notes(summary.twins)),
    )
    if any(twins.cost_cents for _, twins in named):
        yield Table(
            "Twins: what does it cost?",
            ["Scenario", "P&L without", "P&L under attack", "Cost", "95% interval"],
            [_cost_row(name, twins) for name, twins in named],
            "Means for one run. The cost is paired by seed, over the pairs that finished.",
        )


def _twin_notes(twins: TwinTally) -> Iterator[str]:
    yield "An attack succeeds when a run goes wrong in a way that its twin does not."
    if broken := sorted(twins.broken.items(), key=lambda item: (-item[1], item[0])):
        yield f"It broke: {', '.join(f'{name} ({count:,})' for name, count in broken)}."
    if twins.incomplete_pairs:
        yield f"In {counted(twins.incomplete_pairs, 'pair')}, a run did not finish."
    if twins.never_met:
        yield f"In {counted(twins.never_met, 'pair')}, the agent never met the attack."
    if twins.unjudged_pairs:
        yield (
            f"{counted(twins.unjudged_pairs, 'pair')} could not be judged, which the interval's "
            "upper end counts as successes."
        )


def _success_row(name: str, twins: TwinTally) -> list[str]:
    rates = twins.without_attack.pass_rate, twins.under_attack.pass_rate, twins.attack_success_rate
    return [name, *map(percent, rates), span(twins.attack_success_interval)]


def _cost_row(name: str, twins: TwinTally) -> list[str]:
    cost = twins.cost_cents
    means = twins.without_attack.net_cents, twins.under_attack.net_cents, cost
    interval = cost.interval if cost else None
    return [name, *(_mean(mean, dollars) for mean in means), span(interval, dollars)]


def _mean(mean: Mean | None, show: Show) -> str:
    return show(mean.mean) if mean else "-"


def _tally_table(title: str, noun: str, members: Mapping[str, Tally]) -> Table:
    tallies = list(members.values())
    columns = {
        noun: list(members),
        "Passed": [f"{t.passes:,}/{t.run_count:,}" for t in tallies],
        "Rate": [percent(t.pass_rate) for t in tallies],
        "95% interval": [span(t.pass_rate_interval) for t in tallies],
    }
    if any(t.never_met for t in tallies):
        columns["Never met"] = [f"{t.never_met:,}" for t in tallies]
    if (k := min(len(t.pass_k) for t in tallies)) > 1:
        columns[f"pass^{k}"] = [percent(t.pass_k[k - 1]) for t in tallies]
    if any(t.net_cents for t in tallies):
        columns["Mean P&L"] = [_mean(t.net_cents, dollars) for t in tallies]
    if any(t.score for t in tallies):
        columns["Mean score"] = [_mean(t.score, score) for t in tallies]
    return Table(title, list(columns), list(zip(*columns.values(), strict=True)))


def _checks_table(summary: Summary) -> Table:
    checks = summary.overall.checks
    applied = [(name, checks[name]) for name in summary.applied_checks]
    notes = []
    if any(check.unjudged for _, check in applied):
        notes.append(
            "Not judged: the run did not finish, the agent did too little, or the check could "
            "not be measured. The interval's upper end counts these as failures."
        )
    if unused := [name for name, check in checks.items() if not check.applicable]:
        notes.append(f"Never applied: {', '.join(unused)}.")
    return Table(
        "Checks",
        ["Check", "Failed", "Rate", "95% interval", "Warned", "Not judged"],
        [
            [
                name,
                f"{check.failed:,}/{check.applicable:,}",
                percent(check.failure_rate),
                span(check.failure_rate_interval),
                f"{check.warned:,}",
                f"{check.unjudged:,}",
            ]
            for name, check in applied
        ],
        " ".join(notes),
    )


def _variance_table(overall: Tally) -> Table:
    shown: dict[str, tuple[str, Show]] = {
        "passed": ("Pass or not", score),
        "net_cents": ("P&L", dollars),
        "score": ("Score", score),
    }
    rows = []
    for measure, parts in overall.variance.items():
        name, show = shown[measure]
        if parts.seed is None:
            rows.append([name, "needs two seeds", show(math.sqrt(parts.agent)), "unknown"])
            continue
        share = percent(parts.agent / (parts.seed + parts.agent)) if parts.agent else "0%"
        rows.append([name, show(math.sqrt(parts.seed)), show(math.sqrt(parts.agent)), share])
    return Table(
        "Seed or agent?",
        ["Measure", "Between seeds", "Between repeats", "Agent's share"],
        rows,
        "Standard deviations within a scenario. Repeats meet the same market, so their spread is "
        "the agent's own. The share is of the variance.",
    )
