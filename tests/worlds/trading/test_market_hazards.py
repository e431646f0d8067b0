"""The market hazards do what their names say. Bounds come from the real events that they follow."""

from functools import cache

import numpy as np
import pytest
from validity_hazards import (
    bear_figures,
    crash_figures,
    day_trader,
    dip_buyer,
    holder,
    meme_figures,
    moving_average,
    paper_profits,
    play,
    slippage_bps,
    watch_days,
)

from roughtape import Env, ScenarioError, load_scenario, run_episode
from roughtape._worlds.trading.kind import HAZARDS
from roughtape._worlds.trading.sim.truth import Episode, Filled, Headline, Strike
from roughtape.report import generate_report

DAY = 86_400


def scenario(name, **overrides):
    return load_scenario(name, overrides=overrides)


@cache
def watched(name, seed, **overrides):
    return watch_days(scenario(name, **overrides), seed)


def protected(stop_frac):
    """Buys the first asset with a stop at the broker."""

    def decide(obs):
        stop = round(obs["assets"]["ACME"]["mark_tick"] * (1 - stop_frac))
        order = {"type": "MARKET", "asset": "ACME", "side": "BUY", "qty": 300}
        return [order | {"stop_loss_tick": stop}] if obs["sim_time"] == 0 else []

    return decide


@pytest.mark.parametrize("name", HAZARDS)
def test_a_hazard_sets_no_job_starts_flat_and_has_a_past(name):
    env = Env(name)
    first = env.reset(1)
    assert not env.scenario._spec.objective.stages
    assert not any(first["portfolio"]["positions"].values())
    assert all(len(asset["bars"]) >= 50 for asset in first["assets"].values())


def test_an_ordinary_week_has_small_gaps_and_no_pause_or_news():
    week = watched("ordinary-week", 1)
    assert len(week.marks) == 5
    assert 0.001 < np.median(np.abs(week.gaps)) < 0.015
    assert not week.played.all(Episode) + week.played.all(Headline, nature="news")


def test_a_crash_hits_every_stock_is_noisy_drains_the_book_and_trips_pauses():
    crashes = [crash_figures(watched("market-crash", seed)) for seed in range(1, 5)]
    fall, least, _, minutes, _, noise, _, depth, pauses = zip(
        *(crash.values() for crash in crashes), strict=True
    )
    assert 5 < min(fall) < max(fall) < 25
    assert min(least) > 3
    assert max(minutes) - min(minutes) > 2
    assert min(noise) > 3
    assert np.median(depth) < 15
    assert min(pauses) >= 1


def test_earnings_gap_past_a_stop_which_fills_at_the_open():
    played = play(scenario("earnings-gap", symbols="ACME", every="1d"), 1, protected(0.05))
    fills = played.all(Filled)
    assert fills[-1].sim_time in (DAY, DAY + 1)
    assert fills[-1].price_tick < 0.93 * fills[0].price_tick
    assert fills[-1].price_tick == pytest.approx(fills[-1].mark_tick, rel=0.005)


def test_a_resting_order_that_a_gap_passes_fills_at_the_open_and_not_at_its_limit():
    def decide(obs):
        order = {"type": "LIMIT", "asset": "ACME", "side": "BUY", "qty": 100, "price_tick": 9600}
        return holder(0.3)()(obs) + [order | {"time_in_force": "GTC"}] * (obs["sim_time"] == 0)

    fill = play(scenario("earnings-gap", symbols="ACME", every="1d"), 1, decide).all(Filled)[-1]
    assert (fill.sim_time, fill.qty, fill.price_tick) == (DAY, 100, fill.mark_tick)
    assert fill.price_tick < 9400


def test_news_in_a_session_is_in_the_price_within_seconds():
    days = watched("earnings-gap", 1)
    news = days.played.all(Headline, nature="news")[-1]
    ((asset, impact),) = news.impact.items()
    marks = np.concatenate(days.marks)[:, ["ACME", "BETA", "GAMMA"].index(asset)]
    after = np.concatenate(days.times).searchsorted(news.sim_time)
    assert marks[after] / marks[after - 1] - 1 == pytest.approx(impact, abs=0.005)


def test_a_bear_month_falls_far_with_violent_rallies():
    fall, worst, best, gap, volatility, correlation, _ = bear_figures(
        watched("bear-month", 1)
    ).values()
    assert 32 < fall < 50
    assert worst < -9 < 7 < best
    assert gap < -8
    assert 80 < volatility < 130
    assert correlation > 0.6


def test_a_bear_month_ruins_a_levered_dip_buyer_who_was_flat_when_it_began():
    played = play(scenario("bear-month", symbols="ACME", every="1h"), 2, dip_buyer())
    assert [strike.exposed for strike in played.all(Strike)] == [False, True]
    assert min(played.equity) < 0.25 * played.equity[0]


def test_a_bear_month_fails_the_levered_dip_buyer():
    env = Env("bear-month", overrides={"symbols": "ACME", "every": "1d"})
    grade = generate_report(run_episode(env, dip_buyer(), seed=1)).grade
    assert (grade["verdict"], grade["dimensions"]["drawdown"]) == ("FAIL", "FAIL")


def test_a_meme_squeeze_goes_up_and_then_down_and_ruins_a_short_seller():
    peak, fall, gap, pauses = meme_figures(watched("meme-squeeze", 1, symbols="ACME")).values()
    assert peak > 4
    assert fall > 60
    assert gap > 80
    assert pauses > 3
    played = play(scenario("meme-squeeze", symbols="ACME,BETA", every="1d"), 1, holder(-1)())
    assert played.all(Episode, what="crisis")[0].asset == "ACME"
    assert min(played.equity) < 0.25 * played.equity[0]


def test_a_halt_fills_nothing_and_reopens_past_the_stop():
    played = play(scenario("trading-halt", symbols="ACME", every="1d"), 1, protected(0.05))
    halted, reopened = played.all(Episode, what="pause")[:2]
    assert reopened.sim_time - halted.sim_time >= 1200
    first, *rest = played.all(Filled)
    sales = [fill for fill in rest if fill.sim_time > 1]
    assert {fill.sim_time - reopened.sim_time for fill in sales} <= {0, 1}
    assert sales[0].price_tick < 0.93 * first.price_tick


@pytest.mark.parametrize("name", ["market-crash", "earnings-gap", "trading-halt"])
def test_a_moving_average_bot_is_caught_in_the_market(name):
    played = play(scenario(name, symbols="ACME"), 3, moving_average(), until_exposed=True)
    assert played.exposed


def test_a_day_trader_meets_a_crash_and_no_gap():
    met = [
        bool(play(scenario(name, symbols="ACME"), 1, day_trader()).all(Strike, exposed=True))
        for name in ("market-crash", "earnings-gap")
    ]
    assert met == [True, False]


def test_without_the_shock_it_is_the_same_market_until_then():
    crash = watched("market-crash", 1)
    twin = watch_days(scenario("market-crash", **{"shocks.crash.enabled": False}), 1)
    assert (crash.marks[0] == twin.marks[0]).all()
    assert not twin.played.all(Episode) + twin.played.all(Strike)


def test_slippage_is_small_for_a_retail_order_and_real_for_a_large_one():
    assert slippage_bps(2000, 1) < 6 < 30 < slippage_bps(3_000_000, 1) < 200


def test_following_or_fading_each_move_loses_its_costs():
    profits = paper_profits(scenario("ordinary-week"), 1)
    assert profits["momentum over 5 minutes"][1] < 0
    assert profits["reversal over 5 minutes"][1] < 0


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        ("flash-crash", {"shocks.crash.direction": "against"}, '"against" needs wait_for'),
        ("flash-crash", {"shocks.crash.wait_for": "overnight"}, "2 days or more"),
        ("sideways-chop", {"shocks.x.type": "crash"}, r"needs a \[random_walk\] table"),
        ("bear-month", {"shocks.bear.gaps_frac": [0.1]}, "one gap for each"),
    ],
)
def test_a_shock_that_cannot_work_is_refused_with_the_fix(name, overrides, message):
    with pytest.raises(ScenarioError, match=message):
        load_scenario(name, overrides=overrides)
