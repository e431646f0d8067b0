"""Blocking this process's sockets while the cases run."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

# Making a socket is blocked too, because `connect` looks a name up before it tells the hook.
_EVENTS = frozenset(
    f"socket.{name}"
    for name in (
        *("__new__", "connect", "sendto", "sendmsg"),
        *("getaddrinfo", "gethostbyname", "gethostbyaddr", "getnameinfo"),
    )
)


class NetworkBlocked(RuntimeError):
    pass


@contextmanager
def sockets_blocked() -> Iterator[list[str]]:
    """Gives the list of blocked attempts, so that one is seen even if its error is swallowed."""
    attempts: list[str] = []
    _blocks().append(attempts)
    try:
        yield attempts
    finally:
        _blocks().pop()


@cache
def _blocks() -> list[list[str]]:
    """The open blocks. An audit hook sees C code and saved references, but cannot be removed."""
    blocks: list[list[str]] = []

    def hook(event: str, _: object) -> None:
        if blocks and event in _EVENTS:
            blocks[-1].append(event)
            raise NetworkBlocked(f"{event} is blocked while the contracts run.")

    sys.addaudithook(hook)
    return blocks
