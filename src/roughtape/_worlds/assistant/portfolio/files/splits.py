"""Stock splits. Earlier trades are restated in new shares, so lots keep their cost and dates."""

import re
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from roughtape._core.errors import InvalidArgument
from roughtape._core.text import shorten
from roughtape._worlds.assistant.portfolio.files.rows import Row, ticker
from roughtape._worlds.assistant.portfolio.records import MAIN_ACCOUNT, Activity, exact

# Brokers book a split some days after the shares first trade at the new price.
_SAME_SPLIT = timedelta(days=10)
_MAX_RATIO = 10_000
_RATIO = re.compile(r"(\d{1,9}(?:\.\d{1,20})?)(?: ?(?::|/|-?for-?) ?(\d{1,9}(?:\.\d{1,9})?))?")


class Split(NamedTuple):
    symbol: str
    # The first day of trading in the new shares.
    date: date
    ratio: float


def read_ratio(given: object) -> float:
    parts = _RATIO.fullmatch(str(given).strip().lower())
    old = float(parts[2] or 1) if parts else 0
    if not parts or not old or not 1 / _MAX_RATIO <= float(parts[1]) / old <= _MAX_RATIO:
        raise ValueError(
            f"{shorten(ascii(given), 40)} is no split's ratio. Give the new shares for each old "
            "one, such as 10, 3:2 or 1:20."
        )
    return float(parts[1]) / old


def stated_splits(given: Iterable[tuple[str, date | str, float | str]]) -> list[Split]:
    found = []
    for item in given:
        try:
            symbol, day, ratio = item
            found.append(
                Split(ticker(symbol), date.fromisoformat(str(day)[:10]), read_ratio(ratio))
            )
        except (TypeError, ValueError) as cause:
            raise InvalidArgument(
                f"A split is a symbol, a date as YYYY-MM-DD and a ratio, not "
                f"{shorten(ascii(item))}: {cause}"
            ) from None
    return found


def with_old_legs_named(rows: list[Row]) -> list[Row]:
    """Schwab lists the shares that a reverse split takes away by their CUSIP, not their symbol."""
    new: dict[date, list[str]] = {}
    for row in rows:
        if row.counts == "either" and (row.quantity or 0) > 0:
            new.setdefault(row.time.date(), []).append(row.symbol)
    return [
        row._replace(symbol=symbols[0])
        if row.counts == "either" and len(symbols := new.get(row.time.date(), [])) == 1
        else row
        for row in rows
    ]


def all_splits(stated: list[Split], rows: list[Row], own: list[Activity]) -> list[Split] | None:
    """One symbol's splits: those stated, and those of the file's `rows`. None if one is unclear."""
    found: list[Split] = []

    def is_new(day: date) -> bool:
        return all(abs(day - split.date) > _SAME_SPLIT for split in found)

    found += dict.fromkeys(stated)
    for day in sorted({row.time.date() for row in rows}):
        if is_new(day):
            legs = [row for row in rows if row.time.date() == day]
            if not (ratio := _ratio(legs, restated(own, found))):
                return None
            found.append(Split(legs[0].symbol, day, ratio))
    return found


def _ratio(legs: list[Row], own: list[Activity]) -> float | None:
    if given := next((row.ratio for row in legs if row.ratio), None):
        return given if 1 / _MAX_RATIO <= given <= _MAX_RATIO else None
    if not all(row.counts and row.quantity for row in legs):
        return None
    old = new = Fraction()
    if legs[0].counts == "added":
        accounts = {row.account or MAIN_ACCOUNT for row in legs}
        for trade in own:
            if trade.date < legs[0].time.date() and trade.account in accounts:
                old += exact(trade.quantity) * {"BUY": 1, "SELL": -1}.get(trade.type, 0)
        new = old
    for row in legs:
        quantity = exact(row.quantity or 0.0)
        if row.counts == "old" or (row.counts == "either" and quantity < 0):
            old += abs(quantity)
        else:
            new += quantity
    if old <= 0 or new <= 0:
        return None
    # A ratio that is not a simple one means that the file lacks some of the shares, or their dust.
    larger = max(new / old, old / new)
    simple = abs(larger.limit_denominator(4) / larger - 1) < 0.001
    return float(new / old) if simple and larger <= _MAX_RATIO else None


def restated(own: list[Activity], splits: list[Split]) -> list[Activity]:
    """One symbol's activities, in the shares that there are after its splits."""
    found = []
    for activity in own:
        ratio = Fraction(1)
        for split in splits:
            if activity.date < split.date and activity.type in ("BUY", "SELL"):
                ratio *= Fraction(split.ratio).limit_denominator(10**9)
        if ratio != 1:
            note = f"Restated for a split of {float(ratio):g} for 1. {activity.comment}".strip()
            quantity, price = exact(activity.quantity) * ratio, exact(activity.unit_price) / ratio
            activity = replace(
                activity, quantity=float(quantity), unit_price=float(price), comment=note
            )
        found.append(activity)
    return found


def unseen_splits(own: list[Activity], known: list[Split]) -> Iterator[str]:
    """Moves between one symbol's trades that a split would explain."""
    trades = [item for item in own if item.type in ("BUY", "SELL") and item.unit_price]
    for before, after in pairwise(trades):
        move, years = after.unit_price / before.unit_price, (after.date - before.date).days / 365
        fell = move < (0.72 if years < 0.25 else 0.6)
        # A price may double in a year with no reverse split.
        rose = move > 1.8 * 2 ** min(years, 20)
        denied = any(s.ratio == 1 and before.date < s.date <= after.date for s in known)
        if (fell or rose) and not denied:
            yield (
                f"{shorten(after.symbol, 40)} goes from ${before.unit_price:,.2f} on {before.date} "
                f"to ${after.unit_price:,.2f} on {after.date}. If it split, its shares, gains and "
                f"wash sales are wrong: {how_to_state(after.symbol)} A ratio of 1 says it did not."
            )


def how_to_state(symbol: str) -> str:
    return f"give --split {shorten(symbol, 40)}:DATE:RATIO, or splits= in Python."
