"""Facts that no tool gives, written as a formula: `shares to buy = floor(cash / a.price)`."""

import ast
import math
import operator
import re
import statistics
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from fractions import Fraction
from itertools import accumulate, pairwise
from typing import Any

from roughtape._core.errors import suggest
from roughtape._worlds.assistant.cases.fact import Fact, UnknownFact, Unsuitable
from roughtape._worlds.assistant.portfolio.market import Market
from roughtape._worlds.assistant.portfolio.portfolio import Portfolio
from roughtape._worlds.assistant.portfolio.records import exact, rounded
from roughtape._worlds.assistant.portfolio.tax import estimate_tax

FORMULA = re.compile(r"(dollars|percent|shares|count|date)\b([^=]*) =(.+)", re.DOTALL)
# Right ways to work a figure out may round the steps on the way.
_SLACK = {"dollars": 0.05, "percent": 0.011}
_MISUSE = (SyntaxError, TypeError, ValueError, LookupError, AttributeError, OverflowError)
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


class Formulas:
    """Evaluates in exact fractions. `get` gives the fact that a name stands for."""

    def __init__(self, get: Callable[[str], Fact], market: Market, portfolio: Portfolio) -> None:
        self._get, self._market, self._portfolio = get, market, portfolio
        self._steps: list[Fraction] = []
        self._functions: dict[str, Callable[..., Any]] = {
            "floor": lambda value: Fraction(math.floor(value)),
            "ceil": lambda value: Fraction(math.ceil(value)),
            "min": min,
            "max": max,
            "sum": sum,
            "rises": lambda closes: Fraction(sum(b > a for a, b in pairwise(closes))),
            "drawdown": _drawdown,
            "returns": lambda closes: [100 * (b / a - 1) for a, b in pairwise(closes)],
            "stdev": lambda values: Fraction(statistics.stdev(values)),
            "closes": self._closes,
            "values": self._values,
            "close": lambda symbol, day: exact(market.closes(symbol)[market.days.index(day)]),
            "basis": self._basis,
            "paid": self._paid,
            "tax": self._tax,
        }

    def fact(self, formula: re.Match[str]) -> Fact:
        unit: Any = formula[1]
        try:
            value = self._value(ast.parse(formula[3].strip(), mode="eval").body, "")
            if unit == "date":
                return Fact(value.isoformat(), unit)
            result = rounded(value)
        except ZeroDivisionError:
            raise Unsuitable(f'"{formula[0]}" divides by zero') from None
        except (*_MISUSE, RecursionError):
            raise UnknownFact(
                f'"{formula[0]}" cannot be worked out. Check its brackets, and that each function '
                "and operator gets what it takes."
            ) from None
        steps = dict.fromkeys(rounded(step, 4) for step in self._steps)
        return Fact(
            result,
            unit,
            # A gain has a direction, which the answer must give.
            "gain" if "gain or loss" in formula[2] else "",
            slack=_SLACK.get(unit, 0.0),
            workings=tuple(Fact(step, "number") for step in steps),
        )

    def _value(self, node: ast.expr, it: str) -> Any:
        """`it` is the holding that `each` has come to."""
        match node:
            case ast.Constant(value=int() | float() as number):
                return exact(number)
            case ast.Name() | ast.Attribute():
                head, dot, attribute = ast.unparse(node).partition(".")
                return _plain(self._get((it if head == "it" and it else head) + dot + attribute))
            case ast.UnaryOp(op=ast.USub()):
                return -self._value(node.operand, it)
            case ast.BinOp() if type(node.op) in _OPERATORS:
                left, right = self._value(node.left, it), self._value(node.right, it)
                if isinstance(left, date):
                    right = timedelta(days=int(right))
                elif not isinstance(left, Fraction) or not isinstance(right, Fraction):
                    raise TypeError
                value = _OPERATORS[type(node.op)](left, right)
            case ast.Call(func=ast.Name(id="each"), args=[term], keywords=[]):
                return [self._value(term, symbol) for symbol in self._get("holdings").value]
            case ast.Call(func=ast.Name(id=name), keywords=[]):
                if name not in self._functions:
                    hint = suggest(name, [*self._functions, "each"])
                    raise UnknownFact(f'unknown function "{name}".{hint}')
                value = self._functions[name](*(self._value(item, it) for item in node.args))
            case _:
                raise SyntaxError
        self._steps += [value] * isinstance(value, Fraction)
        return value

    def _closes(self, symbol: str, count: Fraction) -> list[Fraction]:
        return [exact(close) for close in self._market.closes(symbol)[-int(count) :]]

    def _values(self, count: Fraction) -> list[Fraction]:
        """What today's holdings were worth at each of the last closes."""
        positions = [
            [exact(self._get(f"{symbol}.quantity").value) * c for c in self._closes(symbol, count)]
            for symbol in self._get("holdings").value
        ]
        return [sum(day, Fraction()) for day in zip(*positions, strict=True)]

    def _basis(self, symbol: str, shares: Fraction) -> Fraction:
        """Of the shares that would be sold first."""

        def parts(left: Fraction) -> Iterator[Fraction]:
            for lot in (lot for lot in self._portfolio.lots() if lot.symbol == symbol):
                sold = min(left, exact(lot.quantity))
                left -= sold
                yield exact(lot.basis) * sold / exact(lot.quantity)

        self._steps += (found := list(parts(shares)))
        return sum(found, Fraction())

    def _paid(self, symbol: str) -> Fraction:
        rows = (a for a in self._portfolio.activities if (a.type, a.symbol) == ("DIVIDEND", symbol))
        return sum((exact(rounded(row.amount)) for row in rows), Fraction())

    def _tax(
        self, income: Fraction, short: Fraction, long: Fraction, deductions: Fraction | None = None
    ) -> Fraction:
        estimate = estimate_tax(
            float(income),
            self._get("status.key").value,
            deductions=None if deductions is None else float(deductions),
            short_term_gain=float(short),
            long_term_gain=float(long),
        )
        return exact(estimate["tax"])


def _plain(fact: Fact) -> Any:
    if fact.unit == "date":
        return date.fromisoformat(fact.value)
    if fact.unit == "symbols":
        (symbol,) = fact.value
        return symbol
    return fact.value if fact.unit == "text" else exact(fact.value)


def _drawdown(closes: list[Fraction]) -> Fraction:
    peaks = accumulate(closes, max)
    return 100 * max(1 - close / peak for close, peak in zip(closes, peaks, strict=True))
