"""The time order of a table's rows, and how many periods its dates put in a year."""

import re
import statistics
from datetime import datetime
from itertools import pairwise

from roughtape._tables.cells import is_number, name_key
from roughtape._tables.table import Column, Table

TIME_NAMES = ("date", "datetime", "timestamp", "time", "day", "week", "month", "period", "t")
TRADING_DAYS = 252.0

_USUAL_PERIODS = (52, 26, 12, 4, 2, 1)


def time_columns(table: Table) -> list[Column]:
    """The columns of dates and times. A column of plain numbers needs a name or a place for it."""
    found = []
    for column in table.columns if len(table.columns) > 1 else ():
        key = name_key(column.name)
        named = key in TIME_NAMES or key.endswith(("date", "time", "timestamp"))
        first = column.texts()[0]
        stamp = not key and column is table.columns[0] and re.fullmatch(r"\d{8,}", first)
        if column.holds_times() and (named or stamp or not is_number(first)):
            found.append(column)
    return found


def clock_column(table: Table) -> Column | None:
    times = (c for c in table.columns if re.fullmatch(r"\d\d?:\d\d[:.\d APMapm]*", c.texts()[0]))
    return next(times, None)


def row_numbers(column: Column) -> int:
    """1 if the column counts its rows upwards, -1 if downwards, and otherwise 0."""
    cells = column.texts()
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 9 for cell in cells):
        return 0
    steps = {int(after) - int(before) for before, after in pairwise(cells)}
    return steps.pop() if steps in ({1}, {-1}) else 0


def periods_per_year(times: list[datetime]) -> float:
    """Of rising times. Daily rows count as trading days, which gives the stricter bar."""
    gaps = [(after - before).total_seconds() / 86_400 for before, after in pairwise(times)]
    if not gaps:
        return TRADING_DAYS
    if statistics.median(gaps) < 0.8:
        return round(TRADING_DAYS * len(times) / len({time.date() for time in times}))
    measured = 365.25 / statistics.fmean(gaps)
    if measured > 180:
        return TRADING_DAYS
    usual = (count for count in _USUAL_PERIODS if abs(measured / count - 1) < 0.15)
    return next(usual, float(f"{measured:.3g}"))
