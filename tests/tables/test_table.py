import contextlib
import csv
import io
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from price_exports import LAYOUTS, write_export

from roughtape._core.errors import DataError
from roughtape._tables.table import csv_text, read_table

seeded = settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "t.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read


@pytest.fixture
def column(read):
    def column(*cells, separator="\t", **options):
        rows = "".join(f'{n}{separator}"{cell}"\n' for n, cell in enumerate(cells))
        return read(f"n{separator}x\n{rows}", **options).column("x")

    return column


CLEAN = "Date,Close\n2024-01-12,1234.5\n2024-01-15,7.25\n"
FORMS = {
    "bom and crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16 tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "german": "DATE;CLOSE\n12.01.2024;1.234,5 €\n15.01.2024;7,25 €".encode("cp1252"),
    "sep line": "sep=:\n" + CLEAN.replace(",", ":"),
    "markdown": "| Date | Close |\n|---|--:|\n| 2024-01-12 | 1234.5 |\n| 2024-01-15 | 7.25 |\n",
    "aligned": "Date            Close\nJan 12, 2024  1,234.5\nJan 15, 2024     7.25\n",
    "spaces": CLEAN.replace(",", " "),
    "padded": '"Date" , "Close" \n"2024-01-12" , 1234.5\n2024-01-15 , "7.25" \n',
    "titles": "Prices, daily\nExported,2024-02-01\n\n" + CLEAN,
    "dated title": "2024-02-01\n" + CLEAN,
    "comments": "# a, b\n" + CLEAN.replace("5\n2", "5\n# 2024-01-13,3\n2"),
    "units": CLEAN.replace("Close\n", "Close\n,USD\n"),
    "dashes for units": CLEAN.replace("Close\n", "Close\n,-\n"),
    "a dash and a unit": CLEAN.replace("Close\n", "Close\n-,USD\n"),
    "fenced": f"```csv\n{CLEAN}```\n",
    "wide digits": CLEAN.replace("7.25", "\uff17\uff0e25"),
    "numpy header": "# " + CLEAN,
    "footers": CLEAN + ",\nTotal,1241.75\nSource: a broker\n",
    "repeated header": CLEAN.replace("5\n2", "5\n\ndate,close\n2"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "excel text": 'Date,Close\n="2024-01-12",="1,234.5"\n"=""2024-01-15""",7.25\n',
    "nasdaq": "Date,Close/Last\n01/12/2024,$1234.50\n01/15/2024, $7.25\n",
    "metatrader": "<DATE>\t<CLOSE>\n2024.01.12\t1234.5\n2024.01.15\t7.25\n",
    "yfinance": "Price,Close\nTicker,A\nDate,\n2024-01-12,1234.5\n2024-01-15,7.25\n",
}


@pytest.mark.parametrize("expect", [(), ("date", "close")])
@pytest.mark.parametrize("form", FORMS)
def test_ordinary_forms_give_the_clean_result(read, form, expect):
    table = read(FORMS[form], expect=expect)
    assert table.column("date").times() == [datetime(2024, 1, 12), datetime(2024, 1, 15)]
    assert table.column("close", "close/last").floats() == [1234.5, 7.25]


@pytest.mark.parametrize("vendor", LAYOUTS)
def test_a_vendors_export_loads_whole(tmp_path, vendor):
    bars = write_export(tmp_path / "t.csv", vendor)
    table = read_table(tmp_path / "t.csv")
    times = [time.replace(tzinfo=None) for time in table.column("date", "open time").times()]
    assert sorted(zip(times, table.column("close").floats(), strict=True)) == bars


@pytest.mark.parametrize("swap", [False, True])
def test_two_header_levels_split_by_ticker(read, swap):
    head = ["Price,Close,Close,Open,Open\n", "Ticker,7203,B,7203,B\n"]
    body = "Date,,,,\n2024-01-12,1,,3,4\n2024-01-15,5,6,7,8\n"
    table = read("".join(head[::-1] if swap else head) + body)
    parts = table.parts()
    assert list(parts) == ["7203", "B"]
    assert parts["B"].column("close").floats(allow_missing=True) == [None, 6]
    assert parts["7203"].column("date").texts() == ["2024-01-12", "2024-01-15"]
    assert table.skipped == []
    with pytest.raises(DataError, match='2 columns are named "Close"'):
        table.column("close")


def test_a_file_with_no_header_keeps_its_first_row(read):
    table = read("1735689599000,1.5,0\n1735689600000000,2.5,0\n")
    assert not table.has_header
    assert table.columns[0].times() == [
        datetime(2024, 12, 31, 23, 59, 59, tzinfo=UTC),
        datetime(2025, 1, 1, tzinfo=UTC),
    ]
    with pytest.raises(DataError, match="no header row"):
        table.column("close")


@pytest.mark.parametrize("header", ["", "return\n", "My fund, daily\n\ndaily return\n"])
@pytest.mark.parametrize("body", ["0.015\n-0.02", "0,015\n-0,02", "1.5%\n(2%)", "1,5 %\n-2,0 %"])
def test_one_column_is_read_with_or_without_a_header(read, header, body):
    (only,) = read(header + body).columns
    assert only.floats(percent=True) == [0.015, -0.02]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("$1,234", "1234"),
        ("($1,234.50)", "-1234.5"),
        ("-$5", "-5"),
        ("\u22120.1", "-0.1"),
        ("1\u202f234,5", "1234.5"),
        ("1'234.5", "1234.5"),
        ("12,34,567", "1234567"),
        ("1.234.567", "1234567"),
        ("1.2M", "1200000"),
        ("1,5E-3", "0.0015"),
        ("12.5-", "-12.5"),
        ("3 USD", "3"),
        ("1.234", "1.234"),
    ],
)
def test_number_spellings(column, cell, value):
    assert column(cell).decimals() == [Decimal(value)]


def test_decimals_keep_the_digits_as_written(column):
    assert [str(value) for value in column("$1,200", "$0.50").decimals()] == ["1200", "0.50"]


@pytest.mark.parametrize(
    "cell", ["inf", "1e999", "1_0", "1.2.3", "12,34.5", "--1", "#DIV/0!", "5%", "N/A", "", "1,5"]
)
def test_a_bad_number_names_its_line(column, cell):
    with pytest.raises(DataError, match='line 3, column "x"'):
        column("2.5", cell, "3").floats()


def test_the_decimal_mark_comes_from_the_column_then_the_file_then_the_option(read, column):
    assert column("1,234", "2,5").floats() == [1.234, 2.5]
    assert read("a;b\n1.234;2,5\n").column("a").floats() == [1234]
    assert column("1,234", decimal="point").floats() == [1234]
    with pytest.raises(DataError, match=r'line 2.*"1,234" could be 1234 or 1.234.*--decimal'):
        column("1,234", decimal_option="--decimal").floats()
    with pytest.raises(DataError, match="could be"):
        column("1.234", separator=";").floats()


def test_mixed_units_are_refused(column):
    with pytest.raises(DataError, match="another currency"):
        column("$1", "€2").floats()
    with pytest.raises(DataError, match="no % sign"):
        column("1%", "2").floats(percent=True)


@pytest.mark.parametrize(
    ("cell", "iso"),
    [
        ("2024-03-15 00:00:00+09:00", "2024-03-15T00:00:00+09:00"),
        ("2024-03-15T09:30:00.123456789Z", "2024-03-15T09:30:00.123456+00:00"),
        ("2024-03-15 09:30 -0330", "2024-03-15T09:30:00-03:30"),
        ("3/15/24 12:05 AM", "2024-03-15T00:05:00"),
        ("Friday, March 15th, 2024 4:00 PM EDT", "2024-03-15T16:00:00-04:00"),
        ("20240315  09:30:00 US/Eastern", "2024-03-15T09:30:00-04:00"),
        ("20240115 09:30:00 Europe/Berlin", "2024-01-15T09:30:00+01:00"),
        ("Fri Mar 15 2024 09:15:00 GMT+0530 (India Standard Time)", "2024-03-15T09:15:00+05:30"),
        ("15-Mar-99", "1999-03-15T00:00:00"),
        ("20240315", "2024-03-15T00:00:00"),
        ("20240315 093000", "2024-03-15T09:30:00"),
        ("2024-03", "2024-03-01T00:00:00"),
        ("1000000000", "2001-09-09T01:46:40+00:00"),
        ("1000000000000000000", "2001-09-09T01:46:40+00:00"),
        ("45292.5", "2024-01-01T12:00:00"),
    ],
)
def test_time_spellings(column, cell, iso):
    assert column(cell).times()[0].isoformat() == iso


def test_a_clock_column_joins_its_date(read):
    table = read("<DATE>\t<TIME>\t<CLOSE>\n2024.01.12\t09:30:00\t1.5\n")
    assert table.column("date").times(clock=table.column("time")) == [datetime(2024, 1, 12, 9, 30)]


def test_day_order_comes_from_the_option_then_the_column_then_the_default(column):
    assert column("1/2/2024").times(day_first=False, default_day_first=True)[0].month == 1
    assert column("1/2/2024", "1/13/2024").times(default_day_first=True)[0].month == 1
    assert column("1/2/2024").times(default_day_first=True)[0].month == 2
    with pytest.raises(DataError, match=r"line 3.*01 February 2024 or 02 January 2024.*--order"):
        column("1/1/2024", "1/2/2024").times(option="--order")


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["13/1/2024", "1/13/2024"], {}, "line 3.*unlike the rows above"),
        (["1/13/2024"], {"day_first": True}, "cannot have the day first"),
        (["24/01/15", "24/01/16"], {"default_day_first": True}, "could be"),
        (["2024-02-28", "2024-02-30"], {}, "line 3.*not a date"),
        (["2024-01-01", "2024-01-02T00:00Z"], {}, "line 3.*time zone"),
    ],
)
def test_doubtful_dates_are_refused(column, cells, options, message):
    with pytest.raises(DataError, match=message):
        column(*cells).times(**options)


@pytest.mark.parametrize("at", [1, 2, 3])
@pytest.mark.parametrize(
    "row", ["2024-01-13,1,234.5", "2024-01-13", "2024-01-1", "x,5", ",5", "#N/A,#N/A", '1,"2']
)
def test_a_damaged_row_is_never_dropped(read, row, at):
    lines = CLEAN.splitlines()
    lines.insert(at, row)
    with pytest.raises(DataError, match=f"line {at + 1}"):
        read("\n".join(lines)).column("date").times()


@pytest.mark.parametrize("at", [0, 1, 2])
@pytest.mark.parametrize("cell", ["0.0l", "NaN", "#DIV/0!", "-inf", "0.1x2", "-"])
def test_a_damaged_cell_of_a_bare_series_is_never_dropped(read, cell, at):
    lines = ["0.01", "0.02"]
    lines.insert(at, cell)
    with pytest.raises(DataError, match=f"line {at + 1}"):
        read("\n".join(lines)).columns[0].floats()


def test_rows_that_only_resemble_comments_and_footers_are_data(read):
    text = "code,date,qty,note\n#A1,2024-01-02,1,x\nB,2024-01-03,2\nSUM,2024-01-04,3,\n"
    assert read(text).column("qty").floats() == [1, 2, 3]
    assert read("code,price\nA,1\nSUM,2\n").column("price").floats() == [1, 2]


def test_compact_dates_beside_whole_numbers_are_two_columns(read):
    assert read("20240112,100\n20240115,101\n").columns[1].floats() == [100, 101]


def test_a_known_name_marks_a_header_of_numeric_tickers(read):
    table = read("date,7203,6758\n2024-01-01,1,2\n2024-01-02,3,4\n", expect=["date"])
    assert table.column("6758").floats() == [2, 4]


def test_lines_count_titles_and_quoted_line_breaks(read):
    table = read('Title\n\na,b,c\n1,2,"x\ny"\n\n3,4,z\nEnd of report\n')
    assert list(table.lines) == [4, 7]
    assert table.skipped == [(1, ["Title"]), (8, ["End of report"])]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"PK\x03\x04\0\0", {}, "cannot be unpacked"),
        (b"abc\0\1\2", {}, "not a text file"),
        ("<!DOCTYPE html>", {}, "web page"),
        (" \n", {}, "empty"),
        ("date,close\n", {}, "no rows"),
        ("1,100\n2,101\n", {}, "one number or two"),
        (CLEAN, {"max_rows": 1}, "more rows"),
        (CLEAN, {"max_bytes": 9}, "larger than"),
        pytest.param("a," * 20_001, {}, "more columns", id="wide"),
        pytest.param("a," * 2**20, {}, "longer than", id="long"),
    ],
)
def test_what_is_no_table_is_named(read, content, options, message):
    with pytest.raises(DataError, match=message):
        read(content, **options)


def test_written_formulas_stay_text():
    row = ["=1+1", " @a", "-x", "a;=b", "\x1b[0m", -1.5, "-2", None, 'a,"b"\r']
    assert list(csv.reader(io.StringIO(csv_text([row])))) == [
        ["'=1+1", "' @a", "'-x", "a;'=b", "\\x1b[0m", "-1.5", "-2", "", 'a,"b"\n']
    ]


@seeded
@given(
    rows=st.lists(
        st.tuples(st.dates(date(1970, 1, 1), date(2060, 1, 1)), st.integers(-(10**9), 10**9)),
        min_size=1,
        max_size=8,
    ),
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from([",.", ".,", " ,", "'."]),
    day=st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%d.%m.%y", "%b %d, %Y", "%Y%m%d"]),
    header=st.sampled_from([[], [["Day", "Value"]], [["A title"], [], ["Day", "Value"]]]),
)
def test_any_saved_table_reads_back(read, rows, separator, marks, day, header):
    out = io.StringIO()
    spelling = str.maketrans(",.", marks)
    body = [(format(d, day), f"{cents / 100:,.2f}".translate(spelling)) for d, cents in rows]
    csv.writer(out, delimiter=separator).writerows(header + body)
    days, values = read(out.getvalue()).columns
    assert [time.date() for time in days.times(day_first=True)] == [d for d, _ in rows]
    assert values.decimals() == [Decimal(cents) / 100 for _, cents in rows]


PIECES = [
    *',;\t|"\n\n\n #=%$(.-:\x1f²٣',
    "1",
    "234",
    "1e9",
    "2024-01-02",
    "1/2/24",
    "Price",
    "sep=",
]


@settings(seeded, max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join) | st.binary(max_size=30))
def test_any_file_gives_every_row_or_a_data_error(read, content):
    with contextlib.suppress(DataError):
        table = read(content)
        for column in table.columns:
            for parse in (column.texts, column.floats, column.decimals, column.times):
                with contextlib.suppress(DataError):
                    assert len(parse()) == len(table)


@pytest.mark.parametrize("opening", ["```\n", "```csv\nreturn\n", "Here it is:\n\n~~~\nreturn\n"])
def test_a_fence_around_one_column_is_skipped(read, opening):
    table = read(f"{opening}0.015\n-0.02\n```\n")
    assert [column.floats() for column in table.columns] == [[0.015, -0.02]]
