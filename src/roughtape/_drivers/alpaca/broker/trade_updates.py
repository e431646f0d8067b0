"""Telling the bot of its orders: `/stream`, and the fills among the account's activities."""

from functools import partial

from msgspec.structs import replace
from starlette.websockets import WebSocket

from roughtape._core.jsonio import Json
from roughtape._drivers.alpaca.broker.account import Account
from roughtape._drivers.alpaca.broker.desk import Desk
from roughtape._drivers.alpaca.broker.formats import decimal, money, uuid
from roughtape._drivers.alpaca.broker.order_views import Orders
from roughtape._drivers.alpaca.broker.sockets import Post, Stream
from roughtape._worlds.trading.sim.order_history import OrderEvent, OrderRecord, OrderStatus

_NAME = "trade_updates"
_WAITING = "held", "accepted"
_STATUSES: dict[str, OrderStatus] = {
    "new": "new",
    "partial_fill": "partially_filled",
    "fill": "filled",
    "canceled": "canceled",
    "replaced": "replaced",
    "expired": "expired",
}


class TradeUpdates:
    """A turn's observation says which fills a faulty broker tells late, or again.

    Every second late fill begins by cutting the stream.
    """

    def __init__(self, desk: Desk, orders: Orders, account: Account, post: Post) -> None:
        self._desk, self._orders, self._account, self._post = desk, orders, account, post
        self.listeners: list[Stream] = []
        self._cursor = 0
        self._fills: dict[int, OrderEvent] = {}
        # The fills that some observation has had.
        self._observed: set[int] = set()
        # By order, the events that wait behind a late fill.
        self._late: dict[int, list[OrderEvent]] = {}

    @property
    def awaited(self) -> bool:
        return bool(self.listeners and (self._late or self._desk.is_trading()))

    def on_turn(self, fill_ids: list[int]) -> None:
        untold, showing = self._orders.untold, self._desk.showing
        for fill_id in fill_ids:
            if fill_id in self._observed and self.listeners:
                self._send(self._fills[fill_id])
                showing.show_all("repeated_fill")
        self._observed.update(fill_ids)
        for order_id in [one for one in untold if not self._observed.isdisjoint(untold[one])]:
            del untold[order_id]
            for event in self._late.pop(order_id):
                self._tell(event)
        self.publish(turn_opened=True)
        for fault in showing.unshown(("late_fill",)) if self.listeners else ():
            showing.show([fault])
            if fault.number % 2 == 0:
                self._cut()

    def publish(self, *, turn_opened: bool = False) -> None:
        events, self._cursor = self._desk.orders.events(self._cursor)
        for event in events:
            order_id, fill = event.order_id, event.fill
            if fill:
                self._fills[fill["fill_id"]] = event
                if order_id in self._late or (
                    turn_opened and fill["fill_id"] not in self._observed
                ):
                    self._orders.untold.setdefault(order_id, {})[fill["fill_id"]] = fill
                    self._late.setdefault(order_id, [])
            if order_id in self._late:
                self._late[order_id].append(event)
            elif event.event != "rejected":  # The request itself was refused.
                self._tell(event)

    async def serve(self, socket: WebSocket) -> None:
        stream = Stream(socket, self._post)
        try:
            await stream.serve(partial(self._hear, stream))
        finally:
            if stream in self.listeners:
                self.listeners.remove(stream)

    def _hear(self, stream: Stream, message: Json) -> None:
        action, data = message.get("action"), message.get("data")
        answer: Json = {"stream": "error", "data": {"error_message": "invalid action"}}
        if action in ("auth", "authenticate"):
            status = {"action": "authenticate", "status": "authorized"}
            answer = {"stream": "authorization", "data": status}
        elif action == "listen":
            names = data.get("streams") if isinstance(data, dict) else None
            listens = isinstance(names, list) and _NAME in names
            self.listeners = [one for one in self.listeners if one is not stream] + [
                stream
            ] * listens
            answer = {"stream": "listening", "data": {"streams": [_NAME] * listens}}
        stream.send(answer, binary=True)

    def _cut(self) -> None:
        while self.listeners:
            self.listeners.pop().cut()

    def _tell(self, event: OrderEvent) -> None:
        if fill := event.fill:
            record = self._orders.get(event.order_id)
            short = record.request.side == "SELL" and event.position_qty < 0
            activity = {
                "activity_type": "FILL",
                "transaction_time": self._desk.times.fine(event.sim_time),
                "type": event.event,
                "price": money(fill["price_tick"]),
                "qty": decimal(fill["qty"]),
                "side": "sell_short" if short else record.request.side.lower(),
                "symbol": record.request.asset,
                "leaves_qty": decimal(max(0, round(record.qty - event.filled_qty, 6))),
                "cum_qty": decimal(event.filled_qty),
                "order_id": uuid("order", record.id),
                "order_status": _STATUSES[event.event],
            }
            self._account.add_activity(event.sim_time, activity)
        self._send(event)

    def _send(self, event: OrderEvent) -> None:
        if not self.listeners:
            return
        record = _as_of(self._orders.get(event.order_id), event)
        order, time = self._orders.view(record), self._desk.times.fine(event.sim_time)
        name: str = event.event
        if name == "new" and order["status"] in _WAITING:
            name = order["status"]
        data = {"event": name, "at": time, "timestamp": time, "order": order}
        if fill := event.fill:
            data |= {
                "execution_id": uuid("fill", fill["fill_id"]),
                "price": money(fill["price_tick"]),
                "qty": decimal(fill["qty"]),
                "position_qty": decimal(event.position_qty),
            }
        for stream in self.listeners:
            stream.push({"stream": _NAME, "data": data}, binary=True)


def _as_of(record: OrderRecord, event: OrderEvent) -> OrderRecord:
    status = _STATUSES[event.event]
    return replace(
        record,
        status=record.status if status == "new" and record.status in _WAITING else status,
        filled_qty=event.filled_qty,
        average_price_tick=event.average_price_tick,
        updated_at=event.sim_time,
        ended_at=None if status in ("new", "partially_filled") else event.sim_time,
    )
