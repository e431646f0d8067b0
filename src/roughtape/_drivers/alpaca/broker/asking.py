"""A request's parameters and body, read as leniently as Alpaca reads them."""

import base64
import math
from collections.abc import Callable, Collection, Mapping
from datetime import UTC, date, datetime
from typing import Any, TypeAlias

import msgspec

from roughtape._core.jsonio import Json
from roughtape._core.text import shorten
from roughtape._drivers.alpaca.broker.errors import BAD_INPUT, ApiError

_YEARS = 1971, 2199
_FLAGS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}
_LARGEST = 1e12


class Fields:
    """Named values, of which an empty one is as good as none. A bad one gives `status`."""

    def __init__(self, values: Mapping[str, Any], status: int = 422) -> None:
        self.values = values
        self._status = status

    def __contains__(self, key: str) -> bool:
        return self.values.get(key) not in (None, "")

    def error(self, key: str, fix: str) -> ApiError:
        given = f' "{shorten(str(self.values[key]))}"' if key in self else ""
        return ApiError(self._status, f"invalid {key}{given}: {fix}", code=BAD_INPUT)

    def text(self, key: str, default: str | None = None) -> str:
        """Without a default, it is required."""
        if key not in self:
            if default is None:
                raise ApiError(self._status, f"{key} is required", code=BAD_INPUT)
            return default
        if not isinstance(value := self.values[key], str):
            raise self.error(key, "it must be text")
        return value

    def choice(self, key: str, options: Collection[str], default: str | None = None) -> str:
        value = self.text(key, default).lower()
        if value not in options and value != default:
            raise self.error(key, f"use one of {', '.join(options)}")
        return value

    def names(self, key: str) -> list[str]:
        """A list, or text with commas. In capitals, each once."""
        value = self.values.get(key)
        parts = value if isinstance(value, list) else self.text(key, "").split(",")
        if not all(isinstance(part, str) for part in parts):
            raise self.error(key, "it must be a list of text")
        return list(dict.fromkeys(filter(None, (part.strip().upper() for part in parts))))

    def flag(self, key: str) -> bool:
        value = _FLAGS.get(str(self.values[key]).lower()) if key in self else False
        if value is None:
            raise self.error(key, "use true or false")
        return value

    def amount(self, key: str) -> float | None:
        """A number above zero, which may come as text."""
        if key not in self:
            return None
        try:
            number = float(str(self.values[key]))
        except ValueError:
            number = math.nan
        if not abs(number) < _LARGEST:
            raise self.error(key, "it must be a number")
        if number <= 0:
            raise ApiError(self._status, f"{key} must be > 0", code=BAD_INPUT)
        return number

    def count(self, key: str, default: int, most: int) -> int:
        """Zero stands for the default, and more than `most` for `most`."""
        text = self.text(key, "0")
        if not (text.isascii() and text.isdigit() and len(text) < 19):
            raise self.error(key, "it must be a whole number")
        return min(most, int(text) or default)

    def moment(self, key: str) -> date | datetime | None:
        """A date, or a time. One with no offset is in UTC."""
        if key not in self:
            return None
        text = self.text(key)
        try:
            # A client that does not escape its query sends the + of an offset as a space.
            read = datetime.fromisoformat(text[:11] + text[11:].replace(" ", "+"))
        except ValueError:
            raise self.error(key, "use RFC 3339 or YYYY-MM-DD") from None
        if not _YEARS[0] <= read.year <= _YEARS[1]:
            read = datetime(_YEARS[read.year > _YEARS[1]], 1, 1)
        return read.date() if len(text) <= 10 else read.replace(tzinfo=read.tzinfo or UTC)

    def day(self, key: str) -> date | None:
        moment = self.moment(key)
        return moment.date() if isinstance(moment, datetime) else moment

    def part(self, key: str) -> "Fields":
        value = self.values[key] if key in self else {}
        if not isinstance(value, dict):
            raise self.error(key, "it must be an object")
        return Fields(value, self._status)

    def page(self) -> tuple[str, int] | None:
        """What `page_token` was given."""
        if "page_token" not in self:
            return None
        try:
            name, _, place = base64.urlsafe_b64decode(self.text("page_token")).rpartition(b"|")
            return name.decode(), int(place[:18])
        except ValueError:
            raise self.error("page_token", "give the last answer's next_page_token") from None


class Ask(Fields):
    """The query, with the path's own parameters."""

    def __init__(self, values: Mapping[str, Any], status: int, content: bytes) -> None:
        super().__init__(values, status)
        self.content = content

    def body(self) -> Fields:
        if (found := json_object(self.content)) is None:
            raise ApiError(400, "request body format is invalid")
        return Fields(found)


# It gives the answer's JSON, with a status before it if that is not 200.
Handler: TypeAlias = Callable[[Ask], Any]
Routes: TypeAlias = dict[str, Handler]


def page_token(name: str, place: int) -> str:
    return base64.urlsafe_b64encode(f"{name}|{place}".encode()).decode()


def json_object(content: bytes) -> Json | None:
    try:
        found = msgspec.json.decode(content)
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None
