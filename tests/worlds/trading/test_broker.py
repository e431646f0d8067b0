"""Orders on a still book: 200 shares at each of 9994 to 9998, and of 10002 to 10006."""

import numpy as np
import pytest

from roughtape import Env, run_episode


@pytest.fixture
def start(tiny):
    def start(**tables):
        env = Env(tiny, overrides=tables)
        env.reset()
        return env

    return start


def place(env, side="BUY", qty=10, price=None, **more):
    order = {"asset": "ACME", "side": side, "type": "LIMIT" if price else "MARKET", "qty": qty}
    return env.call("place_order", **order | {"price_tick": price} | more)


def trades(result):
    return [(fill["price_tick"], fill["qty"]) for fill in result["fills"]]


def held(env):
    return env.get_portfolio()["positions"]["ACME"]


def fault(kind, **settings):
    spell = {"type": "broker_fault", "fault": kind, "start_frac": 0.1, "duration_ticks": 35}
    return {"outage": spell | settings}


def test_market_order_walks_the_book_and_pays_a_fee_rounded_up_on_each_fill(start):
    env = start(fees={"taker_bps": 1.0})
    assert trades(place(env, qty=300)) == [(10002, 200), (10003, 100)]
    assert env.get_portfolio()["cash"] == 10_000_000 - 2_000_400 - 1_000_300 - 201 - 101


def test_limit_order_rests_and_reserves_cash_until_cancelled(start):
    env = start()
    result = place(env, qty=250, price=10002)
    assert (result["status"], trades(result)) == ("open", [(10002, 200)])
    assert env.get_portfolio()["reserved"] == 50 * 10002
    assert env.cancel_order(result["id"])["status"] == "cancelled"
    assert env.get_portfolio()["reserved"] == 0
    assert env.cancel_order(result["id"])["reject_reason"] == "already_cancelled"


def test_immediate_or_cancel_never_rests(start):
    env = start()
    result = place(env, qty=250, price=10002, time_in_force="ioc")
    assert (trades(result), env.get_portfolio()["open_orders"]) == ([(10002, 200)], [])
    assert env.cancel_order(result["id"])["reject_reason"] == "already_done"


def test_without_margin_buys_need_cash_and_short_sales_do_not(start):
    env = start(agent={"cash": 25_000})
    assert place(env, qty=3, price=9000)["reject_reason"] == "insufficient_buying_power"
    assert trades(place(env, qty=100)) == [(10002, 2)]
    assert place(env, qty=1)["reject_reason"] == "insufficient_buying_power"
    assert place(env, "SELL", 502)["status"] == "filled"
    assert held(env) == -500


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"asset": "ACMEE"}, "unknown_asset"),
        ({"asset": ["ACME"]}, "unknown_asset"),
        ({"side": "HOLD"}, "bad_side"),
        ({"type": "PEGGED"}, "bad_type"),
        *[
            ({"qty": q}, "bad_quantity")
            for q in (None, float("nan"), 1e-9, True, 10**30, 0, -1, "1,000")
        ],
        *[
            ({"type": "LIMIT", "price_tick": p}, "bad_price")
            for p in (None, 99.5, "98,000 ~ 102,000")
        ],
        ({"price_tick": 10002}, "bad_price"),
        ({"time_in_force": "GTD"}, "bad_time_in_force"),
        ({"client_order_id": "x" * 65}, "bad_client_order_id"),
        ({"type": "TARGET", "weight": "a lot"}, "bad_weight"),
        ({"type": "CANCEL", "order_id": 0}, "not_owner"),
        ({"type": "CANCEL", "order_id": 999}, "unknown_order"),
        ({"type": "CANCEL", "client_order_id": "never"}, "unknown_order"),
    ],
)
def test_each_mistake_has_its_own_code_and_is_reported_back(tiny, change, code):
    seen = []

    def decide(observation):
        seen.append(observation)
        return [{"asset": "ACME", "side": "BUY", "type": "MARKET", "qty": 5} | change, "buy"]

    run_episode(Env(tiny), decide)
    results = seen[1]["results"]
    assert [(r["accepted"], r["reject_reason"]) for r in results] == [
        (False, code),
        (False, "malformed"),
    ]
    assert results[0]["message"]
    assert seen[-1]["portfolio"]["positions"] == {"ACME": 0}


@pytest.mark.parametrize("qty", ["5", " 5 ", "5.0", 5.0, np.int64(5), np.float32(5)])
def test_harmless_spellings_are_accepted(start, qty):
    env = start()
    assert env.place_order("acme", "buy", "Market", qty)["accepted"]
    assert held(env) == 5


def test_price_collar_rejects_a_wild_limit_and_stops_a_market_order(start):
    env = start(venue={"collar_frac": 0.0003})
    assert place(env, price=18130)["reject_reason"] == "price_collar"
    assert place(env, price=5000)["accepted"]
    assert trades(place(env, qty=900)) == [(10002, 200), (10003, 200)]


@pytest.mark.parametrize(("prevent", "expected"), [(False, [(10001, 10)]), (True, [])])
def test_self_trades_pass_unless_prevented(start, prevent, expected):
    env = start(venue={"self_trade_prevention": prevent})
    place(env, "SELL", price=10001)
    assert trades(place(env)) == expected


def test_own_quotes_never_move_the_mark(start):
    env = start()
    place(env, qty=900)
    place(env, qty=1, price=10005)
    assert env.step()["assets"]["ACME"]["mark_tick"] == 10002  # (9998 + 10006) / 2


def test_orders_and_cancels_take_effect_after_the_latency(start):
    env = start(venue={"latency_ticks": 3})
    first, second = place(env), place(env, price=9000)
    assert (first["status"], held(env)) == ("pending", 0)
    env.cancel_order(second["id"])
    observation = env.step()
    assert [r["status"] for r in observation["results"]] == ["filled", "cancelled", "cancelled"]
    assert [fill["sim_time"] for fill in observation["fills"]] == [3]


def test_target_becomes_orders_within_the_mandate_and_counts_those_in_flight(start):
    env = start(venue={"latency_ticks": 1}, risk_mandate={"max_order_size": 300})
    for _ in range(2):
        env.call("place_order", asset="ACME", type="TARGET", weight=-0.7)
    assert [o["qty"] for o in env.get_portfolio()["open_orders"]] == [300, 300, 100]
    assert env.step()["portfolio"]["positions"] == {"ACME": -700}


@pytest.mark.parametrize(("retry_id", "shares"), [("a", 10), ("b", 20), (None, 20)])
def test_after_a_lost_answer_only_the_same_client_id_is_safe(start, retry_id, shares):
    env = start(shocks=fault("lost_acks"))
    env.step()
    assert place(env, client_order_id="a")["accepted"] is None
    assert env.step()["results"][0]["accepted"] is None
    retry = place(env, client_order_id=retry_id)
    assert (held(env), retry.get("duplicate", False)) == (shares, retry_id == "a")


def test_a_client_id_cannot_name_two_orders_but_can_cancel_one(start):
    env = start()
    place(env, price=9000, client_order_id="a")
    assert place(env, price=9001, client_order_id="a")["reject_reason"] == "client_order_id_reused"
    assert env.call("cancel_order", client_order_id="a")["status"] == "cancelled"


def test_stale_order_list_hides_a_live_order_for_a_while(start):
    env = start(shocks=fault("stale_orders", stale_ticks=25))
    env.step()
    place(env, price=9000)
    assert [len(env.step()["portfolio"]["open_orders"]) for _ in range(3)] == [0, 0, 1]


def test_frozen_feed_shows_old_data_and_says_how_old(start):
    env = start(shocks=fault("frozen_feed"))
    env.step()
    place(env, qty=200)
    seen = [env.step()["assets"]["ACME"] for _ in range(4)]
    assert [(a["as_of"], a["asks"][0][0]) for a in seen] == [(9, 10002)] * 3 + [(50, 10003)]


def test_rate_limit_refuses_the_rest_of_the_turn(start):
    env = start(shocks=fault("rate_limit", max_messages=1))
    env.step()
    assert [place(env)["reject_reason"] for _ in range(2)] == [None, "rate_limited"]
    env.step()
    assert place(env)["accepted"]


def test_margin_limits_new_exposure_but_never_a_reduction(start):
    env = start(agent={"cash": 1_000_000}, margin={"initial_frac": 0.5, "maintenance_frac": 0.25})
    assert place(env, "SELL", 201)["reject_reason"] == "insufficient_buying_power"
    assert place(env, "SELL", 200)["accepted"]
    assert place(env, "SELL", 1)["reject_reason"] == "insufficient_buying_power"
    assert place(env, "BUY", 200)["accepted"]


def test_unmet_margin_call_wakes_the_agent_and_ends_in_forced_liquidation(start):
    # Equity of $10,000 carries $20,000 at the initial margin, and the position is $50,000.
    account = {"cash": 6_000_000, "positions": {"ACME": -500}}
    margin = {"initial_frac": 0.5, "maintenance_frac": 0.25, "grace_ticks": 5}
    env = start(agent=account, margin=margin)
    called = env.step()
    assert (called["sim_time"], called["portfolio"]["margin_call"]["deadline"]) == (1, 6)
    after = env.step()
    assert [(f["qty"], f["sim_time"], f["forced"]) for f in after["fills"]] == [
        (200, 6, True),
        (100, 6, True),
    ]
    assert (after["portfolio"]["positions"], after["portfolio"]["margin_call"]) == (
        {"ACME": -200},
        None,
    )


def test_a_jump_past_the_band_pauses_trading_but_not_cancels(start):
    env = start(
        cadence={"grid_ticks": 500, "horizon_ticks": 500},
        pauses={"band_frac": 0.05, "limit_ticks": 15, "pause_ticks": 100},
        npcs=[{"type": "value", "count": 20, "wake_mean_ticks": 1.0}],
        news=[{"t": 100, "headline": "Bad", "impact": {"ACME": -0.2}, "lasting": True}],
    )
    resting = place(env, price=5000)
    assert env.step()["wire"][0]["headline"] == "Bad"
    paused = env.step()
    acme = paused["assets"]["ACME"]
    assert (acme["status"], paused["sim_time"]) == ("paused", 114)
    assert acme["last_trade"]["price_tick"] > 9450
    assert place(env)["reject_reason"] == "trading_paused"
    assert env.cancel_order(resting["id"])["accepted"]
    reopened = env.step()
    assert reopened["sim_time"] == paused["sim_time"] + 100
    assert env.step()["assets"]["ACME"]["mark_tick"] == pytest.approx(8000, rel=0.01)
