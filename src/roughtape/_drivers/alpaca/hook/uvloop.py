"""Stands in for uvloop, whose timers are in C and would keep real time."""

import asyncio
from collections.abc import Coroutine
from typing import Any

__version__ = "0.21.0"
Loop = new_event_loop = asyncio.SelectorEventLoop


def install() -> None:
    """The standard loop is already in place."""


def run(main: Coroutine[Any, Any, Any], *, debug: bool | None = None, **_: object) -> Any:
    return asyncio.run(main, debug=debug)


def __getattr__(name: str) -> object:
    if name != "EventLoopPolicy":
        raise AttributeError(name)
    return asyncio.DefaultEventLoopPolicy
