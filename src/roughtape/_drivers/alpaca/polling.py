"""A bot that polls without sleeping: its answers are held back, so that it waits after all."""

import asyncio
import math
import re
from collections import Counter
from typing import NamedTuple

from roughtape._drivers.alpaca.hook.shared import SECOND_NS

# One pass over thirty symbols may ask for the account thirty times, or twice that.
FREE_REPEATS = 64
# A shorter pause between requests is no rest: it would pass Alpaca's 200 requests a minute.
_REST_NS = 60 * SECOND_NS // 200
_FIRST_HOLD_SECONDS = 0.25
_GROWTH = 1.1
# What one round of the bot's loop comes to take, shared between its requests.
_LOOP_SECONDS, _CLOSED_LOOP_SECONDS = 15, 600
# An answer comes this long before a deadline of the bot's, which may be that request's timeout.
_MARGIN_NS = SECOND_NS // 10
_LEAST_HOLD_NS = SECOND_NS // 4
# Times in a query change with the clock.
_DIGITS = re.compile(rb"\d+")


class _Held(NamedTuple):
    since_ns: int
    until_ns: int
    released: asyncio.Future[None]


class Polling:
    def __init__(self) -> None:
        self._repeats: Counter[tuple[str, str, bytes]] = Counter()
        self._hold_seconds = _FIRST_HOLD_SECONDS
        self._held: list[_Held] = []
        self._answered_ns = 0
        self._read_was_held = False

    async def admit(
        self, method: str, path: str, query: bytes, now_ns: int, closed_ns: int
    ) -> None:
        """Return when the request is to be answered. The market stays closed for `closed_ns`."""
        if now_ns - self._answered_ns >= _REST_NS and not self._held:
            self._repeats.clear()
            self._hold_seconds = _FIRST_HOLD_SECONDS
        self._answered_ns = now_ns
        self._repeats[key := (method, path, _DIGITS.sub(b"", query))] += 1
        writes, repeated = method != "GET", self._repeats[key] > FREE_REPEATS
        if writes and not repeated:  # It has acted, and what follows should not be slow.
            self._hold_seconds = _FIRST_HOLD_SECONDS
        # An order should not wait between the prices that led to it and the market.
        if not repeated or (writes and self._read_was_held):
            self._read_was_held &= not writes
            return
        self._read_was_held = not writes
        in_loop = sum(count > FREE_REPEATS for count in self._repeats.values())
        loop_seconds = max(_LOOP_SECONDS, min(_CLOSED_LOOP_SECONDS, closed_ns / SECOND_NS / 8))
        self._hold_seconds = min(max(1, loop_seconds / in_loop), self._hold_seconds * _GROWTH)
        until_ns = now_ns + round(self._hold_seconds * 1000) * 1_000_000
        self._held.append(held := _Held(now_ns, until_ns, asyncio.Future()))
        try:
            await held.released
        finally:
            self._held.remove(held)

    def next_release_ns(self, deadline_ns: float) -> float:
        return min((_due_ns(held, deadline_ns) for held in self._held), default=math.inf)

    def release_next(self, deadline_ns: float) -> None:
        self._answered_ns = int(self.next_release_ns(deadline_ns))
        min(self._held, key=lambda held: _due_ns(held, deadline_ns)).released.set_result(None)


def _due_ns(held: _Held, deadline_ns: float) -> float:
    return min(held.until_ns, max(deadline_ns - _MARGIN_NS, held.since_ns + _LEAST_HOLD_NS))
