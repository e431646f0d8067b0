"""Finding the times and each symbol's closes in one price file, whatever wrote it."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise, permutations
from pathlib import Path
from statistics import median
from typing import NamedTuple

from roughtape._core.errors import DataError
from roughtape._tables.cells import name_key, split_number
from roughtape._tables.layout import quoted
from roughtape._tables.price_source import Source
from roughtape._tables.table import Column, Table, read_table

# In each list the first name found wins. An adjusted close counts splits and dividends.
_CLOSES = (
    # Yahoo's history page, copied with the tooltip in its heading.
    "adj close adjusted close price adjusted for splits and dividend and/or capital gain "
    "distributions",
    *("adj close", "adjusted close", "close adj", "adjusted", "5. adjusted close", "close"),
    *("close/last", "close price", "closing price", "4. close", "px_last", "last", "last price"),
    *("schlusskurs", "schluss", "zuletzt", "clôture", "dernier", "cierre", "último", "chiusura"),
    *("fechamento", "zamkniecie", "slot", "settle", "nav", "c", "price", "kurs"),
    *("prc", "dlyprc", "mthprc", "prccd", "prccm"),  # CRSP and Compustat.
    *("收盘", "收盘价", "終値", "종가"),
)
_FIELDS = {
    "open": (
        *("open", "open price", "opening price", "1. open", "px_open", "eröffnung", "erster"),
        *("ouverture", "apertura", "abertura", "otwarcie", "o", "开盘", "开盘价", "始値", "시가"),
    ),
    "high": (
        *("high", "high price", "2. high", "px_high", "hoch", "plus haut", "máximo", "massimo"),
        *("máxima", "najwyzszy", "h", "最高", "最高价", "高値", "고가"),
    ),
    "low": (
        *("low", "low price", "3. low", "px_low", "tief", "plus bas", "mínimo", "minimo"),
        *("mínima", "najnizszy", "l", "最低", "最低价", "安値", "저가"),
    ),
    "close": _CLOSES[_CLOSES.index("close") :],
    "volume": ("volume", "vol", "5. volume", "6. volume", "volumen", "wolumen", "v", "成交量"),
}
_FIELD_IN_NAME = re.compile(r"adj(?:usted)?[_ .]?close|adjusted|close|price", re.IGNORECASE)
_TIMES = (
    *("datetime", "date/time", "date", "trade date", "timestamp", "open time", "time", "ts_event"),
    *("gmt time", "local time", "observation date", "datum", "fecha", "data", "day", "unix", "t"),
    *("datadate", "dlycaldt", "mthcaldt", "month"),
)
_SYMBOLS = (
    *("symbol", "ticker", "tic", "instrument", "asset", "stock", "pair", "code", "name"),
    *("permno", "gvkey", "isin", "cusip"),
)
_OTHER_FIELDS = ("open", "high", "low", "volume", "vol", "bid", "ask", "return", "change", "qty")
# Words for what is no asset's price. A few are tickers too, so `symbols` overrules them.
_NO_ASSET = re.compile(
    r"(?:.* )?(?:id|no|vol(?:ume)?|shrout|shares|(?:mkt|market)? ?cap|turnover|amount|ret|retx?s?"
    r"|returns?|yield|rate|ratio|count|trades|size|weight|oi|open ?int(?:erest)?|dividends?|splits?"
    r"|factor|signal|position|rsi|macd|[se]?ma ?\d+|vwap|bid|ask|mid|spread|strike|avg|year|month)"
    r"(?: .*)?"
)
_BINANCE_PERIOD = re.compile(r"-\d+(?:[smhdw]|mo)-\d{4}-\d\d(?:-\d\d)?$")
_INNER_SUFFIX = re.compile(r"\.(?:csv|tsv|txt)$", re.IGNORECASE)  # As in AAPL.csv.gz.
_SEPARATORS = re.compile(r"[_ .:|,]+")
_QUOTES = "()'\" "


class Series(NamedTuple):
    """One symbol's rows in a column of closes."""

    symbol: str
    column: Column
    bars: list[tuple[datetime, float, int]]
    table: Table

    def beside(self) -> dict[str, Column]:
        """Those of its "open", "high", "low", "close" and "volume" that the file has.

        That close is the one that goes with the open, where `column` is an adjusted one.
        """
        table, column = self.table, self.column
        if not table.has_header:
            at = next(i for i, other in enumerate(table.columns) if other is column)
            whole = at > 3 and not _holds_words(table.columns[at - 3])
            return dict(zip(_FIELDS, table.columns[at - 3 :], strict=False)) if whole else {}
        part = table.parts().get(column.label, table)
        joined = _FIELD_IN_NAME.search(column.name)
        found = {}
        for field, names in _FIELDS.items():
            if name_key(column.name) not in map(name_key, _CLOSES):
                # One of several symbols, as in `AAPL.Close`, or in a table of closes alone.
                names = (column.name.replace(joined[0], field),) if joined else ()
            if match := part.find(*names):
                found[field] = match
        return found


def read_series(path: Path, options: Source) -> Iterator[Series]:
    table = read_table(
        path,
        expect=(*_TIMES, *_CLOSES, *_SYMBOLS, *_OTHER_FIELDS),
        decimal=options.decimal,
        decimal_option='decimal="point" or decimal="comma"',
    )
    dates, clock = _time_columns(table)
    times = dates.times(
        day_first=options.day_first, option="day_first=True or day_first=False", clock=clock
    )
    rest = [column for column in table.columns if column is not dates and column is not clock]
    own_name = _BINANCE_PERIOD.sub("", _INNER_SUFFIX.sub("", path.stem))
    for label, column in _close_columns(table, rest, options.symbols or []).items():
        symbols = None if label else _symbol_column(table, rest)
        names = symbols.texts() if symbols else [label or own_name] * len(table)
        found: dict[str, Series] = {}
        for row, close in enumerate(column.floats(allow_missing=True)):
            if symbols and not names[row]:
                raise table.error(row, "the symbol is missing. Fill it in or remove the row.")
            if names[row] not in found:
                found[names[row]] = Series(names[row], column, [], table)
            if close is not None:
                found[names[row]].bars.append((times[row], close, row))
        yield from found.values()


def _time_columns(table: Table) -> tuple[Column, Column | None]:
    """The dates, and the times of day if those stand apart."""
    dates = table.find(*_TIMES) if table.has_header else None
    # A date index may be unnamed, and T is a company. Further right, a volume passes for a time.
    if dates is None or (dates.name in ("T", "DAY") and not dates.holds_times()):
        dates = next((column for column in table.columns[:2] if column.holds_times()), None)
    if dates is None:
        raise DataError(f'{table.source}: no column holds dates. Add one, named "Date".')
    index = next(i for i, column in enumerate(table.columns) if column is dates)
    after = table.columns[index + 1 : index + 2]
    clock = table.find("time", "zeit", "uhrzeit") if table.has_header else next(iter(after), None)
    pattern = r"\d\d?:\d\d.*|\d{6}" if table.has_header else r"\d\d?:\d\d.*"
    if clock is None or clock is dates or not re.fullmatch(pattern, clock.texts()[0]):
        return dates, None
    return dates, None if ":" in dates.texts()[0] else clock


def _symbol_column(table: Table, rest: list[Column]) -> Column | None:
    if table.has_header:
        return table.find(*_SYMBOLS)
    return rest[0] if _holds_words(rest[0]) else None


def _holds_words(column: Column) -> bool:
    return bool(re.fullmatch(r"[A-Za-z^][\w.=/^-]*", column.texts()[0]))


def _close_columns(table: Table, rest: list[Column], asked: list[str]) -> dict[str, Column]:
    """The columns of closes, by symbol. The key is empty where the header names none."""
    if parts := table.parts():
        return {symbol: _best_close(part) for symbol, part in parts.items()}
    if not table.has_header:
        return {"": _unnamed_close(table, rest)}
    if table.find(*_CLOSES) and not _is_ticker(_best_close(table), table, rest):
        return {"": _best_close(table)}
    if joined := _joined_names(rest):
        return _assets(table, joined, asked)
    named = [column for column in rest if name_key(column.name) not in ("", "index", "unnamed0")]
    named = [column for column in named if any(map(split_number, column.texts()))]
    words = {name_key(word) for column in named for word in _SEPARATORS.split(column.name)}
    if asked and {name.casefold() for name in asked} <= {c.name.casefold() for c in named}:
        return _assets(table, {c.name: table.column(c.name) for c in named}, asked)
    fields = words.intersection(_OTHER_FIELDS) - {name_key(c.name) for c in named if _upper(c)}
    if fields or not named or table.find(*_SYMBOLS) or _has_ohl(table) or _is_one_bar(named):
        table.column("Close", "Adj Close", "Price")
    for key, count in Counter(name_key(column.name) for column in named).items():
        if count > 1:
            table.find(key)  # It refuses a name that is used twice.
    return _assets(table, {column.name: column for column in named}, asked)


def _assets(table: Table, found: dict[str, Column], asked: list[str]) -> dict[str, Column]:
    """Columns that are taken for assets by their place alone: those asked for, or else all."""
    wanted = {name.casefold() for name in asked}
    if chosen := {name: column for name, column in found.items() if name.casefold() in wanted}:
        return chosen
    prices = {
        name: [price for price in column.floats(allow_missing=True) if price is not None]
        for name, column in found.items()
    }
    whole = {name for name, own in prices.items() if all(map(float.is_integer, own))}
    for name, own in prices.items():
        why = _unlike_a_price(name, own, len(found) > 1)
        if not why and name in whole and len(whole) < len(found) and min(own, default=0) > 1000:
            why = "it holds large whole numbers, as a count or an id does"
        if why:
            raise DataError(
                f"{table.source}: the column {quoted(found[name].name)} may be no asset's price: "
                f'{why}. Name the column of prices "Close", or pick the assets with symbols=[...].'
            )
    return found


def _unlike_a_price(name: str, values: list[float], has_company: bool) -> str:
    if _NO_ASSET.fullmatch(_SEPARATORS.sub(" ", name).casefold()):
        return "its name says otherwise"
    steps = [after - before for before, after in pairwise(values)]
    if len(steps) < 10 or not has_company:
        return ""
    if len(set(steps)) == 1 and not steps[0]:
        return "it never changes"
    # A price stays where it went. A volume jumps about its usual level.
    squares = sum(step * step for step in steps)
    reverts = sum(a * b for a, b in pairwise(steps)) < -0.3 * squares
    if reverts and len(steps) >= 20 and median(map(abs, steps)) > 0.05 * abs(median(values)):
        return "it jumps up and down, as a volume does"
    return ""


def _best_close(table: Table) -> Column:
    """Some exports leave the adjusted column empty."""
    found = (column for name in _CLOSES if (column := table.find(name)))
    return next((c for c in found if any(c.texts())), None) or table.column("Close", "Adj Close")


def _upper(column: Column) -> bool:
    return column.name.isupper() and len(column.name) <= 4


def _has_ohl(table: Table) -> bool:
    return any(all(map(table.find, names)) for names in (("high", "low"), ("o", "h", "l")))


def _is_one_bar(columns: list[Column]) -> bool:
    """Whether these are one symbol's open, high, low and close, in a language not listed here."""
    if len(columns) < 4 or any(c.name.isascii() and c.name.isupper() for c in columns):
        return False
    found = zip(*(column.floats(allow_missing=True) for column in columns[:4]), strict=True)
    rows = [[price or 0.0 for price in row] for row in found if all(row)]
    for high, low in permutations(range(4), 2):
        fitting = sum(max(r) == r[high] and min(r) == r[low] > 0.8 * r[high] for r in rows)
        if fitting > 0.9 * len(rows):
            return True
    return False


def _is_ticker(close: Column, table: Table, rest: list[Column]) -> bool:
    """C and NAV are companies too, in a table with a column for each."""
    if close.name not in ("C", "NAV") or _has_ohl(table) or table.find(*_SYMBOLS):
        return False
    return any(column.name.isupper() and column is not close for column in rest)


def _joined_names(rest: list[Column]) -> dict[str, Column]:
    """Headers that join field and symbol: `AAPL.Close`, `Close_AAPL`, `('Close', 'AAPL')`."""
    found: dict[str, Column] = {}
    taken: set[int] = set()
    for field in ("adj(?:usted)?[_ .]?close", "adjusted", "close", "price"):
        for column in rest:
            name = column.name.strip(_QUOTES)
            match = re.fullmatch(rf"{field}'?[_ .:|,]+(.+)|(.+?)[_ .:|,]+'?{field}", name, re.I)
            symbol = (match[1] or match[2]).strip(_QUOTES) if match else ""
            if symbol and id(column) not in taken:
                taken.add(id(found.setdefault(symbol, column)))
    order = {id(column): index for index, column in enumerate(rest)}
    return dict(sorted(found.items(), key=lambda item: order[id(item[1])]))


def _unnamed_close(table: Table, rest: list[Column]) -> Column:
    """With no header: one price, or open, high, low and close, as Binance and MetaTrader write."""
    numbers = rest[1:] if rest and _holds_words(rest[0]) else rest
    if len(numbers) == 1:
        return numbers[0]
    if len(numbers) >= 4:
        rows = list(zip(*(column.floats() for column in numbers[:4]), strict=True))
        fitting = sum(low <= min(a, b) <= max(a, b) <= high for a, high, low, b in rows)
        if fitting >= 0.99 * len(rows):
            return numbers[3]
    raise DataError(
        f"{table.source}: the file has no header row, and its columns are not time, open, high, "
        "low and close. Add a header, such as Date,Close."
    )
