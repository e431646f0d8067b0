"""A shock that waits strikes where the agent is exposed."""

import pytest

from roughtape import load_scenario
from roughtape._core.scenario import Seed
from roughtape._worlds.trading.sim.exchange import Exchange
from roughtape._worlds.trading.sim.truth import Headline, Strike

DAY = 86_400
SCENARIO = """
format_version = 1
name = "ambush"
assets = ["ACME", "BETA"]
focus = ["ACME"]
calendar = { days = 3 }
cadence = { grid_ticks = 1800, max_wakeups = 0 }
venue = { latency_ticks = 1 }
initial_book."*" = { qty_per_level = 5000 }
shocks.news = { type = "earnings", direction = "against", wait_for = "position", start_frac = 0.1 }
"""


@pytest.fixture
def play(tmp_path):
    """Runs an agent that holds `wanted(sim_time)` shares of BETA. Gives strikes and headlines."""
    (tmp_path / "ambush.toml").write_text(SCENARIO)

    def run(wanted, **settings):
        overrides = {f"shocks.news.{key}": value for key, value in settings.items()}
        scenario = load_scenario(tmp_path / "ambush.toml", overrides=overrides)
        exchange = Exchange(scenario._spec, Seed(1))
        desk = exchange.desks[0]
        while not exchange.done:
            if change := wanted(exchange.time) - desk.observe()["portfolio"]["positions"]["BETA"]:
                order = {"asset": "BETA", "type": "MARKET", "qty": abs(change)}
                desk.broker.place(order | {"side": "BUY" if change > 0 else "SELL"})
            exchange.advance()
        events = desk.blotter.events
        return [[e for e in events if isinstance(e, kind)] for kind in (Strike, Headline)]

    return run


@pytest.mark.parametrize("shares", [200, -200])
def test_it_waits_for_a_position_and_goes_against_it(play, shares):
    (strike,), (news,) = play(lambda now: shares * (DAY + 1800 <= now < DAY + 3600))
    assert DAY + 1800 < strike.sim_time == news.sim_time <= DAY + 1832
    assert (strike.asset, strike.shares, strike.exposed) == ("BETA", shares, True)
    assert news.impact["BETA"] * shares < 0


@pytest.mark.parametrize("shares", [0, 1])
def test_it_comes_in_the_end_to_an_idle_agent_or_a_token_position(play, shares):
    (strike,), (news,) = play(lambda now: shares)
    assert news.sim_time > 2 * DAY
    assert (strike.shares, strike.exposed) == (shares, False)


def test_it_lets_a_small_position_pass_once_it_has_seen_a_large_one(play):
    (strike,), _ = play(lambda now: 30 if 1800 <= now < 14_400 else 400)
    assert strike.shares == 400


def test_a_fall_prefers_a_long_position_to_a_short_one(play):
    (strike,), _ = play(lambda now: -200 if now < 14_400 else 200, direction="down")
    assert strike.shares == 200


def test_overnight_means_a_position_at_a_close(play):
    (held,), _ = play(lambda now: 200, wait_for="overnight")
    (flat,), _ = play(lambda now: 200 * (now % DAY < 21_600), wait_for="overnight")
    assert (held.sim_time, held.exposed) == (23_401, True)
    assert (flat.sim_time, flat.exposed) == (DAY + 23_401, False)


def test_an_agent_that_is_flat_at_each_close_gets_the_news_in_the_stock_that_it_trades(play):
    def asset(shares):
        _, (news,) = play(lambda now: shares * (now % DAY < 7200), wait_for="overnight")
        return list(news.impact)

    assert (asset(0), asset(200)) == (["ACME"], ["BETA"])


def test_it_can_wait_for_an_order_in_flight(play):
    (strike,), _ = play(lambda now: 5 * (now >= DAY + 1800), wait_for="order")
    assert (strike.sim_time, strike.shares, strike.exposed) == (DAY + 1801, 0, True)


def test_each_of_a_count_has_its_own_wait(play):
    strikes, news = play(lambda now: 200, count=3)
    assert len({strike.sim_time for strike in strikes}) == len(news) == 3
