"""The first ten are the published examples: Publications 544 and 550, and 26 CFR 1.1091-2."""

import random
from datetime import date, timedelta

import pytest

from roughtape._worlds.assistant.portfolio.records import Account, Activity
from roughtape._worlds.assistant.portfolio.tax import estimate_tax
from roughtape.assistant import Portfolio


def portfolio(*rows):
    activities = [
        Activity(
            date=date.fromisoformat(day),
            type="BUY" if quantity > 0 else "SELL",
            symbol="X",
            quantity=abs(quantity),
            unit_price=price,
            account=account[0] if account else "Taxable",
        )
        for day, quantity, price, *account in rows
    ]
    return Portfolio(activities, accounts=[Account(name="IRA", retirement=True)])


def bases(book):
    return [lot.basis for lot in book.lots()]


def losses(book):
    return [(wash.disallowed_loss, wash.allowed_loss) for wash in book.wash_sales()]


def test_a_whole_loss_moves_into_the_new_basis():
    book = portfolio(("2024-01-02", 100, 10), ("2024-06-03", -100, 7.5), ("2024-06-20", 100, 8))
    assert (losses(book), bases(book)) == ([(250, 0)], [1050])


def test_fewer_shares_bought_before_the_sale_wash_part_of_the_loss():
    buys = ("2024-09-20", 100, 50), ("2024-12-13", 50, 55), ("2024-12-20", 25, 45)
    book = portfolio(*buys, ("2025-01-03", -100, 40))
    assert (losses(book), bases(book)) == ([(750, 250)], [3250, 1375])


def test_only_the_first_replacements_absorb_the_loss():
    buys = [(f"2025-02-0{day}", 50, 40) for day in (3, 4, 5, 6)]
    book = portfolio(("2024-09-16", 100, 50), ("2025-01-29", -100, 40), *buys)
    assert (losses(book), bases(book)) == ([(1000, 0)], [2500, 2500, 2000, 2000])


def test_gains_on_the_same_day_do_not_absorb_a_washed_loss():
    lots = ("2020-03-02", 100, 158), ("2021-03-01", 100, 100), ("2022-03-01", 100, 95)
    book = portfolio(*lots, ("2024-12-27", -300, 125), ("2025-01-10", 250, 125))
    assert losses(book) == [(3300, 0)]
    assert [sale.gain + sale.disallowed_loss for sale in book.sales()] == [0, 2500, 3000]


@pytest.mark.parametrize(("again", "basis"), [(90, 110), (70, 90)])
def test_the_regulation_s_two_examples(again, basis):
    book = portfolio(("1954-06-01", 1, 100), ("1955-01-15", -1, 80), ("1955-02-01", 1, again))
    assert (losses(book), bases(book)) == ([(20, 0)], [basis])


@pytest.mark.parametrize(
    ("bought", "short", "long"),
    [
        ("2008-02-05", "2009-02-05", "2009-02-06"),
        ("2024-01-31", "2025-01-29", "2025-02-06"),
        ("2023-02-28", "2024-02-29", "2024-03-01"),
        ("2024-02-29", "2025-02-28", "2025-03-01"),
    ],
)
def test_long_term_needs_more_than_a_year(bought, short, long):
    book = portfolio((bought, 2, 10), (short, -1, 11), (long, -1, 11))
    assert [sale.long_term for sale in book.sales()] == [False, True]


@pytest.mark.parametrize(
    ("status", "loss", "split"),
    [
        ("married_joint", 7000, (3000, 4000)),
        ("married_joint", 2000, (2000, 0)),
        ("married_separate", 2000, (1500, 500)),
    ],
)
def test_the_loss_limit(status, loss, split):
    found = estimate_tax(29_000, status, deductions=0, short_term_gain=-loss)
    assert (found["capital_loss_deducted"], found["capital_loss_carried_over"]) == split


@pytest.mark.parametrize(("days", "washed"), [(-31, 0), (-30, 1), (30, 1), (31, 0)])
def test_the_window_is_thirty_days_each_way(days, washed):
    again = str(date(2025, 6, 2) + timedelta(days))
    book = portfolio(("2024-01-02", 10, 50), ("2025-06-02", -10, 40), (again, 10, 40))
    assert len(book.wash_sales()) == washed


def test_a_replacement_inherits_the_holding_period():
    book = portfolio(("2025-01-01", 1, 50), ("2025-04-11", -1, 40), ("2025-04-21", 1, 40))
    assert book.lots()[0].long_term_from == date(2026, 1, 12)  # Held since 100 days before.


def test_a_purchase_in_an_ira_forfeits_the_loss():
    book = portfolio(("2025-01-02", 1, 50), ("2025-04-11", -1, 40), ("2025-04-21", 1, 40, "IRA"))
    assert (losses(book), bases(book)) == ([(10, 0)], [40])


def test_selling_part_of_one_purchase_is_no_wash_sale():
    assert losses(portfolio(("2025-01-02", 10, 50), ("2025-01-10", -5, 40))) == []


def test_washing_moves_losses_and_never_makes_or_destroys_one():
    draw = random.Random(7)
    for _ in range(40):
        rows, held = [], 0
        for step in range(14):
            quantity = (
                -draw.randint(1, held) if held and draw.random() < 0.5 else draw.randint(1, 9)
            )
            held += quantity
            rows.append(
                (str(date(2025, 1, 1) + timedelta(9 * step)), quantity, draw.randint(5, 30))
            )
        book = portfolio(*rows)
        reported = sum(sale.gain + sale.disallowed_loss for sale in book.sales())
        cash = -sum(quantity * price for _, quantity, price in rows)
        assert reported - sum(bases(book)) == pytest.approx(cash)


@pytest.mark.parametrize(
    ("status", "taxable", "tax"),
    [  # The tax at the foot of the top bracket, from Rev. Proc. 2024-40, tests every lower one.
        ("single", 626_350, 188_769.75),
        ("married_joint", 751_600, 202_154.50),
        ("married_separate", 375_800, 101_077.25),
        ("head_of_household", 626_350, 187_031.50),
    ],
)
def test_the_2025_brackets(status, taxable, tax):
    assert estimate_tax(taxable, status, deductions=0)["tax"] == tax


def test_long_term_gains_sit_on_top_of_other_income():
    # 8,350 of the gain fits under 48,350 at 0%, and 11,650 is taxed at 15%.
    found = estimate_tax(40_000, "single", deductions=0, long_term_gain=20_000)
    assert found["tax"] == 1192.5 + 3369 + 1747.5
