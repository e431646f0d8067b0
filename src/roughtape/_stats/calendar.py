"""The time order of a table's rows, and how many periods its dates put in a year."""

import re
import statistics
from collections import Counter
from datetime import date, datetime
from itertools import pairwise

from roughtape._stats.columns import is_own, words
from roughtape._tables.cells import is_missing, is_number, name_key
from roughtape._tables.table import Column, Table

TIME_NAMES = ("date", "datetime", "timestamp", "time", "day", "week", "month", "period", "t")
TRADING_DAYS = 252.0

_USUAL_PERIODS = (52, 26, 12, 4, 2, 1)
_SAYS_DATE = re.compile(
    r"date|datum|fecha|^data$|^as ?of|timestamp|monat|mois|^mes$"
    r"|^(?:year|yr|quarter|qtr|month|week)"
)


def time_columns(table: Table) -> list[Column]:
    """The columns of dates and times. A column of plain numbers needs a name or a place for it."""
    found = []
    for column in table.columns if len(table.columns) > 1 else ():
        key = name_key(column.name)
        named = key in TIME_NAMES or key.endswith(("date", "time", "timestamp", "month"))
        first = column.texts()[0]
        stamp = not key and column is table.columns[0] and re.fullmatch(r"-?\d{6,}", first)
        if column.holds_times() and (named or stamp or not is_number(first)):
            found.append(column)
    # Under any name, whole numbers that all read as times, and run one way, are times.
    others = table.columns if len(table.columns) > 1 and not found else ()
    return (
        found
        or [c for c in others if not is_own(words(c)) and runs_one_way(c) and c.holds_times()][:1]
    )


def runs_one_way(column: Column) -> bool:
    cells = column.texts()
    if len(cells) < 10 or not all(cell.isdecimal() and len(cell) < 20 for cell in cells):
        return False
    steps = [int(after) - int(before) for before, after in pairwise(cells)]
    return min(steps) > 0 or max(steps) < 0


def unread_dates(table: Table) -> Column | None:
    """In a table with no column of times, one that seems to date the rows all the same."""
    for column in table.columns if len(table.columns) > 1 else ():
        key = name_key(column.name)
        cells = [cell for cell in column.texts()[:1000] if not is_missing(cell)]
        labels = [cell for cell in cells if not is_number(cell) and re.search(r"\d", cell)]
        years = sum(bool(re.fullmatch(r"(?:19|20)\d\d(?:\.\d\d?)?", cell)) for cell in cells)
        dated = _SAYS_DATE.search(key) and not re.search(r"ly|ret|todate|update", key)
        first = column is table.columns[0] and not key and years == len(cells)
        if cells and (dated or first or (2 * len(labels) > len(cells) and len(set(labels)) > 9)):
            return column
    return None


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
    """Of rising times, by their own calendar: a year has 365 days if weekends are traded."""
    rows = Counter(time.date() for time in times)
    if len(rows) == len(times):
        return _dates_per_year(list(rows))
    counts = list(rows.values())
    # The first and last days may be cut short.
    return round(_dates_per_year(list(rows)) * statistics.fmean(counts[1:-1] or counts))


def _dates_per_year(dates: list[date]) -> float:
    gaps = [abs(after - before).days for before, after in pairwise(dates)]
    if not gaps:
        return TRADING_DAYS
    weekdays = Counter(day.weekday() for day in dates)
    traded = {day for day, count in weekdays.items() if 2 * count >= max(weekdays.values())}
    days = 365.0 if traded >= {5, 6} else 313.0 if len(traded) == 6 else TRADING_DAYS
    measured = 365.25 / statistics.fmean(gaps)
    if measured > 0.85 * days or (len(gaps) < 30 and statistics.median(gaps) == 1):
        return days
    usual = (count for count in _USUAL_PERIODS if abs(measured / count - 1) < 0.15)
    return next(usual, float(f"{measured:.3g}"))
