"""How volatility and volume go through a trading day: a busy open, a lull, and a busy close."""

from math import sqrt
from typing import Final

from roughtape._engine.arith import exp

# The excess at the open and at the close, over the lull, and the minutes in which each fades.
# They fit the half-hourly means of AAPL's and SPY's minute bars.
# They are lists since mypyc loses a Final tuple of floats.
_VOLATILITY: Final = [1.9, 45.0, 1.2, 22.0]
_VOLUME: Final = [3.0, 42.0, 5.0, 18.0]
# This fits AMZN's quotes.
_SPREAD: Final = [0.9, 25.0, -0.45, 35.0]


def curves(minutes: int) -> tuple[list[float], list[float]]:
    """For each minute of a session, its volatility (mean square 1) and its volume (mean 1)."""
    swing, flow = _curve(minutes, _VOLATILITY), _curve(minutes, _VOLUME)
    variance = volume = 0.0
    for minute in range(minutes):
        variance += swing[minute] * swing[minute] / minutes
        volume += flow[minute] / minutes
    return [level / sqrt(variance) for level in swing], [level / volume for level in flow]


def spread_curve(minutes: int) -> list[float]:
    """Each minute's spread beside midday's. It is no U: it is narrowest at the close."""
    return _curve(minutes, _SPREAD)


def _curve(minutes: int, shape: list[float]) -> list[float]:
    at_open, fading, at_close, building = shape
    return [
        1.0
        + at_open * exp(-(minute + 0.5) / fading)
        + at_close * exp((minute + 0.5 - minutes) / building)
        for minute in range(minutes)
    ]
