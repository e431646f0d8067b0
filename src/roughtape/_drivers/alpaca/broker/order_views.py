"""The account's orders as Alpaca shows them, with what only Alpaca knows of each."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from roughtape._core.jsonio import Json
from roughtape._drivers.alpaca.broker.desk import Desk
from roughtape._drivers.alpaca.broker.errors import ApiError, invalid
from roughtape._drivers.alpaca.broker.formats import decimal, money, number_in, price, uuid
from roughtape._worlds.trading.calendar import DAY_TICKS
from roughtape._worlds.trading.schema import OrderFill
from roughtape._worlds.trading.sim.order_history import OrderRecord

_ENDS = {"filled": "filled_at", "canceled": "canceled_at", "expired": "expired_at"}
_ENDS["replaced"] = "replaced_at"
_NO_ENDS = dict.fromkeys([*_ENDS.values(), "failed_at"])
_GTC_TICKS = 90 * DAY_TICKS


@dataclass
class Terms:
    """What the bot asked for and the market has no use for."""

    client_order_id: str | None = None
    order_class: str = "simple"
    extended_hours: bool = False
    position_intent: str | None = None
    # The two halves of an `oco`: the limit order is the parent, and the stop its leg.
    parent: int | None = None
    legs: list[int] = field(default_factory=list)


class Orders:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self.terms: dict[int, Terms] = {}
        self.by_client_id: dict[str, int] = {}
        self.cancelling: set[int] = set()
        # By order and by fill id, the fills that the broker is late in telling.
        self.untold: dict[int, dict[int, OrderFill]] = {}

    def remember(self, order_id: int, terms: Terms) -> None:
        self.terms[order_id] = terms
        if terms.client_order_id:
            self.by_client_id[terms.client_order_id] = order_id

    def get(self, order_id: int) -> OrderRecord:
        record = self._desk.orders.order(order_id)
        assert record
        return record

    def find(self, text: str) -> OrderRecord:
        try:
            number = number_in("order", text)
        except ValueError:
            raise invalid("order_id is missing or is not a UUID", "unknown_order") from None
        return self._found(number, text)

    def find_by_client_id(self, text: str) -> OrderRecord:
        try:
            number = self.by_client_id.get(text) or number_in("client", text)
        except ValueError:
            number = None
        return self._found(number, text)

    def working(self, symbol: str) -> list[OrderRecord]:
        """A cancel on its way reaches the market before any later order, so it counts as done."""
        return [
            record
            for record in self._desk.orders.orders()
            if record.request.asset == symbol and record.status != "pending_replace"
            if record.id not in self.cancelling
        ]

    def parent(self, record: OrderRecord) -> int | None:
        terms = self.terms.get(record.id)
        parent = terms.parent if terms else None
        return record.parent_id if parent is None else self._latest(parent).id

    def legs(self, record: OrderRecord) -> list[OrderRecord]:
        terms = self.terms.get(record.id)
        return [self._latest(leg) for leg in record.legs or (terms.legs if terms else ())]

    def order_class(self, record: OrderRecord) -> str:
        terms = self.terms.get(record.id if record.parent_id is None else record.parent_id)
        return terms.order_class if terms else "simple"

    def as_told(self, record: OrderRecord) -> OrderRecord:
        """Without the fills that the broker is late in telling."""
        if not (late := self.untold.get(record.id)):
            return record
        self._desk.showing.show_all("late_fill", record.request.asset)
        filled = round(record.filled_qty - sum(fill["qty"] for fill in late.values()), 6)
        cents = record.filled_qty * (record.average_price_tick or 0)
        cents -= sum(fill["qty"] * fill["price_tick"] for fill in late.values())
        return replace(
            record,
            status="partially_filled" if filled else "new",
            filled_qty=filled,
            average_price_tick=cents / filled if filled else None,
            ended_at=None,
        )

    def view(self, record: OrderRecord, *, nested: bool = True) -> Json:
        desk, request = self._desk, record.request
        terms = self.terms.get(record.id) or Terms()
        placed, kind = desk.times.fine(record.placed_at), request.type.lower()
        ends: Json = {}
        if record.ended_at is not None:
            ends[_ENDS[record.status]] = desk.times.fine(record.ended_at)
        legs = self.legs(record) if nested else []
        return {
            "id": uuid("order", record.id),
            "client_order_id": terms.client_order_id or uuid("client", record.id),
            "created_at": placed,
            "updated_at": desk.times.fine(record.updated_at),
            "submitted_at": placed,
            **(_NO_ENDS | ends),
            "expires_at": desk.times.whole(self._expiry(record)),
            "replaced_by": record.replaced_by and uuid("order", record.replaced_by),
            "replaces": record.replaces and uuid("order", record.replaces),
            "asset_id": desk.asset_ids[request.asset],
            "symbol": request.asset,
            "asset_class": "us_equity",
            "notional": price(request.notional_cents),
            "qty": None if request.notional_cents else decimal(record.qty),
            "filled_qty": decimal(record.filled_qty),
            "filled_avg_price": price(record.average_price_tick),
            "order_class": self.order_class(record),
            "order_type": kind,
            "type": kind,
            "side": request.side.lower(),
            "position_intent": terms.position_intent or f"{request.side.lower()}_to_close",
            "time_in_force": request.time_in_force.lower(),
            "limit_price": price(request.price_tick),
            "stop_price": price(record.stop_tick),
            "status": self.status(record),
            "extended_hours": terms.extended_hours,
            "legs": [self.view(self.as_told(leg), nested=False) for leg in legs] or None,
            "trail_percent": request.trail_bps and money(request.trail_bps),
            "trail_price": price(request.trail_ticks),
            "hwm": price(record.best_mark_tick),
        }

    def _expiry(self, record: OrderRecord) -> int:
        """Alpaca cancels a `gtc` order after 90 days, which no run lasts."""
        calendar, lasts = self._desk.calendar, record.request.time_in_force == "GTC"
        time = record.placed_at + _GTC_TICKS * lasts
        return (calendar.day_at(time) if calendar.is_open(time) else calendar.next_day(time)).close

    def status(self, record: OrderRecord) -> str:
        if record.ended_at is None and record.id in self.cancelling:
            return "pending_cancel"
        if record.status == "pending_new" and not self._desk.calendar.is_open(self._desk.now):
            return "accepted"
        # Of two linked exits, Alpaca sends the limit order to the market and holds the stop.
        is_exit = record.request.is_stop and self.parent(record) is not None
        if is_exit and record.status in ("new", "pending_new"):
            return "new" if self.order_class(record) == "oto" else "held"
        return record.status

    def _latest(self, order_id: int) -> OrderRecord:
        record = self.get(order_id)
        while record.replaced_by:
            record = self.get(record.replaced_by)
        return record

    def _found(self, number: int | None, text: str) -> OrderRecord:
        record = None if number is None else self._desk.orders.order(number)
        if record is None:
            raise ApiError(404, f"order not found for {text[:128]}", reason="unknown_order")
        return record
