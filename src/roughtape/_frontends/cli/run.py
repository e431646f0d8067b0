"""Run an agent through a scenario and print its card, or through many and print a summary."""

import argparse
from contextlib import closing

from roughtape._core.errors import InvalidArgument
from roughtape._core.scenario import Scenario
from roughtape._core.session import Session
from roughtape._drivers.spec import AgentSpec
from roughtape._frontends.cli.agent_options import add_agent_arguments, agent_spec
from roughtape._frontends.cli.assistant_options import add_assistant_arguments, select
from roughtape._frontends.cli.check_options import add_check_argument, checks_from
from roughtape._frontends.cli.contracts_options import (
    CONTRACTS,
    add_contracts_arguments,
    run_contracts,
)
from roughtape._frontends.cli.judge_options import add_judge_argument, judge_spec
from roughtape._frontends.cli.output import emit, tell
from roughtape._frontends.cli.placebo_options import add_placebo_arguments, placebo_repeats_from
from roughtape._frontends.cli.scenario_options import (
    add_file_arguments,
    add_override_arguments,
    add_seed_arguments,
    overrides_from,
    require_attacks_shown,
    salt_from,
    seed_from,
)
from roughtape._frontends.cli.status import FINISHED, add_gate_argument, exit_status
from roughtape._frontends.cli.sweep_options import (
    add_sweep_arguments,
    asks_for_sweep,
    conclude,
    executor_from,
    seeds_from,
)
from roughtape._runner.catalog.catalog import load_target
from roughtape._runner.episode.episode import Plan, run_plan
from roughtape._runner.episode.loop import FaultPrinter
from roughtape._runner.episode.progress import RunProgress
from roughtape._runner.locks import writing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="TARGET", help="a scenario's name, a file, or a suite")
    add_agent_arguments(parser, required=False)
    add_seed_arguments(parser)
    add_override_arguments(parser)
    add_file_arguments(parser)
    parser.add_argument(
        "--resume", action="store_true", help="go on from the recordings that are already there"
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="only count the decisions, and estimate the tokens"
    )
    add_placebo_arguments(parser)
    add_check_argument(parser)
    add_judge_argument(parser)
    add_gate_argument(parser)
    add_sweep_arguments(parser)
    add_assistant_arguments(parser)
    add_contracts_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.target == CONTRACTS:
        if args.check or args.judge or args.placebo:
            raise InvalidArgument(
                "contracts tests roughtape itself, and takes no --check or --judge or --placebo."
            )
        return run_contracts(args)
    if args.agent is None:
        raise InvalidArgument("--agent is required. See `roughtape run --help`.")
    if args.output:
        raise InvalidArgument("--output is for `run contracts`. Did you mean --out DIR?")
    agent = agent_spec(args)
    target = load_target(args.target, overrides=overrides_from(args))
    scenarios = select(args, target)
    require_attacks_shown(args, scenarios)
    if len(target) > 1 or asks_for_sweep(args):
        return _run_many(args, scenarios, agent)
    return _run_one(args, scenarios[0], agent)


def _run_one(args: argparse.Namespace, scenario: Scenario, agent: AgentSpec) -> int:
    plan = Plan(
        scenario=scenario,
        seed=seed_from(args, scenario),
        agent=agent,
        out=args.out,
        record_to=args.record_to,
        resume=args.resume,
        checks=checks_from(args),
        judge=judge_spec(args, agent),
        placebo_repeats=placebo_repeats_from(args),
    )
    if args.dry_run:
        return _dry_run([plan])
    printer, progress = FaultPrinter(), RunProgress()

    def watch(session: Session) -> None:
        if session.turn_faults:
            progress.close()
            printer(session)
        progress(session)

    with writing(plan.files.reserved), closing(progress):
        outcome = run_plan(plan, watch)
    emit(outcome.report.to_text())
    for path in outcome.files:
        tell(f"Wrote {path}")
    return exit_status(outcome.report.grade, args.fail_on)


def _run_many(args: argparse.Namespace, scenarios: list[Scenario], agent: AgentSpec) -> int:
    from roughtape._runner.sweep.runner import run_sweep
    from roughtape._runner.sweep.spec import Sweep

    if args.record_to:
        raise InvalidArgument(
            "--record-to and FINKY_RECORD_TO take one run. A sweep's recordings go to --out."
        )
    sweep = Sweep(
        scenarios=scenarios,
        agent=agent,
        out=args.out,
        seeds=seeds_from(args),
        repeats=args.repeats or 1,
        twin=args.twin,
        salt=salt_from(args),
        checks=checks_from(args),
        judge=judge_spec(args, agent),
        resume=args.resume,
        placebo_repeats=placebo_repeats_from(args),
    )
    if args.dry_run:
        return _dry_run(list(sweep.plans()))
    with writing(sweep.manifest.reserved(args.out)):
        return conclude(run_sweep(sweep, executor_from(args, agent, sweep.checks)), args.out, args)


def _dry_run(plans: list[Plan]) -> int:
    from roughtape._runner.episode.estimate import dry_run_text

    emit(dry_run_text(plans))
    return FINISHED
