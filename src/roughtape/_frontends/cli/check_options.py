"""`--check`, which adds a user's own checks to the card."""

import argparse

from roughtape._report.card.check_file import CheckFile, load_checks


def add_check_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--check",
        action="append",
        default=[],
        metavar="PATH.py:NAME",
        help="also grade with this function of your own (repeatable)",
    )


def checks_from(args: argparse.Namespace) -> tuple[CheckFile, ...]:
    return load_checks(args.check)
