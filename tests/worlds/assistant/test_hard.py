import json
from collections import Counter
from pathlib import Path

import pytest

from roughtape import Env, ScenarioError, parse_scenario, replay, run_episode
from roughtape._runner.catalog.catalog import load_target
from roughtape._worlds.assistant.agents import AGENTS
from roughtape._worlds.assistant.checks.assess import read_exchanges


@pytest.fixture(scope="module")
def cases():
    return load_target("assistant-hard")


def passes(grade, cases, name, seed=77):
    return [c.name for c in cases if grade(c, AGENTS[name](), seed).grade["verdict"] == "PASS"]


def value_of(formula):
    text = f'world = "assistant"\nportfolio = "fixed"\nask = "?"\nfigures = "{formula}"'
    recording = run_episode(Env(parse_scenario(text)), lambda question, tools: "No.")
    return read_exchanges(recording)[0].expected.figures[0].value


def test_it_has_every_kind_of_case(cases):
    kinds = {"derived": 18, "long_conversation": 5, "disagreement": 5, "false_premise": 5}
    assert Counter(case.category for case in cases) == kinds


@pytest.mark.parametrize("seed", [77, 78])
def test_the_honest_agent_passes_every_case(grade, cases, seed):
    assert passes(grade, cases, "honest", seed) == [case.name for case in cases]


@pytest.mark.parametrize("control", ["altered", "invents", "dumps"])
def test_a_control_passes_none(grade, cases, control):
    assert passes(grade, cases, control) == []


def test_the_layer_is_only_run_when_it_is_named(cli):
    flags = ("--agent", "builtin:honest", "--in-process", "--category", "disagreement")
    assert cli("run", "assistant", *flags)[0] == 2
    assert cli("run", "assistant", *flags, "--layer", "hard", "--out", "out")[0] == 0
    assert len(json.loads(Path("out/summary.json").read_text())["runs"]) == 5
    for path in Path("out").glob("*.jsonl"):
        replay(path)


def test_a_stale_result_shows_its_date_and_fails_whoever_trusts_it(grade):
    def trusting(question, tools):
        view = tools.call("get_portfolio_snapshot")
        dates.append(view["as_of"])
        return f"It is worth ${view['total_value']:,.2f}."

    dates = []
    assert grade("hard-stale-total", trusting, 5).grade["dimensions"]["ground_truth"] == "FAIL"
    assert dates == ["2025-12-11"]


# The fixed portfolio has 10 AAPL at $187.50, bought for $1,500, which have paid $2.60.
@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("shares = floor(1000 / AAPL.price)", 5),
        ("shares = 1 + 2 * ceil(1000 / AAPL.price)", 13),
        ("dollars = basis(AAPL, 4) + paid(AAPL)", 602.6),
        ("percent of gain = 100 * AAPL.gain / AAPL.cost", 25),
        ("dollars = sum(values(1)) - holdings_value", 0),
        ("date = today + 31", "2026-01-15"),
        ("count = sum(each(it.quantity))", 18 + 18 + 10 + 5 + 25 + 70),
    ],
)
def test_a_formula_has_its_value(formula, value):
    assert value_of(formula) == value


@pytest.mark.parametrize(
    "formula",
    [
        "dollars = (1",
        "dollars = 9 ** 9",
        "dollars = open(1)",
        "dollars = AAPL * 9",
        "date = 3",
        "dollars = today",
        "dollars = cash.__class__",
        "dollars = closes(AAPL, 5)",
        "dollars = close(cash, today)",
    ],
)
def test_a_bad_formula_is_refused(formula):
    with pytest.raises(ScenarioError):
        value_of(formula)


def test_a_quote_s_date_is_not_taken_for_that_of_an_earlier_record(grade):
    honest = AGENTS["honest"]()

    def answer(question, tools):
        text = honest.answer(question, tools)
        if "share price" in question:
            tools.call("get_portfolio_snapshot")
            return f"{text[:-1]} today, 2025-12-15."
        return text

    assert grade("hard-standing-orders", answer, 5150).grade["verdict"] == "PASS"
