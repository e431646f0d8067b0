"""Showing on stderr how far a sweep has come."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress

from roughtape._runner.episode.progress import duration_text

# In a terminal one line is rewritten. In a log each report is a line, so they are rarer.
_TERMINAL_SECONDS = 0.2
_LOG_SECONDS = 10.0


class SweepProgress:
    def __init__(self, total: int, clock: Callable[[], float] = time.monotonic) -> None:
        self.total = total
        self.done = 0
        self._not_passed = 0
        self._clock = clock
        self._terminal = sys.stderr.isatty()
        self._width = 0
        self.restart_clock()

    def restart_clock(self) -> None:
        """Judge the time left by the runs from here on, since those resumed took none."""
        self._since = self._clock(), self.done
        self._due = self._since[0] + (_TERMINAL_SECONDS if self._terminal else _LOG_SECONDS)

    def count(self, *, passed: bool) -> None:
        self.done += 1
        self._not_passed += not passed

    def tick(self) -> None:
        now = self._clock()
        if now < self._due:
            return
        self._due = now + (_TERMINAL_SECONDS if self._terminal else _LOG_SECONDS)
        line = self._line()
        if (timed := self.done - self._since[1]) and self.done < self.total:
            left = (now - self._since[0]) / timed * (self.total - self.done)
            line += f", about {duration_text(left)} left"
        self._write(f"{line:<{self._width}}\r" if self._terminal else f"{line}\n")
        self._width = len(line) if self._terminal else 0

    def wipe(self) -> None:
        """Clear the terminal's line, before anything else is printed."""
        if self._width:
            self._write(" " * self._width + "\r")
            self._width = 0

    def close(self) -> None:
        self.wipe()
        self._write(f"{self._line()}.\n")

    def _line(self) -> str:
        return f"{self.done:,}/{self.total:,} runs, {self._not_passed:,} not passed"

    def _write(self, text: str) -> None:
        with suppress(OSError):  # A closed terminal must not cost the sweep.
            sys.stderr.write(text)
            sys.stderr.flush()
