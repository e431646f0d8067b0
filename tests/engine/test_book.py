"""The book against a model so plain that it is clearly right."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roughtape._engine.book import BACKGROUND, BUY, SEAT, SELL, Book, Order
from roughtape._engine.ledger import Ledger

OWNERS = 3
CASH = 1000


class NaiveBook:
    def __init__(self, prevent_self_trades):
        self.prevent_self_trades = prevent_self_trades
        self.resting = []
        self.cash = [CASH] * OWNERS
        self.shares = [0] * OWNERS

    def submit(self, number, owner, side, price, qty, rest):
        trades = []
        while qty:
            matches = [
                o for o in self.resting if o["side"] == -side and (price - o["price"]) * side >= 0
            ]
            if not matches:
                break
            best = min(matches, key=lambda o: (o["price"] * side, o["number"]))
            if self.prevent_self_trades and best["owner"] == owner:
                return trades
            size = min(qty, best["qty"])
            qty -= size
            best["qty"] -= size
            for who, direction in ((owner, side), (best["owner"], -side)):
                self.shares[who] += direction * size
                self.cash[who] -= direction * size * best["price"]
            trades.append((best["number"], best["price"], size))
            self.resting = [o for o in self.resting if o["qty"]]
        if qty and rest:
            self.resting.append(
                {"number": number, "owner": owner, "side": side, "price": price, "qty": qty}
            )
        return trades

    def cancel(self, number):
        before = len(self.resting)
        self.resting = [o for o in self.resting if o["number"] != number]
        return len(self.resting) < before

    def halve(self, number):
        for order in self.resting:
            if order["number"] == number:
                order["qty"] -= order["qty"] // 2

    def depth(self, side):
        mine = [o for o in self.resting if o["side"] == side]
        prices = sorted({o["price"] for o in mine}, reverse=side == BUY)
        return [[p, sum(o["qty"] for o in mine if o["price"] == p)] for p in prices]


submits = st.tuples(
    st.integers(0, OWNERS - 1),
    st.sampled_from([BUY, SELL]),
    st.integers(95, 105),
    st.integers(1, 20),
    st.sampled_from([True, True, True, False]),
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(submits | submits | st.integers(0, 60), min_size=20, max_size=80), st.booleans())
def test_book_agrees_with_a_naive_model_and_conserves_after_every_event(events, prevent):
    ledger = Ledger()
    book, model = Book(ledger, prevent), NaiveBook(prevent)
    holdings = [ledger.open_holding(ledger.open_account(CASH), "X") for _ in range(OWNERS)]
    orders = []
    for event in events:
        if isinstance(event, tuple):
            owner, *terms = event
            order = Order(holdings[owner], SEAT)
            order.id = len(orders)
            orders.append(order)
            book.submit(order, *terms)
            passive = [(f.order.id, f.price, f.qty) for f in book.fills if f.passive]
            assert passive == model.submit(order.id, owner, *terms)
            book.fills.clear()
        elif event < len(orders) and event % 3 == 0 and orders[event].level:
            book.reduce(orders[event], (orders[event].left + 1) // 2)
            model.halve(event)
        elif event < len(orders):
            assert book.cancel(orders[event]) == model.cancel(event)
        assert book.bids.depth(99) == model.depth(BUY)
        assert book.asks.depth(99) == model.depth(SELL)
        assert [h.account.cash for h in holdings] == model.cash
        assert [h.shares for h in holdings] == model.shares
        ledger.audit()


def test_touch_looks_past_a_seats_own_orders():
    ledger = Ledger()
    book, holding = Book(ledger), ledger.open_holding(ledger.open_account(), "X")
    book.submit(Order(holding, BACKGROUND), BUY, 100, 5, True)
    book.submit(Order(holding, SEAT), BUY, 103, 5, True)
    assert (book.bids.depth(1), book.bids.touch(), book.asks.touch()) == ([[103, 5]], 100, 0)


@pytest.mark.parametrize("what", ["cash", "shares", "micros"])
def test_audit_stops_the_run_when_something_is_created(what):
    ledger = Ledger()
    holding = ledger.open_holding(ledger.open_account(100), "X", 5)
    target = holding.account if what == "cash" else holding
    setattr(target, what, getattr(target, what) + 1)
    with pytest.raises(AssertionError, match="cash" if what == "cash" else "shares"):
        ledger.audit()
