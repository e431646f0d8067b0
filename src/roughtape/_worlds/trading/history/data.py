"""`data=PATH`: a scenario's data with the assets, dates and prices of a user's files."""

import warnings
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import pairwise
from math import fsum, sqrt
from pathlib import Path
from statistics import median_high

from roughtape._core.errors import DataError, ScenarioError
from roughtape._core.jsonio import Json
from roughtape._core.schema import convert
from roughtape._core.text import shorten
from roughtape._engine.arith import ln
from roughtape._tables.price_files import find_series
from roughtape._tables.price_source import Source, looks_like_split
from roughtape._worlds.trading.calendar import SESSION_TICKS, Calendar
from roughtape._worlds.trading.history.past import DAILY_VOLUME, PAST_DAYS
from roughtape._worlds.trading.history.sessions import Session, merged, sessions_of
from roughtape._worlds.trading.holidays import is_trading_date
from roughtape._worlds.trading.spec.days import MAX_DAYS, Days
from roughtape._worlds.trading.spec.fit import with_symbols
from roughtape._worlds.trading.spec.prices import MAX_CENTS, Row, session_minutes, write_rows
from roughtape._worlds.trading.spec.scenario import MAX_ASSETS, TradingSpec

# With no dates given, a file of up to this many days is traded whole.
WHOLE_FILE_DAYS = 60
# The rows go in a recording's header, which is read whole.
MAX_ROWS = 1_000_000
# Further back than this, a file's short bars are kept as one a day.
_DETAILED_DAYS = 30
_LONGEST_CLOSURE = timedelta(days=7)
_MAX_MISSING_FRAC = 0.25
# Below this, a cent is too coarse a step for the book, and prices are raised to at least that.
_LEAST_CENTS, _SCALED_CENTS = 100, 2000
# The volatility comes from the days before the run alone, so that it gives nothing away.
_VOLATILITY_DAYS = range(10, 61)
_SESSION_VARIANCE_FRAC = 0.6

Sessions = dict[date, Session]


def with_prices(data: Json, reading: Json, source: str) -> Json:
    """`reading` holds the keys of `Source`, and `data` all the others."""
    spec = convert(data, TradingSpec, source)
    if "data" not in reading:
        hint = " For tickers of your own, use --symbols." * ("symbols" in reading)
        raise ScenarioError(f"{source}: {next(iter(reading))} needs data, a price file.{hint}")
    files = convert(reading, Source, source)
    if spec.calendar is None:
        raise ScenarioError(
            f"{source}: data needs a scenario of days, and this one has no [calendar]. "
            "Use ordinary-week."
        )
    place, found = _read(files, Path(source).parent)
    days = _traded_days(found, files, spec.calendar, place)
    earliest = Calendar(days[0], 1).past(PAST_DAYS)[0].date
    prices, values, count, doubt = {}, {}, 0, ""
    for symbol, sessions in found.items():
        kept = {day: bars for day, bars in sessions.items() if earliest <= day <= days[-1]}
        rows = _in_cents(symbol, _thinned(kept, days[0]), days, place)
        if (count := count + sum(map(len, rows.values()))) > MAX_ROWS:
            raise DataError(
                f"{place}: a scenario holds at most {MAX_ROWS:,} rows. Use fewer symbols or days."
            )
        doubt = _split_warning(symbol, kept, days[0], place) or doubt
        prices[symbol] = {day.isoformat(): write_rows(each) for day, each in rows.items()}
        values[symbol] = _opening_value(rows, days[0])
    data = with_symbols(data, tuple(found), source)
    common = {key: table for key, table in data.get("initial_book", {}).items() if key == "*"}
    # A card on real prices must not pass for the bundled market's.
    name = "-".join([source, *list(found)[:3]])[:200] if spec.name == source else spec.name
    about = f"The prices of {shorten(', '.join(found), 200)}, {days[0]} to {days[-1]}."
    return data | {
        "name": name,
        "description": f"{about} {doubt}".strip(),
        "calendar": data["calendar"]
        | {"start": days[0].isoformat(), "days": len(days), "min_turns": 0},
        "fundamental": values,
        "initial_book": common,
        "prices": prices,
    }


def _read(files: Source, beside: Path) -> tuple[str, dict[str, Sessions]]:
    place, found = find_series(files, beside, MAX_ASSETS, rename=True)
    return place, {s.upper()[:32]: sessions_of(s, parts, place) for s, parts in found.items()}


def _traded_days(
    found: dict[str, Sessions], files: Source, calendar: Days, place: str
) -> list[date]:
    first, last = max(map(min, found.values())), min(map(max, found.values()))
    spans = "; ".join(f"{s} from {min(own)} to {max(own)}" for s, own in list(found.items())[:8])
    start, end = _date(files.start, "start"), _date(files.end, "end")
    usual, count = Days(), calendar.days
    if not (start or end) and calendar.start != usual.start:
        start = calendar.start
    if start and not end and start < first - _LONGEST_CLOSURE:
        raise DataError(f"{place}: the run starts on {start}, before the prices do ({spans}).")
    ordinals = range(max(first, start or first).toordinal(), min(last, end or last).toordinal() + 1)
    days = list(filter(is_trading_date, map(date.fromordinal, ordinals)))
    if not days:
        asked = f" from {start}" * bool(start) + f" to {end}" * bool(end)
        raise DataError(
            f"{place}: there is no trading day{asked} on which every symbol has prices ({spans}). "
            "Change start and end, or pick some symbols with --symbols."
        )
    if start and not end:
        days = days[:count]
    elif not start and (end or len(days) > WHOLE_FILE_DAYS or count != usual.days):
        days = days[-count:]
    if len(days) > MAX_DAYS:
        raise DataError(
            f"{place}: start and end span {len(days):,} trading days, and the limit is {MAX_DAYS}."
        )
    # A scenario's first and last days must have prices, whatever is missing between them.
    whole = [day for day in days if all(day in sessions for sessions in found.values())]
    days = [day for day in days if not whole or whole[0] <= day <= whole[-1]]
    for symbol, sessions in found.items():
        missing = [day for day in days if day not in sessions]
        if missing:
            what = f"{place}: {symbol} has no prices on {len(missing)} of the {len(days)} days"
            if not whole or len(missing) > max(1, _MAX_MISSING_FRAC * len(days)):
                raise DataError(f"{what}, such as {missing[0]}. Give daily or shorter bars.")
            warnings.warn(f"{what}, such as {missing[0]}. It stays level then.", stacklevel=2)
    return days


def _date(text: str | None, key: str) -> date | None:
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise DataError(
            f"{key}: expected a date as YYYY-MM-DD, not {shorten(text or '')!r}."
        ) from None


def _thinned(sessions: Sessions, start: date) -> Sessions:
    for day in [day for day in sessions if day < start][:-_DETAILED_DAYS]:
        if len(sessions[day]) > 1:
            sessions[day] = [(0, session_minutes(day), merged([bar[2] for bar in sessions[day]]))]
    return sessions


def _in_cents(
    symbol: str, sessions: Sessions, days: list[date], place: str
) -> dict[date, list[Row]]:
    """Volumes are scaled to the book's own, so that the run goes on from the past."""
    scale = _price_scale(symbol, sessions, days[0], place)
    known = [bars for day, bars in sessions.items() if day < days[0]] or [sessions[days[0]]]
    usual = median_high(fsum(bar[2].volume for bar in bars) for bars in known[-120:])
    rows: dict[date, list[Row]] = {}
    before = 0

    def cents(dollars: float) -> int:
        return max(1, round(min(MAX_CENTS, dollars * scale))) if dollars else 0

    for day, bars in sessions.items():
        rows[day] = []
        for first, last, quote in bars:
            opening, high, low, close = map(cents, quote[:4])
            # With closes alone, a day's bar opens at the last close, and a night's gap is unknown.
            opening = opening or (before if rows[day] or len(bars) == 1 else 0) or close
            high, low = (
                (max(high, opening, close), min(low, opening, close)) if high * low else (0, 0)
            )
            share = quote.volume / usual if usual else (last - first) * 60 / SESSION_TICKS
            volume = round(min(1e11, DAILY_VOLUME * share))
            rows[day].append(Row(first, last, opening, high, low, close, volume))
            before = close
    return rows


def _split_warning(symbol: str, sessions: Sessions, start: date, place: str) -> str:
    closes = [(day, bars[-1][2].close) for day, bars in sessions.items()]
    for (_, old), (day, new) in pairwise(closes):
        if day >= start and looks_like_split(old, new):
            text = (
                f"{symbol} goes from {old:g} to {new:g} on {day}. If that is a split or a slip, "
                "it is traded as a real move: use adjusted prices."
            )
            warnings.warn(f"{place}: {text}", stacklevel=2)
            return text
    return ""


def _price_scale(symbol: str, sessions: Sessions, start: date, place: str) -> float:
    """Cents for each unit of the file's prices: 100, unless the book cannot hold them."""
    traded = [bars for day, bars in sessions.items() if day >= start]
    closes = [quote.close for bars in traded for *_, quote in bars]
    scale = 100.0
    least = _SCALED_CENTS if closes[0] * scale < _LEAST_CENTS else 0
    while closes[0] * scale < least:
        scale *= 10
    while max(closes) * scale > MAX_CENTS / 2:
        scale /= 10
    if scale != 100:
        warnings.warn(
            f"{place}: the book trades in whole cents up to ${MAX_CENTS // 100:,}, so the prices "
            f"of {symbol} are multiplied by {scale / 100:g}.",
            stacklevel=2,
        )
    return scale


def _opening_value(rows: dict[date, list[Row]], start: date) -> Json:
    closes = [each[-1].close for day, each in rows.items() if day < start]
    price = rows[start][0].open
    moves = list(_log_returns(closes[-_VOLATILITY_DAYS.stop :]))
    if len(moves) not in _VOLATILITY_DAYS or not any(moves):
        return {"mu": price}
    variance = _SESSION_VARIANCE_FRAC * fsum(move * move for move in moves) / len(moves)
    return {"mu": price, "sigma": price * sqrt(variance / SESSION_TICKS)}


def _log_returns(closes: list[int]) -> Iterator[float]:
    return (ln(after / before) for before, after in pairwise(closes))
