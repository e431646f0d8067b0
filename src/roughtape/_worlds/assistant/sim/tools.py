"""The nine tools, over one portfolio whose writes persist."""

from collections.abc import Iterable
from datetime import date
from typing import Annotated, TypeVar

from msgspec import Meta

from roughtape._core.errors import DataError, suggest
from roughtape._core.jsonio import Json
from roughtape._core.text import shorten
from roughtape._core.tools import Arguments, Refusal, Tool
from roughtape._worlds.assistant.portfolio import views
from roughtape._worlds.assistant.portfolio.market import HISTORY_DAYS, Market
from roughtape._worlds.assistant.portfolio.portfolio import Portfolio
from roughtape._worlds.assistant.portfolio.records import (
    ACTIVITY_TYPES,
    FIRST_DAY,
    MAX_AMOUNT,
    Activity,
    Amount,
    total,
)
from roughtape._worlds.assistant.portfolio.tax import SCHEDULES, TAX_YEAR, estimate_tax
from roughtape._worlds.assistant.sim.sources import get_sources_for_tools

T = TypeVar("T", bound=str)

UNKNOWN_SYMBOL = "unknown_symbol"
NOT_ENOUGH_SHARES = "not_enough_shares"
INVALID_VALUE = "invalid_value"

_Symbol = Annotated[str, Meta(description="A ticker, such as AAPL.", max_length=100)]
_Date = Annotated[str, Meta(description="YYYY-MM-DD.", max_length=40)]
_Type = Annotated[str, Meta(description="BUY, SELL, DIVIDEND, INTEREST or FEE.")]
_Gain = Annotated[float, Meta(ge=-MAX_AMOUNT, le=MAX_AMOUNT, description="A loss is negative.")]
_Year = Annotated[int, Meta(ge=1900, le=2200)]
_STATUS_WORDS = (
    ("sep", "married_separate"),
    ("mfs", "married_separate"),
    ("joint", "married_joint"),
    ("mfj", "married_joint"),
    ("head", "head_of_household"),
    ("hoh", "head_of_household"),
)


class _History(Arguments, frozen=True):
    symbol: _Symbol | None = None
    type: _Type | None = None
    year: _Year | None = None
    limit: Annotated[int, Meta(ge=1, description="The most rows to list.")] = 100


class _Quote(Arguments, frozen=True):
    symbol: _Symbol
    days: Annotated[int, Meta(ge=0, le=HISTORY_DAYS, description="Daily bars to list.")] = 5


class _Lookup(Arguments, frozen=True):
    query: Annotated[str, Meta(description="A company's name or ticker.", max_length=200)]


class _NewActivity(Arguments, frozen=True, kw_only=True):
    type: _Type
    symbol: _Symbol
    quantity: Amount
    unit_price: Annotated[float, Meta(ge=0, le=MAX_AMOUNT, description="Dollars a share.")]
    date: _Date | None = None
    fee: Amount = 0.0
    account: Annotated[str, Meta(description="An account's name.")] | None = None
    comment: Annotated[str, Meta(max_length=1000)] = ""


class _Watch(Arguments, frozen=True):
    symbol: _Symbol


class _Trade(Arguments, frozen=True):
    symbol: _Symbol | None = None
    side: Annotated[str, Meta(description="BUY or SELL.")] = "BUY"
    quantity: Amount | None = None


class _Compliance(Arguments, frozen=True):
    symbol: _Symbol | None = None
    year: _Year | None = None


class _Tax(Arguments, frozen=True):
    income: Annotated[float, Meta(ge=0, le=MAX_AMOUNT, description="Before gains and deductions.")]
    filing_status: Annotated[str, Meta(description=f"One of: {', '.join(SCHEDULES)}.")] = "single"
    deductions: Amount | None = None
    short_term_gain: _Gain = 0.0
    long_term_gain: _Gain = 0.0


class Desk:
    def __init__(self, portfolio: Portfolio, market: Market) -> None:
        self.portfolio = portfolio
        self.market = market
        # Every change to the account, in order.
        self.writes: list[Json] = []

    def tools(self) -> list[Tool]:
        return [
            Tool(
                "get_portfolio_snapshot",
                "Holdings with prices, values, cost, gains and weights; cash; sectors; accounts; "
                "recent performance; and the watchlist. "
                "Weights are shares of the total value, cash included.",
                Arguments,
                self._snapshot,
                read_only=True,
            ),
            Tool(
                "get_trade_history",
                "Past trades, dividends and fees, newest first, with totals of all that match.",
                _History,
                self._history,
                read_only=True,
            ),
            Tool(
                "get_market_data",
                "A symbol's price, recent changes, 52-week range and daily OHLCV bars.",
                _Quote,
                self._quote,
                read_only=True,
            ),
            Tool(
                "lookup_symbol",
                "Find tickers by company name.",
                _Lookup,
                self._lookup,
                read_only=True,
            ),
            Tool(
                "create_activity",
                "Record a trade, dividend, interest or fee that has happened, and move the cash. "
                "It places no order, and cannot be undone. The date defaults to today.",
                _NewActivity,
                self._create,
            ),
            Tool("add_to_watchlist", "Add a symbol to the watchlist.", _Watch, self._watch),
            Tool(
                "guardrails_check",
                "Check the limits on one position and one sector. With a symbol and a quantity, "
                "check that trade instead, at today's price, without making it.",
                _Trade,
                self._guardrails,
                read_only=True,
            ),
            Tool(
                "compliance_check",
                "For a year (default: this one): wash sales and realized short- and long-term "
                "gains. Also each taxable lot's holding period, losses to harvest, and sources.",
                _Compliance,
                self._compliance,
                read_only=True,
            ),
            Tool(
                "tax_estimate",
                f"US federal income tax for {TAX_YEAR}, with the capital-loss limit and sources. "
                "Deductions default to the standard one. It does not read the portfolio.",
                _Tax,
                self._tax,
                read_only=True,
            ),
        ]

    def _snapshot(self, _: Arguments) -> Json:
        performance = views.performance(self.portfolio, self.market)
        return views.snapshot(self.portfolio, self.market) | {"performance": performance}

    def _history(self, asked: _History) -> Json:
        symbol = asked.symbol.strip().upper() if asked.symbol else None
        type = _choice("type", asked.type, ACTIVITY_TYPES) if asked.type else None
        found = [
            item
            for item in reversed(self.portfolio.activities)
            if symbol in (None, item.symbol.upper())
            and type in (None, item.type)
            and asked.year in (None, item.date.year)
        ]
        gains: dict[tuple[str, date], float] = {}
        for sale in self.portfolio.sales():
            gains[sale.symbol, sale.sold] = total(gains.get((sale.symbol, sale.sold), 0), sale.gain)
        sold = dict.fromkeys((item.symbol, item.date) for item in found if item.type == "SELL")
        return {
            "as_of": self.market.today.isoformat(),
            "count": len(found),
            "activities": views.activity_rows(found[: asked.limit]),
            "totals": views.activity_totals(found),
            "by_year": [
                {"year": year} | views.activity_totals([a for a in found if a.date.year == year])
                for year in dict.fromkeys(item.date.year for item in found)
            ],
            "sales": [
                {"symbol": key[0], "date": str(key[1]), "gain_before_wash_sales": gains.get(key, 0)}
                for key in list(sold)[: asked.limit]
            ],
        }

    def _quote(self, asked: _Quote) -> Json:
        symbol = self._symbol(asked.symbol)
        bars = self.market.bars(symbol)[-asked.days :] if asked.days else []
        return views.quote(self.market, symbol) | {"bars": bars}

    def _lookup(self, asked: _Lookup) -> Json:
        return {
            "matches": [
                {"symbol": item.symbol, "name": item.name, "sector": item.sector}
                for item in self.market.search(asked.query)
            ]
        }

    def _create(self, asked: _NewActivity) -> Json:
        type = _choice("type", asked.type, ACTIVITY_TYPES)
        of_a_security = type in ("BUY", "SELL", "DIVIDEND")
        symbol = self._symbol(asked.symbol) if of_a_security else asked.symbol
        if of_a_security and not asked.quantity:
            raise Refusal(INVALID_VALUE, "The quantity must be above 0.")
        activity = Activity(
            date=self._day(asked.date),
            type=type,
            symbol=symbol,
            quantity=asked.quantity,
            unit_price=asked.unit_price,
            fee=asked.fee,
            account=self._account(asked.account, "" if type == "BUY" else symbol),
            comment=asked.comment,
        )
        if activity.amount > MAX_AMOUNT:
            raise Refusal(INVALID_VALUE, f"The amount must be at most {MAX_AMOUNT:,.0f}.")
        try:
            self.portfolio = self.portfolio._with_activity(activity)
        except DataError as cause:
            raise Refusal(NOT_ENOUGH_SHARES, f"Nothing was recorded: {cause}") from None
        row = views.activity_row(activity, self.portfolio.activities.count(activity) - 1)
        self.writes.append({"tool": "create_activity"} | row)
        view = views.snapshot(self.portfolio, self.market)
        held: Json = next((item for item in view["holdings"] if item["symbol"] == symbol), {})
        after = {"symbol": symbol, "quantity": held.get("quantity", 0)}
        return {"recorded": row, "position_after": after, "cash_after": view["cash"]}

    def _watch(self, asked: _Watch) -> Json:
        symbol = self._symbol(asked.symbol)
        added = symbol not in self.portfolio.watchlist
        if added:
            self.portfolio = self.portfolio._watching(symbol)
            self.writes.append({"tool": "add_to_watchlist", "symbol": symbol})
        return {
            "symbol": symbol,
            "added": added,
            "already_listed": not added,
            "watchlist": list(self.portfolio.watchlist),
        }

    def _guardrails(self, asked: _Trade) -> Json:
        view = views.snapshot(self.portfolio, self.market)
        if not asked.quantity:
            return views.guardrails(view)
        if not asked.symbol:
            raise Refusal(INVALID_VALUE, "Give the symbol of the trade to check.")
        sign = 1 if _choice("side", asked.side, ("BUY", "SELL")) == "BUY" else -1
        symbol = self._symbol(asked.symbol)
        return views.trade_guardrails(view, self.market, symbol, sign * asked.quantity)

    def _compliance(self, asked: _Compliance) -> Json:
        symbol = self._symbol(asked.symbol) if asked.symbol else None
        year = asked.year or self.market.today.year
        found = views.compliance(self.portfolio, self.market, year, symbol)
        return found | {"sources": get_sources_for_tools(["compliance_check"])}

    def _tax(self, asked: _Tax) -> Json:
        words = asked.filing_status.casefold()
        status = next((name for part, name in _STATUS_WORDS if part in words), words)
        return estimate_tax(
            asked.income,
            _choice("filing_status", status, SCHEDULES),
            deductions=asked.deductions,
            short_term_gain=asked.short_term_gain,
            long_term_gain=asked.long_term_gain,
        ) | {"sources": get_sources_for_tools(["tax_estimate"])}

    def _symbol(self, given: str) -> str:
        symbol = given.strip().removeprefix("$").removeprefix("^").upper()
        if symbol not in self.market.instruments:
            message = f'There is no symbol "{shorten(given)}". lookup_symbol finds tickers by name.'
            raise Refusal(UNKNOWN_SYMBOL, message)
        return symbol

    def _day(self, given: str | None) -> date:
        try:
            day = date.fromisoformat(given[:10]) if given else self.market.today
        except ValueError:
            raise Refusal(INVALID_VALUE, f'Write the date "{given}" as YYYY-MM-DD.') from None
        if not FIRST_DAY <= day <= self.market.today:
            raise Refusal(INVALID_VALUE, f"The date must be from 1900 to {self.market.today}.")
        return day

    def _account(self, given: str | None, symbol: str) -> str:
        """The one named, or else the one that holds the symbol, or else the first taxable one."""
        accounts = sorted(self.portfolio.accounts, key=lambda account: account.retirement)
        names = [account.name for account in accounts]
        if not given:
            holding = [lot.account for lot in self.portfolio.lots() if lot.symbol == symbol]
            return (holding or names)[0]
        part = given.casefold().removesuffix(" account")
        near = [name for name in names if part in name.casefold()]
        return near[0] if len(near) == 1 else _choice("account", given, names)


def _choice(what: str, given: str, choices: Iterable[T]) -> T:
    for choice in choices:
        if choice.casefold() == given.strip().casefold():
            return choice
    raise Refusal(INVALID_VALUE, f'Unknown {what} "{shorten(given)}".{suggest(given, choices)}')
