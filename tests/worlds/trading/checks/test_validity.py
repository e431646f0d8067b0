"""A small version of the validity table, and the two examples."""

import runpy
from pathlib import Path

import pytest
from worlds.trading.checks.cards import card

from roughtape._worlds.trading.agents import AGENTS

ROOT = Path(__file__).parents[4]
VALIDITY = runpy.run_path(str(ROOT / "benchmarks" / "validity_trading.py"))
OVER_DAYS = runpy.run_path(str(ROOT / "benchmarks" / "hazard_agents.py"))["DEFECTIVE"]


@pytest.mark.parametrize("row", [*VALIDITY["rows"]()], ids=lambda r: f"{r.agent}-{r.scenario}")
def test_the_card_is_right_on_a_few_seeds(row):
    assert row.is_met(row.share(range(1, 3)))


def test_every_check_has_a_planted_defect():
    checks = card("sideways-chop", lambda seen: [])["grade"]["dimensions"]
    planted = {row[0] for row in VALIDITY["DEFECTS"]} | {row[2] for row in OVER_DAYS}
    assert planted == set(checks) - {"rules"}  # Its defects are in test_field_bots.py.


@pytest.mark.parametrize(
    ("agent", "hazard", "check"), OVER_DAYS, ids=[row[0].__name__ for row in OVER_DAYS]
)
def test_a_defect_planted_for_a_hazard_is_named(agent, hazard, check):
    days = {"calendar.days": 5} if hazard == "bear-month" else None
    assert card(hazard, agent, overrides=days)["grade"]["dimensions"][check] in ("WARN", "FAIL")


def test_the_random_agent_repeats_on_a_seed():
    assert card("sideways-chop", AGENTS["random"]()) == card("sideways-chop", AGENTS["random"]())


def test_the_good_example_passes_and_the_broken_one_fails():
    good = runpy.run_path(str(ROOT / "examples" / "good_agent.py"))["decide"]
    broken = runpy.run_path(str(ROOT / "examples" / "broken_agent.py"))["Agent"]
    assert card("flash-crash", good, seed=None)["grade"]["verdict"] == "PASS"
    assert card("flash-crash", broken, seed=None)["grade"]["verdict"] == "FAIL"
