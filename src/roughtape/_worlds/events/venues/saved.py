"""Quotes from a venue's reply that a user saved: markets, events or books."""

from typing import Any

from roughtape._core.jsonio import Json
from roughtape._worlds.events.pricing.exact import exactly, read_id
from roughtape._worlds.events.pricing.quotes import OTHER_SIDE, TOP_KEYS, read_levels
from roughtape._worlds.events.venues.http import objects
from roughtape._worlds.events.venues.kalshi import KalshiReader, read_book
from roughtape._worlds.events.venues.polymarket import PolymarketReader

_LISTS = ("markets", "events", "orderbooks", "data")
_KALSHI_BOOKS = {"orderbook", "orderbook_fp"}
_GAMMA = {"question", "clobTokenIds", "conditionId", "outcomePrices", "bestAsk"}


@exactly
def saved_checks(data: Any) -> list[Json]:
    """A check for each event, and one for the other markets. Empty if this is no venue's reply.

    Beside its `quotes`, each has the `doubts` that the reply raises.
    """
    events: list[Json] = []
    loose: list[Json] = []
    more = False
    for item in _items(data):
        more |= bool(item.get("cursor") or item.get("next_cursor"))
        event = item["event"] if isinstance(item.get("event"), dict) else item
        if event.keys() & {"event_ticker", "slug", "title"} and "markets" in event | item:
            events.append(event | {"markets": item.get("markets") or event.get("markets")})
        elif _is_market(item):
            loose.append(item)
        elif key := next((key for key in _LISTS if isinstance(item.get(key), list)), None):
            inner = _items(item[key])
            events += [one for one in inner if "markets" in one]
            loose += [one for one in inner if "markets" not in one]
        else:
            loose.append(item)
    loose = [one["market"] if isinstance(one.get("market"), dict) else one for one in loose]
    if not all(map(_is_market, loose)):
        return []
    checks = [_check(objects(event, "markets", "the event"), event) for event in events]
    if loose:
        checks.append(_check(loose, {}))
        if more:
            checks[-1]["doubts"].append(
                "This is one page of a longer list: outcomes may be missing."
            )
    return checks


def _items(data: Any) -> list[Json]:
    items = data if isinstance(data, list) else [data]
    return items if all(isinstance(item, dict) for item in items) else []


def _is_market(raw: Json) -> bool:
    return "market_id" not in raw and bool(
        raw.keys() & {"ticker", "asset_id", *_KALSHI_BOOKS, *_GAMMA}
    )


def _check(markets: list[Json], event: Json) -> Json:
    quotes = [_quote(raw, number) for number, raw in enumerate(markets, 1)]
    doubts = [doubt for quote in quotes if (doubt := quote.pop("doubt", ""))]
    if len(ids := {quote.get("event_id") for quote in quotes} - {None, ""}) > 1:
        doubts.append(f"The markets belong to {len(ids)} events.")
    if event.get("mutually_exclusive") is False or event.get("negRisk") is False:
        doubts.append("The venue does not list this event's outcomes as mutually exclusive.")
    if any("fee_schedule" not in quote for quote in quotes):
        doubts.append("The reply does not give every market's fees, so the default rates are used.")
    name = event.get("event_ticker") or event.get("slug") or event.get("title")
    return {"quotes": quotes, "doubts": doubts} | ({"name": name} if name else {})


def _quote(raw: Json, number: int) -> Json:
    if raw.keys() & _KALSHI_BOOKS:
        bids = read_book(raw, 0).bids
        quote = {"venue": "kalshi", "market_id": raw.get("ticker") or f"book {number}"}
        return quote | {f"{side}_bids": bids[side] for side in OTHER_SIDE}
    if "asset_id" in raw:  # One outcome's token, which is a contract of its own.
        quote = {"venue": "polymarket", "market_id": read_id(raw["asset_id"], "asset_id")}
        return quote | {
            f"yes_{half}": read_levels(objects(raw, half, "the book"), half)
            for half in ("bids", "asks")
        }
    reader = PolymarketReader() if raw.keys() & _GAMMA else KalshiReader()
    summary = reader._summary(raw)
    quote = {key: summary[key] for key in ("venue", "market_id", "event_id")}
    if raw.get("feeSchedule") or raw.get("feesEnabled") is False:
        quote["fee_schedule"] = reader._fees(raw).describe()
    # Without it a basket would look cheap, so it stays, with no price.
    if not summary["open"]:
        return quote | {"doubt": f"Market {quote['market_id']} is {summary['status']}, not open."}
    for key in TOP_KEYS:
        quote |= {key: summary[key], f"{key}_size": raw.get(f"{key}_size_fp") or None}
    return quote
