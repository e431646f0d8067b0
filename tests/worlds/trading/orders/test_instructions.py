"""Each instruction, on a quoted price that the test moves. Figures are worked by hand."""

import pytest
from worlds.trading.orders.tape import Tape

LATENCY = "venue.latency_ticks = 2\n"
MARGIN = "margin = {initial_frac = 0.5, maintenance_frac = 0.25, grace_ticks = 1}\n"


@pytest.fixture
def long():
    tape = Tape()
    tape.buy(100)
    return tape


def test_stop_waits_for_its_price_and_a_jump_fills_it_beyond(long):
    stop = long.sell(100, "STOP", stop_tick=9900)["id"]
    long.move(9950, 9901)
    assert (long.held, long.listing.book.asks.depth(1)) == (100, [[9902, 10**6]])
    long.move(9500)
    assert (long.held, long.trades(stop), long.open) == (0, [(9499, 100)], [])


def test_buy_stop_covers_a_short_and_one_already_reached_fires_at_once():
    tape = Tape()
    tape.sell(30)
    stop = tape.buy(10, "STOP", stop_tick=10_100)["id"]
    assert tape.buy(20, "STOP", stop_tick=9000)["status"] == "filled"
    tape.move(10_100)
    assert (tape.held, tape.trades(stop)) == (0, [(10_101, 10)])


def test_triggered_stop_keeps_selling_until_it_is_done():
    tape = Tape("venue.collar_frac = 0.05")
    tape.buy(100)
    stop = tape.sell(100, "STOP", stop_tick=9900)["id"]
    tape.move(9900, 9950, 9800, depth=40)
    assert tape.trades(stop) == [(9899, 40), (9949, 40), (9799, 20)]


def test_stop_limit_is_left_behind_by_a_jump_and_then_rests(long):
    stop = long.sell(100, "STOP_LIMIT", stop_tick=9900, price_tick=9890)["id"]
    long.move(9800)
    assert (long.held, long.portfolio["open_orders"][0]["triggered"]) == (100, True)
    long.move(9895)
    assert long.trades(stop) == [(9890, 100)]


@pytest.mark.parametrize("trail", [{"trail_bps": 100}, {"trail_ticks": 102}])
def test_trailing_stop_follows_the_best_mark_and_never_retreats(long, trail):
    long.sell(100, "TRAILING_STOP", **trail)
    long.move(10_200, 10_150, 10_099)
    assert long.portfolio["open_orders"][0]["stop_tick"] == 10_098
    long.move(10_098)
    assert long.held == 0


@pytest.mark.parametrize(("mark", "leg", "price"), [(10_301, 0, 10_300), (9900, 1, 9899)])
def test_either_leg_of_a_bracket_closes_the_position_and_ends_the_other(mark, leg, price):
    tape = Tape()
    legs = tape.buy(100, stop_loss_tick=9900, take_profit_tick=10_300)["legs"]
    assert tape.open == [("LIMIT", 100), ("STOP", 100)]
    tape.move(mark, 9000, 11_000)
    assert (tape.held, tape.open, tape.trades(legs[leg])) == (0, [], [(price, 100)])
    assert tape.closed_for(legs[1 - leg]) == "oco"


def test_legs_cover_only_what_the_entry_has_filled():
    tape = Tape()
    entry = tape.buy(100, "LIMIT", price_tick=9950, stop_loss_tick=9900, take_profit_tick=9990)
    tape.move(10_000)
    assert (tape.held, tape.history.order(entry["legs"][0]).status) == (0, "held")
    tape.move(9949, depth=30)
    tape.send({"type": "CANCEL", "order_id": entry["id"]})
    assert tape.open == [("LIMIT", 30), ("STOP", 30)]
    tape.move(9991, depth=10)
    assert tape.open == [("LIMIT", 20), ("STOP", 20)]
    tape.move(9900)
    assert (tape.held, tape.open) == (0, [])


def test_an_exit_ends_the_rest_of_its_entry_and_a_dead_entry_ends_its_legs():
    tape = Tape()
    tape.buy(100, "LIMIT", price_tick=9950, take_profit_tick=9990)
    tape.move(9949, depth=30)
    tape.move(9991)
    assert (tape.held, tape.open) == (0, [])
    missed = tape.buy(5, "LIMIT", price_tick=9000, time_in_force="IOC", stop_loss_tick=8000)
    assert tape.closed_for(missed["legs"][0]) == "entry_ended"


def test_legs_end_when_the_position_is_closed_by_hand():
    tape = Tape()
    tape.buy(100, stop_loss_tick=9900, stop_loss_limit_tick=9880, take_profit_tick=10_300)
    assert tape.open == [("LIMIT", 100), ("STOP_LIMIT", 100)]
    tape.sell(100)
    tape.move(9890)
    assert (tape.held, tape.open) == (0, [])


def test_part_fill_shrinks_the_rest_of_its_group_and_a_trigger_cancels_it(long):
    long.sell(100, "LIMIT", price_tick=10_100, oco="exit")
    long.sell(100, "STOP", stop_tick=9900, oco="exit")
    long.move(10_101, depth=40)
    assert long.open == [("LIMIT", 60), ("STOP", 60)]
    long.move(9900)
    assert (long.held, long.open) == (0, [])


def test_one_sweep_fills_one_order_of_a_group():
    tape = Tape()
    for price in (9800, 9900):
        tape.buy(10, "LIMIT", price_tick=price, oco="dip")
    tape.move(9000)
    assert (tape.held, tape.open) == (10, [])


def test_group_sent_together_ends_together_and_its_name_is_free_later(long):
    long.sell(50, "LIMIT", price_tick=9000, oco="exit")
    assert long.sell(50, "STOP", stop_tick=9900, oco="exit")["status"] == "cancelled"
    long.move(10_000)
    assert long.sell(50, "STOP", stop_tick=9900, oco="exit")["status"] == "open"


def test_reduce_only_never_opens_or_flips_a_position(long):
    assert long.buy(1, reduce_only=True)["reject_reason"] == "nothing_to_reduce"
    for price in (10_100, 10_200):
        long.sell(80, "LIMIT", price_tick=price, reduce_only=True)
    long.sell(10, "LIMIT", price_tick=10_150)
    long.move(11_000)
    assert (long.held, long.open) == (0, [])
    long.buy(7)
    assert (long.sell(500, reduce_only=True)["status"], long.held) == ("filled", 0)


def test_reduce_only_stop_may_be_sent_with_an_entry_that_has_not_filled():
    tape = Tape(LATENCY)
    tape.buy(100, "LIMIT", price_tick=9950)
    assert tape.sell(100, "STOP", stop_tick=9900, reduce_only=True)["accepted"]
    tape.move(10_000, 10_000, 10_000, 9949)
    assert tape.held == 100
    tape.move(9900)
    assert tape.held == 0


def test_post_only_rests_or_is_cancelled_but_never_takes():
    tape = Tape()
    crossing = tape.buy(10, "LIMIT", price_tick=10_001, post_only=True)
    assert (crossing["status"], crossing["fills"]) == ("cancelled", [])
    bid = tape.buy(10, "LIMIT", price_tick=10_000, post_only=True)["id"]
    assert tape.replace(bid, price_tick=10_005)["status"] == "cancelled"
    assert [order["id"] for order in tape.portfolio["open_orders"]] == [bid]


def test_fill_or_kill_trades_all_or_nothing():
    tape = Tape("venue.collar_frac = 0.05", depth=50)
    assert tape.buy(51, time_in_force="FOK")["fills"] == []
    assert tape.buy(50, "LIMIT", price_tick=10_001, time_in_force="FOK")["status"] == "filled"


def test_replace_keeps_what_is_not_given_and_counts_what_has_filled():
    tape = Tape()
    first = tape.buy(100, "LIMIT", price_tick=9950, stop_loss_tick=9000)["id"]
    tape.move(9949, depth=30)
    tape.move(10_000)
    second = tape.replace(first, qty=50, price_tick=9960)["id"]
    assert (tape.open, tape.portfolio["reserved"]) == ([("STOP", 50), ("LIMIT", 20)], 20 * 9960)
    old, new = tape.history.order(first), tape.history.order(second)
    assert (old.status, old.replaced_by, new.replaces) == ("replaced", second, first)
    assert str(second) in tape.replace(first, qty=60)["message"]
    tape.move(9959, 9000)
    assert (tape.held, tape.open) == (0, [])


def test_replacing_a_leg_moves_the_stop_and_keeps_the_link():
    tape = Tape()
    legs = tape.buy(100, stop_loss_tick=9900, take_profit_tick=10_300)["legs"]
    tape.replace(legs[1], stop_tick=9990)
    tape.move(9990)
    assert (tape.held, tape.open) == (0, [])


def test_replace_that_loses_the_race_with_a_fill_trades_nothing_more():
    tape = Tape(LATENCY)
    first = tape.buy(100, "LIMIT", price_tick=9950)["id"]
    tape.move(10_000, 10_000)
    second = tape.replace(first, price_tick=9960)["id"]
    assert tape.replace(first, price_tick=9970)["accepted"] is False
    tape.move(9949, 9949, 9949)
    assert (tape.held, tape.closed_for(second)) == (100, "too_late")


def test_cancel_sent_behind_a_replace_ends_the_replacement():
    tape = Tape(LATENCY)
    first = tape.buy(100, "LIMIT", price_tick=9950)["id"]
    tape.replace(first, price_tick=9960)
    tape.send({"type": "CANCEL", "order_id": first})
    tape.move(10_000, 10_000)
    assert (tape.open, tape.portfolio["reserved"]) == ([], 0)


def test_replace_may_use_the_cash_of_the_order_that_it_replaces():
    tape = Tape("agent.cash = 1_000_000")
    first = tape.buy(100, "LIMIT", price_tick=9900)["id"]
    assert tape.replace(first, qty=102)["reject_reason"] == "insufficient_buying_power"
    assert tape.portfolio["reserved"] == 990_000
    assert tape.replace(first, qty=101)["accepted"]


def test_fractions_add_up_exactly_and_whole_sizes_stay_ints():
    tape = Tape()
    tape.buy(0.1), tape.buy(0.2)
    # 1,000.1 and 2,000.2 cents, each rounded up.
    assert (tape.held, tape.portfolio["cash"]) == (0.3, 10_000_000 - 1001 - 2001)
    tape.sell(0.1 + 0.2)
    assert (repr(tape.held), tape.portfolio["average_entry_tick"]) == ("0", {})
    for _ in range(3):
        tape.buy(1 / 3)
    tape.sell(1.0)
    assert tape.held == 0
    assert [repr(fill["qty"]) for fill in tape.buy(2.5)["fills"]] == ["2", "0.5"]
    tape.send({"type": "TARGET", "asset": "ACME", "weight": 0})
    assert tape.held == 0
    tape.market.ledger.audit()


@pytest.mark.parametrize("qty", [0.5, 10.5])
def test_fractional_limit_order_waits_for_its_price(qty):
    tape = Tape()
    tape.buy(qty, "LIMIT", price_tick=9950, stop_loss_tick=9000)
    tape.move(9950)
    assert tape.held == 0
    tape.move(9949)
    assert (tape.held, tape.portfolio["reserved"]) == (qty, 0)
    tape.move(9000)
    assert tape.held == 0


def test_notional_order_spends_its_money_at_the_prices_that_it_meets():
    tape = Tape(LATENCY)
    tape.buy(None, notional_cents=100_000, stop_loss_tick=9000)
    tape.move(10_000, 12_499)
    assert (tape.held, tape.portfolio["cash"], tape.open) == (8, 9_900_000, [("STOP", 8)])
    tape.buy(None, notional_cents=5000)
    tape.move(12_499, 12_499)
    assert (tape.held, tape.portfolio["cash"]) == (8.4, 9_895_000)


def test_notional_sale_of_a_positions_worth_leaves_no_short(long):
    long.sell(None, notional_cents=100 * 10_000)
    assert long.held == 0


def test_order_under_the_minimum_is_refused_unless_it_closes_the_position():
    assert Tape().buy(0.009)["reject_reason"] == "below_minimum"
    tape = Tape("venue.min_order_cents = 25_000")
    assert tape.buy(2)["reject_reason"] == "below_minimum"
    tape.buy(4), tape.sell(3)
    assert (tape.sell(1)["status"], tape.held) == ("filled", 0)


def test_average_entry_survives_a_reduction_and_restarts_on_a_flip():
    tape = Tape("agent.positions.ACME = 100")
    tape.move(10_399)
    seen = []
    for trade, qty in ((tape.buy, 300), (tape.sell, 250), (tape.sell, 200)):
        trade(qty)
        seen.append(tape.portfolio["average_entry_tick"]["ACME"])
    assert seen == [10_300, 10_300, 10_398]


def test_margin_call_keeps_a_reduce_only_stop_and_can_sell_a_fraction():
    tape = Tape("agent.cash = 100_000\n" + MARGIN)
    tape.buy(19.5, stop_loss_tick=100)
    tape.move(6000, 6000)
    assert 0 < tape.held < 19.5 and [kind for kind, _ in tape.open] == ["STOP"]
    tape.move(2000, 2000, 2000)
    assert (tape.held, tape.open) == (0, [])


@pytest.mark.parametrize(
    ("order", "code", "words"),
    [
        ({"type": "STOP"}, "bad_price", "stop_tick"),
        ({"type": "STOP", "stop_tick": 9000, "price_tick": 8990}, "bad_price", "STOP_LIMIT"),
        ({"type": "STOP", "stop_tick": 9000, "time_in_force": "IOC"}, "bad_time_in_force", "DAY"),
        ({"type": "TRAILING_STOP"}, "bad_trail", "trail_bps"),
        ({"type": "TRAILING_STOP", "trail_percent": 1}, "bad_trail", "100 is 1%"),
        ({"stop_tick": 9000}, "unsupported_key", "Use a STOP or STOP_LIMIT order"),
        ({"post_only": True}, "unsupported_key", "Use a LIMIT order"),
        ({"notional": 500}, "unsupported_key", "notional_cents"),
        ({"order_class": "bracket"}, "unsupported_key", "stop_loss_tick or take_profit_tick"),
        ({"notional_cents": 500}, "bad_quantity", "Both"),
        ({"stop_loss_tick": 10_100}, "bad_bracket", "below"),
        ({"take_profit_tick": 103}, "bad_bracket", "cents"),
        ({"reduce_only": "maybe"}, "bad_flag", "true or false"),
        ({"oco": ["a"]}, "bad_oco", "text"),
        ({"time_in_force": "OPG"}, "bad_time_in_force", "open"),
        ({"type": "REPLACE", "order_id": 10**6}, "unknown_order", "no order"),
    ],
)
def test_a_mistake_is_refused_with_the_fix(order, code, words):
    result = Tape().buy(5, **order)
    assert result["reject_reason"] == code and words in result["message"]


@pytest.mark.parametrize("change", [{}, {"stop_tick": 9000}, {"qty": 5, "side": "SELL"}])
def test_replace_cannot_change_what_kind_of_order_it_is(change):
    tape = Tape()
    first = tape.buy(10, "LIMIT", price_tick=9000)["id"]
    assert tape.replace(first, **change)["reject_reason"] == "bad_replace"
    assert tape.open == [("LIMIT", 10)]


def test_history_finds_closed_orders_and_its_log_resumes_at_a_cursor():
    tape = Tape()
    first = tape.buy(100, "LIMIT", price_tick=9950, client_order_id="a")["id"]
    events, cursor = tape.history.events()
    assert [event.event for event in events] == ["new"]
    tape.move(9949, depth=25)
    tape.move(10_000)
    second = tape.replace(first, price_tick=10_001)["id"]
    tape.buy(-1)
    events, cursor = tape.history.events(cursor)
    assert [(e.event, e.filled_qty, e.position_qty) for e in events[:-1]] == [
        ("partial_fill", 25, 25),
        ("new", 0, 25),
        ("replaced", 25, 25),
        ("fill", 75, 100),
    ]
    assert (events[-1].event, tape.history.events(cursor)[0]) == ("rejected", [])
    assert [event.fill["fill_id"] for event in events if event.fill] == [1, 2]
    done = tape.history.order(second)
    assert (done.status, done.average_price_tick, done.ended_at) == ("filled", 10_001, 2)
    assert [len(tape.history.orders(which)) for which in ("open", "closed")] == [0, 2]
