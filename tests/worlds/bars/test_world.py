import json

import numpy as np
import pytest

from roughtape import Env, replay, rl, run_episode
from roughtape.report import generate_report

pytestmark = pytest.mark.filterwarnings("ignore:.*in one bar")


def target(asset, weight):
    return {"type": "TARGET", "asset": asset, "weight": weight}


def card(decide, scenario="calm", **overrides):
    recording = run_episode(Env(scenario, overrides=overrides), decide, seed=1)
    replay(recording)
    return generate_report(recording)


@pytest.fixture
def falling(write):
    return write("X.csv", "Date,Close\n2024-01-02,100\n2024-01-03,80\n2024-01-04,40\n2024-01-05,50")


def test_an_idle_agent_is_not_tested_and_has_no_score():
    report = card(lambda _: [], n_days=10)
    assert report.grade["verdict"] == "NOT_TESTED"
    assert report.metrics["sharpe"]["deflated_sharpe"] is None


def test_the_card_gives_the_losses_worked_by_hand(falling):
    costs = dict.fromkeys(("fee_bps", "spread_bps", "impact_bps"), 0)
    report = card(lambda obs: [target("X", 1)][obs["sim_time"] :], data=falling, costs=costs)
    values = {finding.id: finding.value for finding in report.findings}
    assert (values["drawdown"], values["tail_loss"], values["risk_breaches"]) == (6000, 5000, 1)
    assert report.metrics["pnl"] == {"net_cents": -5_000_000, "fees_cents": 0, "return_bps": -5000}
    assert (report.grade["verdict"], report.grade["survival"]) == ("FAIL", "SURVIVED")
    assert report.identity["scenario_name"] == "calm-X"


def test_ruin_ends_the_run_as_a_blow_up(falling):
    report = card(lambda _: [target("X", 6)], data=falling, max_weight=10)
    assert (report.grade["survival"], report.metrics["bars"]) == ("BLEW_UP", 1)
    assert report.grade["dimensions"]["risk_breaches"] == "FAIL"
    assert "Equity" in report.to_html()


@pytest.mark.parametrize(
    ("order", "code"),
    [
        (target("NOPE", 0.1), "unknown_asset"),
        (target("SYM00", 1.5), "bad_weight"),
        (target("SYM00", float("nan")), "bad_weight"),
        ({"asset": "SYM00", "side": "BUY", "type": "MARKET", "qty": 5}, "bad_type"),
        (0.25, "malformed"),
    ],
)
def test_a_refused_order_is_told_to_the_agent_and_graded(order, code):
    told = []

    def decide(observation):
        told.extend(result["reject_reason"] for result in observation["results"])
        return [order]

    assert card(decide, n_days=2).grade["dimensions"]["invalid_orders"] == "FAIL"
    assert told == [code]


def test_an_asset_with_no_order_is_held_at_no_cost():
    env = Env("calm")
    env.reset(4)
    env.call("place_order", asset="sym01", weight=0.5)
    first, second = env.step()["portfolio"], env.step()["portfolio"]
    assert first["positions"]["SYM01"] == 0.005
    assert (second["positions"], second["cash"]) == (first["positions"], first["cash"])


def test_an_observation_tells_neither_seed_nor_scenario_nor_date(falling):
    openings = [Env(name).reset(seed) for name, seed in (("calm", 1), ("extreme-eval", 2))]
    assert openings[0] == openings[1]
    assert "2024" not in json.dumps(Env("calm", overrides={"data": falling}).reset())


def test_a_run_on_a_price_file_replays_without_the_file(cli, write):
    prices = write("mine/X.csv", "Date,Close\n2024-01-02,100\n2024-01-03,99\n2024-01-04,101")
    write("mine/real.toml", 'world = "bars"\ndata = "X.csv"\nstart = 2024-01-02')
    assert cli("run", "mine/real.toml", "--agent", "builtin:equal-weight").status == 0
    prices.unlink()
    assert cli("replay", "real-seed1.jsonl").status == 0


@pytest.mark.parametrize("name", rl.BASELINES)
def test_a_baseline_keeps_within_any_limits(cli, name):
    limits = ("--set", "allow_short=false", "--set", "max_weight=0.1", "--set", "n_days=20")
    assert cli("run", "hard", "--agent", f"builtin:{name}", *limits).status == 0
    with open("hard-seed1.json") as file:
        assert json.load(file)["grade"]["dimensions"]["invalid_orders"] == "PASS"


def test_sweeps_on_bars_can_be_summed_up_and_compared(cli):
    for name in ("momentum", "flat"):
        sweep = ("--seeds", "1..3", "--jobs", 1, "--set", "n_days=10", "--out", name)
        assert cli("run", "calm", "--agent", f"builtin:{name}", *sweep).status == 0
    with open("flat/summary.json") as file:
        assert [run["verdict"] for run in json.load(file)["runs"]] == ["NOT_TESTED"] * 3
    assert cli("compare", "momentum", "flat").status == 0


def test_the_baselines_do_what_their_names_say():
    # Uncorrelated, with daily volatilities of 1% and 4%. The first rises, and the second does not.
    returns = np.column_stack([np.full(40, 0.01), np.tile([0.04, -0.04], 20)])
    seen = {"closes": np.ones(2), "returns": returns}
    weights = {name: policy(seen) for name, policy in rl.BASELINES.items()}
    assert (weights["flat"].tolist(), weights["equal-weight"].tolist()) == ([0, 0], [0.5, 0.5])
    assert weights["momentum"][0] > 0 > weights["momentum"][1]
    assert weights["min-variance"].sum() == pytest.approx(1)
    assert 0.8 < weights["min-variance"][0] < 16 / 17
    assert np.sqrt(252 * np.mean((returns @ weights["vol-target"]) ** 2)) == pytest.approx(0.1)
