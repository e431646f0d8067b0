"""A user's file of returns or equity. What the file leaves in doubt, an option must settle."""

import math
import os
import re
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from roughtape._core.errors import DataError, suggest
from roughtape._core.text import listed
from roughtape._stats import calendar
from roughtape._stats.series import Floats, is_running_total, is_usable
from roughtape._tables.cells import Mark, is_missing, is_number, name_key
from roughtape._tables.layout import quoted
from roughtape._tables.table import Column, Table, read_table

# Best first. Returns come before equity, which deposits and withdrawals also move.
_RETURNS = ("return", "returns", "ret", "r", "daily return", "daily returns", "net return")
_EQUITY = (
    *("equity", "nav", "portfolio value", "account value", "net liquidation", "total value"),
    *("balance", "value", "adj close", "adjusted close", "close", "close/last", "price"),
)
_SAYS_RETURNS = re.compile(r"return|\bret\b|\brets\b|\bchange\b|\bchg\b|^r$|%|\bpct\b|percent")
_SAYS_EQUITY = re.compile(
    r"equity|\bnav\b|balance|portfolio value|account value|close|price|wealth"
)
_SAYS_MONEY = re.compile(r"\bpnl\b|\bp l\b|\bpl\b|profit")
_SAYS_SUMMED = re.compile(r"\bcum|\bytd\b")
_SAYS_OTHER = re.compile(r"bench|drawdown|volume|\bdd\b")
_SAYS_OWN = re.compile(r"strat|portfolio|\b(?:algo|model|agent|bot|fund|account|my|mine)\b")
_SAYS_FLOW = re.compile(r"deposit|withdraw|contribution|flows?\b|transfer")
_MAX_NAMED = 14
_UNITS = {"fraction": 1.0, "percent": 0.01, "bps": 0.0001}
_UNIT_WORDS = {"fraction": "fractions (0.01 is 1%)", "percent": "percent", "bps": "basis points"}
# A standard deviation above this is seldom of fractions, and one above the next not of percent.
_MAX_FRACTION_SPREAD, _MAX_PERCENT_SPREAD = 0.12, 30.0


@dataclass(frozen=True, kw_only=True)
class Choices:
    """The options of `roughtape score`. None leaves the matter to the file."""

    column: str | None = None
    kind: str | None = None
    unit: str | None = None
    order: str | None = None
    day_first: bool | None = None
    decimal: Mark | None = None
    candidates: bool = False


@dataclass(kw_only=True)
class Series:
    returns: list[float] = field(default_factory=list)
    # Every column of numbers, the chosen one included, if they were asked for.
    candidates: list[list[float]] | None = None
    periods_per_year: float = calendar.TRADING_DAYS
    # How the file was read, in sentences, so that a wrong guess is seen.
    notes: list[str] = field(default_factory=list)


def read_series(path: str | os.PathLike[str], choices: Choices) -> Series:
    expect = (*calendar.TIME_NAMES, *_RETURNS, *_EQUITY, *filter(None, [choices.column]))
    table = read_table(path, expect=expect, decimal=choices.decimal, decimal_option="--decimal")
    series = Series()
    times = calendar.time_columns(table)
    numbers = [one for one in table.columns if one not in times and _holds_numbers(one)]
    counter = numbers[0] if len(numbers) > 1 and _counts_rows(numbers[0]) else None
    numbers = [one for one in numbers if one is not counter]
    column = _choose(table, numbers, choices.column)
    rows = _oldest_first(table, times, counter, choices, series)
    series.returns = _returns(table, column, rows, choices, series.notes)
    others = [one for one in numbers if one is not column]
    if others and choices.column is None and not choices.candidates:
        series.notes.insert(1, f"Not read: {_titles(table, others)} (see --column).")
    if choices.candidates:
        series.candidates = [_returns(table, one, rows, choices, []) for one in numbers]
        series.notes.append(f"The candidates are its {len(numbers)} columns of numbers.")
    return series


def _words(column: Column) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]{2})", " ", column.name)
    return " ".join(re.findall(r"[^\W_]+|%", spaced.casefold()))


def _title(table: Table, column: Column) -> str:
    name = f"{column.name} {column.label}".strip()
    return quoted(name) if name else str(table.columns.index(column) + 1)


def _titles(table: Table, columns: list[Column]) -> str:
    more = [f"{len(columns) - _MAX_NAMED} more"] if len(columns) > _MAX_NAMED else []
    return listed([_title(table, one) for one in columns[:_MAX_NAMED]] + more)


def _holds_numbers(column: Column) -> bool:
    cells = [cell for cell in column.texts()[:1000] if not is_missing(cell)]
    return 2 * sum(map(is_number, cells)) > len(cells) or (not cells and bool(column.name))


def _counts_rows(column: Column) -> bool:
    return bool(calendar.row_numbers(column)) and not _SAYS_EQUITY.search(_words(column))


def _choose(table: Table, numbers: list[Column], wanted: str | None) -> Column:
    if wanted is not None:
        return _named(table, wanted)
    if not numbers:
        raise DataError(f"{table.source}: no column holds numbers. Give returns or equity.")
    own = [one for one in numbers if not _SAYS_OTHER.search(_words(one))]
    returns = [one for one in own if _SAYS_RETURNS.search(_words(one))]
    returns = [one for one in returns if not _SAYS_SUMMED.search(_words(one))]
    named = [[one for one in own if name_key(one.name) == name_key(name)] for name in _EQUITY]
    plain = [one for one in returns if name_key(one.name) in map(name_key, _RETURNS)]
    equity = [one for one in own if _SAYS_EQUITY.search(_words(one))]
    likely = next(filter(None, [plain, returns, *named, equity, own]), numbers)
    # Beside "Strategy", the column "SPY Return" is more likely a benchmark than the series.
    if not plain and not any(_SAYS_OWN.search(_words(one)) for one in likely):
        likely = [one for one in own if _SAYS_OWN.search(_words(one))] + likely
    if len(likely) > 1:
        raise DataError(
            f"{table.source}: {len(likely)} columns could be the series: {_titles(table, likely)}. "
            "Say which with --column."
        )
    return likely[0]


def _refuse_flows(table: Table, numbers: list[Column]) -> None:
    for column in numbers:
        if _SAYS_FLOW.search(_words(column)) and any(column.floats(allow_missing=True)):
            raise DataError(
                f"{table.source}: the money in column {_title(table, column)} would count as "
                "profit or loss. Give returns that leave it out or, if equity already does, "
                "say --as equity."
            )


def _named(table: Table, wanted: str) -> Column:
    found = [
        one
        for one in table.columns
        if name_key(wanted)
        in map(name_key, filter(None, (one.name + one.label, one.name, one.label)))
    ]
    if len(found) == 1:
        return found[0]
    if wanted.isdecimal() and len(wanted) < 9 and 1 <= int(wanted) <= len(table.columns):
        return table.columns[int(wanted) - 1]
    names = [f"{one.name} {one.label}".strip() for one in table.columns if one.name]
    raise DataError(
        f"{table.source}: no single column is named {quoted(wanted)}.{suggest(wanted, names)} "
        f"--column also takes a number, from 1 to {len(table.columns)}."
    )


def _oldest_first(
    table: Table, times: list[Column], counter: Column | None, choices: Choices, series: Series
) -> list[int]:
    rows = list(range(len(table)))
    if choices.order or not times:
        falling = counter is not None and calendar.row_numbers(counter) < 0
        order = choices.order or ("newest-first" if falling else "oldest-first")
        how = "as --order says" if choices.order else "as there are no dates (see --order)"
        series.notes.append(f"Rows are taken {order.replace('-', ' ')}, {how}.")
        return rows if order == "oldest-first" else rows[::-1]
    clock = calendar.clock_column(table)
    when = times[0].times(
        day_first=choices.day_first,
        option="--day-first or --month-first",
        clock=None if ":" in times[0].texts()[0] else clock,
    )
    rows.sort(key=when.__getitem__)
    for before, after in pairwise(rows):
        if when[before] == when[after]:
            raise times[0].error(
                after,
                f"is on line {table.lines[before]} too. Keep one row for each time, or take the "
                "rows as they stand with --order.",
            )
    series.periods_per_year = calendar.periods_per_year([when[row] for row in rows])
    series.notes.append(f"Dates run from {when[rows[0]].date()} to {when[rows[-1]].date()}.")
    weekends = sum(time.weekday() > 4 for time in when)
    if weekends > len(when) / 5 and series.periods_per_year >= calendar.TRADING_DAYS:
        series.notes.append("They include weekends, but a year is taken to have 252 days.")
    return rows


def _returns(
    table: Table, column: Column, rows: list[int], choices: Choices, notes: list[str]
) -> list[float]:
    cells = column.floats(percent=True, allow_missing=True)
    present = [place for place, row in enumerate(rows) if cells[row] is not None]
    where = f"{table.source}: column {_title(table, column)}"
    if not present:
        raise DataError(f"{where} has no values.")
    # A column of changes has no first value, and columns may end at different rows.
    kept = rows[present[0] : present[-1] + 1]
    for row in kept:
        if cells[row] is None:
            raise column.error(row, "is a missing value. Fill it in or remove the row.")
    if len(kept) < len(rows):
        notes.append(f"Rows with no value at either end are left out: {len(rows) - len(kept)}.")
    values = np.array([cells[row] for row in kept])
    if not is_usable(values):
        raise column.error(kept[int(abs(values).argmax())], "is too large.")
    kind = choices.kind or _kind(column, values, where)
    read_as = f"Column {_title(table, column)} is read as {kind.replace('-', ' ')}"
    if kind == "equity":
        if choices.kind is None:
            _refuse_flows(
                table, [one for one in table.columns if one is not column and _holds_numbers(one)]
            )
        notes.insert(0, f"{read_as}.")
        return _changes(values, column, kept, notes)
    if column.has_percent_signs:
        unit = "percent"
    else:
        unit = choices.unit or _unit(column, values, where)
        values = values * _UNITS[unit]
    notes.insert(0, f"{read_as}, in {_UNIT_WORDS[unit]}.")
    if kind == "cumulative-returns":
        return _changes(1 + values, column, kept, notes)
    if is_running_total([values]):
        notes.append(
            "Each value is close to the last, as in a running total. If it is one, see --as."
        )
    if kind == "log-returns":
        return [math.expm1(min(value, 700)) for value in values.tolist()]
    return list(values.tolist())


def _changes(levels: Floats, column: Column, rows: list[int], notes: list[str]) -> list[float]:
    if levels[0] <= 0:
        raise column.error(
            rows[0], "cannot be starting equity. If these are profits, add the starting capital."
        )
    if len(ruined := np.flatnonzero(levels[:-1] <= 0)):
        levels = levels[: ruined[0] + 1]
        notes.append(f"Equity was gone after {ruined[0]} periods, so the series ends there.")
    with np.errstate(over="ignore"):
        return list((levels[1:] / levels[:-1] - 1).tolist())


def _kind(column: Column, values: Floats, where: str) -> str:
    words = _words(column)
    relative = column.has_percent_signs or _SAYS_RETURNS.search(words)
    if _SAYS_MONEY.search(words) and not relative:
        raise DataError(
            f"{where} seems to hold profits in money, which give no returns without the capital. "
            "Give equity, or say what it holds with --as."
        )
    if not _SAYS_SUMMED.search(words):
        if _SAYS_RETURNS.search(words):
            return "log-returns" if re.search(r"\b(log|ln\b)", words) else "returns"
        if _SAYS_EQUITY.search(words) and not relative:
            return "equity"
        positive, typical = values.min() > 0, float(np.median(values))
        if not relative and (
            typical > 10 or (positive and typical > 0.3 and is_running_total([values]))
        ):
            return "equity"
        if not is_running_total([values]) and (relative or not positive or typical < 0.1):
            return "returns"
    raise DataError(
        f"{where} could hold equity, returns, or a running total of returns. "
        "Say which with --as equity, --as returns or --as cumulative-returns."
    )


def _unit(column: Column, values: Floats, where: str) -> str:
    words = _words(column)
    if re.search(r"\bbps?\b", words):
        return "bps"
    if "%" in words:
        return "percent"
    spread, typical = values.std(), abs(np.median(values))
    small = spread <= _MAX_FRACTION_SPREAD and typical <= _MAX_FRACTION_SPREAD
    # pandas calls fractions `pct_change`, so the word counts only where the values agree.
    if re.search(r"\bpct\b|percent", words) and not small:
        return "percent"
    if small:
        return "fraction"
    if values.min() < -1 and spread <= _MAX_PERCENT_SPREAD:
        return "percent"
    example = float(values[abs(values).argmax()])
    raise DataError(
        f"{where}: {example:g} could be {example:g}% or {100 * example:g}%. Say which with "
        "--unit percent or --unit fraction; or, if it is no return, use --as equity."
    )
