from decimal import Decimal as D

import pytest

from roughtape import InvalidArgument
from roughtape.events import EventSumStrategy, SpreadExecutor


class Venue:
    def __init__(self, short=None):
        self.sent, self.short = [], short

    def place(self, leg, client_order_id):
        self.sent.append((leg.side, leg.ticker, leg.price, leg.quantity))
        if leg.ticker == self.short:
            return {"status": "cancelled", "filled": 1}
        return {"status": "filled", "filled": leg.quantity}


def strategy(**changes):
    declared = {
        "event_id": "E",
        "outcome_market_ids": ["a", "b", "c"],
        "yes_token_ids": {"a": "A", "b": "B", "c": "C"},
        "outcomes_are_exhaustive": True,
        "outcomes_are_mutually_exclusive": True,
    }
    return EventSumStrategy(**declared | changes)


def quotes(ids="abc", **book):
    book = book or {"yes_asks": [[0.30, 6], [0.31, 50]]}
    return [{"market_id": id, **book} for id in ids]


def test_it_buys_equal_sizes_at_the_price_that_fills_them():
    venue = Venue()
    decision = strategy().trade(quotes(), SpreadExecutor(venue))
    assert venue.sent == [("buy", token, D(".31"), 10) for token in "ABC"]
    # Each leg costs 3.04, and fees of .0882 and .05989.
    assert decision.basket["net_edge"] == D("0.43573")


@pytest.mark.parametrize(
    ("changes", "given"),
    [
        ({"outcomes_are_exhaustive": False}, quotes()),
        ({"outcomes_are_mutually_exclusive": False}, quotes()),
        ({}, quotes("ab")),
        ({}, quotes(yes_ask=0.2)),
        ({}, quotes(yes_ask=0.2, yes_ask_size=9)),
        ({}, quotes(yes_ask=0.2, yes_ask_size=99, stale=True)),
        ({}, quotes(yes_ask=0.33, yes_ask_size=99)),
        ({"min_edge": 0.05}, quotes()),
        ({"fee_rate": 0.03}, quotes()),
        ({"market_fee_rates": {"a": 0.4}}, quotes()),
    ],
)
def test_it_holds_back(changes, given):
    assert not strategy(**changes).evaluate(given).legs


def test_an_unexpected_market_voids_the_declaration_for_good():
    trader = strategy()
    assert trader.evaluate([*quotes(), {"market_id": "z", "event_id": "other"}]).legs
    assert not trader.evaluate(quotes("abcd")).legs
    assert "void" in trader.evaluate(quotes()).reason


def test_an_incomplete_leg_stops_it_even_across_a_restart(tmp_path):
    venue, trader = Venue(short="B"), strategy()
    executor = SpreadExecutor(venue, journal=tmp_path / "journal.db")
    assert trader.trade(quotes(), executor).result.residual_exposures == {"A": 10, "B": 1}
    assert "incomplete" in trader.trade(quotes(), executor).reason
    assert "reconciled first" in strategy().trade(quotes(), executor).reason
    assert len(venue.sent) == 2


@pytest.mark.parametrize(
    "changes",
    [
        {"outcome_market_ids": ["a", "b", "c", "a"]},
        {"outcome_market_ids": ["a", "b"]},
        {"yes_token_ids": {"a": "A", "b": "B"}},
        {"yes_token_ids": {"a": "A", "b": "B", "c": "A"}},
        {"outcomes_are_exhaustive": "false"},
        {"trade_size": 0},
    ],
)
def test_a_broken_declaration_is_refused(changes):
    with pytest.raises(InvalidArgument):
        strategy(**changes)
