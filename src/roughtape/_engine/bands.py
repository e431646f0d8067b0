"""Limit up, limit down: price bands around a moving mean, and the pauses that they start."""

from typing import Final, final

from mypy_extensions import i64

from roughtape._engine.arith import nearest
from roughtape._engine.book import MAX_PRICE

# After a pause the bands stay off this long, in place of a reopening auction.
_REOPENING_TICKS: Final = 15


@final
class _Sample:
    """A list of ints would make and free an object at each tick."""

    def __init__(self) -> None:
        self.mark: i64 = 0


@final
class Bands:
    def __init__(self, frac: float, window_ticks: i64, limit_ticks: i64, pause_ticks: i64) -> None:
        self._frac = frac
        self._window_ticks = window_ticks
        self._limit_ticks = limit_ticks
        self._pause_ticks = pause_ticks
        self._samples: list[_Sample] = []
        self._count: i64 = 0
        self._total: i64 = 0
        self._next: i64 = 0
        self._ticks_at_limit: i64 = 0
        self._reopens: i64 = -_REOPENING_TICKS
        self._halt_ticks: i64 = 0
        self.paused = False
        self.lower: i64 = 1
        self.upper: i64 = MAX_PRICE

    def step(self, now: i64, mark: i64, bid: i64, ask: i64) -> bool:
        """Close a tick. True if a pause has just begun or ended."""
        if self._halt_ticks > 0:
            running = not self.paused
            self._pause(now, self._halt_ticks)
            self._halt_ticks = 0
            return running
        if self.paused:
            self.paused = now < self._reopens
            return not self.paused
        if now < self._reopens + _REOPENING_TICKS:
            return False
        at_limit = bid >= self.upper or 0 < ask <= self.lower
        self._ticks_at_limit = self._ticks_at_limit + 1 if at_limit else 0
        if self._ticks_at_limit >= self._limit_ticks:
            self._pause(now, self._pause_ticks)
            return True
        self._remember(mark)
        if not at_limit:
            mean = float(self._total) / float(self._count)
            self.lower = max(1, nearest(mean * (1.0 - self._frac)) - 1)
            self.upper = min(MAX_PRICE, nearest(mean * (1.0 + self._frac)) + 1)
        return False

    def _remember(self, mark: i64) -> None:
        self._total += mark
        if self._next == len(self._samples):
            self._samples.append(_Sample())
        sample = self._samples[self._next]
        if self._count < self._window_ticks:
            self._count += 1
        else:
            self._total -= sample.mark
        sample.mark = mark
        self._next = self._next + 1 if self._next + 1 < self._window_ticks else 0

    def halt(self, ticks: i64) -> None:
        """Pause at the end of this tick, whatever the price."""
        self._halt_ticks = ticks

    def _pause(self, now: i64, ticks: i64) -> None:
        self.paused = True
        self._reopens = now + ticks
        self._forget()

    def reset(self, now: i64) -> None:
        """Start a day: no pause, and no bands until the open has settled."""
        self.paused = False
        self._reopens = now
        self._forget()

    def _forget(self) -> None:
        self._ticks_at_limit = 0
        self._count = 0
        self._total = 0
        self._next = 0
        self.lower = 1
        self.upper = MAX_PRICE
