"""Long files of made-up prices, laid out as five data vendors export theirs."""

import random
from datetime import UTC, datetime, timedelta
from typing import NamedTuple


class Layout(NamedTuple):
    header: str
    row: str
    newest_first: bool = False
    step: timedelta = timedelta(days=1)


LAYOUTS = {
    "yahoo": Layout(
        "Date,Open,High,Low,Close,Adj Close,Volume",
        "{t.month}/{t.day}/{t.year},{open},{high},{low},{close},{close},{volume}",
    ),
    "stooq": Layout(
        "Date,Open,High,Low,Close,Volume", "{t:%Y-%m-%d},{open},{high},{low},{close},{volume}"
    ),
    "nasdaq, day first": Layout(
        "date,close,volume,open,high,low",
        "{t:%d-%m-%Y},{close},{volume},{open},{high},{low}",
        newest_first=True,
    ),
    "nasdaq, month first": Layout(
        "date,close,volume,open,high,low",
        "{t.month}/{t.day}/{t.year},{close},{volume},{open},{high},{low}",
        newest_first=True,
    ),
    "binance": Layout(
        "open_time,open,high,low,close,volume,close_time,quote_volume,count,ignore",
        "{ms},{open},{high},{low},{close},{volume}.0,{end_ms},{volume}.25,27,0",
        step=timedelta(minutes=1),
    ),
}


def write_export(path, vendor, rows=600):
    """Write the file, and return each bar's time and close, oldest first."""
    layout, draw = LAYOUTS[vendor], random.Random(vendor)
    time, close, bars, lines = datetime(2019, 1, 2), 150.0, [], []
    for _ in range(rows):
        start, close = close, round(close * draw.uniform(0.98, 1.02), draw.choice([1, 2, 6]))
        ms = int(time.replace(tzinfo=UTC).timestamp()) * 1000
        high, low, volume = max(start, close), min(start, close), draw.randrange(10**9)
        prices = {"open": start, "high": high, "low": low, "close": close}
        lines.append(layout.row.format(t=time, ms=ms, end_ms=ms + 59_999, volume=volume, **prices))
        bars.append((time, close))
        time += layout.step
        while time.weekday() > 4:
            time += layout.step
    path.write_text("\n".join([layout.header, *lines[:: -1 if layout.newest_first else 1], ""]))
    return bars
