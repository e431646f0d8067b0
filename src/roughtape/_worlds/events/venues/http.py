"""Read-only HTTP for the venue readers: GET alone, bounded replies, and back-off."""

import json
import re
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx
import tenacity

from roughtape._core.errors import InvalidArgument, RoughtapeError
from roughtape._core.jsonio import Json
from roughtape._core.retry import retry_after_seconds
from roughtape._core.text import printable, shorten
from roughtape._core.version import VERSION
from roughtape._worlds.events.pricing.exact import read_id, shown

MAX_REPLY_BYTES = 32 << 20
MAX_PAGES = 50

_RETRIED = (429, 502, 503, 504)
_BACK_OFF = tenacity.wait_exponential(multiplier=0.5, max=16)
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


class ListTooLong(VenueError):
    """A listing that goes on past `MAX_PAGES`. The pages that were given are sound."""


@dataclass(frozen=True)
class Reply:
    data: Any
    # When the venue made it, in Unix seconds: the time of asking, less any time in a cache.
    made_at: float


class _Answer(NamedTuple):
    status: int
    body: bytes
    made_at: float
    retry_after: float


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
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_result(_may_pass),
            stop=tenacity.stop_after_attempt(self.retries + 1),
            wait=lambda state: max(_BACK_OFF(state), _outcome(state).retry_after),
            sleep=self._wait,
            retry_error_callback=_outcome,
        )
        answer = retrying(self._ask, client, url, params, what)
        if answer.status == 200:
            return Reply(_parse(answer.body, what), answer.made_at)
        attempts = retrying.statistics["attempt_number"]
        tries = f" after {attempts} tries" if attempts > 1 else ""
        said = printable(shorten(answer.body[:400].decode(errors="replace").strip(), 200))
        message = f"{what} gave HTTP {answer.status}{tries}{': ' + said if said else '.'}"
        raise VenueError(message, status=answer.status)

    def _ask(self, client: httpx.Client, url: str, params: Mapping[str, Any], what: str) -> _Answer:
        asked_at = self.clock()
        response, body = _fetch(client, url, params, what)
        made_at = asked_at - _seconds(response.headers.get("age"))
        retry_after = retry_after_seconds(response.headers, self.clock()) or 0.0
        return _Answer(response.status_code, body, made_at, retry_after)

    def _wait(self, seconds: float) -> None:
        self.sleep(float(seconds))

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
    raise ListTooLong(f"{what}: the list goes on past {MAX_PAGES} pages.")


def _may_pass(answer: _Answer) -> bool:
    """Whether the trouble is of a kind that ends, and soon enough to wait for."""
    return answer.status in _RETRIED and answer.retry_after <= _MAX_WAIT_SECONDS


def _outcome(state: tenacity.RetryCallState) -> _Answer:
    assert state.outcome is not None
    answer: _Answer = state.outcome.result()
    return answer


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
