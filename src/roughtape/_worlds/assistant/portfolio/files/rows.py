"""A row of any file of activities, before it is known to be usable, and the brokers' words."""

import re
import tomllib
import unicodedata
from datetime import date, datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from roughtape._tables.cells import name_key
from roughtape._worlds.assistant.portfolio.records import Account

MAX_BYTES = 64 << 20
BROKERS = tomllib.loads((Path(__file__).parent / "brokers.toml").read_text(encoding="utf-8"))

_RETIREMENT = re.compile(r"\b(?:ira|roth|40[13] ?\(?[kb])\b", re.IGNORECASE)


class Row(NamedTuple):
    place: str
    time: datetime
    # As the file spells it.
    type: str
    symbol: str
    quantity: float | None = None
    price: float | None = None
    fee: float = 0.0
    currency: str = ""
    account: str = ""
    comment: str = ""
    # The money that moved, if the file gives it in dollars.
    amount: float | None = None
    # Of a split: new shares for each old one, or else what `quantity` counts.
    ratio: float | None = None
    counts: str = ""
    # Why it is left out, where only the file's own format can tell.
    unusable: str = ""


@lru_cache(maxsize=256)
def kind_of(type: str) -> str | None:
    """An activity's type, "SPLIT", "CASH" for a movement that is in no total, or None."""
    key = name_key(type[:200])
    return next(
        (kind for kind, words in BROKERS["types"].items() if re.fullmatch(words, key)), None
    )


def ticker(given: str) -> str:
    """One spelling for each symbol, since two would hide a wash sale between them."""
    return unicodedata.normalize("NFKC", given).strip().rstrip(".").upper()


def is_dollars(currency: str) -> bool:
    return currency.upper() in ("USD", "$", "US$", "", "-")


def is_future(day: date) -> bool:
    """A day's grace, for a file from a zone that is ahead."""
    return day > date.today() + timedelta(days=1)


def account(name: str, cash: float) -> Account:
    return Account(name=name, cash=cash, retirement=bool(_RETIREMENT.search(name)))
