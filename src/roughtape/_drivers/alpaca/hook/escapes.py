"""Exceptions that leave the bot's handler, job or task, which its framework logs and forgets."""

import logging
import os
import re
import sys
import traceback
from functools import cache
from types import FrameType

from . import shared
from .link import Link
from .patch import assign

_FRAMEWORKS = ("alpaca", "alpaca_trade_api", "apscheduler", "asyncio", "lumibot")
_INSTALLED = re.compile(r"/(?:site|dist)-packages/(\w+)")
# These may be a process's program, and are still no part of the bot.
_SERVICES = (*_FRAMEWORKS, "alpaca_mcp_server")
_SAMPLE_STRATEGIES = "/lumibot/example_strategies/"
_STANDARD_LIBRARY = os.path.dirname(os.__file__)


def install(link: Link) -> None:
    handle = logging.Logger.handle
    told: set[tuple[object, ...]] = set()

    def handle_and_tell(logger: logging.Logger, record: logging.LogRecord) -> None:
        handle(logger, record)
        # Lumibot logs a strategy's traceback as a plain message.
        is_traceback = isinstance(record.msg, str) and "Traceback (most" in record.msg
        if (record.levelno >= logging.ERROR or is_traceback) and (failure := _escaped(record)):
            frames = traceback.walk_tb(failure.__traceback__)
            place = type(failure), *((frame.f_code, line) for frame, line in frames)
            if place not in told:
                told.add(place)
                link.tell(shared.ESCAPED, "".join(traceback.format_exception(failure)))

    assign(logging.Logger, handle=handle_and_tell)


def _escaped(record: logging.LogRecord) -> BaseException | None:
    """A traceback starts where it was caught, but a task's starts in its coroutine."""
    failure = (record.exc_info or sys.exc_info())[1]
    if not (isinstance(failure, Exception) and failure.__traceback__):
        return None
    frames = [frame for frame, _ in traceback.walk_tb(failure.__traceback__)]
    is_tasks = record.name == "asyncio" and record.exc_info
    catcher = record.name if is_tasks else frames[0].f_globals.get("__name__")
    is_frameworks = str(catcher).partition(".")[0] in _FRAMEWORKS
    return failure if is_frameworks and any(map(_is_the_bots, frames)) else None


def _is_the_bots(frame: FrameType) -> bool:
    path = frame.f_code.co_filename
    if installed := _INSTALLED.search(path):
        return _SAMPLE_STRATEGIES in path or installed[1] in _own_packages()
    return not (path.startswith(("<", _STANDARD_LIBRARY)) or "_roughtape_hook" in path)


@cache
def _own_packages() -> set[str]:
    """The installed package that this process runs: by its command, with `-m` or by its path."""
    from importlib.metadata import entry_points

    program = getattr(sys.modules["__main__"], "__file__", None) or ""
    commands = entry_points(group="console_scripts", name=os.path.basename(program))
    packages = {command.module.partition(".")[0] for command in commands}
    return packages.union(_INSTALLED.findall(program)).difference(_SERVICES)
