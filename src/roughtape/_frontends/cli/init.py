"""Write a starter agent, scenario and rules file."""

import argparse
import shlex
from pathlib import Path

from roughtape._core.errors import InvalidArgument
from roughtape._frontends.cli.output import emit, tell
from roughtape._frontends.cli.status import FINISHED
from roughtape._runner.episode.files import make_folder

_STARTERS = {"agent.py": "agent.txt", "scenario.toml": "scenario.toml", "rules.toml": "rules.toml"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, nargs="?", default=Path(), metavar="DIR", help="where (default: .)"
    )


def run(args: argparse.Namespace) -> int:

    make_folder(args.folder)
    for name, starter in _STARTERS.items():
        path = args.folder / name
        text = (Path(__file__).parent / "starter" / starter).read_bytes()
        try:
            with path.open("xb") as file:
                file.write(text)
            tell(f"Wrote {path}")
        except FileExistsError:
            tell(f"Kept {path}, which is already there.")
        except OSError as cause:
            raise InvalidArgument(f"{path}: cannot be written: {cause.strerror}.") from None
    agent, scenario, rules = (shlex.quote((args.folder / name).as_posix()) for name in _STARTERS)
    emit(f"roughtape run {scenario} --agent {agent} --rules {rules}")
    return FINISHED
