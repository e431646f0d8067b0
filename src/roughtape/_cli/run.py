"""Run an agent through a scenario, and print its card."""

import argparse
import os
from pathlib import Path

from roughtape._cli.agent_options import add_agent_arguments, agent_spec
from roughtape._cli.output import emit, tell
from roughtape._cli.scenario_options import (
    add_override_arguments,
    add_seed_arguments,
    overrides_from,
    seed_from,
)
from roughtape._cli.status import FINISHED, add_gate_argument, exit_status
from roughtape._core.errors import InvalidArgument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="TARGET", help="a scenario's name, a file, or a suite")
    add_agent_arguments(parser)
    add_seed_arguments(parser)
    add_override_arguments(parser)
    parser.add_argument(
        "--out", type=Path, default=Path(), metavar="DIR", help="where the files go (default: .)"
    )
    parser.add_argument(
        "--record-to",
        type=Path,
        default=os.environ.get("FINKY_RECORD_TO") or None,
        metavar="FILE",
        help="put the recording here instead",
    )
    add_gate_argument(parser)


def run(args: argparse.Namespace) -> int:
    from roughtape._run.catalog import load_target
    from roughtape._run.episode import Plan, run_plan
    from roughtape._run.loop import FaultPrinter

    agent = agent_spec(args)
    scenarios = load_target(args.target, overrides=overrides_from(args))
    if args.record_to and len(scenarios) > 1:
        raise InvalidArgument(f"--record-to takes one run, and {args.target} has several.")
    status = FINISHED
    printer = FaultPrinter()
    for scenario in scenarios:
        plan = Plan(
            scenario=scenario,
            seed=seed_from(args, scenario),
            agent=agent,
            out=args.out,
            record_to=args.record_to,
        )
        outcome = run_plan(plan, printer)
        emit(outcome.report.to_text())
        for path in outcome.files:
            tell(f"Wrote {path}")
        status = max(status, exit_status(outcome.report.grade, args.fail_on))
    return status
