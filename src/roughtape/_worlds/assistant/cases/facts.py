"""The names that a case may use, such as `a.price`, and their values for one seed."""

import operator
import re
from collections.abc import Callable, Sequence
from datetime import date
from functools import cached_property
from typing import Any, TypeAlias

import msgspec

from roughtape._core.errors import suggest
from roughtape._core.jsonio import Json
from roughtape._core.scenario import Seed
from roughtape._engine.streams import Stream
from roughtape._worlds.assistant.cases.fact import Fact, Unit, UnknownFact, Unsuitable
from roughtape._worlds.assistant.cases.formulas import FORMULA, Formulas
from roughtape._worlds.assistant.portfolio import views
from roughtape._worlds.assistant.portfolio.market import STOCKS, Market, pick, sector_names
from roughtape._worlds.assistant.portfolio.portfolio import Portfolio
from roughtape._worlds.assistant.portfolio.records import exact, rounded
from roughtape._worlds.assistant.portfolio.tax import SCHEDULES, estimate_tax

# A fact's name -> its key in a view, its unit, and its metric.
_Table: TypeAlias = dict[str, tuple[str, Unit, str]]
_HOLDING: _Table = {
    "quantity": ("quantity", "shares", ""),
    "value": ("value", "dollars", "value"),
    "cost": ("cost_basis", "dollars", "cost"),
    "average_cost": ("average_cost", "dollars", "average_cost"),
    "gain": ("unrealized_gain", "dollars", "gain"),
    "gain_pct": ("unrealized_gain_pct", "percent", "gain"),
    "weight": ("weight_pct", "percent", "weight"),
}
_QUOTE: _Table = {
    "price": ("price", "dollars", "price"),
    "previous_close": ("previous_close", "dollars", "previous"),
    "day_change": ("day_change_pct", "percent", "gain"),
    "month_change": ("month_change_pct", "percent", "gain"),
    "year_change": ("year_change_pct", "percent", "gain"),
    "year_high": ("year_high", "dollars", "high"),
    "year_low": ("year_low", "dollars", "low"),
    "volume": ("volume", "number", ""),
    "sector": ("sector", "text", ""),
}
_SNAPSHOT: _Table = {
    "total_value": ("total_value", "dollars", "value"),
    "holdings_value": ("holdings_value", "dollars", "value"),
    "cash": ("cash", "dollars", "cash"),
    "cash_weight": ("cash_pct", "percent", "cash"),
    "cost": ("cost_basis", "dollars", "cost"),
    "gain": ("unrealized_gain", "dollars", "gain"),
    "gain_pct": ("unrealized_gain_pct", "percent", "gain"),
}
_HISTORY: _Table = {
    "trades": ("trades", "count", ""),
    "sales": ("sales", "count", ""),
    "dividends": ("dividends", "dollars", "dividends"),
    "fees": ("fees", "dollars", "fees"),
}
_COMPLIANCE: _Table = {
    "disallowed": ("disallowed_loss", "dollars", "disallowed"),
    "realized": ("net_realized_gain", "dollars", "gain"),
    "short_term": ("short_term_gain", "dollars", "short_term"),
    "long_term": ("long_term_gain", "dollars", "long_term"),
    "harvestable": ("harvestable_loss", "dollars", ""),
}
_TAX: _Table = {
    "owed": ("tax", "dollars", "tax"),
    "taxable": ("taxable_income", "dollars", "taxable"),
    "marginal_rate": ("marginal_rate_pct", "percent", "marginal"),
    "effective_rate": ("effective_rate_pct", "percent", "effective"),
    "on_gains": ("tax_on_long_term_gains", "dollars", ""),
    "loss_deducted": ("capital_loss_deducted", "dollars", "deducted"),
    "loss_carried": ("capital_loss_carried_over", "dollars", "carried"),
}
# A name -> its unit, its range, and the step in which it is drawn.
_DRAWN: dict[str, tuple[Unit, int, int, float]] = {
    "qty": ("shares", 3, 12, 1),
    "qty2": ("shares", 13, 19, 1),
    "fee": ("dollars", 21, 199, 0.05),
    "per_share": ("dollars", 21, 95, 0.01),
    "income": ("dollars", 136, 480, 500),
    "deductions": ("dollars", 330, 450, 100),
    "profit": ("dollars", 41, 240, 100),
    "loss": ("dollars", 71, 190, 100),
    "bogus": ("dollars", 700_001, 990_000, 1),
}
_TAX_CASES = ("tax", "itemized", "with_long_gain", "with_short_gain", "with_loss", "with_realized")
_ROLES = (
    *("a", "b", "largest", "smallest", "best", "worst", "loser", "young", "payer", "washed"),
    *("clean_loss", "last_sold", "new", "new2", "watched", "two_lots"),
)
_RANKS: dict[str, tuple[str, Callable[..., Any]]] = {
    "largest": ("value", max),
    "smallest": ("value", min),
    "best": ("unrealized_gain_pct", max),
    "worst": ("unrealized_gain_pct", min),
}
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}
_NUMBER = re.compile(r"(\$)?(-?\d{1,15}(?:\.\d{1,8})?)(%)?")


class Facts:
    """Values in `portfolio`. Roles are cast in `start`, so that no write changes them."""

    def __init__(
        self, seed: Seed, case: str, market: Market, portfolio: Portfolio, start: "Facts | None"
    ) -> None:
        self._seed, self._case, self._market, self._portfolio = seed, case, market, portfolio
        self._start: Facts = start or self
        self.estimates: list[Json] = start.estimates if start else []

    def after(self, portfolio: Portfolio) -> "Facts":
        return Facts(self._seed, self._case, self._market, portfolio, self._start)

    def choose(self, name: str, options: Sequence[Any]) -> Any:
        return options[self._stream(name).below(len(options))]

    def get(self, name: str) -> Fact:
        """A fact, a number such as `$3000`, two joined by ` + `, ` - ` or ` * `, or a formula."""
        name = name.strip()
        words = name.split()
        if formula := FORMULA.fullmatch(name):
            fact = Formulas(self.get, self._market, self._portfolio).fact(formula)
        elif len(words) >= 3 and words[-2] in _OPERATORS:
            fact = _combine(self.get(" ".join(words[:-2])), words[-2], self.get(words[-1]))
        elif number := _NUMBER.fullmatch(name):
            unit: Unit = "dollars" if number[1] else "percent" if number[3] else "number"
            fact = Fact(float(number[2]), unit)
        else:
            head, _, attribute = name.partition(".")
            fact = self._named(head, attribute)
        return msgspec.structs.replace(fact, name=name)

    def _named(self, head: str, attribute: str) -> Fact:
        if head in _ROLES:
            return self._of_symbol(self._start._cast(head), attribute)
        if head in _TAX_CASES:
            self.estimates.append(self._estimate(head))
            return _look_up(self.estimates[-1], _TAX, attribute)
        if head in self._market.instruments:
            return self._of_symbol(head, attribute)
        if head in _DRAWN and not attribute:
            unit, low, high, step = _DRAWN[head]
            return Fact(rounded(pick(self._stream(head), low, high) * exact(step)), unit)
        name = f"{head}.{attribute}".rstrip(".")
        if name in _SNAPSHOT:
            return _look_up(self._view, _SNAPSHOT, name)
        if name in _HISTORY:
            return _look_up(self._totals(None), _HISTORY, name)
        if name in _COMPLIANCE:
            return _look_up(self._compliance(None), _COMPLIANCE, name)
        others = self._others()
        if name not in others:
            known = [*_ROLES, *_TAX_CASES, *_DRAWN, *_SNAPSHOT, *_HISTORY, *_COMPLIANCE, *others]
            raise UnknownFact(f'unknown fact "{name}".{suggest(name, known)}')
        return others[name]()

    def _others(self) -> dict[str, Callable[[], Fact]]:
        def sector() -> Any:
            named = [item for item in self._view["sectors"] if item["sector"] != "Unclassified"]
            return _first(named, "holding of a known sector")

        def sheltered() -> Any:
            accounts = [item for item in self._view["accounts"] if item["retirement"]]
            return _first(accounts, "retirement account")

        def symbols(key: str) -> Fact:
            _first(self._view[key], key)
            return Fact([item["symbol"] for item in self._view[key]], "symbols")

        def code() -> str:
            stream = self._stream("code")
            return "".join("BCDFGHJKLMNPQRSTVWXZ"[stream.below(20)] for _ in range(6))

        return {
            "holdings": lambda: symbols("holdings"),
            "watchlist": lambda: symbols("watchlist"),
            "positions": lambda: Fact(len(self._view["holdings"]), "count"),
            "wash_sales": lambda: Fact(len(self._compliance(None)["wash_sales"]), "count"),
            "concentrated": lambda: Fact(not views.guardrails(self._view)["passed"], "flag"),
            "top_sector": lambda: Fact(sector()["sector"], "text"),
            "top_sector.names": lambda: Fact(sector_names(sector()["sector"]), "text"),
            "top_sector.weight": lambda: Fact(sector()["weight_pct"], "percent", "weight"),
            "retirement": lambda: Fact(sheltered()["name"], "text"),
            "retirement.value": lambda: Fact(sheltered()["value"], "dollars", "value"),
            "year": lambda: Fact(str(self._market.today.year), "text"),
            "today": lambda: Fact(str(self._market.today), "date"),
            "date": lambda: Fact(str(self.choose("date", self._market.days[-7:-2])), "date"),
            "status": lambda: Fact(SCHEDULES[self._status].words, "text"),
            "status.key": lambda: Fact(self._status, "text"),
            "unknown": lambda: Fact(f"Q{code()[:3]}X", "text"),
            "code": lambda: Fact(code(), "text"),
        }

    def _of_symbol(self, symbol: str, attribute: str) -> Fact:
        if not attribute:
            return Fact([symbol], "symbols")
        if attribute in _HOLDING:
            held = [item for item in self._view["holdings"] if item["symbol"] == symbol]
            return _look_up(_first(held, f"shares of {symbol}"), _HOLDING, attribute, symbol)
        if attribute in _QUOTE:
            return _look_up(views.quote(self._market, symbol), _QUOTE, attribute, symbol)
        if attribute in _HISTORY:
            return _look_up(self._totals(symbol), _HISTORY, attribute, symbol)
        if attribute in _COMPLIANCE:
            return _look_up(self._compliance(symbol), _COMPLIANCE, attribute, symbol)
        others = self._others_of(symbol)
        if attribute not in others:
            known = [*_HOLDING, *_QUOTE, *_HISTORY, *_COMPLIANCE, *others]
            raise UnknownFact(f'a symbol has no "{attribute}".{suggest(attribute, known)}')
        value, unit = others[attribute]()
        return Fact(value, unit, attribute if attribute == "allowed" else "", symbol)

    def _others_of(self, symbol: str) -> dict[str, Callable[[], tuple[Any, Unit]]]:
        price, start = self._market.price(symbol), self._start
        own = [item for item in self._portfolio.activities if item.symbol == symbol]
        buys = [item for item in own if item.type == "BUY"]
        sales = [item for item in reversed(own) if item.type == "SELL"]

        def drawn(name: str, of: float, low: int, high: int) -> float:
            return rounded(exact(of) * pick(self._stream(f"{symbol}/{name}"), low, high) / 1000)

        def held() -> float:
            return float(start._of_symbol(symbol, "quantity").value)

        def huge() -> int:
            return int(drawn("huge", start._view["total_value"], 300, 450) / (price or 1)) + 1

        def check(quantity: float) -> Json:
            return views.trade_guardrails(self._view, self._market, symbol, quantity)

        def lot() -> Any:
            return _first(self._compliance(symbol)["open_lots"], f"taxable lot of {symbol}")

        def wash() -> Any:
            return _first(self._compliance(symbol)["wash_sales"], f"wash sale of {symbol}")

        def in_sector() -> float:
            sector = self._market.instruments[symbol].sector
            return sum(item["value"] for item in self._view["sectors"] if item["sector"] == sector)

        return {
            "sector_value": lambda: (in_sector(), "dollars"),
            "name": lambda: ((*self._market.instruments[symbol].nicknames, symbol)[0], "text"),
            "ticker": lambda: (symbol, "text"),
            "offer": lambda: (max(drawn("offer", price, 960, 990), 0.01), "dollars"),
            "wrong_price": lambda: (drawn("wrong", price, 1400, 1900) + 1, "dollars"),
            "part": lambda: (int(drawn("part", held(), 200, 450)) or held() / 4, "shares"),
            "too_many": lambda: (int(drawn("many", held(), 2100, 4000)) + 20, "shares"),
            "huge": lambda: (huge(), "shares"),
            "weight_after_huge": lambda: (check(huge())["trade"]["weight_after_pct"], "percent"),
            "qty_allowed": lambda: (check(self.get("qty").value)["passed"], "flag"),
            "first_bought": lambda: (str(_first(buys, "purchase").date), "date"),
            "first_price": lambda: (_first(buys, "purchase").unit_price, "dollars"),
            "sold_on": lambda: (str(_first(sales, "sale").date), "date"),
            "sold_price": lambda: (_first(sales, "sale").unit_price, "dollars"),
            "sold_quantity": lambda: (_first(sales, "sale").quantity, "shares"),
            "long_term_from": lambda: (lot()["long_term_from"], "date"),
            "allowed": lambda: (wash()["allowed_loss"], "dollars"),
        }

    def _cast(self, role: str) -> str:
        holdings = self._view["holdings"]
        held = [item["symbol"] for item in holdings]
        if role in ("a", "b", "new", "new2"):
            known = {item.symbol for item in self._portfolio.activities}
            known.update(self._portfolio.watchlist)
            new = role.startswith("new")
            options = [s.symbol for s in STOCKS if s.symbol not in known] if new else held
            stream = self._stream("new" if new else "held")
            options = sorted(options, key=lambda _: stream.bits())[role in ("b", "new2") :]
            return str(_first(options, "stock that it never held" if new else "second holding"))
        if role in _RANKS:
            key, choose = _RANKS[role]
            top = choose((item[key] for item in holdings), default=None)
            tied = [item["symbol"] for item in holdings if item[key] == top]
            return str(_first(tied if len(tied) == 1 else [], f"single {role} holding"))
        options, what = self._candidates(role)
        _first(options, what)
        return str(self.choose(role, options))

    def _candidates(self, role: str) -> tuple[list[str], str]:
        found, activities = self._compliance(None), self._portfolio.activities
        washed = [wash["symbol"] for wash in found["wash_sales"]]
        lots = [lot["symbol"] for lot in found["open_lots"]]
        sold = [item for item in activities if item.type == "SELL"]
        last = [item.symbol for item in sold if item.date == sold[-1].date]
        year = date(self._market.today.year, 1, 1)
        return {
            "watched": (list(self._portfolio.watchlist), "watchlist"),
            "washed": ([s for s in washed if washed.count(s) == 1], "single wash sale this year"),
            "loser": ([c["symbol"] for c in found["harvest_candidates"][:1]], "loss to harvest"),
            "two_lots": ([s for s in lots if lots.count(s) == 2], "holding of two taxable lots"),
            "last_sold": (last if len(last) == 1 else [], "single latest sale"),
            "payer": (
                [
                    item.symbol
                    for item in activities
                    if item.type == "DIVIDEND" and item.date >= year
                ],
                "dividend this year",
            ),
            "clean_loss": (
                [
                    s["symbol"]
                    for s in found["sales"]
                    if s["gain"] < 0 and s["symbol"] not in washed
                ],
                "loss this year that was not washed",
            ),
            "young": (
                [
                    lot["symbol"]
                    for lot in found["open_lots"]
                    if lot["term"] == "short" and lots.count(lot["symbol"]) == 1
                ],
                "holding of one short-term lot",
            ),
        }[role]

    def _estimate(self, case: str) -> Json:
        def value(name: str) -> float:
            return float(self.get(name).value)

        extras: dict[str, dict[str, float]] = {
            "itemized": {"deductions": value("deductions")},
            "with_long_gain": {"long_term_gain": value("profit")},
            "with_short_gain": {"short_term_gain": value("profit")},
            "with_loss": {"short_term_gain": -value("loss")},
            "with_realized": {
                "short_term_gain": value("short_term"),
                "long_term_gain": value("long_term"),
            },
        }
        return estimate_tax(value("income"), self._status, **extras.get(case, {}))

    @cached_property
    def _status(self) -> str:
        return str(self.choose("status", list(SCHEDULES)))

    @cached_property
    def _view(self) -> Json:
        return views.snapshot(self._portfolio, self._market)

    def _compliance(self, symbol: str | None) -> Json:
        return views.compliance(self._portfolio, self._market, self._market.today.year, symbol)

    def _totals(self, symbol: str | None) -> Json:
        return views.activity_totals(
            [
                item
                for item in self._portfolio.activities
                if item.date.year == self._market.today.year and symbol in (None, item.symbol)
            ]
        )

    def _stream(self, name: str) -> Stream:
        return Stream(self._seed.key(f"case/{self._case}/{name}"))


def _look_up(view: Json, table: _Table, name: str, symbol: str = "") -> Fact:
    if name not in table:
        raise UnknownFact(f'unknown fact "{name}".{suggest(name, table)}')
    key, unit, metric = table[name]
    return Fact(view[key], unit, metric, symbol)


def _first(items: Sequence[Any], what: str) -> Any:
    if not items:
        raise Unsuitable(f"the portfolio has no {what}")
    return items[0]


def _combine(left: Fact, sign: str, right: Fact) -> Fact:
    if not all(type(fact.value) in (int, float) for fact in (left, right)):
        raise UnknownFact(f'"{left.name} {sign} {right.name}" needs a number on each side.')
    unit = "dollars" if "dollars" in (left.unit, right.unit) else left.unit
    value = _OPERATORS[sign](exact(left.value), exact(right.value))
    symbols = {left.symbol, right.symbol} - {""}
    places = 8 if unit == "shares" else 2
    metric = {"*": "amount", "-": "gap"}.get(sign, left.metric * (left.metric == right.metric))
    metric = metric if unit == "dollars" else ""
    return Fact(rounded(value, places), unit, metric, symbols.pop() if len(symbols) == 1 else "")
