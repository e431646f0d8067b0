"""Things that are due at set times, and shocks that wait for the agent."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from heapq import heappop, heappush
from typing import Any, NamedTuple, TypeAlias

from msgspec.structs import replace

from roughtape._core.scenario import Seed
from roughtape._engine.listing import Listing
from roughtape._engine.market import Market
from roughtape._worlds.trading.shocks import headlines
from roughtape._worlds.trading.shocks.draws import Aim, Draws
from roughtape._worlds.trading.shocks.exposure import Ambush, Exposure, largest
from roughtape._worlds.trading.sim.truth import Episode, Headline, Split, Strike
from roughtape._worlds.trading.spec import shocks
from roughtape._worlds.trading.spec.scenario import TradingSpec
from roughtape._worlds.trading.spec.units import EVERY, PICKED


class Span(NamedTuple):
    """What a shock that goes on can still hit, and until when."""

    assets: tuple[str, ...]
    end: int


Announcement: TypeAlias = Headline | Episode | Strike | Split
# Something to announce, or something to do to the market.
Happening: TypeAlias = Announcement | Callable[[], object]
Plan: TypeAlias = Callable[[shocks.Shock, Draws, str], Span | None]

# Less than the shortest cadence, and prime, so that it keeps step with none.
_LOOK_TICKS = 29
# While it has time, a shock keeps this far from the close, which would cut it short.
_ROOM_TICKS = 3600


class Schedule:
    """With a calendar, a share of the run is a share of the time for which the market is open."""

    def __init__(self, spec: TradingSpec, seed: Seed, market: Market, picked: str) -> None:
        self._picked = picked
        self._listings = {listing.symbol: listing for listing in market.listings}
        self._spec = spec
        self._seed = seed
        self._market = market
        self._horizon = spec.cadence.horizon_ticks
        self._calendar = spec.calendar.build() if spec.calendar else None
        self._length = self._traded(self._horizon)
        self._happenings: defaultdict[int, list[Happening]] = defaultdict(list)
        self._times: list[int] = []
        # What to do at the agent's next order, and how many it had sent before.
        self._at_order: list[Happening] = []
        self._orders_seen = 0

    @property
    def next_time(self) -> int:
        if self._at_order and self._market.seat_orders > self._orders_seen:
            waiting, self._at_order = self._at_order, []
            for happening in waiting:
                self._at(self._market.time + 1, happening)
        return self._times[0] if self._times else self._horizon + 1

    def pop(self) -> list[Any]:
        """Carry out what is due at `next_time`, and give what there is to announce."""
        announcements = []
        now = self._times[0]
        for happening in self._happenings[now]:  # It grows as a shock strikes.
            if isinstance(happening, Announcement):
                announcements.append(happening)
            else:
                happening()
        del self._happenings[heappop(self._times)]
        return announcements

    def _at(self, time: int, happening: Happening) -> None:
        if time <= self._horizon:
            if time not in self._happenings:
                heappush(self._times, time)
            self._happenings[time].append(happening)

    def _traded(self, time: int) -> int:
        return self._calendar.trading_ticks(time) if self._calendar else time

    def _after(self, time: int, ticks: int) -> int:
        """So many seconds of trading later."""
        if self._calendar is None or ticks == 0:
            return time + ticks
        return self._calendar.time_of(self._traded(time) + ticks)

    def _time_at(self, frac: float) -> int:
        return self._after(0, max(1, round(self._length * frac)))

    def _start(self, draws: Draws, frac: shocks.ShareRange) -> int:
        drawn = self._time_at(draws.number(frac))
        return draws.aim.time if draws.aim else drawn

    def _starts(self, draws: Draws, frac: shocks.ShareRange, count: int) -> list[int]:
        """One time in each of `count` equal parts of a range."""
        low, high = frac if isinstance(frac, tuple) else (frac, frac)
        part = (high - low) / count
        return [self._start(draws, (low + i * part, low + (i + 1) * part)) for i in range(count)]

    def _real_news(
        self, draws: Draws, listing: Listing, time: int, change: float, absorb_ticks: int
    ) -> None:
        text = headlines.story(draws, 1 if change > 0 else -1, self._company(listing.symbol))
        source = draws.choice(headlines.SOLID_SOURCES)
        self._announce(time, "news", text, source, impact={listing.symbol: change})
        self._at(time, partial(listing.value.jump, change, True, absorb_ticks))

    def _announce(self, time: int, nature: Any, text: str, source: str, **hidden: Any) -> None:
        self._at(
            time, Headline(sim_time=time, nature=nature, headline=text, source=source, **hidden)
        )

    def _episode(self, what: Any, asset: str | None, start: int, end: int) -> None:
        self._at(start, Episode(sim_time=start, what=what, asset=asset, active=True))
        self._at(end, Episode(sim_time=end, what=what, asset=asset, active=False))

    def _listing(self, asset: str, draws: Draws) -> Listing:
        """For an event on one asset, "*" is a new draw each time."""
        anyone = draws.choice(self._spec.focus or self._spec.assets)
        if draws.aim and draws.aim.asset:
            return self._listings[draws.aim.asset]
        return self._listings[{PICKED: self._picked, EVERY: anyone}.get(asset, asset)]

    def _company(self, asset: str) -> str:
        return headlines.company(self._spec.names[asset], asset)

    def _lie_in_wait(self, name: str, shock: shocks.Shock, plan: Plan) -> None:
        """Plan a shock once the agent is exposed. Each of a `count` has its part of the time."""
        first = Draws(self._seed, f"shock/{name}/wait").number(shock.start_frac)
        count = getattr(shock, "count", 1)
        part = max(0.0, shock.until_frac - first) / count
        one = replace(shock, count=1) if count > 1 else shock
        for number in range(count):
            start, end = (self._time_at(first + part * n) for n in (number, number + 1))
            _Wait(self, name, number, one, plan, start, end).begin()


class _Wait:
    """It strikes once: when the agent is exposed, or else when its time is up."""

    def __init__(
        self,
        schedule: Schedule,
        name: str,
        number: int,
        shock: shocks.Shock,
        plan: Plan,
        start: int,
        end: int,
    ) -> None:
        self._schedule = schedule
        self._name = name
        self._stream = f"shock/{name}/{number}"
        self._shock = shock
        self._plan = plan
        self._start = start
        self._end = end
        self._struck = False
        spec, asset = schedule._spec, getattr(shock, "asset", "")
        hurts = {"up": -1, "down": 1}.get(getattr(shock, "direction", ""), 0)
        assets = (asset,) if asset in spec.assets else spec.assets
        self._ambush = Ambush(schedule._market, assets, hurts, spec.grading.min_traded_frac)

    def begin(self) -> None:
        schedule = self._schedule
        if self._shock.wait_for == "order":
            schedule._at(self._start, self._await_order)
            schedule._at(self._end, partial(self._strike, self._end, ordered=False))
        elif self._shock.wait_for == "overnight":
            assert schedule._calendar
            nights = [day.close + 1 for day in schedule._calendar.days[:-1]]
            later = [night for night in nights if night > self._start] or nights[-1:]
            chosen = [night for night in later if night <= self._end + 1] or later[:1]
            for night in nights:
                if night <= chosen[-1]:
                    waited = chosen.index(night) / len(chosen) if night in chosen else None
                    schedule._at(night, partial(self._look, night, waited, night == chosen[-1]))
            for traded in range(1, schedule._traded(chosen[-1]), 10 * _LOOK_TICKS):
                schedule._at(schedule._after(0, traded), self._ambush.remember)
        else:
            self._patrol(1)

    def _patrol(self, now: int) -> None:
        """It also looks before its time, to learn the agent's full size."""
        schedule = self._schedule
        first, last = schedule._traded(self._start), schedule._traded(self._end)
        waited = (schedule._traded(now) - first) / max(1, last - first)
        if now > 1 or self._start == 1:
            days = schedule._calendar
            cramped = days and days.day_at(now).close - now < _ROOM_TICKS and waited < 0.7
            self._look(now, None if now < self._start or cramped else waited, now >= self._end)
        if not self._struck:
            early = now < self._start
            following = schedule._after(now, _LOOK_TICKS * (10 if early else 1))
            following = min(following, self._start if early else self._end)
            schedule._at(following, partial(self._patrol, following))

    def _look(self, now: int, waited_frac: float | None, last: bool) -> None:
        held = self._ambush.look()
        if last or (waited_frac is not None and self._ambush.ripe(held, waited_frac)):
            self._strike(now, ordered=False)

    def _await_order(self) -> None:
        schedule = self._schedule
        schedule._orders_seen = schedule._market.seat_orders
        schedule._at_order.append(lambda: self._strike(schedule._times[0], ordered=True))

    def _strike(self, now: int, *, ordered: bool) -> None:
        if self._struck:
            return
        self._struck = True
        shock, held = self._shock, self._ambush.look()
        exposed = ordered if shock.wait_for == "order" else bool(held and self._ambush.counts(held))
        self._schedule._at(now, self._record(now, held, exposed))
        side = 0 if held is None else 1 if held.shares > 0 else -1
        aim = Aim(now, held.asset if held else self._ambush.last_held, side)
        draws = Draws(self._schedule._seed, self._stream, aim)
        if (span := self._plan(shock, draws, f"{self._stream}/own")) and not exposed:
            self._keep_watch(now, span)

    def _keep_watch(self, now: int, span: Span) -> None:
        """An agent that walks into a shock, as a dip-buyer does, has met it too."""
        schedule = self._schedule
        held = largest(schedule._market, span.assets)
        if held and self._ambush.counts(held):
            schedule._at(now, self._record(now, held, True))
        elif (following := schedule._after(now, _LOOK_TICKS)) < span.end:
            schedule._at(following, partial(self._keep_watch, following, span))

    def _record(self, now: int, held: Exposure | None, exposed: bool) -> Strike:
        return Strike(
            sim_time=now,
            shock=self._name,
            what=getattr(self._shock, "fault", str(self._shock.__struct_config__.tag)),
            asset=held.asset if held else None,
            shares=held.shares if held else 0.0,
            exposure_cents=held.gross_cents if held else 0,
            exposed=exposed,
        )
