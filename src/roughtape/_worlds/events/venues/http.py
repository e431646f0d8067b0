"""Read-only HTTP for the venue readers: GET alone, bounded replies, and back-off."""

import json
import re
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from urllib.parse import quote

import httpx

from roughtape._core.errors import InvalidArgument, RoughtapeError
from roughtape._core.jsonio import Json
from roughtape._core.retry import retry_after_seconds
from roughtape._core.text import printable, shorten
from roughtape._core.version import VERSION
from roughtape._worlds.events.pricing.exact import read_id, shown

MAX_REPLY_BYTES = 32 << 20
MAX_PAGES = 50

_RETRIED = (429, 502, 503, 504)
_FIRST_WAIT_SECONDS = 0.5
_MAX_WAIT_SECONDS = 30.0
_TIMEOUT_SECONDS = 15.0
_SECONDS = re.compile(r" *[0-9]{1,12}(\.[0-9]*)? *")


class VenueError(RoughtapeError):
    """A venue that failed, refused, or gave a reply that cannot be trusted.

    `status` is the HTTP status, where that was the fault.
    """

    exit_status = 3

    def __init__(self, message: str, *, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Reply:
    data: Any
    # When the venue made it, in Unix seconds: the time of asking, less any time in a cache.
    made_at: float


def segment(market_id: object) -> str:
    """An id as one part of a URL's path, so that it can never name another endpoint."""
    text = read_id(market_id, "market_id")
    if not text.strip(".") or not text.isprintable():
        raise InvalidArgument(f"{shown(text)} is not a market_id.")
    return quote(text, safe="")


def objects(data: object, key: str, what: str) -> list[Json]:
    """The list of objects under `key`. Null is an empty list, but a missing key is an error."""
    items = data.get(key, 0) if isinstance(data, dict) else 0
    if items is None:
        return []
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise VenueError(f'{what}: the reply has no list of "{key}".')
    return items


@dataclass(frozen=True)
class Http:
    venue: str
    transport: httpx.BaseTransport | None = None
    retries: int = 4
    sleep: Callable[[float], object] = time.sleep
    clock: Callable[[], float] = time.time

    def get(self, client: httpx.Client, url: str, params: Mapping[str, Any]) -> Reply:
        what = f"{self.venue}: GET {printable(shorten(url, 200))}"
        attempt = 0
        while True:
            asked_at = self.clock()
            response, body = _fetch(client, url, params, what)
            status = response.status_code
            if status == 200:
                return Reply(_parse(body, what), asked_at - _seconds(response.headers.get("age")))
            asked = retry_after_seconds(response.headers, self.clock()) or 0.0
            wait = max(_FIRST_WAIT_SECONDS * 2 ** min(attempt, 5), asked)
            if status not in _RETRIED or attempt >= self.retries or wait > _MAX_WAIT_SECONDS:
                tries = f" after {attempt + 1} tries" if attempt else ""
                said = printable(shorten(body[:400].decode(errors="replace").strip(), 200))
                message = f"{what} gave HTTP {status}{tries}{': ' + said if said else '.'}"
                raise VenueError(message, status=status)
            self.sleep(wait)
            attempt += 1

    def client(self) -> httpx.Client:
        # Polymarket refuses Python's default User-Agent.
        headers = {"User-Agent": f"roughtape/{VERSION}", "Accept": "application/json"}
        return httpx.Client(transport=self.transport, headers=headers, timeout=_TIMEOUT_SECONDS)


def pages(fetch: Callable[[str], Any], cursor_key: str, what: str) -> Iterator[Any]:
    """Each page of a listing. A venue that loses the cursor starts again, so repeats are errors."""
    cursor, seen = "", set()
    for _ in range(MAX_PAGES):
        page = fetch(cursor)
        cursor = str(page.get(cursor_key) or "") if isinstance(page, dict) else ""
        if cursor in seen:
            raise VenueError(f"{what}: the paging cursor repeats, so the list cannot be trusted.")
        yield page
        if not cursor:
            return
        seen.add(cursor)
    raise VenueError(
        f"{what}: the list goes on past {MAX_PAGES} pages. Ask for something narrower."
    )


def _fetch(
    client: httpx.Client, url: str, params: Mapping[str, Any], what: str
) -> tuple[httpx.Response, bytes]:
    body = bytearray()
    try:
        given = {key: value for key, value in params.items() if value != ""}
        with client.stream("GET", url, params=given) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise VenueError(f"{what}: the reply is over {MAX_REPLY_BYTES >> 20} MB.")
    except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as cause:
        raise VenueError(f"{what} failed: {type(cause).__name__}: {cause}") from None
    return response, bytes(body)


def _parse(body: bytes, what: str) -> Any:
    try:
        return json.loads(body, parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError):
        raise VenueError(f"{what}: the reply is not JSON: {shown(body[:60])}") from None


def _seconds(header: str | None) -> float:
    return float(header) if header and _SECONDS.fullmatch(header) else 0.0
