"""A caller's quotes, checked and reduced to what each side costs to buy."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from typing import Any, TypeAlias

from roughtape._core.errors import InvalidArgument, suggest
from roughtape._worlds.events.pricing.exact import (
    MAX_AMOUNT,
    read_flag,
    read_id,
    read_price,
    read_within,
    shown,
    tidy,
)
from roughtape._worlds.events.pricing.fees import FEE_TERMS, FeeSchedule, fee_schedule
from roughtape._worlds.events.pricing.relations import MAX_MARKETS

# A price in dollars and a size in contracts.
Level: TypeAlias = tuple[Decimal, Decimal]

OTHER_SIDE = {"yes": "no", "no": "yes"}
MAX_LEVELS = 2000
TOP_KEYS = ("yes_bid", "yes_ask", "no_bid", "no_ask")
QUOTE_KEYS = (
    "market_id",
    "venue",
    *(key + suffix for suffix in ("", "s", "_size") for key in TOP_KEYS),
    *FEE_TERMS,
    # What the venue readers add, so that their quotes can be passed straight in.
    *("fee_schedule", "title", "yes_sub_title", "rules", "event_id", "age_seconds", "stale"),
)


@dataclass(frozen=True)
class Asks:
    """What one side costs, best first. Without `sized`, it is one price for any size."""

    levels: Sequence[Level]
    sized: bool


@dataclass(frozen=True)
class Quote:
    market_id: str
    venue: str
    asks: Mapping[str, Asks]
    fees: FeeSchedule
    stale: bool

    @property
    def crossed(self) -> bool:
        yes, no = self.asks["yes"].levels, self.asks["no"].levels
        return bool(yes and no) and yes[0][0] + no[0][0] < 1


def mirrored(levels: Iterable[Level]) -> list[Level]:
    """Bids on one side as the asks that they are on the other, or the reverse."""
    return [(tidy(1 - price), size) for price, size in levels]


def take(levels: Iterable[Level], contracts: Decimal) -> list[Level]:
    """The fills of an order that walks `levels`. They fall short where the book does."""
    fills = []
    for price, size in levels:
        if contracts <= 0:
            break
        fills.append((price, min(size, contracts)))
        contracts -= size
    return fills


def total_size(levels: Iterable[Level]) -> Decimal:
    return sum((size for _, size in levels), Decimal(0))


def total_value(levels: Iterable[Level]) -> Decimal:
    return sum((price * size for price, size in levels), Decimal(0))


def read_levels(rows: object, name: str) -> list[Level]:
    """Levels in ascending order of price. Empty ones are dropped."""
    levels = []
    for number, row in enumerate(read_list(rows, name, MAX_LEVELS), 1):
        place = f"{name} level {number}"
        if isinstance(row, Mapping) and row.keys() >= {"price", "size"}:
            row = row["price"], row["size"]
        if isinstance(row, str | bytes | Mapping) or not hasattr(row, "__len__") or len(row) != 2:
            raise InvalidArgument(f"{place} must be [price, size], not {shown(row)}.")
        price, size = row
        size = read_within(size, f"{place}: the size", 0, MAX_AMOUNT)
        price = read_price(price, f"{place}: the price", ends=not size)
        if size:
            levels.append((price, size))
    return sorted(levels, key=lambda level: level[0])


def read_list(items: object, name: str, limit: int) -> list[Any]:
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise InvalidArgument(f"{name} must be a list, not {shown(items)}.")
    if len(rows := list(islice(items, limit + 1))) > limit:
        raise InvalidArgument(f"{name} has more than the limit of {limit:,} items.")
    return rows


def read_quotes(quotes: object) -> list[Quote]:
    read: dict[tuple[str, str], Quote] = {}
    for number, data in enumerate(read_list(quotes, "quotes", MAX_MARKETS), 1):
        try:
            quote = _read_quote(data)
        except InvalidArgument as cause:
            raise InvalidArgument(f"quote {number}: {cause}") from None
        key = quote.venue, quote.market_id.casefold()
        if key in read:
            raise InvalidArgument(
                f"quote {number}: duplicate contract {shown(quote.market_id)} on {quote.venue}. "
                "List each market once."
            )
        read[key] = quote
    return list(read.values())


def _read_quote(data: object) -> Quote:
    if not isinstance(data, Mapping):
        raise InvalidArgument(f"must be an object with market_id and prices, not {shown(data)}.")
    for key in data:
        if key not in QUOTE_KEYS:
            raise InvalidArgument(f"unknown key {shown(key)}.{suggest(str(key), QUOTE_KEYS)}")
    given = {key: value for key, value in data.items() if value is not None}
    market_id = read_id(given.get("market_id"), "market_id")
    described = given.get("fee_schedule", {"terms": {}})
    if not isinstance(described, Mapping) or not isinstance(described.get("terms"), Mapping):
        raise InvalidArgument("fee_schedule must be as get_quote gave it, with its `terms`.")
    terms = {**described["terms"], **{key: given[key] for key in FEE_TERMS if key in given}}
    fees = fee_schedule(given.get("venue", described.get("venue", "kalshi")), terms)
    ladders = {key: _ladder(given, key) for key in TOP_KEYS}
    asks = {
        side: _asks(ladders[f"{side}_ask"], ladders[f"{other}_bid"])
        for side, other in OTHER_SIDE.items()
    }
    return Quote(market_id, fees.venue, asks, fees, read_flag(given.get("stale", False), "stale"))


def _ladder(given: Mapping[str, Any], key: str) -> Asks:
    """The levels under one of TOP_KEYS. A price of 0 or 1 is how venues say "none"."""
    price = read_price(given.get(key, 0), key, ends=True)
    size = read_within(given.get(f"{key}_size", MAX_AMOUNT), f"{key}_size", 0, MAX_AMOUNT)
    if f"{key}s" in given:
        return Asks(read_levels(given[f"{key}s"], f"{key}s"), True)
    return Asks([(price, size)] if 0 < price < 1 and size else [], f"{key}_size" in given)


def _asks(own: Asks, other_bids: Asks) -> Asks:
    """A bid for one side is the same order as an ask for the other, so only one of them counts."""
    implied = Asks(mirrored(reversed(other_bids.levels)), other_bids.sized)
    if own.sized or implied.sized:
        # A bare price must not bring back liquidity that the depth says is not there.
        return own if own.sized and own.levels else implied if implied.sized else own
    return own if own.levels else implied
