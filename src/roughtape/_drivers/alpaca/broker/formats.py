"""Amounts, times and ids as Alpaca writes them."""

import hashlib
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from uuid import UUID

from roughtape._worlds.trading.calendar import Calendar

_NUMBER_BYTES = 6


def decimal(number: float) -> str:
    """The trading API gives every amount as text, with no exponent."""
    return f"{round(number, 9) + 0:.9f}".rstrip("0").rstrip(".")


def money(cents: float) -> str:
    return decimal(round(cents / 100, 6))


def price(cents: float | None) -> str | None:
    return None if cents is None else money(cents)


@lru_cache(4096)
def uuid(kind: str, number: int = 0) -> str:
    """It differs from its first digits on, as bots shorten ids, and ends with `number`."""
    head = hashlib.sha256(f"{kind}/{number}".encode()).digest()[: 16 - _NUMBER_BYTES]
    return str(UUID(bytes=head + number.to_bytes(_NUMBER_BYTES), version=4))


def number_in(kind: str, text: str) -> int | None:
    """What `uuid` was given, if it made this id. Raises ValueError for text that is no UUID."""
    given = UUID(text)
    number = int.from_bytes(given.bytes[-_NUMBER_BYTES:])
    return number if uuid(kind, number) == str(given) else None


class Times:
    """Between `sim_time` and RFC 3339."""

    def __init__(self, calendar: Calendar) -> None:
        self._calendar = calendar
        self._zero = calendar.local(0).astimezone(UTC)
        self._zero_unix = int(self._zero.timestamp())

    def whole(self, sim_time: int) -> str:
        """In UTC to the second, as a bar has it."""
        return (self._zero + timedelta(seconds=sim_time)).isoformat()[:19] + "Z"

    def fine(self, sim_time: int) -> str:
        """With the decimals that bots parse in an order's or a quote's time."""
        return self.whole(sim_time)[:-1] + ".000000Z"

    def unix(self, sim_time: int) -> int:
        return self._zero_unix + sim_time

    def day(self, sim_time: int) -> date:
        return self._calendar.local(sim_time).date()

    def midnight(self, day: date) -> int:
        """The start of a date in New York."""
        winter = self._calendar.sim_time(datetime.combine(day, time(5), UTC))
        return winter - 3600 * self._calendar.local(winter).hour
