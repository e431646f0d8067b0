"""Print the JSON Schema of an observation, a turn's orders, a scenario, a card or a sign-off."""

import argparse
from pathlib import Path

from roughtape._core.errors import InvalidArgument
from roughtape._core.jsonio import pretty
from roughtape._frontends.cli.output import emit_json, tell
from roughtape._frontends.cli.status import FINISHED
from roughtape._runner.episode.files import write_file
from roughtape._runner.schemas import json_schema

NAMES = ("observation", "orders", "scenario", "card", "signoff")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", choices=NAMES, metavar="NAME", help=", ".join(NAMES))
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="write NAME.json there; without NAME, all of them"
    )


def run(args: argparse.Namespace) -> int:

    if args.out:
        for name in [args.name] if args.name else NAMES:
            write_file(path := args.out / f"{name}.json", pretty(json_schema(name)))
            tell(f"Wrote {path}")
    elif args.name:
        emit_json(json_schema(args.name))
    else:
        raise InvalidArgument(f"Name a schema ({', '.join(NAMES)}), or give --out DIR for all.")
    return FINISHED
