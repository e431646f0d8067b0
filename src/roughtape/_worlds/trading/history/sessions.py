"""One symbol's rows in a user's price files, sorted into New York's trading sessions."""

import warnings
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from roughtape._core.errors import DataError
from roughtape._tables.price_layouts import Series
from roughtape._worlds.trading.calendar import Calendar
from roughtape._worlds.trading.holidays import is_trading_date
from roughtape._worlds.trading.spec.prices import session_minutes

FIRST_DATE, LAST_DATE = date(1987, 1, 1), date(2099, 12, 31)

_MINUTE = timedelta(minutes=1)


class Quote(NamedTuple):
    """A bar in dollars. What the file does not give is 0."""

    open: float
    high: float
    low: float
    close: float
    volume: float


# A session's bars, each with the minutes from the open at which it begins and ends.
Session = list[tuple[int, int, Quote]]


def sessions_of(symbol: str, parts: list[Series], place: str) -> dict[date, Session]:
    """Oldest first. Rows from when the market is closed are left out, and so become gaps."""
    if len({moment.tzinfo is None for part in parts for moment, *_ in part.bars[:1]}) > 1:
        raise DataError(f"{place}: some files give a time zone and some do not. Write all alike.")
    quotes: dict[datetime, Quote] = {}
    for part in parts:
        for (moment, close, row), quote in zip(part.bars, _quotes(part), strict=True):
            if not 1e-12 <= close <= 1e12:
                raise part.column.error(row, "is not a price above 0. Fix or remove the row.")
            if not FIRST_DATE <= moment.date() <= LAST_DATE:
                continue
            if (first := quotes.setdefault(moment, quote).close) != close:
                raise part.column.error(
                    row,
                    f"is a second close of {symbol} for {moment}, after {first:g}. "
                    'Remove one, or tell symbols apart with a "Symbol" column.',
                )
    quotes = dict(sorted(quotes.items()))
    days = {moment.date(): quote for moment, quote in quotes.items()}
    if len(days) == len(quotes):
        found = {d: [(0, session_minutes(d), q)] for d, q in days.items() if is_trading_date(d)}
    else:
        found = _intraday(quotes, place)
    if not found:
        raise DataError(
            f"{place}: {symbol} has no price from 9:30 to 16:00 in New York on a US trading day "
            f"since {FIRST_DATE.year}. Times with no zone are taken for New York's."
        )
    return found


def merged(quotes: list[Quote]) -> Quote:
    """Bars that follow one another, as one."""
    prices = [price for quote in quotes for price in quote[:4] if price]
    volume = sum(quote.volume for quote in quotes)
    opening = quotes[0].open or quotes[0].close
    return Quote(opening, max(prices), min(prices), quotes[-1].close, volume)


def _quotes(series: Series) -> Iterator[Quote]:
    """An adjusted close adjusts the open, high and low with it."""
    columns = {name: c.floats(allow_missing=True) for name, c in series.beside().items()}
    nothing: list[float | None] = [None] * len(series.table)
    opens, highs, lows, closes, volumes = (columns.get(name, nothing) for name in Quote._fields)
    for _, close, row in series.bars:
        scale = close / (closes[row] or close or 1)
        opening, high, low = (max(0, (cells[row] or 0) * scale) for cells in (opens, highs, lows))
        yield Quote(opening, high, low, close, max(0, volumes[row] or 0))


def _intraday(quotes: dict[datetime, Quote], place: str) -> dict[date, Session]:
    moments = list(quotes)
    steps = Counter(after - before for before, after in pairwise(moments))
    length = max(1, steps.most_common(1)[0][0] // _MINUTE)
    clocks = {moment.time() for moment in moments}
    if moments[0].tzinfo is None and min(clocks) >= time(13) and max(clocks) > time(17):
        warnings.warn(f"{place}: its times have no zone, and were taken for UTC.", stacklevel=2)
        moments = [moment.replace(tzinfo=UTC) for moment in moments]
    placed = [_place(moment) for moment in moments]
    # Most files date a bar by its start. One with a bar at the close and none at the open does not.
    by_end = all(minute != 0 for _, minute in placed) and any(
        minute == session_minutes(day) for day, minute in placed
    )
    found: dict[date, Session] = {}
    for (day, minute), quote in zip(placed, quotes.values(), strict=True):
        if _opening(day) is None:
            continue
        begins = minute - length * by_end
        first, last = max(0, begins), min(session_minutes(day), begins + length)
        if first >= last:
            continue
        session = found.setdefault(day, [])
        if session and first < session[-1][1]:
            earlier, reached, before = session[-1]
            if last <= reached:
                session[-1] = earlier, reached, merged([before, quote])
                continue
            first = reached
        session.append((first, last, quote))
    return found


def _place(moment: datetime) -> tuple[date, int]:
    """A time's date in New York, and its minutes after that day's open."""
    day = (moment.astimezone(UTC) - timedelta(hours=5)).date() if moment.tzinfo else moment.date()
    if (opening := _opening(day)) is None:
        return day, -1
    return day, (moment - (opening if moment.tzinfo else opening.replace(tzinfo=None))) // _MINUTE


@cache
def _opening(day: date) -> datetime | None:
    return Calendar(day, 1).local(0) if is_trading_date(day) else None
