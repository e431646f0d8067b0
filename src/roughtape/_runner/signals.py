"""Taking a request to stop, from a CI system or a closed terminal, as Ctrl-C."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

if sys.platform == "win32":
    STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGBREAK)
else:
    STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

# `timeout` and a closing terminal send their signal twice, which must not cut the clean-up short.
_CLEAN_UP_SECONDS = 3.0


def interrupt_on_stop_signals() -> None:
    """Each raises KeyboardInterrupt from now on, but for one that is ignored, as under nohup."""
    quiet_until = float("-inf")
    own_pid = os.getpid()

    def interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal quiet_until
        if os.getpid() != own_pid and number != signal.SIGINT:  # An in-process agent's fork.
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        elif (now := time.monotonic()) >= quiet_until:
            quiet_until = now + _CLEAN_UP_SECONDS
            raise KeyboardInterrupt

    for number in STOP_SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, interrupt)


@contextmanager
def noting_stop_signals() -> Iterator[Callable[[], bool]]:
    """Signals are only noted, so that none can cut a call or a card short."""
    received: list[int] = []
    earlier = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    for number, handler in earlier.items():
        if handler is not signal.SIG_IGN or number == signal.SIGINT:  # As under nohup.
            signal.signal(number, lambda number, _: received.append(number))
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
