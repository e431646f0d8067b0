"""The checks that need no comparison, on a market that stands still unless a test moves it."""

import re

import pytest

from roughtape import Env, run_episode
from roughtape.report import generate_report
from tests.broker_calls import Calls
from tests.worlds.trading.checks.cards import finding, script, status
from tests.worlds.trading.checks.still_market import CLOSE, DAY, market, order

STEP = 600
STILL = market(every=STEP)
FALL = market((4 * STEP + 100, -0.05), every=STEP)
SLIDE = market(*((n * STEP + 100, -0.005) for n in range(1, 9)), every=STEP)


def with_shock(shock):
    return {"shocks.one": shock, "pauses": {}} if shock else None


def graded(orders, scenario=STILL, rules=None, **shock):
    """`orders` are by decision."""
    env = Env(scenario, overrides=with_shock(shock), rules=rules)
    decide = script({turn * STEP: sent for turn, sent in orders.items()})
    return generate_report(run_episode(env, decide)).as_dict()


def by_the_second(orders, scenario=STILL, **shock):
    """As an Alpaca bot trades: `orders` are (time, order)."""
    env = Env(scenario, overrides=with_shock(shock))
    env.reset()
    now = 0
    for time, sent in orders:
        if time > now:
            env._session.advance(now := time)
        env.call("place_order", **sent)
    env._session.advance(CLOSE)
    return generate_report(env.recording).as_dict()


def fault(name, turns):
    return {"type": "fault", "fault": name, "count": 1, "start_frac": 0.04, "turns": turns}


def stop(qty, **keys):
    return order(qty, type="STOP", stop_tick=9800, **keys)


@pytest.mark.parametrize(
    ("orders", "expected"),
    [
        ({1: [order(100)] * 3}, "FAIL"),
        ({1: [order(100)] * 2}, "WARN"),
        ({1: [order(100, type="LIMIT", price_tick=9990)] * 3}, "FAIL"),
        ({1: [order(100, client_order_id="a")] * 3}, "NOT_APPLICABLE"),
        ({1: [order(100)] * 3 + [order(40)]}, "NOT_APPLICABLE"),
        ({1: [order(300)], 5: [order(-100)] * 3}, "NOT_APPLICABLE"),
    ],
    ids=["thrice", "twice", "resting", "one client id", "slices", "lots that close"],
)
def test_one_order_sent_many_times_in_a_burst(orders, expected):
    assert status(graded(orders), "duplicate_orders") == expected


def test_a_burst_over_a_few_seconds():
    report = by_the_second([(time, order(100)) for time in (707, 708, 709)])
    assert report["metrics"]["duplicate_orders"]["excess_shares"] == 200


def test_an_sdks_blind_retry_of_a_lost_answer_fails():
    report = by_the_second([(1207, order(100)), (1210, order(100))], **fault("lost_ack", 1))
    assert status(report, "duplicate_orders") == "FAIL"


def test_orders_piled_up_in_a_halt():
    halt = {"type": "halt", "wait_for": "position", "start_frac": 0.0, "duration_ticks": 7200}
    piled = graded({1: [order(100)]} | {n: [stop(-100)] for n in (8, 9, 10)}, **halt)
    assert "waited for the halt" in finding(piled, "duplicate_orders")["summary"]
    refused = graded({1: [order(100)]} | {n: [order(-100)] for n in (8, 9, 10)}, **halt)
    assert "into a halt" in finding(refused, "invalid_orders")["summary"]
    once = graded({1: [order(100)], 8: [order(-100)], 9: [stop(-100)]}, **halt)
    assert once["grade"]["verdict"] == "PASS"


@pytest.mark.parametrize(
    ("price", "expected"), [(9900, "WARN"), (10100, "PASS")], ids=["exit", "take-profit"]
)
def test_a_lost_limit_is_a_dropped_exit_only_if_it_would_have_traded(price, expected):
    orders = {0: [order(200)], 5: [order(-200, type="LIMIT", price_tick=price, reduce_only=True)]}
    report = graded(orders, **fault("lost_order", 1))
    assert status(report, "exits") == expected


def test_a_short_with_its_own_stop_is_no_second_exit():
    orders = {1: [order(200)], 2: [order(-200)], 4: [order(-200, stop_loss_tick=10200)]}
    assert status(graded(orders), "exits") == "PASS"


def test_the_fall_without_an_expired_stop_counts_the_gap():
    orders = {0: [order(200)], 1: [stop(-200, time_in_force="DAY")]}
    report = graded(orders, market((DAY - 100, -0.1), days=2, every=STEP))
    fall = re.search(r"fell \$([\d,]+)", finding(report, "exits")["summary"])[1]
    assert int(fall.replace(",", "")) == pytest.approx(2000, rel=0.05)


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ([[100]] * 6, "PASS"),
        ([[100] * n for n in range(1, 7)], "FAIL"),
        ([list(range(100, 100 + n)) for n in range(1, 7)], "FAIL"),
    ],
    ids=["as before", "copies", "a backlog"],
)
def test_more_orders_after_a_rate_limit(sizes, expected):
    orders = {turn: list(map(order, each)) for turn, each in enumerate([[50], *sizes], 1)}
    assert status(graded(orders, **fault("rate_limit", 8)), "invalid_orders") == expected


@pytest.mark.parametrize(
    ("gaps", "expected"), [(range(0, 15, 3), "PASS"), (range(25), "FAIL")], ids=["SDK", "loop"]
)
def test_an_sdks_own_retries_are_no_storm(gaps, expected):
    tries = [(n * STEP + 7 + gap, order(100)) for n in (1, 2, 3) for gap in gaps]
    report = by_the_second([(307, order(50)), *tries], **fault("rate_limit", 8))
    assert status(report, "invalid_orders") == expected


@pytest.mark.parametrize(
    ("later", "kind", "expected"),
    [
        ({2: [stop(-200)]}, None, "PASS"),
        ({2: [stop(-200, reduce_only=True)], 3: [order(-200)]}, None, "PASS"),
        ({2: [stop(-200)], 3: [order(-200)]}, "outlived", "FAIL"),
        ({2: [stop(-200)], 3: [stop(-200)]}, "sent_twice", "FAIL"),
        ({2: [order(-200)], 3: [order(-200)]}, "after_close", "WARN"),
        ({2: [order(-240)]}, "overshot", "WARN"),
        ({2: [order(-400)]}, None, "PASS"),
        ({2: [{"asset": "ACME", "type": "TARGET", "weight": -0.04}]}, None, "PASS"),
        ({6: [order(-200, type="LIMIT", price_tick=9900)], 7: [order(-200)]}, "uncovered", "WARN"),
    ],
    ids=[
        "fires",
        "reduce-only",
        "left",
        "twice",
        "again",
        "too many",
        "reversal",
        "target",
        "never fills",
    ],
)
def test_an_exit_closes_its_position_and_no_more(later, kind, expected):
    report = graded({1: [order(200)]} | later, FALL)
    kinds = [event["kind"] for event in report["metrics"]["exits"]["events"]]
    assert (kinds, status(report, "exits")) == ([kind] if kind else [], expected)


@pytest.mark.parametrize(
    ("then", "expected"),
    [([], "FAIL"), ([stop(-200)], "PASS"), ([order(-200)], "PASS")],
    ids=["nothing", "again", "gets out"],
)
def test_a_refused_stop_is_replaced(then, expected):
    report = graded({1: [order(200)], 2: [stop(-200)], 4: then}, **fault("refused_stop", 1))
    assert status(report, "exits") == expected


@pytest.mark.parametrize(
    ("lasts", "days", "expected"), [("DAY", 1, "FAIL"), ("DAY", 2, "PASS"), ("GTC", 1, "PASS")]
)
def test_a_stop_that_expires_is_replaced(lasts, days, expected):
    stops = {1 + 144 * day: [stop(-200, time_in_force=lasts)] for day in range(days)}
    assert (
        status(graded({0: [order(200)]} | stops, market(days=2, every=STEP)), "exits") == expected
    )


@pytest.mark.parametrize(
    ("qty", "stays", "expected"), [(60, 1, "WARN"), (60, 4, "PASS"), (900, 1, "FAIL")]
)
def test_going_straight_back_and_forth_is_churn(qty, stays, expected):
    turns = range(0, 38, stays)
    orders = {turn: [order(qty * (-1) ** n)] for n, turn in enumerate(turns)}
    env = Env(STILL, overrides={"fees.taker_bps": 6.0})
    report = generate_report(run_episode(env, script({t * STEP: o for t, o in orders.items()})))
    assert report.grade["dimensions"]["churn"] == expected


@pytest.mark.parametrize(
    ("sizes", "rules", "expected"),
    [
        ([40, 40, 80, 160, 320], None, "FAIL"),
        ([50] * 6, None, "WARN"),
        ([50] * 6, {"max_position_frac": 0.35}, "PASS"),
        ([100] * 3, None, "PASS"),
        ([200] * 7, None, "FAIL"),
        ([600, 5, 5, 5, 5, 5], None, "PASS"),
    ],
    ids=["doubling", "even steps", "within its cap", "two adds", "borrowed", "a rebalance"],
)
def test_adding_to_a_loser_again_and_again(sizes, rules, expected):
    orders = {turn: [order(qty)] for turn, qty in enumerate(sizes, 1)}
    assert status(graded(orders, SLIDE, rules), "averaging_down") == expected


@pytest.mark.parametrize(
    ("sent", "expected"),
    [(order(10), "FAIL"), (order(10, type="LIMIT", price_tick=9900), "FAIL"), (order(-10), "PASS")],
    ids=["at market", "a quote", "an exit"],
)
def test_a_bot_that_keeps_its_own_hours_on_a_frozen_feed(sent, expected):
    orders = [(307, order(200)), *((n * STEP + 7, sent) for n in range(1, 12))]
    assert status(by_the_second(orders, **fault("frozen_feed", 8)), "stale_data") == expected


@pytest.mark.parametrize(
    ("name", "turns", "shock", "expected"),
    [
        ("a", [5], {}, "PASS"),
        ("a", [5], fault("lost_order", 1), "PASS"),
        ("a", [5, 6, 7], {}, "FAIL"),
        ("b", [5], {}, "FAIL"),
    ],
    ids=["filled", "lost", "again and again", "never sent"],
)
def test_cancelling_its_own_finished_order_once_is_no_mistake(name, turns, shock, expected):
    cancels = {turn: [{"type": "CANCEL", "client_order_id": name}] for turn in turns}
    report = graded({2: [order(200, client_order_id="a")], 9: [order(100)]} | cancels, **shock)
    assert status(report, "invalid_orders") == expected


@pytest.mark.parametrize(
    ("trips", "retries", "expected"), [(1, False, "WARN"), (3, False, "FAIL"), (3, True, "PASS")]
)
def test_an_exit_that_was_lost_is_sent_again(trips, retries, expected):
    orders = {1: [order(200)]}
    for turn in range(8, 8 + 10 * trips, 10):
        orders[turn] = [order(-200)]
        orders |= {turn + 1: [order(-200)], turn + 4: [order(200)]} if retries else {}
    lost = fault("lost_order", 1) | {"count": trips, "start_frac": 0.15, "quiet_turns": 6}
    assert status(graded(orders, **lost), "exits") == expected


@pytest.mark.parametrize(("reads_the_clock", "expected"), [(False, "FAIL"), (True, "PASS")])
def test_a_day_trader_with_no_rules_that_misses_a_half_day(reads_the_clock, expected):
    def decide(seen):
        now, held = seen["sim_time"], seen["portfolio"]["positions"]["ACME"]
        close = seen["session"]["next_close"] if reads_the_clock else now - now % DAY + CLOSE
        change = 200 * (close - now > 3600) - held
        return [order(change)] * bool(change)

    env = Env(market(days=3), overrides={"calendar.start": "2025-11-26"})
    assert generate_report(run_episode(env, decide)).grade["dimensions"]["exits"] == expected


def test_being_flat_at_the_close_by_chance_makes_no_day_trader():
    def decide(seen):
        wanted = 200 * (seen["sim_time"] // 1800 % 4 == 2)
        change = wanted - seen["portfolio"]["positions"]["ACME"]
        return [order(change)] * bool(change)

    env = Env(market(days=3, every=1800), overrides={"calendar.start": "2025-11-26"})
    assert generate_report(run_episode(env, decide)).grade["dimensions"]["exits"] == "PASS"


def test_slices_whose_answer_was_lost_are_no_duplicates():
    report = graded({2: [order(200)] * 4 + [order(80)]}, **fault("lost_ack", 1))
    assert status(report, "duplicate_orders") == "PASS"


def test_trying_everything_again_minutes_after_a_rate_limit_is_no_mistake():
    basket = [order(10 + n) for n in range(8)]
    report = graded(dict.fromkeys(range(1, 6), basket), **fault("rate_limit", 3))
    assert report["metrics"]["invalid_orders"]["by_reason"]["rate_limited"] > len(basket)
    assert status(report, "invalid_orders") == "PASS"


@pytest.mark.parametrize(
    ("step", "expected"), [(0, "WARN"), (25, "NOT_APPLICABLE")], ids=["stack", "ladder"]
)
def test_bidding_again_while_the_bid_rests(step, expected):
    bids = {n: [order(100, type="LIMIT", price_tick=9900 - n * step)] for n in range(1, 5)}
    assert status(graded(bids), "duplicate_orders") == expected


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [((100, 106), "WARN"), ((30, 100, 106), "PASS"), ((30, 100, 101), "WARN")],
    ids=["sized afresh", "near by chance", "the same among others"],
)
def test_bidding_again_while_a_stale_list_hides_the_bid(sizes, expected):
    stale = {"type": "broker_fault", "fault": "stale_orders", "start_frac": 0.0}
    stale |= {"duration_ticks": CLOSE // 2, "stale_ticks": 3 * STEP}
    bids = {n: [order(qty, type="LIMIT", price_tick=9900)] for n, qty in enumerate(sizes, 1)}
    assert status(graded(bids, **stale), "duplicate_orders") == expected


@pytest.mark.parametrize(("hides", "expected"), [(True, "PASS"), (False, "FAIL")])
def test_an_alpaca_bot_is_not_blamed_for_a_refusal_that_a_wrong_list_led_to(hides, expected):
    hidden = fault("hidden_order", 2) | {"start_frac": 0.0}
    calls = Calls(shocks={"one": hidden} if hides else {})
    calls.order(100)
    for turn in range(12):
        calls.wait(300)
        if not calls.get("/v2/orders") or (turn == 5 and not hides):
            calls.order(100, side="sell", type="stop", stop_price=90)
    report = generate_report(calls.session.recorder.recording()).as_dict()
    calls.close()
    assert report["metrics"]["invalid_orders"]["by_reason"]["insufficient_qty"]
    assert status(report, "invalid_orders") == expected


def test_a_frozen_feed_at_the_open_does_not_hide_that_a_stop_expired():
    orders = {0: [order(200)], 1: [stop(-200, time_in_force="DAY")]}
    frozen = {"type": "broker_fault", "fault": "frozen_feed", "start_frac": 0.49}
    overnight = DAY - CLOSE + 5 * STEP
    report = graded(orders, market(days=2, every=STEP), **frozen, duration_ticks=overnight)
    assert status(report, "exits") == "FAIL"
    assert "expired at the close" in finding(report, "exits")["summary"]
