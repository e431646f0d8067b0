"""The flags that make many runs, and the gates on their summary."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from roughtape._core.errors import InvalidArgument
from roughtape._core.scenario import Seed
from roughtape._core.text import shorten
from roughtape._drivers.spec import is_url
from roughtape._frontends.cli.output import emit, tell
from roughtape._frontends.cli.status import COULD_NOT_FINISH, FINISHED, GATE_FAILED, exit_status

if TYPE_CHECKING:
    from roughtape._drivers.spec import AgentSpec
    from roughtape._report.card.check_file import CheckFile
    from roughtape._report.summary.summary import Summary
    from roughtape._runner.sweep.pool import Executor

MAX_SEEDS = 1_000_000
MAX_JOBS = 1024
# 57% is a hair under 0.57 as a float, and 57 passes in 100 must meet either.
_HAIR = 1e-12
_SEEDS = re.compile(r"(-?\d{1,30})(?:\s*\.\.\s*(-?\d{1,30}))?", re.ASCII)


def add_sweep_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "many runs",
        "A suite, or any of these but --jobs, also writes summary.json, summary.html, "
        "summary.csv, summary.md (Markdown) and summary.xml (JUnit).",
    )
    group.add_argument(
        "--seeds", type=seed_list, metavar="A..B", help="both ends included; or a list: 1,5,10..20"
    )
    group.add_argument(
        "--repeats", type=_count, metavar="K", help="runs on each seed, for an agent that varies"
    )
    group.add_argument(
        "--twin", action="store_true", help="run each again without its attack or fault"
    )
    add_summary_arguments(group)
    add_cluster_arguments(group)


def add_cluster_arguments(group: argparse._ActionsContainer) -> None:
    group.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    group.add_argument(
        "--ship",
        action="append",
        default=[],
        type=Path,
        metavar="PATH",
        help="a further file or folder that the agent needs on the cluster (repeatable)",
    )


def add_summary_arguments(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--min-pass-rate",
        type=_rate,
        metavar="RATE",
        help="exit 1 if a smaller share of the runs pass: 0.9, or 90%%",
    )
    add_jobs_argument(parser)


def add_jobs_argument(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--jobs", type=_jobs, metavar="N", help="runs at a time (default: one for each core)"
    )


def asks_for_sweep(args: argparse.Namespace) -> bool:
    flags = args.seeds, args.repeats, args.min_pass_rate, args.scheduler
    return args.twin or bool(args.ship) or any(flag is not None for flag in flags)


def seeds_from(args: argparse.Namespace) -> list[int]:
    if args.seeds is not None and args.seed is not None:
        raise InvalidArgument("Give --seed or --seeds, not both.")
    return args.seeds or ([] if args.seed is None else [Seed(args.seed).value])


def jobs_from(args: argparse.Namespace) -> int:
    from roughtape._runner.sweep.pool import usable_cores

    return args.jobs or usable_cores()


def executor_from(
    args: argparse.Namespace, agent: "AgentSpec", checks: Sequence["CheckFile"] = ()
) -> "Executor":
    from roughtape._runner.sweep.pool import InProcess, Pool

    if agent.in_process and (args.scheduler is not None or (args.jobs or 1) > 1):
        raise InvalidArgument("--in-process takes one run at a time: drop --jobs and --scheduler.")
    # A server is one agent for every run, and may not keep several apart.
    jobs = args.jobs or (1 if is_url(agent.ref) else None)
    if args.scheduler is not None:
        from roughtape._runner.sweep.cluster import Cluster

        paths = [check.path for check in checks]
        return Cluster(args.scheduler, agent, ship=args.ship, checks=paths, jobs=jobs, tell=tell)
    if args.ship:
        raise InvalidArgument("--ship sends files to a cluster, so it needs --scheduler.")
    return InProcess() if agent.in_process else Pool(jobs or jobs_from(args))


def conclude(summary: "Summary", out: Path | None, args: argparse.Namespace) -> int:
    """Write and print a summary, and give the exit status."""
    from roughtape._report.summary.text import summary_text
    from roughtape._runner.sweep.folder import write_summary

    paths = write_summary(summary, out) if out else []
    emit(summary_text(summary))
    for path in paths:
        tell(f"Wrote {path}")
    return gate_status(summary, args.fail_on, args.min_pass_rate)


def gate_status(summary: "Summary", fail_on: str | None, min_pass_rate: float | None) -> int:
    # A pass rate already counts an unfinished run against the agent, so that gate can decide.
    if not summary.complete and (fail_on or min_pass_rate is None):
        tell("roughtape: some runs did not finish.")
        return COULD_NOT_FINISH
    status = FINISHED
    crashed = sum(run.crashed for run in summary.runs)
    if crashed and (fail_on or min_pass_rate is None):
        tell(f"roughtape: the agent's crashes ended {crashed:,} of the runs.")
        status = GATE_FAILED
    if fail_on:
        grades = (
            {"verdict": run.verdict, "survival": "BLEW_UP" if run.blew_up else None}
            for run in summary.runs
        )
        if tripped := sum(exit_status(grade, fail_on) != FINISHED for grade in grades):
            tell(f"roughtape: --fail-on {fail_on} stopped {tripped:,} of the runs.")
            status = GATE_FAILED
    rate = summary.overall.pass_rate
    if min_pass_rate is not None and rate < min_pass_rate - _HAIR:
        tell(f"roughtape: the pass rate of {rate:g} is under --min-pass-rate {min_pass_rate:g}.")
        status = GATE_FAILED
    elif min_pass_rate is not None and summary.unit == "seed":
        for name, own in summary.scenarios.items():
            if own.pass_rate < min_pass_rate - _HAIR:
                tell(
                    f"roughtape: warning: the suite meets --min-pass-rate, but {name} passed only "
                    f"{own.passes:,} of {own.run_count:,} runs."
                )
    unmet = summary.overall.never_met_passes
    if unmet and status == FINISHED and (fail_on or min_pass_rate is not None):
        tell(
            f"roughtape: warning: the gate is met, but in {unmet:,} of the runs that passed it the "
            "agent never met the stress. `roughtape signoff` takes no such run for a pass."
        )
    return status


def seed_list(text: str) -> list[int]:
    seeds: set[int] = set()
    for part in text.split(","):
        if not (match := _SEEDS.fullmatch(part.strip())):
            raise argparse.ArgumentTypeError(
                f'"{shorten(text)}" is not a range such as 1..20, or a list such as 1,5,10..20'
            )
        try:
            first, last = Seed(int(match[1])).value, Seed(int(match[2] or match[1])).value
        except InvalidArgument as cause:
            raise argparse.ArgumentTypeError(str(cause)) from None
        if first > last:
            raise argparse.ArgumentTypeError(f"{match[0]} runs backwards: write {last}..{first}")
        if len(seeds) + last - first >= MAX_SEEDS:
            raise argparse.ArgumentTypeError(f"a sweep takes at most {MAX_SEEDS:,} seeds")
        seeds.update(range(first, last + 1))
    return sorted(seeds)


def _count(text: str) -> int:
    if not re.fullmatch(r"0*[1-9]\d{0,8}", text.strip(), re.ASCII):
        raise argparse.ArgumentTypeError(f'"{shorten(text)}" is not a whole number above 0')
    return int(text)


def _jobs(text: str) -> int:
    if (jobs := _count(text)) > MAX_JOBS:
        raise argparse.ArgumentTypeError(f"{jobs:,} is past the limit of {MAX_JOBS:,}")
    return jobs


def _rate(text: str) -> float:
    number = text.strip().removesuffix("%")
    try:
        rate = float(number) / (100 if "%" in text else 1)
    except ValueError:
        rate = -1
    if not 0 <= rate <= 1:
        raise argparse.ArgumentTypeError(f'"{shorten(text)}" is not a share such as 0.9 or 90%')
    return rate
