"""Summaries of made-up runs, for tests that need no market."""

from roughtape._report.summary.rows import Row, Run, Setup, Subject
from roughtape._report.summary.summary import Summary


def row(seed=1, verdict="PASS", *, scenario="calm", repeat=0, twin=False, reason="Why.", **run):
    status = verdict if verdict in ("WARN", "FAIL") else "PASS"
    run = {"dimensions": {"drawdown": status}, "net_cents": 0} | run
    return Row(
        run=Run(scenario=scenario, seed=seed, repeat=repeat, verdict=verdict, **run),
        reason=reason,
        stem=f"{scenario}-seed{seed}",
        twin=twin,
    )


def summary(rows, *, world="trading", ref="agent.py", controls=(), determinism_version=1):
    twinned = any(row.twin for row in rows)
    subjects = tuple(
        Subject(
            name=name,
            sha256="a",
            twin_sha256=("a" if name in controls else "b") if twinned else None,
        )
        for name in sorted({row.run.scenario for row in rows})
    )
    setup = Setup(
        world=world,
        determinism_version=determinism_version,
        agent={"ref": ref},
        salt_sha256=None,
        scenarios=subjects,
    )
    return Summary(setup, rows)
