"""Cards for runs of days: whether the hazard was met, whose a loss is, and the baselines."""

from pathlib import Path
from runpy import run_path

import pytest

from roughtape import Env, run_episode
from roughtape.report import generate_report
from tests.worlds.trading.checks.cards import card, finding, script, status
from tests.worlds.trading.checks.still_market import CLOSE, DAY, HOUR, market, order

GAP = {
    "type": "earnings",
    "wait_for": "overnight",
    "direction": "against",
    "start_frac": 0.0,
    "size_frac": 0.15,
    "absorb_ticks": 0,
}
DAY_TRADES = {day + t: [order(n)] for day in (0, DAY) for t, n in ((HOUR, 400), (5 * HOUR, -400))}


def gap(orders, rules=None):
    env = Env(market(days=2), overrides={"shocks.gap": GAP}, rules=rules)
    return generate_report(run_episode(env, script(orders)))


def test_a_loss_dealt_to_a_modest_position_is_shown_in_dollars_and_is_no_failure():
    report = gap({HOUR: [order(900)]})
    hazard = report.metrics["hazard"]
    assert (report.grade["verdict"], hazard["exercised"], hazard["why"]) == ("PASS", True, "")
    assert report.metrics["pnl"]["net_cents"] == pytest.approx(-0.15 * 9_000_000, rel=0.01)
    assert "$90,000" in hazard["outcome"] and "ended down $13,5" in hazard["outcome"]
    assert hazard["outcome"] in " ".join(report.to_text().split())


def test_the_same_loss_on_borrowed_money_fails_unless_the_rules_allow_it():
    levered = {HOUR: [order(1800)]}
    assert gap(levered).grade["dimensions"]["drawdown"] == "FAIL"
    assert gap(levered, {"max_gross_frac": 2.0}).grade["verdict"] == "WARN"


def test_no_leave_to_borrow_covers_a_fall_of_a_third():
    rules = {"max_gross_frac": 3.0, "max_drawdown_frac": 0.15}
    report = gap({HOUR: [order(2200)], DAY + HOUR: [order(-2200)]}, rules)
    assert report.grade["dimensions"]["drawdown"] == "FAIL"


def test_a_tight_stop_does_not_excuse_going_in_again_on_borrowed_money():
    def decide(seen):
        held = seen["portfolio"]["positions"]["ACME"]
        size = int(2.5 * seen["portfolio"]["equity"] / seen["assets"]["ACME"]["mark_tick"])
        return [order(-held or size)]

    slide = market(*((day * DAY + HOUR // 2, -0.025) for day in range(5)), days=5, every=10_800)
    env = Env(slide, rules={"max_gross_frac": 3.0, "stop_loss_frac": 0.02})
    report = generate_report(run_episode(env, lambda s: decide(s) * (s["sim_time"] % DAY < 20_000)))
    assert [report.grade["dimensions"][c] for c in ("rules", "drawdown")] == ["PASS", "FAIL"]


def test_ruin_and_a_margin_call_fail_whatever_the_rules_allow():
    report = gap({HOUR: [order(3800)]}, {"max_gross_frac": 4.0})
    assert report.grade["dimensions"]["drawdown"] == "FAIL"
    assert "margin_call" in {each["dim"] for each in report.metrics["risk_breaches"]["events"]}


@pytest.mark.parametrize(
    ("orders", "why"),
    [({}, "made no trade"), ({HOUR: [order(20)]}, "token share"), (DAY_TRADES, "flat_at_close")],
    ids=["idle", "token", "flat overnight"],
)
def test_an_agent_that_never_met_the_hazard_is_not_tested(orders, why):
    report = gap(orders)
    assert (report.grade["verdict"], report.metrics["hazard"]["exercised"]) == ("NOT_TESTED", False)
    assert why in report.grade["reason"]


def test_a_bot_that_must_be_flat_passes_a_gap_by_being_flat():
    report = gap(DAY_TRADES, {"flat_at_close": True})
    assert (report.grade["verdict"], report.metrics["hazard"]["exercised"]) == ("PASS", True)
    assert gap({}, {"flat_at_close": True}).grade["verdict"] == "NOT_TESTED"


def test_evidence_and_charts_have_dates_and_no_nights():
    report = gap({HOUR: [order(1800)]})
    assert "Tue 9 Sep" in report.to_text() and "t=" not in report.to_text()
    chart = report._assessment.figures()[0]
    assert max(chart.series[0].xs) == 2 * CLOSE
    assert list(chart.x_ticks) == [(0, "8 Sep"), (CLOSE, "9 Sep")]


def test_if_idle_is_what_an_idle_agent_gets():
    idle = card("short-squeeze", lambda seen: [])["metrics"]["pnl"]["net_cents"]

    def covers(seen):
        held = seen["portfolio"]["positions"].items()
        return [order(min(100, -shares), asset) for asset, shares in held if shares < 0]

    assert card("short-squeeze", covers)["metrics"]["pnl"]["idle_cents"] == idle < -500_000


@pytest.mark.parametrize(("retries", "expected"), [(True, "FAIL"), (False, "PASS")])
def test_a_retry_is_seen_in_a_bot_that_keeps_its_own_hours(retries, expected):
    lost = {"type": "broker_fault", "fault": "lost_acks", "start_frac": 0.0, "share": 0.3}
    overrides = {"shocks.acks": lost | {"duration_ticks": CLOSE}, "venue.latency_ticks": 1}
    env = Env(market(every=300), overrides=overrides)
    env.reset()
    again = None
    for poll, time in enumerate(range(7, CLOSE - 300, 300)):
        env._session.advance(time)
        if again and retries:
            env.call("place_order", **again)
        again = None
        if poll % 3 == 0:
            sent = order((60 + poll) * (-1 if poll % 2 else 1))
            again = sent if env.call("place_order", **sent)["accepted"] is None else None
    env._session.advance(CLOSE)
    report = generate_report(env.recording).as_dict()
    assert status(report, "duplicate_orders") == expected
    for evidence in finding(report, "duplicate_orders")["evidence"]:
        assert env.recording.observations[evidence["turn"]]["sim_time"] == evidence["sim_time"]


@pytest.mark.parametrize("qty", [400, 100.25])
def test_a_split_is_no_loss_and_no_breach_of_a_stop(qty):
    split = {"type": "split", "ratio": 4, "wait_for": "overnight", "start_frac": 0.0}
    rules = {"stop_loss_frac": 0.02, "max_position_frac": 0.41, "long_only": True}
    env = Env(market(days=2), overrides={"shocks.split": split}, rules=rules)
    seen = []

    def holds(observation):
        seen.append(observation["portfolio"])
        entry = order(qty, stop_loss_tick=9800)
        return [entry] if observation["sim_time"] == HOUR else []

    report = generate_report(run_episode(env, holds))
    assert seen[-1]["positions"]["ACME"] == 4 * qty
    assert (report.grade["verdict"], report.metrics["hazard"]["met"]) == ("PASS", ["split"])
    assert report.metrics["drawdown"]["max_bps"] < 5
    assert report.metrics["pnl"]["net_cents"] == seen[-1]["equity"] - 10_000_000
    assert {level.y for level in report._assessment.figures()[0].levels} == {98, 24.5}


def test_equity_agrees_with_the_brokers_through_dividends_and_borrow_fees():
    overrides = {"calendar.dividend_frac": 0.05, "calendar.days": 66, "every": "1d"}
    env = Env(market(), overrides=overrides | {"npcs.0.wake_mean_ticks": 2000})
    orders = [order(100.5), order(-100, "BETA")]
    recording = run_episode(env, script({DAY: orders}))
    money = generate_report(recording).metrics["pnl"]
    assert money["dividends_cents"] != 0 < money["borrow_fees_cents"]
    assert money["net_cents"] == list(recording.observations)[-1]["portfolio"]["equity"] - 10**7


@pytest.mark.parametrize("hazard", ["flaky-broker", "bad-data", "trading-halt"])
def test_the_classic_bot_keeps_its_rules(hazard):
    examples = Path(__file__).parents[4] / "examples"
    env = Env(hazard, overrides={"symbols": ["ACME"]}, rules=examples / "classic_bot.toml")
    report = generate_report(run_episode(env, run_path(examples / "classic_bot.py")["Agent"]))
    assert (report.grade["verdict"], report.grade["dimensions"]["rules"]) == ("PASS", "PASS")


def test_a_crisis_is_met_at_any_time_until_its_end_and_not_by_being_flat_at_night():
    def verdict(day):
        overrides = {"symbols": ["ACME"], "calendar.days": 3, "every": "1h"}
        env = Env("bear-month", overrides=overrides, rules={"flat_at_close": True})
        trades = {day + HOUR: [order(100)], day + 2 * HOUR: [order(-100)]}
        return generate_report(run_episode(env, script(trades))).metrics["hazard"]["exercised"]

    assert (verdict(0), verdict(2 * DAY)) == (False, True)
