"""A summary as a page: a heat map of scenarios by checks, which links to the cards."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from roughtape._core.findings import WORST_FIRST
from roughtape._report.html.page import render
from roughtape._report.summary.figures import CheckTally
from roughtape._report.summary.rows import Row
from roughtape._report.summary.summary import TWINS_FOLDER, Summary
from roughtape._report.summary.tables import (
    figures,
    headline,
    percent,
    run_name,
    scope,
    span,
    tables,
    unit_note,
)

# More scenarios than this are folded away, the best of them.
_ROWS_IN_SIGHT = 16
_MAX_SQUARES = 5000
_WORST_OUTCOME_FIRST = ("failed", "warned", "unmeasured", "untested", "passed", "not_applicable")


@dataclass(frozen=True)
class _Cell:
    text: str
    style: str
    tip: str
    link: str = ""
    # How much of its colour the cell takes, in percent.
    heat: int = 0


def summary_html(summary: Summary) -> str:
    overall = summary.overall
    checks = summary.applied_checks
    heat = [(name, _heat_row(summary, name, checks)) for name in summary.scenarios]
    shown = [table for table in tables(summary) if table.rows]
    return render(
        "summary.html",
        title=f"{percent(overall.pass_rate)} passed: {summary.agent}",
        tone=_tone(overall.verdicts),
        rate=percent(overall.pass_rate),
        headline=headline(summary),
        agent=summary.agent,
        scope=", ".join(scope(summary)),
        figures=figures(summary),
        note=unit_note(summary.unit),
        noun="Case" if summary.unit == "case" else "Scenario",
        checks=checks,
        heat=heat[:_ROWS_IN_SIGHT],
        folded_heat=heat[_ROWS_IN_SIGHT:],
        tables=shown,
        rows_in_sight=_ROWS_IN_SIGHT,
        worst=[(run_name(row.run), _link(row), row) for row in summary.worst],
        strips=_strips(summary),
    )


def _tone(verdicts: dict[str, int]) -> str:
    return next(v for v in WORST_FIRST if verdicts[v])


def _link(row: Row, anchor: str = "") -> str:
    folder = f"{TWINS_FOLDER}/" if row.twin else ""
    return f"{folder}{quote(row.stem)}.html{anchor}" if row.stem else ""


def _heat_row(summary: Summary, name: str, checks: Sequence[str]) -> list[_Cell]:
    tally = summary.scenarios[name]
    rows = sorted(summary.scenario_rows[name], key=lambda r: (not r.stem, r.run.worst_first()))
    tip = f"{tally.passes:,} of {tally.run_count:,} passed ({span(tally.pass_rate_interval)})"
    rate = percent(tally.pass_rate) + f" ({tally.never_met:,} never met)" * bool(tally.never_met)
    cells = [_Cell(rate, f"rate {_tone(tally.verdicts)}", tip, _link(rows[0]))]
    for check in checks:
        worst = min(rows, key=lambda r: _WORST_OUTCOME_FIRST.index(r.run.outcome(check)))
        cells.append(_cell(check, tally.checks[check], _link(worst, f"#check-{quote(check)}")))
    return cells


def _cell(name: str, check: CheckTally, link: str) -> _Cell:
    if not check.applicable:
        return _Cell("", "muted", f"{name}: not applicable")
    tip = (
        f"{name}: of {check.applicable:,} runs, {check.failed:,} failed, {check.warned:,} warned "
        f"and {check.unjudged:,} were not judged"
    )
    if check.failure_rate:
        heat = 16 + round(44 * check.failure_rate)
        return _Cell(percent(check.failure_rate), "bad", tip, link, heat)
    if check.unjudged:
        return _Cell("?", "muted", tip, link, 22)
    if check.warned:
        return _Cell("warn", "warn", tip, link, 14 + round(26 * check.warned / check.applicable))
    return _Cell("0", "good", tip, link, 12)


def _strips(summary: Summary) -> list[tuple[str, list[_Cell], int]]:
    """Each scenario's runs as squares, and how many were left out: the best, in a large sweep."""
    strips = [(name, summary.scenario_rows[name]) for name in summary.scenarios]
    if summary.twin_rows:
        strips = [
            strip
            for name, rows in strips
            for strip in (
                (name, rows),
                (f"{name}: twins", [summary.twin_rows[r.run.key] for r in rows]),
            )
        ]
    room = max(1, _MAX_SQUARES // len(strips))
    squares = []
    for name, rows in strips:
        kept = sorted(rows, key=lambda row: row.run.worst_first())[:room]
        cells = [
            _Cell("", row.run.verdict, f"{run_name(row.run)}: {row.run.verdict}", _link(row))
            for row in sorted(kept, key=lambda row: row.run.key)
        ]
        squares.append((name, cells, len(rows) - len(kept)))
    return squares
