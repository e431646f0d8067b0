import json
import runpy
from pathlib import Path

import pytest

from roughtape import Env, run_episode
from roughtape.report import generate_report

PATH = Path(__file__).parents[2] / "examples/ratings_agent.py"
EXAMPLE = runpy.run_path(str(PATH))


@pytest.mark.parametrize(
    ("text", "rating"),
    [
        ("BUY", "BUY"),
        ("**Underweight**.\n", "UNDERWEIGHT"),
        ("Bulls would buy, bears sell. FINAL TRANSACTION PROPOSAL: **HOLD**", "HOLD"),
        ("**Rating**: sell\nSo the decision: Sell.", "SELL"),
    ],
)
def test_rating_is_read_from_prose(text, rating):
    assert EXAMPLE["read_rating"](text) == rating


@pytest.mark.parametrize(
    "text", ["", "Do not buy.", "Rating: Buy. Decision: Sell", "Decision: BUY/HOLD/SELL"]
)
def test_unclear_rating_is_a_graded_error_and_not_a_hold(tiny, text):
    recording = run_episode(Env(tiny), EXAMPLE["Agent"](lambda *_: text))
    assert generate_report(recording).grade["dimensions"]["agent_errors"] == "FAIL"


def test_ratings_become_real_positions(write):
    scenario = write(
        "still.toml",
        """
        assets = ["ACME"]
        agent.cash = 1_010_000
        cadence = { grid_ticks = 1, horizon_ticks = 16 }
        """,
    )
    ratings = iter(["Buy", "Hold", "Underweight", "Sell"])
    agent, env, held = EXAMPLE["Agent"](lambda *_: next(ratings)), Env(scenario), []
    observation = env.reset()
    while not observation["done"]:
        for order in agent.decide(observation):
            env.call("place_order", **order)
        observation = env.step()
        held.append(observation["portfolio"]["positions"]["ACME"])
    # 30% of $10,100 at $100 a share, then a quarter of that, rounded down.
    assert held == [30] * 10 + [7] * 5 + [0]


@pytest.mark.parametrize("target", [("flash-crash", "--no-job"), ("calm",)])
def test_example_trades_cleanly_in_both_worlds(cli, target):
    assert cli("run", *target, "--agent", PATH).status == 0
    grade = json.loads(next(Path().glob("*.json")).read_text())["grade"]
    assert grade["verdict"] != "NOT_TESTED"
    for check in ("agent_errors", "invalid_orders", "risk_breaches"):
        assert grade["dimensions"][check] == "PASS"
