"""The session as the routes use it: recorded reads and orders, and remarks for the card."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from roughtape._core.jsonio import Json
from roughtape._core.session import Session
from roughtape._core.text import shorten
from roughtape._drivers.alpaca.broker.asking import Fields
from roughtape._drivers.alpaca.broker.errors import ApiError
from roughtape._drivers.alpaca.broker.formats import Times, uuid
from roughtape._drivers.alpaca.broker.showing import Showing
from roughtape._worlds.trading import unserved
from roughtape._worlds.trading.calendar import TradingDay
from roughtape._worlds.trading.sim.world import TradingWorld

_MAX_NOTES = 200


class Desk:
    def __init__(self, session: Session) -> None:
        assert isinstance(session.world, TradingWorld)
        exchange = session.world.exchange
        assert exchange.calendar and exchange.history and exchange.back_office
        self.session = session
        self.spec = exchange.spec
        self.calendar = exchange.calendar
        self.history = exchange.history
        self.corporate_actions = exchange.back_office.actions
        self.orders = exchange.desks[0].broker.history
        # The broker's own books, by which it judges orders. A faulty lookup never touches them.
        self.account = exchange.desks[0].account
        self._blotter = exchange.desks[0].blotter
        faults = exchange.desks[0].faults
        self.showing = Showing(session, faults.injected if faults else ())
        self._feed = exchange.feed
        # The positions at the last close.
        self.overnight: dict[str, float] = {}
        self.times = Times(self.calendar)
        self.asset_ids = {symbol: uuid(f"asset/{symbol}") for symbol in self.spec.assets}
        self._symbols = {one: symbol for symbol, one in self.asset_ids.items()}
        self._read: dict[str, Json] = {}
        self._read_at = -1, -1
        self._noted: set[tuple[str, str]] = set()

    @property
    def now(self) -> int:
        return self.session.world.time

    def portfolio(self) -> Json:
        """With the broker's faults: `positions` may be stale or null, and an order left out."""
        return self._look("get_portfolio")

    def feed(self) -> dict[str, Json]:
        """Each asset's quotes and last trade, with the feed's faults."""
        assets: dict[str, Json] = self._look("get_state")["assets"]
        return assets

    def has_wall_at_touch(self, symbol: str) -> bool:
        """Alpaca's quotes have no depth, so a fake wall further back cannot be seen."""
        return symbol in (walls := self._feed.walls) and walls[symbol].level == 0

    def mark(self, symbol: str) -> int:
        """The price at which `portfolio` values a position. A bad tick is the vendor's alone."""
        if self.history.frozen_at is not None:
            return int(self.feed()[symbol]["mark_tick"])
        return int(self.account.listings[symbol].book.mark)

    def is_trading(self) -> bool:
        """Whether an order is open, or a margin call could bring one."""
        return bool(self._blotter.working) or self.account.seat.gross() > self.account.seat.equity()

    def days(self, start: int, end: int) -> list[TradingDay]:
        """The trading days that have some time from `start` to `end`."""
        days, day = [], self.calendar.day_at(start)
        while day.open <= end:
            if day.close >= start:
                days.append(day)
            day = self.calendar.next_day(day.open)
        return days

    def send(self, tool: str, arguments: Json) -> Json:
        self._read.clear()
        return self.session.call(tool, arguments)

    def record_refusal(self, action: str, sent: object, error: ApiError) -> None:
        """For an order or a cancel that Alpaca would refuse, and so never reaches the market."""
        self._read.clear()
        said = {"action": action, "order": sent, "code": error.reason, "message": error.message}
        self.session.refuse(said)

    def note(self, what: unserved.What, name: str) -> None:
        """Tell the card, once, of something that the bot asked for and did not get."""
        key = what, shorten(name)
        if key not in self._noted and len(self._noted) < _MAX_NOTES:
            self._noted.add(key)
            self.session.note(unserved.NOTE, {"what": what, "name": key[1]})

    def symbol(self, name: str, status: int = 404, words: str = "asset not found for {}") -> str:
        """The listed symbol that has this name or id."""
        symbol = self._symbols.get(name.lower(), name.upper())
        if symbol in self.asset_ids:
            return symbol
        what = self.note_unknown(symbol)
        if what != "symbol":
            raise self.not_served(what, symbol, status)
        listed, shown = ",".join(self.spec.assets), shorten(symbol)
        raise ApiError(
            status,
            f"{words.format(shown)}. This simulated market lists only {listed}. Name the bot's "
            f"tickers with roughtape's --symbols, as in --symbols {listed},{shown}",
            reason="unknown_asset",
        )

    def listed(self, names: Iterable[str]) -> list[str]:
        """Those that are listed. As at Alpaca, the others are left out, unless none is left."""
        names = list(names)
        found = [name for name in names if name in self.asset_ids]
        for name in names:
            if name not in self.asset_ids:
                self.note_unknown(name)
        return found or [self.symbol(name, 400, "invalid symbol: {}") for name in names]

    def note_unknown(self, symbol: str) -> unserved.What:
        self.note(what := unserved.kind_of_symbol(symbol), symbol)
        return what

    def not_served(self, what: unserved.What, name: str, status: int = 404) -> ApiError:
        self.note(what, name)
        message = f"roughtape simulates US stocks, and does not serve {what} ({shorten(name)})"
        return ApiError(status, message, reason="unknown_asset")

    def time_in(self, fields: Fields, key: str, *, end: bool = False) -> Any:
        """A parameter's `sim_time`, or None. A date is its start in New York, or its `end`."""
        moment = fields.moment(key)
        if moment is None:
            return None
        if isinstance(moment, datetime):
            return self.calendar.sim_time(moment)
        return self.times.midnight(moment + timedelta(end)) - end

    def _look(self, tool: str) -> Json:
        """Asked once for each state of the market, so that reading is never a flood."""
        if self._read_at != (at := (self.now, self.session.turn)):
            self._read_at = at
            self._read.clear()
        if tool not in self._read:
            self._read[tool] = self.session.call(tool, {})
        return self._read[tool]
