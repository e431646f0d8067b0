"""An .xlsx workbook's one sheet of data, as the CSV that shows the same."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import datetime
from decimal import Decimal
from typing import Any
from zipfile import ZipFile

from roughtape._core.errors import DataError, MissingExtra, RoughtapeError
from roughtape._core.text import listed, shorten
from roughtape._tables.cells import split_number

_MAX_ROWS = 1 << 20
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3}\d+:[A-Z]{1,3}\d+)"')


def sheet_as_csv(archive: ZipFile, data: bytes, source: str, limit: int) -> bytes:
    """One line for each row, so that an error's line is the sheet's row."""
    try:
        from openpyxl import load_workbook
        from openpyxl.utils import range_boundaries
    except ImportError:
        feature = f"{source}: save the sheet as CSV. Reading a workbook"
        raise MissingExtra.of(feature, "excel") from None
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # They are about styles.
            closing(load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as book,
        ):
            if (sheet := _data_sheet(book, source)) is None:
                return b""
            grid = _grid(sheet, source, limit)
        # The mode that reads in little memory does not report merged cells.
        merged = _MERGED.finditer(archive.read(sheet._worksheet_path))
        _fill_merged(grid, (range_boundaries(found[1].decode()) for found in merged), limit)
    except RoughtapeError:
        raise
    except Exception as cause:  # openpyxl has no error type of its own for a damaged file.
        raise DataError(f"{source}: the workbook cannot be read: {shorten(str(cause))}.") from None
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(grid)
    return out.getvalue().encode()


def too_large(source: str, limit: int) -> DataError:
    return DataError(f"{source}: unpacked, it is larger than the limit of {limit / 2**20:g} MB.")


def _data_sheet(book: Any, source: str) -> Any:
    shown = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
    filled = [sheet for sheet in shown if any(map(any, _rows(sheet)))]
    if len(filled) > 1:  # A sheet with no number in it holds notes.
        filled = [sheet for sheet in filled if any(map(_has_number, _rows(sheet)))] or filled
    if len(filled) > 1:
        titles = shorten(listed([f'"{sheet.title}"' for sheet in filled]), 200)
        raise DataError(f"{source}: the sheets {titles} all hold data. Save one of them as CSV.")
    return filled[0] if filled else None


def _has_number(row: list[str]) -> bool:
    return any(map(split_number, row))


def _grid(sheet: Any, source: str, limit: int) -> list[list[str]]:
    rows, size, width = [], 0, 0
    for row in _rows(sheet):
        size += len(row) + sum(map(len, row))
        while row and not row[-1]:
            row.pop()
        rows.append(row)
        width = max(width, len(row))
        if max(size, 8 * width * len(rows)) > limit:
            raise too_large(source, limit)
    return [row + [""] * (width - len(row)) for row in rows]


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs state too small a size, which would hide rows.
    for number, row in enumerate(sheet.iter_rows()):
        if number == _MAX_ROWS:
            raise ValueError("a sheet has more rows than a workbook can")
        yield [_cell_text(cell) for cell in row]


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if type(value) in (int, float):
        # The 15 digits that a spreadsheet shows, and a % sign where it shows one.
        number = Decimal(f"{value:.15g}")
        return f"{number.scaleb(2):f}%" if cell.number_format.endswith("%") else f"{number:f}"
    return "" if value is None else " ".join(str(value).split())


def _fill_merged(grid: list[list[str]], ranges: Iterable[tuple[int, ...]], limit: int) -> None:
    """Repeat a merged name or date in each of its cells, as pandas writes a two-level header.

    An amount would then count twice, and a title would pass for a header, so those stay single.
    """
    for left, top, right, bottom in ranges:
        if top > len(grid) or left > len(first := grid[top - 1]):
            continue
        text = first[left - 1]
        rows, span = grid[top - 1 : bottom], len(first[left - 1 : right])
        if (limit := limit - len(first) - len(rows) * (span + 1) * (len(text) + 1)) < 0:
            raise ValueError("too many cells are merged")
        if not split_number(text) and first.count("") < len(first) - 1:
            for row in rows:
                row[left - 1 : right] = [text] * span
