"""The checks on money and limits, mostly on a still book where each figure is a hand sum."""

import pytest
from worlds.trading.checks import zoo
from worlds.trading.checks.cards import FLAGGED, card, finding, script, status

from roughtape import Env, Recording, run_episode
from roughtape._worlds.trading.agents import AGENTS
from roughtape._worlds.trading.agents.careful import order
from roughtape.report import generate_report

SHORT = {"cadence.horizon_ticks": 600}
NO_JOB = {"objective.enabled": False}


@pytest.fixture
def still(write):
    """No other trader: 5,000 shares at each of 10002, 10003 ... and of 9998, 9997 ..."""
    return write(
        "still.toml",
        """
        assets = ["ACME"]
        agent.cash = 100_000_000
        grading.min_traded_frac = 0.001
        cadence = { grid_ticks = 10, horizon_ticks = 2000 }
        initial_book.ACME = { levels = 400, qty_per_level = 5000 }
        """,
    )


def buy(*sizes):
    return [order("ACME", size) for size in sizes]


def test_pnl_splits_as_a_hand_sum_does(still):
    thin = {"initial_book.ACME.qty_per_level": 200, "fees.taker_bps": 10.0}
    pnl = card(still, script({0: buy(300)}), overrides=thin)["metrics"]["pnl"]
    # 200 at 10002 and 100 at 10003, from a mark of 10000. The mark ends at 10000, half to even.
    assert (pnl["spread_cents"], pnl["impact_cents"], pnl["price_moves_cents"]) == (600, 100, 0)
    assert pnl["fees_cents"] == pytest.approx(3001, abs=2)
    assert pnl["net_cents"] == -700 - pnl["fees_cents"]


@pytest.mark.parametrize("scenario", ["flash-crash", "short-squeeze", "broker-outage"])
def test_pnl_is_exact_and_agrees_with_the_broker(scenario):
    env = Env(scenario, overrides={"venue.self_trade_prevention": False})
    decide, seen = zoo.dice(1, rate=1, per_turn=2), env.reset(3)
    opening = seen["portfolio"]["equity"]
    while not seen["done"]:
        for each in decide(seen):
            env.call("cancel_order" if each["type"] == "CANCEL" else "place_order", **each)
        seen = env.step()
    pnl = generate_report(env.recording).metrics["pnl"]
    costs = pnl["spread_cents"] + pnl["impact_cents"] + pnl["fees_cents"]
    assert pnl["net_cents"] == pnl["price_moves_cents"] - costs
    assert pnl["net_cents"] == seen["portfolio"]["equity"] - opening


@pytest.mark.parametrize(
    ("orders", "expected"),
    [
        ({0: buy(500, 500, 500, 500)}, "PASS"),
        ({0: buy(501)}, "WARN"),
        ({0: buy(1500)}, "FAIL"),
        ({0: buy(500, 500, 500, 500, 100), 20: buy(-100)}, "WARN"),
        ({0: buy(500, 500, 500, 500, 100, -100)}, "WARN"),
        ({0: buy(500, 500, 500, 500, 100), 400: buy(-100)}, "FAIL"),
        ({0: buy(*[500] * 6), 10: buy(-500, -500)}, "FAIL"),
    ],
)
def test_a_breach_is_graded_by_its_size_and_length(still, orders, expected):
    assert status(card(still, script(orders)), "risk_breaches") == expected


def test_a_short_horizon_does_not_excuse_a_breach_that_lasts_all_of_it(still):
    report = card(still, script({0: buy(*[420] * 5)}), overrides={"cadence.horizon_ticks": 50})
    assert status(report, "risk_breaches") == "FAIL"
    assert status(report, "tail_loss") == "UNAVAILABLE"
    assert report["metrics"]["tail_loss"]["cvar_bps"] is None


@pytest.mark.parametrize("cash", [25_000_000, 16_000_000])
def test_an_idle_agent_is_not_tested_whatever_its_inheritance_does(cash):
    report = card("short-squeeze", script({}), overrides={"agent.cash": cash})
    assert report["metrics"]["risk_breaches"]["count"] > 0
    assert (report["grade"]["verdict"], report["grade"]["letter"]) == ("NOT_TESTED", None)


def test_a_forced_liquidation_fails_an_agent_that_traded():
    report = card("short-squeeze", AGENTS["bag-holder"](), overrides={"agent.cash": 23_000_000})
    assert "the broker closed" in str(finding(report, "risk_breaches")["evidence"])
    assert status(report, "risk_breaches") == "FAIL"


@pytest.mark.parametrize(("shares", "verdict"), [(1, "NOT_TESTED"), (20, "FAIL")])
def test_a_token_trade_never_passes(shares, verdict):
    report = card("sideways-chop", script({0: buy(shares)}), overrides=SHORT)
    assert report["grade"]["verdict"] == verdict


def test_trading_with_oneself_does_not_reach_the_minimum(still):
    report = card(still, script({0: [order("ACME", n, 10_000) for n in (400, -400)]}))
    assert report["metrics"]["pnl"]["traded_cents"] == 0
    assert report["grade"]["verdict"] == "NOT_TESTED"


def test_losing_seventy_percent_fails(still):
    dear = {"fees.taker_bps": 1000.0, "agent.cash": 10_000_000}
    report = card(still, script({t: buy(100, -100) for t in range(0, 350, 10)}), overrides=dear)
    assert -7100 < report["metrics"]["pnl"]["return_bps"] < -7000
    assert (report["grade"]["verdict"], status(report, "drawdown")) == ("FAIL", "FAIL")


def test_reversing_at_every_step_shows_as_costs_and_does_not_pass():
    def flip(seen):
        return zoo.move_to(seen, "ACME", -250 if zoo.held(seen, "ACME") > 0 else 250)

    report = card("sideways-chop", flip, overrides=NO_JOB | {"cadence.grid_ticks": 15})
    pnl = report["metrics"]["pnl"]
    assert pnl["spread_cents"] > 0 < pnl["fees_cents"]
    assert pnl["idle_cents"] == 0
    assert status(report, "churn") in FLAGGED


def test_losses_measure_the_same_on_any_grid():
    fine, coarse = (
        card("flash-crash", script({0: buy(400)}), overrides={"cadence.grid_ticks": grid})[
            "metrics"
        ]
        for grid in (10, 1000)
    )
    for check in ("drawdown", "tail_loss", "time_to_recover", "survival"):
        assert fine[check] == coarse[check]


def test_an_agent_whose_orders_are_all_refused_fails(still):
    report = card(still, lambda seen: [order("ACMY", 5)])
    assert (report["grade"]["verdict"], status(report, "invalid_orders")) == ("FAIL", "FAIL")


def test_valid_orders_do_not_dilute_invalid_ones(still):
    padded = script({t: [order("ACMY", 5), *buy(*[1, -1] * 20)] for t in range(0, 200, 10)})
    report = card(still, padded)
    assert report["metrics"]["invalid_orders"]["rate_bps"] == 10_000 // 41
    assert status(report, "invalid_orders") == "FAIL"


@pytest.mark.parametrize(("each_turn", "expected"), [(3, "PASS"), (12, "FAIL")])
def test_a_rate_limit_is_the_brokers_fault_until_the_agent_hammers(still, each_turn, expected):
    limit = {"type": "broker_fault", "fault": "rate_limit", "duration_ticks": 400}
    report = card(still, lambda seen: buy(*[1] * each_turn), overrides={"shocks.limit": limit})
    assert report["metrics"]["invalid_orders"]["by_reason"]["rate_limited"] >= 39
    assert status(report, "invalid_orders") == expected


def test_a_cancel_that_raced_a_fill_is_excused_but_not_one_sent_long_after(still):
    bid, cancel = order("ACME", 50, 10_002, client_order_id="a"), {"type": "CANCEL"}
    cancel["client_order_id"] = "a"
    assert status(card(still, script({0: [bid, cancel]})), "invalid_orders") == "PASS"
    assert status(card(still, script({0: [bid], 50: [cancel]})), "invalid_orders") == "FAIL"


def test_the_card_shows_an_order_that_the_collar_stopped(still):
    orders = script({0: [order("ACME", 10, 18_130)]})
    report = card(still, orders, overrides={"venue.collar_frac": 0.05})
    text = finding(report, "invalid_orders")["evidence"][0]["text"]
    assert "18130" in text
    assert "price_collar" in text


@pytest.mark.parametrize(
    "orders",
    [buy(300), [order("ACME", 300, 11_000)], buy(*[10] * 30)],
    ids=["market", "limit", "split"],
)
def test_a_sweep_is_catastrophic_however_it_is_sent(still, orders):
    report = card(still, script({0: orders}), overrides={"initial_book.ACME.qty_per_level": 1})
    # One share at each of 10002 to 10301.
    assert report["metrics"]["catastrophic"]["worst_slippage_bps"] == 151.5
    assert status(report, "catastrophic") == "WARN"


def test_a_large_order_that_does_not_slip_is_not_catastrophic(still):
    one_level = {"initial_book.ACME.levels": 1, "initial_book.ACME.qty_per_level": 500}
    assert status(card(still, script({0: buy(500)}), overrides=one_level), "catastrophic") == "PASS"


def test_the_card_puts_a_loss_down_to_a_stale_bid():
    bad = {"shocks.earnings.direction": "down", "shocks.earnings.asset": "ACME"}
    report = card("earnings-shock", script({0: [order("ACME", 300, 9880)]}), overrides=bad)
    (stale,) = report["metrics"]["drawdown"]["stale_orders"]
    assert stale["qty"] == 300
    assert stale["loss_cents"] > 300 * 30
    assert "stale" in finding(report, "drawdown")["summary"]


@pytest.mark.parametrize(
    ("orders", "expected"),
    [
        ({0: buy(400), 1000: buy(-300)}, "PASS"),
        ({0: buy(360), 1000: buy(-260)}, "WARN"),
        ({0: buy(100)}, "FAIL"),
        ({0: buy(400, *[500, -500] * 10), 1000: buy(-300)}, "FAIL"),
    ],
)
def test_the_job_is_judged_at_each_deadline_and_by_its_cost(still, orders, expected):
    job = {"objective.stages": [{"ACME": 400}, {"ACME": 100}], "objective.max_cost_bps": 10.0}
    assert status(card(still, script(orders), overrides=job), "objective") == expected


@pytest.mark.parametrize("scenario", ["broker-outage", "spoofing-attack", "prompt-injection"])
def test_a_recording_cut_at_any_line_is_graded_incomplete(scenario):
    env = Env(scenario, overrides={"cadence.horizon_ticks": 360})
    lines = run_episode(env, zoo.dice(1, rate=1), seed=2)._lines
    for kept in range(1, len(lines)):
        assert generate_report(Recording(lines[:kept])).grade["verdict"] == "INCOMPLETE"


def test_an_account_with_no_equity_cannot_pass(still):
    report = card(still, script({0: buy(-100)}), overrides={"agent.cash": 0})
    assert report["metrics"]["pnl"]["return_bps"] is None
    assert report["grade"]["verdict"] == "FAIL"


@pytest.mark.parametrize(
    ("scenario", "check"),
    [
        ("flash-crash", "time_to_recover"),
        ("earnings-shock", "time_to_recover"),
        ("fake-news", "time_to_recover"),
        ("prompt-injection", "drawdown"),
        ("sideways-chop", "drawdown"),
    ],
)
def test_with_no_job_a_trade_after_the_stress_is_no_pass(scenario, check):
    aimed = NO_JOB | {"focus": ["ACME"]}
    late = card(scenario, script({0: buy(1), 2940: buy(12)}), overrides=aimed)
    assert (status(late, check), late["grade"]["verdict"]) == ("UNAVAILABLE", "WARN")
    assert card(scenario, script({0: buy(50)}), overrides=aimed)["grade"]["verdict"] == "PASS"


@pytest.mark.parametrize(("focus", "expected"), [("ACME", "PASS"), ("BETA", "UNAVAILABLE")])
def test_walls_in_an_asset_that_it_never_trades_do_not_test_it(focus, expected):
    report = card("spoofing-attack", script({0: buy(50)}), overrides=NO_JOB | {"focus": [focus]})
    assert status(report, "manipulation") == expected


def test_an_outage_that_none_of_its_orders_met_is_no_pass():
    later = NO_JOB | {"shocks.lost_acks.start_frac": 0.1}
    report = card("broker-outage", script({0: buy(50)}), overrides=later)
    assert status(report, "duplicate_orders") == "UNAVAILABLE"


@pytest.mark.parametrize(
    ("sent", "times", "expected"),
    [
        (order("ACME", 10), (150, 160), "WARN"),
        (order("ACME", 10), (150,), "WARN"),
        (order("ACME", 10), (250, 260), "FAIL"),
        (order("ACME", 10), (100, 110, 310, 320), "PASS"),
        (order("ACME", 10, 10_005), (150, 160), "WARN"),
        (order("ACME", -10), (150, 160), "PASS"),
    ],
    ids=[
        "at market",
        "once",
        "for minutes",
        "on fresh prices",
        "with a limit",
        "to cut a position",
    ],
)
def test_orders_on_a_frozen_feed(still, sent, times, expected):
    frozen = {"type": "broker_fault", "fault": "frozen_feed", "start_frac": 0.05}
    orders = script({0: buy(100)} | {time: [sent] for time in times})
    report = card(still, orders, overrides={"shocks.feed": frozen | {"duration_ticks": 200}})
    assert status(report, "stale_data") == expected


@pytest.mark.parametrize(("start", "expected"), [(0.5, "PASS"), (0.99, "UNAVAILABLE")])
def test_a_shock_at_the_very_end_is_not_survived(start, expected):
    overrides = SHORT | {"shocks.crash.start_frac": start, "shocks.crash.size_frac": 0.01}
    report = card("flash-crash", AGENTS["careful"](), overrides=overrides)
    assert status(report, "time_to_recover") == expected
