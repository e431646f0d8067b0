"""One hazard's status, from its runs on several seeds."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from roughtape._core.findings import Verdict
from roughtape._core.text import counted, listed
from roughtape._report.card.brief import Brief
from roughtape._report.summary.rows import Row
from roughtape._worlds.trading.checks.hazard import plural


class HazardResult:
    def __init__(
        self, name: str, description: str, seeds: Sequence[int], rows: Iterable[Row]
    ) -> None:
        self.name = name
        self.description = description
        self.seeds = seeds
        ordered = sorted(rows, key=lambda row: row.run.seed)
        self.by_seed = {row.run.seed: row for row in ordered}
        self.finished = [row for row in self.by_seed.values() if row.run.ended and row.brief]
        self.exercised = [row for row in self.finished if brief(row).exercised]
        self.failed = [row for row in self.finished if row.run.verdict == "FAIL"]
        self.warned = [row for row in self.finished if row.run.verdict == "WARN"]
        self.unfinished = len(seeds) - len(self.finished)
        # The runs that have a card and did not finish, and the checks that they already failed.
        self.cut_off = [row for row in self.by_seed.values() if row.brief and not row.run.ended]
        self.failing = _each_once(check for row in self.cut_off for check in row.run.failed_checks)
        # The kinds of shock and fault that some run met, and those that none did.
        self.met = _each_once(kind for row in self.exercised for kind in brief(row).met)
        put = (kind for row in self.finished for kind in (*brief(row).met, *brief(row).missed))
        self.missed = [kind for kind in _each_once(put) if kind not in self.met]
        # They met the hazard and are still no pass, as when one of the user's checks broke.
        self._unjudged = [row for row in self.exercised if row.run.verdict == "NOT_TESTED"]

    @cached_property
    def status(self) -> Verdict:
        if self.failed:
            return "FAIL"
        if self.unfinished:
            return "INCOMPLETE"
        if self._unjudged or not self.exercised:
            return "NOT_TESTED"
        return "WARN" if self.warned or self.thin else "PASS"

    @property
    def thin(self) -> bool:
        """Whether it met the hazard on fewer than half the seeds, or under half of its faults."""
        return 2 * len(self.exercised) < len(self.finished) or len(self.met) < len(self.missed)

    @cached_property
    def worst(self) -> Row | None:
        """The run to show. One that never met the hazard says nothing of what it costs."""
        rows = self.failed or self._unjudged or self.warned or self.exercised or self.finished
        return min(rows, key=lambda row: row.run.worst_first(), default=None)

    @cached_property
    def reason(self) -> str:
        runs, met = len(self.finished), len(self.exercised)
        if not runs and self.failing:
            return f"No run of it finished, but it has already failed {listed(self.failing)}."
        if not runs:
            return "No run of it finished, so nothing is known."
        of = f"of {counted(runs, 'run')}"
        if self.failed:
            said = [f"It failed {len(self.failed)} {of}."]
            if blown := sum(row.run.blew_up for row in self.failed):
                said.append(f"The account blew up in {blown}.")
            if crashed := sum(row.run.crashed for row in self.failed):
                said.append(f"Its crashes ended {crashed}.")
        elif self._unjudged:
            said = [self._unjudged[0].reason]
        elif not met:
            said = ["No run put it to the test."]
        else:
            said = [f"It was tested in {met} {of}, and failed none."]
            if self.warned:
                warns = any("WARN" in row.run.dimensions.values() for row in self.warned)
                what = "gave a warning" if warns else "left a check unmeasured"
                said.append(f"{len(self.warned)} {what}.")
            if 2 * met < runs:
                said.append("That is thin evidence.")
        if met and self.missed:
            said += ["It missed most kinds of fault."] * (len(self.met) < len(self.missed))
            said.append(f"No run met {kinds(self.missed, 'or')}.")
        if self.unfinished:
            said.append(f"{counted(self.unfinished, 'more run')} did not finish.")
        return " ".join(said)

    @cached_property
    def untested(self) -> Row | None:
        """A run whose brief says why it was not tested, and what to change. A crash is a fix."""
        missed = (row for row in self.finished if not (brief(row).exercised or row.run.crashed))
        return next(missed, None)


def brief(row: Row) -> Brief:
    assert row.brief
    return row.brief


def kinds(names: Sequence[str], joined_by: str = "and") -> str:
    return listed([plural(name) for name in names]).replace(" and ", f" {joined_by} ")


def _each_once(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
