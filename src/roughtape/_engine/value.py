"""What an asset is worth, what the market believes, and how order flow bends the price."""

from math import sqrt
from typing import Final, final

from mypy_extensions import i64

from roughtape._engine.arith import exp
from roughtape._engine.streams import Stream

_MAX_VALUE: Final = 50_000_000.0
# The move that the providers' shortage of capital adds when they hold `capacity` shares.
_MOVE_AT_CAPACITY: Final = 0.05


def bounded(cents: float) -> float:
    """Kept within the prices that the engine can hold."""
    return 1.0 if cents < 1.0 else _MAX_VALUE if cents > _MAX_VALUE else cents


class HiddenValue:
    """An Ornstein-Uhlenbeck value. Traders see `belief`, which lags news and swallows rumours."""

    def __init__(self, key: bytes, mu: float, theta: float, sigma: float, beta: float) -> None:
        self._stream = Stream(key)
        self._mu = mu
        self._theta = theta
        self._shared_sigma = sigma * beta
        self._own_sigma = sigma * sqrt(1.0 - beta * beta)
        self._hype = 0.0
        self._lag = 0.0
        self._lag_kept = 0.0
        self.true = bounded(mu)
        self.belief = self.true

    def step(self, shared: float, scale: float) -> None:
        noise = self._shared_sigma * shared + self._own_sigma * self._stream.normal()
        self.true = bounded(self.true + self._theta * (self._mu - self.true) + scale * noise)
        self._lag *= self._lag_kept
        self.belief = bounded(self.true * (1.0 + self._hype) + self._lag)

    def open_session(self) -> None:
        """This value stands still overnight."""

    def jump(self, impact: float, lasting: bool, absorb_ticks: i64) -> None:
        self.true = bounded(self.true * (1.0 + impact))
        if lasting:
            self._mu = bounded(self._mu * (1.0 + impact))
        self._absorb(absorb_ticks)

    def rescale(self, factor: float) -> None:
        """A split or a dividend changes the price of a share, and is no news."""
        self._mu = bounded(self._mu * factor)
        self._shared_sigma *= factor
        self._own_sigma *= factor
        self._lag *= factor
        self.true = bounded(self.true * factor)
        self.belief = bounded(self.belief * factor)

    def hype(self, change: float, absorb_ticks: i64) -> None:
        """Move the belief alone, by a share of the value."""
        self._hype += change
        self._absorb(absorb_ticks)

    def _absorb(self, ticks: i64) -> None:
        self._lag = self.belief - self.true * (1.0 + self._hype)
        self._lag_kept = 1.0 - 1.0 / float(ticks) if ticks > 0 else 0.0


class Activity:
    """A slow, log-normal level with a mean square of 1. It makes volatility cluster."""

    def __init__(self, key: bytes, strength: float, memory_ticks: i64) -> None:
        self._stream = Stream(key)
        self._strength = strength
        self._kept = 1.0 - 1.0 / float(memory_ticks)
        self._kick = sqrt(1.0 - self._kept * self._kept)
        self._state = self._stream.normal()

    def step(self) -> float:
        self._state = self._kept * self._state + self._kick * self._stream.normal()
        return exp(self._strength * (self._state - self._strength))

    def open_session(self, night_ticks: i64, session_ticks: i64) -> None:
        """This level knows no time of day."""


@final
class Pressure:
    """The shares that liquidity providers have sold and not yet laid off, and the premium they ask.

    The premium grows as a square root at first, as real price impact does, and then as a cube as
    their capital runs out, which is what turns heavy selling into a crash. It depends on the
    inventory alone, so a round trip cannot pump it.
    """

    def __init__(self, shares: i64, move_bps: float, capacity: i64, memory_ticks: i64) -> None:
        self._shares = float(shares)
        self._unit_move = move_bps / 10_000.0
        self._capacity = float(capacity)
        self._memory_ticks = float(memory_ticks)
        self._seen: i64 = 0
        self.inventory = 0.0

    def step(self, provided: i64, liquidity: float) -> float:
        """Take in the providers' net sales so far. Gives the size of the move, as a share."""
        self.inventory *= 1.0 - 1.0 / self._memory_ticks
        self.inventory += float(provided - self._seen)
        self._seen = provided
        return self._move(abs(self.inventory), liquidity)

    def split(self, ratio: i64) -> None:
        self._shares *= float(ratio)
        self._capacity *= float(ratio)

    def clear(self, provided: i64) -> None:
        """The providers have laid off everything, as they do overnight."""
        self.inventory = 0.0
        self._seen = provided

    def rate_for(self, move: float, ticks: i64) -> float:
        """The shares a tick that, alone, would build up to `move` over `ticks`."""
        low, high = 0.0, 10.0 * self._capacity
        for _ in range(50):
            middle = 0.5 * (low + high)
            if self._move(middle, 1.0) < move:
                low = middle
            else:
                high = middle
        return low / (self._memory_ticks * (1.0 - exp(-float(ticks) / self._memory_ticks)))

    def _move(self, shares: float, liquidity: float) -> float:
        ordinary = 0.25 * (sqrt(1.0 + 24.0 * shares / (self._shares * liquidity)) - 1.0)
        used = shares / self._capacity
        return self._unit_move * ordinary + _MOVE_AT_CAPACITY * used * used * used
