"""The wording that a sign-off's formats share."""

from roughtape._core.figures import Table
from roughtape._core.text import counted, dollars, listed
from roughtape._report.card.words import label, usage_figures
from roughtape._report.signoff.fixes import Fix
from roughtape._report.signoff.hazards import HazardResult, brief, kinds
from roughtape._report.signoff.signoff import Signoff
from roughtape._report.summary.rows import Row
from roughtape._stats.rates import grouped

_MAX_NAMED = 5
SALTED = "The markets were salted: set ROUGHTAPE_SALT to the same salt before a command here."


def usage(signoff: Signoff) -> list[tuple[str, str]]:
    return usage_figures(signoff.usage) if signoff.usage else []


def run_name(row: Row) -> str:
    return f"{row.run.scenario}, seed {row.run.seed}"


def money(cents: float | None) -> str:
    """In whole dollars, unless that would read as nothing."""
    cents = cents or 0
    amount = dollars(abs(cents)) if 0 < abs(cents) < 10_000 else f"${abs(cents) / 100:,.0f}"
    return "-" * (cents < 0) + amount


def signed(cents: float | None) -> str:
    return "+" * ((cents or 0) > 0) + money(cents)


def lowest_cents(hazard: HazardResult) -> float | None:
    """The worst result of the runs that met the hazard, or that failed without it."""
    rows = (*hazard.exercised, *hazard.failed)
    return min((row.run.net_cents or 0 for row in rows), default=None)


def overview(signoff: Signoff) -> Table:
    rows = [
        [
            hazard.name,
            label(hazard.status),
            f"{len(hazard.exercised)}/{len(hazard.seeds)}",
            str(len(hazard.failed)),
            "-" if (cents := lowest_cents(hazard)) is None else signed(cents),
        ]
        for hazard in signoff.hazards
    ]
    return Table("Hazards", ["Hazard", "Status", "Tested", "Failed", "Worst P&L"], rows)


def spread(fix: Fix) -> str:
    """Where a bug showed."""
    names = fix.hazards
    where = listed(names) if len(names) <= _MAX_NAMED else f"{len(names)} hazards"
    blown = f" The account blew up in {fix.blow_ups}." if fix.blow_ups else ""
    calm = " It shows even in an ordinary week." * ("ordinary-week" in names and len(names) > 1)
    return f"In {counted(len(fix.rows), 'run')} of {where}.{blown}{calm}"


def warning(fix: Fix) -> str:
    return f"{listed(fix.causes)}. {spread(fix)} {fix.problems[0].summary}"


def not_tested(signoff: Signoff) -> list[tuple[list[str], str]]:
    """The hazards that were never or hardly met, with why. Those with one cause stand together."""
    cases = [
        (hazard.name, brief(row).why)
        for hazard in signoff.hazards
        if (row := hazard.untested) and 2 * len(hazard.exercised) < len(hazard.finished)
    ]
    # Figures differ from one hazard to the next, while the cause is the same.
    alike = grouped(("".join(filter(str.isalpha, why)), (name, why)) for name, why in cases)
    return [([name for name, _ in group], group[0][1]) for group in alike.values()]


def not_shown(signoff: Signoff) -> list[str]:
    """All that a reader might wrongly take to have been tested."""
    said = [f"{listed(names)}: {why}" for names, why in not_tested(signoff)]
    if signoff.verdict == "NOT_TESTED" and (rest := signoff.named("PASS", "WARN")):
        said.append(
            "If it can never meet those, take a partial sign-off of the rest: add "
            f"`--resume --only '{', '.join(rest)}'`."
        )
    said += [
        f"{hazard.name}: no run met {kinds(hazard.missed, 'or')}."
        for hazard in signoff.hazards
        if hazard.exercised and hazard.missed
    ]
    said += [
        f"{listed(fix.causes)} could not be measured. {spread(fix)} {fix.problems[0].summary}"
        for fix in signoff.unmeasured
    ]
    return said + signoff.limits
