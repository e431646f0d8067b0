"""A sign-off for a terminal."""

from collections.abc import Iterator

from roughtape._core.text import listed, printable, shorten
from roughtape._report.card.text import WIDTH, facts_row, wrapped
from roughtape._report.card.words import label
from roughtape._report.signoff import words
from roughtape._report.signoff.fixes import Fix
from roughtape._report.signoff.signoff import Signoff
from roughtape._report.summary.rows import Row
from roughtape._report.summary.text import table_lines

_MAX_FIXES = 5
_INDENT = " " * 5


def signoff_text(signoff: Signoff) -> str:
    lead = f"{signoff.verdict}{' (partial)' * signoff.partial}  "
    lines = wrapped(lead, signoff.reason)
    for sentence in signoff.scope:
        lines += wrapped(" " * len(lead), sentence)
    terms = [f"{name.lower()} {value}" for name, value in signoff.terms]
    lines += ["", *facts_row([f"agent {signoff.agent}", *terms])]
    lines += facts_row([f"{name.lower()} {value}" for name, value in words.usage(signoff)])
    lines += ["", *table_lines(words.overview(signoff))]
    if signoff.fixes:
        lines += ["", "Fix first"]
    for number, fix in enumerate(signoff.fixes[:_MAX_FIXES], 1):
        lines += _fix(signoff, number, fix)
    if len(signoff.fixes) > _MAX_FIXES:
        lines.append(f"  signoff.html has {len(signoff.fixes) - _MAX_FIXES} more.")
    if signoff.fixes and signoff.setup.salt_sha256:
        lines += wrapped("  ", words.SALTED)
    if signoff.warnings:
        lines += ["", "Warnings"]
    for fix in signoff.warnings:
        lines += wrapped("  - ", words.warning(fix))
    if gaps := words.not_shown(signoff):
        lines += ["", "Not shown", *(line for gap in gaps for line in wrapped("  - ", gap))]
    return "\n".join(lines) + "\n"


def _fix(signoff: Signoff, number: int, fix: Fix) -> Iterator[str]:
    yield from wrapped(f"  {number}. ", f"{listed(fix.causes)}. {words.spread(fix)}")
    for problem in fix.problems:
        yield from wrapped(_INDENT, problem.summary)
        for moment in problem.further[:1]:
            yield from wrapped(_INDENT, f"{moment.when}: {moment.text}")
        if problem.advice:
            yield from wrapped(f"{_INDENT}Try: ", problem.advice)
    # On one line, so that it can be pasted.
    yield f"{_INDENT}{printable(signoff.command(fix.worst))}"


def run_line(row: Row) -> str:
    """One run, as it comes in."""
    run = row.run
    what = listed(run.failed_checks) if run.verdict == "FAIL" else row.reason * (not run.passed)
    line = f"{label(run.verdict):<11}{words.run_name(row):<24}{words.signed(run.net_cents):>10}"
    return shorten(printable(f"{line}  {what}".rstrip()), WIDTH)
