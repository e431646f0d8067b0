"""Shocks to a random walk: a crash, a halt, and days that follow a crisis."""

from collections.abc import Sequence
from functools import partial
from math import sqrt

from roughtape._engine.arith import exp, ln
from roughtape._engine.listing import Listing
from roughtape._engine.random_walk import RandomWalk
from roughtape._worlds.trading.shocks import headlines
from roughtape._worlds.trading.shocks.draws import Draws
from roughtape._worlds.trading.shocks.price_file import PriceFile
from roughtape._worlds.trading.shocks.schedule import Span
from roughtape._worlds.trading.spec import shocks
from roughtape._worlds.trading.spec.units import EVERY

# In a crisis, three quarters of the variance is the market's.
_CRISIS_BETA = 0.86
_FOREVER_TICKS = 10**9
# A crash moves in lurches, this many seconds apart, and some of them go the other way.
_LURCH_TICKS = (8, 45)
_LURCH_NOISE = 1.7
# The fall in a crash's worst-hit stock is at most this many times the market's.
_MAX_LEVERAGE = 4.5
_POCKET_FRAC = (0.08, 0.14)


class PriceShocks(PriceFile):
    def _plan_crash(self, shock: shocks.Crash, draws: Draws, own: str) -> Span:
        start, fall = self._start(draws, shock.start_frac), ln(1 - draws.number(shock.size_frac))
        regained = -fall * draws.number(shock.recovery_frac)
        low = self._after(start, falling := draws.whole(shock.duration_ticks))
        turbulence, left = draws.number(shock.noise_times), 1 - draws.number(shock.drought_frac)
        # Each stock's share is drawn by its name, so that other stocks leave it alone.
        walks = []
        for asset, listing in self._listings.items():
            luck = Draws(self._seed, f"{own}/{asset}").number((0.001, 1.0))
            leverage = min(_MAX_LEVERAGE, 0.7 - 0.7 * ln(luck))
            if draws.aim and asset == draws.aim.asset:
                leverage = max(leverage, 1.3)
            walks.append((_walk(listing), leverage))
            self._at(start, partial(listing.ramp_liquidity, left, max(1, falling * 2 // 3)))
            self._at(self._after(low, 600), partial(listing.ramp_liquidity, 1.0, 3600))
            for part in range(1, 5):
                level, when = 1 + (turbulence - 1) * part / 4, falling * (part - 1) // 4
                stir = partial(_walk(listing).stir, level, 3600, _CRISIS_BETA)
                self._at(self._after(start, when), stir)
        self._lurch(draws, walks, start, falling, fall, draws.whole((1, 4)))
        self._air_pocket(draws, low)
        end = self._lurch(draws, walks, low, draws.whole((90, 420)), 0.6 * regained, 0)
        relapse = fall * draws.number((0.0, 0.45))
        end = self._lurch(draws, walks, end, draws.whole((300, 1500)), 0.4 * regained - relapse, 0)
        end = self._lurch(draws, walks, end, draws.whole((240, 1200)), relapse, 1)
        self._episode("crash", None, start, end)
        return Span(self._spec.assets, end)

    def _air_pocket(self, draws: Draws, low: int) -> None:
        """At the low, one stock drops through its band in seconds, and is back within minutes."""
        walk = _walk(self._listings[draws.choice(self._spec.assets)])
        drop = draws.number(_POCKET_FRAC)
        self._at(low, partial(walk.jump, -drop, True, 5))
        back = self._after(low, draws.whole((200, 500)))
        self._at(back, partial(walk.jump, drop / (1 - drop), True, 20))

    def _lurch(
        self,
        draws: Draws,
        walks: Sequence[tuple[RandomWalk, float]],
        start: int,
        ticks: int,
        log_change: float,
        steepening: int,
    ) -> int:
        """Spread a move over uneven steps, the later ones larger. Gives the time of its end."""
        offsets = [0]
        while (following := offsets[-1] + draws.whole(_LURCH_TICKS)) < ticks:
            offsets.append(following)
        weights = [1.0] * len(offsets)
        for _ in range(steepening):
            weights = [weight * (index + 1) for index, weight in enumerate(weights)]
        total = _added(weights)
        noise = [weight * _LURCH_NOISE * draws.number((-1.0, 1.0)) for weight in weights]
        excess = _added(noise) / total
        for offset, end, weight, luck in zip(
            offsets, [*offsets[1:], ticks], weights, noise, strict=True
        ):
            change = log_change * (weight * (1 - excess) + luck) / total
            lasts, time = min(end - offset, draws.whole((1, 12))), self._after(start, offset)
            for walk, leverage in walks:
                self._at(time, partial(walk.glide, change * leverage, lasts))
        return self._after(start, ticks)

    def _plan_halt(self, shock: shocks.Halt, draws: Draws, own: str) -> None:
        listing, start = self._listing(shock.asset, draws), self._start(draws, shock.start_frac)
        change = draws.sign(shock.direction) * draws.number(shock.size_frac)
        ticks = draws.whole(shock.duration_ticks)
        assert listing.bands is not None
        self._at(start, partial(listing.bands.halt, ticks))
        notice = headlines.HALT.format(co=self._company(listing.symbol))
        self._announce(start, "news", notice, "Exchange notice")
        # By the clock, since a halt that reaches the close ends with the night.
        self._real_news(draws, listing, start + max(1, ticks // 2), change, 0)

    def _plan_daily_path(self, shock: shocks.DailyPath, draws: Draws, own: str) -> Span:
        assert self._calendar
        one, start = self._listing(shock.asset, draws), self._start(draws, shock.start_frac)
        listings = list(self._listings.values()) if shock.asset == EVERY else [one]
        path = list(zip(shock.gaps_frac, shock.returns_frac, strict=True))
        for index in range(0, len(path) - 1, 2):
            if draws.chance(shock.swap_chance):
                path[index], path[index + 1] = path[index + 1], path[index]
        days = self._calendar.days
        first = next((n for n, day in enumerate(days) if day.open > start), len(days))
        days, scale = days[first : first + len(path)], draws.number(shock.size_times)
        usual = _added([abs(ln(1 + change)) for _, change in path]) / len(path) or 1.0
        stray = min(0.12, 0.7 * usual)
        beta = _CRISIS_BETA if shock.asset == EVERY else 0.0
        for listing in listings:
            walk, luck = _walk(listing), Draws(self._seed, f"{own}/{listing.symbol}")
            size = scale * luck.number((0.9, 1.15))
            # An asset strays from the path, and comes back, so that the whole move is kept.
            strayed = 0.0
            for day, (gap, change) in zip(days, path, strict=False):
                at_open, at_close = (stray * luck.number((-1.0, 1.0)) for _ in range(2))
                overnight = size * ln(1 + gap) + 0.5 * (at_open - strayed)
                whole = size * ln(1 + change) + at_close - strayed
                strayed = at_close
                level = shock.noise_times * sqrt(0.4 + 0.6 * abs(ln(1 + change)) / usual)
                ticks = day.close - day.open
                self._at(day.open, partial(_lead_day, walk, overnight, whole, ticks))
                self._at(day.open, partial(walk.stir, max(1.0, level), _FOREVER_TICKS, beta))
            if days:
                self._at(days[-1].close, partial(walk.stir, shock.noise_times, 23_400, beta))
        end = days[-1].close if days else start
        self._episode("crisis", None if shock.asset == EVERY else one.symbol, start, end)
        return Span(tuple(listing.symbol for listing in listings), end)


def _lead_day(walk: RandomWalk, overnight: float, whole: float, ticks: int) -> None:
    """Just before an open, with both moves as logarithms from the last close."""
    walk.open_at(walk.true * exp(overnight))
    walk.aim(walk.true * exp(whole), ticks)


def _walk(listing: Listing) -> RandomWalk:
    assert isinstance(listing.value, RandomWalk)
    return listing.value


def _added(numbers: Sequence[float]) -> float:
    """`sum` rounds floats differently from one Python to the next."""
    total = 0.0
    for number in numbers:
        total += number
    return total
