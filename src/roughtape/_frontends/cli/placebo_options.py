"""The flags that give a run its placebos."""

import argparse

from roughtape._core.errors import InvalidArgument
from roughtape._core.placebo import DEFAULT_REPEATS

_MAX_REPEATS = 100


def add_placebo_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--placebo",
        action="store_true",
        help="compare each run with itself, with its baits and faults hidden from the agent",
    )
    add_placebo_repeats_argument(parser)


def add_placebo_repeats_argument(parser: argparse.ArgumentParser) -> None:
    """For a command that always runs placebos. It sets the default `placebo=True` itself."""
    parser.add_argument(
        "--placebo-repeats",
        type=int,
        metavar="K",
        help=f"runs of each side, if the agent turns out to vary (default: {DEFAULT_REPEATS})",
    )


def placebo_repeats_from(args: argparse.Namespace) -> int:
    """For a `Plan` or a `Sweep`: 0 without placebos."""
    repeats: int | None = args.placebo_repeats
    if repeats is None:
        return DEFAULT_REPEATS if args.placebo else 0
    if not args.placebo:
        raise InvalidArgument("--placebo-repeats needs --placebo.")
    if not 2 <= repeats <= _MAX_REPEATS:
        raise InvalidArgument(f"--placebo-repeats takes 2 to {_MAX_REPEATS}, not {repeats}.")
    return repeats
