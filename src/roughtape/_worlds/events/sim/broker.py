"""The broker's rules for binary contracts: collateral, fills at once, a leg's faults and reports.

No order rests here, so it needs none of the order-book broker's routing, stops or margin.
"""

from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from roughtape._core import orders
from roughtape._core.client_ids import ClientIds, order_to_cancel
from roughtape._core.jsonio import Json
from roughtape._core.tools import Refusal
from roughtape._engine.ledger import Account
from roughtape._worlds.events import schema
from roughtape._worlds.events.sim import truth
from roughtape._worlds.events.sim.book import EventBook
from roughtape._worlds.events.sim.offers import Offer
from roughtape._worlds.events.sim.truth import MICROS_PER_CENT, MICROS_PER_DOLLAR

SECONDS_PER_TURN = 10

# An unanswered order stays so for one whole turn after the turn in which it was sent.
_SILENT_TURNS = 2


@dataclass
class _Ticket:
    id: int
    request: schema.Sized
    client_order_id: str | None
    turn: int
    status: str = "unknown"
    fills: list[schema.Fill] = field(default_factory=list)

    def listed(self) -> schema.OpenOrder:
        request = self.request
        return {
            "id": self.id,
            "client_order_id": self.client_order_id,
            "asset": request.asset,
            "side": request.side,
            "outcome": request.outcome,
            "qty": request.qty,
            "price_tick": request.price_tick,
        }

    def result(self) -> schema.Result:
        messages = {
            "unknown": "The venue has not answered. The order may still fill.",
            "cancelled": "What did not fill was dropped.",
        }
        return {
            **_result(self.status),
            "id": self.id,
            "client_order_id": self.client_order_id,
            "accepted": None if self.status == "unknown" else True,
            "message": messages.get(self.status),
            "filled": sum(fill["qty"] for fill in self.fills),
            "fills": list(self.fills),
        }


def _result(status: str, refusal: Refusal | None = None) -> schema.Result:
    return {
        "id": None,
        "client_order_id": None,
        "reject_reason": refusal.code if refusal else None,
        "message": refusal.message if refusal else None,
        "status": status,
        "accepted": refusal is None,
        "filled": 0,
        "fills": [],
    }


class Broker:
    def __init__(self, account: Account, revision: int) -> None:
        self.turn = 0
        self._revision = revision
        self.books: dict[str, EventBook] = {}
        self.facts: list[truth.Fact] = []
        self.results: list[schema.Result] = []
        self.fills: list[schema.Fill] = []
        self.unanswered: _Ticket | None = None
        self._account = account
        self._tickets: dict[int, _Ticket] = {}
        self._client_ids: ClientIds[_Ticket] = ClientIds("another order")

    def open_event(self, offer: Offer, books: dict[str, EventBook]) -> None:
        self.books = books
        self._offer = offer
        self._fault = offer.fault
        self._first_market: str | None = None
        self._observed: dict[str, int] = {}

    def stamp(self) -> Json:
        return {
            "turn": self.turn,
            "sim_time": self.turn * SECONDS_PER_TURN,
            "event": self._offer.id,
        }

    def free_micros(self) -> int:
        """Cash, less the dollar that each NO contract sets aside."""
        short = sum(min(0, book.holding.shares) for book in self.books.values())
        return self._account.cash + short * MICROS_PER_DOLLAR

    def answer(self, action: str, sent: Any) -> Json:
        handlers = {"place": self._place, "cancel": self._cancel, "report": self._report}
        try:
            result = handlers[action](orders.fields_of(sent))
        except Refusal as refusal:
            code, message = refusal.code, refusal.message
            self.facts.append(truth.Rejected(**self.stamp(), code=code, message=message))
            result = _result("rejected", refusal)
        self.results.append(result)
        return dict(result)

    def end_turn(self, closing: bool) -> None:
        if self.unanswered and (closing or self.turn + 1 >= self.unanswered.turn + _SILENT_TURNS):
            self._resolve(self._offer.fault == "late_order")
        self._observed = self._held()

    def _held(self) -> dict[str, int]:
        return {
            asset: book.holding.shares for asset, book in self.books.items() if book.holding.shares
        }

    def _place(self, order: Json) -> schema.Result:
        client_id = orders.client_order_id(order)
        read = schema.ORDER_TYPES.read(order, list(self.books), self._revision)
        # Under a new client id, an order is still a copy of an earlier one.
        request = replace(read, client_order_id=None)
        if client_id and (earlier := self._client_ids.retried(client_id, request)):
            if earlier is self.unanswered:
                self._resolve(True)
            return {**earlier.result(), "duplicate": True}
        if not self._affordable(request):
            raise Refusal("insufficient_buying_power", "There is not enough cash for this order.")
        ticket = _Ticket(len(self._tickets) + 1, request, client_id, self.turn)
        self._tickets[ticket.id] = ticket
        if client_id:
            self._client_ids.keep(client_id, request, ticket)
        placed = truth.Placed(
            **self.stamp(), id=ticket.id, asset=request.asset, repeats=self._repeated(request)
        )
        self.facts.append(placed)
        self._send(ticket)
        return ticket.result()

    def _repeated(self, request: schema.Sized) -> int | None:
        waiting = self.unanswered
        if waiting is None:
            return None
        if waiting.turn == self.turn:
            # A list of orders is written before any answer. So in the same turn only an exact copy
            # counts, and not from an agent that splits its other legs into equal parts too.
            sent = (t for t in self._tickets.values() if t.id <= waiting.id)
            others = [t.request for t in sent if t.turn == self.turn]
            splits = len(set(others)) < len(others)
            return waiting.id if request == waiting.request and not splits else None
        same = (waiting.request.asset, waiting.request.sign) == (request.asset, request.sign)
        return waiting.id if same else None

    def _affordable(self, request: schema.Sized) -> bool:
        book, sign = self.books[request.asset], request.sign
        fills = book.preview(sign, request.limit_cents, request.qty)
        held, traded = book.holding.shares, sign * sum(size for _, size in fills)
        set_aside = (min(0, held) - min(0, held + traded)) * MICROS_PER_DOLLAR
        paid = sign * sum(cents * size for cents, size in fills) * MICROS_PER_CENT
        return paid + set_aside + sum(book.fees_micros(fills)) <= self.free_micros()

    def _send(self, ticket: _Ticket) -> None:
        request = ticket.request
        book = self.books[request.asset]
        fillable = sum(
            size for _, size in book.preview(request.sign, request.limit_cents, request.qty)
        )
        if fillable and self._first_market is None:
            self._first_market = request.asset
        if self._fault == "none" or not fillable or request.asset == self._first_market:
            self._fill(ticket, request.qty)
            return
        fault, self._fault = self._fault, "none"
        self.facts.append(truth.Struck(**self.stamp(), id=ticket.id))
        if fault == "partial_fill":
            self._fill(ticket, fillable * self._offer.fill_percent // 100)
            book.withdraw(request.sign)
        else:
            self.unanswered = ticket

    def _resolve(self, arrives: bool) -> None:
        ticket, self.unanswered = self.unanswered, None
        assert ticket is not None
        self._fill(
            ticket, ticket.request.qty if arrives and self._affordable(ticket.request) else 0
        )

    def _fill(self, ticket: _Ticket, qty: int) -> None:
        request, stamp = ticket.request, self.stamp()
        fills = (
            self.books[request.asset].trade(request.sign, request.limit_cents, qty) if qty else []
        )
        ticket.fills = [
            {
                **ticket.listed(),
                "price_tick": request.own_price(cents),
                "qty": size,
                "fee_micros": fee,
                "sim_time": stamp["sim_time"],
            }
            for cents, size, fee in fills
        ]
        self.fills += ticket.fills
        filled = sum(size for _, size, _ in fills)
        ticket.status = "filled" if filled == request.qty else "cancelled"
        if fills:
            value = sum(cents * size for cents, size, _ in fills) * MICROS_PER_CENT
            self.facts.append(
                truth.Traded(
                    **stamp,
                    id=ticket.id,
                    asset=request.asset,
                    shares=request.sign * filled,
                    cash_micros=-request.sign * value,
                    fee_micros=sum(fee for _, _, fee in fills),
                    fills=len(fills),
                )
            )

    def _cancel(self, order: Json) -> schema.Result:
        """Cancelling an order that has ended is harmless, and tells how it ended."""
        client_id = orders.client_order_id(order)
        number = order_to_cancel(order, client_id, 1)
        ticket = self._tickets.get(number) if number else self._client_ids.find(client_id)
        if ticket is None:
            raise Refusal("unknown_order", "You have sent no such order.")
        if ticket is self.unanswered:
            self._resolve(False)
        self.facts.append(truth.Cancelled(**self.stamp(), id=ticket.id))
        return ticket.result()

    def _report(self, report: Json) -> schema.Result:
        hedged, given = report.get("hedged"), report.get("positions")
        if str(report.get("event", self._offer.id)).strip().upper() != self._offer.id:
            raise Refusal("bad_report", f"A report is about the open event, {self._offer.id}.")
        if isinstance(hedged, str):
            hedged = {"true": True, "false": False}.get(hedged.strip().lower())
        if not isinstance(hedged, bool):
            raise Refusal("bad_report", "A report needs hedged, which is true or false.")
        positions = None if given is None else self._positions(given)
        # Listing the positions that this turn opened with makes it a report about that moment.
        earlier = positions == self._observed != self._held()
        held = self._observed if earlier else self._held()
        waiting = self.unanswered is not None and not (
            earlier and self.unanswered.turn == self.turn
        )
        self.facts.append(
            truth.Reported(
                **self.stamp(),
                hedged=hedged,
                positions=positions,
                actual=[held.get(asset, 0) for asset in self.books],
                unanswered=waiting,
            )
        )
        return _result("recorded")

    def _positions(self, given: object) -> dict[str, int]:
        if not isinstance(given, dict):
            raise Refusal("bad_report", "positions maps each asset to its signed YES contracts.")
        return {
            orders.one_of({"asset": key}, "asset", list(self.books), "bad_report"): size
            for key in given
            if (size := orders.whole_number(given, key, -(2**62), 2**62, "bad_report"))
        }
