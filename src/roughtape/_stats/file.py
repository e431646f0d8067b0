"""A user's file of returns or equity. What the file leaves in doubt, an option must settle."""

import math
import os
import re
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from roughtape._core.errors import DataError
from roughtape._core.text import counted
from roughtape._stats import calendar, columns, deposits
from roughtape._stats.columns import SAYS_EQUITY, SAYS_RETURNS, Numbers, title, words
from roughtape._stats.series import Floats, is_running_total, is_usable
from roughtape._tables.cells import Mark, is_missing
from roughtape._tables.table import Column, Table, read_table

_UNITS = {"fraction": 1.0, "percent": 0.01, "bps": 0.0001}
_UNIT_WORDS = {"fraction": "fractions (0.01 is 1%)", "percent": "percent", "bps": "basis points"}
# A standard deviation above this is seldom of fractions, and one above the next not of percent.
_MAX_FRACTION_SPREAD, _MAX_PERCENT_SPREAD = 0.12, 30.0
# A three-for-two split, on a day when the price also moves a little.
_SPLIT_RATIO = 1.45


@dataclass(frozen=True, kw_only=True)
class Choices:
    """The options of `roughtape score`. None leaves the matter to the file."""

    column: str | None = None
    kind: str | None = None
    unit: str | None = None
    order: str | None = None
    periods_per_year: float | None = None
    deposits: str | None = None
    day_first: bool | None = None
    decimal: Mark | None = None
    candidates: bool = False


class Reading(NamedTuple):
    """What else the file could mean. A series is eligible only if it would be then, too."""

    doubt: str
    returns: list[float]
    periods_per_year: float


@dataclass(kw_only=True)
class Series:
    returns: list[float] = field(default_factory=list)
    # Every column of numbers, the chosen one included, if they were asked for.
    candidates: list[list[float]] | None = None
    kind: str = ""
    # An account's value, of which nobody has said whether money was paid in.
    is_balance: bool = False
    periods_per_year: float = calendar.TRADING_DAYS
    # How the file was read, in sentences, so that a wrong guess is seen.
    notes: list[str] = field(default_factory=list)
    # What was assumed with no evidence, or looks wrong.
    warnings: list[str] = field(default_factory=list)
    other_readings: list[Reading] = field(default_factory=list)


def read_series(path: str | os.PathLike[str], choices: Choices) -> Series:
    names = (*calendar.TIME_NAMES, *columns.RETURNS, *columns.EQUITY, choices.column or "")
    table = read_table(
        path, expect=filter(None, names), decimal=choices.decimal, decimal_option="--decimal"
    )
    with np.errstate(all="ignore"):
        return _Reader(table, choices).read()


class _Reader:
    def __init__(self, table: Table, choices: Choices) -> None:
        self._table = table
        self._choices = choices
        self._series = Series()
        self._times = calendar.time_columns(table)
        self._unread = None if self._times else calendar.unread_dates(table)
        self._when: list[datetime] = []
        self._paid = None
        if choices.deposits is not None:
            self._paid = columns.named(table, choices.deposits, "--deposits")

    def read(self) -> Series:
        table, choices, series = self._table, self._choices, self._series
        aside = [*self._times, self._unread, self._paid]
        found = [c for c in table.columns if c not in aside and columns.holds_numbers(c)]
        counter = found[0] if len(found) > 1 and _counts_rows(found[0]) else None
        found = [one for one in found if one is not counter]
        found = [one for one in found if not all(map(is_missing, one.texts()))] or found
        if choices.column is None:
            column = columns.likeliest(table, found)
        else:
            column = columns.named(table, choices.column, "--column")
        rows = self._oldest_first(column, counter)
        numbers = Numbers(table, found, rows)
        column = self._vouched(column, numbers, rows)
        series.returns, kept = self._returns(column, rows, series)
        self._annualise(kept)
        series.is_balance = series.kind == "equity" and not (
            self._paid or choices.kind or columns.SAYS_PRICE.search(words(column))
        )
        if series.kind == "equity" and len(series.returns) > 2:
            self._doubt_equity(numbers, column, counter)
        if choices.candidates:
            series.candidates = [self._returns(one, rows, Series())[0] for one in found]
            series.notes.append(f"The candidates are its {len(found)} columns of numbers.")
        elif choices.column is None and (others := numbers.beside(column)):
            series.notes.insert(1, f"Not read: {columns.titles(table, others)} (see --column).")
        return series

    def _oldest_first(self, column: Column, counter: Column | None) -> list[int]:
        table, choices = self._table, self._choices
        rows = list(range(len(table)))
        self._read_dates()
        if choices.order or not self._when:
            falling = counter is not None and calendar.row_numbers(counter) < 0
            order = choices.order or ("newest-first" if falling else "oldest-first")
            taken = f"Rows are taken {order.replace('-', ' ')}"
            if choices.order:
                self._series.notes.append(f"{taken}, as --order says.")
            else:
                self._series.warnings.append(f"{taken}, as no dates were read (see --order).")
            return rows if order == "oldest-first" else rows[::-1]
        when, cells = self._when, column.texts()
        # A row for each holding, and one for the total, which alone has the equity.
        filled = {when[row] for row in rows if not is_missing(cells[row])}
        rows = [row for row in rows if not is_missing(cells[row]) or when[row] not in filled]
        rows.sort(key=when.__getitem__)
        for before, after in pairwise(rows):
            if when[before] == when[after] and when[after] in filled:
                raise self._times[0].error(
                    after,
                    f"is on line {table.lines[before]} too. Keep one row for each time, or take "
                    "the rows as they stand with --order.",
                )
        return rows

    def _read_dates(self) -> None:
        choices, dates = self._choices, next(iter(self._times), self._unread)
        if dates is None:
            return
        try:
            when = dates.times(
                day_first=choices.day_first,
                option="--day-first or --month-first",
                clock=None if ":" in dates.texts()[0] else calendar.clock_column(self._table),
            )
        except DataError as error:
            if choices.periods_per_year is not None and (choices.order or self._unread):
                return
            raise DataError(
                f"{error} Or do without the dates: give --periods-per-year and --order."
            ) from None
        self._times, self._unread, self._when = [dates], None, when

    def _vouched(self, column: Column, numbers: Numbers, rows: list[int]) -> Column:
        """The column to score, once the other columns have had their say."""
        choices = self._choices
        if choices.column is None and choices.kind in (None, "equity"):
            column = numbers.equity_summed_by(column) or column
        behind = numbers.levels_behind(column)
        levels = [one for one in behind if not columns.SAYS_SUMMED.search(words(one))]
        if choices.column is None and levels:
            known = np.flatnonzero(np.isfinite(numbers.values(column)))
            # FinRL starts each window's returns afresh, with a blank.
            if self._paid or known[-1] - known[0] >= len(known):
                column = levels[0]
        if self._paid is None and not choices.candidates:
            for equity in levels or [column]:
                self._refuse_deposits(numbers, equity, bool(levels), rows)
        if choices.column is None and not choices.candidates:
            numbers.refuse_rivals(column)
        return column

    def _refuse_deposits(
        self, numbers: Numbers, equity: Column, is_level: bool, rows: list[int]
    ) -> None:
        if len(numbers.columns) < 2:
            return
        if not is_level and self._values(equity, rows, Series())[2] != "equity":
            return
        proven, listed = (
            deposits.proven_flows(numbers, equity),
            deposits.listed_flows(numbers, equity),
        )
        if (flows := proven or listed) is None:
            return
        name = title(self._table, flows)
        # A price has no deposits in it, and returns that follow a fund's unit price have none.
        if columns.SAYS_PRICE.search(words(equity)) or self._choices.kind == "returns":
            if not proven:
                return
        elif not proven and self._choices.kind == "equity":
            self._series.warnings.append(f"The money in column {name} is taken to be left out.")
            return
        left_out = "" if proven else " If equity leaves it out already, say --as equity."
        raise DataError(
            f"{self._table.source}: the money in column {name} would count as profit or loss. "
            f"If it was paid in or out, take it off with --deposits {name}.{left_out}"
            + " If not, remove the column."
            * bool(proven)
        )

    def _values(
        self, column: Column, rows: list[int], series: Series
    ) -> tuple[Floats, list[int], str]:
        """A column's values, their rows, and what they are."""
        cells = column.floats(percent=True, allow_missing=True)
        present = [place for place, row in enumerate(rows) if cells[row] is not None]
        if not present:
            raise DataError(f"{self._where(column)} has no values.")
        kept = [rows[place] for place in present]
        values = np.array([cells[row] for row in kept])
        if not is_usable(values):
            raise column.error(kept[int(abs(values).argmax())], "is too large.")
        holes = [row for row in rows[present[0] : present[-1]] if cells[row] is None]
        missing = "is a missing value. Fill it in or remove the row."
        if holes and not self._when:
            raise column.error(holes[0], missing)
        kind = self._choices.kind or _kind(column, values, self._where(column))
        # Dated equity loses nothing by a blank. A blank among returns may hide any loss.
        if holes and kind != "equity":
            raise column.error(holes[0], missing)
        if len(kept) < len(self._table):
            series.notes.append(f"Rows with no value are left out: {len(self._table) - len(kept)}.")
        return values, kept, kind

    def _returns(
        self, column: Column, rows: list[int], series: Series
    ) -> tuple[list[float], list[int]]:
        values, kept, kind = self._values(column, rows, series)
        series.kind = kind
        read_as = f"Column {title(self._table, column)} is read as {kind.replace('-', ' ')}"
        if kind == "equity":
            if self._unread and not self._choices.order:
                raise self._unread.error(0, "is not a date. Say which way time runs with --order.")
            series.notes.insert(0, f"{read_as}.")
            paid = self._paid_in(values, rows, kept, series)
            return _changes(values, paid, column, kept, series), kept
        if self._paid:
            raise DataError(f"{read_as}, and --deposits needs equity. Name it with --column.")
        if column.has_percent_signs:
            unit = "percent"
        else:
            unit = self._choices.unit or _unit(column, values, self._where(column))
            values = values * _UNITS[unit]
        series.notes.insert(0, f"{read_as}, in {_UNIT_WORDS[unit]}.")
        if kind == "cumulative-returns":
            return _changes(1 + values, np.zeros(len(kept) - 1), column, kept, series), kept
        if is_running_total([values]):
            series.warnings.append(
                "Each value is close to the last, as in a running total. If it is one, see --as."
            )
        if kind == "log-returns":
            return [math.expm1(min(value, 700)) for value in values.tolist()], kept
        return list(values.tolist()), kept

    def _paid_in(self, levels: Floats, rows: list[int], kept: list[int], series: Series) -> Floats:
        if self._paid is None:
            return np.zeros(len(kept) - 1)
        cells = np.array(self._paid.floats(allow_missing=True), dtype=float)
        if stray := [row for row in set(rows) - set(kept) if np.nan_to_num(cells[row])]:
            raise self._paid.error(min(stray), "is on a row with no equity. Fill that in.")
        paid, summed = deposits.paid_in(cells[kept], levels)
        series.notes.append(
            f"Deposits of {paid.sum():,.2f} are taken off: column {title(self._table, self._paid)} "
            f"is read as {'their running total' if summed else 'the amount of each'}."
        )
        return paid

    def _annualise(self, kept: list[int]) -> None:
        """Settle the periods in a year, and list the other readings."""
        series, choices = self._series, self._choices
        when = sorted(self._when[row] for row in kept) if self._when else []
        if when:
            series.notes.append(f"Dates run from {when[0].date()} to {when[-1].date()}.")
            series.periods_per_year = calendar.periods_per_year(when)
        if choices.periods_per_year is not None:
            series.periods_per_year = choices.periods_per_year
        elif len(set(when)) < 2:
            series.warnings.append(
                "With no dates, a year is taken to have 252 rows (see --periods-per-year)."
            )
            # The slowest usual pace at which the rows fit in a century.
            for periods, pace in ((52, "weekly"), (12, "monthly")):
                if len(kept) <= 100 * periods:
                    doubt = f"it fails if the rows are {pace}: give --periods-per-year"
                    series.other_readings = [Reading(doubt, series.returns, periods)]
        tomorrow = date.today() + timedelta(days=1)
        if not choices.order and (ahead := sum(time.date() > tomorrow for time in when)):
            series.warnings.append(f"The future holds {counted(ahead, 'row')} of {len(when):,}.")
            if ahead < len(when):
                doubt = "it fails without the future rows: remove them, or take them with --order"
                self._doubt(doubt, series.returns[:-ahead])

    def _doubt_equity(self, numbers: Numbers, column: Column, counter: Column | None) -> None:
        """A curve that is read backwards, or that rises by deposits, turns a loss into a gain."""
        table, series, choices = self._table, self._series, self._choices
        for other in table.columns if not (self._when or choices.order) else ():
            steps = other is counter and "ago" not in words(other)
            text = other not in numbers.columns and other not in (counter, self._paid)
            if other is not column and not steps and (text or calendar.runs_one_way(other)):
                self._doubt(f"column {title(table, other)} may order the rows: give --order", [])
                break
        if choices.kind is None:
            if not self._paid and (flows := deposits.suspect_flows(numbers, column)):
                doubt = f"column {title(table, flows)} suggests that the gain was paid in"
                self._doubt(f"{doubt}: give --deposits, or --as equity if it was not", [])
            returns = np.array(series.returns)
            if (jumps := deposits.jumps(returns)).any():
                doubt = (
                    f"it fails without {counted(int(jumps.sum()), 'jump')}, as deposits or "
                    "splits make: give --deposits, or --as equity if they are real"
                )
                self._doubt(doubt, returns[~jumps].tolist())

    def _doubt(self, doubt: str, returns: list[float]) -> None:
        self._series.other_readings.append(Reading(doubt, returns, self._series.periods_per_year))

    def _where(self, column: Column) -> str:
        return f"{self._table.source}: column {title(self._table, column)}"


def _counts_rows(column: Column) -> bool:
    return bool(calendar.row_numbers(column)) and not SAYS_EQUITY.search(words(column))


def _changes(
    levels: Floats, paid: Floats, column: Column, rows: list[int], series: Series
) -> list[float]:
    if levels[0] <= 0:
        raise column.error(
            rows[0], "cannot be starting equity. If these are profits, add the starting capital."
        )
    if len(ruined := np.flatnonzero(levels[:-1] <= 0)):
        levels, paid = levels[: ruined[0] + 1], paid[: ruined[0]]
        series.notes.append(f"Equity was gone after {ruined[0]} periods, so the series ends there.")
    growth = (levels[1:] - paid) / levels[:-1]
    odd = np.flatnonzero((growth > _SPLIT_RATIO) | ((growth > 0) & (growth < 1 / _SPLIT_RATIO)))
    if len(odd):
        series.warnings.append(
            f"It goes from {levels[odd[0]]:g} to {levels[odd[0] + 1]:g} in one row. If that is a "
            "split, a deposit or a withdrawal, every figure is wrong."
        )
    return list((growth - 1).tolist())


def _kind(column: Column, values: Floats, where: str) -> str:
    name = words(column)
    relative = column.has_percent_signs or SAYS_RETURNS.search(name)
    if columns.SAYS_MONEY.search(name) and not relative:
        raise DataError(
            f"{where} seems to hold profits in money, which give no returns without the capital. "
            "Give equity, or say what it holds with --as."
        )
    if not columns.SAYS_SUMMED.search(name):
        if SAYS_RETURNS.search(name):
            return "log-returns" if re.search(r"\b(log|ln\b)", name) else "returns"
        if SAYS_EQUITY.search(name) and not relative:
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
    name = words(column)
    if re.search(r"\bbps?\b", name):
        return "bps"
    if "%" in name:
        return "percent"
    spread, typical = values.std(), abs(np.median(values))
    small = spread <= _MAX_FRACTION_SPREAD and typical <= _MAX_FRACTION_SPREAD
    # pandas calls fractions `pct_change`, so the word counts only where the values agree.
    if re.search(r"\bpct\b|percent", name) and not small:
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
