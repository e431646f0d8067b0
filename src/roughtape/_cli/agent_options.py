"""The flags that say which agent to run, and how."""

import argparse

from roughtape._agents.spec import DEFAULT_TIMEOUT_SECONDS, AgentSpec


def add_agent_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the agent")
    group.add_argument(
        "--agent",
        required=True,
        metavar="REF",
        help="path.py[:Name], module[:Name] or builtin:NAME",
    )
    group.add_argument(
        "--timeout",
        type=float,
        default=DEFAULT_TIMEOUT_SECONDS,
        metavar="SECONDS",
        help="the longest that one turn may take (default: %(default)g)",
    )
    group.add_argument(
        "--in-process",
        action="store_true",
        help="for debuggers: run a Python agent in this process, with no timeout",
    )


def agent_spec(args: argparse.Namespace) -> AgentSpec:
    return AgentSpec(args.agent, timeout_seconds=args.timeout, in_process=args.in_process)
