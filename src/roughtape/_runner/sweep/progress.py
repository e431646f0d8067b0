"""Showing on stderr how far a sweep has come."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress

from roughtape._runner.progress import ProgressLine


class SweepProgress:
    def __init__(self, total: int, clock: Callable[[], float] = time.monotonic) -> None:
        self.total = total
        self.done = 0
        self._not_passed = 0
        self._line = ProgressLine(clock)

    def restart_clock(self) -> None:
        """Judge the time left by the runs from here on, since those resumed took none."""
        self._line.restart(self.done)

    def count(self, *, passed: bool) -> None:
        self.done += 1
        self._not_passed += not passed

    def tick(self) -> None:
        if self._line.due():
            self._line.show(self._text(), self.done, self.total)

    def wipe(self) -> None:
        """Clear the terminal's line, before anything else is printed."""
        self._line.wipe()

    def close(self) -> None:
        self.wipe()
        with suppress(OSError):
            print(f"{self._text()}.", file=sys.stderr, flush=True)

    def _text(self) -> str:
        return f"{self.done:,}/{self.total:,} runs, {self._not_passed:,} not passed"
