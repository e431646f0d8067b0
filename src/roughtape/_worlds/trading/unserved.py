"""What a bot asked its broker for and did not get. The broker notes it, and the card tells it."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, TypeAlias

from roughtape._core.recording import Entry, Note
from roughtape._core.text import listed

NOTE = "unserved"

What: TypeAlias = Literal[
    "symbol", "crypto", "options", "this route", "past quotes", "pre-market", "the future"
]

_OPTION = re.compile(r"[A-Z]{1,6}\d{6}[CP]\d{8}")
_COIN = re.compile(r"\w+/\w+|[A-Z]{3,5}USD[TC]?")
_MOST_NAMED = 8
# The user needs each of these, for --symbols.
_MOST_SYMBOLS = 40
_SENTENCES: dict[str, str] = {
    "symbol": "The bot asked for {}, which this market does not list. Name its tickers with "
    "--symbols.",
    "crypto": "The bot asked for crypto ({}), which roughtape does not serve.",
    "options": "The bot asked for options ({}), which roughtape does not serve.",
    "this route": "The bot asked for {}, which roughtape does not serve.",
    "past quotes": "The bot asked for past quotes of {}, and got only the latest.",
    "pre-market": "The bot found no bar of {} at the open. Alpaca may have earlier ones, but "
    "roughtape has no extended hours.",
    "the future": "The bot asked for data from {}, after the market's date. It must take the time "
    "from /v2/clock.",
}


def kind_of_symbol(symbol: str) -> What:
    """Why a symbol that is not listed is not."""
    if _OPTION.fullmatch(symbol):
        return "options"
    return "crypto" if _COIN.fullmatch(symbol) else "symbol"


def sentences(entries: Iterable[Entry]) -> Iterator[str]:
    notes = [entry.data for entry in entries if isinstance(entry, Note) and entry.kind == NOTE]
    for what, sentence in _SENTENCES.items():
        names = [str(note.get("name")) for note in notes if note.get("what") == what]
        most = _MOST_SYMBOLS if what == "symbol" else _MOST_NAMED
        if (more := len(names) - most) > 0:
            names[most:] = [f"{more} more"]
        if names:
            yield sentence.format(listed(names))
