"""The one reader of tables that people save, and the one writer of CSV.

    table = read_table(path, expect=["date", "close", "close/last", "volume"])
    days = table.column("date", "time").times(day_first=None, option="--day-first")
    closes = table.column("close", "close/last").floats()       # the first name found wins
    volumes = table.find("volume")                              # None if there is none
    raise table.error(row, "the close is below the low.")       # names the file and the line

- `expect` lists the names that the caller knows, which helps to tell the header from titles.
- `table.columns` is for files with no header (`table.has_header`), whose names are empty.
- Under a header of two levels (yfinance), `column.label` is the ticker, and `table.parts()`
  gives one table for each.
- A missing value is refused, but `floats` and `decimals` give None with `allow_missing=True`.
- `table.skipped` holds the title, unit, comment and footer rows. Any other row that is not empty,
  bar a repeated header, is data: it is read, or it raises a `DataError`.
- `csv_text(rows)` writes CSV in which no cell is a formula.
"""

import csv
import io
import math
import os
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any, overload

from roughtape._core.errors import DataError
from roughtape._core.text import decode_text, read_bytes
from roughtape._tables.cells import Mark, is_missing, name_key, split_number
from roughtape._tables.dates import Order, doubtful_year, epoch_times, is_time, parse_time
from roughtape._tables.layout import Row, find_layout, quoted
from roughtape._tables.unpack import unpack

MAX_BYTES = 512 << 20
MAX_ROWS = 5_000_000

_CHUNK_ROWS = 500
_BINARY = {
    b"\xd0\xcf\x11\xe0": "an old (.xls) or locked workbook. Save the sheet as CSV",
    b"PAR1\x15": "a Parquet file. Export it as CSV",
    b"%PDF-": "a PDF file. Export the table as CSV",
}
_NOT_A_TABLE = re.compile(r'\s*(?:(<(?:!doctype|html|\?xml))|\[?\s*\{\s*")', re.IGNORECASE)
_NOT_PLAIN = re.compile(r"[^0-9.+\-\0]")
_PLAIN_NUMBER = re.compile(r"[-+]?[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?")


@dataclass(frozen=True)
class _File:
    """What the columns of one file share."""

    source: str
    lines: Sequence[int]
    # Each column's cells, joined by NUL: a million rows cost no more memory than their text.
    packed: Sequence[str]
    separator: str
    decimal: Mark | None
    decimal_option: str


@dataclass(frozen=True, repr=False)
class Column:
    name: str
    label: str
    _file: _File
    _packed: str

    def texts(self) -> list[str]:
        return list(map(str.strip, self._packed.split("\0")))

    @property
    def has_percent_signs(self) -> bool:
        return "%" in self._packed

    def holds_times(self) -> bool:
        """Whether the first cells read as times. Some whole numbers do, as epochs or serials."""
        cells = [cell for cell in _first_cells(self._packed) if not is_missing(cell)]
        return bool(cells) and (all(map(is_time, cells)) or bool(epoch_times(self.texts())))

    def error(self, row: int, problem: str) -> DataError:
        """An error that names the line, column and cell; `problem` goes on, as in "is zero."."""
        column = f", column {quoted(self.name)}" if self.name else ""
        place = f"{self._file.source}: line {self._file.lines[row]}{column}"
        return DataError(f"{place}: {quoted(self.texts()[row])} {problem}")

    @overload
    def floats(self, *, percent: bool = False) -> list[float]: ...
    @overload
    def floats(self, *, percent: bool = False, allow_missing: bool) -> list[float | None]: ...
    def floats(self, *, percent: bool = False, allow_missing: bool = False) -> list[Any]:
        """Finite numbers. With `percent`, `1.5%` is allowed, and is 0.015."""
        return self._numbers(float, percent, allow_missing)

    @overload
    def decimals(self, *, percent: bool = False) -> list[Decimal]: ...
    @overload
    def decimals(self, *, percent: bool = False, allow_missing: bool) -> list[Decimal | None]: ...
    def decimals(self, *, percent: bool = False, allow_missing: bool = False) -> list[Any]:
        """As `floats`, but exact."""
        return self._numbers(Decimal, percent, allow_missing)

    def times(
        self,
        *,
        day_first: bool | None = None,
        default_day_first: bool | None = None,
        option: str = "",
        clock: "Column | None" = None,
    ) -> list[datetime]:
        """Times, with the zone as written (UTC for epochs): either all have one or none has.

        The order of day and month is `day_first` if given, else the only one that fits the whole
        column, else `default_day_first`. Failing those, the error names the caller's `option`.
        `clock` is a separate column with the time of day.
        """
        cells = self.texts()
        if clock is not None:
            cells = [f"{day} {time}" for day, time in zip(cells, clock.texts(), strict=True)]
        if epochs := epoch_times(cells):
            return epochs
        orders: list[Order] = ["dmy", "mdy", "ymd"]
        if day_first is not None:
            orders = ["dmy" if day_first else "mdy"]
        elif not re.search(r"(?<![\d:./-])\d\d?[-/.] ?\d\d?[-/.]", self._packed):
            orders = ["dmy"]  # No cell depends on it.
        readings = {order: _read_times(cells, order) for order in orders}
        whole = {order: times for order, times in readings.items() if len(times) == len(cells)}
        if not whole:
            row = max(map(len, readings.values()))
            raise self._bad_time(row, cells[row], day_first, option)
        times = self._choose_reading(whole, default_day_first, option)
        if doubt := doubtful_year(cells, times):
            raise self.error(doubt[0], f"could be {doubt[1]}. Write the years with four digits.")
        naive = times[0].tzinfo is None
        for row, time in enumerate(times):
            if (time.tzinfo is None) != naive:
                has = "has a" if naive else "has no"
                raise self.error(row, f"{has} time zone, unlike the rows above. Write all alike.")
        return times

    def _choose_reading(
        self, readings: dict[Order, list[datetime]], default_day_first: bool | None, option: str
    ) -> list[datetime]:
        def span(times: list[datetime]) -> int:
            return max(map(datetime.toordinal, times)) - min(map(datetime.toordinal, times))

        # Few files put a two-digit year first. It is a rival only if it packs the dates closer.
        year_first = readings.pop("ymd", [])
        if year_first and all(span(year_first) < span(times) for times in readings.values()):
            readings["ymd"] = year_first
        if default_day_first is not None and "ymd" not in readings and len(readings) == 2:
            return readings["dmy" if default_day_first else "mdy"]
        first, *rivals = readings.values()
        for rival in reversed(rivals):
            for row, (one, other) in enumerate(zip(first, rival, strict=True)):
                if one != other:
                    raise self.error(
                        row,
                        f"could be {one:%d %B %Y} or {other:%d %B %Y}, and no row settles it. "
                        + _fix(option, "write the dates as YYYY-MM-DD"),
                    )
        return first

    def _bad_time(self, row: int, cell: str, day_first: bool | None, option: str) -> DataError:
        if not is_time(cell):
            return self.error(row, "is not a date. Write it as YYYY-MM-DD or YYYY-MM-DD HH:MM:SS.")
        if day_first is None:
            return self.error(row, "orders day and month unlike the rows above. Write all alike.")
        first = "day" if day_first else "month"
        return self.error(row, f"cannot have the {first} first. Check {option or 'the order'}.")

    def _numbers(self, make: Callable[[str], Any], percent: bool, allow_missing: bool) -> list[Any]:
        cells = self.texts()
        mark = self._decimal_mark(cells)
        if mark == "point" and not _NOT_PLAIN.search(self._packed) and max(map(len, cells)) < 80:
            try:
                return list(map(make, cells))
            except (ValueError, ArithmeticError):
                pass  # The loop below finds the cell.
        values: list[Any] = []
        currency = ""
        in_percent = percent and self.has_percent_signs
        for row, cell in enumerate(cells):
            if is_missing(cell):
                if not allow_missing:
                    raise self.error(row, "is a missing value. Fill it in or remove the row.")
                values.append(None)
                continue
            number = split_number(cell)
            if number is None or not (literal := number.literal(mark)):
                if number and number.proven_mark():
                    raise self.error(row, f"does not fit a column read with a decimal {mark}.")
                raise self.error(row, "is not a number.")
            if not math.isfinite(float(literal)):
                raise self.error(row, "is too large.")
            if number.percent and not percent:
                raise self.error(row, "is a percentage, where a plain number is needed.")
            if in_percent and not number.percent and float(literal):
                raise self.error(row, "has no % sign, unlike other rows. Write all alike.")
            own = "$" if number.currency in ("USD", "US$") else number.currency
            currency = currency or own
            if own not in ("", currency):
                raise self.error(row, f"is in another currency than the {currency} above it.")
            values.append(make(literal))
        return values

    def _decimal_mark(self, cells: list[str]) -> Mark:
        """The caller's choice, else what this column proves, else what the other columns do."""
        file = self._file
        if file.decimal:
            return file.decimal
        if "." not in self._packed and "," not in self._packed:
            return "point"
        if mark := next(_proven_marks(cells), None):
            return mark
        marks = {mark for packed in file.packed for mark in _proven_marks(_first_cells(packed))}
        if len(marks) == 1:
            return marks.pop()
        # Semicolons are the sign of a country that writes a thousand as 1.000.
        doubtful = ",." if marks or file.separator == ";" else ","
        for row, cell in enumerate(cells):
            number = split_number(cell)
            if number and any(char in number.digits for char in doubtful):
                point, comma = number.literal("point"), number.literal("comma")
                if point and comma:
                    raise self.error(
                        row,
                        f"could be {float(point):g} or {float(comma):g}, and no row settles it. "
                        + _fix(file.decimal_option, "write one such number with four decimals"),
                    )
        return "point"


@dataclass(frozen=True, repr=False)
class Table:
    source: str
    columns: Sequence[Column]
    has_header: bool
    # The line of the file on which each data row starts. There is at least one.
    lines: Sequence[int]
    skipped: Sequence[Row]

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, *names: str) -> Column | None:
        """The column with the earliest of `names` that the header has, or None."""
        for name in names:
            found = [column for column in self.columns if name_key(column.name) == name_key(name)]
            if len(found) > 1:
                raise DataError(
                    f"{self.source}: {len(found)} columns are named {quoted(found[0].name)}. "
                    "Keep one, and remove or rename the rest."
                )
            if found:
                return found[0]
        return None

    def column(self, *names: str) -> Column:
        """As `find`, but the column must be there."""
        if column := self.find(*names):
            return column
        has = "The file has no header row. Add one that names the columns."
        if self.has_header:
            shown = ", ".join(quoted(column.name) for column in self.columns[:20])
            has = f"The header has {shown}. Add the column or rename one."
        wanted = " or ".join(map(quoted, names))
        raise DataError(f"{self.source}: no column is named {wanted}. {has}")

    def parts(self) -> dict[str, "Table"]:
        """A table for each label, with the unlabelled columns in each. Empty if none has one."""
        labelled: dict[str, list[Column]] = {}
        for column in self.columns:
            labelled.setdefault(column.label, []).append(column)
        shared = labelled.pop("", [])
        return {label: replace(self, columns=shared + own) for label, own in labelled.items()}

    def only(self, rows: Sequence[int]) -> "Table":
        """The table with just these rows, of which there is at least one."""
        packed = ["\0".join(map(c.texts().__getitem__, rows)) for c in self.columns]
        lines = [self.lines[row] for row in rows]
        file = replace(self.columns[0]._file, lines=lines, packed=packed)
        pairs = zip(self.columns, packed, strict=True)
        columns = [Column(c.name, c.label, file, cells) for c, cells in pairs]
        return replace(self, columns=columns, lines=lines)

    def error(self, row: int, problem: str) -> DataError:
        return DataError(f"{self.source}: line {self.lines[row]}: {problem}")


def read_table(
    path: str | os.PathLike[str],
    *,
    expect: Iterable[str] = (),
    decimal: Mark | None = None,
    decimal_option: str = "",
    max_bytes: int = MAX_BYTES,
    max_rows: int = MAX_ROWS,
) -> Table:
    """Read a file. `decimal` forces the decimal mark; errors name it as `decimal_option`."""
    source = os.fspath(path)
    text = _table_text(Path(path), source, max_bytes)
    # Twice the limit leaves room for a blank line after each row.
    too_long = DataError(f"{source}: more rows than the limit of {max_rows:,}. Split the file.")
    if text.count("\n") > 2 * max_rows + 1000:
        raise too_long
    layout = find_layout(text, source, frozenset(map(name_key, expect)))
    lines = array("I")
    chunks: list[list[str]] = [[] for _ in range(layout.width)]
    rows = layout.data()
    while batch := list(islice(rows, _CHUNK_ROWS)):
        numbers, cells = zip(*batch, strict=True)
        lines.extend(numbers)
        if len(lines) > max_rows:
            raise too_long
        for chunk, column in zip(chunks, zip(*cells, strict=True), strict=True):
            chunk.append("\0".join(column))
    if not lines:
        raise DataError(f"{source}: the file has no rows of data.")
    packed = ["\0".join(chunk) for chunk in chunks]
    file = _File(source, lines, packed, layout.separator, decimal, decimal_option)
    blank = [""] * layout.width
    columns = [
        Column(name, label, file, cells)
        for name, label, cells in zip(layout.names or blank, layout.labels, packed, strict=True)
        if name or cells.strip("\0 ")
    ]
    return Table(source, columns, bool(layout.names), lines, layout.skipped)


def table_of(source: str, names: Sequence[str], rows: Sequence[Row]) -> Table:
    """A table of rows that came in another form, each with its line. Decimals have a point."""
    if not rows:
        raise DataError(f"{source}: the file has no rows of data.")
    lines, cells = zip(*rows, strict=True)
    packed = ["\0".join(c.replace("\0", "") for c in column) for column in zip(*cells, strict=True)]
    file = _File(source, lines, packed, ",", "point", "")
    columns = [Column(name, "", file, own) for name, own in zip(names, packed, strict=True)]
    return Table(source, columns, True, lines, [])


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Rows as CSV with `\\n` line ends. Text that a spreadsheet would run gets a leading `'`."""
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(map(_as_text, row) for row in rows)
    return out.getvalue()


def _as_text(value: object) -> str:
    text = "" if value is None else re.sub(r"\r\n?", "\n", str(value))
    text = re.sub(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", lambda char: ascii(char[0])[1:-1], text)
    if _PLAIN_NUMBER.fullmatch(text):
        return text
    # A spreadsheet may start a new cell after a semicolon or a tab, too.
    return re.sub(r'(^|[;\t\n])(?=[ "]*[-=+@])', r"\1'", text)


def _table_text(path: Path, source: str, max_bytes: int) -> str:
    data = unpack(read_bytes(path, max_bytes=max_bytes), source, max_bytes)
    for magic, what in _BINARY.items():
        if data.startswith(magic):
            raise DataError(f"{source}: this is {what}.")
    text = decode_text(data)
    if "\0" in text:
        raise DataError(f"{source}: this is not a text file. Save the table as CSV.")
    if other := _NOT_A_TABLE.match(text[:200]):
        kind = "a web page or XML" if other[1] else "JSON"
        raise DataError(f"{source}: this is {kind}, not a table. Save the table as CSV.")
    return text


def _first_cells(packed: str) -> list[str]:
    cells = packed[:4000].split("\0")
    return [cell.strip() for cell in (cells if len(packed) <= 4000 else cells[:-1])]


def _proven_marks(cells: list[str]) -> Iterator[Mark]:
    for cell in cells:
        if (number := split_number(cell)) and (mark := number.proven_mark()):
            yield mark


def _read_times(cells: list[str], order: Order) -> list[datetime]:
    """The times up to the first cell that is none."""
    times = []
    for cell in cells:
        if (time := parse_time(cell, order)) is None:
            break
        times.append(time)
    return times


def _fix(option: str, otherwise: str) -> str:
    return f"Say which with {option}, or {otherwise}." if option else f"To settle it, {otherwise}."
