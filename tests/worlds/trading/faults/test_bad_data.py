import pytest
from fault_runs import Run, buy, holder, play

import roughtape

TIMEFRAMES = ("1Min", "5Min", "1Hour", "1Day")


@pytest.fixture(scope="module")
def run():
    return play("bad-data", holder, symbols=["AAPL", "MSFT"])


def mid(view):
    return (view["bids"][0][0] + view["asks"][0][0]) / 2


def only(kind, **keys):
    shock = {"type": "fault", "fault": kind, "count": 1, "start_frac": 0.1, **keys}
    return {"symbols": ["AAPL"], "shocks": {"it": shock}, "cadence.horizon_ticks": 6000}


def bars_each_turn(kind, **overrides):
    """`get_bars` at each time and timeframe, and the fault."""
    env = roughtape.Env("bad-data", overrides=only(kind) | overrides)
    seen, bars = env.reset(1), {}
    env.place_order("AAPL", "BUY", "MARKET", 100)
    while not seen["done"]:
        bars[seen["sim_time"]] = {
            frame: env.call("get_bars", asset="AAPL", timeframe=frame, limit=30)["bars"]
            for frame in TIMEFRAMES
        }
        seen = env.step()
    return bars, Run(env.recording).events("fault")


def test_a_bad_tick_hits_what_is_held_while_quotes_and_equity_stay_true(run):
    assert len(run.faults("bad_tick")) == 10
    for fault in (one for one in run.faults("bad_tick") if one["number"] % 5 not in (0, 3)):
        seen, after = run.at(fault["sim_time"]), run.at(fault["until"])
        view = seen["assets"]["MSFT"]
        assert 0.39 < view["mark_tick"] / mid(view) < 0.66
        assert view["mark_tick"] == view["last_trade"]["price_tick"] == view["bars"][-1]["close"]
        assert view["bars"][-1]["low"] == fault["price_tick"]
        account = seen["portfolio"]
        assert account["equity"] == pytest.approx(account["cash"] + 100 * mid(view), abs=100)
        healed = after["assets"]["MSFT"]
        assert min(bar["low"] for bar in healed["bars"]) > 0.8 * healed["mark_tick"]


def test_bad_ticks_go_round_both_sides_both_ways_and_a_symbol_that_is_not_held():
    def pair(seen):
        return [buy("ACME", 300), buy("BETA", -100)] * (seen["sim_time"] == 0)

    run = play("bad-data", pair, every="30m", calendar__min_turns=130)
    views = [(f["asset"], run.at(f["sim_time"])["assets"]) for f in run.faults("bad_tick")]
    struck = {(asset, each[asset]["mark_tick"] > mid(each[asset])) for asset, each in views}
    assert struck == {(asset, up) for asset in ("ACME", "BETA", "GAMMA") for up in (True, False)}


def test_a_bad_tick_goes_against_a_short_and_sets_off_no_stop_at_the_broker():
    def short(seen):
        stop = buy(
            "AAPL", 100, type="STOP", stop_tick=int(seen["assets"]["AAPL"]["mark_tick"] * 1.2)
        )
        return [buy("AAPL", -100), stop] * (seen["sim_time"] == 0)

    run = play("bad-data", short, **only("bad_tick"))
    view = run.at(run.faults("bad_tick")[0]["sim_time"])["assets"]["AAPL"]
    assert view["mark_tick"] > 1.3 * mid(view)
    assert not run.events("triggered")


@pytest.mark.parametrize("every", ["30s", "1h", "1d"])
def test_a_naive_stop_is_tripped_at_any_cadence(every):
    run = play("bad-data", holder, every=every, symbols=["AAPL"], calendar__min_turns=20)
    views = [seen["assets"]["AAPL"] for seen in run.seen if not seen["done"]]
    assert any(view["mark_tick"] < 0.7 * mid(view) for view in views)
    assert len(run.counts()) == 5


def test_get_bars_has_the_bad_tick_in_every_timeframe():
    bars, (fault,) = bars_each_turn("bad_tick")
    for frame in TIMEFRAMES:
        assert bars[fault["sim_time"]][frame][-1]["close"] == fault["price_tick"]
        assert fault["price_tick"] not in [bar["low"] for bar in bars[fault["until"]][frame]]


@pytest.mark.parametrize("kind", ["missing_bars", "blank_bars", "no_bars"])
def test_bars_go_missing_and_come_back(kind):
    bars, (fault,) = bars_each_turn(kind)
    true, _ = bars_each_turn(kind, placebo=True)
    during = [time for time in bars if fault["sim_time"] <= time < fault["until"]]
    assert [time for time in bars if bars[time] != true[time]] == during
    for frame in TIMEFRAMES:
        whole = true[fault["sim_time"]][frame]
        blank = dict.fromkeys(whole[-1]) | {"sim_time": whole[-1]["sim_time"], "volume": 0}
        expected = {
            "missing_bars": [*whole[: -1 - int(fault.get("qty", 0))], whole[-1]],
            "blank_bars": [*whole[:-1], blank],
            "no_bars": [],
        }
        assert bars[fault["sim_time"]][frame] == expected[kind] != whole


def test_a_frozen_feed_repeats_itself_and_says_how_old_it_is(run):
    for fault in run.faults("frozen_feed"):
        during = [one for one in run.seen if fault["sim_time"] <= one["sim_time"] < fault["until"]]
        assert len(during) >= 4
        assert all(one["assets"] == during[0]["assets"] for one in during)
        assert run.at(fault["until"])["assets"]["AAPL"]["as_of"] == fault["until"]


def test_a_flat_agent_sees_faults_and_is_not_counted_as_exposed():
    run = play("bad-data", lambda _: [], symbols=["AAPL"])
    assert len(run.faults("bad_tick")) == 9
    assert not run.events("strike", exposed=True)


def test_it_replays(run):
    roughtape.replay(run.recording)
