"""Minute bars: drawing them between a known open and close, and merging them into longer bars.

A tape is a flat list with eight numbers for each bar: the time of its end, its open, high, low and
close in cents, its volume, its count of trades, and their mean price by volume.
"""

from math import sqrt
from typing import Final, final

from mypy_extensions import i64

from roughtape._engine.arith import exp, ln, nearest
from roughtape._engine.streams import Stream

FIELDS: Final = 8
MINUTE: Final = 60

# Bursts: the standard deviation of the log of a level that is drawn anew every few minutes.
_BURST_STRENGTH: Final = 0.3
_BURST_MINUTES: Final = 5
_BURST_KEPT: Final = 0.7
# A minute's few trades reach only a part of the range of a continuous path.
_WICK: Final = 0.35
_TRADE_SHARES: Final = 120


@final
class Bridge:
    """Draws the minutes of one session, a stretch at a time.

    The lists have a number for each minute of the session: the market's common shock, and the
    usual volatility and volume at that time of day.
    """

    def __init__(
        self, key: bytes, beta: float, shared: list[float], swing: list[float], flow: list[float]
    ) -> None:
        self._stream = Stream(key)
        self._beta = beta
        self._shared = shared
        self._swing = swing
        self._flow = flow
        self._burst = self._stream.normal()
        self.tape: list[int] = []

    def draw(self, opens: i64, first: i64, last: i64, bar: list[int], sigma: float) -> None:
        """Add minutes `first` up to `last` of the session that `opens` then.

        They merge into `bar`: an open, high, low, close and volume, where a high of 0 leaves the
        high and low free. `sigma` is the standard deviation of the whole stretch's log return.
        """
        opening: i64 = bar[0]
        top: i64 = bar[1]
        bottom: i64 = bar[2]
        closing: i64 = bar[3]
        sizes = self._sizes(first, last, sigma)
        path = self._path(first, sizes, ln(float(closing) / float(opening)))
        highest = lowest = -1
        if top > 0:
            highest, lowest = _fit(
                path, ln(float(top) / float(opening)), ln(float(bottom) / float(opening))
            )
        volumes = self._volumes(first, sizes, path, bar[4])
        stream, before = self._stream, opening
        for index in range(len(sizes)):
            close = max(1, nearest(float(opening) * exp(path[index + 1])))
            wick = _WICK * sizes[index] * float(close)
            start = max(1, before + nearest(wick * (stream.uniform() - 0.5))) if index else opening
            if top > 0:
                start, close = min(top, max(bottom, start)), min(top, max(bottom, close))
            if index == len(sizes) - 1:
                close = closing
            high = max(start, close) + nearest(wick * stream.exponential())
            low = max(1, min(start, close) - nearest(wick * stream.exponential()))
            if top > 0:
                high = top if index == highest else min(top, high)
                low = bottom if index == lowest else max(bottom, low)
            ends = opens + MINUTE * (first + index + 1)
            volume = volumes[index]
            trades = (volume + _TRADE_SHARES - 1) // _TRADE_SHARES
            vwap = (start + high + low + close + 2) // 4
            self.tape.extend([ends, start, high, low, close, volume, trades, vwap])
            before = close

    def _sizes(self, first: i64, last: i64, sigma: float) -> list[float]:
        """Each minute's standard deviation."""
        sizes: list[float] = []
        level, variance = 1.0, 0.0
        for minute in range(first, last):
            if minute % _BURST_MINUTES == 0:
                kick = sqrt(1.0 - _BURST_KEPT * _BURST_KEPT) * self._stream.normal()
                self._burst = _BURST_KEPT * self._burst + kick
                level = exp(_BURST_STRENGTH * self._burst)
            size = level * self._swing[minute]
            sizes.append(size)
            variance += size * size
        scale = max(1e-9, sigma) / sqrt(variance)
        return [size * scale for size in sizes]

    def _path(self, first: i64, sizes: list[float], change: float) -> list[float]:
        """A Brownian bridge from 0 to `change`, with a point before and after each minute."""
        own = sqrt(1.0 - self._beta * self._beta)
        path, level, variance = [0.0], 0.0, 0.0
        for index in range(len(sizes)):
            shock = self._beta * self._shared[first + index] + own * self._stream.normal()
            level += sizes[index] * shock
            variance += sizes[index] * sizes[index]
            path.append(level)
        passed = 0.0
        for index in range(len(sizes)):
            passed += sizes[index] * sizes[index]
            path[index + 1] += (change - level) * passed / variance
        return path

    def _volumes(self, first: i64, sizes: list[float], path: list[float], total: i64) -> list[int]:
        """`total` shared out, with more for a minute that moves more."""
        so_far: list[float] = []
        whole = 0.0
        for index in range(len(sizes)):
            moved = abs(path[index + 1] - path[index]) / sizes[index]
            luck = 0.3 + self._stream.exponential()
            whole += self._flow[first + index] * (1.0 + min(4.0, moved)) * luck
            so_far.append(whole)
        volumes: list[int] = []
        given: i64 = 0
        for part in so_far:
            due = nearest(float(total) * (part / whole))
            volumes.append(due - given)
            given = due
        return volumes


def _fit(path: list[float], high: float, low: float) -> tuple[int, int]:
    """Bend a path so that its peak is `high` and its trough `low`. Gives the minute of each."""
    last = len(path) - 1
    if last < 3:
        return 0, last - 1
    peak = trough = 1
    for index in range(1, last):
        peak = index if path[index] > path[peak] else peak
        trough = index if path[index] <= path[trough] else trough
    if peak == trough:
        trough = 1 if peak > 1 else 2
    knots = sorted([(0, 0.0), (peak, high - path[peak]), (trough, low - path[trough]), (last, 0.0)])
    for number in range(3):
        begins, before = knots[number]
        ends, after = knots[number + 1]
        for index in range(begins, ends):
            level = path[index] + before + (after - before) * (index - begins) / (ends - begins)
            # Reflected, not cut off, so that the price does not lie flat at the high or low.
            path[index] = 2.0 * high - level if level > high else max(level, 2.0 * low - level)
    return peak - 1, trough - 1


def merge(
    tape: list[int], start: i64, origin: i64, ticks: i64, closes: i64, now: i64
) -> tuple[list[list[int]], int]:
    """Bars of `ticks` from a session's tape, read from index `start`, and the index to go on from.

    They end every `ticks` from `origin`, and when the session `closes`. None ends after `now`.
    """
    bars: list[list[int]] = []
    size: i64 = len(tape)
    while start < size:
        time: i64 = tape[start]
        ends = min(closes, origin + (time - origin + ticks - 1) // ticks * ticks)
        if ends > now:
            break
        opening, high, low = tape[start + 1], tape[start + 2], tape[start + 3]
        close = volume = trades = 0
        turnover = 0.0
        while start < size and tape[start] <= ends:
            high, low = max(high, tape[start + 2]), min(low, tape[start + 3])
            close = tape[start + 4]
            volume += tape[start + 5]
            trades += tape[start + 6]
            turnover += float(tape[start + 5]) * float(tape[start + 7])
            start += FIELDS
        vwap: int = nearest(turnover / float(volume)) if volume > 0 else close
        bars.append([ends, opening, high, low, close, volume, trades, vwap])
    return bars, start
