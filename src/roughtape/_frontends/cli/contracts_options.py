"""`roughtape run contracts`, the one target that takes no agent."""

import argparse
from pathlib import Path

from roughtape._core.errors import InvalidArgument
from roughtape._frontends.cli.output import emit, tell
from roughtape._frontends.cli.scenario_options import refuse_owner_arguments
from roughtape._frontends.cli.status import FINISHED, GATE_FAILED

CONTRACTS = "contracts"
ABOUT_CONTRACTS = "frozen cases for roughtape's own tools; it takes no agent"


def add_contracts_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--output", type=Path, metavar="FILE", help="contracts only: also save the report here"
    )


def run_contracts(args: argparse.Namespace) -> int:
    import json

    from roughtape._frontends.contracts import runner
    from roughtape._runner.episode.files import write_file

    if args.agent:
        raise InvalidArgument(
            "contracts tests roughtape itself, and takes no --agent. Try `events`."
        )
    refuse_owner_arguments(args, CONTRACTS)
    if args.out != Path():
        raise InvalidArgument("contracts writes one file. Name it with --output, not --out.")
    report = runner.run_contracts()
    text = json.dumps(report, indent=2, sort_keys=True)
    emit(text)
    if args.output:
        write_file(args.output, f"{text}\n")
        tell(f"Wrote {args.output}")
    return GATE_FAILED if report["summary"]["failed"] else FINISHED
