"""The columns of a price file beside its closes, each as it was known at each bar."""

from collections.abc import Sequence
from datetime import datetime
from typing import TypeAlias

from roughtape._core.errors import DataError, suggest
from roughtape._core.text import shorten
from roughtape._tables.price_layouts import Series
from roughtape._tables.table import Column
from roughtape._worlds.bars.spec import PRICE_COLUMNS

# For each symbol and time, the series and the row that gave its close.
Places: TypeAlias = dict[str, dict[datetime, tuple[Series, int]]]
Values: TypeAlias = list[float | None]


def read_columns(
    names: Sequence[str], places: Places, times: Sequence[datetime]
) -> dict[str, list[Values]]:
    if any(name.casefold() == "close" for name in names):
        raise DataError('columns: the closes are always there, as "close". Name only the others.')
    tables = {}
    for name in names:
        by_symbol = [_latest(name, own) for own in places.values()]
        tables[name] = [[known[moment] for known in by_symbol] for moment in times]
    return tables


def _latest(name: str, places: dict[datetime, tuple[Series, int]]) -> dict[datetime, float | None]:
    """A blank takes the value before it, and never one from after it."""
    read: dict[int, Values] = {}
    known, last = {}, None
    for moment in sorted(places):
        series, row = places[moment]
        if id(series) not in read:
            read[id(series)] = _values(name, series)
        if (value := read[id(series)][row]) is not None:
            last = value
        known[moment] = last
    return known


def _values(name: str, series: Series) -> Values:
    fields, field = series.beside(), name.casefold()
    values: Values = list((fields.get(field) or _named(name, series)).floats(allow_missing=True))
    if field in PRICE_COLUMNS and "close" in fields:
        # An adjusted close adjusts its whole bar.
        traded = fields["close"].floats(allow_missing=True)
        for _, close, row in series.bars:
            value, unadjusted = values[row], traded[row]
            values[row] = value * (close / unadjusted) if value and unadjusted else None
    return values


def _named(name: str, series: Series) -> Column:
    """The symbol's own column, as in `AAPL.rsi`, or else one that all the symbols share."""
    table, symbol = series.table, series.symbol
    part = table.parts().get(series.column.label)
    found = part.find(name) if part else None
    found = found or table.find(f"{symbol} {name}", f"{name} {symbol}")
    if found := found or (None if part else table.find(name)):
        return found
    names = [column.name for column in (part or table).columns]
    raise DataError(
        f'{table.source}: {symbol} has no column "{shorten(name)}".{suggest(name, names)}'
    )
