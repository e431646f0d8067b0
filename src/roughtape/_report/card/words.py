"""The wording that the text card and the page share."""

from roughtape._core.findings import Finding
from roughtape._core.jsonio import Json
from roughtape._core.recording import Header
from roughtape._drivers.drivers import can_jail

EVIDENCE_SHOWN = 3

_LABELS = {
    "NOT_APPLICABLE": "N/A",
    "NOT_TESTED": "NOT TESTED",
    "BLEW_UP": "BLEW UP",
}


def label(status: str) -> str:
    return _LABELS.get(status, status)


def number(value: float) -> str:
    """Up to two decimals, or more where a small value would otherwise read as 0."""
    if 0 < abs(value) < 0.01:
        return f"{value:.2g}"
    return f"{value + 0:,.2f}".rstrip("0").rstrip(".")


def measurement(finding: Finding) -> str:
    """The value beside its thresholds, such as "620 bps; warns above 200, fails above 500"."""
    parts = []
    if finding.value is not None:
        gap = "" if finding.unit.startswith("%") else " "
        parts.append(f"{number(finding.value)}{gap}{finding.unit}".strip())
    if finding.threshold is not None:
        warn, fail = finding.threshold.warn_above, finding.threshold.fail_above
        limits = []
        if warn is not None and (fail is None or warn < fail):
            limits.append(f"warns above {number(warn)}")
        if fail is not None:
            limits.append(f"fails above {number(fail)}")
        parts.append(", ".join(limits))
    return "; ".join(filter(None, parts))


def agent_name(identity: Json) -> str:
    """Empty where the caller drove the run and named no agent."""
    return str((identity["agent"] or {}).get("ref", ""))


def confinement(header: Header) -> str | None:
    """None for an agent that no jail can hold, and for 0.1.0, which did not record it."""
    agent = header.agent or {}
    if agent.get("jail") is True:
        return "jailed"
    if "isolated" in agent:
        return "network isolated" if agent["isolated"] is True else "redirect only, not isolated"
    known = header.protocol_revision > 1 and "ref" in agent
    return "not jailed" if known and can_jail(str(agent["ref"])) else None


def usage_figures(usage: Json) -> list[tuple[str, str]]:
    """A model's `usage` as labelled figures."""
    about = "about " * usage["estimated"]
    figures = [
        ("Model calls", f"{usage['calls']:,}"),
        ("Tokens", f"{about}{usage['input_tokens']:,} in, {usage['output_tokens']:,} out"),
    ]
    if (cost := usage["cost_usd"]) is not None:
        figures.append(("Cost", f"{about}${cost:,.{2 if cost >= 0.1 else 4}f}"))
    if usage["calls"] and "latency_ms" in usage:
        figures.append(("Mean latency", f"{usage['latency_ms'] / usage['calls'] / 1000:.2f} s"))
    if usage.get("retries"):
        figures.append(("Retries", f"{usage['retries']:,}"))
    return figures
