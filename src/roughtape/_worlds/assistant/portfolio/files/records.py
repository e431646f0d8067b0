"""Reading a user's own portfolio: a Ghostfolio JSON export, or a table of activities."""

import math
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from roughtape._core.documents import parse_json
from roughtape._core.errors import DataError
from roughtape._core.text import decode_text, printable, read_bytes, shorten
from roughtape._tables.cells import name_key
from roughtape._tables.dates import parse_time
from roughtape._tables.table import Column, read_table
from roughtape._worlds.assistant.portfolio.lots import Oversold, match_lots
from roughtape._worlds.assistant.portfolio.records import (
    ACTIVITY_TYPES,
    MAIN_ACCOUNT,
    MAX_ACTIVITIES,
    MAX_AMOUNT,
    Account,
    Activity,
)

MAX_BYTES = 64 << 20
# Each takes far more memory than its few bytes, so they are counted before they are parsed.
MAX_CONTAINERS = 2_000_000
# Ghostfolio's own names for each column come first.
_COLUMNS = {
    "date": ("date", "tradedate", "transaction date", "activity date"),
    "symbol": ("code", "symbol", "ticker"),
    "type": ("action", "buy/sell", "type", "side", "activity type", "transaction type"),
    "quantity": ("qty", "quantity", "shares", "units"),
    "price": ("price", "tradeprice", "unitprice", "price per share", "value"),
    "fee": ("commission", "fee", "ibcommission", "fees", "commissions", "fees & comm"),
    "currency": ("ccy", "currency", "currencyprimary"),
    "account": ("account", "accountid", "account name"),
    "comment": ("comment", "note", "notes"),
}
_TYPES = {name.lower(): name for name in ACTIVITY_TYPES} | {
    "bought": "BUY",
    "purchase": "BUY",
    "sold": "SELL",
    "sale": "SELL",
    "div": "DIVIDEND",
    "dividends": "DIVIDEND",
    "cashdividend": "DIVIDEND",
    "fees": "FEE",
}
_DOLLARS = ("USD", "$", "US$", "")
_FOREIGN_SIGN = re.compile(r"[€£¥₹₩₽₺₪₿]|\b(?!US\$)[A-Z]{1,2}\$|\b(?!USD\b)[A-Z]{3}\b|kr|zł")
_RETIREMENT = re.compile(r"\b(?:ira|roth|40[13] ?\(?[kb])\b", re.IGNORECASE)
# A row of such a kind changes a holding, so the symbol's other rows cannot be trusted either.
_CHANGES_SHARES = re.compile(r"split|merg|spin|transfer|reinvest|drip|exercis|assign|short|cover")


class _Row(NamedTuple):
    place: str
    time: datetime
    type: str
    symbol: str
    quantity: float | None
    price: float | None
    fee: float
    currency: str
    account: str
    comment: str


class Records(NamedTuple):
    """What a file holds, with a note on each thing that could not be used."""

    activities: list[Activity]
    accounts: list[Account]
    left_out: list[str]


def read_records(path: str | os.PathLike[str]) -> Records:
    source = os.fspath(path)
    text = decode_text(read_bytes(Path(path), max_bytes=MAX_BYTES))
    if re.match(r"\s*(?:\{|\[\s*[{\]])", text):
        rows, accounts, notes = _read_export(text, source)
    else:
        rows, accounts, notes = list(_read_csv(source)), [], []
    if len(rows) > MAX_ACTIVITIES:
        raise DataError(f"{source}: more activities than the limit of {MAX_ACTIVITIES:,}.")
    activities = _usable(rows, notes)
    if not activities:
        why = f" Left out: {' '.join(notes)}" if notes else ""
        raise DataError(printable(f"{source}: there is no activity in US dollars to use.{why}"))
    named = {account.name for account in accounts}
    accounts += [_account(name, 0.0) for name in sorted({a.account for a in activities} - named)]
    return Records(activities, accounts, [printable(note) for note in notes])


def _ticker(given: str) -> str:
    """One spelling for each symbol, since two would hide a wash sale between them."""
    return unicodedata.normalize("NFKC", given).strip().rstrip(".").upper()


def _account(name: str, cash: float) -> Account:
    return Account(name=name, cash=cash, retirement=bool(_RETIREMENT.search(name)))


def _usable(rows: list[_Row], notes: list[str]) -> list[Activity]:
    """The activities in an order that does not depend on the file's. The rest go in `notes`."""
    skipped: Counter[str] = Counter()
    spoilt: dict[str, str] = {}
    kept = []
    for row in rows:
        type = _TYPES.get(name_key(row.type))
        what = f"of {shorten(row.symbol, 40)}" if row.symbol else "with no symbol"
        if type is None:
            skipped[f'{what}: the type "{shorten(row.type, 40)}" is not handled'] += 1
            if _CHANGES_SHARES.search(row.type.lower()):
                spoilt[row.symbol] = "its number of shares is unknown"
        elif row.currency.upper() not in _DOLLARS:
            skipped[f"{what}: the currency is {shorten(row.currency, 20)}, not USD"] += 1
            if type in ("BUY", "SELL"):
                spoilt[row.symbol] = "some of its trades are not in USD"
        else:
            kept.append((row.time.replace(tzinfo=None), _activity(row, type)))
    kept.sort(key=lambda pair: (pair[0], msgspec.structs.astuple(pair[1])))
    activities = sorted((a for _, a in kept), key=lambda a: (a.date, ACTIVITY_TYPES.index(a.type)))
    trades: dict[str, list[Activity]] = {}
    for activity in activities:
        trades.setdefault(activity.symbol, []).append(activity)
    for symbol, own in trades.items():
        try:
            match_lots(own, ())
        except Oversold as cause:
            spoilt.setdefault(symbol, f"{cause}, and short sales and splits are not handled")
        if symbol in spoilt:
            skipped[f"of {shorten(symbol, 40)}: {spoilt[symbol]}"] += len(own)
    notes += [
        f"{count} activit{'y' if count == 1 else 'ies'} {why}."
        for why, count in sorted(skipped.items())
    ]
    return [activity for activity in activities if activity.symbol not in spoilt]


def _activity(row: _Row, type: str) -> Activity:
    needed = {"quantity": row.quantity, "price": row.price, "symbol": row.symbol or None}
    for name, value in needed.items() if type in ("BUY", "SELL", "DIVIDEND") else ():
        if value is None:
            raise DataError(f"{row.place}: this {type} has no {name}. Fill it in.")
    fields = {
        "date": row.time.date(),
        "type": type,
        "symbol": row.symbol,
        "quantity": abs(1.0 if row.quantity is None else row.quantity),
        "unit_price": abs(row.price or 0.0),
        "fee": abs(row.fee),
        "account": row.account or MAIN_ACCOUNT,
        "comment": shorten(row.comment, 1000),
    }
    try:
        return msgspec.convert(fields, Activity)
    except msgspec.ValidationError as cause:
        raise DataError(f"{row.place}: {cause}") from None


def _read_csv(source: str) -> Iterator[_Row]:
    names = [name for names in _COLUMNS.values() for name in names]
    table = read_table(source, expect=names, max_bytes=MAX_BYTES, max_rows=MAX_ACTIVITIES)

    def texts(key: str) -> list[str]:
        column = table.find(*_COLUMNS[key])
        return column.texts() if column else [""] * len(table)

    def numbers(column: Column | None) -> list[float | None]:
        return column.floats(allow_missing=True) if column else [None] * len(table)

    date, symbol, type, quantity, price = (
        table.column(*_COLUMNS[key]) for key in ("date", "symbol", "type", "quantity", "price")
    )
    # A price such as "€12.50" gives its currency even where no column does.
    signs = [sign[0] if (sign := _FOREIGN_SIGN.search(cell)) else "" for cell in price.texts()]
    for cells in zip(
        (f"{source}: line {line}" for line in table.lines),
        date.times(default_day_first=True),
        type.texts(),
        map(_ticker, symbol.texts()),
        numbers(quantity),
        numbers(price),
        (fee or 0.0 for fee in numbers(table.find(*_COLUMNS["fee"]))),
        (given or sign for given, sign in zip(texts("currency"), signs, strict=True)),
        texts("account"),
        texts("comment"),
        strict=True,
    ):
        yield _Row(*cells)


def _read_export(text: str, source: str) -> tuple[list[_Row], list[Account], list[str]]:
    if text.count("{") + text.count("[") > MAX_CONTAINERS:
        raise DataError(f"{source}: more objects and lists than the limit of {MAX_CONTAINERS:,}.")
    data = parse_json(text, source, error=DataError)
    data = {"activities": data} if isinstance(data, list) else data
    if not isinstance(data.get("activities"), list):
        raise DataError(f'{source}: there is no "activities" list. Give Ghostfolio\'s export.')
    accounts: dict[str, Account] = {}
    names: dict[str, str] = {}
    notes = []
    for place, item in _objects(data, "accounts", source):
        name = str(item.get("name") or item.get("id") or MAIN_ACCOUNT)
        name += f" ({len(accounts) + 1})" * (name in accounts)
        names[str(item.get("id"))] = name
        cash = _balance(item, place)
        if cash and (currency := str(item.get("currency") or "").upper()) not in _DOLLARS:
            notes.append(f'the cash in "{shorten(name, 40)}": it is in {currency:.20}, not USD.')
            cash = 0.0
        accounts[name] = _account(name, cash)
    rows = [_row(item, place, names) for place, item in _objects(data, "activities", source)]
    return rows, list(accounts.values()), notes


def _objects(data: dict[str, Any], key: str, source: str) -> Iterator[tuple[str, dict[str, Any]]]:
    items = data.get(key) or []
    for number, item in enumerate(items if isinstance(items, list) else [items], 1):
        place = f"{source}: {key} #{number}"
        if not isinstance(item, dict):
            raise DataError(f"{place}: expected an object, got {shorten(ascii(item), 40)}.")
        yield place, item


def _balance(account: dict[str, Any], place: str) -> float:
    """Newer exports give only a history of balances."""
    history = [item for _, item in _objects(account, "balances", place)]
    if account.get("balance") is None and history:
        return _number(max(history, key=lambda item: str(item.get("date"))), "value", place) or 0.0
    return _number(account, "balance", place) or 0.0


def _number(item: dict[str, Any], key: str, place: str) -> float | None:
    value = item.get(key)
    if value is None:
        return None
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not abs(number) <= MAX_AMOUNT:
        shown = shorten(ascii(value), 40)
        raise DataError(f'{place}: "{key}" must be a number up to {MAX_AMOUNT:,.0f}, not {shown}.')
    return number


def _row(item: dict[str, Any], place: str, accounts: dict[str, str]) -> _Row:
    # The activities route nests what the export keeps flat.
    profile = item.get("assetProfile") or item.get("SymbolProfile")
    profile = profile if isinstance(profile, dict) else {}
    time = parse_time(str(item.get("date")), "dmy")
    if time is None:
        raise DataError(f'{place}: "date" is {shorten(ascii(item.get("date")), 40)}, not a date.')
    account = str(item.get("accountId") or "")
    return _Row(
        place=place,
        time=time,
        type=str(item.get("type") or ""),
        symbol=_ticker(str(item.get("symbol") or profile.get("symbol") or "")),
        quantity=_number(item, "quantity", place),
        price=_number(item, "unitPrice", place),
        fee=_number(item, "fee", place) or 0.0,
        currency=str(item.get("currency") or profile.get("currency") or "").strip(),
        account=accounts.get(account, account),
        comment=str(item.get("comment") or ""),
    )
