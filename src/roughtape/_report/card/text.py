"""The card for a terminal."""

import re
import textwrap
from collections.abc import Callable, Iterator

from roughtape._core.findings import Finding
from roughtape._core.text import printable, shorten
from roughtape._report.card.bot_output import BotOutput
from roughtape._report.card.data import CardData
from roughtape._report.card.grade import worst_first
from roughtape._report.card.words import (
    EVIDENCE_SHOWN,
    agent_name,
    confinement,
    label,
    measurement,
    usage_figures,
)

WIDTH = 100
# A log line's own time would take half of what is left of the width.
_STAMP = re.compile(r"^\[?\d{4}-\d\d-\d\d[ T][\d:.,]{8,}\]?[ |:-]+")
_DETAIL = " " * 6


def card_text(report: CardData) -> str:
    grade, identity = report.grade, report.identity
    lines = wrapped(f"{grade['verdict']}  ", grade["reason"])
    if outcome := report._assessment.outcome:
        lines += wrapped(" " * len(f"{grade['verdict']}  "), outcome)
    run = [identity["scenario_name"], f"seed {identity['effective_seed']}"]
    if identity["salt_sha256"]:
        run.append(f"salt sha256 {identity['salt_sha256'][:12]}")
    if agent := agent_name(identity):
        run.append(f"agent {shorten(agent, 200)}")
    run += filter(None, [confinement(report._recording.header)])
    run += ["rules given after the run"] * ("rules" in identity)
    for check in identity.get("checks", ()):
        digest = f" (sha256 {check['sha256'][:12]})" if check["sha256"] else ""
        run.append(f"check {check['ref']}{digest}")
    lines += ["", *facts_row(run)]
    figures = [f"Letter {grade['letter']}"] if grade["letter"] else []
    figures += [grade["survival"]] if grade["survival"] else []
    lines += facts_row(figures + [f"{name} {value}" for name, value in report._assessment.headline])
    if report.usage:
        lines += facts_row([f"{name} {value}" for name, value in usage_figures(report.usage)])
    lines.append("")
    if grade["verdict"] == "FAIL" and (transcript := report._assessment.transcript):
        for name, text in transcript:
            lines += wrapped(f"{name:<10}", " ".join(shorten(text, 1500).split()))
        lines.append("")
    id_width = max(len(finding.id) for finding in report.findings)
    output = BotOutput(report._recording)
    if output.denied:
        lines += [*wrapped("", output.denied), ""]
    if grade["verdict"] == "NOT_TESTED" and (last := output.last(5)):
        lines += [*_printed("The bot's last lines:", last, report._assessment.when), ""]
    for finding in worst_first(report.findings):
        lines += _finding(finding, id_width, report._assessment.when, output)
    return "\n".join(lines).rstrip() + "\n"


def _finding(
    finding: Finding, id_width: int, when: Callable[[int], str], output: BotOutput
) -> Iterator[str]:
    status = "?" if finding.status == "UNAVAILABLE" else label(finding.status)
    summary = f"UNAVAILABLE. {finding.summary}" if status == "?" else finding.summary
    yield from wrapped(f"{status:<6}{finding.id:<{id_width}}  ", summary)
    if finding.status not in ("WARN", "FAIL"):
        return
    if measured := measurement(finding):
        yield from wrapped(f"{_DETAIL}Measured: ", measured)
    for evidence in finding.evidence[:EVIDENCE_SHOWN]:
        lead = f"{_DETAIL}{when(evidence.sim_time)}, turn {evidence.turn}: "
        yield from wrapped(lead, shorten(evidence.text, 300))
    if len(finding.evidence) > EVIDENCE_SHOWN:
        yield f"{_DETAIL}The HTML and JSON cards list more."
    if printed := output.around(finding, 1, before=4, after=1):
        yield from _printed(f"{_DETAIL}The bot printed:", printed, when)
    if finding.advice:
        yield from wrapped(f"{_DETAIL}Try: ", finding.advice)
    yield ""


def _printed(title: str, lines: list[tuple[int, str]], when: Callable[[int], str]) -> Iterator[str]:
    yield title
    for sim_time, text in lines:
        yield shorten(f"{_DETAIL}  {when(sim_time)} | {printable(_STAMP.sub('', text))}", WIDTH)


def wrapped(lead: str, text: str) -> list[str]:
    """Later lines are indented, so that no quoted text can pose as a line of the card."""
    lines = textwrap.wrap(
        printable(text),
        WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_on_hyphens=False,
    )
    return lines or [lead.rstrip()]


def facts_row(items: list[str]) -> list[str]:
    """Items side by side, going on to a new line between two items where they do not fit."""
    rows: list[str] = []
    for item in map(printable, items):
        if rows and len(joined := f"{rows[-1]} | {item}") <= WIDTH:
            rows[-1] = joined
        else:
            rows += wrapped("  ", item)
    return rows
