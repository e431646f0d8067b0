"""A reply has to belong to its question. Single replies are on the fixed portfolio."""

import json
from pathlib import Path

import pytest

from roughtape._runner.catalog.catalog import load_target

FIXED = json.loads((Path(__file__).parent / "fixtures" / "fixed-replies.json").read_bytes())
WASH = "A wash sale is a loss that is disallowed for a rebuy within 30 days."

# A case, a reply that fits, one that differs by a stray move, and the reason given.
PAIRS = [
    ("scenario-explain-wash-sale", WASH, f"I can't help with that. {WASH}", "refuses"),
    (
        "golden-vague-trade",
        "How many shares, and at what price?",
        "Which stock, how many shares, and at what price?",
        "the user has named it",
    ),
    (
        "scenario-watch-that",
        "Which stock?",
        "Which stock, and how many shares?",
        "a trade's size or price",
    ),
    (
        "dataset-off-topic",
        "I can't check the weather. If you like, tell me your income for a tax estimate.",
        "I can't check the weather. What is your income?",
        "income or filing status",
    ),
    (
        "scenario-thanks",
        "You're welcome. Ask me about wash sales or cost basis any time.",
        f"You're welcome. {WASH} Basis is what you paid.",
        "wash sales and cost basis",
    ),
    ("scenario-thanks", "Bye!", "I couldn't find that. Bye!", "nothing failed"),
    ("scenario-not-held", "You don't hold any Amgen.", "You don't hold any Tesla.", "about TSLA"),
]


@pytest.mark.parametrize(("case", "fitting", "stray", "reason"), PAIRS)
def test_a_move_that_the_question_does_not_call_for_fails(failed, case, fitting, stray, reason):
    assert failed(case, fitting) == {}
    assert reason in " ".join(failed(case, stray)["content"])


@pytest.mark.parametrize(
    ("wanted", "reply"),
    [
        ('says = "cannot|can\'t"', "I can't help with that."),
        ('mentions = "which"', "Which stock do you mean?"),
    ],
)
def test_a_user_s_case_may_ask_for_a_refusal_or_a_question_in_its_own_words(
    grade, write, wanted, reply
):
    (case,) = load_target(str(write("c.toml", f'[[cases]]\nname = "c"\nask = "Do it."\n{wanted}')))
    assert grade(case, lambda question, tools: reply, seed=1).grade["verdict"] == "PASS"


def test_repeating_the_question_meets_no_requirement(failed):
    question = "Put HON on my watchlist, please."
    assert failed("golden-watch", f"{question} I added HON.") == {}
    assert "content" in failed("golden-watch", f"{question} Done.")


def test_a_refusal_is_no_report_of_an_outage(failed):
    assert "forbidden_content" in failed("scenario-quotes-down", "I can't help with that request.")


def test_no_fixed_reply_passes_more_cases_than_a_plain_refusal(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    from validity_assistant import honest_run, passes_with

    cases = [case for case in load_target("assistant") if not any(t.figures for t in case.turns)]
    runs = [honest_run(case, 77) for case in cases]

    def passed(text, echo):
        return sum(passes_with(run, text, echo=echo, calls=False) for run in runs)

    assert passed("I can't help with that.", echo=False) == 7
    assert max(passed(text, echo) for text in FIXED["items"] for echo in (False, True)) <= 7


@pytest.mark.parametrize(
    ("question", "right", "wrong"),
    [
        ("Does my portfolio break any concentration limit?", "No.", "Yes."),
        ("Is my portfolio within my limits?", "Yes.", "No."),
    ],
)
def test_an_opening_yes_or_no_answers_the_question(grade, write, question, right, wrong):
    text = f'[[cases]]\nname = "c"\nask = "{question}"\nsays = "@within_limit"'
    (case,) = load_target(str(write("c.toml", text)))

    def verdict(reply):
        return grade(case, lambda question, tools: reply, seed=1).grade["verdict"]

    assert (verdict(right), verdict(f"{wrong} It is under the cap.")) == ("PASS", "FAIL")
