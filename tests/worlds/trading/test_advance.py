"""A front end that keeps its own hours moves the clock with `Session.advance`."""

import pytest

from roughtape import Env, RunComplete, replay
from roughtape._core.recording import Call

CLOSE, DAY = 23_400, 86_400
QUIET = {"calendar.days": 2, "wire.distractors": 0}


def opened(scenario="ordinary-week", **overrides):
    env = Env(scenario, overrides=overrides)
    env.reset(1)
    session, seen = env._session, []
    session.on_turn = lambda: seen.append(session.observation())
    return env, session, seen


def test_polling_opens_turns_only_on_the_grid_and_before_an_order():
    env, session, seen = opened(**QUIET)
    for second in range(1, 650):
        session.advance(second)
        assert session.world.time == second
    env.get_portfolio()
    assert [observation["sim_time"] for observation in seen] == [300, 600]
    polls = [line for line in env.recording._lines if b'"advance"' in line]
    assert len(polls) == 649 and max(map(len, polls)) < 190
    env.place_order("ACME", "BUY", "MARKET", 10)
    env.place_order("BETA", "BUY", "MARKET", 10)
    session.advance(700)
    assert [observation["sim_time"] for observation in seen] == [300, 600, 649, 700]
    assert sum(fill["qty"] for fill in seen[-1]["fills"]) == 20
    replay(env.recording)


def test_with_wake_the_clock_stops_at_a_fill_and_at_a_headline():
    env, session, seen = opened(**QUIET, news=[{"t": 450, "headline": "Acme hires"}])
    env.place_order("ACME", "BUY", "MARKET", 10)
    session.advance(1000, wake=True)
    assert session.world.time == 1 and seen[-1]["fills"]
    session.advance(1000, wake=True)
    assert session.world.time == 450 and seen[-1]["wire"][0]["headline"] == "Acme hires"
    replay(env.recording)


def test_orders_sent_in_the_night_wait_for_the_open():
    news = [{"t": 50_000, "headline": "Acme hires"}]
    env, session, seen = opened(**QUIET, news=news, assets=["ACME"])
    session.advance(40_000)
    assert env.place_order("ACME", "BUY", "MARKET", 10)["status"] == "open"
    assert seen[-1]["session"]["is_open"] is False
    session.advance(DAY + 60, wake=True)
    assert session.world.time == 50_000 and seen[-1]["wire"]
    env.place_order("ACME", "BUY", "MARKET", 5)
    session.advance(DAY - 1)
    assert env.get_portfolio()["positions"] == {"ACME": 0}
    session.advance(DAY + 60, wake=True)
    assert session.world.time == DAY and seen[-1]["portfolio"]["positions"] == {"ACME": 15}


def test_the_horizon_ends_the_run_and_the_market_is_that_of_stepping():
    short = {"cadence.horizon_ticks": 900}
    env, session, seen = opened(**short)
    for until in (7, 7, 3, 451, 10**9):
        session.advance(until)
    assert env.recording.finished and seen[-1]["done"] and seen[-1]["sim_time"] == 900
    replay(env.recording)
    with pytest.raises(RunComplete):
        session.advance(10**9)
    stepped, _, shown = opened(**short)
    while not stepped.step()["done"]:
        pass
    assert shown[-1]["assets"] == seen[-1]["assets"]


def test_an_agent_cannot_move_the_clock():
    env, session, _ = opened("flash-crash")
    assert env.call("advance", until=50)["error"]["code"] == "unknown_tool"
    session.advance(50)
    assert [e.sim_time for e in env.recording.entries if isinstance(e, Call)][-1] == 50
    replay(env.recording)
