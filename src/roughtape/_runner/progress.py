"""A progress line on stderr: a bar in a terminal, and an occasional line in a log."""

import shutil
import sys
from collections.abc import Callable
from contextlib import suppress

from roughtape._core.text import printable

_TERMINAL_SECONDS = 0.2
_LOG_SECONDS = 10.0
_BAR = "{desc} {percentage:3.0f}%|{bar}| {remaining} left"
_LOG_LINE = "{desc}, {percentage:.0f}%, {remaining} left"


class ProgressLine:
    """tqdm draws it, and is imported only by a command that lasts long enough to show it."""

    def __init__(self, clock: Callable[[], float], quiet_seconds: float | None = None) -> None:
        self._clock = clock
        self._terminal = sys.stderr.isatty()
        self._interval = _TERMINAL_SECONDS if self._terminal else _LOG_SECONDS
        self._rewrite: Callable[[str], None] | None = None
        self._quiet_seconds = quiet_seconds or self._interval
        self.restart(0)

    def restart(self, done: int) -> None:
        """Judge the time left by the work that follows the first `done` units."""
        self._since, self._initial = self._clock(), done
        self._due = self._since + self._quiet_seconds

    def due(self) -> bool:
        self._now = self._clock()
        return self._now >= self._due

    def show(self, text: str, done: int, total: int | None) -> None:
        """Call it when `due`."""
        from tqdm import tqdm

        self._due = self._now + self._interval
        line = tqdm.format_meter(
            done,
            total or 0,
            self._now - self._since,
            ncols=shutil.get_terminal_size().columns - 1 if self._terminal else None,
            prefix=printable(text),
            ascii=True,
            bar_format=(_BAR if self._terminal else _LOG_LINE) if total else "{desc}",
            initial=self._initial,
        )
        with suppress(OSError):  # A closed terminal must not cost the run.
            if self._terminal:
                self._rewrite = self._rewrite or tqdm.status_printer(sys.stderr)
                self._rewrite(line)
            # In a terminal the cursor rests at the line's start, where other output then begins.
            print(end="\r" if self._terminal else f"{line}\n", file=sys.stderr, flush=True)

    def wipe(self) -> None:
        """Clear the terminal's line, before anything else is printed."""
        rewrite, self._rewrite = self._rewrite, None
        if rewrite:
            with suppress(OSError):
                rewrite("")
                print(end="\r", file=sys.stderr, flush=True)
