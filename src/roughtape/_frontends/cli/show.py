"""Print a scenario's TOML, with every setting filled in, to copy and edit."""

import argparse
import sys

from roughtape._frontends.cli.output import emit
from roughtape._frontends.cli.scenario_options import add_override_arguments, overrides_from
from roughtape._frontends.cli.status import FINISHED
from roughtape._runner.catalog.catalog import load_scenario


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scenario", metavar="SCENARIO", help="a scenario's name or file")
    add_override_arguments(parser)


def run(args: argparse.Namespace) -> int:

    toml = load_scenario(args.scenario, overrides=overrides_from(args)).to_toml()
    emit("".join(map(_spell, toml)))
    return FINISHED


def _spell(char: str) -> str:
    """What the output cannot carry goes in TOML's own escapes, so that it loads again."""
    unicode_output = (sys.stdout.encoding or "").lower().startswith("utf")
    if char < "\x7f" or (unicode_output and char.isprintable()):
        return char
    return f"\\U{ord(char):08x}"
