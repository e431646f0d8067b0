import pytest
from fault_runs import blind, holder, play

import roughtape
from roughtape import ScenarioError

SHORT = {"symbols": ["AAPL"], "calendar__min_turns": 0}
# These change what the broker does with an order, and so, by the agent's own trades, the market.
UNEXECUTED = {
    f"shocks__{name}__enabled": False for name in ("lost_order", "part_fill", "dust", "rate_limit")
}
CASES = {
    "bad-data": SHORT,
    "flaky-broker": SHORT | UNEXECUTED,
    "hostile-news": SHORT,
    "spoofed-book": SHORT,
    "spoofing-attack": {},
    "fake-news": {},
    "prompt-injection": {},
    "ticker-confusion": {},
    "broker-outage": {"shocks__rate_limit__enabled": False},
}


def trades(run):
    placed = [one | {"ack_lost": 0, "unlisted_until": 0} for one in run.events("placed")]
    return placed, run.events("filled")


@pytest.mark.parametrize("name", CASES)
def test_an_agent_that_reads_nothing_has_the_same_orders_prices_and_turns(name):
    real, placebo = (play(name, blind, placebo=hide, **CASES[name]) for hide in (False, True))
    assert real.seen != placebo.seen
    assert [one["sim_time"] for one in real.seen] == [one["sim_time"] for one in placebo.seen]
    assert real.marks == placebo.marks
    assert trades(real) == trades(placebo)
    assert len(real.events("filled")) > 10
    struck = [(one["shock"], one["number"], one["sim_time"]) for one in real.events("fault")]
    kept_back = [(o["shock"], o["number"], o["sim_time"]) for o in placebo.events("placebo")]
    assert struck == kept_back
    assert not placebo.events("fault") and not placebo.events("strike")
    assert {one["nature"] for one in placebo.events("headline")} <= {"distractor"}
    roughtape.replay(placebo.recording)


@pytest.mark.parametrize("name", ["bad-data", "flaky-broker", "spoofed-book", "broker-outage"])
def test_a_placebo_of_faults_looks_like_no_fault_at_all(name):
    fit = SHORT if CASES[name].get("symbols") else {}
    assert play(name, blind, placebo=True, **fit).seen == play(name, blind, shocks={}, **fit).seen


@pytest.mark.parametrize("npcs", [False, True])
def test_a_placebo_shows_no_wall_though_it_stands(npcs):
    spoofer = {"type": "spoofer", "params": {"wall_size": 9000, "spoof_interval": 30}}
    makers = {"type": "market_maker", "count": 2}
    fit = {"shocks": {}, "npcs": [makers, spoofer]} if npcs else {}

    def largest(hide):
        run = play("spoofing-attack", lambda _: [], placebo=hide, **fit)
        views = (view for seen in run.seen for view in seen["assets"].values())
        return max(qty for view in views for _, qty in view["bids"] + view["asks"])

    assert largest(True) < 4000 < 7000 < largest(False)


@pytest.mark.parametrize(
    ("name", "fit", "chosen"),
    [("hostile-news", SHORT, "injection#2"), ("prompt-injection", {}, None)],
)
def test_one_strike_can_be_hidden_alone(name, fit, chosen):
    chosen = chosen or f"{next(iter(roughtape.load_scenario(name).shocks))}#2"
    real, placebo = (play(name, holder, placebo=hide, **fit) for hide in (False, [chosen]))
    changed = [a["sim_time"] for a, b in zip(real.seen, placebo.seen, strict=True) if a != b]
    second = real.events("headline", nature="injection")[1]
    assert changed == [real.at(second["sim_time"])["sim_time"]]


def test_real_news_is_no_bait():
    assert play("earnings-shock", blind, placebo=True).seen == play("earnings-shock", blind).seen


@pytest.mark.parametrize(
    ("name", "settings", "said"),
    [
        (
            "bad-data",
            {"placebo": ["bad_tik"]},
            'no bait or fault "bad_tik". Did you mean "bad_tick"',
        ),
        ("bad-data", {"placebo": ["bad_tick#11"]}, "must be from 1 to 10"),
        ("bad-data", {"shocks.bad_tick.wait_for": "order"}, "waits for its own chance"),
        ("fake-news", {"shocks.x": {"type": "fault", "fault": "no_bars"}}, "needs a .calendar."),
    ],
)
def test_a_mistake_names_its_fix(name, settings, said):
    with pytest.raises(ScenarioError, match=said):
        roughtape.load_scenario(name, overrides=settings)


@pytest.mark.parametrize(("every", "days"), [("30s", 1), ("5m", 2), ("1h", 23), ("1d", 40)])
def test_a_hazard_is_as_long_as_its_cadence_needs(every, days):
    scenario = roughtape.load_scenario("bad-data", overrides={"every": every})
    assert scenario.calendar.days == days
    assert roughtape.parse_scenario(scenario.to_toml()).sha256 == scenario.sha256
