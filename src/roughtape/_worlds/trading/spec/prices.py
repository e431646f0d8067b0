"""A user's prices as a scenario holds them, so that a recording replays without the files."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import NamedTuple, TypeAlias

from roughtape._core.schema import Place
from roughtape._core.text import shorten
from roughtape._worlds.trading.calendar import HALF_SESSION_TICKS, SESSION_TICKS
from roughtape._worlds.trading.holidays import is_half_day

MAX_CENTS = 10_000_000

# By symbol and then by ISO date: the session's rows, as numbers with ", " between two rows.
Prices: TypeAlias = dict[str, dict[str, str]]

_ROW = re.compile(r"(?:[0-9]{1,9} ){6}[0-9]{1,12}")


class Row(NamedTuple):
    """A bar from minute `first` of its session up to minute `last`. A high of 0 is unknown."""

    first: int
    last: int
    open: int
    high: int
    low: int
    close: int
    volume: int


def session_minutes(day: date) -> int:
    return (HALF_SESSION_TICKS if is_half_day(day) else SESSION_TICKS) // 60


def write_rows(rows: Iterable[Row]) -> str:
    return ", ".join(" ".join(map(str, row)) for row in rows)


def read_rows(text: str) -> list[Row]:
    return [Row(*map(int, row.split())) for row in text.split(", ")] if text else []


def price_problems(prices: Prices, assets: Sequence[str]) -> Iterator[tuple[Place, str]]:
    """What is wrong with a table that was written into a scenario."""
    if set(prices) != set(assets) or not all(prices.values()):
        yield ("prices",), "expected days for each of the assets. Give data=PATH again."
    for asset, days in prices.items():
        for day, text in days.items():
            if not _is_session(day, text):
                yield ("prices", asset, shorten(day)), "these are no bars. Give data=PATH again."


def _is_session(day: str, text: str) -> bool:
    try:
        dated = date.fromisoformat(day)
    except ValueError:
        return False
    if dated.isoformat() != day or not all(map(_ROW.fullmatch, text.split(", "))):
        return False
    reached, minutes = 0, session_minutes(dated)
    for row in read_rows(text):
        lowest, highest = sorted((row.open, row.close))
        ranged = row.high == 0 or 0 < row.low <= lowest <= highest <= row.high
        priced = lowest > 0 and max(highest, row.high) <= MAX_CENTS
        if not (reached <= row.first < row.last <= minutes and ranged and priced):
            return False
        reached = row.last
    return True
