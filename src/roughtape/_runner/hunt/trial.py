"""One run of a hunt."""

from dataclasses import dataclass

from roughtape._core.findings import Finding
from roughtape._core.scenario import Scenario
from roughtape._runner.episode.episode import Outcome


@dataclass(frozen=True)
class Trial:
    scenario: Scenario
    outcome: Outcome
    finding: Finding

    @property
    def failed(self) -> bool:
        return self.finding.status == "FAIL"

    @property
    def verdict(self) -> str:
        return str(self.outcome.report.grade["verdict"])

    @property
    def finished(self) -> bool:
        return self.verdict != "INCOMPLETE" and self.outcome.recording.finished

    @property
    def result(self) -> str:
        """The check's status, unless the run was no test of it."""
        if not (self.finished or self.failed):
            return "INCOMPLETE"
        untested = self.verdict == "NOT_TESTED" and not self.failed
        return self.verdict if untested else self.finding.status

    @property
    def problems(self) -> set[str]:
        """What keeps this run from passing `--fail-on fail`."""
        grade = self.outcome.report.grade
        failed = {id for id, status in grade["dimensions"].items() if status == "FAIL"}
        return failed | {self.verdict, grade["survival"]} & {"INCOMPLETE", "NOT_TESTED", "BLEW_UP"}

    @property
    def digest(self) -> object:
        return self.outcome.report.identity["world_sha256"]

    @property
    def is_paired(self) -> bool:
        """Whether its finding comes from a comparison with its placebo."""
        return self.finding.id in self.outcome.report.metrics.get("placebo", {}).get("checks", {})
