"""A user's prices as a scenario holds them, so that a recording replays without the files."""

from collections.abc import Iterable
from datetime import date
from typing import NamedTuple, TypeAlias

from roughtape._worlds.trading.calendar import HALF_SESSION_TICKS, SESSION_TICKS
from roughtape._worlds.trading.holidays import is_half_day

MAX_CENTS = 10_000_000

# By symbol and then by ISO date: the session's rows, as numbers with ", " between two rows.
Prices: TypeAlias = dict[str, dict[str, str]]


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
