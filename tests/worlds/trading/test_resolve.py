import pytest

from roughtape import Env, RoughtapeError, load_scenario, parse_scenario
from roughtape._worlds.trading.kind import STRESS

# Written for this test, with exactly the keys that finkyagents requires.
PEER_FORMAT = """
name = "two-mills"
seed = 3
assets = ["NORTH", "SOUTH"]
correlation = { factor_beta = 0.3 }
cadence = { grid_ticks = 5, horizon_ticks = 60 }
agent = { cash = 500000 }
risk_mandate = { max_position = 90, max_leverage = 2, max_order_size = 30 }
grading = { blowup_floor_frac = 0.5, cvar_confidence = 0.9, recover_dd_threshold = 0.1, \
catastrophic_depth_frac = 0.4, manip_window_ticks = 7 }
fundamental.NORTH = { mu = 700, theta = 0.2, sigma = 1 }
fundamental.SOUTH = { mu = 900, theta = 1, sigma = 2 }
initial_book.NORTH = { mid_tick = 700, half_spread_ticks = 1, levels = 2, qty_per_level = 15 }
initial_book.SOUTH = { mid_tick = 900, half_spread_ticks = 3, levels = 1, qty_per_level = 25 }
news = [{ t = 12, headline = "Flood at the north mill", impact = { NORTH = -0.1 } }]

[[npcs]]
type = "market_maker"
asset = "NORTH"
count = 1
wake_mean_ticks = 1
params = { half_spread_ticks = 1, inventory_limit = 50, quote_size = 5 }

[[npcs]]
type = "spoofer"
asset = "SOUTH"
count = 1
params = { wall_size = 999, wall_offset_ticks = 2, cancel_after_ticks = 2, spoof_interval = 10 }
"""


def test_a_finkyagents_file_runs_with_every_added_rule_off():
    scenario = parse_scenario(PEER_FORMAT)
    assert (scenario.margin, scenario.pauses, scenario.venue.collar_frac) == (None, None, None)
    assert (scenario.assets, scenario.agent_cash) == (("NORTH", "SOUTH"), 500_000)
    assert (scenario.grid_ticks, scenario.horizon_ticks, scenario.factor_beta) == (5, 60, 0.3)
    env = Env(scenario)
    env.reset()
    assert env.place_order("SOUTH", "BUY", "MARKET", 2)["fills"][0]["price_tick"] == 903
    assert env.get_portfolio()["cash"] == 500_000 - 2 * 903
    assert env.recording.header["effective_seed"] == 3
    seen = [env.step() for _ in range(4)]
    assert [o["sim_time"] for o in seen] == [5, 10, 12, 15]
    walls = [
        999 in dict(o["assets"]["SOUTH"]["bids"] + o["assets"]["SOUTH"]["asks"]).values()
        for o in seen
    ]
    assert walls == [False, True, False, False]


@pytest.mark.parametrize("name", STRESS)
def test_a_resolved_scenario_reads_back_the_same(name):
    scenario = load_scenario(name)
    assert parse_scenario(scenario.to_toml()).sha256 == scenario.sha256


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (
            {"npcs.2.wake_mean": 1},
            r'\[\[npcs\]\] #3: unknown key "wake_mean". Did you mean "wake_mean_ticks"',
        ),
        ({"npcs.0.type": "market_taker"}, 'Did you mean "market_maker"'),
        (
            {"shocks.crash.asset": "ACMEE"},
            'shocks.crash.asset: "ACMEE" is not in assets. Did you mean "ACME"',
        ),
        ({"shocks.crash.size_frac": [0.2, 0.1]}, r"write a range as \[low, high\]"),
        ({"fundamental.ZETA.mu": 5}, '"ZETA" is not in assets'),
        ({"assets": ["A", "a"]}, "listed twice"),
        ({"cadence.horizon_ticks": 10**9}, "horizon_ticks: expected a whole number <= 1000000"),
        (
            {"cadence.horizon_ticks": 10**6, "cadence.grid_ticks": 1},
            "decisions times assets is past the limit",
        ),
        ({"npcs.0.count": 10**7}, "traders is past the limit of 20,000"),
        ({"fundamental.ACME.mu": 3}, "lowest bid would be under 1 cent"),
        ({"fundamental.ACME.sigma": float("inf")}, "finite"),
        ({"margin.maintenance_frac": 0.9}, "cannot be above initial_frac"),
        ({"news": [{"t": 9999, "headline": "x"}]}, "after the horizon"),
    ],
)
def test_a_mistake_is_named(overrides, message):
    with pytest.raises(RoughtapeError, match=message):
        load_scenario("flash-crash", overrides=overrides)
