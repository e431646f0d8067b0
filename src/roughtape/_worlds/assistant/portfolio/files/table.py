"""A table of activities, by any broker's names for its columns."""

import re
from collections import Counter
from datetime import datetime
from typing import Any

from roughtape._core.errors import DataError
from roughtape._core.text import listed, shorten
from roughtape._tables.cells import is_missing, name_key
from roughtape._tables.layout import quoted
from roughtape._tables.table import Column, Table, read_table
from roughtape._worlds.assistant.portfolio.files.rows import (
    BROKERS,
    MAX_BYTES,
    Row,
    is_dollars,
    kind_of,
    ticker,
)
from roughtape._worlds.assistant.portfolio.files.splits import read_ratio, with_old_legs_named
from roughtape._worlds.assistant.portfolio.records import MAX_ACTIVITIES

ORDER_OPTION = "--day-first or --month-first (day_first= in Python)"

_COLUMNS: dict[str, list[str]] = BROKERS["columns"]
_FOREIGN_SIGN = re.compile(r"[€£¥₹₩₽₺₪₿]|\b(?!US\$)[A-Z]{1,2}\$|\b(?!USD\b)[A-Z]{3}\b|kr|zł")
_FOREIGN = re.compile(r"[€£¥₹]|\b(?:EUR|GB[PX]|CHF|SEK|NOK|DKK|PLN|CZK|RON|CAD|AUD|JPY|INR)\b")
_NOT_DONE = re.compile(r"draft|plan.*|pending.*|open|new|cancel.*|rejected|expired|failed|declined")
_NOT_SHARES = re.compile(r"opt|fop|fut|forex|cash|bond|bill|cfd|war", re.IGNORECASE)
# Interactive Brokers may list one trade at each of these levels.
_DETAILS = ("order", "execution", "trade")
_SUMMARIES = re.compile(r".*lot|washsale|.*summary")
# As in "AAA(US0000000001) Split 10 for 1".
_DESCRIBED = re.compile(
    r"([A-Z][A-Z. ]{0,11}?) ?\(\w+\)(?:.*?\bsplit ([\d.]+) for ([\d.]+))?", re.I
)


def activity_table(source: str) -> Table:
    names = [name for names in _COLUMNS.values() for name in names]
    return read_table(source, expect=names, max_bytes=MAX_BYTES, max_rows=MAX_ACTIVITIES)


class Activities:
    def __init__(self, table: Table) -> None:
        _check_columns(table)
        self._table = _one_row_a_trade(table)
        known = (one for one in BROKERS["brokers"] if all(map(table.find, one["columns"])))
        self._broker: dict[str, Any] = next(known, {})
        self.left_out: list[str] = []

    def readings(self, day_first: bool | None) -> list[list[Row]]:
        """The rows; or the rows day first and month first, if nothing says which is right."""
        dates = self._table.column(*_COLUMNS["date"])
        clock = self._table.find("time")
        if clock is dates or ":" in dates.texts()[0] or not _holds_clocks(clock):
            clock = None
        usual = self._broker.get("day_first")
        first, second = (
            dates.times(
                day_first=day_first, default_day_first=one, option=ORDER_OPTION, clock=clock
            )
            for one in ((True, False) if usual is None else (usual, usual))
        )
        rows = with_old_legs_named(self._rows(first))
        other = [row._replace(time=time) for row, time in zip(rows, second, strict=True)]
        return [rows] if first == second else [rows, other]

    def _rows(self, times: list[datetime]) -> list[Row]:
        table = self._table
        price, amount = (table.find(*_COLUMNS[key]) for key in ("price", "amount"))
        given = _row_currencies(table)
        priced_in, paid_in = (self._currencies(column, given) for column in (price, amount))
        prices, amounts = self._dollars(price, priced_in), self._dollars(amount, paid_in)
        cells = _texts(table, "price")
        currencies = [
            paid if is_missing(cell) and amount else priced
            for cell, priced, paid in zip(cells, priced_in, paid_in, strict=True)
        ]
        quantities = self._dollars(table.find(*_COLUMNS["quantity"]), currencies)
        fees, ratios = self._fees(currencies), _texts(table, "ratio")
        texts = {key: _texts(table, key) for key in _COLUMNS}
        rows = []
        for at, line in enumerate(table.lines):
            place, quantity = f"{table.source}: line {line}", quantities[at]
            sold = texts["quantity"][at][:1] in "-(" if quantity is None else quantity < 0
            type = texts["type"][at] or ("SELL" if sold else "BUY") * self._is_signed(texts, at)
            symbol = "" if texts["symbol"][at] == "-" else texts["symbol"][at]
            ratio = _ratio(ratios[at], place) if kind_of(type) == "SPLIT" else None
            if described := _DESCRIBED.match(texts["description"][at]):
                symbol = symbol or described[1].removesuffix(".OLD")
                if described[2] and kind_of(type) in (None, "SPLIT"):
                    type, ratio = "Split", _ratio(f"{described[2]}:{described[3]}", place)
            rows.append(
                Row(
                    place=place,
                    time=times[at],
                    type=type,
                    symbol=ticker(symbol),
                    quantity=quantity,
                    price=prices[at],
                    fee=fees[at],
                    currency=currencies[at],
                    account=texts["account"][at],
                    comment=texts["comment"][at],
                    amount=amounts[at],
                    ratio=ratio,
                    counts=self._broker.get("splits", {}).get(name_key(type), ""),
                    unusable=_unusable(texts["status"][at], texts["asset_class"][at], quantity),
                )
            )
        return rows

    def _is_signed(self, texts: dict[str, list[str]], at: int) -> bool:
        """Whether the quantity's sign is all that tells a purchase from a sale."""
        return bool(texts["detail"][at]) or not self._table.find(*_COLUMNS["type"])

    def _currencies(self, column: Column | None, given: list[str]) -> list[str]:
        """By a column of this one's own, else a sign such as € in the cell, else the row's."""
        if column is None:
            return given
        own = self._table.find(f"Currency ({column.name})", f"{column.name} Currency")
        stated = own.texts() if own else [""] * len(given)
        signs = [
            _FOREIGN_SIGN.search(cell) or _FOREIGN.search(column.name) for cell in column.texts()
        ]
        return [
            first.strip("-") or (sign[0] if sign and is_dollars(last) else last)
            for first, sign, last in zip(stated, signs, given, strict=True)
        ]

    def _dollars(self, column: Column | None, currencies: list[str]) -> list[float | None]:
        """The numbers of the rows in dollars. The others may be written in any way."""
        found: list[float | None] = [None] * len(currencies)
        rows = [row for row, currency in enumerate(currencies) if is_dollars(currency)]
        if column is not None and rows:
            values = self._table.only(rows).column(column.name).floats(allow_missing=True)
            for row, value in zip(rows, values, strict=True):
                found[row] = value
        return found

    def _fees(self, currencies: list[str]) -> list[float]:
        fees = [0.0] * len(currencies)
        foreign: Counter[str] = Counter()
        for column in filter(None, map(self._table.find, _COLUMNS["fee"])):
            own = self._currencies(column, currencies)
            for row, (fee, cell) in enumerate(
                zip(self._dollars(column, own), column.texts(), strict=True)
            ):
                fees[row] = round(fees[row] + abs(fee or 0.0), 10)
                if fee is None and is_dollars(currencies[row]) and re.search("[1-9]", cell):
                    foreign[shorten(own[row], 20)] += 1
        self.left_out = [
            f"the fees in {name} of {n:,} of the trades." for name, n in foreign.items()
        ]
        return fees


def _texts(table: Table, key: str) -> list[str]:
    column = table.find(*_COLUMNS[key])
    return column.texts() if column else [""] * len(table)


def _row_currencies(table: Table) -> list[str]:
    """With no column that is known to give it, a foreign currency in any other is the row's."""
    if table.find(*_COLUMNS["currency"]):
        return _texts(table, "currency")
    others = [c.texts() for c in table.columns if re.search("currency|ccy", name_key(c.name))]
    rows = zip([""] * len(table), *others, strict=True)
    return [next((cell for cell in row if _FOREIGN_SIGN.fullmatch(cell)), "") for row in rows]


def _holds_clocks(column: Column | None) -> bool:
    return column is not None and all(re.match(r"\d\d?:\d\d", cell) for cell in column.texts())


def _check_columns(table: Table) -> None:
    """The reason that no renaming would cure comes first."""
    missing = [
        k for k in ("date", "symbol", "type", "quantity", "price") if not table.find(*_COLUMNS[k])
    ]
    if "type" in missing and any(cell.startswith("-") for cell in _texts(table, "quantity")):
        missing.remove("type")
    if "symbol" not in missing and table.find(*_COLUMNS["amount"]) and len(missing) == 2:
        missing = [key for key in missing if key not in ("quantity", "price")]
    if not missing:
        return
    text = " ".join(" ".join([column.name, *column.texts()[:1000]]) for column in table.columns)
    if (foreign := _FOREIGN.search(text)) and not re.search(r"\bUSD\b|\$", text):
        raise DataError(
            f"{table.source}: its amounts are in {foreign[0]}. Only US dollars are read."
        )
    if "symbol" in missing and (ids := table.find("isin", "cusip")):
        raise DataError(
            f"{table.source}: it names securities by {ids.name}, and has no symbols. "
            "Export it again with a Symbol column, or add one."
        )
    if len(missing) == 1 or not table.has_header:
        table.column(*_COLUMNS[missing[0]][missing == ["quantity"] :][:4])
    shown = ", ".join(quoted(column.name) for column in table.columns[:20])
    raise DataError(
        f"{table.source}: no column is known as the {listed(missing)}. The header has {shown}. "
        "A list of activities needs Date, Symbol, Type, Quantity and Price: rename or add them."
    )


def _one_row_a_trade(table: Table) -> Table:
    details = list(map(name_key, _texts(table, "detail")))
    symbols, accounts, times = (_texts(table, key) for key in ("symbol", "account", "date"))
    days = [re.split("[ ,;T]", time)[0] for time in times]
    keys = list(zip(symbols, accounts, days, strict=True))
    listed_at = set(zip(details, keys, strict=True))
    rows = []
    for row, detail in enumerate(details):
        above = _DETAILS[: _DETAILS.index(detail)] if detail in _DETAILS else ()
        repeat = any((level, keys[row]) in listed_at for level in above)
        if not (repeat or _SUMMARIES.fullmatch(detail) or "total" in times[row].lower()):
            rows.append(row)
    if not rows:
        raise DataError(f"{table.source}: it lists lots or totals. Export the executions.")
    return table.only(rows)


def _unusable(status: str, asset_class: str, quantity: float | None) -> str:
    if _NOT_DONE.fullmatch(name_key(status)):
        return f'the status is "{shorten(status, 20)}"'
    if quantity and _NOT_SHARES.search(asset_class):
        return f'"{shorten(asset_class, 40)}" is not shares'
    return ""


def _ratio(cell: str, place: str) -> float | None:
    try:
        return None if is_missing(cell) else read_ratio(cell)
    except ValueError as cause:
        raise DataError(f"{place}: {cause}") from None
