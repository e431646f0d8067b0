"""Listening on this machine, and keeping web pages away.

A page in the user's browser can send requests to 127.0.0.1, and by DNS rebinding it can read the
replies. The browser then names the page's site in `Origin` or `Host`.
"""

import os
import re
import socket

from roughtape._core.errors import InvalidArgument

LOOPBACK = "127.0.0.1"

_OWN_HOST = r"(?:127\.0\.0\.1|localhost)(?::[0-9]{1,5})?"


def listen(port: int) -> socket.socket:
    """Port 0 takes any free port."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as cause:
        reason = os.strerror(cause.errno or 0) if isinstance(cause, OSError) else "it is no port"
        raise InvalidArgument(
            f"Cannot listen on port {port}: {reason}. Choose another with --port."
        ) from None
    # Otherwise each reply's body waits 40 ms for the client to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def foreign_request(host: str | None, origin: str | None) -> tuple[int, str] | None:
    """The HTTP status and message that refuse these headers, or None if they are this machine's."""
    if not re.fullmatch(_OWN_HOST, host or "", re.IGNORECASE):
        return 421, f"Invalid Host header: use {LOOPBACK} or localhost"
    if origin and not re.fullmatch(f"http://{_OWN_HOST}", origin, re.IGNORECASE):
        return 403, "Invalid Origin header: only a page on this machine may call this server"
    return None
