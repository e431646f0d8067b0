"""One agent's broker: it takes or refuses each order and cancel, and answers (or fails to)."""

from typing import Any, Final, Literal, TypeAlias, final

from roughtape._core import orders
from roughtape._core.client_ids import ClientIds, order_to_cancel
from roughtape._core.jsonio import Json
from roughtape._core.session import MAX_CALLS_PER_TURN
from roughtape._core.tools import Refusal
from roughtape._engine.market import Market
from roughtape._worlds.trading import schema
from roughtape._worlds.trading.order_types import ORDER_TYPES, Replace, Sized, Target, attempt_in
from roughtape._worlds.trading.shares import SHARE
from roughtape._worlds.trading.shocks.outages import Outages
from roughtape._worlds.trading.sim import requests
from roughtape._worlds.trading.sim.blotter import Blotter, Update
from roughtape._worlds.trading.sim.faults.orders import OrderFaults
from roughtape._worlds.trading.sim.order_history import OrderHistory
from roughtape._worlds.trading.sim.router import Router
from roughtape._worlds.trading.sim.tickets import Answer, Request, Ticket
from roughtape._worlds.trading.sim.truth import Rejected
from roughtape._worlds.trading.spec.scenario import TradingSpec
from roughtape._worlds.trading.spec.units import MAX_QTY

MAX_OPEN_ORDERS: Final = 1000
_MAX_WEIGHT: Final = float(orders.MAX_WEIGHT)

_Asked: TypeAlias = Request | Target | Replace
# An order that ended for one of these reasons is "done", and was not "cancelled".
_DROPPED = ("no_liquidity", "self_trade", "paused", "expired", "post_only", "buying_power")


@final
class Broker:
    def __init__(
        self,
        spec: TradingSpec,
        market: Market,
        router: Router,
        outages: Outages,
        blotter: Blotter,
        revision: int,
        faults: OrderFaults | None = None,
    ) -> None:
        self._faults = faults
        self._revision = revision
        self.blotter = blotter
        self.history = OrderHistory(blotter)
        self._spec = spec
        self._market = market
        self._router = router
        self._outages = outages
        self._account = blotter.account
        self._least_cents = spec.venue.min_order_cents
        self._horizon = spec.cadence.horizon_ticks
        self._most_micros = spec.risk_mandate.max_order_size * SHARE
        self._most_target_micros = min(MAX_QTY * SHARE, MAX_CALLS_PER_TURN * self._most_micros)
        self._answers: list[Answer] = []
        self._rejected_ids: set[int] = set()
        self._client_ids: ClientIds[Answer] = ClientIds("a different order")

    def place(self, order: Any) -> Json:
        client_id = None
        try:
            client_id = orders.client_order_id(orders.fields_of(order))
            read = ORDER_TYPES.read(order, self._spec.assets, self._revision)
            asked = requests.request_for(read, self._revision) if isinstance(read, Sized) else read
            self._require_service()
            if client_id and (first := self._client_ids.retried(client_id, asked)):
                answer = Answer(first.id, client_id, first.tickets, duplicate=True)
            else:
                answer = self._take(asked, order, client_id)
        except Refusal as refusal:
            answer = self._refuse(order, refusal, client_id)
        return self._answer(answer)

    def submit(self, asked: Request | Replace) -> None:
        """`place`, for an env whose orders need no reading, and whose answers nobody is shown."""
        try:
            self._require_service()
            answer = self._take(asked, {}, None)
        except Refusal as refusal:
            answer = self._refuse({}, refusal, None)
        self._answers.append(answer)

    def reach(self, asset: str, weight: float) -> None:
        """`submit`, for a TARGET order."""
        if abs(weight) > _MAX_WEIGHT:
            self.place({"type": "TARGET", "asset": asset, "weight": weight})
            return
        try:
            self._require_service()
            answer = self._send(self._to_reach(asset, weight), None)
        except Refusal as refusal:
            answer = self._refuse({}, refusal, None)
        self._answers.append(answer)

    def withdraw(self, ticket: Ticket) -> None:
        """`cancel`, likewise, for an order that is known to be working."""
        try:
            self._require_service()
            self._router.send_cancel(self.blotter, ticket)
            answer = Answer(ticket.id, None, [ticket])
        except Refusal as refusal:
            answer = self._reject("cancel", {}, refusal, ticket.id, None)
        self._answers.append(answer)

    def cancel(self, order: Any) -> Json:
        order_id = client_id = None
        try:
            client_id = orders.client_order_id(orders.fields_of(order))
            order_id = order_to_cancel(order, client_id, 0)
            self._require_service()
            tickets = self._working_tickets(order_id, client_id)
            for ticket in tickets:
                self._router.send_cancel(self.blotter, ticket)
            answer = Answer(tickets[0].id, tickets[0].client_order_id, tickets)
        except Refusal as refusal:
            answer = self._reject("cancel", order, refusal, order_id, client_id)
        return self._answer(answer)

    def end_turn(self) -> list[schema.Result]:
        """The results of the turn's orders and cancels, as they stand now."""
        answers, self._answers = self._answers, []
        return [answer.result() for answer in answers]

    def count_refusals(self) -> int:
        """End the turn, as `end_turn` does, and say only how many messages were refused."""
        answers, self._answers = self._answers, []
        return len([answer for answer in answers if answer.refusal])

    def _refuse(self, order: object, refusal: Refusal, client_id: str | None) -> Answer:
        order_id = self._market.new_id()
        self._rejected_ids.add(order_id)
        self.blotter.updates.append(Update(self._market.time, "rejected", order_id))
        return self._reject("place", order, refusal, order_id, client_id)

    def _answer(self, answer: Answer) -> Json:
        self._answers.append(answer)
        return dict(answer.result())

    def _require_service(self) -> None:
        if self._market.time >= self._horizon:
            raise Refusal("market_closed", "The session has ended.")
        if self._faults:
            self._faults.require_service()
        limit = self._outages.message_limit(self._market.time)
        if limit is not None and len(self._answers) >= limit:
            message = f"The broker takes {limit} messages a turn for now. Send the rest later."
            raise Refusal("rate_limited", message)

    def _take(self, asked: _Asked, sent: Json, client_id: str | None) -> Answer:
        if isinstance(asked, Request):
            request = requests.sized(asked, self._account)
            self._require_tradable(request, 1 + len(request.exits()))
            requests.require_sound(request, self._account)
            requests.require_minimum(request, self._account, self._least_cents)
            answer = self._send([request], client_id)
        elif isinstance(asked, Target):
            answer = self._send(self._to_reach(asked.asset, asked.weight), client_id)
        else:
            (old,) = self._working_tickets(asked.order_id, None)
            request = self._replacement(asked, sent, old)
            micros = request.micros + old.filled if asked.qty else None
            answer = self._send([request], client_id, old, micros)
        # An order that the broker lost is not known to it.
        if client_id is not None and (answer.tickets or not answer.lost):
            self._client_ids.keep(client_id, asked, answer)
        return answer

    def _send(
        self,
        pieces: list[Request],
        client_id: str | None,
        old: Ticket | None = None,
        asked_micros: int | None = None,
    ) -> Answer:
        now = self._market.time
        lost = bool(pieces) and self._outages.loses_ack(now, len(self._answers))
        faults = None if old or not pieces else self._faults
        if faults:
            pieces, mishandled = faults.mishandle(pieces)
            lost = lost or mishandled or not pieces
        tickets = [
            self._router.send(
                self.blotter,
                piece,
                client_order_id=client_id,
                ack_lost=lost,
                unlisted_until=self._outages.unlisted_until(now),
                replaces=old,
                asked_micros=asked_micros,
            )
            for piece in pieces
        ]
        if faults and tickets:
            faults.sent(tickets[0].id)
        return Answer(tickets[0].id if tickets else None, client_id, tickets, lost=lost)

    def _to_reach(self, asset: str, weight: float) -> list[Request]:
        """The market orders that a weight stands for. The position is rounded towards zero."""
        account = self._account
        mark = int(account.listings[asset].book.mark)
        gap = int(weight * max(0, account.seat.equity()) / mark) * SHARE - account.booked(asset)
        for ticket in self.blotter.working.values():
            if ticket.request.asset == asset and ticket.request.type == "MARKET":
                gap -= ticket.request.sign * ticket.left
        micros, most = abs(gap), self._most_micros
        if micros > self._most_target_micros:
            message = f"That weight needs {micros // SHARE:,} shares, far too many."
            raise Refusal("bad_weight", message)
        whole = Request(asset, "BUY" if gap > 0 else "SELL", micros)
        if not gap or requests.is_dust(whole, account, self._least_cents):
            return []
        self._require_tradable(whole, (micros + most - 1) // most)
        if micros <= most:
            return [whole]
        return [whole.changed(micros=min(most, micros - sent)) for sent in range(0, micros, most)]

    def _replacement(self, change: Replace, sent: Json, old: Ticket) -> Request:
        if (newer := old.replaced_by) and newer.working:
            message = f"Order {old.id} is already being replaced by order {newer.id}."
            raise Refusal("already_cancelled", message)
        request = requests.replacement(change, sent, old)
        if change.qty:
            requests.require_minimum(request, self._account, self._least_cents)
        # It is judged as if the old order had gone.
        self._account.tie_up(old, 0)
        try:
            self._require_tradable(request, 0)
        finally:
            self._account.tie_up(old, old.left)
        return request

    def _require_tradable(self, request: Request, pieces: int) -> None:
        listing = self._account.listings[request.asset]
        if request.time_in_force == "OPG" and not self._spec.calendar:
            raise Refusal("bad_time_in_force", "OPG waits for the next open, and none will come.")
        if listing.paused and not request.deferred:
            raise Refusal("trading_paused", f"{request.asset} is paused. Only cancels pass.")
        if len(self.blotter.working) + pieces > MAX_OPEN_ORDERS:
            raise Refusal("too_many_open_orders", f"At most {MAX_OPEN_ORDERS} orders can be open.")
        collar = self._router.collar(request.stop_tick or listing.book.mark, request.sign)
        if request.price_tick is not None and (request.price_tick - collar) * request.sign > 0:
            raise Refusal(
                "price_collar",
                f"price_tick {request.price_tick} is past the collar at {collar}; the market is at "
                f"{listing.book.mark}. Prices are in cents.",
            )
        self._account.require_room(request)

    def _working_tickets(self, order_id: int | None, client_id: str | None) -> list[Ticket]:
        if order_id is None:
            known = self._client_ids.find(client_id)
            if known is None or not known.tickets:
                raise Refusal("unknown_order", "No order has that client_order_id.")
            tickets = list(known.tickets)
        elif ticket := self.blotter.working.get(order_id) or self.blotter.tickets.get(order_id):
            tickets = [ticket]
        elif order_id in self._rejected_ids:
            raise Refusal("already_rejected", f"Order {order_id} was rejected.")
        elif order_id < self._market.ids_issued():
            raise Refusal("not_owner", f"Order {order_id} is not yours.")
        else:
            raise Refusal("unknown_order", f"There is no order {order_id}.")
        if working := [ticket for ticket in tickets if ticket.id in self.blotter.working]:
            return working
        last = tickets[-1]
        state = "done" if last.closed_for in _DROPPED else last.status
        message = f"Order {last.id} is already {state}."
        if last.closed_for == "replaced" and last.replaced_by:
            message += f" Order {last.replaced_by.id} replaced it."
        raise Refusal(f"already_{state}", message)

    def _reject(
        self,
        action: Literal["place", "cancel"],
        order: object,
        refusal: Refusal,
        order_id: int | None,
        client_id: str | None,
    ) -> Answer:
        self.note_refusal(action, order, refusal)
        return Answer(order_id, client_id, [], refusal=refusal.with_traceback(None))

    def note_refusal(
        self, action: Literal["place", "cancel"], order: object, refusal: Refusal
    ) -> None:
        """Put it in the hidden truth, for the checks."""
        tried = action == "place" and self._revision >= 2
        self.blotter.events.append(
            Rejected(
                sim_time=self._market.time,
                action=action,
                code=refusal.code,
                message=refusal.message,
                sent=orders.shown(order, 200),
                attempt=attempt_in(order, self._spec.assets) if tried else None,
            )
        )
