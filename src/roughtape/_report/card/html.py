"""The card as a page."""

from functools import partial

from roughtape._core.findings import Evidence, Finding
from roughtape._core.jsonio import encode
from roughtape._core.text import shorten
from roughtape._report.card.bot_output import BotOutput
from roughtape._report.card.data import CardData
from roughtape._report.card.decisions import decisions
from roughtape._report.card.grade import worst_first
from roughtape._report.card.words import (
    EVIDENCE_SHOWN,
    agent_name,
    confinement,
    label,
    measurement,
    usage_figures,
)
from roughtape._report.html.page import render


def card_html(report: CardData) -> str:
    identity = report.identity
    findings = worst_first(report.findings)
    listed = decisions(report._recording, findings, report._kind.summarise)
    run = f"{identity['scenario_name']}, seed {identity['effective_seed']}"
    output = BotOutput(report._recording)
    facts = {
        "World": identity["world"],
        "Scenario": identity["scenario_name"],
        "Seed": identity["effective_seed"],
        "Seed band": identity["band"],
        "Salt SHA-256": identity["salt_sha256"],
        **{f"Agent {key}": value for key, value in sorted((identity["agent"] or {}).items())},
        "Agent jail": confinement(report._recording.header),
        **{
            f"Check {check['id']}": f"{check['ref']}, SHA-256 {check['sha256'] or 'unknown'}"
            for check in identity.get("checks", ())
        },
        "Rules given after the run" if "rules" in identity else "Rules": _rules(report),
        "Scenario SHA-256": identity["scenario_sha256"],
        "World SHA-256": identity["world_sha256"],
        "Recorded by": f"roughtape {identity['engine_version']}",
        "Determinism version": identity["determinism_version"],
    }
    return render(
        "card.html",
        title=f"{label(report.grade['verdict'])}: {run}",
        run=run,
        agent=shorten(agent_name(identity), 200),
        description=report._recording.header.scenario.get("description", ""),
        grade=report.grade,
        when=report._assessment.when,
        outcome=" ".join(filter(None, [report._assessment.outcome, output.denied])),
        headline=report._assessment.headline,
        findings=[(finding, measurement(finding), _evidence(finding)) for finding in findings],
        printed=partial(output.around, places=EVIDENCE_SHOWN, before=12, after=4),
        figures=report._assessment.figures(),
        usage=usage_figures(report.usage) if report.usage else [],
        decisions=listed,
        turns={decision.turn for decision in listed.shown},
        facts=[(name, value) for name, value in facts.items() if value is not None],
    )


def _rules(report: CardData) -> str | None:
    stated = report.metrics.get("rules", {}).get("stated", {})
    return "; ".join(f"{key} = {encode(value).decode()}" for key, value in stated.items()) or None


def _evidence(finding: Finding) -> list[tuple[str, tuple[Evidence, ...]]]:
    """Groups of evidence, each with the label of its fold, or none if it is in plain sight."""
    shown = EVIDENCE_SHOWN if finding.status in ("WARN", "FAIL") else 0
    first, rest = finding.evidence[:shown], finding.evidence[shown:]
    groups = [("", first), (f"{len(rest)} more" if shown else "Evidence", rest)]
    return [group for group in groups if group[1]]
