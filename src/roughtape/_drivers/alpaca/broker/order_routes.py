"""`/v2/orders`."""

from collections.abc import Callable

from roughtape._core.jsonio import Json
from roughtape._drivers.alpaca.broker.asking import Ask, Routes
from roughtape._drivers.alpaca.broker.desk import Desk
from roughtape._drivers.alpaca.broker.errors import ApiError
from roughtape._drivers.alpaca.broker.formats import uuid
from roughtape._drivers.alpaca.broker.order_views import Orders
from roughtape._drivers.alpaca.broker.trading import Trading
from roughtape._worlds.trading.sim.order_history import OrderRecord


class OrderRoutes:
    def __init__(self, desk: Desk, orders: Orders, trading: Trading) -> None:
        self._desk, self._orders, self._trading = desk, orders, trading
        self.routes: Routes = {
            "GET /v2/orders": self._list,
            "POST /v2/orders": trading.place,
            "DELETE /v2/orders": lambda _: (207, self.cancel_all()),
            "GET /v2/orders:by_client_order_id": self._by_client_id,
            "GET /v2/orders/{id}": self._one,
            "PATCH /v2/orders/{id}": trading.replace,
            "DELETE /v2/orders/{id}": trading.cancel_by_id,
        }

    def cancel_all(self) -> list[Json]:
        orders = self._orders
        answers: list[Json] = []
        for record in self._desk.orders.orders():
            status = 200
            try:
                if record.id not in orders.cancelling and orders.get(record.id).ended_at is None:
                    self._trading.cancel(record)
                body = orders.view(orders.get(record.id), nested=False)
            except ApiError as error:
                if error.status == 429 and not answers:
                    raise
                status, body = error.status, error.body
            answers.append({"id": uuid("order", record.id), "status": status, "body": body})
        return answers

    def _one(self, ask: Ask) -> Json:
        return self._orders.view(self._orders.as_told(self._orders.find(ask.text("id"))))

    def _by_client_id(self, ask: Ask) -> Json:
        record = self._orders.find_by_client_id(ask.text("client_order_id"))
        return self._orders.view(self._orders.as_told(record))

    def _list(self, ask: Ask) -> list[Json]:
        orders, nested = self._orders, ask.flag("nested")
        found = self._shown(ask)
        if nested:
            ids = {record.id for record in found}
            found = [record for record in found if orders.parent(record) not in ids]
        if ask.choice("direction", ("asc", "desc"), "desc") == "desc":
            found.reverse()
        return [orders.view(one, nested=nested) for one in found[: ask.count("limit", 50, 500)]]

    def _shown(self, ask: Ask) -> list[OrderRecord]:
        """Oldest first. A faulty list leaves out a live order, or has one that has filled."""
        orders, status = self._orders, ask.choice("status", ("open", "closed", "all"), "open")
        records = {r.id: r for r in self._desk.orders.orders("open" if status == "open" else "all")}
        records |= {one: orders.get(one) for one in orders.untold}
        listed = {order["id"] for order in self._desk.portfolio()["open_orders"]} | {*orders.untold}
        found = []
        asked = filter(self._filter(ask), (records[one] for one in sorted(records)))
        for record in map(orders.as_told, asked):
            if record.ended_at is not None or (status != "closed" and record.id in listed):
                found.append(record)
            elif status != "closed":
                self._desk.showing.show_order("hidden_order", record.id)
        return found

    def _filter(self, ask: Ask) -> Callable[[OrderRecord], bool]:
        symbols, side = ask.names("symbols"), ask.choice("side", ("buy", "sell"), "").upper()
        after, until = self._desk.time_in(ask, "after"), self._desk.time_in(ask, "until")
        below, above = (
            self._orders.find(ask.text(key)).id if key in ask else None
            for key in ("before_order_id", "after_order_id")
        )
        stocks = bool({"US_EQUITY", "ALL"} & {*(ask.names("asset_class") or ["ALL"])})
        # Times here are whole seconds, and an order comes a moment after the second begins.
        return lambda order: (
            stocks
            and (not symbols or order.request.asset in symbols)
            and side in ("", order.request.side)
            and (after is None or order.placed_at >= after)
            and (until is None or order.placed_at < until)
            and (below is None or order.id < below)
            and (above is None or order.id > above)
        )
