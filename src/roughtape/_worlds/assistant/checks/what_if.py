"""The sums that a careful adviser adds to an answer, worked out from the tools' results.

They take several steps that an answer rarely shows, and are too coarse for a blind search.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import accumulate

from roughtape._worlds.assistant.checks.known import ALL, Known
from roughtape._worlds.assistant.portfolio.tax import LONG_TERM_RATES, SCHEDULES
from roughtape._worlds.assistant.portfolio.views import MAX_POSITION_PCT, MAX_SECTOR_PCT

_TOTALS = ("total_value", "holdings_value", "cash", "dividends", "harvestable_loss", "income")


def _dollars(value: float, how: str) -> Known:
    return Known(abs(value), "dollars", how=how)


def _percent(part: float, whole: float, how: str) -> Known:
    return Known(abs(100 * part / whole) if whole else 0.0, "percent", how=how)


def _shares(value: float, how: str) -> Known:
    return Known(abs(value), "shares", how=how)


class WhatIf:
    """`sectors` maps each symbol to its sector, where a result gives it."""

    def __init__(self, found: Sequence[Known], sectors: Mapping[str, str]) -> None:
        self._sectors = sectors
        self._accounts = [k for k in found if k.account not in ("", ALL) and k.kind == "dollars"]
        # The latest figure under each subject and key. A sum of rows is no row.
        self._latest = {
            (known.symbol, known.key): known.value * (known.sign or 1)
            for known in found
            if known.account in ("", ALL) and not known.how
        }
        self._quantities = [known for known in found if known.kind == "shares" and not known.how]
        self._total = self._get("total_value")

    def results(self, symbols: Collection[str], near: Sequence[Known]) -> list[Known]:
        """For these symbols, and for the figures that stand `near` in the answer."""
        results = [*self._rankings(), *self._parts(near), *self._taxes(near)]
        for symbol in sorted(symbols):
            results += (*self._room(symbol), *self._moves(symbol), *self._trades(symbol, near))
        return [known for known in results if known.value]

    def _get(self, key: str, symbol: str = "") -> float:
        return self._latest.get((symbol, key), 0.0)

    def _price(self, symbol: str) -> float:
        return self._get("price", symbol) or self._get("unit_price", symbol)

    def _rankings(self) -> Iterator[Known]:
        values = {name: v for (name, key), v in self._latest.items() if key == "value" and name}
        for stocks in (True, False):
            ranked = sorted((v for n, v in values.items() if n.isupper() == stocks), reverse=True)
            for count, top in enumerate(accumulate(ranked[:5]), 1):
                how = f"the {count} largest {'holdings' if stocks else 'sectors'}"
                yield _dollars(top, how)
                yield _percent(top, self._total, f"{how}, of the total")
                yield _percent(top, sum(ranked), f"{how}, of all holdings")

    def _parts(self, near: Sequence[Known]) -> Iterator[Known]:
        """An amount as a share of a total, and the way to a weight that the answer supposes."""
        wholes = [(self._get(key), key.replace("_", " ")) for key in _TOTALS]
        wholes += [(k.value, k.name()) for k in self._accounts if k.key == "value"]
        amounts = [known for known in near if known.kind == "dollars"][:5]
        for whole, name in wholes:
            for part in (known for known in amounts if known.value < whole):
                yield _percent(part.value, whole, f"{part.shown()} as a share of {name}")
        for key in ("dividends", "fees"):
            yield from (_dollars(self._get(key) / n, f"{key} in {n} parts") for n in (4, 12))
        for account in (known for known in self._accounts if known.key == "value"):
            yield _percent(account.value, self._total, f"{account.name()}, of the total")
        cash = self._get("cash")
        for weight in (known for known in near if known.kind == "percent" and not known.key):
            share = weight.value / 100
            yield _dollars(cash * share, f"{weight.shown()} of the cash")
            yield _dollars(self._total * share, f"{weight.shown()} of the total")
            for amount in (cash, *(known.value for known in amounts)):
                yield _dollars(amount - self._total * share, f"the way to {weight.shown()}")

    def _room(self, symbol: str) -> Iterator[Known]:
        """How far the position and its sector are from their limits, and what that buys."""
        total, price, sector = self._total, self._price(symbol), self._sectors.get(symbol, "")
        value = self._get("value", symbol) or self._get("weight_before_pct", symbol) * total / 100
        in_sector = self._get("value", sector) if sector else 0.0
        if after := self._get("sector_weight_after_pct", symbol):
            in_sector = in_sector or max(0.0, after * total / 100 - self._get("amount", symbol))
            yield _percent(in_sector, total, f"{symbol}'s sector before the trade")
            yield _dollars(in_sector, f"{symbol}'s sector before the trade")
        yield _percent(value, total - self._get("cash"), f"{symbol} as a share of all holdings")
        budgets = [(self._get("cash"), "the cash")]
        budgets += [(k.value, k.name()) for k in self._accounts if k.key == "cash"]
        for held, limit, rule in (
            (value, MAX_POSITION_PCT / 100, "position"),
            (in_sector, MAX_SECTOR_PCT / 100, "sector"),
        ):
            room, how = limit * total - held, f"{symbol}'s distance from the {rule} limit"
            budgets.append((room, how))
            yield from (_dollars(limit * total, f"the {rule} limit"), _percent(room, total, how))
            # A rise in price, or new money, grows the total too.
            for gap in (room, room / (1 - limit)):
                yield from (_dollars(gap, how), _percent(gap, held, how))
                yield _dollars(price * (1 + gap / held) if held else 0, f"the price at {how}")
        for budget, name in budgets if price else ():
            count = math.floor(budget / price)
            how = f"{symbol} shares for {name}"
            yield from (_shares(count, how), _dollars(count * price, f"the cost of {how}"))
            yield _percent(value + count * price, total, f"the weight after {how}")

    def _moves(self, symbol: str) -> Iterator[Known]:
        price, value = self._price(symbol), self._get("value", symbol)
        cost = self._get("cost_basis", symbol)
        if cost:
            yield _percent(cost - value, value, f"{symbol}'s way back to its cost")
            yield _dollars(price - self._get("average_cost", symbol), f"{symbol}'s gain a share")
        high, low = self._get("year_high", symbol), self._get("year_low", symbol)
        if high and low:
            yield _percent(price - low, high - low, f"{symbol}'s place in its range")
            yield _dollars((high + low) / 2, f"the middle of {symbol}'s range")
            for end in (high, low):
                how = f"{symbol}'s distance from ${end:,.2f}"
                yield from (_dollars(price - end, how), _percent(price - end, end, how))
                yield _percent(price - end, price, how)
        for period in ("month", "year"):
            if (change := self._get(f"{period}_change_pct", symbol)) and change > -100:
                then = price / (1 + change / 100)
                yield _dollars(then, f"{symbol}'s price a {period} ago")
                yield _dollars(price - then, f"{symbol}'s change in a {period}")

    def _trades(self, symbol: str, near: Sequence[Known]) -> Iterator[Known]:
        """What buying or selling a number of shares that the answer names would do, or did."""
        held, cost = self._get("quantity", symbol), self._get("cost_basis", symbol)
        counts = {k.value for k in near if k.kind in ("shares", "bare") and k.value}
        for whole in (known.value for known in self._quantities if known.symbol == symbol):
            for count in sorted(count for count in counts if count < whole):
                yield _shares(whole - count, f"the rest of {whole:g} {symbol}, after {count:g}")
        prices = {self._price(symbol), self._get("unit_price", symbol)} - {0.0}
        prices |= {k.value for k in near if k.kind == "dollars" and k.how == "the question"}
        for count, price in ((c, p) for c in sorted(counts) for p in sorted(prices)):
            how = f"{count:g} {symbol} at ${price:,.2f}"
            yield _dollars(count * price, how)
            yield _percent(count * price, self._total, f"{how}, of the total")
            if held and cost:
                yield _dollars(count * cost / held, f"the cost of {count:g} {symbol}")
                yield _dollars(count * (price - cost / held), f"the gain on {how}")
                for change in (count, -count) if count < held else (count,):
                    average = (cost + change * price) / (held + change)
                    yield _dollars(average, f"the average cost with or without {how}")
                    yield _dollars((held + change) * price, f"the position after {how}")
                    yield _percent((held + change) * price, self._total, f"the weight after {how}")

    def _taxes(self, near: Sequence[Known]) -> Iterator[Known]:
        taxable, marginal = self._get("taxable_income"), self._get("marginal_rate_pct")
        gain, tax = self._get("net_capital_gain"), self._get("tax")
        if taxable:
            yield _dollars(self._get("income") + gain, "income with gains")
            yield _dollars(taxable - max(gain, 0), "taxable income without gains")
            yield _percent(tax, taxable, "tax as a share of taxable income")
            for amount, name in ((tax, "tax"), (self._get("income") - tax, "income after tax")):
                for parts in (1, 4, 12, 26):
                    yield _dollars(amount / parts, f"{name} in {parts} parts")
            for bounds in (b for law in SCHEDULES.values() for b in (law.ordinary, law.long_term)):
                gap = min((bound - taxable for bound in bounds if bound > taxable), default=0)
                yield _dollars(gap, "the way to the next bracket")
        amounts = [known.value for known in near if known.kind == "dollars"][:4]
        if marginal or self._get("net_realized_gain") or self._get("harvestable_loss"):
            for amount in (*amounts, gain, self._get("net_realized_gain")):
                for rate in (marginal, *LONG_TERM_RATES):
                    yield _dollars(amount * rate / 100, f"{rate:g}% of ${abs(amount):,.2f}")
