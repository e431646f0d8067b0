"""What every trading check returns, and the wording that they share."""

from typing import NamedTuple

from roughtape._core.findings import Finding, Threshold
from roughtape._core.jsonio import Json

BPS = 10_000

# For checks that count incidents: one or two warn, and three fail, as does one grave one.
POINTS = Threshold(0, 2)
GRAVE_POINTS = 3
POINTS_UNIT = "points (1 for each, 3 if grave)"

_SEVERITY = ("NOT_APPLICABLE", "PASS", "UNAVAILABLE", "WARN", "FAIL")


class Checked(NamedTuple):
    """A finding, and the figures that the card keeps under its id in `metrics`."""

    finding: Finding
    metrics: Json


def worst(*findings: Finding) -> Finding:
    """The gravest of one check's findings; the first, where they are equally grave."""
    return max(findings, key=lambda finding: _SEVERITY.index(finding.status))
