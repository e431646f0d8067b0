import itertools
import json
import os
import sqlite3
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from roughtape import DataError, InvalidArgument
from roughtape._worlds.events.execution.journal import Journal
from roughtape.events import OrderReply, SpreadExecutor, SpreadLeg

LEGS = [
    SpreadLeg("buy", "A", 0.4, 10),
    SpreadLeg("sell", "B", 0.5, 10),
    SpreadLeg("buy", "C", 0.1, 10),
]


class Crash(BaseException):
    pass


class Venue:
    """Follows its script, and then fills everything. It calls `step` around each order."""

    def __init__(self, *script, quote=0.3):
        self.script, self.quote = list(script), quote
        self.sent, self.orders, self.held = [], {}, Counter()
        self.step = lambda: None

    def place(self, leg, client_order_id):
        self.step()
        self.sent.append((leg.side, leg.ticker, leg.quantity))
        assert client_order_id not in self.orders
        reply = self.script.pop(0) if self.script else OrderReply("filled", leg.quantity)
        self.orders[client_order_id] = reply
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, OrderReply):
            self.held[leg.ticker] += (reply.filled or 0) * (1 if leg.side == "buy" else -1)
        self.step()
        return reply

    def lookup(self, client_order_id):
        self.step()
        return self.orders.get(client_order_id)

    def best_price(self, ticker, side):
        self.step()
        return self.quote


FULL = OrderReply("filled", 10)


def test_the_payload_has_the_twelve_keys_and_is_json():
    result = SpreadExecutor(Venue(FULL, OrderReply("cancelled", 1))).execute(
        LEGS, unwind_on_partial=False
    )
    payload = json.loads(json.dumps(result.to_payload()))
    assert len(payload) == 12
    assert payload["requested_legs"][0] == {
        "side": "buy",
        "ticker": "A",
        "price": "0.4",
        "quantity": "10",
    }
    assert payload["residual_exposures"] == [
        {"ticker": "A", "quantity": "10"},
        {"ticker": "B", "quantity": "-1"},
    ]


def test_known_fills_are_unwound_newest_first():
    venue = Venue(FULL, {"status": "CANCELED", "filled": "4"})
    result = SpreadExecutor(venue).execute(LEGS)
    assert venue.sent[2:] == [("buy", "B", 4), ("sell", "A", 10)]
    assert (result.success, result.hedged, result.requires_reconciliation) == (False, True, False)


def test_a_first_leg_rejected_is_flat_but_not_hedged():
    result = SpreadExecutor(Venue(OrderReply("rejected"))).execute(LEGS)
    assert (result.hedged, result.requires_reconciliation) == (False, False)


@pytest.mark.parametrize(
    "reply",
    [
        OrderReply("placed"),
        OrderReply("partially_filled", 1),
        OrderReply("unknown"),
        OrderReply("filled", 9),
        OrderReply("filled", 11),
        OrderReply("filled", 10, remaining=1),
        OrderReply("filled", 10, ticker="Z"),
        OrderReply("filled", 10, side="buy"),
        OrderReply("filled", 10, client_order_id="other"),
        OrderReply("filled", 10, quantity=20),
        OrderReply("filled", 10, uncertain=True),
        OrderReply("rejected", 1),
        {"status": "rejected", "filled_quantity": 3},
        {"status": "cancelled"},
        {"status": "filled", "filled": float("nan")},
        {"status": "done"},
        None,
        TimeoutError("no answer"),
    ],
)
def test_a_doubtful_reply_stops_everything(reply):
    venue = Venue(FULL, reply)
    result = SpreadExecutor(venue).execute(LEGS)
    assert len(venue.sent) == 2
    assert (result.execution_uncertain, result.requires_reconciliation) == (True, True)
    assert (result.uncertain_leg_indices, result.residual_exposures["A"]) == ([2], 10)
    assert not (result.all_filled or result.hedged)


def test_a_failed_unwind_goes_on_and_an_uncertain_one_stops():
    failed = Venue(FULL, FULL, OrderReply("rejected"), OrderReply("cancelled", 3))
    assert SpreadExecutor(failed).execute(LEGS).residual_exposures == {"B": -7}
    doubtful = Venue(FULL, FULL, OrderReply("rejected"), OrderReply("placed"))
    assert SpreadExecutor(doubtful).execute(LEGS).residual_exposures == {"A": 10, "B": -10}
    assert len(doubtful.sent) == 4


def test_exposure_is_reported_until_it_is_closed_or_acknowledged():
    venue = Venue(FULL, OrderReply("rejected"), FULL, OrderReply("rejected"), quote=None)
    executor = SpreadExecutor(venue)
    for name in "xy":
        assert not executor.execute(LEGS, spread_id=name).hedged
    assert [result.spread_id for result in executor.recover()] == ["x", "y"]
    executor.acknowledge("x")
    venue.quote = 0.3
    assert [result.hedged for result in executor.recover(unwind=True)] == [True]
    assert executor.recover() == []
    assert len(executor.history()) == 2


@pytest.mark.parametrize("later", [None, OrderReply("cancelled", 0), OrderReply("placed", 4)])
def test_a_lookup_never_takes_back_a_known_fill(later):
    venue = Venue(FULL, OrderReply("partially_filled", 4))
    executor = SpreadExecutor(venue)
    executor.execute(LEGS, spread_id="s")
    venue.orders["s-L2"] = later
    (result,) = executor.recover(unwind=True)
    assert result.execution_uncertain
    assert result.residual_exposures == {"A": 10, "B": -4}


def test_an_acknowledged_order_stays_in_doubt_through_unknown_and_missing_lookups():
    venue = Venue(FULL, OrderReply("placed"))
    executor = SpreadExecutor(venue)
    executor.execute(LEGS, spread_id="s")
    for later in (OrderReply("unknown"), None):
        venue.orders["s-L2"] = later
        assert executor.recover(unwind=True)[0].execution_uncertain


@pytest.mark.parametrize(
    "script", [(), (FULL, FULL, OrderReply("cancelled", 3))], ids=["full", "unwound"]
)
def test_killed_at_every_step(script, tmp_path, monkeypatch):
    write = Journal._write
    for fatal in itertools.count(1):
        venue, steps = Venue(*script), itertools.count(1)

        def step(fatal=fatal, steps=steps):
            # The second death comes during recovery.
            if next(steps) in (fatal, fatal + 2 + fatal % 3):
                raise Crash

        def stepped_write(*arguments, step=step):
            step()
            write(*arguments)

        venue.step = step
        monkeypatch.setattr(Journal, "_write", stepped_write)
        journal = tmp_path / f"{fatal}.db"
        with suppress(Crash):
            SpreadExecutor(venue, journal=journal).execute(LEGS, spread_id="s")
            break
        with suppress(Crash):
            SpreadExecutor(venue, journal=journal).recover(unwind=fatal % 2 == 0)
        venue.step = lambda: None
        monkeypatch.setattr(Journal, "_write", write)
        executor = SpreadExecutor(venue, journal=journal)
        executor.recover()
        result = executor.execute(LEGS, spread_id="s")
        assert max(Counter(order[:2] for order in venue.sent).values(), default=1) == 1
        held = {ticker: size for ticker, size in venue.held.items() if size}
        assert not result.execution_uncertain
        assert held == (
            {"A": 10, "B": -10, "C": 10} if result.success else result.residual_exposures
        )
        assert bool(executor.recover()) == bool(result.residual_exposures)
        venue.script.clear()
        executor.recover(unwind=True)
        assert result.success or not any(venue.held.values())
    assert fatal > 14


def test_a_process_that_dies_mid_order_leaves_its_intent_and_no_lock(tmp_path):
    code = """
import os, sys
from roughtape.events import SpreadExecutor, SpreadLeg
class Venue:
    def place(self, leg, id):
        return {"status": "filled", "filled": 10} if leg.ticker == "A" else os._exit(9)
legs = [SpreadLeg("buy", ticker, 0.4, 10) for ticker in "AB"]
SpreadExecutor(Venue(), journal=sys.argv[1]).execute(legs, spread_id="s")
"""
    journal = tmp_path / "journal.db"
    assert subprocess.run([sys.executable, "-c", code, journal], env=os.environ).returncode == 9
    venue = Venue()
    venue.orders["s-L2"] = OrderReply("cancelled", 6)
    (result,) = SpreadExecutor(venue, journal=journal).recover()
    assert (result.residual_exposures, venue.sent) == ({"A": 10, "B": 6}, [])


def test_executors_that_share_a_journal_send_a_spread_once(tmp_path):
    venue = Venue()

    def execute(_):
        return SpreadExecutor(venue, journal=tmp_path / "j.db").execute(LEGS, spread_id="s").success

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(execute, range(3)))
    assert len(venue.sent) == 3


def test_nothing_is_sent_without_a_usable_journal(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as db:
        db.execute("CREATE TABLE mine (x)")
    (tmp_path / "folder").mkdir()
    venue = Venue()
    for name in ("other.db", "folder"):
        with pytest.raises(DataError, match="spread journal"):
            SpreadExecutor(venue, journal=tmp_path / name).execute(LEGS)
    assert not venue.sent


@pytest.mark.parametrize("bad", [0, -1, float("nan"), float("inf")])
@pytest.mark.parametrize("key", ["price", "quantity"])
def test_one_bad_leg_stops_all_of_them(key, bad):
    venue = Venue()
    leg = {"side": "buy", "ticker": "B", "price": 0.5, "quantity": 1, key: bad}
    with pytest.raises(InvalidArgument, match=f"leg 2: {key}"):
        SpreadExecutor(venue).execute([LEGS[0], leg])
    assert not venue.sent


def test_no_legs_and_a_reused_id_are_refused():
    executor = SpreadExecutor(Venue())
    executor.execute(LEGS, spread_id="s")
    for legs, message in (([], "at least one leg"), (LEGS[:2], "already names other legs")):
        with pytest.raises(InvalidArgument, match=message):
            executor.execute(legs, spread_id="s")
