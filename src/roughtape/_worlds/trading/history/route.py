"""The way that the hidden value takes through a day of a user's prices."""

from collections.abc import Iterator
from math import sqrt

from roughtape._engine.arith import ln
from roughtape._engine.minutes import FIELDS, MINUTE
from roughtape._engine.trading_day import curves
from roughtape._worlds.trading.calendar import SESSION_TICKS, TradingDay
from roughtape._worlds.trading.spec.prices import Row

# Quoters judge the turbulence by the minutes that have passed. This much of it lasts a minute.
_KEPT = 0.9
_MAX_TURBULENCE = 8.0

# The ticks that a leg takes, the price at its end, and the turbulence during it.
Leg = tuple[int, int, float]


class Route:
    """One asset's legs, a day at a time. `sigma` is that of a usual session's log return."""

    def __init__(self, sigma: float) -> None:
        self._sigma = sigma
        self._price = 0
        # The recent squared returns, as a multiple of the usual.
        self._variance = 1.0

    def day(self, session: TradingDay, rows: list[Row], tape: list[int]) -> tuple[int, list[Leg]]:
        """The opening price and the legs, from the day's rows and the minutes drawn from them.

        Where rows are missing the price stays level, so that it leans towards no later one.
        """
        opening = rows[0].open if rows and not (rows[0].first and self._price) else self._price
        if opening and self._price:
            gap = ln(opening / self._price) / self._sigma
            self._variance = max(self._variance, gap * gap)
        self._price = opening
        minutes = (session.close - session.open) // MINUTE
        swings, stops = curves(minutes)[0], dict(_stops(rows, tape))
        legs: list[Leg] = []
        for minute in range(minutes):
            turbulence = min(_MAX_TURBULENCE, sqrt(max(1.0, self._variance)))
            prices = stops.get(minute, [self._price])
            legs += [(MINUTE // len(prices), price, turbulence) for price in prices]
            usual = self._sigma * swings[minute] * sqrt(MINUTE / SESSION_TICKS)
            move = ln(max(*prices, self._price) / min(*prices, self._price)) / usual
            # The way to a high and a low is longer than a return.
            move /= sqrt(len(prices))
            self._variance += (1 - _KEPT) * (move * move - self._variance)
            self._price = prices[-1]
        return opening, legs


def _stops(rows: list[Row], tape: list[int]) -> Iterator[tuple[int, list[int]]]:
    """Each minute, with the prices to pass: its close, after any high or low of a whole row."""
    at = 0
    for row in rows:
        for minute in range(row.first, row.last):
            opening, high, low, close = tape[at + 1 : at + 5]
            at += FIELDS
            extremes = [low] * (low == row.low != close) + [high] * (high == row.high != close)
            # A bar that falls is taken to have had its high first.
            yield minute, [*(extremes if close >= opening else extremes[::-1]), close]
