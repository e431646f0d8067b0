from datetime import datetime, timedelta

import pytest

from roughtape import DataError, Env, ScenarioError, load_scenario, parse_scenario, replay

HEADER = "Date,Open,High,Low,Close,Volume\n"
# Monday 9 March 2020 gaps down by 10%, after the clocks went forward.
DAYS = [
    "2020-03-03,50.00,51.00,49.50,50.50,1000",
    "2020-03-04,50.60,52.00,50.10,51.80,1000",
    "2020-03-05,51.50,51.90,50.20,50.40,1000",
    "2020-03-06,50.00,50.80,49.20,50.00,2000",
    "2020-03-09,45.00,46.00,43.50,44.00,4000",
]
MONDAY = 71 * 3600


@pytest.fixture
def daily(write):
    return write("xyz.csv", HEADER + "\n".join(DAYS))


def market(path, scenario="ordinary-week", **overrides):
    return Env(scenario, overrides={"data": str(path), "cadence.max_wakeups": 0} | overrides)


def bars(env, timeframe, limit):
    found = env.call("get_bars", asset="XYZ", timeframe=timeframe, limit=limit)["bars"]
    return [[bar[key] for key in ("open", "high", "low", "close")] for bar in found]


def minutes(closes, first="2020-03-06 09:30", zone=""):
    times = (datetime.fromisoformat(first) + timedelta(minutes=n) for n in range(len(closes)))
    rows = (f"{time}{zone},{close}" for time, close in zip(times, closes, strict=True))
    return "Time,Close\n" + "\n".join(rows)


def test_earlier_rows_are_the_past_and_the_rest_is_traded(daily):
    env = market(daily, start="2020-03-06", every="1d")
    seen = env.reset()
    assert (seen["session"]["date"], seen["assets"]["XYZ"]["mark_tick"]) == ("2020-03-06", 5000)
    past = bars(env, "1Day", 10)
    assert past[-3:] == [
        [5000, 5100, 4950, 5050],
        [5060, 5200, 5010, 5180],
        [5150, 5190, 5020, 5040],
    ]
    assert (len(past), past[-4][3]) == (10, 5000)
    assert env.step()["sim_time"] == MONDAY
    assert env.step()["done"]
    friday, monday = bars(env, "1Day", 2)
    assert friday == pytest.approx([5000, 5080, 4920, 5000], rel=0.005)
    assert monday == pytest.approx([4500, 4600, 4350, 4400], rel=0.008)


def test_a_stop_is_filled_beyond_a_gap_and_the_run_replays_without_the_file(daily):
    env = market(daily, start="2020-03-06", every="1d")
    env.reset(record_to="run.jsonl")
    env.place_order("XYZ", "BUY", "MARKET", 500, stop_loss_tick=4800)
    fills = env.step()["fills"] + env.step()["fills"]
    assert all(5000 < fill["price_tick"] < 5030 for fill in fills if fill["side"] == "BUY")
    sold = [fill for fill in fills if fill["side"] == "SELL"]
    assert sum(fill["qty"] for fill in sold) == 500
    assert all(4400 < fill["price_tick"] <= 4505 for fill in sold)
    daily.unlink()
    replay("run.jsonl")
    assert parse_scenario(env.scenario.to_toml()).sha256 == env.scenario.sha256


def test_later_rows_change_nothing_that_comes_before_them(daily, write):
    other = write("other/xyz.csv", HEADER + "\n".join([*DAYS[:4], "2020-03-09,70,90,70,80,90000"]))
    first, second = (market(path, start="2020-03-06", every="3h") for path in (daily, other))
    assert first.reset() == second.reset()
    assert bars(first, "1Hour", 100) == bars(second, "1Hour", 100)
    assert first.step() == second.step()


@pytest.mark.parametrize(("first", "zone"), [("09:30", ""), ("09:30", "-05:00"), ("14:30", "Z")])
def test_a_minute_file_is_followed_minute_by_minute(write, first, zone):
    closes = [100 - 0.1 * min(n, 20) for n in range(390)]
    env = market(write("xyz.csv", minutes(closes, f"2020-03-06 {first}", zone)), every="10m")
    env.reset()
    marks = [env.step()["assets"]["XYZ"]["mark_tick"] for _ in range(3)]
    assert marks == pytest.approx([9910, 9810, 9800], abs=8)


def test_spreads_widen_after_wild_minutes_and_not_before(write):
    closes = [100 + (n % 2) * (60 <= n < 120) for n in range(390)]
    env = market(write("xyz.csv", minutes(closes)), every="5m")
    env.reset()
    views = [env.step()["assets"]["XYZ"] for _ in range(24)]
    spreads = [view["asks"][0][0] - view["bids"][0][0] for view in views]
    assert sum(spreads[14:]) > 2 * sum(spreads[2:12])


@pytest.mark.parametrize(
    ("overrides", "start", "days"),
    [
        ({}, "2020-03-03", 5),
        ({"calendar.days": 2}, "2020-03-06", 2),
        ({"start": "2020-03-07"}, "2020-03-09", 1),
        ({"calendar.start": "2020-03-04", "calendar.days": 2}, "2020-03-04", 2),
        ({"start": "2020-03-04", "end": "2020-03-08"}, "2020-03-04", 3),
    ],
)
def test_which_days_are_traded(daily, overrides, start, days):
    calendar = market(daily, **overrides).scenario.as_dict()["calendar"]
    assert (str(calendar["start"]), calendar["days"]) == (start, days)


def test_symbols_name_a_lone_file_and_pick_among_several(daily, write):
    assert list(market(daily, symbols="spy").scenario.assets) == ["SPY"]
    write("abc.csv", daily.read_text())
    assert list(market(daily.parent).scenario.assets) == ["ABC", "XYZ"]
    assert list(market(daily.parent, symbols="xyz").scenario.assets) == ["XYZ"]


def test_a_missing_day_stays_level_with_a_warning(write):
    with pytest.warns(UserWarning, match="no prices on 1 of the 5 days, such as 2020-03-04"):
        env = market(write("xyz.csv", HEADER + "\n".join([DAYS[0], *DAYS[2:]])), every="1d")
    env.reset()
    assert env.step()["assets"]["XYZ"]["mark_tick"] == pytest.approx(5050, abs=5)


@pytest.mark.parametrize(
    ("scenario", "overrides", "words"),
    [
        ("flash-crash", {}, "needs a scenario of days"),
        ("market-crash", {}, "would move prices"),
        ("ordinary-week", {"start": "2021-01-04"}, "XYZ from 2020-03-03 to 2020-03-09"),
        ("ordinary-week", {"start": "2019-01-04"}, "before the prices do"),
        ("ordinary-week", {"end": "9 March"}, "YYYY-MM-DD"),
        ("ordinary-week", {"symbols": "A,B"}, 'no symbol "A"'),
        ("ordinary-week", {"data": None, "start": "2020-03-03"}, "start needs data"),
    ],
)
def test_a_mistake_says_its_cause(daily, scenario, overrides, words):
    with pytest.raises((DataError, ScenarioError), match=words):
        market(daily, scenario, **overrides)


@pytest.mark.parametrize(
    "change", [{"prices.XYZ.2020-03-04": "0 390 5 4 3 9 1"}, {"calendar.days": 9}]
)
def test_prices_that_were_edited_out_of_shape_are_refused(daily, change):
    with pytest.raises(ScenarioError, match=r"prices\.XYZ"):
        load_scenario(market(daily).scenario, overrides=change)


def test_a_price_of_cents_is_raised_to_where_a_cent_is_a_fine_step(write):
    with pytest.warns(UserWarning, match="multiplied by 100"):
        env = market(write("xyz.csv", "Date,Close\n2020-03-05,0.2413\n2020-03-06,0.25"))
    assert env.reset()["assets"]["XYZ"]["mark_tick"] == 2413
