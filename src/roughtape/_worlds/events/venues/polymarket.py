"""Polymarket's public markets (Gamma) and books (CLOB). YES is the first outcome, by any name."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

from roughtape._core.errors import InvalidArgument
from roughtape._core.jsonio import Json
from roughtape._worlds.events.pricing.exact import exactly, read_id, read_number, read_price, shown
from roughtape._worlds.events.pricing.fees import FeeSchedule, fee_schedule
from roughtape._worlds.events.pricing.quotes import OTHER_SIDE, read_levels
from roughtape._worlds.events.venues.http import VenueError, objects, pages, segment
from roughtape._worlds.events.venues.reader import Depth, Reader, listed_price, text

GAMMA_URL = "https://gamma-api.polymarket.com"
CLOB_URL = "https://clob.polymarket.com"

_BUSIEST_OPEN = {"active": "true", "closed": "false", "order": "volume24hr", "ascending": "false"}


class PolymarketReader(Reader):
    """Polymarket, read-only.

    The other options are `max_age_seconds` (60), `retries` (4), and for tests `transport` (such as
    `httpx.MockTransport`), `sleep` and `clock`.
    """

    venue = "polymarket"

    def __init__(
        self, *, gamma_url: str = GAMMA_URL, clob_url: str = CLOB_URL, **options: Any
    ) -> None:
        super().__init__(**options)
        self._gamma = gamma_url.rstrip("/")
        self._clob = clob_url.rstrip("/")

    def _search(self, query: str, limit: int, series_ticker: str) -> Iterator[Json]:
        found = self._matching(query, limit) if query else self._busiest(limit)
        return (summary for summary in map(self._summary, found) if summary["open"])

    def _matching(self, query: str, limit: int) -> Iterator[Json]:
        def fetch(page: str) -> Any:
            url = f"{self._gamma}/public-search"
            data = self._get(url, q=query, limit_per_type=min(limit, 100), page=page).data
            paging = data.get("pagination") if isinstance(data, dict) else None
            if not isinstance(paging, dict):
                return data
            # A search that finds nothing has its paging, but no "events".
            return {"events": None, **data, "next": paging.get("hasMore") and int(page or 1) + 1}

        what = "polymarket: /public-search"
        for page in pages(fetch, "next", what):
            for event in objects(page, "events", what):
                for raw in objects({"markets": None} | event, "markets", what):
                    yield {"events": [event]} | raw

    def _busiest(self, limit: int) -> Iterator[Json]:
        def fetch(cursor: str) -> Any:
            url, size = f"{self._gamma}/markets", min(limit, 100)
            try:
                return self._get(
                    f"{url}/keyset", limit=size, after_cursor=cursor, **_BUSIEST_OPEN
                ).data
            except VenueError as error:
                if error.status != 404 or cursor:
                    raise
            # The older endpoint gives a bare list.
            markets = self._get(url, limit=min(limit, 500), **_BUSIEST_OPEN).data
            return {"markets": markets} if isinstance(markets, list) else markets

        for page in pages(fetch, "next_cursor", "polymarket: /markets"):
            yield from objects(page, "markets", "polymarket: /markets")

    def _raw_market(self, market_id: str) -> Json:
        raw = self._get(f"{self._gamma}/markets/{segment(market_id)}").data
        if not isinstance(raw, dict) or text(raw, "id") != str(market_id).strip():
            raise VenueError(
                f"polymarket: asked for market {shown(market_id)}, and got {shown(raw)}."
            )
        return raw

    @exactly
    def _summary(self, raw: Json) -> Json:
        tokens = _tokens(raw)
        event = next(iter(objects({"events": None} | raw, "events", "polymarket")), {})
        bid, ask = (listed_price(raw.get(key), key) for key in ("bestBid", "bestAsk"))
        paused = raw.get("active") is False or raw.get("acceptingOrders") is False
        closed = raw.get("closed") or raw.get("resolutionStatus") == "resolved"
        status = "closed" if closed else "paused" if paused else "active"
        outcomes = [str(outcome) for outcome in _inner_list(raw, "outcomes")]
        volume = raw.get("volumeNum", raw.get("volume"))
        return {
            "venue": self.venue,
            "market_id": read_id(raw.get("id"), "id"),
            "title": text(raw, "question"),
            "yes_sub_title": text(raw, "groupItemTitle") or "".join(outcomes[:1]),
            "event_id": text(event, "id"),
            "event_title": text(event, "title"),
            "outcomes": outcomes,
            "yes_token_id": tokens.get("yes"),
            "no_token_id": tokens.get("no"),
            "yes_bid": bid,
            "yes_ask": ask,
            "no_bid": None if ask is None else 1 - ask,
            "no_ask": None if bid is None else 1 - bid,
            "volume": None if volume in (None, "") else read_number(volume, "volume"),
            "close_time": text(raw, "endDate"),
            "end_date": text(raw, "endDate"),
            "status": status,
            "open": status == "active",
            "rules": text(raw, "description"),
            "resolution_source": text(raw, "resolutionSource"),
            "neg_risk": bool(raw.get("negRisk")),
            "settlement_value": _settlement(raw) if closed else None,
        }

    def _fees(self, raw: Json) -> FeeSchedule:
        if raw.get("feesEnabled") is False:
            return fee_schedule(self.venue, {"polymarket_rate": 0})
        listed = raw.get("feeSchedule") or {}
        if not isinstance(listed, dict) or listed.get("takerOnly") is False:
            raise InvalidArgument(f"feeSchedule {shown(listed)} has no known formula.")
        terms = {
            "polymarket_rate": listed.get("rate"),
            "polymarket_exponent": listed.get("exponent"),
        }
        return fee_schedule(self.venue, terms)

    @exactly
    def _depth(self, market_id: str, raw: Json | None) -> Depth:
        tokens = _tokens(raw or self._raw_market(market_id))
        if not tokens:
            raise InvalidArgument("the market does not have exactly two outcome tokens.")
        bids, asks, times = {}, {}, []
        for side, token in tokens.items():
            reply = self._get(f"{self._clob}/book", token_id=token)
            book = reply.data
            if not isinstance(book, dict) or str(book.get("asset_id", token)) != token:
                raise InvalidArgument(
                    f"the reply is not token {shown(token)}'s book: {shown(book)}"
                )
            bids[side] = read_levels(objects(book, "bids", "polymarket: /book"), "bids")[::-1]
            asks[side] = read_levels(objects(book, "asks", "polymarket: /book"), "asks")
            _check_stamp(book.get("timestamp"))
            times.append(reply.made_at)
        return Depth(bids, asks, min(times))


def _check_stamp(value: object) -> None:
    """It is the time of the book's last change, so a quiet book's is old. That is no staleness."""
    if value not in (None, "") and not re.fullmatch(r"[0-9]{1,14}", str(value)):
        raise InvalidArgument(f"the timestamp is {shown(value)}, not Unix milliseconds.")


def _inner_list(raw: Json, key: str) -> list[Any]:
    """Gamma sends lists as JSON inside a string."""
    value = raw.get(key) or []
    if isinstance(value, str):
        with suppress(ValueError, ArithmeticError, RecursionError):
            value = json.loads(value, parse_float=Decimal)
    if not isinstance(value, list):
        raise InvalidArgument(f"{key} must be a list, not {shown(value)}.")
    return value


def _tokens(raw: Json) -> dict[str, str]:
    keys = ["clobTokenIds", "positionIds"][:: -1 if raw.get("version") == "v2" else 1]
    ids = _inner_list(raw, keys[0]) or _inner_list(raw, keys[1])
    if len(ids) != 2 or ids[0] == ids[1]:
        return {}
    return {side: read_id(id, "a token id") for side, id in zip(OTHER_SIDE, ids, strict=True)}


def _settlement(raw: Json) -> Decimal | None:
    """What one YES share pays. A closed market shows its last prices until it is resolved."""
    prices = [read_price(p, "outcomePrices", ends=True) for p in _inner_list(raw, "outcomePrices")]
    if len(prices) != 2 or sum(prices) != 1:
        return None
    # A market of the second protocol has a status of its own, which overrules the oracle's.
    if status := raw.get("resolutionStatus") or raw.get("umaResolutionStatus"):
        return prices[0] if status in ("resolved", "settled") else None
    # The oldest markets have neither, and only their prices show the result.
    return prices[0] if prices[0] in (0, 1) and raw.get("version") != "v2" else None
