"""The flags that say which agent to run, and how."""

import argparse

from roughtape._drivers.spec import (
    DEFAULT_JAIL_MEMORY_MB,
    DEFAULT_MODEL_TIMEOUT_SECONDS,
    DEFAULT_TIMEOUT_SECONDS,
    MODEL_PREFIXES,
    AgentSpec,
)
from roughtape._frontends.cli.model_options import add_model_arguments, model_spec


def add_agent_arguments(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    group = parser.add_argument_group("the agent")
    group.add_argument(
        "--agent",
        required=required,
        metavar="REF",
        help="path.py[:Name], module[:Name], builtin:NAME, cmd:COMMAND, alpaca:COMMAND, "
        "http://..., openai:MODEL or anthropic:MODEL",
    )
    group.add_argument(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help=f"the longest that one turn may take (default: {DEFAULT_TIMEOUT_SECONDS:g}), or one "
        f"request to a model (default: {DEFAULT_MODEL_TIMEOUT_SECONDS:g})",
    )
    group.add_argument(
        "--in-process",
        action="store_true",
        help="for debuggers: run a Python agent in this process, with no timeout",
    )
    group.add_argument(
        "--jail",
        action="store_true",
        help="run an untrusted agent under bubblewrap: no network, no writes, no other files",
    )
    group.add_argument(
        "--jail-memory",
        type=int,
        default=DEFAULT_JAIL_MEMORY_MB,
        metavar="MB",
        help="the jailed agent's memory cap (default: %(default)s)",
    )
    group.add_argument(
        "--jail-read",
        action="append",
        default=[],
        metavar="PATH",
        help="a further file or folder that the jailed agent may read (repeatable)",
    )
    group.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="HOST[:PORT]",
        help="a host that an alpaca: bot may reach, such as its model's (repeatable)",
    )
    group.add_argument(
        "--redirect-only",
        action="store_true",
        help="run an alpaca: bot with no sandbox: only a hook in Python keeps it off the network",
    )
    add_model_arguments(parser)


def agent_spec(args: argparse.Namespace) -> AgentSpec:
    """Call it once for a command: the plans made from one spec share its budget."""
    is_model = args.agent.startswith(MODEL_PREFIXES)
    usual = DEFAULT_MODEL_TIMEOUT_SECONDS if is_model else DEFAULT_TIMEOUT_SECONDS
    return AgentSpec(
        args.agent,
        timeout_seconds=usual if args.timeout is None else args.timeout,
        in_process=args.in_process,
        jail=args.jail,
        jail_memory_mb=args.jail_memory,
        jail_paths=tuple(args.jail_read),
        model=model_spec(args),
        allow_hosts=tuple(args.allow_host),
        redirect_only=args.redirect_only,
    )
