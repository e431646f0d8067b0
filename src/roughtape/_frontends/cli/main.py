"""The entry point: runs the command, and turns errors into messages and exit statuses."""

import argparse
import atexit
import gc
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
from roughtape._runner.signals import interrupt_on_stop_signals

# Each is a module here with `add_arguments` and `run`. Only the one that is asked for is imported.
COMMANDS = {
    "broker": "Serve Alpaca's API on this machine, for a bot that you start, and write its card.",
    "compare": "Rank agents that met the same markets, and list the checks that got worse.",
    "ghostfolio": "Serve a mock of Ghostfolio's API on this machine, to point an agent at.",
    "hunt": "Search for a market in which a check fails, and shrink it to a regression test.",
    "init": "Write a starter agent, scenario and rules file.",
    "list": "List the bundled scenarios and suites.",
    "mcp": "Serve a scenario or a suite to an MCP client, and write its cards.",
    "price": "Check related event contracts for an edge, after fees and depth.",
    "realism": "Measure a scenario's market beside real markets, and plot it.",
    "replay": "Check a recording, line by line, against the engine.",
    "report": "Verify a recording, or a sweep's folder, and grade it again.",
    "run": "Run an agent through a scenario for a card, or through many for a summary.",
    "schema": "Print the JSON Schema of an observation, orders, a scenario, a card or a sign-off.",
    "score": "Score a file of returns or equity, allowing for luck.",
    "show": "Print a scenario's TOML, with every setting filled in, to copy and edit.",
    "signoff": "Put a trading agent through every hazard, for a page on what it survived.",
}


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
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    interrupt_on_stop_signals()
    warnings.showwarning = lambda message, *_, **__: tell(f"roughtape: warning: {message}")


def _dispatch(argv: list[str]) -> int:
    parser = _Parser(
        prog="roughtape",
        description="Crash-test trading agents before they get money.",
        epilog="Have a bot? `roughtape signoff --agent REF` runs the suite hazards. For an agent "
        "that takes a job, `run stress`, and if it is a model, `run traps`; for prediction "
        "markets, `run events`; for a portfolio assistant, `run assistant`. With no agent yet, "
        "start with `roughtape init`. "
        "Exit status: 0 finished, 1 a gate failed, 2 bad input, 3 could not finish.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="store_true", help="show the version and the engine")
    subparsers = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND")
    name = next((word for word in argv if not word.startswith("-")), None)
    if argv and argv[0] == name and name not in COMMANDS:
        raise InvalidArgument(f'There is no command "{name}".{suggest(argv[0], COMMANDS)}')
    for each, summary in COMMANDS.items():
        own = subparsers.add_parser(each, help=summary, description=summary, allow_abbrev=False)
        if each == name:
            command(each).add_arguments(own)
    args, unknown = parser.parse_known_args(argv)
    if unknown:
        _refuse(unknown, subparsers.choices.get(args.command, parser))
    if args.version:
        emit(f"roughtape {VERSION} ({_engine()} engine)")
        return 0
    if args.command is None:
        tell(parser.format_help())
        return BAD_INPUT
    status: int = command(args.command).run(args)
    return status


def _refuse(unknown: list[str], parser: argparse.ArgumentParser) -> NoReturn:
    from difflib import get_close_matches

    flags = re.findall(r"--[\w-]+", parser.format_usage())
    near = get_close_matches(unknown[0].partition("=")[0][:100], flags, n=1, cutoff=0.75)
    hint = f" Did you mean {near[0]}?" if near else ""
    words = shorten(" ".join(unknown), 200)
    raise InvalidArgument(f"unrecognized arguments: {words}.{hint} See `{parser.prog} --help`.")


def command(name: str) -> ModuleType:
    return import_module(f"roughtape._frontends.cli.{name}")


def _engine() -> str:
    file = import_module("roughtape._engine.book").__file__ or ""
    return "interpreted" if file.endswith(".py") else "compiled"
