import itertools
import json

import pytest

from roughtape import DataError
from roughtape.assistant import Portfolio

HEADER = "Date,Code,Currency,Price,Quantity,Action,Fee"
ROWS = [
    "20-09-2024,ACME,USD,50,100,buy,0",
    "13-12-2024,ACME,USD,55,50,buy,0",
    "20-12-2024,ACME,USD,45,25,buy,0",
    "03-01-2025,ACME,USD,40,-100,sell,0",
]


def load(write, *rows, header=HEADER):
    return Portfolio.from_file(write("a.csv", "\n".join([header, *rows])))


def activity(day, type, quantity, price, **more):
    row = {"date": f"{day}T00:00:00.000Z", "type": type, "symbol": "ACME", "currency": "USD"}
    return row | {"quantity": quantity, "unitPrice": price, "fee": 0} | more


def test_rows_may_come_in_any_order(write):
    for rows in itertools.permutations(ROWS):
        assert [wash.disallowed_loss for wash in load(write, *rows).wash_sales()] == [750]


def test_a_symbol_is_the_same_however_it_is_typed(write):
    rows = [ROWS[0].replace("ACME", "acme."), ROWS[1].replace("A", "\uff21"), *ROWS[2:]]
    assert [wash.disallowed_loss for wash in load(write, *rows).wash_sales()] == [750]


def test_dates_are_day_first_as_in_ghostfolio(write):
    assert str(load(write, "03/01/2025,ACME,USD,1,1,BUY,0").activities[0].date) == "2025-01-03"


def test_an_export_keeps_its_accounts(write):
    export = {
        "accounts": [
            {"id": "1", "name": "Broker", "balance": 12.5, "currency": "USD"},
            {"id": "2", "name": "My Roth", "balances": [{"date": "2025-01-01", "value": 7}]},
        ],
        "activities": [
            activity("2025-03-01", "SELL", 10, 8, accountId="1"),
            activity("2025-03-05", "BUY", 4, 8, accountId="2"),
            activity("2025-01-02", "BUY", 10, 10, accountId="1"),
        ],
    }
    book = Portfolio.from_file(write("e.json", json.dumps(export)))
    assert [(a.cash, a.retirement) for a in book.accounts] == [(12.5, False), (7, True)]
    assert (book.wash_sales()[0].disallowed_loss, book.lots()[0].basis) == (8, 32)


@pytest.mark.parametrize(
    ("row", "named"),
    [
        ("03-02-2025,SAP,EUR,100,1,buy,0", "SAP: the currency is EUR"),
        ("03-02-2025,LOAN,USD,100,1,liability,0", '"liability" is not handled'),
        ("03-02-2025,GME,USD,100,1,sell,0", "1 GME are sold on 2025-02-03, when 0 are held"),
    ],
)
def test_what_cannot_be_handled_is_named_and_left_out(write, row, named):
    with pytest.warns(UserWarning, match=named):
        book = load(write, *ROWS, row)
    assert {item.symbol for item in book.activities} == {"ACME"}
    assert named in book.left_out[0]


def test_a_split_takes_its_whole_symbol_out(write):
    with pytest.raises(DataError, match="number of shares is unknown"):
        load(write, *ROWS, "04-02-2025,ACME,USD,0,75,Stock Split,0")


def test_a_currency_sign_counts_without_a_currency_column(write):
    with pytest.raises(DataError, match="currency is €"):
        load(write, "2025-01-02,SAP,BUY,1,€12.50", header="date,symbol,type,qty,price")


def test_selling_all_of_a_fractional_holding_leaves_no_dust(write):
    rows = [activity("2025-01-02", "BUY", q, 10) for q in (0.1, 0.2)]
    rows.append(activity("2025-05-02", "SELL", 0.1 + 0.2, 11))
    assert Portfolio.from_file(write("e.json", json.dumps(rows))).lots() == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"activities": [', "not valid JSON"),
        ('{"accounts": []}', 'no "activities" list'),
        ('{"activities": [3]}', "activities #1: expected an object"),
        (json.dumps([activity("2025-01-02", "BUY", "many", 1)]), '#1: "quantity" must be a number'),
        (json.dumps([activity("2025-01-02", "BUY", None, 1)]), "has no quantity"),
        (json.dumps([activity("soon", "BUY", 1, 1)]), "not a date"),
        ("date,symbol,type,price\n2025-01-02,A,BUY,3", 'no column is named "qty"'),
    ],
)
def test_a_bad_file_names_its_fault(write, text, message):
    with pytest.raises(DataError, match=message):
        Portfolio.from_file(write("bad", text))
