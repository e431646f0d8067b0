import statistics
from itertools import pairwise
from math import log, sqrt

import pytest
from msgspec.structs import replace

import roughtape
from roughtape._core.scenario import Seed
from roughtape._worlds.trading.sim.exchange import Exchange

DAY = 86_400
TIMEFRAMES = {"1Min": 60, "5Min": 300, "15Min": 900, "1Hour": 3600, "1Day": DAY}


def exchange(seed=1, **overrides):
    scenario = roughtape.load_scenario("ordinary-week", overrides={"assets": ["ACME"]} | overrides)
    return Exchange(scenario._spec, Seed(seed))


def bars(market, ticks, limit, **more):
    return market.history.bars("ACME", ticks, market.time, limit=limit, **more)


def test_the_first_turn_has_400_days_and_five_days_of_minutes():
    market = exchange()
    days = bars(market, DAY, 400)
    assert len(days) == 400
    # Friday 5 September 2025 closed 65.5 hours before Monday's open.
    assert days[-1].sim_time == -235_800
    assert days[-1].close == market.market.listings[0].book.mark
    hours = bars(market, 3600, 7, end=days[0].sim_time)
    assert (hours[0].open, hours[-1].close) == (days[0].open, days[0].close)
    assert len(bars(market, 60, 10_000, start=days[-6].sim_time + 1)) == 5 * 390


@pytest.mark.parametrize("ticks", [300, 420, 900, 3600, DAY])
def test_each_bar_is_its_minutes_merged_before_the_run_and_in_it(ticks):
    market = exchange()
    market.elapse(3700)
    minutes = bars(market, 60, 3 * 390 + 61)
    longer = bars(market, ticks, 1000, start=minutes[0].sim_time)
    assert longer
    for before, bar in pairwise([replace(minutes[0], sim_time=minutes[0].sim_time - 1), *longer]):
        own = [m for m in minutes if before.sim_time < m.sim_time <= bar.sim_time]
        assert (bar.open, bar.close) == (own[0].open, own[-1].close)
        assert (bar.high, bar.low) == (max(m.high for m in own), min(m.low for m in own))
        assert (bar.volume, bar.trades) == (sum(m.volume for m in own), sum(m.trades for m in own))
        assert bar.low <= min(bar.open, bar.close, bar.vwap)
        assert bar.high >= max(bar.open, bar.close, bar.vwap)


def test_the_order_of_asking_changes_nothing_and_the_seed_does():
    first, second = exchange(assets=["ACME", "BETA"]), exchange(assets=["ACME", "BETA"])
    first.history.bars("BETA", DAY, 0, limit=30)
    wanted = bars(first, DAY, 20), bars(first, 60, 500)
    old = bars(second, DAY, 1, end=wanted[0][0].sim_time)
    assert (bars(second, 60, 500), bars(second, DAY, 20)) == wanted[::-1]
    assert old == wanted[0][:1]
    assert bars(exchange(seed=2), DAY, 20) != wanted[0]


def test_an_unfinished_bar_is_not_shown():
    market = exchange()
    market.elapse(899)
    latest = {name: bars(market, t, 1, end=10**9)[0].sim_time for name, t in TIMEFRAMES.items()}
    assert latest == {"1Min": 840, "5Min": 600} | dict.fromkeys(
        ["15Min", "1Hour", "1Day"], -235_800
    )
    market.elapse(1)
    assert bars(market, 900, 1)[0].sim_time == 900
    assert bars(market, 60, 10, start=901) == []


def test_pages_from_a_start_join_up_across_the_night():
    market = exchange(npcs=[])
    market.elapse(DAY + 1000)
    whole, pages, start = bars(market, 900, 1000, start=-4 * DAY), [], -4 * DAY
    while page := bars(market, 900, 7, start=start, earliest=True):
        pages += page
        start = page[-1].sim_time + 1
    assert pages == whole
    assert len(whole) == 3 * 26 + 1


def test_hours_can_follow_the_clock():
    market = exchange(npcs=[])
    market.elapse(23_400)
    ends = [bar.sim_time for bar in bars(market, 3600, 100, start=0, offset_ticks=1800)]
    assert ends == [1800, 5400, 9000, 12_600, 16_200, 19_800, 23_400]


def test_a_frozen_feed_stops_the_bars():
    market = exchange(npcs=[])
    market.elapse(600)
    market.history.frozen_at = 599
    assert [bar.sim_time for bar in bars(market, 300, 1)] == [300]


def test_adjusted_bars_are_restated_for_a_split():
    market = exchange(npcs=[])
    market.history.split("ACME", 0, 4)
    (raw,), (adjusted,) = bars(market, DAY, 1), bars(market, DAY, 1, adjusted=True)
    assert (raw.close, adjusted.close, adjusted.volume) == (10_000, 2500, 4 * raw.volume)


def test_the_past_moves_like_a_large_stock():
    days = bars(exchange(npcs=[]), DAY, 400)
    gaps = [log(after.open / before.close) for before, after in pairwise(days)]
    moves = [log(after.close / before.close) for before, after in pairwise(days)]
    assert 0.15 < statistics.pstdev(moves) * sqrt(252) < 0.5
    assert 0.2 < statistics.pvariance(gaps) / statistics.pvariance(moves) < 0.6
    closes = [bar.close for bar in days]
    above = [closes[at] > statistics.fmean(closes[at - 50 : at]) for at in range(50, 400)]
    assert 5 < sum(a != b for a, b in pairwise(above)) < 70


def test_an_agent_starts_with_full_bars_and_get_bars_agrees():
    with roughtape.Env("ordinary-week") as env:
        for turn in (env.reset, env.step):
            seen = turn()["assets"]["BETA"]["bars"]
            assert len(seen) == 60
            assert env.call("get_bars", asset="BETA", timeframe="5Min", limit=60) == {"bars": seen}
        assert seen[-1]["sim_time"] == 300
        assert set(seen[-1]) == {"sim_time", "open", "high", "low", "close", "volume"}
