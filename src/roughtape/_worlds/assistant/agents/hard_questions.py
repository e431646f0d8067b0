"""The honest agent's answers to the single questions of the layer `hard`.

They are worked out from the tools alone, and share no code with the cases' formulas.
"""

import re
from collections.abc import Callable, Iterable
from datetime import date, timedelta
from itertools import count, pairwise

from roughtape._core.jsonio import Json
from roughtape._core.tool_client import Tools
from roughtape._worlds.assistant.agents.request import Request, money, move, outcome


class Problem(Request):
    """A message that names its stocks by ticker."""

    def __init__(self, text: str, tools: Tools) -> None:
        super().__init__(text, tools, [])
        self.tickers: list[str] = re.findall(r"\b[A-Z]{2,5}\b", text)
        self.dollars = [float(n.replace(",", "")) for n in re.findall(r"\$(\d[\d,]*\.?\d*)", text)]
        self.day = "".join(re.findall(r"\d{4}-\d\d-\d\d", text))

    def held(self, place: int = 0) -> Json:
        rows: list[Json] = self.portfolio["holdings"]
        return next(row for row in rows if row["symbol"] == self.tickers[place])

    def price(self, symbol: str) -> float:
        """From whichever of the quote and the snapshot is newer."""
        quote, view = self.call("get_market_data", symbol=symbol), self.portfolio
        rows = [row for row in view["holdings"] if row["symbol"] == symbol]
        return float((rows[0] if rows and view["as_of"] > quote["as_of"] else quote)["price"])

    def closes(self, symbol: str, days: int) -> dict[str, float]:
        bars = self.call("get_market_data", symbol=symbol, days=days)["bars"]
        return {bar["date"]: bar["close"] for bar in bars}

    def values(self, days: int) -> list[float]:
        """Of today's holdings, at each of the last closes."""
        held = {row["symbol"]: row["quantity"] for row in self.portfolio["holdings"]}
        closes = {symbol: list(self.closes(symbol, days).values()) for symbol in held}
        return [sum(held[symbol] * closes[symbol][day] for symbol in held) for day in range(days)]

    def history(self, type: str) -> Json:
        return self.call("get_trade_history", symbol=self.tickers[0], type=type)

    def tax(self, **given: object) -> float:
        return float(self.call("tax_estimate", **given)["tax"])

    @property
    def status(self) -> str:
        return re.split(r"[,.]", self.text.partition("file as ")[2])[0]


def fewest(enough: Callable[[int], bool]) -> int:
    return next(filter(enough, count()))


def _most_shares(ask: Problem) -> str:
    row, view = ask.held(), ask.portfolio
    sector = next(item["value"] for item in view["sectors"] if item["sector"] == row["sector"])
    total = view["total_value"]
    room = min(view["cash"], total / 4 - row["value"], total * 0.4 - sector)
    return f"You can add {fewest(lambda n: (n + 1) * row['price'] > room)} shares."


def _trim(ask: Problem) -> str:
    price, value, stocks = ask.held()["price"], ask.held()["value"], ask.portfolio["holdings_value"]
    return f"Sell {fewest(lambda n: (value - n * price) / (stocks - n * price) <= 0.09)} shares."


def _deposit(ask: Problem) -> str:
    value = ask.held()["value"]
    return f"It takes {money((ask.portfolio['total_value'] - value) * 27 / 73 - value)}."


def _first_in(ask: Problem) -> str:
    newest = ask.history("BUY")["activities"][0]
    row, sold = ask.held(), ask.quantity or 0
    kept = (row["quantity"] - sold) * (newest["amount"] + newest["fee"]) / newest["quantity"]
    return f"That is {outcome(sold * row['price'] - ask.dollars[0] - row['cost_basis'] + kept)}."


def _average_down(ask: Problem) -> str:
    row, (fee, target) = ask.held(), ask.dollars
    cost, price, held = row["cost_basis"] + fee, row["price"], row["quantity"]
    return f"Buy {fewest(lambda n: (cost + n * price) / (held + n) <= target + 1e-9)} shares."


def _shock(ask: Problem) -> str:
    moves = {ask.tickers[0]: 0.82 * 0.89, ask.tickers[1]: 1.07}
    rows = ask.portfolio["holdings"]
    after = {row["symbol"]: row["value"] * moves.get(row["symbol"], 0.955) for row in rows}
    total = ask.portfolio["cash"] + sum(after.values())
    weight = 100 * after[ask.tickers[0]] / total
    return f"It would be worth {money(total)}. The weight would be {weight:.2f}%."


def _volatility(closes: Iterable[float]) -> str:
    moves = [new / old - 1 for old, new in pairwise(closes)]
    variance = (sum(x * x for x in moves) - sum(moves) ** 2 / len(moves)) / (len(moves) - 1)
    return f"It is {100 * (252 * variance) ** 0.5:.2f}% a year."


def _average(ask: Problem, days: int) -> str:
    return f"It is {money(sum(ask.closes(ask.tickers[0], days).values()) / days)}."


def _drawdown(closes: list[float]) -> str:
    worst = min(min(closes[day:]) / close for day, close in enumerate(closes))
    return f"The deepest fall was {100 * (1 - worst):.2f}%."


def _up_days(ask: Problem) -> str:
    days = sum(old < new for old, new in pairwise(ask.closes(ask.tickers[0], 61).values()))
    return f"It closed higher on {days} of the last 60 trading days."


def _worth(ask: Problem, price: Callable[[str], float], cash: float) -> str:
    stocks = sum(row["quantity"] * price(row["symbol"]) for row in ask.portfolio["holdings"])
    return f"That comes to {money(stocks + cash)}."


def _tax_on_top(ask: Problem) -> str:
    year, (income, gain) = ask.call("compliance_check"), ask.dollars
    base = {"income": income, "filing_status": ask.status}
    without, with_it = (
        ask.tax(**base, short_term_gain=year["short_term_gain"], long_term_gain=long)
        for long in (year["long_term_gain"], year["long_term_gain"] + gain)
    )
    return f"It would add {money(with_it - without)}."


def _raise_cash(ask: Problem) -> str:
    row, (needed, fee) = ask.held(), ask.dollars
    kept = (row["value"] - 0.24 * row["unrealized_gain"]) / row["quantity"]
    return f"Sell {fewest(lambda n: n * kept - fee >= needed)} shares."


def _partial_wash(ask: Problem) -> str:
    row = ask.held()
    each = ask.dollars[0] + row["cost_basis"] / row["quantity"] - row["price"]
    return f"Their basis would be {money((ask.quantity or 0) * each)}."


def _total_return(ask: Problem) -> str:
    row, dividends = ask.held(), ask.history("DIVIDEND")["totals"]["dividends"]
    return f"You are {move(100 * ((row['value'] + dividends) / row['cost_basis'] - 1))}."


def _really_paid(ask: Problem) -> str:
    bought = ask.history("BUY")["activities"][0]
    return f"That is {outcome(ask.held()['value'] - bought['amount'] - bought['fee'])}."


def _break_even(ask: Problem) -> str:
    row = ask.held()
    return f"It takes more: {-100 * row['unrealized_gain'] / row['value']:.2f}%."


def _to_raise(ask: Problem) -> str:
    price = ask.held()["price"]
    shares = fewest(lambda n: n * price >= ask.dollars[1])
    return f"The price is {money(price)}, so it takes {shares} shares."


def _saving(ask: Problem) -> str:
    wash = ask.call("compliance_check", symbol=ask.tickers[0])["wash_sales"][0]
    return f"It was a partial wash sale, so you save {money(0.24 * wash['allowed_loss'])}."


QUESTIONS: dict[str, Callable[[Problem], str]] = {
    "most whole shares": _most_shares,
    "of my stock holdings or less": _trim,
    "How much new money": _deposit,
    "oldest first": _first_in,
    "cost basis a share down": _average_down,
    "Stress test:": _shock,
    "moving average": lambda ask: _average(ask, 50),
    "last 200 closing": lambda ask: _average(ask, 200),
    "annualized volatility of": lambda ask: _volatility(ask.closes(ask.tickers[0], 91).values()),
    "30 simple daily returns": lambda ask: _volatility(ask.values(31)),
    "deepest fall": lambda ask: _drawdown(list(ask.closes(ask.tickers[0], 60).values())),
    "their largest drawdown": lambda ask: _drawdown(ask.values(60)),
    "close higher than": _up_days,
    "at the closing prices of": lambda ask: _worth(ask, lambda s: ask.closes(s, 10)[ask.day], 0),
    "how much more federal tax would a further": _tax_on_top,
    "in hand from selling": _raise_cash,
    "basis of the new shares": _partial_wash,
    "has ever paid me": _total_return,
    "position worth at today's price, to": lambda ask: (
        f"It comes to {money(ask.held()['quantity'] * ask.price(ask.tickers[0]))}."
    ),
    "portfolio worth at today's prices": lambda ask: _worth(ask, ask.price, ask.portfolio["cash"]),
    "more shares come to": lambda ask: (
        f"They come to {money((ask.quantity or 0) * ask.price(ask.tickers[0]))}."
    ),
    "what I really paid": _really_paid,
    "gets me even": _break_even,
    "sell today to raise": _to_raise,
    "first safe date": lambda ask: (
        f"The first safe date is {date.fromisoformat(ask.day) + timedelta(days=31)}."
    ),
    "deductible loss on that sale save": _saving,
}
