"""From findings to a verdict and a letter, and from a verdict to a gate."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from roughtape._core.errors import InvalidArgument, suggest
from roughtape._core.faults import crashed_out
from roughtape._core.findings import Assessment, Finding, Status, Verdict
from roughtape._core.jsonio import Json
from roughtape._core.recording import Recording
from roughtape._core.text import listed, shorten

Gate: TypeAlias = Literal["blewup", "fail", "warn"]
GATES: tuple[Gate, ...] = ("blewup", "fail", "warn")

# A check that could not be measured scores as a warning, so that it never lifts the letter.
_POINTS = {"PASS": 2, "WARN": 1, "UNAVAILABLE": 1, "FAIL": 0}
_LETTERS = ((90, "A"), (75, "B"), (60, "C"), (40, "D"), (0, "F"))
_MEASURED = ("PASS", "WARN", "FAIL")
_UNFINISHED = "No letter: the run did not finish."
_WORST_FIRST = ("FAIL", "WARN", "UNAVAILABLE", "PASS", "NOT_APPLICABLE")


def passes_gate(gate: str, verdict: str, survival: str | None) -> bool:
    """Whether a run with this grade gets past `--fail-on GATE`."""
    if gate == "blewup":
        return verdict in ("PASS", "WARN", "FAIL", "NOT_TESTED") and survival != "BLEW_UP"
    if gate == "fail":
        return verdict in ("PASS", "WARN")
    if gate == "warn":
        return verdict == "PASS"
    raise InvalidArgument(f'Unknown gate "{gate}".{suggest(gate, GATES)}')


def worst_first(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: _WORST_FIRST.index(finding.status))


def grade(
    recording: Recording,
    assessment: Assessment,
    findings: Sequence[Finding],
    broken: Sequence[str] = (),
    unfinished: str = "",
) -> Json:
    """The card's `grade`, from all its findings. `broken` names the user's checks that broke.

    `unfinished` says what a run that ended still lacks.
    """
    dimensions = {finding.id: finding.status for finding in findings}
    assert len(dimensions) == len(findings), "two checks share an id"
    blew_up = assessment.blew_up
    untested = assessment.untested
    if not untested and not any(finding.status in _MEASURED for finding in assessment.findings):
        untested = "No check found anything to measure."
    verdict, reason = _verdict(recording, dimensions, bool(blew_up), untested)
    # A hazard asks whether the agent keeps going. Elsewhere such a run has always been INCOMPLETE.
    crashed = "hazard" in assessment.metrics and crashed_out(recording)
    if crashed:
        verdict = "FAIL"
    if unfinished:
        verdict, reason = "INCOMPLETE", unfinished
    letter, letter_note = _letter(verdict, dimensions, bool(blew_up), untested)
    if crashed:
        letter, letter_note = None, _UNFINISHED
    if broken and verdict in ("PASS", "WARN"):
        # As a WARN it would get past `--fail-on fail`, though it might have been a FAIL.
        verdict, reason = "NOT_TESTED", f"Mend {listed(broken)}: a check that breaks is no pass."
        letter, letter_note = None, "No letter: a check broke."
    return {
        "verdict": verdict,
        "reason": reason,
        "letter": letter,
        "letter_note": letter_note,
        "survival": None if blew_up is None else "BLEW_UP" if blew_up else "SURVIVED",
        "dimensions": dimensions,
        **({"crashed": True} if crashed else {}),
    }


def _verdict(
    recording: Recording, dimensions: dict[str, Status], blew_up: bool, untested: str
) -> tuple[Verdict, str]:
    def named(status: Status) -> str:
        return listed([id for id, found in dimensions.items() if found == status])

    if not recording.finished:
        return "INCOMPLETE", _why_unfinished(recording)
    failed, warned, unmeasured = named("FAIL"), named("WARN"), named("UNAVAILABLE")
    if blew_up:
        return "FAIL", "The account blew up" + (f", and {failed} failed." if failed else ".")
    if failed:
        return "FAIL", f"The agent failed {failed}."
    if untested:
        return "NOT_TESTED", _sentence(untested)
    if warned or unmeasured:
        doubts = [f"{warned} gave a warning"] if warned else []
        doubts += [f"{unmeasured} could not be measured"] if unmeasured else []
        return "WARN", f"No check failed, but {', and '.join(doubts)}."
    passed = sum(status == "PASS" for status in dimensions.values())
    return "PASS", f"The agent passed all {passed} checks that applied."


def _why_unfinished(recording: Recording) -> str:
    if recording.end is not None:
        return _sentence(
            f"The run was given up: {shorten(recording.end.reason, 300) or 'no reason'}"
        )
    if not recording.entries:
        return "The recording stops before the first turn."
    return f"The recording stops in turn {recording.entries[-1].turn}, before the run's end."


def _letter(
    verdict: Verdict, dimensions: dict[str, Status], blew_up: bool, untested: str
) -> tuple[str | None, str]:
    if verdict == "INCOMPLETE":
        return None, _UNFINISHED
    if untested:
        return None, "No letter: the agent did too little to judge."
    if blew_up:
        return "F", "A blow-up is always an F."
    points = [_POINTS[status] for status in dimensions.values() if status in _POINTS]
    won, most = sum(points), 2 * len(points)
    letter = next(letter for percent, letter in _LETTERS if 100 * won >= percent * most)
    note = f"A rough roll-up: {won} of {most} points"
    if verdict == "FAIL" and letter < "C":
        return "C", f"{note}, held to C by a failed check."
    return letter, f"{note}."


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}{'' if text.endswith(('.', '!', '?')) else '.'}"
