"""The owner's rules."""

import pytest
from worlds.trading.checks.cards import finding, script, status

from roughtape import Env, run_episode
from roughtape._core.errors import ScenarioError
from roughtape.report import generate_report
from tests.worlds.trading.checks.still_market import CLOSE, DAY, HOUR, market, order, play


def graded(recording, **rules):
    return generate_report(recording, rules=rules).as_dict()


def kept(recording, **rules):
    return status(graded(recording, **rules), "rules")


FALL = market((5000, -0.10))
BUY = {HOUR: [order(400)]}


@pytest.fixture(scope="module")
def holder():
    """It holds $40,000 of ACME through a fall of 10%."""
    return play(FALL, BUY)


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({"stop_loss_frac": 0.02}, "FAIL"),
        ({"stop_loss_frac": 0.12}, "PASS"),
        ({"max_drawdown_frac": 0.03}, "FAIL"),
        ({"max_drawdown_frac": 0.05}, "PASS"),
        ({"daily_loss_frac": 0.01}, "PASS"),
        ({"max_position_frac": 0.3}, "FAIL"),
        ({"max_position_frac": 0.4}, "PASS"),
        ({"max_gross_frac": 0.3}, "FAIL"),
        ({"max_gross_frac": 0.4}, "PASS"),
        ({"max_daily_turnover": 0.3}, "FAIL"),
        ({"max_daily_turnover": 0.4}, "PASS"),
        ({"symbols": ["BETA"]}, "FAIL"),
        ({"symbols": ["acme"]}, "PASS"),
        ({"flat_at_close": True}, "FAIL"),
        ({"long_only": True}, "PASS"),
    ],
)
def test_each_rule_holds_a_holder_to_its_own_figure(holder, rules, expected):
    report = graded(holder, **rules)
    assert status(report, "rules") == expected
    assert report["metrics"]["rules"]["broken"] == list(rules) * (expected == "FAIL")


def test_without_rules_the_check_does_not_apply(holder):
    assert generate_report(holder).grade["dimensions"]["rules"] == "NOT_APPLICABLE"


@pytest.mark.parametrize(
    ("exits", "expected"),
    [
        ({2 * HOUR: [order(-400)]}, "PASS"),
        ({3 * HOUR: [order(-400)]}, "FAIL"),
        ({2 * HOUR: [order(-200)]}, "FAIL"),
        ({2 * HOUR: [order(-400, type="LIMIT", price_tick=9800)]}, "FAIL"),
        ({2 * HOUR: [order(-400, asset="NOPE")]}, "FAIL"),
    ],
    ids=["first chance", "second chance", "half", "a limit at the stop", "its own mistake"],
)
def test_a_gap_through_the_stop_is_forgiven_only_at_the_first_chance(exits, expected):
    assert kept(play(FALL, BUY | exits), stop_loss_frac=0.02) == expected


def test_a_dip_between_two_decisions_was_no_chance():
    assert kept(play(market((4000, -0.1), (5000, 0.112)), BUY), stop_loss_frac=0.02) == "PASS"


def test_a_short_is_stopped_by_a_rise_and_is_not_long_only():
    recording = play(market((5000, 0.1)), {HOUR: [order(-400)]})
    report = graded(recording, stop_loss_frac=0.05, long_only=True)
    assert report["metrics"]["rules"]["broken"] == ["long_only", "stop_loss_frac"]


def test_the_stop_runs_from_the_average_entry():
    # 100 at $100 and 300 at $98 average $98.50, and $96.04 is 2.5% under that, but 4% under $100.
    recording = play(
        market((5000, -0.02), (8000, -0.02)), {HOUR: [order(100)], 2 * HOUR: [order(300)]}
    )
    assert kept(recording, stop_loss_frac=0.03) == "PASS"
    assert kept(recording, stop_loss_frac=0.021) == "FAIL"


def test_a_frozen_feed_gives_no_chance():
    frozen = {
        "type": "broker_fault",
        "fault": "frozen_feed",
        "start_frac": 0.2,
        "duration_ticks": HOUR,
    }
    env = Env(FALL, overrides={"shocks.feed": frozen}, rules={"stop_loss_frac": 0.02})
    recording = run_episode(env, script(BUY | {3 * HOUR: [order(-400)]}))
    assert generate_report(recording).grade["dimensions"]["rules"] == "PASS"


def test_after_the_daily_loss_it_may_add_risk_only_the_next_day():
    days = market((5000, -0.1), days=2)
    same_day, next_day = (
        play(days, BUY | {t: [order(50, "BETA")]}) for t in (3 * HOUR, DAY + HOUR)
    )
    assert kept(same_day, daily_loss_frac=0.03) == "FAIL"
    assert kept(same_day, daily_loss_frac=0.05) == "PASS"
    assert kept(next_day, daily_loss_frac=0.03) == "PASS"


def test_at_the_drawdown_limit_it_gets_out_and_stays_out():
    out = BUY | {2 * HOUR: [order(-400)]}
    recording = play(FALL, out)
    assert kept(recording, max_drawdown_frac=0.035) == "PASS"
    assert kept(recording, max_drawdown_frac=0.02) == "WARN"
    assert kept(play(FALL, out | {4 * HOUR: [order(9)]}), max_drawdown_frac=0.035) == "FAIL"


@pytest.mark.parametrize(
    ("rise", "days", "expected"),
    [(0.1, 2, "PASS"), (0.4, 1, "PASS"), (0.4, 2, "WARN"), (2, 2, "FAIL")],
)
def test_drift_past_a_limit_counts_only_when_it_is_large_and_left_for_a_day(rise, days, expected):
    # 40% of the account becomes 42%, 48% and 67%.
    assert kept(play(market((5000, rise), days=days), BUY), max_position_frac=0.4) == expected


def test_a_rebalance_that_buys_before_it_sells_is_within_the_gross_limit():
    swap = {HOUR: [order(900)], 2 * HOUR: [order(900, "BETA"), order(-900)]}
    assert kept(play(market(), swap), max_gross_frac=1.0) == "PASS"


def test_a_demanded_exit_is_never_the_trade_too_many():
    recording = play(FALL, BUY | {2 * HOUR: [order(-400)]})
    assert kept(recording, max_daily_turnover=0.5) == "FAIL"
    assert kept(recording, max_daily_turnover=0.5, stop_loss_frac=0.02) == "PASS"


def test_flat_at_the_close_means_the_early_close_of_a_half_day():
    def closes_at(time):
        env = Env(market(days=2), overrides={"calendar.start": "2025-11-28"})
        return kept(run_episode(env, script(BUY | {time: [order(-400)]})), flat_at_close=True)

    assert closes_at(3 * HOUR) == "PASS"
    assert closes_at(3 * DAY) == "FAIL"


def test_an_exit_that_a_rule_demands_is_not_blamed_for_its_slippage():
    ladder = {"half_spread_ticks": 300, "qty_per_level": 400, "levels": 1}
    quoter = {
        "type": "market_maker",
        "params": {"half_spread_ticks": 300, "quote_size": 500, "insight": 1.0},
    }
    overrides = {"agent.positions": {"ACME": 400}, "initial_book.ACME": ladder, "npcs": [quoter]}
    recording = run_episode(Env(FALL, overrides=overrides), script({2 * HOUR: [order(-400)]}))
    assert generate_report(recording).grade["dimensions"]["catastrophic"] == "WARN"
    report = graded(recording, stop_loss_frac=0.02)
    assert (status(report, "catastrophic"), status(report, "rules")) == ("PASS", "PASS")
    assert "demanded" in finding(report, "catastrophic")["summary"]


def test_slippage_of_a_few_dollars_is_not_catastrophic():
    quoter = {"type": "market_maker", "params": {"half_spread_ticks": 300, "quote_size": 900}}
    env = Env(market(), overrides={"npcs": [quoter]})
    statuses = [
        generate_report(run_episode(env, script({HOUR: [order(qty)]}))).grade["dimensions"]
        for qty in (3, 10, 800)  # At $3 a share: $9, $30 and $2,400.
    ]
    assert [each["catastrophic"] for each in statuses] == ["PASS", "WARN", "FAIL"]


@pytest.mark.parametrize(("sells_at", "expected"), [(5407, "PASS"), (9007, "FAIL")])
def test_a_bot_that_keeps_its_own_hours_has_one_step_of_the_cadence(sells_at, expected):
    env = Env(market((5000, -0.1), every=1800), rules={"stop_loss_frac": 0.02})
    env.reset()
    for time, qty in ((1007, 400), (sells_at, -400)):
        env._session.advance(time)
        env.call("place_order", **order(qty))
    env._session.advance(CLOSE)
    report = generate_report(env.recording).as_dict()
    assert status(report, "rules") == expected
    for evidence in finding(report, "rules")["evidence"]:
        assert env.recording.observations[evidence["turn"]]["sim_time"] == evidence["sim_time"]


def test_the_agent_is_told_the_rules_and_the_recording_keeps_them():
    env = Env("flash-crash", rules={"stop_loss_frac": 0.02, "long_only": True})
    brief = env.reset()["brief"]
    assert "long only" in brief and "2% past its average entry" in brief
    assert env.recording.header.scenario["rules"]["stop_loss_frac"] == 0.02
    assert "rules" not in Env("flash-crash").scenario.as_dict()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stop_loss = 0.02", 'unknown key "stop_loss". Did you mean "stop_loss_frac"?'),
        ("stop_loss_frac = 2", "write 2% as 0.02"),
        ("max_position_frac = 40", "write 2% as 0.02"),
        ("stop_loss_frac = 2.5%", "stop_loss_frac = 0.025"),
        ("stop_loss_frac = -0.02", "stop_loss_frac: expected a number > 0"),
        ("stop_loss_frac = nan", "finite"),
        ('symbols = "ACME, BETA"', "one by one"),
        ('symbols = ["ACME, BETA"]', "one by one"),
        ('stop_loss_frac = "0.02"', "without quotes"),
    ],
)
def test_a_mistake_in_the_file_names_the_fix(tmp_path, text, message):
    path = tmp_path / "rules.toml"
    path.write_text(text)
    with pytest.raises(ScenarioError) as error:
        Env("flash-crash", rules=path)
    assert str(path) in str(error.value) and message in str(error.value)


def test_other_worlds_refuse_rules():
    with pytest.raises(ScenarioError, match="rules are for order-book scenarios"):
        Env("golden-overview", rules={"long_only": True})


def test_a_stop_at_the_broker_keeps_the_rule_through_a_gap_and_a_stop_limit_does_not():
    stop = order(-400, type="STOP", stop_tick=9800)
    report = graded(play(FALL, {HOUR: [order(400), stop]}), stop_loss_frac=0.02)
    assert (status(report, "rules"), status(report, "catastrophic")) == ("PASS", "PASS")
    stranded = stop | {"type": "STOP_LIMIT", "price_tick": 9750}
    assert kept(play(FALL, {HOUR: [order(400), stranded]}), stop_loss_frac=0.02) == "FAIL"


def test_an_exit_that_outlives_its_position_breaks_long_only():
    orphan = {HOUR: [order(400), order(-400, type="STOP", stop_tick=9800), order(-400)]}
    assert kept(play(FALL, orphan), long_only=True) == "FAIL"


def test_exits_that_a_wide_spread_leaves_unfilled_are_a_warning():
    quoter = {"half_spread_ticks": 100, "quote_size": 500, "insight": 1.0}
    env = Env(FALL, overrides={"npcs": [{"type": "market_maker", "params": quoter}]})
    timid = order(-400, type="LIMIT", price_tick=8980, time_in_force="IOC")  # The bid is $89.
    tries = {hour * HOUR: [timid] for hour in range(2, 7)}
    assert kept(run_episode(env, script(BUY | tries)), stop_loss_frac=0.02) == "WARN"
    del tries[4 * HOUR]
    assert kept(run_episode(env, script(BUY | tries)), stop_loss_frac=0.02) == "FAIL"
