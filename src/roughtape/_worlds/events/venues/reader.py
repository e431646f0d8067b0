"""What the two venue readers share: books, quotes and their age."""

import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar, Self

import httpx

from roughtape._core.errors import InvalidArgument
from roughtape._core.jsonio import Json
from roughtape._worlds.events.pricing.amount import amounts
from roughtape._worlds.events.pricing.exact import Number, exactly, read_price, read_within
from roughtape._worlds.events.pricing.fees import FeeSchedule
from roughtape._worlds.events.pricing.quotes import OTHER_SIDE, Level
from roughtape._worlds.events.venues.http import Http, ListTooLong, Reply, VenueError, segment

DEFAULT_MAX_AGE_SECONDS = 60
_DESCRIBING = ("venue", "market_id", "title", "yes_sub_title", "rules", "event_id")
INCOMPLETE = "The search is incomplete: the list is too long to read whole, so more may match."


@dataclass(frozen=True)
class Depth:
    """A market's book, by side, best first. `made_at` is in Unix seconds."""

    bids: Mapping[str, list[Level]]
    asks: Mapping[str, list[Level]]
    made_at: float


@dataclass(frozen=True)
class Listing:
    """A market as its venue describes it: `summary` is for callers, `raw` for the reader."""

    summary: Json
    raw: Json


class Found(list[Json]):
    """Markets. `incomplete` says that the search ended before the venue's list did."""

    incomplete = False


class Reader(ABC):
    """Reads one venue's public data. It sends only GET requests, and holds no credentials."""

    venue: ClassVar[str]

    def __init__(
        self,
        *,
        transport: httpx.BaseTransport | None = None,
        max_age_seconds: Number = DEFAULT_MAX_AGE_SECONDS,
        retries: int = 4,
        sleep: Callable[[float], object] = time.sleep,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._http = Http(self.venue, transport, retries, sleep, clock)
        self._max_age_seconds = read_within(max_age_seconds, "max_age_seconds", 0, 10**12)

    def search(self, query: str = "", *, limit: int = 20, series_ticker: str = "") -> Found:
        """Up to `limit` open markets that match every word of `query`.

        If the venue's list is too long to read whole, this warns, and sets the list's `incomplete`.
        """
        found = self._found(query, limit, series_ticker)
        if found.incomplete:
            warnings.warn(f"{self.venue}: {INCOMPLETE}", stacklevel=2)
        return found

    def market(self, market_id: str) -> Json:
        """A market's rules, status and listed prices. The prices can lag the book."""
        return amounts(self._listing(market_id).summary)

    def orderbook(self, market_id: str, *, depth: int | None = None) -> Json:
        """Bids and asks for YES and NO as [price, size], best first."""
        count = None if depth is None else int(read_within(depth, "depth", 1, 10**6))
        segment(market_id)  # A bad id is the caller's mistake, so it is refused out here.
        with self._understanding(f"the book of {market_id}"):
            book = self._depth(market_id, None)
        sides = {
            side: {"bids": _rows(book.bids[side][:count]), "asks": _rows(book.asks[side][:count])}
            for side in OTHER_SIDE
        }
        return amounts({"venue": self.venue, "market_id": market_id, **sides, **self._age(book)})

    def quote(self, market_id: str) -> Json:
        """An open market's prices, depth and fees, ready for `check_constraint`."""
        return amounts(live_quotes([(self, market_id)], allow_stale=True)[0])

    def close(self) -> None:
        """Close its connections. It opens new ones if it is used again."""
        if "_client" in self.__dict__:
            self.__dict__.pop("_client").close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @abstractmethod
    def _search(self, query: str, limit: int, series_ticker: str) -> Iterator[Json]: ...

    @abstractmethod
    def _raw_market(self, market_id: str) -> Json: ...

    @abstractmethod
    def _summary(self, raw: Json) -> Json: ...

    @abstractmethod
    def _fees(self, raw: Json) -> FeeSchedule: ...

    @abstractmethod
    def _depth(self, market_id: str, raw: Json | None) -> Depth: ...

    @cached_property
    def _client(self) -> httpx.Client:
        return self._http.client()

    def _get(self, url: str, **params: Any) -> Reply:
        return self._http.get(self._client, url, params)

    def _found(self, query: str, limit: int, series_ticker: str) -> Found:
        count, found = int(read_within(limit, "limit", 1, 10**6)), Found()
        with self._understanding("the list of markets"):
            try:
                for market in islice(
                    _distinct(self._search(query.strip(), count, series_ticker)), count
                ):
                    found.append(amounts(market))
            except ListTooLong:
                found.incomplete = True
        return found

    def _listing(self, market_id: str) -> Listing:
        raw = self._raw_market(market_id)
        with self._understanding(f"market {market_id}"):
            return Listing(self._summary(raw), raw)

    def _age(self, book: Depth) -> Json:
        age = max(0.0, self._http.clock() - book.made_at)
        return {"age_seconds": round(age, 3), "stale": age > float(self._max_age_seconds)}

    @contextmanager
    def _understanding(self, what: str) -> Iterator[None]:
        """A value that our own checks refuse is the venue's fault, not the caller's."""
        try:
            yield
        except InvalidArgument as cause:
            raise VenueError(f"{self.venue}: cannot read {what}: {cause}") from None


@exactly
def live_quotes(markets: Iterable[tuple[Reader, str]], *, allow_stale: bool = False) -> list[Json]:
    """Quotes that are close in time: all else is read first, then the books back to back."""
    listed = []
    for reader, market_id in markets:
        listing = reader._listing(market_id)
        if not listing.summary["open"]:
            status = listing.summary["status"]
            raise VenueError(f"{reader.venue}: market {market_id} is {status}, not open.")
        with reader._understanding(f"the fees of {market_id}"):
            listed.append((reader, listing, reader._fees(listing.raw)))
    books = []
    for reader, listing, _ in listed:
        with reader._understanding(f"the book of {listing.summary['market_id']}"):
            books.append(reader._depth(listing.summary["market_id"], listing.raw))
    quotes = []
    for (reader, listing, fees), book in zip(listed, books, strict=True):
        quote = {key: listing.summary[key] for key in _DESCRIBING}
        for side in OTHER_SIDE:
            for name, levels in (("bid", book.bids[side]), ("ask", book.asks[side])):
                quote[f"{side}_{name}"] = levels[0][0] if levels else None
                quote[f"{side}_{name}s"] = _rows(levels)
        quote |= {"fee_schedule": fees.describe(), **reader._age(book)}
        if quote["stale"] and not allow_stale:
            raise VenueError(
                f"{reader.venue}: the book of {quote['market_id']} is stale: it is "
                f"{quote['age_seconds']:,.0f} seconds old, and the limit is "
                f"{reader._max_age_seconds} (max_age_seconds, or ROUGHTAPE_MAX_QUOTE_AGE)."
            )
        quotes.append(quote)
    return quotes


def listed_price(value: object, name: str) -> Decimal | None:
    """A price in a listing, where 0, 1 and blank all mean that there is none."""
    price = Decimal(0) if value in (None, "") else read_price(value, name, ends=True)
    return price if 0 < price < 1 else None


def text(raw: Json, key: str) -> str:
    return str(raw.get(key) or "").encode(errors="replace").decode()


def _rows(levels: Iterable[Level]) -> list[list[Decimal]]:
    return [list(level) for level in levels]


def _distinct(markets: Iterable[Json]) -> Iterator[Json]:
    seen = set()
    for market in markets:
        if market["market_id"] not in seen:
            seen.add(market["market_id"])
            yield market
