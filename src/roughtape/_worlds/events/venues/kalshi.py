"""Kalshi's public markets and books."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from roughtape._core.errors import InvalidArgument
from roughtape._core.jsonio import Json
from roughtape._worlds.events.pricing.exact import (
    exactly,
    read_id,
    read_number,
    read_price,
    shown,
    tidy,
)
from roughtape._worlds.events.pricing.fees import FeeSchedule, fee_schedule
from roughtape._worlds.events.pricing.quotes import (
    MAX_LEVELS,
    OTHER_SIDE,
    TOP_KEYS,
    mirrored,
    read_levels,
    read_list,
)
from roughtape._worlds.events.venues.http import VenueError, objects, pages, segment
from roughtape._worlds.events.venues.reader import Depth, Reader, listed_price, text

BASE_URL = "https://api.elections.kalshi.com/trade-api/v2"

_FEE_TYPES: dict[str, Json] = {
    "quadratic": {"kalshi_maker_fees": False},
    "quadratic_with_maker_fees": {"kalshi_maker_fees": True},
    "quadratic_with_combo_maker_fees": {"kalshi_maker_fees": True, "kalshi_maker_rate": "0.035"},
}
# Where a book can be, newest form first: the object, its keys' suffix, and whether it is in cents.
_BOOK_FORMS = (
    ("orderbook_fp", "_dollars", False),
    ("orderbook", "_dollars", False),
    ("orderbook", "", True),
)


class KalshiReader(Reader):
    """Kalshi, read-only.

    The other options are `max_age_seconds` (60), `retries` (4), and for tests `transport` (such as
    `httpx.MockTransport`), `sleep` and `clock`.
    """

    venue = "kalshi"

    def __init__(self, *, base_url: str = BASE_URL, **options: Any) -> None:
        super().__init__(**options)
        self._url = base_url.rstrip("/")

    def _search(self, query: str, limit: int, series_ticker: str) -> Iterator[Json]:
        if series_ticker or not query:
            # Nearly all markets are generated combinations, whose series start with KXMVE.
            combinations = "" if series_ticker.upper().startswith("KXMVE") else "exclude"
            options = {"series_ticker": series_ticker, "mve_filter": combinations}
            for raw in self._list("markets", limit=min(limit, 1000), **options):
                yield self._summary(raw)
            return
        words = query.casefold().split()
        for event in self._list("events", limit=200, with_nested_markets="true"):
            for raw in objects({"markets": None} | event, "markets", "kalshi: /events"):
                names = [
                    text(event, "title"),
                    *(text(raw, key) for key in ("title", "ticker", "yes_sub_title")),
                ]
                if all(word in " ".join(names).casefold() for word in words):
                    summary = self._summary(raw)
                    if summary["open"]:
                        yield summary | {"mutually_exclusive": event.get("mutually_exclusive")}

    def _list(self, name: str, **params: object) -> Iterator[Json]:
        def fetch(cursor: str) -> Any:
            return self._get(f"{self._url}/{name}", status="open", cursor=cursor, **params).data

        for page in pages(fetch, "cursor", f"kalshi: /{name}"):
            yield from objects(page, name, f"kalshi: /{name}")

    def _one(self, path: str, name: object, key: str) -> Json:
        data = self._get(f"{self._url}/{path}/{segment(name)}").data
        found = data.get(key) if isinstance(data, dict) else None
        if not isinstance(found, dict):
            raise VenueError(f'kalshi: the reply for {shown(name)} has no "{key}".')
        return found

    def _raw_market(self, market_id: str) -> Json:
        try:
            raw = self._one("markets", market_id, "market")
        except VenueError as error:
            if error.status != 404:
                raise
            # Markets move there some months after they settle.
            raw = self._one("historical/markets", market_id, "market")
        if text(raw, "ticker").casefold() != str(market_id).strip().casefold():
            got = shown(raw.get("ticker"))
            raise VenueError(f"kalshi: asked for market {shown(market_id)}, and got {got}.")
        return raw

    @exactly
    def _summary(self, raw: Json) -> Json:
        status = text(raw, "status").strip().lower() or "active"
        volume = raw.get("volume_fp", raw.get("volume"))
        return {
            "venue": self.venue,
            "market_id": read_id(raw.get("ticker"), "ticker"),
            "title": text(raw, "title"),
            "yes_sub_title": text(raw, "yes_sub_title"),
            "event_id": text(raw, "event_ticker"),
            "event_ticker": text(raw, "event_ticker"),
            **{key: listed_price(_dollars(raw, key), key) for key in TOP_KEYS},
            "volume": None if volume in (None, "") else read_number(volume, "volume"),
            "close_time": text(raw, "close_time"),
            "status": status,
            "open": status in ("active", "open"),
            "rules": f"{text(raw, 'rules_primary')}\n{text(raw, 'rules_secondary')}".strip(),
            "rules_primary": text(raw, "rules_primary"),
            "rules_secondary": text(raw, "rules_secondary"),
            "settlement_value": _settlement(raw) if status in ("finalized", "settled") else None,
        }

    def _fees(self, raw: Json) -> FeeSchedule:
        event = self._one("events", read_id(raw.get("event_ticker"), "event_ticker"), "event")
        series = self._one("series", read_id(event.get("series_ticker"), "series_ticker"), "series")
        fee_type = text(event, "fee_type_override") or text(series, "fee_type")
        if fee_type not in _FEE_TYPES:
            raise InvalidArgument(f"fee_type {shown(fee_type)} has no known formula.")
        multiplier = event.get("fee_multiplier_override")
        multiplier = series.get("fee_multiplier") if multiplier is None else multiplier
        return fee_schedule(self.venue, {"kalshi_multiplier": multiplier} | _FEE_TYPES[fee_type])

    @exactly
    def _depth(self, market_id: str, raw: Json | None) -> Depth:
        reply = self._get(f"{self._url}/markets/{segment(market_id)}/orderbook")
        return read_book(reply.data, reply.made_at)


def read_book(data: object, made_at: float) -> Depth:
    for key, suffix, in_cents in _BOOK_FORMS:
        book = data.get(key) if isinstance(data, dict) else None
        if isinstance(book, dict) and any(side + suffix in book for side in OTHER_SIDE):
            bids = {}
            for side in OTHER_SIDE:
                rows = [] if book.get(side + suffix) is None else book[side + suffix]
                bids[side] = read_levels(_from_cents(rows) if in_cents else rows, side)[::-1]
            asks = {side: mirrored(bids[other]) for side, other in OTHER_SIDE.items()}
            return Depth(bids, asks, made_at)
    raise InvalidArgument(f"the reply is in no known form: {shown(data)}")


def _cents(value: object, name: str) -> Decimal:
    cents = read_number(value, name)
    if cents != int(cents):
        raise InvalidArgument(f"{name} must be whole cents, not {shown(value)}.")
    return tidy(cents / 100)


def _from_cents(rows: object) -> list[object]:
    return [
        [_cents(row[0], "a price"), *row[1:]] if isinstance(row, list) and row else None
        for row in read_list(rows, "a side", MAX_LEVELS)
    ]


def _dollars(raw: Json, key: str) -> object:
    if raw.get(f"{key}_dollars") not in (None, ""):
        return raw[f"{key}_dollars"]
    return None if raw.get(key) is None else _cents(raw[key], key)


def _settlement(raw: Json) -> Decimal | None:
    """What one YES contract pays."""
    if raw.get("result") in ("yes", "no"):
        return Decimal(raw["result"] == "yes")
    value = _dollars(raw, "settlement_value") if raw.get("result") == "scalar" else None
    return None if value is None else read_price(value, "settlement_value", ends=True)
