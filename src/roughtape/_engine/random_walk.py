"""The value in a market of days: a random walk that clusters, jumps, and gaps overnight."""

from math import sqrt
from typing import Final, final

from mypy_extensions import i64

from roughtape._engine.arith import exp, ln
from roughtape._engine.streams import Stream
from roughtape._engine.trading_day import curves, spread_curve
from roughtape._engine.value import Activity, HiddenValue, bounded

_SESSION_TICKS: Final = 23_400.0
# Slow things are worked out this seldom.
_REVIEW_TICKS: Final = 10
# Small jumps: the chance in a tick, and their mean size in a tick's standard deviations.
_JUMP_CHANCE: Final = 0.0125
_JUMP_SIGMAS: Final = 4.2
# Jumps are 30% of an asset's own variance, which leaves this of its size for the rest.
_DIFFUSION: Final = 0.833
# How unlike one night is to another, the weekend's extra variance, and the largest gap that
# comes with no news, in a session's standard deviations.
_GAP_STRENGTH: Final = 0.45
_WEEKEND_VARIANCE: Final = 1.24
_MAX_GAP_SIGMAS: Final = 3.0


@final
class SessionActivity(Activity):
    """What all assets share: the time of day, the market's mood, and each night's gap."""

    def __init__(self, key: bytes, gap_key: bytes, strength: float) -> None:
        super().__init__(key, 0.5 * strength, 400)
        self._gaps = Stream(gap_key)
        # With no calendar, every minute is like any other.
        self._swings = [1.0]
        self._flows = [1.0]
        self._spreads = [1.0]
        self._ticks: i64 = 0
        self.volatility = 1.0
        self.volume = 1.0
        self.spread = 1.0
        # The coming gap's shared shock, and its size beside the usual. 0 before the first open.
        self.gap_shock = 0.0
        self.gap_scale = 0.0

    def open_session(self, night_ticks: i64, session_ticks: i64) -> None:
        minutes = int(session_ticks) // 60
        if minutes != len(self._swings):
            self._swings, self._flows = curves(minutes)
            self._spreads = spread_curve(minutes)
        self._ticks = 0
        self.spread = self._spreads[0]
        self.gap_shock = self._gaps.normal()
        scale = sqrt(_WEEKEND_VARIANCE) if night_ticks > 86_400 else 1.0
        self.gap_scale = scale if night_ticks > 0 else 0.0

    def step(self) -> float:
        if self._ticks % 60 == 0:
            minute = min(int(self._ticks) // 60, len(self._swings) - 1)
            mood = super().step()
            self.volatility = self._swings[minute] * mood
            self.volume = self._flows[minute] * mood
            self.spread = self._spreads[minute]
        self._ticks += 1
        return self.volatility


@final
class RandomWalk(HiddenValue):
    """Left alone it is a martingale, so no rule that reads past prices has an edge."""

    def __init__(
        self,
        key: bytes,
        mu: float,
        sigma: float,
        beta: float,
        *,
        session: SessionActivity,
        bursts: Activity,
        gap_variance: float,
    ) -> None:
        super().__init__(key, mu, 0.0, sigma, beta)
        self.session = session
        self._bursts = bursts
        self._sigma = min(0.01, sigma / mu)
        self._beta = beta
        self._gap_variance = gap_variance
        self._review_in: i64 = 0
        self._jump_in = self._next_jump()
        # Stress multiplies the noise by `turbulence`, which fades to 1.
        self.turbulence = 1.0
        self._turbulence_kept = 0.0
        self._stress_beta = beta
        # This asset's own bursts, and its stress.
        self.pace = 1.0
        self._burst = 1.0
        self._drift = 0.0
        self._drift_ticks: i64 = 0
        self._goal = 0.0
        self._goal_ticks: i64 = 0
        self._wander = 1.0
        self._opens_at = 0.0

    def step(self, shared: float, scale: float) -> None:
        if self._review_in == 0:
            self._review_in = _REVIEW_TICKS
            self._burst = self._bursts.step()
            self.turbulence = 1.0 + (self.turbulence - 1.0) * self._turbulence_kept
            self._weigh()
        self._review_in -= 1
        change = scale * (self._shared_sigma * shared + self._own_sigma * self._stream.normal())
        self._jump_in -= 1
        if self._jump_in == 0:
            self._jump_in = self._next_jump()
            size = _JUMP_SIGMAS * float(self._stream.sign()) * self._stream.exponential()
            change += max(-0.2, min(0.2, size * scale * self._own_sigma))
        if self._drift_ticks > 0:
            self._drift_ticks -= 1
            change += self._drift
        if self._goal_ticks > 0:
            left = float(self._goal_ticks)
            self._goal_ticks -= 1
            ratio = self._goal / self.true
            pull = ratio if self._goal_ticks == 0 else exp(ln(ratio) / left)
            change = change * self._wander * sqrt(1.0 - 1.0 / left) + pull - 1.0
        self.true = bounded(self.true * (1.0 + change))
        self._lag *= self._lag_kept
        self.belief = bounded(self.true * (1.0 + self._hype) + self._lag)

    def open_session(self) -> None:
        """The night's gap. By the open, all of the night's news is in the price."""
        beta, stream = self._beta, self._stream
        shock = beta * self.session.gap_shock + sqrt(1.0 - beta * beta) * stream.normal()
        shock *= exp(_GAP_STRENGTH * (stream.normal() - _GAP_STRENGTH))
        sigmas = shock * self.session.gap_scale * sqrt(self._gap_variance)
        gap = max(-_MAX_GAP_SIGMAS, min(_MAX_GAP_SIGMAS, sigmas)) * self._sigma
        drawn = self.true * (1.0 + max(-0.9, min(0.9, gap * sqrt(_SESSION_TICKS))))
        self.true = bounded(self._opens_at if self._opens_at > 0.0 else drawn)
        self._opens_at = 0.0
        self._lag = 0.0
        self.belief = bounded(self.true * (1.0 + self._hype))

    def jump(self, impact: float, lasting: bool, absorb_ticks: i64) -> None:
        """Every jump lasts. One of 10% makes the next hours about three times as noisy."""
        super().jump(impact, lasting, absorb_ticks)
        self._goal *= 1.0 + impact
        self._opens_at *= 1.0 + impact
        level = 1.0 + min(3.0, 20.0 * abs(impact))
        if level > self.turbulence:
            self.stir(level, 10_000, 0.0)

    def rescale(self, factor: float) -> None:
        super().rescale(factor)
        self._goal *= factor
        self._opens_at *= factor
        self._weigh()

    def aim(self, price: float, ticks: i64, wander: float = 1.0) -> None:
        """Be at exactly this price, in cents, after so many ticks. `wander` scales the noise."""
        self._wander = wander
        self._goal = bounded(price)
        self._goal_ticks = ticks

    def open_at(self, price: float) -> None:
        """Open the next session at this price, in place of a drawn gap."""
        self._opens_at = bounded(price)

    def glide(self, log_change: float, ticks: i64) -> None:
        """Move by so much over so many ticks, on top of the noise."""
        self._drift = exp(log_change / float(ticks)) - 1.0
        self._drift_ticks = ticks

    def stir(self, turbulence: float, memory_ticks: i64, beta: float) -> None:
        """Multiply the noise, for a time. `beta` ties the extra noise to the other assets'."""
        self.turbulence = turbulence
        self._turbulence_kept = exp(-float(_REVIEW_TICKS) / float(memory_ticks))
        self._stress_beta = beta
        self._weigh()

    def _weigh(self) -> None:
        """Bursts are the asset's own, so they leave the shared part of the noise alone."""
        turbulence, beta, stress_beta = self.turbulence, self._beta, self._stress_beta
        calm = min(1.0, 1.0 / (turbulence * turbulence))
        shared = calm * beta * beta + (1.0 - calm) * stress_beta * stress_beta
        sigma = self._sigma * turbulence
        self._shared_sigma = sigma * sqrt(shared)
        self._own_sigma = sigma * sqrt(1.0 - shared) * self._burst * _DIFFUSION
        self.pace = turbulence * self._burst

    def _next_jump(self) -> i64:
        ticks: i64 = int(self._stream.exponential() / _JUMP_CHANCE)
        return ticks + 1
