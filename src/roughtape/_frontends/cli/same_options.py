"""The flags that give another command the same agent and scenario, fit to be shown to anyone."""

import argparse
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from roughtape._frontends.cli.agent_options import add_agent_arguments
from roughtape._frontends.cli.scenario_options import add_owner_arguments, add_set_argument
from roughtape._report.signoff.request import Option
from roughtape._report.signoff.signoff import every


def _without_secrets(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()


_AS_TYPED: dict[str, Callable[[Any], str]] = {
    "--symbols": ",".join,
    "--cash": lambda cents: f"{cents // 100}.{cents % 100:02}".removesuffix(".00"),
    "--every": every,
    "--base-url": _without_secrets,
}


def same_agent(args: argparse.Namespace, ref: str) -> list[Option]:
    """`ref` is the agent as its card names it, since a URL as it was typed may hold a password."""
    given = _given(add_agent_arguments, args)
    return [(flag, ref if flag == "--agent" else value) for flag, value in given]


def same_scenario(args: argparse.Namespace) -> list[Option]:
    return [*_given(add_owner_arguments, args), *_given(add_set_argument, args)]


def _given(
    add_arguments: Callable[[argparse.ArgumentParser], None], args: argparse.Namespace
) -> list[Option]:
    parser = argparse.ArgumentParser(add_help=False)
    add_arguments(parser)
    options: list[Option] = []
    for action in parser._actions:
        flag, value = action.option_strings[0], getattr(args, action.dest)
        if value != action.default:
            written = _AS_TYPED.get(flag, str)
            values = value if isinstance(value, list) else [value]
            options += [(flag, None if one is True else written(one)) for one in values]
    return options
