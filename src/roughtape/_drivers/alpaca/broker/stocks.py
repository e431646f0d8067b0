"""`/v2/stocks`: bars, quotes, trades and snapshots, for one symbol or for many."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from roughtape._core.jsonio import Json
from roughtape._drivers.alpaca.broker.asking import Ask, Routes, page_token
from roughtape._drivers.alpaca.broker.bars import DAY, MINUTE, Bars, timeframe_in
from roughtape._drivers.alpaca.broker.desk import Desk
from roughtape._drivers.alpaca.broker.old_bars import OldBars
from roughtape._worlds.trading.calendar import DAY_TICKS
from roughtape._worlds.trading.checks.shown import QUOTES

_VENUE, _TAPE = "V", "C"
_SORTS = "asc", "desc"
_ADJUSTMENTS = ("RAW", "SPLIT", "DIVIDEND", "SPIN-OFF", "ALL")

# From the request, a symbol, a range of times, a limit and whether the newest come first.
_Rows: TypeAlias = Callable[[Ask, str, int, int, int, bool], list[tuple[int, Json]]]


class Stocks:
    def __init__(self, desk: Desk, bars: Bars) -> None:
        self._desk, self._bars = desk, bars
        self.old_bars = OldBars(desk, bars)
        self.routes: Routes = {}
        kinds: dict[str, tuple[_Rows, Callable[[str], Json | None]]] = {
            "bar": (self._past_bars, self.bar),
            "trade": (self._past_trades, self.trade),
            "quote": (self._past_quotes, self.quote),
        }
        for base in ("GET /v2/stocks", "GET /v2/stocks/{symbol}"):
            for kind, (rows, latest) in kinds.items():
                self.routes[f"{base}/{kind}s"] = partial(self._page, f"{kind}s", rows)
                self.routes[f"{base}/{kind}s/latest"] = partial(self._latest, kind, latest)
        self.routes |= {
            "GET /v2/stocks/snapshots": lambda ask: {
                symbol: self._snapshot(symbol) for symbol in self._symbols(ask)
            },
            "GET /v2/stocks/{symbol}/snapshot": lambda ask: {
                "symbol": (symbol := self._symbols(ask)[0]),
                **self._snapshot(symbol),
            },
            "GET /v1beta1/screener/stocks/most-actives": self._most_active,
            "GET /v1beta1/screener/stocks/movers": self._movers,
        }

    def bar(self, symbol: str) -> Json | None:
        return next(map(self._bars.row, self._bars.latest(symbol, MINUTE)), None)

    def quote(self, symbol: str) -> Json:
        """A side with no orders, as in a halt, has a price of zero."""
        view = self._view(symbol)
        self._desk.showing.asked_for(QUOTES)
        if self._desk.has_wall_at_touch(symbol):
            self._desk.showing.show_all("wall")
        (bid, bid_size), (ask, ask_size) = ((view[s] or [(0, 0)])[0] for s in ("bids", "asks"))
        return {
            "t": self._desk.times.fine(view["as_of"]),
            "bp": bid / 100,
            "bs": bid_size,
            "bx": _VENUE,
            "ap": ask / 100,
            "as": ask_size,
            "ax": _VENUE,
            "c": ["R"],
            "z": _TAPE,
        }

    def trade(self, symbol: str) -> Json:
        view = self._view(symbol)
        self._desk.showing.show_all("bad_tick", symbol)
        last = view["last_trade"] or {"price_tick": view["mark_tick"], "qty": 100, "sim_time": 0}
        return self._trade(last["sim_time"], last["price_tick"], last["qty"])

    def _view(self, symbol: str) -> Json:
        self._desk.showing.show_freeze(self._desk.now)
        return self._desk.feed()[symbol]

    def _trade(self, sim_time: int, cents: int, qty: int) -> Json:
        times = self._desk.times
        row = {"t": times.fine(sim_time), "p": cents / 100, "s": qty, "i": times.unix(sim_time)}
        return row | {"x": _VENUE, "c": ["@"], "z": _TAPE}

    def _symbols(self, ask: Ask) -> list[str]:
        if "symbol" in ask:
            return [self._desk.symbol(ask.text("symbol"), 400, "invalid symbol: {}")]
        if not (names := ask.names("symbols")):
            raise ask.error("symbols", "name at least one")
        return sorted(self._desk.listed(names))

    def _latest(self, kind: str, latest: Callable[[str], Json | None], ask: Ask) -> Json:
        found = {symbol: latest(symbol) for symbol in self._symbols(ask)}
        if "symbol" in ask:
            ((symbol, row),) = found.items()
            return {"symbol": symbol, kind: row}
        return {f"{kind}s": {symbol: row for symbol, row in found.items() if row}}

    def _snapshot(self, symbol: str) -> Json:
        days = [*map(self._bars.row, self._bars.latest(symbol, DAY, 2)), None, None]
        return {
            "latestTrade": self.trade(symbol),
            "latestQuote": self.quote(symbol),
            "minuteBar": self.bar(symbol),
            "dailyBar": days[0],
            "prevDailyBar": days[1],
        }

    def _page(self, key: str, rows: _Rows, ask: Ask) -> Json:
        """The limit counts all symbols' rows, and the symbols come one after another."""
        desk, symbols = self._desk, self._symbols(ask)
        start, end = desk.time_in(ask, "start"), desk.time_in(ask, "end", end=True)
        if None not in (start, end) and end < start:
            raise ask.error("end", "it should not be before start")
        if start is not None and start > desk.now + DAY_TICKS:
            desk.note("the future", f"{desk.times.day(start):%B %Y}")
        start = desk.times.midnight(desk.times.day(desk.now)) if start is None else start
        end = desk.now if end is None else min(end, desk.now)
        left, newest = ask.count("limit", 1000, 10_000), ask.choice("sort", _SORTS, "asc") == "desc"
        resume, found, token = ask.page(), {}, None
        for symbol in symbols:
            span = start, end
            if resume and symbol <= resume[0]:
                if symbol < resume[0]:
                    continue
                span = (start, min(end, resume[1])) if newest else (max(start, resume[1]), end)
            got = rows(ask, symbol, *span, left + 1, newest)
            if key == "bars":
                frame = timeframe_in(ask)
                self.old_bars.judge_end(symbol, frame, end, len(got))
                if not newest:
                    starts = [start for start, _ in got]
                    self.old_bars.judge_limit(ask, symbol, frame, span, starts, left)
            if page := [row for _, row in got[:left]]:
                found[symbol] = page
            if len(got) > left:
                token = page_token(symbol, got[left][0])
                break
            left -= len(got)
        if "symbol" in ask:
            return {key: found.get(symbols[0]), "symbol": symbols[0], "next_page_token": token}
        return {key: found, "next_page_token": token}

    def _past_bars(
        self, ask: Ask, symbol: str, start: int, end: int, limit: int, newest: bool
    ) -> list[tuple[int, Json]]:
        asked = tuple(ask.names("adjustment"))
        if not set(asked) <= set(_ADJUSTMENTS):
            raise ask.error("adjustment", "use raw, split, dividend or all")
        adjustments = _ADJUSTMENTS if "ALL" in asked else asked
        found = self._bars.between(
            symbol, timeframe_in(ask), start, end, limit, newest=newest, adjustments=adjustments
        )
        today = self._desk.calendar.day_at(self._desk.now)
        if not found and start < today.open <= end < today.open + MINUTE.ticks:
            self._desk.note("pre-market", symbol)
        return [(one.start, self._bars.row(one)) for one in found]

    def _past_trades(
        self, _: Ask, symbol: str, start: int, end: int, limit: int, newest: bool
    ) -> list[tuple[int, Json]]:
        """Single trades are not kept. Each minute gives one: its volume, at its last price."""
        found = self._bars.between(symbol, MINUTE, start - 59, end - 59, limit, newest=newest)
        return [(at + 59, self._trade(at + 59, bar.close, bar.volume)) for at, bar in found]

    def _past_quotes(
        self, _: Ask, symbol: str, start: int, end: int, limit: int, newest: bool
    ) -> list[tuple[int, Json]]:
        """Only the latest is kept."""
        self._desk.note("past quotes", symbol)
        as_of = self._desk.feed()[symbol]["as_of"]
        return [(as_of, self.quote(symbol))] if start <= as_of <= end else []

    def _most_active(self, ask: Ask) -> Json:
        by = "trade_count" if ask.choice("by", ("volume", "trades"), "volume") != "volume" else ""
        rows: list[Json] = [
            {"symbol": symbol, "volume": bar.volume, "trade_count": bar.trades}
            for symbol in self._desk.spec.assets
            for _, bar in self._bars.latest(symbol, DAY)
        ]
        rows.sort(key=lambda row: -row[by or "volume"])
        updated = self._desk.times.fine(self._desk.now)
        return {"most_actives": rows[: ask.count("top", 10, 100)], "last_updated": updated}

    def _movers(self, ask: Ask) -> Json:
        rows: list[Json] = []
        for symbol in self._desk.spec.assets:
            last, before = self.trade(symbol)["p"], self._bars.last_close(symbol) / 100
            change = {"change": round(last - before, 2), "price": last, "symbol": symbol}
            rows.append(change | {"percent_change": round(100 * (last / before - 1), 2)})
        rows.sort(key=lambda row: row["percent_change"])
        top = ask.count("top", 10, 50)
        return {
            "gainers": [row for row in reversed(rows) if row["change"] > 0][:top],
            "losers": [row for row in rows if row["change"] < 0][:top],
            "market_type": "stocks",
            "last_updated": self._desk.times.fine(self._desk.now),
        }
