"""The entry point: finds the command, and turns errors into messages and exit statuses."""

import argparse
import atexit
import gc
import os
import re
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import NoReturn

from roughtape._core.errors import InvalidArgument, RoughtapeError, suggest
from roughtape._core.text import shorten
from roughtape._core.version import VERSION
from roughtape._frontends.cli.output import emit, tell
from roughtape._frontends.cli.status import BAD_INPUT, COULD_NOT_FINISH


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InvalidArgument(f"{message.rstrip('.')}. See `{self.prog} --help`.")


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        _own_the_process()
    try:
        return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except RoughtapeError as error:
        tell(f"roughtape: error: {error}")
        return error.exit_status
    except KeyboardInterrupt as interrupt:
        tell(" ".join(["roughtape: interrupted.", *getattr(interrupt, "__notes__", ())]))
        return COULD_NOT_FINISH
    except MemoryError:
        tell("roughtape: error: out of memory. Use a smaller file, a shorter run or fewer --jobs.")
        return COULD_NOT_FINISH
    except Exception:
        import traceback

        # Python's own status for this is 1, which would read as a gate that failed.
        tell(f"{traceback.format_exc()}roughtape: this is a bug in roughtape.")
        return COULD_NOT_FINISH


def _own_the_process() -> None:
    # A run makes many objects and few cycles, so looking for cycles is wasted time.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    warnings.showwarning = lambda message, *_, **__: tell(f"roughtape: warning: {message}")


def _dispatch(argv: list[str]) -> int:
    parser = _Parser(
        prog="roughtape",
        description="Crash-test trading agents before they get money.",
        epilog="Start with `roughtape init`. "
        "Exit status: 0 finished, 1 a gate failed, 2 bad input, 3 could not finish.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="store_true", help="show the version and the engine")
    subparsers = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND")
    commands = _commands(argv[:1]) or _commands(None)
    if argv and not argv[0].startswith("-") and argv[0] not in commands:
        raise InvalidArgument(f'There is no command "{argv[0]}".{suggest(argv[0], commands)}')
    for name, module in commands.items():
        summary = (module.__doc__ or "").partition("\n")[0]
        module.add_arguments(
            subparsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        )
    args, unknown = parser.parse_known_args(argv)
    if unknown:
        _refuse(unknown, subparsers.choices.get(args.command, parser))
    if args.version:
        emit(f"roughtape {VERSION} ({_engine()} engine)")
        return 0
    if args.command is None:
        tell(parser.format_help())
        return BAD_INPUT
    status: int = commands[args.command].run(args)
    return status


def _refuse(unknown: list[str], parser: argparse.ArgumentParser) -> NoReturn:
    from difflib import get_close_matches

    flags = re.findall(r"--[\w-]+", parser.format_usage())
    near = get_close_matches(unknown[0].partition("=")[0][:100], flags, n=1, cutoff=0.75)
    hint = f" Did you mean {near[0]}?" if near else ""
    words = shorten(" ".join(unknown), 200)
    raise InvalidArgument(f"unrecognized arguments: {words}.{hint} See `{parser.prog} --help`.")


def _commands(only: list[str] | None) -> dict[str, ModuleType]:
    files = sorted(os.listdir(os.path.dirname(__file__)))
    names = [file[:-3] for file in files if file.endswith(".py") and not file.startswith("_")]
    modules = {
        n: import_module(f"roughtape._frontends.cli.{n}")
        for n in names
        if only is None or n in only
    }
    return {
        name: module
        for name, module in modules.items()
        if hasattr(module, "add_arguments") and hasattr(module, "run")
    }


def _engine() -> str:
    file = import_module("roughtape._engine.book").__file__ or ""
    return "interpreted" if file.endswith(".py") else "compiled"
