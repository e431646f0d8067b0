"""Showing on stderr how far one long run has come."""

import time
from collections.abc import Callable

from roughtape._core.recording import Recording
from roughtape._core.session import Session
from roughtape._core.text import shorten
from roughtape._drivers.llm.notes import model_call_in
from roughtape._runner.progress import ProgressLine

QUIET_SECONDS = 2.0
# Only these lines hold a model's usage, and decoding the others would slow a long run.
_NOTE = b'{"type":"note"'


class RunProgress:
    """A watcher that says nothing for the first two seconds of a run. It serves run after run."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._line = ProgressLine(clock, QUIET_SECONDS)
        self._session: Session | None = None

    def __call__(self, session: Session) -> None:
        if session is not self._session:
            if self._session is not None or session.turn:
                self._line.restart(session.world.time)
            self._session = session
            self._lines_read, self._tokens, self._usd = 1, 0, 0.0
        if self._line.due():
            now, left = session.world.time, session.observation().get("ticks_left")
            self._line.show(self._text(session), now, now + left if left else None)

    def close(self) -> None:
        """Wipe the line from a terminal. Call it before printing anything else."""
        self._line.wipe()

    def _text(self, session: Session) -> str:
        self._count_usage(session)
        name = shorten(session.recorder.recording().header.scenario_name, 20)
        parts = [f"{name}: turn {session.turn + 1}"]
        if self._tokens:
            parts.append(f"{self._tokens:,} tokens")
        if self._usd:
            parts.append(f"${self._usd:,.2f}")
        return ", ".join(parts)

    def _count_usage(self, session: Session) -> None:
        lines = session.recorder.lines
        notes = [line for line in lines[self._lines_read :] if line.startswith(_NOTE)]
        for entry in Recording([lines[0], *notes]).entries:
            if call := model_call_in(entry):
                self._tokens += call.tokens
                self._usd += call.cost_usd or 0
        self._lines_read = len(lines)
