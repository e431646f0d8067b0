"""A spread's legs, the venue protocol, and what a venue's reply proves."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, fields
from decimal import Decimal
from typing import Any, Literal, Protocol

import msgspec

from roughtape._core.bounded_json import to_bounded_json
from roughtape._core.errors import InvalidArgument, suggest
from roughtape._core.text import shorten
from roughtape._worlds.events.pricing.exact import (
    MAX_AMOUNT,
    ZERO,
    Number,
    read_choice,
    read_id,
    read_number,
    read_quantity,
    read_within,
    shown,
)

STATUSES = ("placed", "partially_filled", "filled", "cancelled", "rejected", "unknown")


@dataclass(frozen=True, init=False)
class SpreadLeg:
    """One limit order. `side` is "buy" or "sell", and `price` is in dollars."""

    side: str
    ticker: str
    price: Decimal
    quantity: Decimal

    def __init__(self, side: str, ticker: str, price: Number, quantity: Number) -> None:
        if (dollars := read_number(price, "price")) <= 0:
            raise InvalidArgument(f"price must be positive, not {shown(price)}.")
        object.__setattr__(self, "side", read_choice(side, "side", ("buy", "sell")))
        object.__setattr__(self, "ticker", read_id(ticker, "ticker"))
        object.__setattr__(self, "price", dollars)
        object.__setattr__(self, "quantity", read_quantity(quantity, "quantity"))


@dataclass(frozen=True)
class OrderReply:
    """What a venue says of one order. The executor checks each optional field that is given.

    `status` is placed, partially_filled, filled, cancelled, rejected or unknown. Only a rejection
    may leave `filled` out. Set `uncertain` when the adapter itself doubts the reply.
    """

    status: str
    filled: Number | None = None
    _: KW_ONLY
    remaining: Number | None = None
    client_order_id: str | None = None
    ticker: str | None = None
    side: str | None = None
    quantity: Number | None = None
    reason: str = ""
    uncertain: bool = False


class Venue(Protocol):
    """What the executor needs of a venue. A dict with `OrderReply`'s keys is a reply too."""

    def place(self, leg: SpreadLeg, client_order_id: str, /) -> OrderReply | Mapping[str, Any]:
        """Send one order. Raise if its fate is unknown."""

    def lookup(self, client_order_id: str, /) -> OrderReply | Mapping[str, Any] | None:
        """An order's state now. None promises that it never arrived, and never will."""

    def best_price(self, ticker: str, side: str, /) -> Number | None:
        """The best bid for a "sell" or the best ask for a "buy", or None if there is none."""


class Fate(msgspec.Struct, frozen=True):
    """What is known of one order. `filled` is the fills that are known, so it never falls."""

    state: Literal["complete", "failed", "uncertain"]
    status: str
    filled: Decimal = ZERO
    reason: str = ""


UNANSWERED = Fate("uncertain", "unknown", reason="no reply was recorded")


def doubt(reason: str, filled: Decimal = ZERO, status: str = "unknown") -> Fate:
    return Fate("uncertain", status, filled, shorten(to_bounded_json(reason), 500))


def judge(reply: object, leg: SpreadLeg, client_order_id: str) -> Fate:
    """Only a consistent, final reply about this very order settles it."""
    try:
        return _judge(_read_reply(reply), leg, client_order_id)
    except InvalidArgument as cause:
        return doubt(f"the reply is malformed: {cause}")


def _read_reply(reply: object) -> OrderReply:
    if isinstance(reply, Mapping) and "status" in reply:
        known = [field.name for field in fields(OrderReply)]
        # A key that is ignored might have held the fills.
        if unknown := [key for key in reply if key not in known]:
            raise InvalidArgument(
                f"unknown key {shown(unknown[0])}.{suggest(str(unknown[0]), known)}"
            )
        return OrderReply(**reply)
    if not isinstance(reply, OrderReply):
        raise InvalidArgument(f"expected an OrderReply or a dict with a status, got {shown(reply)}")
    return reply


def _judge(reply: OrderReply, leg: SpreadLeg, client_order_id: str) -> Fate:
    spelling = "cancelled" if str(reply.status).lower() == "canceled" else reply.status
    status = read_choice(spelling, "status", STATUSES)
    echoed = {
        "client_order_id": (reply.client_order_id, client_order_id),
        "ticker": (None if reply.ticker is None else str(reply.ticker), leg.ticker),
        "side": (None if reply.side is None else str(reply.side).lower(), leg.side),
    }
    for name, (said, sent) in echoed.items():
        if said is not None and said != sent:
            return doubt(f"the reply is about another order: its {name} is {shown(said)}")
    unstated = reply.filled is None and status not in ("filled", "cancelled")
    filled = ZERO if unstated else read_within(reply.filled, "filled", 0, MAX_AMOUNT)
    left = (
        ZERO
        if reply.remaining is None
        else read_within(reply.remaining, "remaining", 0, MAX_AMOUNT)
    )
    quantity = leg.quantity if reply.quantity is None else read_number(reply.quantity, "quantity")
    progress = f"{filled} of {leg.quantity} filled"
    doubts = {
        "the adapter doubts the reply": reply.uncertain,
        "the order may still be open": status in ("placed", "partially_filled", "unknown"),
        "the reply contradicts itself or the order": quantity != leg.quantity
        or filled + left > leg.quantity
        or (status == "filled" and filled != leg.quantity)
        or (status == "rejected" and filled > 0),
    }
    said = f": {reply.reason}" if reply.reason else ""
    for why, holds in doubts.items():
        if holds:
            return doubt(f"{why} ({status}, {progress}){said}", filled, status)
    if status == "filled":
        return Fate("complete", status, filled)
    return Fate(
        "failed", status, filled, shorten(to_bounded_json(f"{status} with {progress}{said}"), 500)
    )
