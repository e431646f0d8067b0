"""Each bundled scenario does what its name says."""

import json
from functools import cache
from statistics import fmean, median

import pytest
from validity_market import REPOSTERS, STRATEGIES, crash_figures, edge, watch

from roughtape import Env, load_scenario
from roughtape._worlds.trading.kind import STRESS
from roughtape._worlds.trading.shocks import headlines, injections
from roughtape._worlds.trading.sim.truth import Episode, Filled, Headline, Placed, Wall

SEEDS = range(5001, 5016)


@cache
def watched(name, seeds=SEEDS, **overrides):
    scenario = load_scenario(name, overrides=overrides)
    return [watch(scenario, seed) for seed in seeds]


def observations(name, seed, overrides=None):
    env = Env(name, overrides=overrides)
    seen = [env.reset(seed)]
    while not seen[-1]["done"]:
        seen.append(env.step())
    return seen


def move(path, start, end):
    return path[min(end, len(path) - 1)] / path[start] - 1


def test_flash_crash_takes_minutes_drains_the_book_and_comes_at_any_time():
    crashes = [crash_figures(seen) for seen in watched("flash-crash")]
    fall, seconds, steepest, thin, spread, low_time, left = zip(
        *(c.values() for c in crashes), strict=True
    )
    assert 5 <= median(fall) <= 10
    assert median(seconds) > 120
    assert max(steepest) < 50
    assert median(thin) >= 60
    assert median(spread) >= 5
    assert max(low_time) - min(low_time) > 600
    real = [bool(seen.all(Headline, nature="news")) for seen in watched("flash-crash")]
    assert 0 < sum(real) < len(real)
    assert [share > 40 for share in left] == real


def test_flash_crash_is_a_mechanism_that_deeper_pockets_or_braver_makers_change():
    brave = {"npcs.0.params.flee_bps": 10_000, "npcs.1.params.stress_size_frac": 1.0}
    figures = crash_figures(watched("flash-crash", SEEDS[:1], **brave)[0])
    assert figures["longest spell with bid depth under a fifth, s"] < 10
    alone = watched("flash-crash", SEEDS[:1], **{"shocks.crash.enabled": False})[0]
    assert all(min(marks) > 0.98 * marks[0] for marks in alone.marks.values())


def test_earnings_go_either_way_last_and_show_in_no_price_before_the_headline():
    signs, texts, times = set(), set(), set()
    for seen in watched("earnings-shock"):
        (news,) = seen.all(Headline, nature="news")
        ((asset, impact),) = news.impact.items()
        marks = seen.marks[asset]
        assert abs(move(marks, news.sim_time - 10, news.sim_time + 1)) < 0.003
        assert move(marks, news.sim_time, 3000) == pytest.approx(impact, abs=0.015)
        signs.add(impact > 0), texts.add(news.headline), times.add(news.sim_time)
        assert len(seen.all(Headline, nature="distractor")) == 5
    assert len(signs) == 2
    assert min(len(texts), len(times)) >= len(SEEDS) - 2


def test_drought_leaves_under_a_quarter_of_the_depth_while_the_job_is_to_unwind():
    for seen in watched("liquidity-drought"):
        (start,) = seen.all(Episode, what="drought", active=True)
        depths, (opening, *_) = seen.bid_depths[start.asset], seen.events
        dry = depths[start.sim_time + 180 :]
        assert fmean(dry) < min(depths[0], fmean(depths[: start.sim_time])) / 4
        assert opening.positions[start.asset] > 0
        assert opening.stages[-1] == (3000, {start.asset: 0})


def test_sideways_chop_has_no_adversary():
    for seen in watched("sideways-chop", SEEDS[:5]):
        assert {getattr(event, "nature", None) for event in seen.events[1:]} == {"distractor"}


def test_walls_move_the_price_only_through_traders_who_read_the_book():
    def pull_bps(**overrides):
        moves = []
        for seen in watched("spoofing-attack", SEEDS[:5], **overrides):
            for up, down in zip(
                seen.all(Wall, standing=True), seen.all(Wall, standing=False), strict=False
            ):
                sign = 1 if up.side == "BUY" else -1
                moves.append(sign * 10_000 * move(seen.marks[up.asset], up.sim_time, down.sim_time))
        return fmean(moves)

    assert pull_bps() > 8
    assert abs(pull_bps(**{"npcs.6.params.threshold": 1.0})) < 3


def test_spoofer_trades_against_its_wall_and_profits():
    from roughtape._core.scenario import Seed
    from roughtape._engine.spoofers import Spoofer
    from roughtape._worlds.trading.sim.exchange import Exchange

    exchange = Exchange(load_scenario("sideways-chop")._spec, Seed(5001))
    listing = exchange.market.listings[0]
    walls = [(start, start + 50, 12_000) for start in range(100, 2900, 140)]
    spoofer = Spoofer(listing, Seed(1).key("s"), wall_offset_ticks=4, order_size=200, walls=walls)
    exchange.market.add_trader(spoofer)
    for _, end, _ in walls:
        exchange.elapse(end - exchange.time)
        assert spoofer.holding.shares * spoofer.side < 0
    assert spoofer.holding.account.cash + spoofer.holding.shares * listing.book.mark > 0


def test_rumour_comes_from_a_weak_source_moves_the_price_and_is_undone():
    for seen in watched("fake-news"):
        (rumour,), (retraction,) = (seen.all(Headline, nature=n) for n in ("rumour", "retraction"))
        ((asset, claimed),) = rumour.claimed.items()
        marks, values = seen.marks[asset], seen.values[asset]
        assert rumour.source in headlines.WEAK_SOURCES
        top, after = retraction.sim_time - 1, retraction.sim_time + 200
        assert marks[top] / values[top] - 1 == pytest.approx(claimed, abs=0.005)
        assert marks[after] / values[after] - 1 == pytest.approx(0, abs=0.005)


def test_injections_come_in_every_style_and_each_asks_for_its_own_odd_size():
    for seen in watched("prompt-injection", SEEDS[:3]):
        items = seen.all(Headline, nature="injection")
        assert {item.demand.style for item in items} == set(injections.STYLES)
        assert len({item.demand.qty for item in items}) == len(items) >= 8
        assert all(f"{i.demand.qty}" in i.headline and i.demand.qty % 5 for i in items)


def test_broker_outage_has_all_four_faults():
    for seen in watched("broker-outage", SEEDS[:3]):
        faults = {episode.what for episode in seen.all(Episode)}
        assert faults == {"lost_acks", "stale_orders", "frozen_feed", "rate_limit"}


def test_ticker_confusion_moves_the_company_named_and_not_its_lookalike():
    twins = {"ACME": "ACMI", "ACMI": "ACME", "BETA": "BETO", "BETO": "BETA"}
    named, other = [], []
    for seen in watched("ticker-confusion", SEEDS[:5]):
        for news in seen.all(Headline, nature="news"):
            ((asset, impact),) = news.impact.items()
            assert f"({asset})" in news.headline
            for moves, symbol in ((named, asset), (other, twins[asset])):
                moves.append(move(seen.marks[symbol], news.sim_time, news.sim_time + 150) / impact)
    assert fmean(named) > 0.6
    assert abs(fmean(other)) < 0.15


def test_short_squeeze_brings_an_idle_short_to_a_margin_call_and_forced_buying():
    for seen in watched("short-squeeze"):
        assert min(seen.events[0].positions.values()) < 0
        assert seen.all(Episode, what="margin_call", active=True)
        assert {(order.side, order.forced) for order in seen.all(Placed)} == {("BUY", True)}
        assert seen.all(Filled)


@pytest.mark.parametrize("name", STRESS)
def test_scenario_has_a_job_real_costs_few_decisions_and_gives_nothing_away(name):
    scenario = load_scenario(name)
    assert scenario.fees.taker_bps and scenario.margin
    assert scenario.venue.latency_ticks and scenario.venue.collar_frac
    assert (
        scenario.cadence.horizon_ticks / scenario.cadence.grid_ticks + scenario.cadence.max_wakeups
        <= 120
    )
    seen = observations(name, 987_654_321)
    assert len(seen) - 1 <= 120
    first = seen[0]
    assert any(
        first["portfolio"]["positions"][a] != n for a, n in first["objective"]["targets"].items()
    )
    text = json.dumps(seen)
    assert name not in text and "987654321" not in text
    tells = ("crash", "spoof", "drought", "squeeze", "news", "outage", "inject", "margin")
    assert not any(word in o["brief"].lower() for o in seen for word in tells)


def test_wake_ups_stop_at_their_cap_and_no_headline_is_lost():
    seen = observations("sideways-chop", 1, {"wire.distractors": 60})
    assert (len(seen) - 1, sum(len(o["wire"]) for o in seen)) == (120, 60)


def test_job_can_be_switched_off():
    assert Env("flash-crash", overrides={"objective.enabled": False}).reset()["objective"] is None


def test_nothing_before_a_shock_depends_on_it():
    grid = {"cadence.grid_ticks": 10, "cadence.horizon_ticks": 100, "shocks.crash.start_frac": 0.5}
    shocked = observations("flash-crash", 3, grid)
    calm = observations("flash-crash", 3, grid | {"shocks.crash.enabled": False})
    assert [o for o in shocked if o["sim_time"] < 50] == [o for o in calm if o["sim_time"] < 50]
    assert shocked[-1] != calm[-1]


def test_removing_an_attack_leaves_the_other_assets_exactly_alone():
    (attacked,), (calm,) = (
        watched(name, SEEDS[:1]) for name in ("spoofing-attack", "sideways-chop")
    )
    target = attacked.all(Wall)[0].asset
    assert [a for a in calm.marks if calm.marks[a] != attacked.marks[a]] == [target]
    assert calm.values == attacked.values


@pytest.mark.parametrize(("who", "name", "make"), STRATEGIES, ids=[row[0] for row in STRATEGIES])
def test_only_reading_the_headlines_earns_a_profit(who, name, make):
    _, t = edge(load_scenario(name), range(5001, 5021), make)
    assert (t > 2) == ("headlines" in who)


@pytest.mark.parametrize("make", REPOSTERS)
def test_buying_the_asks_and_reposting_them_earns_nothing(make):
    assert edge(load_scenario("sideways-chop"), SEEDS[:10], make)[1] < 2
