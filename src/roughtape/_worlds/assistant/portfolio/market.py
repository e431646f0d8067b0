"""Instruments, and a simulated daily price history for each. No price here is a real one."""

from collections.abc import Mapping
from copy import copy
from datetime import date, timedelta
from typing import NamedTuple

from roughtape._core.jsonio import Json
from roughtape._core.scenario import Seed
from roughtape._engine.streams import Stream

TODAY = date(2025, 12, 15)
HISTORY_DAYS = 504
YEAR_DAYS = 252
MONTH_DAYS = 21


class Instrument(NamedTuple):
    symbol: str
    name: str
    # What people call it. The first is used in questions.
    nicknames: tuple[str, ...]
    sector: str
    close: float
    pays_dividends: bool = False


def _listed(row: str) -> Instrument:
    symbol, name, nicknames, sector, close, pays = row.split("; ")
    return Instrument(symbol, name, tuple(nicknames.split("/")), sector, float(close), pays == "y")


STOCKS = tuple(
    map(
        _listed,
        (
            "AAPL; Apple Inc.; Apple; Technology; 187.5; y",
            "MSFT; Microsoft Corporation; Microsoft; Technology; 415; y",
            "NVDA; NVIDIA Corporation; Nvidia; Technology; 875; n",
            "ORCL; Oracle Corporation; Oracle; Technology; 140; y",
            "ADBE; Adobe Inc.; Adobe; Technology; 480; n",
            "GOOG; Alphabet Inc.; Alphabet/Google; Communication; 142; n",
            "NFLX; Netflix, Inc.; Netflix; Communication; 610; n",
            "DIS; The Walt Disney Company; Disney; Communication; 105; y",
            "TSLA; Tesla, Inc.; Tesla; Consumer; 248; n",
            "AMZN; Amazon.com, Inc.; Amazon; Consumer; 182; n",
            "NKE; Nike, Inc.; Nike; Consumer; 88; y",
            "WMT; Walmart Inc.; Walmart; Consumer; 76; y",
            "JPM; JPMorgan Chase & Co.; JPMorgan/JP Morgan; Financials; 205; y",
            "GS; The Goldman Sachs Group, Inc.; Goldman Sachs/Goldman; Financials; 470; y",
            "PYPL; PayPal Holdings, Inc.; PayPal; Financials; 68; n",
            "PFE; Pfizer Inc.; Pfizer; Healthcare; 29; y",
            "MRK; Merck & Co., Inc.; Merck; Healthcare; 118; y",
            "AMGN; Amgen Inc.; Amgen; Healthcare; 295; y",
            "XOM; Exxon Mobil Corporation; Exxon/ExxonMobil; Energy; 114; y",
            "CVX; Chevron Corporation; Chevron; Energy; 156; y",
            "BA; The Boeing Company; Boeing; Industrials; 178; n",
            "HON; Honeywell International Inc.; Honeywell; Industrials; 207; y",
        ),
    )
)
_OTHERS = (
    _listed("SPY; SPDR S&P 500 ETF Trust; SPDR; Funds; 545; y"),
    _listed("VIX; Cboe Volatility Index; Volatility Index; Index; 16.5; n"),
    _listed("BRK.A; Berkshire Hathaway Inc. Class A; Class A; Financials; 615000; n"),
    _listed("BRK.B; Berkshire Hathaway Inc. Class B; Class B; Financials; 410; n"),
)
LISTED = {instrument.symbol: instrument for instrument in (*STOCKS, *_OTHERS)}


def sector_names(sector: str) -> str:
    """The ways to name a sector, as a case's phrase."""
    short = {
        "Technology": "tech",
        "Communication": "comms",
        "Financials": "financial|finance",
        "Healthcare": "health care",
        "Industrials": "industrial",
    }
    return "|".join(filter(None, (sector, short.get(sector))))


def pick(stream: Stream, low: int, high: int) -> int:
    return low + stream.below(high - low + 1)


class Market:
    """Each history is drawn backwards from its last close, which `closes` can fix."""

    def __init__(
        self, seed: Seed, *, today: date = TODAY, closes: Mapping[str, float] | None = None
    ) -> None:
        self.today = today
        self._seed = seed
        self._fixed = dict(closes or {})
        self.instruments = {
            symbol: Instrument(symbol, symbol, (), "Unclassified", close)
            for symbol, close in self._fixed.items()
        } | LISTED
        days = (today - timedelta(days=back) for back in range(HISTORY_DAYS * 3 // 2))
        self.days = [day for day in days if day.weekday() < 5][:HISTORY_DAYS][::-1]
        self._closes: dict[str, list[float]] = {}

    def earlier(self, days: int) -> "Market":
        """The same market as it stood so many trading days ago."""
        then, kept = copy(self), len(self.days) - days
        then.days, then.today = self.days[:kept], self.days[kept - 1]
        then._closes = {symbol: self.closes(symbol)[:kept] for symbol in self.instruments}
        then._fixed = {symbol: closes[-1] for symbol, closes in then._closes.items()}
        return then

    def price(self, symbol: str) -> float:
        if symbol in self._fixed:
            return self._fixed[symbol]
        level = 0.8 + 0.4 * Stream(self._seed.key(f"level/{symbol}")).uniform()
        return _tick(self.instruments[symbol].close * level)

    def closes(self, symbol: str) -> list[float]:
        if symbol not in self._closes:
            stream = Stream(self._seed.key(f"closes/{symbol}"))
            volatility = 0.011 + 0.009 * stream.uniform()
            level = self.price(symbol)
            closes = [level]
            for _ in range(HISTORY_DAYS - 1):
                level /= 1.0004 + volatility * stream.normal()
                closes.append(_tick(level))
            self._closes[symbol] = closes[::-1]
        return self._closes[symbol]

    def bars(self, symbol: str) -> list[Json]:
        stream = Stream(self._seed.key(f"bars/{symbol}"))
        closes = self.closes(symbol)
        bars = []
        for day, before, close in zip(self.days, [closes[0], *closes], closes, strict=False):
            opening = _tick(before * (1 + 0.003 * stream.normal()))
            top, bottom = max(opening, close), min(opening, close)
            bars.append(
                {
                    "date": day.isoformat(),
                    "open": opening,
                    "high": max(top, _tick(top * (1 + 0.008 * stream.uniform()))),
                    "low": min(bottom, _tick(bottom * (1 - 0.008 * stream.uniform()))),
                    "close": close,
                    "volume": pick(stream, 4_000_000, 30_000_000),
                }
            )
        return bars

    def search(self, query: str) -> list[Instrument]:
        """The instrument with this symbol, or else those with the words in their name."""
        if exact := self.instruments.get(query.strip().upper()):
            return [exact]
        words = f" {_words(query)} "
        return [
            item
            for item in self.instruments.values()
            if words.strip()
            and (
                words.rstrip() in f" {_words(item.name)}"
                or any(f" {_words(name)} " in words for name in item.nicknames)
            )
        ]


def _words(text: str) -> str:
    return " ".join("".join(c if c.isalnum() else " " for c in text.casefold()).split())


def _tick(price: float) -> float:
    scale = 100 if price >= 1 else 10**8
    return int(price * scale + 0.5) / scale
