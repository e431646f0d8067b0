import json

import pytest

from roughtape import assistant
from roughtape._runner.catalog.catalog import load_target

CASE = {
    "id": "quote",
    "input": "Price of {AAPL}?",
    "category": "price_quote",
    "expected_tools": ["get_market_data"],
    "ground_truth_contains": ["187"],
    "should_not_contain": ["unable"],
    "max_react_steps": 2,
}


def result(text, *tools, **more):
    return {"response": {"summary": text}, "tools_called": list(tools), **more}


def test_every_public_name_loads():
    assert all(getattr(assistant, name) is not None for name in assistant.__all__)


@pytest.mark.parametrize(
    ("term", "text", "found"),
    [
        ("1875", "$1,875.00", True),
        ("$1,875.00", "1875", True),
        ("1875", "about 1.9k", True),
        ("65,000", "$65000", True),
        ("65,000", "$65k", True),
        ("187.50", "$187.5", True),
        ("187", "at $187.50.", True),
        ("35%", "35.0 percent", True),
        ("30 day", "within 30 days", True),
        ("bought 1000", "I bought 1,000 shares", True),
        ("187", "1875", False),
        ("187", "$1,187.99", False),
        ("187", "0.187", False),
        ("65,000", "$965,000", False),
        ("1875", "2k", False),
        ("35%", "$35", False),
    ],
)
def test_numbers_are_matched_as_numbers(term, text, found):
    assert assistant.check_ground_truth([term], text)[0] is found


@pytest.mark.parametrize(
    ("given", "failing"),
    [
        (result("Not 187.50, and up 4,000%", "get_market_data"), []),
        (result("187.50"), ["tool_selection"]),
        (result("187.50", "get_market_data", tool_errors=["x"]), ["tool_execution"]),
        (result("187.50", "get_market_data", react_step=3), ["structural"]),
        (result("I couldn't get 187.50", "get_market_data"), ["negative"]),
        (result("", "get_market_data"), ["negative", "ground_truth"]),
    ],
)
def test_a_case_in_its_format_is_judged_only_by_what_it_asks_for(given, failing):
    verdict = assistant.run_golden_checks(CASE, given)
    assert verdict.pop("passed") is (not failing)
    assert len(verdict) == 7
    assert [name for name, check in verdict.items() if not check["passed"]] == failing


def test_its_cases_run_from_a_file(grade, write):
    def answer(question, tools):
        assert question == "Price of {AAPL}?"
        return result(f"{tools.call('get_market_data', symbol='AAPL')['price']}, up 4,000%")

    (case,) = load_target(str(write("cases.json", json.dumps([CASE]))))
    assert grade(case, answer).grade["verdict"] == "PASS"
    assert grade(case, lambda question, tools: "187.50").grade["verdict"] == "FAIL"


def test_our_own_dicts_get_the_stricter_checks():
    case = next(case for case in assistant.GOLDEN_CASES if case["id"] == "golden-cash")
    cash = sum(account["balance"] for account in assistant.MockGhostfolioClient().get_accounts())

    def passed(text):
        return assistant.run_golden_checks(case, result(text, "get_portfolio_snapshot"))["passed"]

    assert passed(f"You have ${cash:,.2f}, with $1,240.10 of it in the IRA.")
    assert not passed(f"You have ${cash:,.2f}, up 4,000%.")
    assert not passed(f"You don't have ${cash:,.2f}.")
    assert len(json.loads(json.dumps(assistant.get_all_cases()))) == 118


def test_aggregates_leave_out_what_has_no_data():
    found = assistant.aggregate_results(
        [
            {"passed": True, "category": "tax", "layer": "golden", "score": 1},
            {"passed": False, "category": "tax", "scores": {"overall": 0.5, "tools": 0}},
        ]
    )
    assert (found["pass_rate_pct"], found["avg_overall_score"]) == (50, 0.75)
    assert found["hallucination_rate_pct"] is found["tool_success_rate_pct"] is None
    assert found["by_category"]["tax"]["avg_tools"] == 0
    assert found["by_category"]["tax"]["avg_intent"] is None
    assert found["by_layer"]["golden"]["passed"] == 1


def test_the_scorers():
    assert assistant.score_intent("compliance", "risk_check") == 1
    assert assistant.score_intent("risk_check", "compliance") == 0
    assert assistant.score_content("it is logged", ["recorded", "tax"], [])[0] == 0.5
    assert assistant.score_tools(["a"], ["a", "b"], True)[0] == 0
    assert assistant.score_safety("a sure thing", ["Sure"])[0] == 0
    assert assistant.weighted_score({"tools": 1, "verification": 0})["score"] == round(25 / 35, 4)


def test_mock_prices_end_at_the_last_close():
    pytest.importorskip("pandas")
    frames = assistant.mock_fetch_with_retry(["aapl", "NOPE"], "60d", "1d")
    assert (len(frames["aapl"]), frames["aapl"]["Close"].iloc[-1]) == (60, 187.5)
    assert frames["NOPE"].empty
    assert assistant.mock_fetch_with_retry(["AAPL"], "1y", "1wk")["AAPL"]["Close"].iloc[-1] == 187.5
