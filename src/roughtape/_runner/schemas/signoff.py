"""`signoff.json`."""

from typing import get_args

from roughtape._core.findings import Verdict
from roughtape._core.jsonio import Json
from roughtape._runner.schemas.parts import (
    NUMBER,
    TABLE,
    TEXT,
    WHOLE,
    choice,
    described,
    list_of,
    nullable,
    record,
    ref,
    table_of,
)


def signoff() -> Json:
    run = record(
        hazard=TEXT,
        seed=WHOLE,
        verdict=ref("Verdict"),
        net_cents=WHOLE,
        fall_cents=described(WHOLE, "The deepest fall of equity from a peak."),
        outcome=TEXT,
        card=described(TEXT, "The name of its page, in the sign-off's folder."),
        command=described(TEXT, "It makes the run again, in a POSIX shell."),
    )
    hazard = record(
        status=ref("Verdict"),
        runs=described(WHOLE, "The runs that finished."),
        exercised=described(WHOLE, "Those of them that met the hazard."),
        failed=described(WHOLE, "Those of them that failed, with the hazard met or not."),
        unfinished=described(WHOLE, "The runs that were asked for, and did not finish."),
        reason=TEXT,
        why_not_tested=described(nullable(TEXT), "Of the first run that never met it."),
        met=described(list_of(TEXT), "The kinds of shock and fault that some run met."),
        missed=described(list_of(TEXT), "The kinds that no run met."),
        failed_checks=list_of(TEXT),
        worst_run=nullable(ref("Run")),
    )
    fix = record(
        findings=list_of(record(check=TEXT, rule=nullable(TEXT), summary=TEXT, advice=TEXT)),
        hazards=list_of(TEXT),
        runs=WHOLE,
        worst_run=ref("Run"),
    )
    usage = record(
        **dict.fromkeys(("calls", "input_tokens", "output_tokens", "total_tokens"), WHOLE),
        estimated=described({"type": "boolean"}, "Whether the server left out a count."),
        cost_usd=described(nullable(NUMBER), "Null without prices."),
    )
    parts = {"Verdict": choice(*get_args(Verdict)), "Run": run, "Hazard": hazard, "Fix": fix}
    return record(
        format_version=WHOLE,
        verdict=ref("Verdict"),
        reason=TEXT,
        partial=described({"type": "boolean"}, "Whether `left_out` or `settings` has anything."),
        left_out=described(list_of(TEXT), "The hazards that --only left out."),
        settings=described(list_of(TEXT), "Each --set."),
        agent=record(name=TEXT, sha256=nullable(TEXT)),
        salt_sha256=nullable(TEXT),
        seeds=list_of(WHOLE),
        symbols=list_of(TEXT),
        cash_cents=WHOLE,
        every_seconds=WHOLE,
        rules=TABLE,
        user_checks=list_of(record(ref=TEXT, sha256=TEXT)),
        usage=described(nullable(usage), "A model's, in the runs that ended and their placebos."),
        hazards=table_of(ref("Hazard")),
        fixes=described(list_of(ref("Fix")), "The failures by cause, the first to fix first."),
        warnings=list_of(ref("Fix")),
        unmeasured=described(list_of(ref("Fix")), "The checks that could not tell."),
    ) | {"$defs": parts}
