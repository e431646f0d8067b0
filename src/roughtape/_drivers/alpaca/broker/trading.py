"""Placing, replacing and cancelling: Alpaca's checks, then the market, then Alpaca's answer."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from roughtape._core.jsonio import Json
from roughtape._drivers.alpaca.broker import order_rules
from roughtape._drivers.alpaca.broker.asking import Ask, json_object
from roughtape._drivers.alpaca.broker.desk import Desk
from roughtape._drivers.alpaca.broker.errors import ApiError, Dropped, invalid
from roughtape._drivers.alpaca.broker.formats import money
from roughtape._drivers.alpaca.broker.order_terms import (
    client_id,
    market_id,
    read_change,
    read_order,
)
from roughtape._drivers.alpaca.broker.order_views import Orders, Terms
from roughtape._worlds.trading.checks.shown import CLIENT_RETRY
from roughtape._worlds.trading.shares import to_shares
from roughtape._worlds.trading.sim.order_history import OrderRecord

_REUSED = "client_order_id must be unique"
_FORBIDDEN = ("position_limit", "too_many_open_orders", "below_minimum")
# Alpaca adds pending_new, which there is over in milliseconds, and here lasts a second.
_NOT_REPLACEABLE = ("accepted", "pending_cancel", "pending_replace")
# Alpaca's clients send a request again 3 s after this status, which may span a fourth second.
_TIMED_OUT, _CLIENT_RETRY_TICKS = 504, (3, 4)


class Trading:
    def __init__(self, desk: Desk, orders: Orders, settings: Json) -> None:
        self._desk, self._orders, self._settings = desk, orders, settings
        self._answers_lost = self._pairs = 0
        # The last order that was taken and answered with a 504: its body and its time.
        self._timed_out: tuple[bytes, int] | None = None

    def place(self, ask: Ask) -> Json:
        sent = json_object(ask.content) or {}
        tried = {"asset": sent.get("symbol"), **sent} if sent else ask.content.decode("latin-1")
        with self._refusing("place", tried):
            body = ask.body()
            if "legs" in body:
                raise self._desk.not_served("options", "an order with legs", 422)
            symbol = self._desk.symbol(body.text("symbol"), 422, 'asset "{}" not found')
            order, terms = read_order(body, symbol)
            # A retry goes on to the market, which knows it from a new order under an old id.
            is_retry = terms.client_order_id in self._orders.by_client_id
            if not is_retry:
                self._require_allowed(order, terms)
        if terms.order_class == "oco":
            return self._place_pair(order, terms, is_retry=is_retry)
        result, record = self._send(order, terms)
        if record and self._timed_out:
            content, sim_time = self._timed_out
            if content == ask.content and self._desk.now - sim_time in _CLIENT_RETRY_TICKS:
                self._desk.session.note(CLIENT_RETRY, {"order_id": record.id})
        try:
            return self._answer(result, record)
        except ApiError as error:
            if record and error.status == _TIMED_OUT:
                self._timed_out = ask.content, self._desk.now
            raise

    def close(self, symbol: str, qty: float) -> Json:
        """Trade so many of the position's shares at market."""
        position = self.position(symbol)
        side = "SELL" if position > 0 else "BUY"
        order = {"asset": symbol, "side": side, "type": "MARKET", "qty": qty}
        with self._refusing("place", order):
            order_rules.require_available(order, position, 0, self._orders.working(symbol))
        order |= {"time_in_force": "DAY", "reduce_only": True}
        return self._answer(*self._send(order, Terms()))

    def replace(self, ask: Ask) -> Json:
        orders = self._orders
        with self._refusing("place", {"type": "REPLACE", **(json_object(ask.content) or {})}):
            old, body = orders.find(ask.text("id")), ask.body()
            change = read_change(body, by_percent=bool(old.request.trail_bps))
            terms = orders.terms.get(old.id) or Terms(order_class=orders.order_class(old))
            terms = replace(terms, client_order_id=client_id(body))
            if old.ended_at is None:
                self._require_replaceable(old, change)
        return self._answer(*self._send({"type": "REPLACE", "order_id": old.id, **change}, terms))

    def cancel_by_id(self, ask: Ask) -> tuple[int, None]:
        with self._refusing("cancel", {"order_id": ask.text("id")}):
            record = self._orders.find(ask.text("id"))
        self.cancel(record)
        return 204, None

    def cancel(self, record: OrderRecord) -> None:
        """Linked exits go together, as do an entry that has not filled and its exits."""
        orders = self._orders
        result = self._desk.send("cancel_order", {"order_id": record.id})
        if not result.get("accepted"):
            raise self._refusal(result, record.request.asset, record.id)
        orders.cancelling.add(record.id)
        parent_id = orders.parent(record)
        head = record if parent_id is None else orders.get(parent_id)
        if head is record and record.filled_qty and not record.request.oco:
            return
        for other in (head, *orders.legs(head)):
            if other.id not in orders.cancelling and orders.get(other.id).ended_at is None:
                self._desk.send("cancel_order", {"order_id": other.id})
                orders.cancelling.add(other.id)

    def position(self, symbol: str) -> float:
        return to_shares(self._desk.account.booked(symbol))

    @contextmanager
    def _refusing(self, action: str, sent: object) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            self._desk.record_refusal(action, sent, error)
            raise

    def _require_allowed(self, order: Json, terms: Terms) -> None:
        symbol, sells = order["asset"], order["side"] == "SELL"
        position, mark = self.position(symbol), self._desk.account.listings[symbol].book.mark
        if self._settings["suspend_trade"]:
            raise ApiError(403, "new orders are rejected by user request", reason="suspended")
        if self._settings["no_shorting"] and sells and position <= 0:
            raise ApiError(403, "account is not allowed to short", reason="no_shorting")
        working = self._orders.working(symbol)
        order_rules.require_allowed(order, terms.order_class, position, mark, working)
        closes = position > 0 if sells else position < 0
        intent = f"{order['side'].lower()}_to_{'close' if closes else 'open'}"
        if terms.position_intent not in (None, intent):
            message = f"position intent mismatch, inferred: {intent}, specified: "
            raise ApiError(422, f"{message}{terms.position_intent}", reason="bad_side")
        terms.position_intent = intent

    def _require_replaceable(self, old: OrderRecord, change: Json) -> None:
        request = old.request
        if (status := self._orders.status(old)) in _NOT_REPLACEABLE:
            raise ApiError(422, f"cannot replace order in {status} status", reason="bad_replace")
        if request.notional_cents or ("qty" in change and old.qty % 1):
            message = "cannot replace a notional order, or change a fractional qty"
            raise ApiError(422, message, reason="bad_replace")
        position = self.position(request.asset)
        if "qty" in change and position * request.sign < 0 and not request.reduce_only:
            others = [one for one in self._orders.working(request.asset) if one.id != old.id]
            qty = change["qty"] - old.filled_qty
            rest = {"asset": request.asset, "side": request.side, "qty": qty}
            if qty > 0:
                order_rules.require_available(rest, position, 0, others)

    def _place_pair(self, order: Json, terms: Terms, *, is_retry: bool) -> Json:
        """An `oco` is two orders here. If the second is not taken, the first is withdrawn."""
        if is_retry:
            raise invalid(_REUSED)
        self._pairs += 1
        limit, stop = order.pop("take_profit_tick"), order.pop("stop_loss_tick")
        stop_limit = order.pop("stop_loss_limit_tick", None)
        order |= {"oco": f"oco-{self._pairs}", "reduce_only": True}
        kind = "STOP_LIMIT" if stop_limit else "STOP"
        leg_terms = Terms(order_class="oco")
        first, leg = self._send(
            order | {"type": kind, "stop_tick": stop, "price_tick": stop_limit}, leg_terms
        )
        if leg is None:
            return self._answer(first, None)
        second, head = self._send(order | {"price_tick": limit}, terms)
        if head is not None:
            leg_terms.parent, terms.legs = head.id, [leg.id]
        elif leg.ended_at is None and self._desk.send("cancel_order", {"order_id": leg.id}).get(
            "accepted"
        ):
            self._orders.cancelling.add(leg.id)
        return self._answer(first if head and not first["accepted"] else second, head)

    def _send(self, order: Json, terms: Terms) -> tuple[Json, OrderRecord | None]:
        """The market's result, and the order if it was taken, which a lost answer does not say."""
        history = self._desk.orders
        _, cursor = history.events(1 << 62)
        name = market_id(terms.client_order_id)
        result = self._desk.send("place_order", order | {"client_order_id": name})
        result["about"] = order.get("asset", ""), order.get("order_id")
        events, _ = history.events(cursor)
        made = (self._orders.get(event.order_id) for event in events if event.event == "new")
        record = next((one for one in made if not one.forced), None)
        if record:
            self._orders.remember(record.id, terms)
        return result, record

    def _answer(self, result: Json, record: OrderRecord | None) -> Json:
        if result.get("duplicate"):
            raise invalid(_REUSED)
        if result.get("accepted", False) is None:
            self._answers_lost += 1
            # By a fault's own number, so that hiding one in a placebo changes no other.
            fault = self._desk.showing.latest("lost_ack", "lost_order")
            if (fault.number if fault else self._answers_lost) % 2:
                raise ApiError(_TIMED_OUT, "request timed out")
            raise Dropped
        if record is None:
            raise self._refusal(result, *result["about"])
        return self._orders.view(record)

    def _refusal(self, result: Json, symbol: str, order_id: int | None) -> ApiError:
        code, message = result.get("reject_reason"), str(result.get("message"))
        if code in (None, "rate_limited"):  # With no code, the turn has had its fill of orders.
            return ApiError(429, "rate limit exceeded")
        if code == "client_order_id_reused":
            return invalid(_REUSED)
        if code == "insufficient_buying_power":
            power = money(self._desk.portfolio()["buying_power"])
            return ApiError(403, "insufficient buying power", buying_power=power)
        if code == "trading_paused":
            return ApiError(422, f'order rejected due to trading halt on symbol: "{symbol}"')
        if code.startswith("already_") and order_id is not None:
            return ApiError(422, f'order is already in "{self._orders.get(order_id).status}" state')
        return ApiError(403 if code in _FORBIDDEN else 422, message)
