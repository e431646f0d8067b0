"""What the data feed shows while it is at fault. The market itself is never touched."""

from typing import Any, NamedTuple, cast

from msgspec.structs import replace

from roughtape._engine.book import BUY
from roughtape._engine.takers import VISIBLE_LEVELS
from roughtape._engine.trader import Trader
from roughtape._worlds.trading import schema
from roughtape._worlds.trading.history.history import Bar, History

Views = dict[str, schema.Asset]


class BarFault(NamedTuple):
    """It touches the bars that end at `since` or later, and the `span` - 1 before those."""

    kind: str
    since: int
    until: int
    span: int = 1
    price_tick: int = 0


class FakeWall(NamedTuple):
    """Shares that are shown at one level of the book, and are gone when anyone reaches for them."""

    side: str
    level: int
    qty: int
    until: int


class Feed:
    """A vendor puts its bars right when a fault ends, so that each fault stands alone."""

    def __init__(self, history: History | None) -> None:
        # It grows whenever bars that were shown before may now look different.
        self.edits = 0
        self.frozen: Views | None = None
        self.walls: dict[str, FakeWall] = {}
        self._history = history
        self._frozen_until = 0
        self._bar_faults: dict[str, BarFault] = {}
        if history:
            history.distort = self._distort

    def spoil_bars(self, asset: str, fault: BarFault) -> None:
        self._bar_faults[asset] = fault
        self.edits += 1

    def freeze(self, views: Views, now: int, until: int) -> None:
        self.frozen, self._frozen_until = views, until
        if self._history:
            self._history.frozen_at = now

    def recover(self, now: int) -> None:
        """End what has run its time."""
        lasting = {asset: one for asset, one in self._bar_faults.items() if one.until > now}
        self.edits += len(self._bar_faults) - len(lasting)
        self._bar_faults = lasting
        self.walls = {asset: wall for asset, wall in self.walls.items() if wall.until > now}
        if self.frozen is not None and self._frozen_until <= now:
            self.frozen = None
            if self._history:
                self._history.frozen_at = None

    def bad_tick(self, asset: str) -> bool:
        return asset in self._bar_faults and self._bar_faults[asset].kind == "bad_tick"

    def alter(self, views: Views) -> None:
        """Put the bad ticks and the walls into fresh views."""
        for asset, fault in self._bar_faults.items():
            if fault.kind == "bad_tick":
                view = views[asset]
                trade = view["last_trade"] or {"qty": 100, "sim_time": view["as_of"]}
                view["mark_tick"] = fault.price_tick
                view["last_trade"] = cast("schema.Trade", {**trade, "price_tick": fault.price_tick})
        for asset, wall in self.walls.items():
            if levels := cast("Any", views[asset]["bids" if wall.side == "BUY" else "asks"]):
                levels[min(wall.level, len(levels) - 1)][1] += wall.qty

    def _distort(self, asset: str, ticks: int, offset_ticks: int, bars: list[Bar]) -> list[Bar]:
        fault = self._bar_faults.get(asset)
        if fault is None:
            return bars
        if fault.kind == "no_bars":
            return []
        assert self._history
        # Whatever its timeframe, the bar that was the newest when the fault began is touched.
        newest = self._history.bars(
            asset, ticks, fault.since, limit=fault.span, offset_ticks=offset_ticks, true=True
        )
        first = newest[0].sim_time if newest else fault.since
        kept = [bar for bar in bars if bar.sim_time < first]
        touched = bars[len(kept) :]
        if fault.kind == "bad_tick":
            return kept + [_with_close(bar, fault.price_tick) for bar in touched]
        if fault.kind == "blank_bars":
            return kept + [_blank(bar) for bar in touched]
        # A gap: all but the very newest, so that the series looks up to date.
        last = newest[-1].sim_time if newest else fault.since
        return kept + [bar for bar in touched if bar.sim_time >= last]


def _with_close(bar: Bar, price: int) -> Bar:
    return replace(bar, close=price, low=min(bar.low, price), high=max(bar.high, price))


def _blank(bar: Bar) -> Bar:
    return replace(bar, open=None, high=None, low=None, close=None, volume=0, trades=0, vwap=None)


def hide_walls(views: Views, spoofers: list[Trader]) -> None:
    """For a placebo: show the books without these spoofers' walls, which stay in them."""
    standing = [one for one in spoofers if one.order.level]
    for spoofer in standing:
        listing, side = spoofer.listing, spoofer.order.side
        walls = [one.order for one in standing if (one.listing, one.order.side) == (listing, side)]
        ladder = listing.book.bids if side == BUY else listing.book.asks
        levels = [
            [price, qty - sum(wall.left for wall in walls if wall.price == price)]
            for price, qty in ladder.depth(VISIBLE_LEVELS + len(walls))
        ]
        view: Any = views[listing.symbol]
        view["bids" if side == BUY else "asks"] = [row for row in levels if row[1]][:VISIBLE_LEVELS]
