"""What to fix first. One bug that shows in many runs and hazards is one item."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from roughtape._core.findings import Status
from roughtape._report.card.brief import Problem
from roughtape._report.signoff.hazards import brief
from roughtape._report.summary.rows import Row
from roughtape._stats.rates import grouped
from roughtape._worlds.trading.checks.paired.kinds import PAIRED_CHECKS

_BLOW_UP = Problem(
    check="blow-up",
    status="FAIL",
    summary="The account blew up.",
    advice="Hold less, and close a position that runs against the account.",
    moments=(),
)


@dataclass(frozen=True)
class Fix:
    # The runs that show it, the worst first.
    rows: Sequence[Row]
    # What the worst run showed: several findings, if they come in just the same runs.
    problems: Sequence[Problem]

    @property
    def worst(self) -> Row:
        return self.rows[0]

    @property
    def causes(self) -> list[str]:
        return [problem.cause for problem in self.problems]

    @property
    def hazards(self) -> list[str]:
        return list(dict.fromkeys(row.run.scenario for row in self.rows))

    @property
    def is_paired(self) -> bool:
        return any(problem.check in PAIRED_CHECKS for problem in self.problems)

    @property
    def blow_ups(self) -> int:
        return sum(row.run.blew_up for row in self.rows)


def fixes(rows: Sequence[Row], statuses: Sequence[Status]) -> list[Fix]:
    """The findings of these statuses by cause: what ruined the account, then the widest first.

    A paired finding names the bug, so what comes only in its runs is likely its effect, and waits.
    """
    found = grouped(
        (problem.cause, (row, problem))
        for row in sorted(rows, key=_costliest_first)
        for problem in problems(row)
        if problem.status in statuses
    )
    alike = grouped(
        (tuple(row.run.key for row, _ in cases), cases) for cases in found.values()
    ).values()
    merged = [
        Fix([row for row, _ in causes[0]], _told_once([cases[0][1] for cases in causes]))
        for causes in alike
    ]
    explained = {row.run.key for fix in merged if fix.is_paired for row in fix.rows}

    def rank(fix: Fix) -> tuple[int, ...]:
        is_effect = not fix.is_paired and all(row.run.key in explained for row in fix.rows)
        return is_effect, not fix.blow_ups, -len(fix.hazards), -len(fix.rows)

    return sorted(merged, key=rank)


def with_their_causes(found: Sequence[Fix]) -> list[Fix]:
    """A paired finding that only warned still names the bug, if its decision also failed a check.

    Without it, a bot that buys again after a restart would be told only to buy less.
    """
    told = {problem.check for fix in found for problem in fix.problems}
    result = []
    for fix in found:
        turns = {moment.turn for problem in fix.problems for moment in problem.moments}
        causes = [
            problem
            for problem in problems(fix.worst)
            if problem.check in PAIRED_CHECKS
            and problem.check not in told
            and any(moment.turn in turns for moment in problem.moments)
        ]
        told.update(problem.check for problem in causes)
        result.append(Fix(fix.rows, [*causes, *fix.problems]))
    return result


def _told_once(found: list[Problem]) -> list[Problem]:
    """Paired findings first. Advice that several share comes after the last of them."""
    found = sorted(found, key=lambda problem: problem.check not in PAIRED_CHECKS)
    return [
        replace(one, advice="") if one.advice in (later.advice for later in found[n:]) else one
        for n, one in enumerate(found, 1)
    ]


def problems(row: Row) -> tuple[Problem, ...]:
    """The run's problems, failures first. A blow-up is one if no failed check accounts for it."""
    found = tuple(sorted(brief(row).problems, key=lambda problem: problem.status != "FAIL"))
    return (_BLOW_UP, *found) if row.run.blew_up and not row.run.failed_checks else found


def _costliest_first(row: Row) -> tuple[object, ...]:
    return not row.run.blew_up, row.run.net_cents, row.run.key
