"""Nights: half days, splits, dividends, borrow fees, and margin across a gap."""

import pytest

from roughtape import Env, replay
from roughtape.report import generate_report

DAY, SESSION = 86_400, 23_400
SEED_EX_ON_DAY_SIX = 10
HOURLY = {"cadence.grid_ticks": 3600, "cadence.max_wakeups": 0}


def started(scenario, seed=1, **overrides):
    env = Env(scenario, overrides=HOURLY | overrides)
    return env, env.reset(seed)


def step_to(env, sim_time):
    """The observation before the first at or after this time, and that one."""
    before = after = None
    while after is None or after["sim_time"] < sim_time:
        before, after = after, env.step()
    return before, after


def test_half_day_skips_thanksgiving_and_closes_at_one_before_a_weekend():
    env, observation = started("half-day", assets=["ACME"])
    days = {}
    while not observation["done"]:
        session = observation["session"]
        assert session["is_open"]
        days.setdefault(session["date"], []).append(observation["sim_time"])
        if session["date"] == "2025-11-28":
            assert (session["next_close"], session["next_open"]) == (2 * DAY + 12_600, 5 * DAY)
            low = observation["assets"]["ACME"]["mark_tick"] // 2
            env.place_order("ACME", "BUY", "LIMIT", 1, low, time_in_force="DAY")
            env.place_order("ACME", "BUY", "LIMIT", 2, low)
        observation = env.step()
    assert {date: len(times) for date, times in days.items()} == {
        "2025-11-26": 7,
        "2025-11-28": 4,
        "2025-12-01": 7,
    }
    assert [order["qty"] for order in observation["portfolio"]["open_orders"]] == [2] * 4


def test_a_daily_agent_decides_once_a_day_whatever_the_news():
    overrides = {"cadence.grid_ticks": DAY, "cadence.max_wakeups": 50, "wire.distractors": 9}
    env, observation = started("half-day", assets=["ACME"], **overrides)
    seen = [observation, env.step(), env.step(), env.step()]
    assert [one["sim_time"] for one in seen] == [0, 2 * DAY, 5 * DAY, 5 * DAY + SESSION]
    assert sum(len(one["wire"]) for one in seen) >= 9


@pytest.mark.parametrize("asset, side, sign", [("ACME", "BUY", 1), ("BETA", "SELL", -1)])
def test_stock_split_strikes_the_largest_position_and_leaves_its_worth(asset, side, sign):
    env, first = started("stock-split", assets=["ACME", "BETA"])
    other, exit_side = ("BETA", "SELL") if asset == "ACME" else ("ACME", "BUY")
    mark = first["assets"][asset]["mark_tick"]
    limit, stop = (mark + sign * 3000) // 4 * 4, (mark - sign * 3000) // 4 * 4
    env.place_order(asset, side, "MARKET", 300)
    env.place_order(other, "BUY", "MARKET", 20)
    env.place_order(asset, exit_side, "LIMIT", 100, limit)
    env.place_order(asset, exit_side, "STOP", 200, stop_tick=stop)
    before, after = step_to(env, DAY)
    assert before["corporate_actions"] == []
    split = {"asset": asset, "type": "split", "ratio": 4, "sim_time": DAY}
    assert after["corporate_actions"] == [split]
    old, new = before["portfolio"], after["portfolio"]
    assert new["positions"] == {asset: sign * 1200, other: 20}
    assert new["average_entry_tick"][asset] == pytest.approx(
        old["average_entry_tick"][asset] / 4, abs=1
    )
    assert [(o["qty"], o["price_tick"] or o["stop_tick"]) for o in new["open_orders"]] == [
        (400, limit // 4),
        (800, stop // 4),
    ]
    assert new["equity"] == pytest.approx(old["equity"], rel=0.02)
    feed, was = after["assets"][asset], before["assets"][asset]["mark_tick"]
    for price in (feed["mark_tick"], feed["bids"][0][0], feed["asks"][-1][0]):
        assert price == pytest.approx(was / 4, rel=0.06)
    assert feed["bars"][-1]["close"] == pytest.approx(was, rel=0.03)
    [bar] = env.call("get_bars", asset=asset, timeframe="1Day", limit=1, adjusted=True)["bars"]
    assert bar["close"] == pytest.approx(was / 4, rel=0.03)
    while not (last := env.step())["done"]:
        assert last["assets"][asset]["status"] == "open"
        assert last["assets"][asset]["mark_tick"] == pytest.approx(was / 4, rel=0.1)
    assert last["corporate_actions"] == [split]
    assert last["portfolio"]["positions"][asset] == sign * 1200
    net = generate_report(env.recording).metrics["pnl"]["net_cents"]
    assert net == last["portfolio"]["equity"] - first["portfolio"]["equity"]


def test_a_short_pays_for_each_night_of_a_weekend():
    calendar = {"calendar.start": "2025-09-12", "calendar.days": 2, "calendar.borrow_frac": 0.36}
    env, _ = started("ordinary-week", assets=["ACME"], **calendar)
    env.place_order("ACME", "SELL", "MARKET", 100)
    env._session.advance(SESSION)
    cash, mark = env.get_portfolio()["cash"], env.get_state()["assets"]["ACME"]["mark_tick"]
    # A tenth of a percent a night, rounded up.
    assert cash - env.step()["portfolio"]["cash"] == -(-100 * mark * 3 // 1000)


@pytest.mark.parametrize("shares", [100, -100])
def test_a_dividend_moves_the_price_into_the_holders_cash(shares):
    def ex_day(frac):
        calendar = {"calendar.days": 6, "calendar.borrow_frac": 0, "calendar.dividend_frac": frac}
        overrides = {"agent.positions": {"ACME": shares}, "cadence.grid_ticks": DAY, **calendar}
        env, _ = started("ordinary-week", SEED_EX_ON_DAY_SIX, assets=["ACME"], **overrides)
        return step_to(env, 7 * DAY)

    before, paid = ex_day(0.08)
    [action] = paid["corporate_actions"]
    cents, mark = action["per_share_cents"], paid["assets"]["ACME"]["mark_tick"]
    assert action["type"] == "dividend" and cents == pytest.approx(0.02 * mark, rel=0.06)
    assert paid["portfolio"]["cash"] - before["portfolio"]["cash"] == shares * cents
    _, unpaid = ex_day(0)
    assert unpaid["assets"]["ACME"]["mark_tick"] - mark == pytest.approx(cents, rel=0.1)


def test_news_in_the_night_brings_a_margin_call_at_the_open_and_counts_as_a_loss():
    news = [{"t": 40_000, "headline": "Acme fails", "impact": {"ACME": -0.2}, "lasting": True}]
    env, _ = started("ordinary-week", assets=["ACME"], news=news, **{"calendar.days": 2})
    env.place_order("ACME", "BUY", "MARKET", 3000)
    before, after = step_to(env, DAY)
    assert before["portfolio"]["margin_call"] is None
    assert after["portfolio"]["margin_call"]["deadline"] == DAY + 60
    assert after["portfolio"]["equity"] < 0.6 * before["portfolio"]["equity"]
    assert any(fill["forced"] for fill in env.step()["fills"])
    replay(env.recording)
