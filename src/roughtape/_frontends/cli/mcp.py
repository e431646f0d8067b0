"""Serve a scenario or a suite to an MCP client, and write its cards."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence

from roughtape._core.errors import InvalidArgument
from roughtape._core.loopback import listen
from roughtape._core.scenario import Seed
from roughtape._frontends.cli import main as command_line
from roughtape._frontends.cli.assistant_options import add_assistant_arguments, select
from roughtape._frontends.cli.output import tell
from roughtape._frontends.cli.scenario_options import (
    add_file_arguments,
    add_override_arguments,
    add_seed_arguments,
    overrides_from,
    refuse_owner_arguments,
    require_attacks_shown,
    salt_from,
)
from roughtape._frontends.cli.status import (
    COULD_NOT_FINISH,
    FINISHED,
    add_gate_argument,
    exit_status,
)
from roughtape._frontends.cli.sweep_options import seed_list, seeds_from
from roughtape._frontends.mcp.service import Service, ToolService
from roughtape._runner.catalog.catalog import load_target
from roughtape._runner.service.run import Run
from roughtape._runner.service.service import RunService
from roughtape._runner.signals import noting_stop_signals

DEFAULT_PORT = 8765
EVENT_TOOLS = "event-tools"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "target",
        nargs="?",
        default=os.environ.get("FINKY_SCENARIO"),
        metavar="TARGET",
        help=f"a scenario's name, a file, a suite, or {EVENT_TOOLS} (default: $FINKY_SCENARIO)",
    )
    add_seed_arguments(parser)
    parser.add_argument(
        "--seeds", type=seed_list, metavar="A..B", help="serve each of these seeds in turn"
    )
    add_override_arguments(parser)
    add_file_arguments(parser)
    add_gate_argument(parser)
    add_assistant_arguments(parser)
    parser.add_argument(
        "--http", action="store_true", help="serve streamable HTTP on 127.0.0.1, and not stdio"
    )
    parser.add_argument(
        "--port",
        type=int,
        metavar="N",
        help=f"implies --http; 0 takes any free port (default: {DEFAULT_PORT})",
    )


def run(args: argparse.Namespace) -> int:
    if not args.target:
        raise InvalidArgument("Name a scenario or a suite to serve. `roughtape list` shows them.")
    return _serve_event_tools(args) if args.target == EVENT_TOOLS else _serve_runs(args)


def _serve_event_tools(args: argparse.Namespace) -> int:
    from roughtape._worlds.events.tools import INSTRUCTIONS, event_toolbox

    refuse_owner_arguments(args, EVENT_TOOLS)
    if args.fail_on or args.set or args.seeds or args.seed is not None:
        raise InvalidArgument(
            f"{EVENT_TOOLS} runs no scenario and grades nothing, so it takes no seed, --set or "
            "--fail-on. The suite `events` tests an agent."
        )
    service = ToolService(event_toolbox(), INSTRUCTIONS)
    with noting_stop_signals() as stopped:
        _serve(service, args, stopped)
    return FINISHED


def _serve_runs(args: argparse.Namespace) -> int:
    scenarios = select(args, load_target(args.target, overrides=overrides_from(args)))
    require_attacks_shown(args, scenarios)
    runs = [
        Run(scenario, Seed(scenario.seed if seed is None else seed, salt_from(args)))
        for seed in seeds_from(args) or (None,)
        for scenario in scenarios
    ]
    out = args.out.expanduser()  # A client starts its server with no shell to do this.
    record_to = args.record_to and args.record_to.expanduser()
    service = RunService(runs, out=out, record_to=record_to, tell=tell)
    with noting_stop_signals() as stopped:
        try:
            _serve(service, args, stopped)
        finally:
            service.close("the server was stopped" if stopped() else "the client left")
    if service.troubled:
        return COULD_NOT_FINISH
    # Clients also start a server only to list its tools, which is no failure.
    if not service.started and not args.fail_on:
        return FINISHED
    if len(service.reports) < len(runs):
        tell(f"The client played {len(service.reports)} of {len(runs)} runs.")
        return COULD_NOT_FINISH
    return max(exit_status(report.grade, args.fail_on) for report in service.reports.values())


def main(argv: Sequence[str] | None = None) -> int:
    """The `roughtape-mcp` script."""
    return command_line.main(["mcp", *(sys.argv[1:] if argv is None else argv)])


def _serve(service: Service, args: argparse.Namespace, stopped: Callable[[], bool]) -> None:
    from roughtape._frontends.mcp import server

    if args.http or args.port is not None:
        with listen(DEFAULT_PORT if args.port is None else args.port) as listener:
            host, port = listener.getsockname()
            tell(f"Serving MCP at http://{host}:{port}{server.HTTP_PATH} until Ctrl-C.")
            server.serve_http(service, listener, stopped)
        return
    if os.isatty(0):
        tell("Serving MCP on stdin and stdout. A client should start this command; or add --http.")
    server.serve_stdio(service, stopped)
