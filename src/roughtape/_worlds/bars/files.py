"""From a user's price files to one table: the bars at which every symbol has a close."""

import warnings
from collections.abc import Sequence
from datetime import UTC, datetime, time
from itertools import pairwise
from pathlib import Path

from roughtape._core.errors import DataError, ScenarioError
from roughtape._core.text import shorten
from roughtape._tables.price_files import find_series
from roughtape._tables.price_layouts import Series
from roughtape._tables.price_source import Source, looks_like_split
from roughtape._worlds.bars.columns import Places, read_columns
from roughtape._worlds.bars.spec import MAX_CLOSE, MAX_SYMBOLS, MIN_CLOSE, PriceTable

# Holidays differ between exchanges. Losing more bars than this share is worth a word.
_QUIET_LOSS = 0.1


def read_prices(source: Source, columns: Sequence[str] = (), *, beside: Path) -> PriceTable:
    place, found = find_series(source, beside, MAX_SYMBOLS)
    closes, places = _by_time(found, place)
    shared = sorted(set.intersection(*map(set, closes.values())))
    if len(shared) < 2:
        spans = "; ".join(_span(symbol, bars) for symbol, bars in list(closes.items())[:8])
        raise DataError(
            f"{place}: trading needs two bars at which every symbol has a close ({spans}). "
            "Give files that overlap, or pick some with symbols=[...]."
        )
    longest = max(map(len, closes.values()))
    if len(shared) < (1 - _QUIET_LOSS) * longest:
        shortest = min(closes, key=lambda symbol: len(closes[symbol]))
        warnings.warn(
            f"{place}: every symbol has a close at only {len(shared):,} of {longest:,} bars, so "
            f"only those are traded ({_span(shortest, closes[shortest])}).",
            stacklevel=2,
        )
    times = _between(shared, source, place)
    _warn_of_splits(closes, times, place)
    whole_days = all(moment.time() == time() for moment in times)
    return PriceTable(
        symbols=list(closes),
        times=[(moment.date() if whole_days else moment).isoformat() for moment in times],
        closes=[[bars[moment] for bars in closes.values()] for moment in times],
        columns=read_columns(columns, places, times),
    )


def _warn_of_splits(
    closes: dict[str, dict[datetime, float]], times: list[datetime], place: str
) -> None:
    for symbol, bars in closes.items():
        for before, after in pairwise(times):
            if looks_like_split(bars[before], bars[after]):
                warnings.warn(
                    f"{place}: {symbol} goes from {bars[before]:g} to {bars[after]:g} in one bar, "
                    f"on {after.date()}. If that is a split or a slip, it is traded as a real "
                    "move: use adjusted closes.",
                    stacklevel=3,
                )
                return


def check_prices(prices: PriceTable, source: str) -> None:
    """Check a table that was written into a scenario."""
    width = len(prices.symbols)
    try:
        ordered = all(a < b for a, b in pairwise(map(datetime.fromisoformat, prices.times)))
    except (ValueError, TypeError):
        ordered = False
    if not ordered:
        raise ScenarioError(f"{source}: prices.times: expected ISO dates or times, oldest first.")
    if len({symbol.casefold() for symbol in prices.symbols}) < width:
        raise ScenarioError(f"{source}: prices.symbols: a symbol is listed twice.")
    tables: dict[str, Sequence[Sequence[object]]] = {"closes": prices.closes}
    tables |= {f"columns.{name}": rows for name, rows in prices.columns.items()}
    for key, rows in tables.items():
        if len(rows) != len(prices.times) or any(len(row) != width for row in rows):
            raise ScenarioError(f"{source}: prices.{key}: expected a row of {width} for each time.")


def _by_time(
    found: dict[str, list[Series]], place: str
) -> tuple[dict[str, dict[datetime, float]], Places]:
    """Daily files meet on the date as written, whatever their zones. Others meet in UTC."""
    moments = [{bar[0] for part in parts for bar in part.bars} for parts in found.values()]
    once_a_day = [len({moment.date() for moment in own}) == len(own) for own in moments]
    daily = all(once_a_day)
    for symbol, dated, once in zip(found, moments, once_a_day, strict=True):
        # A day's close, dated midnight, would be seen before that day's other bars.
        if once and not daily and len(dated) > 1 and all(m.time() == time() for m in dated):
            other = list(found)[once_a_day.index(False)]
            raise DataError(
                f"{place}: {symbol} has daily bars, and {other} has shorter ones. "
                "Give bars of one length, or pick some with symbols=[...]."
            )
    if not daily and len({moment.tzinfo is None for own in moments for moment in own}) > 1:
        raise DataError(f"{place}: some files give a time zone and some do not. Write all alike.")
    closes: dict[str, dict[datetime, float]] = {}
    places: Places = {symbol: {} for symbol in found}
    for symbol, parts in found.items():
        own = closes[symbol] = {}
        for part in parts:
            column = part.column
            for moment, close, row in part.bars:
                if daily:
                    moment = datetime.combine(moment.date(), time())
                elif moment.tzinfo:
                    moment = _in_utc(moment, place)
                if not MIN_CLOSE <= close <= MAX_CLOSE:
                    limits = f"{MIN_CLOSE:g} to {MAX_CLOSE:g}"
                    raise column.error(row, f"is not a price from {limits}. Fix or remove the row.")
                if own.setdefault(moment, close) != close:
                    raise column.error(
                        row,
                        f"is a second close of {symbol} for {moment}, after {own[moment]:g}. "
                        'Remove one, or tell symbols apart with a "Symbol" column.',
                    )
                places[symbol].setdefault(moment, (part, row))
    return closes, places


def _between(times: list[datetime], source: Source, place: str) -> list[datetime]:
    first = _bound(source.start, "start", time.min) if source.start else datetime.min
    last = _bound(source.end, "end", time.max) if source.end else datetime.max
    kept = [moment for moment in times if first <= moment <= last]
    if len(kept) < 2:
        raise DataError(
            f"{place}: start and end leave fewer than two bars. "
            f"The prices run from {times[0].date()} to {times[-1].date()}."
        )
    return kept


def _bound(text: str, key: str, clock: time) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise DataError(f"{key}: expected a date as YYYY-MM-DD, not {shorten(text)!r}.") from None
    if moment.tzinfo:
        return _in_utc(moment, key)
    return moment if ":" in text else datetime.combine(moment.date(), clock)


def _in_utc(moment: datetime, place: str) -> datetime:
    try:
        return moment.astimezone(UTC).replace(tzinfo=None)
    except OverflowError:
        raise DataError(f"{place}: {moment} is outside the calendar. Fix or remove it.") from None


def _span(symbol: str, bars: dict[datetime, float]) -> str:
    if not bars:
        return f"{symbol} has none"
    return f"{symbol} has {len(bars):,}, from {min(bars).date()} to {max(bars).date()}"
