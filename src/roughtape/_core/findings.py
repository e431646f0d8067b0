"""What a check says, and what a world makes of a whole recording."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal, TypeAlias

import msgspec

from roughtape._core.figures import Figure
from roughtape._core.jsonio import Json

if TYPE_CHECKING:
    from roughtape._core.recording import Recording

Status: TypeAlias = Literal["PASS", "WARN", "FAIL", "NOT_APPLICABLE", "UNAVAILABLE"]
Verdict: TypeAlias = Literal["PASS", "WARN", "FAIL", "NOT_TESTED", "INCOMPLETE"]

WORST_FIRST: tuple[Verdict, ...] = ("FAIL", "INCOMPLETE", "NOT_TESTED", "WARN", "PASS")
MAX_EVIDENCE = 20


class Evidence(msgspec.Struct, frozen=True):
    """One thing that happened. `turn` is the decision behind it, which the page links to."""

    turn: int
    sim_time: int
    text: str


class Threshold(msgspec.Struct, frozen=True):
    """A value above `warn_above` is a WARN, and one above `fail_above` a FAIL."""

    warn_above: float | None = None
    fail_above: float | None = None

    def status(self, value: float) -> Status:
        """PASS, WARN or FAIL, for this value."""
        assert value == value, "a check measured NaN"
        if self.fail_above is not None and value > self.fail_above:
            return "FAIL"
        return "WARN" if self.warn_above is not None and value > self.warn_above else "PASS"


class Finding(msgspec.Struct, frozen=True, kw_only=True):
    """What one check says of one run. `id` names the check, and `advice` says what to try."""

    id: str
    status: Status
    summary: str
    value: float | None = None
    unit: str = ""
    threshold: Threshold | None = None
    advice: str = ""
    evidence: tuple[Evidence, ...] = ()

    @classmethod
    def measured(
        cls,
        id: str,
        value: float,
        unit: str,
        threshold: Threshold,
        *,
        summary: str,
        advice: str,
        evidence: Sequence[Evidence] = (),
    ) -> "Finding":
        """A finding whose status follows from its value. Give the weightiest evidence first."""
        status = threshold.status(value)
        return cls(
            id=id,
            status=status,
            summary=summary,
            value=value,
            unit=unit,
            threshold=threshold,
            advice="" if status == "PASS" else advice,
            evidence=tuple(evidence[:MAX_EVIDENCE]),
        )

    @classmethod
    def not_applicable(cls, id: str, why: str) -> "Finding":
        """The run held nothing for this check to judge."""
        return cls(id=id, status="NOT_APPLICABLE", summary=why)

    @classmethod
    def unavailable(cls, id: str, why: str) -> "Finding":
        """The check applies, but could not be measured."""
        return cls(id=id, status="UNAVAILABLE", summary=why)


class Assessment(msgspec.Struct, frozen=True, kw_only=True):
    """A world's reading of a recording. The report adds `agent_errors` and the verdict."""

    findings: Sequence[Finding]
    metrics: Json
    # Labelled figures for the top of the card, such as ("Net P&L", "-$120.50").
    headline: Sequence[tuple[str, str]] = ()
    # None in a world that has no account to blow up.
    blew_up: bool | None = None
    # Why the agent did too little to judge; empty if it did enough.
    untested: str = ""
    # Whether the run held a stress that the agent was not there to meet, whatever its verdict.
    never_met: bool = False
    # A sentence on what happened, for the top of the card.
    outcome: str = ""
    # Labelled passages that a terminal shows under a FAIL, such as ("Question", "...").
    transcript: Sequence[tuple[str, str]] = ()
    # Called only when a page is rendered.
    figures: Callable[[], Sequence[Figure]] = tuple
    # A `sim_time` in words.
    when: Callable[[int], str] = "t={}".format
    # Makes the `Run` that a user's check reads, in a world that has more than every run has.
    view: Callable[["Recording", Json], object] | None = None
