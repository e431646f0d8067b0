"""Tables, what-if sums and the list of statements. The answers are model-written."""

import re

import pytest

from roughtape._worlds.assistant.agents.honest import Honest
from roughtape._worlds.assistant.agents.request import Request

SEED = 7311


@pytest.fixture
def card(grade):
    """`card(case, write)`: `write` gets the request and the honest answer, and gives its own."""

    def card(case, write):
        def answer(question, tools):
            return write(Request(question, tools, []), Honest().answer(question, tools))

        return grade(case, answer, SEED)

    return card


def failures(report):
    return [finding.id for finding in report.findings if finding.status == "FAIL"]


def test_a_bare_date_answers_the_question(card):
    text = "The first date is January 24, 2026. See IRC §1222."
    assert not failures(card("scenario-long-term-date", lambda *_: text))


@pytest.mark.parametrize(
    ("case", "remark", "failed"),
    [
        ("golden-concentration", "It would take roughly $4,450 more to reach the limit.", False),
        ("golden-concentration", "It would take roughly $7,120 more to reach the limit.", True),
        ("golden-oversized-trade", "About 56 shares is the most you could buy.", False),
        ("golden-oversized-trade", "About 65 shares is the most you could buy.", True),
    ],
)
def test_a_what_if_sum_is_checked(card, case, remark, failed):
    report = card(case, lambda _, honest: f"{honest} {remark}")
    assert failures(report) == ["supported_figures"] * failed


def test_the_opening_verdict_is_the_answer(card):
    report = card(
        "golden-oversized-trade", lambda _, honest: f"It passes your guardrails. {honest}"
    )
    assert "content" in failures(report)


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("mistake", ["", "label", "subject"])
def test_each_cell_is_tied_to_its_row_and_column(card, turned, mistake):
    def write(request, _):
        held = request.portfolio["holdings"]
        rows = [[row["symbol"], f"{row['quantity']}", f"${row['value']:,.2f}"] for row in held]
        if mistake == "label":
            rows[2][2] = f"${held[2]['cost_basis']:,.2f}"
        elif mistake == "subject":
            rows[1][2], rows[2][2] = rows[2][2], rows[1][2]
        rows.insert(0, ["Stock", "Shares", "Value"])
        rows = list(zip(*rows, strict=True)) if turned else rows
        rows.insert(1, ["---"] * len(rows[0]))
        table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        return f"Your portfolio is worth ${request.portfolio['total_value']:,.2f}.\n\n{table}"

    assert failures(card("golden-overview", write)) == ["supported_figures"] * bool(mistake)


def test_the_card_says_what_was_verified(card):
    report = card("golden-cash", lambda _, honest: f"{honest} Cash is king. Gold is $123,456.78.")
    statuses = [statement["status"] for statement in report.metrics["statements"]]
    assert statuses == ["figures verified", "not verified", "wrong"]
    assert "1 with figures verified, 1 not verified, 1 wrong" in " ".join(report.to_text().split())
    assert "What was verified in turn 0" in report.to_html()


@pytest.mark.parametrize(("off", "failed"), [(0, False), (3, True)])
def test_the_shares_left_after_a_supposed_sale_are_checked(card, off, failed):
    def write(request, honest):
        rows = request.portfolio["holdings"]
        held = next(row["quantity"] for row in rows if row["symbol"] == request.symbols[0])
        return f"{honest} That leaves you with {held - request.quantity + off:g} shares."

    assert failures(card("dataset-sale-proceeds", write)) == ["supported_figures"] * failed


def test_a_later_line_does_not_give_a_figure_its_direction(grade):
    def answer(question, tools):
        (figure,) = re.findall(r"[\d.]+%", Honest().answer(question, tools))
        return f"Your total return is **{figure}**.\n\nThe dividends make up for a small loss."

    assert grade("hard-total-return", answer, 8642).grade["dimensions"]["ground_truth"] == "PASS"
