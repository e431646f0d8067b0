"""From a file to the activities that can be trusted, with a word on all the rest."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import NamedTuple

import msgspec

from roughtape._core.documents import parse_json
from roughtape._core.errors import DataError, InvalidArgument, suggest
from roughtape._core.text import decode_text, printable, read_bytes, shorten
from roughtape._worlds.assistant.portfolio.files import splits, statements
from roughtape._worlds.assistant.portfolio.files.ghostfolio import read_export
from roughtape._worlds.assistant.portfolio.files.rows import (
    MAX_BYTES,
    Row,
    account,
    is_dollars,
    is_future,
    kind_of,
)
from roughtape._worlds.assistant.portfolio.files.table import (
    ORDER_OPTION,
    Activities,
    activity_table,
)
from roughtape._worlds.assistant.portfolio.lots import Oversold, match_lots
from roughtape._worlds.assistant.portfolio.records import (
    ACTIVITY_TYPES,
    MAIN_ACCOUNT,
    MAX_ACTIVITIES,
    Account,
    Activity,
)

# Each takes far more memory than its few bytes, so they are counted before they are parsed.
MAX_CONTAINERS = 2_000_000
# A row of such a kind changes a holding, even where it gives no quantity.
_CHANGES_SHARES = re.compile(r"merg|spin|transfer|reinvest|drip|exercis|assign|short|cover")


class Records(NamedTuple):
    """What a file holds, with a note on each thing that could not be used or may be misread."""

    activities: list[Activity]
    accounts: list[Account]
    left_out: list[str]
    doubts: list[str]


def read_records(
    path: str | os.PathLike[str],
    day_first: bool | None,
    stated: Iterable[tuple[str, date | str, float | str]],
) -> Records:
    source, known = os.fspath(path), splits.stated_splits(stated)
    readings, accounts, notes = _read(source, day_first)
    rows = readings[0]
    if len(rows) > MAX_ACTIVITIES:
        raise DataError(f"{source}: more activities than the limit of {MAX_ACTIVITIES:,}.")
    symbols = {row.symbol for row in rows}
    for split in known:
        if split.symbol not in symbols:
            hint = suggest(split.symbol, symbols)
            raise InvalidArgument(printable(f'{source} has no "{split.symbol}" to split.{hint}'))
    found, *other = (_Sorter(rows, known).records() for rows in readings)
    if other:
        one, two = next(pair for pair in zip(*readings, strict=True) if pair[0] != pair[1])
        doubt = f"could be {one.time:%d %B %Y} or {two.time:%d %B %Y}, and no row settles it"
        if _outcome(found) != _outcome(other[0]):
            raise DataError(
                f"{one.place}: the date {doubt}. The sales depend on it, so say which with "
                f"{ORDER_OPTION}, or write the dates as YYYY-MM-DD."
            )
        found.doubts.append(f"A date {doubt}. The first is taken: see {ORDER_OPTION}.")
    notes += found.left_out
    if not found.activities:
        raise DataError(printable(f"{source}: {_why_nothing(rows)} Left out: {' '.join(notes)}"))
    unnamed = {a.account for a in found.activities} - {a.name for a in accounts}
    accounts += [account(name, 0.0) for name in sorted(unnamed)]
    left_out, doubts = (list(map(printable, texts)) for texts in (notes, found.doubts))
    return Records(found.activities, accounts, left_out, doubts)


def _read(source: str, day_first: bool | None) -> tuple[list[list[Row]], list[Account], list[str]]:
    text = decode_text(read_bytes(Path(source), max_bytes=MAX_BYTES))
    if re.match(r"\s*(?:\{|\[\s*[{\]])", text):
        if text.count("{") + text.count("[") > MAX_CONTAINERS:
            limit = f"the limit of {MAX_CONTAINERS:,}"
            raise DataError(f"{source}: more objects and lists than {limit}.")
        data = parse_json(text, source, error=DataError)
        if not (table := statements.schwab_json(data, source)):
            rows, accounts, notes = read_export(data, source)
            return [rows], accounts, notes
    else:
        table = statements.ibkr_statement(text, source) or activity_table(source)
    activities = Activities(table)
    return activities.readings(day_first), [], activities.left_out


def _why_nothing(rows: list[Row]) -> str:
    trades = [row for row in rows if kind_of(row.type) in ("BUY", "SELL")]
    if any(is_dollars(row.currency) for row in trades or rows):
        return "no activity can be used."
    return "there is no activity in US dollars to use."


def _outcome(records: Records) -> object:
    """What the tax on a file's sales depends on."""
    found: list[object] = [len(records.activities)]
    for _, own in sorted(_by_symbol(records.activities).items()):
        sales = match_lots(own, ()).sales
        found.append(sorted((s.sold.year, s.gain, s.disallowed_loss, s.long_term) for s in sales))
    return found


def _by_symbol(activities: Iterable[Activity]) -> dict[str, list[Activity]]:
    found: dict[str, list[Activity]] = {}
    for activity in activities:
        found.setdefault(activity.symbol, []).append(activity)
    return found


class _Sorter:
    """Sorts rows into activities, splits and what is left out."""

    def __init__(self, rows: list[Row], stated: list[splits.Split]) -> None:
        self._stated = stated
        self._skipped: Counter[str] = Counter()
        # Symbols whose other rows cannot be trusted either, and why.
        self._spoilt: dict[str, str] = {}
        self._split_rows: dict[str, list[Row]] = {}
        timed = [(row.time.replace(tzinfo=None), self._activity(row)) for row in rows]
        kept = [(time, activity) for time, activity in timed if activity]
        # The order does not depend on the file's.
        kept.sort(key=lambda pair: (pair[0], msgspec.structs.astuple(pair[1])))
        self._activities = sorted((activity for _, activity in kept), key=_place_in_day)

    def records(self) -> Records:
        kept, doubts = {}, []
        for symbol, own in _by_symbol(self._activities).items():
            stated = [split for split in self._stated if split.symbol == symbol]
            known = splits.all_splits(stated, self._split_rows.get(symbol, []), own)
            if known is None:
                why = (
                    f"its number of shares is unknown after a split: {splits.how_to_state(symbol)}"
                )
                self._spoilt.setdefault(symbol, why.removesuffix("."))
            own = splits.restated(own, known or [])
            try:
                match_lots(own, ())
            except Oversold as cause:
                why = f"{cause}. Add the earlier purchases or, after a split, "
                self._spoilt.setdefault(symbol, why + splits.how_to_state(symbol)[:-1])
            if symbol in self._spoilt:
                self._skipped[f"of {shorten(symbol, 40)}: {self._spoilt[symbol]}"] += len(own)
            else:
                kept[symbol] = iter(own)
                doubts += list(splits.unseen_splits(own, known or []))[:3]
        notes = [
            f"{count} activit{'y' if count == 1 else 'ies'} {why}."
            for why, count in sorted(self._skipped.items())
        ]
        activities = [next(kept[a.symbol]) for a in self._activities if a.symbol in kept]
        return Records(activities, [], notes, doubts)

    def _activity(self, row: Row) -> Activity | None:
        kind = kind_of(row.type)
        traded, spoils = kind in ("BUY", "SELL"), ""
        if row.unusable or is_future(row.time.date()):
            why = row.unusable or "dated in the future"
        elif kind == "SPLIT":
            self._split_rows.setdefault(row.symbol, []).append(row)
            return None
        elif kind in (None, "CASH"):
            why = f'the type "{shorten(row.type, 40)}" is not handled'
            if not kind and (row.quantity or _CHANGES_SHARES.search(row.type.lower())):
                spoils = "its number of shares is unknown"
        elif not is_dollars(row.currency):
            why = f"the currency is {shorten(row.currency, 20)}, not USD"
            spoils = "some of its trades are not in USD" * traded
        elif traded and _has_multiplier(row):
            why = "the amount is not quantity times price, as with an option or a bond"
            spoils = "not all of its trades are in shares"
        elif kind == "DIVIDEND" and row.amount is not None and (row.amount < 0 or not row.symbol):
            why = "a dividend that is taken back" if row.amount < 0 else "a dividend"
        else:
            return _checked(row, str(kind))
        if spoils and row.symbol:
            self._spoilt[row.symbol] = spoils
        what = f"of {shorten(row.symbol, 40)}" if row.symbol else "with no symbol"
        self._skipped[f"{what}: {why}"] += 1
        return None


def _place_in_day(activity: Activity) -> tuple[date, int]:
    return activity.date, ACTIVITY_TYPES.index(activity.type)


def _has_multiplier(row: Row) -> bool:
    if not (row.amount and row.quantity and row.price):
        return False
    value, paid, slack = abs(row.quantity * row.price), abs(row.amount), row.fee + 1
    return paid > 5 * value + slack or value > 5 * (paid + slack)


def _checked(row: Row, type: str) -> Activity:
    quantity, price = row.quantity, row.price
    if row.amount is not None and type not in ("BUY", "SELL"):
        if not (quantity and price):
            quantity, price = 1.0, row.amount
        if type == "INTEREST" and row.amount < 0:
            type = "FEE"
    elif price is None and quantity and row.amount:
        price = (abs(row.amount) + row.fee * (-1 if type == "BUY" else 1)) / quantity
    needed = {"quantity": quantity, "price": price, "symbol": row.symbol or None}
    for name, value in needed.items() if type in ("BUY", "SELL", "DIVIDEND") else ():
        if value is None:
            raise DataError(f"{row.place}: this {type} has no {name}. Fill it in.")
    fields = {
        "date": row.time.date(),
        "type": type,
        "symbol": row.symbol,
        "quantity": abs(1.0 if quantity is None else quantity),
        "unit_price": abs(price or 0.0),
        "fee": abs(row.fee),
        "account": row.account or MAIN_ACCOUNT,
        "comment": shorten(row.comment, 1000),
    }
    try:
        return msgspec.convert(fields, Activity)
    except msgspec.ValidationError as cause:
        raise DataError(f"{row.place}: {cause}") from None
