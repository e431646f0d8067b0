import gzip
import io
import random
import zipfile
from datetime import datetime
from decimal import Decimal

import pytest

from roughtape import DataError, load_scenario
from roughtape._tables.table import read_table
from roughtape.assistant import Portfolio

PRICES = b"Date,Close\n2024-01-02,185.64\n2024-01-03,184.25\n"
ROWS = [["Date", "Close"], [datetime(2024, 1, 2), 185.64], [datetime(2024, 1, 3), 184.25]]


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def workbook(*sheets, formats=None, merged=()):
    book, data = pytest.importorskip("openpyxl").Workbook(), io.BytesIO()
    book.create_sheet("Unused")
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"Data {number}")
        for row in rows:
            sheet.append(row)
        for cell, style in (formats or {}).items():
            sheet[cell].number_format = style
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(data)
    return data.getvalue()


@pytest.fixture
def save(tmp_path):
    def save(name, data):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save


WRAPPED = {
    "AAPL.csv.gz": lambda: gzip.compress(PRICES),
    "AAPL.zip": lambda: zipped({"a/AAPL.csv": PRICES, "__MACOSX/a/._AAPL.csv": b"\0"}),
    "AAPL.xlsx": lambda: workbook(
        [["Notes"], ["From my broker"]], [["Prices, in dollars"], [], *ROWS]
    ),
}


@pytest.mark.parametrize("name", WRAPPED)
def test_a_wrapped_price_file_gives_the_plain_file_s_market(save, name, tmp_path):
    path = save(name, WRAPPED[name]())
    for data in (path, tmp_path):
        prices = load_scenario("calm", overrides={"data": str(data)}).as_dict()["prices"]
        assert prices["symbols"] == ["AAPL"]
        assert prices["times"] == ["2024-01-02", "2024-01-03"]
        assert prices["closes"] == [[185.64], [184.25]]


def test_a_folder_s_archive_and_lock_file_are_passed_over(save, tmp_path):
    save("AAPL.csv", PRICES), save("MSFT.xlsx", workbook(ROWS)), save("~$MSFT.xlsx", b"\0")
    save("download.zip", zipped({"AAPL.csv": PRICES, "notes.txt": b"x"}))
    prices = load_scenario("calm", overrides={"data": str(tmp_path)}).as_dict()["prices"]
    assert prices["symbols"] == ["AAPL", "MSFT"]


def test_cells_are_read_as_the_sheet_shows_them(save):
    rows = [["return", "price"], [0.015, 0.1 + 0.2], [-0.07, 1e-7], [0, 1234]]
    path = save("t.xlsx", workbook(rows, formats={"A2": "0.0%", "A3": "0%"}))
    table = read_table(path)
    assert table.column("return").texts() == ["1.5%", "-7%", "0"]
    assert table.column("price").decimals() == [Decimal("0.3"), Decimal("1e-7"), 1234]


def test_a_merged_name_is_repeated_but_not_a_title_or_an_amount(save):
    rows = [
        ["Prices"],
        ["Price", "Close", None, "Volume", None],
        ["Ticker", "AAPL", "MSFT", "AAPL", "MSFT"],
        ["Date"],
        [datetime(2024, 1, 2), 185.5, 370.5, 900, 800],
        [datetime(2024, 1, 3), 184.5, 371.5, None, 700],
    ]
    path = save("t.xlsx", workbook(rows, merged=["A1:E1", "B2:C2", "D2:E2", "D5:D6"]))
    parts = read_table(path, expect=["date", "close", "volume"]).parts()
    assert parts["MSFT"].column("close").floats() == [370.5, 371.5]
    assert parts["AAPL"].column("volume").floats(allow_missing=True) == [900, None]


def test_an_error_names_the_sheet_s_row_and_a_formula_is_never_zero(save):
    table = read_table(
        save("t.xlsx", workbook([[], *ROWS, [datetime(2024, 1, 4), "=B4"], ROWS[1]]))
    )
    with pytest.raises(DataError, match=r"line 5.*missing value"):
        table.column("close").floats()


def test_activities_and_quotes_may_be_workbooks(save, cli):
    header = ["Date", "Symbol", "Type", "Quantity", "Price"]
    path = save("a.xlsx", workbook([header, [datetime(2024, 1, 2), "AAPL", "BUY", 10, 185.5]]))
    (activity,) = Portfolio.from_file(path).activities
    assert (str(activity.date), activity.quantity, activity.unit_price) == ("2024-01-02", 10, 185.5)
    rows = [["market_id", "venue", "yes_ask"], ["A", "kalshi", 0.4], ["B", "kalshi", 0.45]]
    plain = save("q.csv", "\n".join(",".join(map(str, row)) for row in rows).encode())
    results = [
        cli("price", path, "--relation", "event_sum", "--json")
        for path in (plain, save("q.xlsx", workbook(rows)))
    ]
    assert results[0].status == 0 and results[0] == results[1]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: workbook(ROWS, ROWS), '"Data 0" and "Data 1" all hold data'),
        (lambda: workbook(), "empty"),
        (lambda: workbook([["x" * 30_000]] * 40), "larger than the limit"),
        (lambda: zipped({"a.csv": PRICES, "b.csv": PRICES}), "holds 2 files"),
        (lambda: zipped({"mimetype": b"", "content.xml": b""}), "OpenDocument"),
        (lambda: zipped({"a.csv": bytes(2 << 20)}), "larger than the limit"),
        (lambda: gzip.compress(bytes(2 << 20)), "larger than the limit"),
        (lambda: gzip.compress(PRICES)[:-9], "cannot be unpacked"),
        (lambda: gzip.compress(gzip.compress(PRICES)), "not a text file"),
    ],
)
def test_what_cannot_be_read_is_named(save, make, message):
    with pytest.raises(DataError, match=message):
        read_table(save("t", make()), max_bytes=1 << 20)


@pytest.mark.parametrize("name", WRAPPED)
def test_damage_is_refused_and_never_misread(save, name):
    rng, whole = random.Random(5), WRAPPED[name]()
    for _ in range(150):
        data = bytearray(whole)
        data[rng.randrange(4, len(data))] ^= 1 << rng.randrange(8)
        try:
            table = read_table(save(name, data))
        except DataError:
            continue
        assert table.column("close").floats() == [185.64, 184.25]
