"""Brokers' exports, all model-written, and what a file of activities can leave in doubt."""

import json
import warnings
from pathlib import Path

import pytest

from roughtape import DataError, InvalidArgument
from roughtape.assistant import Portfolio

FILES = Path(__file__).parents[2] / "field_files"
PLAIN = "date,symbol,type,quantity,price"

# Each buys 10 AAA at 900 with a fee of 1, gets a dividend of 4 and a split of 10 for 1, and then
# sells 20 at 100.
EXPORTS = {
    "schwab": """\
"Transactions  for account XXXX-1234 as of 08/01/2024 10:00:00 ET"
"Date","Action","Symbol","Description","Quantity","Price","Fees & Comm","Amount",
"07/01/2024","Sell","AAA","AAA INC","20","$100.00","","$2,000.00",
"06/11/2024 as of 06/10/2024","Stock Split","AAA","AAA INC","90","$95.00","","",
"04/02/2024","Qualified Dividend","AAA","AAA INC","","","","$4.00",
"04/02/2024","NRA Tax Adj","AAA","AAA INC","","","","-$0.60",
"03/04/2024","Buy","AAA","AAA INC","10","$900.00","$1.00","-$9,001.00",
"03/01/2024","MoneyLink Transfer","","Tfr BANK","","","","$10,000.00",
Transactions Total,"","","","","","","$3,002.40"
""",
    "trading 212": """\
Action,Time,Ticker,No. of shares,Price / share,Currency (Price / share),Exchange rate,Total,\
Currency (Total),Finra fee,Currency (Finra fee)
Deposit,2024-03-01 09:00:00,,,,,,9000.00,EUR,,
Limit buy,2024-03-04 15:00:00.120,AAA,10.0000,900.00,USD,1.08,8334.26,EUR,1.00,USD
Dividend (Tax exempted),2024-04-02 12:00:00,AAA,10.0000,0.40,USD,Not available,3.70,EUR,,
Stock split open,2024-06-10 07:00:01,AAA,100.0000,90.00,USD,1.08,8333.33,EUR,,
Stock split close,2024-06-10 07:00:00,AAA,10.0000,900.00,USD,1.08,8333.33,EUR,,
Market sell,2024-07-01 15:00:00,AAA,20.0000,100.00,USD,1.08,1851.85,EUR,,
Market buy,2024-07-02 09:00:00,BBB,3.0000,512.00,GBX,85.1,18.05,EUR,,
""",
    "revolut": """\
Date,Ticker,Type,Quantity,Price per share,Total Amount,Currency,FX Rate
2024-03-01T09:00:00.1Z,,CASH TOP-UP,,,"$10,000",USD,1.08
2024-03-04T15:00:00.512Z,AAA,BUY - MARKET,10,$900.10,"$9,001",USD,1.08
2024-04-02T08:00:00.123456Z,AAA,DIVIDEND,,,USD 4,USD,1.08
2024-05-06T09:00:00Z,AAA,TRANSFER FROM REVOLUT TRADING LTD TO REVOLUT SECURITIES,10,,$0,USD,1.08
2024-06-10T08:00:00Z,AAA,STOCK SPLIT,90,,$0,USD,1.08
2024-07-01T15:00:00Z,AAA,SELL - LIMIT,20,USD 100,USD 2000,USD,1.08
2024-07-02T09:00:00Z,BBB,BUY - MARKET,"0,5",€26.00,€13,EUR,1
""",
    "ibkr statement": """\
Statement,Header,Field Name,Field Value
Statement,Data,Period,"January 1, 2024 - December 31, 2024"
Trades,Header,DataDiscriminator,Asset Category,Currency,Symbol,Date/Time,Quantity,T. Price,\
Proceeds,Comm/Fee,Code
Trades,Data,Order,Stocks,USD,AAA,"2024-03-04, 10:14:59",10,900,-9000,-1,O
Trades,Data,Trade,Stocks,USD,AAA,"2024-03-04, 10:14:59",10,900,-9000,-1,O
Trades,Data,Order,Stocks,USD,AAA,"2024-07-01, 11:00:00",-20,100,2000,0,C
Trades,Data,ClosedLot,Stocks,USD,AAA,2024-03-04,20,90.01,,,ST
Trades,SubTotal,,Stocks,USD,AAA,,-10,,-7000,-1,
Trades,Data,Order,Equity and Index Options,USD,AAA 19JUL24 90 C,"2024-07-01, 11:00:00",1,2,-200,-1,O
Corporate Actions,Header,Asset Category,Currency,Report Date,Date/Time,Description,Quantity,Value
Corporate Actions,Data,Stocks,USD,2024-06-10,"2024-06-07, 20:25:00",\
"AAA(US0000000001) Split 10 for 1 (AAA, AAA INC, US0000000001)",90,0
Dividends,Header,Currency,Date,Description,Amount
Dividends,Data,USD,2024-04-02,AAA(US0000000001) Cash Dividend USD 0.40 per Share,4
Dividends,Data,Total,,,4
""",
}
EXPORTS["schwab json"] = json.dumps(
    {
        "BrokerageTransactions": [
            dict(
                zip(
                    ["Date", "Action", "Symbol", "Quantity", "Price", "Fees & Comm", "Amount"],
                    row.split("|"),
                    strict=True,
                )
            )
            for row in (
                "03/04/2024|Buy|AAA|10|$900.00|$1.00|-$9,001.00",
                "04/02/2024|Cash Dividend|AAA||||$4.00",
                "06/10/2024|Stock Split|AAA|90|$95.00||",
                "07/01/2024|Sell|AAA|20|$100.00||$2,000.00",
            )
        ]
    }
)


def read(path, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        book = Portfolio.from_file(path, **options)
    return book, " ".join(str(warning.message) for warning in caught)


def held(book):
    return [(lot.symbol, lot.quantity, lot.basis) for lot in book.lots()]


@pytest.mark.parametrize("name", EXPORTS)
def test_each_broker_s_export_gives_the_same_portfolio(write, name):
    book, said = read(write("export", EXPORTS[name]))
    assert held(book) == [("AAA", 80, 7200.8)]
    assert [(str(sale.bought), sale.gain) for sale in book.sales()] == [("2024-03-04", 199.8)]
    assert [a.amount for a in book.activities if a.type == "DIVIDEND"] == [4]
    assert "split" not in said


@pytest.mark.parametrize(
    ("name", "lot", "count"),
    [
        ("gf_ibkr_semicolon_in_quotes.csv", ("AAA", 5, 102.5), 1),
        ("gf_schwab_as_of.csv", ("AAA", 10, 200), 2),
        ("gf_schwab_total_row.csv", ("AAA", 10, 200), 1),
        ("gf_trading212_names.csv", ("AAA", 1.5, 30), 1),
        ("gf_draft.json", ("MSFT", 10, 4000), 1),
    ],
)
def test_reported_files(name, lot, count):
    book, _ = read(FILES / name)
    assert (held(book), len(book.activities)) == ([lot], count)


def test_a_reinvested_dividend_is_income_and_a_lot(write):
    rows = "01/02/2024,Reinvest Dividend,AAA,,,,$50\n01/02/2024,Reinvest Shares,AAA,0.5,$100,,-$50"
    book, said = read(
        write("a.csv", f"Date,Action,Symbol,Quantity,Price,Fees & Comm,Amount\n{rows}")
    )
    assert [(a.type, a.amount, a.date.month) for a in book.activities] == [
        ("BUY", 50, 1),
        ("DIVIDEND", 50, 1),
    ]
    assert not said


def test_schwab_s_reverse_split_is_read(write):
    rows = [
        "Date,Action,Symbol,Quantity,Price,Fees & Comm,Amount",
        "03/01/2024,Buy,AAA,100,$2,,-$200",
        "05/02/2024,Reverse Split,AAA,10,,,",
        "05/02/2024,Reverse Split,000111222,-100,,,",
    ]
    assert held(read(write("a.csv", "\n".join(rows)))[0]) == [("AAA", 10, 200)]


def test_a_trade_that_is_listed_at_two_levels_counts_once(write):
    rows = [
        f"2024-01-02,{s},buy,1,2,{level}"
        for s, level in (("A", "ORDER"), ("A", "EXECUTION"), ("B", "EXECUTION"))
    ]
    book, _ = read(write("a.csv", "\n".join([f"{PLAIN},LevelOfDetail", *rows])))
    assert held(book) == [("A", 1, 2), ("B", 1, 2)]


def test_drafts_and_the_future_are_left_out_and_named(write):
    export = json.loads((FILES / "gf_draft.json").read_text().replace("2031", "2131"))
    real, draft = export["activities"]
    export["activities"] += [
        draft | {"date": real["date"]},
        real | {"isDraft": True},
        real | {"tags": [{"id": "x", "name": "DRAFT"}]},
        real | {"date": "2131-01-01"},
    ]
    book, said = read(write("e.json", json.dumps(export)))
    assert (held(book), book.accounts[0].cash) == ([("MSFT", 10, 4000)], 100)
    for words in ("4 activities of MSFT: a draft", "dated in the future", "1 future balance"):
        assert words in said


@pytest.mark.parametrize(
    ("column", "cell", "named"),
    [
        ("status", "Cancelled", 'the status is "Cancelled"'),
        ("AssetClass", "OPT", "is not shares"),
        ("amount", "-200", "an option or a bond"),
        ("Settlement currency", "GBP", "the currency is GBP"),
    ],
)
def test_what_is_no_trade_of_shares_in_dollars_is_left_out(write, column, cell, named):
    text = f"{PLAIN},{column}\n2024-01-02,AAA,buy,1,2,\n2024-01-02,BBB,buy,1,2,{cell}"
    book, said = read(write("a.csv", text))
    assert held(book) == [("AAA", 1, 2)] and named in said


def test_day_and_month_are_asked_for_where_the_sales_depend_on_them(cli, write):
    path = FILES / "gf_us_dates.csv"
    assert "--month-first" in cli("ghostfolio", "--portfolio", path).err
    assert [wash.disallowed_loss for wash in read(path, day_first=False)[0].wash_sales()] == [110]
    assert read(path, day_first=True)[0].wash_sales() == []
    assert "03 January 2025 or 01 March" in read(write("a.csv", f"{PLAIN}\n3/1/2025,A,buy,1,1"))[1]


def test_a_split_is_suspected_and_can_be_stated(cli):
    path = FILES / "gf_split_unseen.json"
    assert "--split AAA:DATE:RATIO" in read(path)[1]
    assert not read(path, splits=[("AAA", "2024-06-10", 1)])[1]
    book, said = read(path, splits=[("aaa", "2024-06-10", "10:1")])
    assert (book.sales()[0].gain, book.wash_sales(), said) == (80, [], "")
    assert held(book) == [("AAA", 92, 8280), ("AAA", 5, 505)]
    flags = ("--agent", "builtin:honest", "--category", "portfolio", "--portfolio", path)
    assert "--split" in cli("run", "assistant", *flags).err
    assert "--split" not in cli("run", "assistant", *flags, "--split", "AAA:2024-06-10:10").err


@pytest.mark.parametrize(("ratio", "sold", "price"), [("3:2", 15, 20), ("1-for-3", 10 / 3, 90)])
def test_a_file_can_state_a_split(write, ratio, sold, price):
    rows = (
        f"2024-01-02,A,buy,10,30,\n2024-02-01,A,split,,,{ratio}\n2024-02-01,A,sell,{sold},{price},"
    )
    book, said = read(write("a.csv", f"{PLAIN},ratio\n{rows}"))
    assert (held(book), book.sales()[0].gain, said) == ([], 0, "")


@pytest.mark.parametrize(
    "split", [("B", "2024-06-10", 2), ("AAA", "June", 2), ("AAA", "2024-06-10", 0), "AAA"]
)
def test_a_bad_split_is_refused(split):
    with pytest.raises(InvalidArgument):
        read(FILES / "gf_split_unseen.json", splits=[split])


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Datum,Product,Aantal,Koers,Valuta\n01-02-2024,A,1,2,EUR", "in EUR. Only US dollars"),
        ("TradeDate,ISIN,Quantity,TradePrice,Buy/Sell\n20240102,US1,1,2,BUY", "by ISIN"),
        ("date,symbol,type,qty,Price (€)\n2024-01-02,A,buy,1,2", "no activity in US dollars"),
        ("Symbol,Description,Quantity,Price\nA,A INC,1,2", "as the date and type"),
    ],
)
def test_a_refusal_gives_its_true_reason(write, text, reason):
    with pytest.raises(DataError, match=reason):
        read(write("a.csv", text))
