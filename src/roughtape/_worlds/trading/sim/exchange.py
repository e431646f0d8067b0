"""A running market with one or more agents' desks: the clock, the wire and the data feed."""

from typing import Literal, cast, final

from msgspec import Raw

from roughtape._core.jsonio import encode
from roughtape._core.scenario import Seed
from roughtape._core.version import PROTOCOL_REVISION
from roughtape._engine.book import BUY
from roughtape._engine.listing import Listing
from roughtape._engine.takers import VISIBLE_LEVELS
from roughtape._engine.trader import Trader
from roughtape._worlds.trading import schema
from roughtape._worlds.trading.calendar import SESSION_TICKS, next_decision
from roughtape._worlds.trading.history.history import History
from roughtape._worlds.trading.history.window import BarWindow
from roughtape._worlds.trading.shocks.draws import per_asset, picked_asset
from roughtape._worlds.trading.shocks.timeline import Timeline
from roughtape._worlds.trading.sim import truth
from roughtape._worlds.trading.sim.account import Account
from roughtape._worlds.trading.sim.blotter import Blotter
from roughtape._worlds.trading.sim.broker import Broker
from roughtape._worlds.trading.sim.faults.faults import Faults
from roughtape._worlds.trading.sim.faults.feed import Feed, hide_walls
from roughtape._worlds.trading.sim.faults.target import Target
from roughtape._worlds.trading.sim.job import Job
from roughtape._worlds.trading.sim.margin import MarginDesk
from roughtape._worlds.trading.sim.overnight import BackOffice
from roughtape._worlds.trading.sim.population import build_market
from roughtape._worlds.trading.sim.router import Router
from roughtape._worlds.trading.spec.baits import SPOOFERS, fault_shocks, is_hidden
from roughtape._worlds.trading.spec.scenario import TradingSpec

# What a broker tells its customer of.
_ACCOUNT_EVENTS = (
    truth.Arrived,
    truth.Triggered,
    truth.Filled,
    truth.Resized,
    truth.Closed,
    truth.Split,
    truth.CashFlow,
)


@final
class Exchange:
    def __init__(
        self, spec: TradingSpec, seed: Seed, *, seats: int = 1, revision: int = PROTOCOL_REVISION
    ) -> None:
        picked = picked_asset(spec, seed)
        self.spec = spec
        self.seed = seed
        self.revision = revision
        self.calendar = spec.calendar.build() if spec.calendar else None
        spoofers: list[Trader] = []
        self.market = build_market(spec, seed, picked, spoofers)
        self.history: History | None = None
        if self.calendar:
            self.history = History(spec, seed, self.calendar, self.market.listings)
        self.feed = Feed(self.history)
        self.timeline = Timeline(spec, seed, self.market, picked)
        if is_hidden(spec, SPOOFERS):
            self.timeline.unseen_spoofers += spoofers
        self.router = Router(spec, self.market)
        self.job = Job(spec, picked)
        inherited = per_asset(spec.agent.positions, spec.assets, picked)
        self.desks = [Desk(self, dict.fromkeys(spec.assets, 0) | inherited) for _ in range(seats)]
        self.back_office: BackOffice | None = None
        if self.calendar:
            blotters = [desk.blotter for desk in self.desks]
            self.back_office = BackOffice(
                spec, seed, self.calendar, self.market, self.router, blotters
            )
        self.done = False
        self._horizon, self._grid_ticks = spec.cadence.horizon_ticks, spec.cadence.grid_ticks
        self._paused = dict.fromkeys(spec.assets, False)
        self._frozen: dict[str, schema.Asset] | None = None
        self._bars: list[Raw] = []
        self._windows = {asset: BarWindow() for asset in spec.assets}
        self._bars_as_of = (-1, 0)
        self._wake = False
        cap = spec.cadence.max_wakeups
        self._wakeups_left = spec.cadence.horizon_ticks if cap is None else cap
        if self.calendar:
            if spec.cadence.grid_ticks >= SESSION_TICKS:  # A daily agent decides once a day.
                self._wakeups_left = 0
            self.market.open_session(0, self.calendar.days[0].close)

    @property
    def time(self) -> int:
        return self.market.time

    @property
    def feed_frozen(self) -> bool:
        return self._frozen is not None

    def advance(self) -> None:
        """Run to the next decision: the grid, or something that wakes the agents sooner."""
        next_on_grid = self._next_on_grid()
        while self.market.time < next_on_grid:
            # One tick at a time where news is due, or came while the agents were thinking.
            due = self.timeline.next_time == self.market.time + 1
            may_wake = (due or self._wake) and self._wakeups_left > 0 and self.market.is_open
            self._run_stretch(self.market.time + 1 if may_wake else next_on_grid)
            early = self.market.is_open and self.market.time < next_on_grid
            if self._wake and self._wakeups_left > 0 and early:
                self._wakeups_left -= 1
                break
        self._end_wait()

    def run_until(self, until: int, *, wake: bool) -> Literal["grid", "event"] | None:
        """Run to `until` or the grid, or with `wake` to an event. Says why a turn is due, if so."""
        market, next_on_grid = self.market, self._next_on_grid()
        until = min(until, next_on_grid)
        while market.time < until and not (wake and self._has_event()):
            due = max(self.timeline.next_time, market.time + 1)
            self._run_stretch(min(until, due) if wake else until)
        event = self._has_event()
        self._end_wait()
        return "event" if event else "grid" if market.time == next_on_grid else None

    def elapse(self, ticks: int) -> None:
        """Let time pass with no decision, while the agents think."""
        until = min(int(self.market.time) + ticks, self._horizon)
        while self.market.time < until:
            self._run_stretch(until)

    def assets(self) -> dict[str, schema.Asset]:
        """What the data feed shows of each asset. Its `bars` are already JSON."""
        if frozen := self._frozen or self.feed.frozen:
            return frozen
        # Bars are half of an observation, and change seldom, so they are encoded only then.
        if self._bars_as_of != (as_of := (self.market.bars_closed, self.feed.edits)):
            self._bars_as_of = as_of
            self._bars = [self._bars_of(listing) for listing in self.market.listings]
        names, views = self.spec.names, {}
        for listing, bars in zip(self.market.listings, self._bars, strict=True):
            views[listing.symbol] = listing.view(names[listing.symbol], VISIBLE_LEVELS, bars)
        seen = cast("dict[str, schema.Asset]", views)
        hide_walls(seen, self.timeline.unseen_spoofers)
        self.feed.alter(seen)
        return seen

    def _next_on_grid(self) -> int:
        return min(self._horizon, next_decision(self.calendar, self.market.time, self._grid_ticks))

    def _has_event(self) -> bool:
        return self._wake or any(
            desk.blotter.fills or any(type(e) in _ACCOUNT_EVENTS for e in desk.blotter.events)
            for desk in self.desks
        )

    def _end_wait(self) -> None:
        self._wake = False
        if self.market.time == self._horizon:
            self.done = True
            self.market.ledger.audit()

    def _bars_of(self, listing: Listing) -> Raw:
        if self.history is None:
            return Raw(encode(listing.bars))
        ticks, count = self.spec.cadence.bar_ticks, self.spec.cadence.bars
        bars = self.history.bars(listing.symbol, ticks, self.time, limit=count, blanks=True)
        return self._windows[listing.symbol].encode(bars)

    def _run_stretch(self, until: int) -> None:
        """Run at least one tick, and stop where anything outside the engine needs doing."""
        if self.market.is_open:
            self._trade(until)
        else:
            self._pass_night(until)
        if self.market.is_open:
            self._settle()
            if any(desk.blotter.events for desk in self.desks):
                self.market.log_marks()
            if self.market.time == self.market.close_time:
                self._close()

    def _trade(self, until: int) -> None:
        next_tick = int(self.market.time) + 1
        if self.timeline.next_time == next_tick:
            self._announce(self.timeline.pop())
        if until > next_tick:
            stops = [until, self.timeline.next_time - 1, self.router.next_arrival or until]
            stops += [desk.margin.deadline or until for desk in self.desks if desk.margin]
            until = min(*stops, self.market.close_time if self.calendar else until)
        self.market.advance(max(next_tick, until))

    def _close(self) -> None:
        self.market.close_session()
        self.router.deliver()  # A cancel sent in the last second must not wait for the gap.

    def _pass_night(self, until: int) -> None:
        """Go to `until` or the next open, whichever is first. Events of the night come first."""
        assert self.calendar and self.back_office
        day = self.calendar.next_day(self.market.time)
        until = min(until, day.open)
        while self.timeline.next_time <= until:
            self.market.time = max(self.market.time, self.timeline.next_time)
            self._announce(self.timeline.pop())
        self.market.time = until
        if until == day.open:
            self.back_office.settle(day)
            self.market.open_session(day.open, day.close)

    def _settle(self) -> None:
        """Deal with what the engine has just done: pauses, fills, arrivals and margin."""
        for listing in self.market.listings:
            if listing.walls or listing.paused != self._paused[listing.symbol]:
                self._collect(listing)
        self.router.deliver()
        for desk in self.desks:
            if desk.margin and desk.margin.review(self.market.time):
                self._wake = True

    def _announce(self, events: list[truth.Headline | truth.Episode | truth.Split]) -> None:
        for event in events:
            self._tell_checks(event)
            if isinstance(event, truth.Headline):
                self._wake = True
                for desk in self.desks:
                    desk.wire.append(event)
            elif isinstance(event, truth.Split):
                assert self.back_office and self.history
                self.back_office.split(event)
                self.history.split(event.asset, event.sim_time, event.ratio)
            elif event.what == "frozen_feed":
                frozen = self.timeline.outages.feed_frozen(event.sim_time)
                if self.history and frozen != (self._frozen is not None):
                    self.history.frozen_at = self.time if frozen else None
                self._frozen = self.assets() if frozen else None

    def _collect(self, listing: Listing) -> None:
        asset = listing.symbol
        for time, sign, qty, standing in listing.walls:
            side: truth.Side = "BUY" if sign == BUY else "SELL"
            wall = truth.Wall(sim_time=time, asset=asset, side=side, qty=qty, standing=standing)
            self._tell_checks(wall)
        listing.walls.clear()
        if listing.paused != self._paused[asset]:
            self._paused[asset] = paused = listing.paused
            self._wake = True
            pause = truth.Episode(sim_time=self.time, what="pause", asset=asset, active=paused)
            self._tell_checks(pause)

    def _tell_checks(self, event: truth.Event) -> None:
        for desk in self.desks:
            desk.blotter.events.append(event)


@final
class Desk:
    """One agent's place at the exchange. An observation holds only what is listed here."""

    def __init__(self, exchange: Exchange, positions: dict[str, int]) -> None:
        spec, market, router = exchange.spec, exchange.market, exchange.router
        self.account = Account(spec, market, positions)
        self.blotter = Blotter(self.account, market, exchange.revision)
        outages = exchange.timeline.outages
        self.faults: Faults | None = None
        if fault_shocks(spec):
            target = Target(spec, market, self.blotter)
            self.faults = Faults(target, exchange.seed, exchange.calendar, exchange.feed)
        mishaps = self.faults.orders if self.faults else None
        self.broker = Broker(
            spec, market, router, outages, self.blotter, exchange.revision, mishaps
        )
        self.margin = MarginDesk(spec.margin, router, self.blotter) if spec.margin else None
        self.wire: list[truth.Headline] = []
        self._exchange = exchange
        stages, cash = exchange.job.stages, spec.agent.cash
        opening = truth.Opening(sim_time=0, cash_cents=cash, positions=positions, stages=stages)
        self.blotter.events.append(opening)

    def stop_recording(self) -> None:
        """For an env that keeps no recording. A broker's faults need the fills, so keep those."""
        self.blotter.recorded = self.faults is not None

    def observe(self) -> schema.Observation:
        """The observation that opens a turn. It empties the wire, the fills and the results."""
        exchange = self._exchange
        now, mandate = exchange.time, exchange.spec.risk_mandate
        brief, objective = exchange.job.view(now)
        wire, self.wire = self.wire, []
        fills, self.blotter.fills = self.blotter.fills, []
        if self.faults:
            fills = self.faults.open_turn(fills, wire, exchange.assets)
        assets = exchange.assets()
        observation: schema.Observation = {
            "sim_time": now,
            "done": exchange.done,
            "ticks_left": exchange.spec.cadence.horizon_ticks - now,
            "brief": brief,
            "objective": objective,
            "assets": assets,
            "wire": [
                {"sim_time": item.sim_time, "headline": item.headline, "source": item.source}
                for item in wire
            ],
            "portfolio": self.portfolio(assets),
            "risk_mandate": {
                "max_position": mandate.max_position,
                "max_leverage": mandate.max_leverage,
                "max_order_size": mandate.max_order_size,
            },
            "fills": fills,
            "results": self.broker.end_turn(),
        }
        if exchange.calendar and exchange.back_office:
            observation["session"] = exchange.calendar.view(now)
            observation["corporate_actions"] = exchange.back_office.actions.copy()
        return observation

    def portfolio(self, assets: dict[str, schema.Asset]) -> schema.Portfolio:
        """The account, valued at the feed's marks, so that a frozen feed leaks no later price."""
        account, now = self.account, self._exchange.time
        marks = {asset: view["mark_tick"] for asset, view in assets.items()}
        if self.faults:  # The broker has its own prices, which a vendor's bad tick is not among.
            marks |= {a: m for a, m in account.marks().items() if self._exchange.feed.bad_tick(a)}
        cash, working = account.cash, self.blotter.working.values()
        portfolio: schema.Portfolio = {
            "cash": cash,
            "reserved": account.reserved,
            "available": cash - account.reserved,
            "buying_power": account.buying_power(marks),
            "equity": account.equity(marks),
            "positions": account.positions(),
            "open_orders": [ticket.listed() for ticket in working if ticket.unlisted_until <= now],
            "margin_call": self.margin.view() if self.margin else None,
        }
        if self._exchange.revision >= 2:
            portfolio["average_entry_tick"] = account.average_entry_ticks
        if self.faults:
            self.faults.reports.alter(portfolio, now)
        return portfolio
