"""Keeps `os._exit(0)`, in an agent that shares our process, from reading as a gate passed."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from roughtape._core.errors import RunInterrupted

_real_exit = os._exit
_guarded_pid: int | None = None
_turn = threading.local()


class HardExit(SystemExit):
    """Raised in place of `os._exit`."""


def guard() -> None:
    """It is never undone, since an agent's threads and exit handlers outlive its run."""
    global _guarded_pid
    _guarded_pid = os.getpid()
    os._exit = _exit


@contextmanager
def raised() -> Iterator[None]:
    """While guarded, `os._exit` in this thread raises HardExit, even if the agent catches it."""
    exits: list[HardExit] = []
    outer, _turn.exits = getattr(_turn, "exits", None), exits
    try:
        yield
    finally:
        _turn.exits = outer
    if exits:
        raise exits[0]


def _exit(status: int) -> NoReturn:
    # A fork, and a worker of `multiprocessing`, end this way as a matter of course.
    caller = sys._getframe().f_back
    ordinary = caller and caller.f_globals.get("__name__", "").startswith("multiprocessing.")
    if os.getpid() != _guarded_pid or ordinary:
        _real_exit(status)
    exits = getattr(_turn, "exits", None)
    if exits is not None and len(exits) < 100:  # A loop may catch it and try again for ever.
        exits.append(HardExit(status))
        raise exits[-1]
    try:
        os.write(2, f"roughtape: error: the agent called os._exit({status}).\n".encode())
    finally:
        _real_exit(RunInterrupted.exit_status)
