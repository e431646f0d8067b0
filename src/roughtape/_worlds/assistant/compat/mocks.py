"""finagent-evals' mocks, with its method names and shapes, on a portfolio that adds up."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from roughtape._core.errors import InvalidArgument, MissingExtra
from roughtape._core.jsonio import Json
from roughtape._worlds.assistant.compat.ghostfolio import Ghostfolio, OwnTools, Tools
from roughtape._worlds.assistant.portfolio.market import HISTORY_DAYS, LISTED
from roughtape._worlds.assistant.portfolio.portfolio import Portfolio
from roughtape._worlds.assistant.portfolio.samples import fixed_market

MOCK_LAST_CLOSE = {symbol: item.close for symbol, item in LISTED.items()}
MOCK_OHLCV_SYMBOLS = set(LISTED)
_PERIOD_DAYS = {"d": 1, "wk": 5, "mo": 21, "y": 252}
_INTERVALS = {"1d": "", "1wk": "W-FRI", "1mo": "MS"}


class MockGhostfolioClient:
    """Writes persist, and a refused request raises `GhostfolioError`.

    Given the `tools` of an `answer` function, each method is one of that run's tool calls.
    Otherwise it holds `portfolio`, or the portfolio of `seed`, or the fixed one.
    """

    def __init__(
        self,
        base_url: str | None = None,
        access_token: str | None = None,
        *,
        tools: Tools | None = None,
        portfolio: Portfolio | None = None,
        seed: int | None = None,
    ) -> None:
        self.base_url = base_url or "http://localhost:3333"
        self.access_token = access_token
        self._api = Ghostfolio(tools or OwnTools(portfolio, seed))

    def get_holdings(self, range_: str = "max") -> Json:
        """`holdings`, each with its profile's fields, and its performance over the range."""
        reply = self._api.holdings({"range": range_})
        return reply | {"holdings": list(map(_flat_holding, reply["holdings"]))}

    def get_performance(self, range_: str = "1d") -> Json:
        """`performance` over the range, with percentages out of 100."""
        reply = self._api.performance(range_, {})
        for key, value in reply["performance"].items():
            if "Percentage" in key:
                reply["performance"][key] = round(100 * value, 2)
        return reply

    def get_portfolio_details(self, range_: str = "max") -> Json:
        """The holdings and accounts, with their totals."""
        reply = self._api.details({"range": range_})
        holdings = list(map(_flat_holding, reply["holdings"].values()))
        return reply | {"holdings": holdings, "range": range_}

    def get_accounts(self) -> list[Json]:
        """Each account, with its cash balance and value."""
        return list(self._api.accounts()["accounts"])

    def get_orders(self, **filters: Any) -> Json:
        """`activities`, under Ghostfolio's filters."""
        reply = self._api.activities({k: v for k, v in filters.items() if v is not None})
        return reply | {"activities": list(map(_flat_order, reply["activities"]))}

    def create_order(self, payload: Mapping[str, Any]) -> Json:
        """Record an activity in the portfolio. Nothing is traded anywhere."""
        return _flat_order(self._api.create_activity(payload))

    def get_watchlist(self) -> list[Json]:
        """The symbols that are watched."""
        return list(self._api.watchlist()["watchlist"])

    def create_watchlist_item(self, data_source: str, symbol: str) -> Json:
        """Add a symbol to the watchlist."""
        return self._api.watch(symbol) | {"success": True, "data_source": data_source}

    def lookup_symbol(self, query: str) -> Json:
        """The `items` whose symbol or name matches, and their `total`."""
        reply = self._api.lookup(query or "")
        return reply | {"total": len(reply["items"])}

    def get_symbol(self, data_source: str, symbol: str) -> Json:
        """A symbol's market price."""
        return self._api.symbol(symbol, {})

    def health_check(self) -> bool:
        """Always true, since there is no server."""
        return True

    def close(self) -> None:
        """There is nothing to release."""


def _flat_holding(holding: Json) -> Json:
    profile: Json = holding["assetProfile"]
    return (
        holding
        | profile
        | {
            "sectors": [sector["name"] for sector in profile["sectors"]],
            "netPerformancePercentage": round(100 * holding["netPerformancePercent"], 2),
        }
    )


def _flat_order(order: Json) -> Json:
    profile = order["assetProfile"]
    return order | {
        "symbol": profile["symbol"],
        "SymbolProfile": profile,
        "date": order["date"][:10],
    }


MOCK_HOLDINGS = MockGhostfolioClient().get_holdings()
MOCK_PERFORMANCE = MockGhostfolioClient().get_performance("max")
MOCK_ACCOUNTS = MockGhostfolioClient().get_accounts()
MOCK_ORDERS = MockGhostfolioClient().get_orders()


def mock_fetch_with_retry(
    symbols: Iterable[str], period: str = "1y", interval: str = "1d", max_retries: int = 3
) -> dict[str, Any]:
    """A pandas DataFrame of OHLCV for each symbol, ending at `MOCK_LAST_CLOSE`.

    It is the same in every process. An unknown symbol gets an empty frame, as from yfinance.
    """
    try:
        import pandas  # type: ignore[import-untyped,unused-ignore]
    except ImportError:
        raise MissingExtra.of("mock_fetch_with_retry", "pandas") from None
    if interval not in _INTERVALS:
        raise InvalidArgument(f'The interval is one of {", ".join(_INTERVALS)}, not "{interval}".')
    market = fixed_market()
    span = re.fullmatch(r"(\d{1,6})(d|wk|mo|y)", period)
    days = int(span[1]) * _PERIOD_DAYS[span[2]] if span else None
    if period == "ytd":
        days = sum(day.year == market.today.year for day in market.days)
    if days is None and period != "max":
        raise InvalidArgument(f'The period is like 5d, 3mo, 1y, ytd or max, not "{period}".')
    frames = {}
    for given in [symbols] if isinstance(symbols, str) else symbols:
        symbol = given.strip().removeprefix("^").upper()
        # At least five rows, as in finagent-evals, whose users read the close before the last.
        bars = (
            market.bars(symbol)[-max(HISTORY_DAYS if days is None else days, 5) :]
            if symbol in LISTED
            else []
        )
        rules = {"Open": "first", "High": "max", "Low": "min", "Close": "last", "Volume": "sum"}
        frame = pandas.DataFrame(
            {name: [bar[name.lower()] for bar in bars] for name in rules},
            index=pandas.DatetimeIndex([bar["date"] for bar in bars], name="Date"),
        )
        frames[given] = frame.resample(rule).agg(rules) if (rule := _INTERVALS[interval]) else frame
    return frames
