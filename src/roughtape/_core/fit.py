"""Reading a user's tickers, cash and cadence, as typed on the command line or given in Python."""

import re
from collections.abc import Iterable
from decimal import Decimal

from roughtape._core.errors import InvalidArgument
from roughtape._core.text import shorten

_MAX_DOLLARS = 10**10
_SECONDS = {
    **dict.fromkeys(("s", "sec", "second"), 1),
    **dict.fromkeys(("m", "min", "minute"), 60),
    **dict.fromkeys(("h", "hr", "hour"), 3600),
    **dict.fromkeys(("d", "day"), 86_400),
}


def read_symbols(given: object) -> tuple[str, ...]:
    """Tickers in capitals, each once, from a list or from text with commas or spaces between."""
    listed = isinstance(given, Iterable) and not isinstance(given, str)
    text = ",".join(map(str, given)) if listed else str(given)  # type: ignore[call-overload]
    symbols = tuple(dict.fromkeys(re.findall(r"""[^\s,;\[\]"']+""", text.upper())))
    if not symbols:
        raise InvalidArgument("give tickers with commas between, such as AAPL,BRK.B")
    for symbol in symbols:
        if not re.fullmatch(r"[\w^][\w./=^:&-]{0,31}", symbol):
            raise InvalidArgument(f"{shorten(symbol, 40)!r} is not a ticker such as AAPL or BRK.B")
    return symbols


def read_cents(dollars: object) -> int:
    """From a number of dollars, or from text such as `$25,000` or `25k`."""
    text = f"{dollars:.2f}" if isinstance(dollars, float) else str(dollars)
    form = r"\$?(\d{1,3}(?:[,_]\d{3}){1,5}|\d{1,18})(\.\d\d?)?([km]?)"
    if match := re.fullmatch(form, text.strip().lower(), re.ASCII):
        amount = Decimal(re.sub("[,_]", "", match[1]) + (match[2] or ""))
        cents = int(100 * amount * {"": 1, "k": 1000, "m": 1_000_000}[match[3]])
        if 100 <= cents <= 100 * _MAX_DOLLARS:
            return cents
    raise InvalidArgument(
        f"{shorten(text, 40)!r} is not a sum of dollars from 1 to {_MAX_DOLLARS:,}, such as 25000"
    )


def read_ticks(every: object) -> int:
    """From a time with its unit, such as `5m` or `1Hour`."""
    text = str(every)
    match = re.fullmatch(r"(\d{1,6}) ?(?:([a-z])|([a-z]{2,}?)s?)", text.strip().lower(), re.ASCII)
    ticks = int(match[1]) * _SECONDS.get(match[2] or match[3], 0) if match else 0
    if not 0 < ticks <= _SECONDS["d"]:
        raise InvalidArgument(
            f"{shorten(text, 40)!r} is not a time from 1s to 1d, such as 30s, 5m or 1h"
        )
    return ticks
