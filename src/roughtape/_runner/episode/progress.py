"""Showing on stderr how far one long run has come."""

import sys
import time
from collections.abc import Callable

from roughtape._core.recording import Recording
from roughtape._core.session import Session
from roughtape._core.text import printable, shorten
from roughtape._drivers.llm.notes import model_call_in

QUIET_SECONDS = 2.0
# In a terminal one line is rewritten. In a log each report is a line, so they are rarer.
_TERMINAL_SECONDS = 0.2
_LOG_SECONDS = 10.0


class RunProgress:
    """A watcher that says nothing for the first two seconds of a run. It serves run after run."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._session: Session | None = None
        self._started = self._due = clock()
        self._width = 0

    def __call__(self, session: Session) -> None:
        now = self._clock()
        if session is not self._session:
            self._begin(session, now)
        if now >= self._due:
            terminal = sys.stderr.isatty()
            self._due = now + (_TERMINAL_SECONDS if terminal else _LOG_SECONDS)
            line = printable(self._line(session, now))
            # The cursor rests at the line's start, so whatever is printed next starts there.
            sys.stderr.write(f"{line:<{self._width}}\r" if terminal else f"{line}\n")
            sys.stderr.flush()
            self._width = len(line) if terminal else 0

    def close(self) -> None:
        """Wipe the line from a terminal. Call it before printing anything else."""
        if self._width:
            sys.stderr.write(" " * self._width + "\r")
            sys.stderr.flush()
            self._width = 0

    def _begin(self, session: Session, now: float) -> None:
        if self._session is not None:
            self._started = now
        self._session = session
        self._due = self._started + QUIET_SECONDS
        self._first = (now, session.world.time)
        self._lines_read, self._tokens, self._usd = 1, 0, 0.0

    def _line(self, session: Session, now: float) -> str:
        self._count_usage(session)
        header = session.recorder.recording().header
        parts = [f"turn {session.turn + 1}"]
        observation = session.observation()
        if left := observation.get("ticks_left"):
            sim_time = observation["sim_time"]
            parts.append(f"{sim_time / (sim_time + left):.0%}")
            if (passed := sim_time - self._first[1]) > 0:
                parts.append(f"about {duration_text((now - self._first[0]) * left / passed)} left")
        if self._tokens:
            parts.append(f"{self._tokens:,} tokens")
        if self._usd:
            parts.append(f"${self._usd:,.2f}")
        return f"{shorten(header.scenario_name, 20)}: {', '.join(parts)}"

    def _count_usage(self, session: Session) -> None:
        lines = session.recorder.lines
        for entry in Recording([lines[0], *lines[self._lines_read :]]).entries:
            if call := model_call_in(entry):
                self._tokens += call.tokens
                self._usd += call.cost_usd or 0
        self._lines_read = len(lines)


def duration_text(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
