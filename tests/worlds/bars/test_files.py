import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from price_exports import LAYOUTS, write_export

from roughtape import DataError, InvalidArgument, load_scenario, rl

pytestmark = pytest.mark.filterwarnings("ignore:.*in one bar")


def played(data, *, seed=0, **options):
    """The symbols, and each bar's date and closes."""
    env = rl.BarsEnv(data=data, **options)
    seen, info = env.reset(seed=seed)
    bars, over = [(info["date"], seen["closes"].round(6).tolist())], False
    while not over:
        seen, _, _, over, info = env.step(np.zeros(len(env.symbols)))
        bars.append((info["date"], seen["closes"].round(6).tolist()))
    return env.symbols, bars


FILES = Path(__file__).parents[2] / "field_files"
WALK = np.random.default_rng(2).lognormal(0, [0.01, 0.02, 0.3], (60, 3))
WIDE = pd.DataFrame(
    {"Date": pd.bdate_range("2024-01-02", periods=60), "AAA": 50 * WALK[:, 0].cumprod()}
)


@pytest.mark.parametrize(
    ("name", "symbol", "count", "first"),
    [
        ("crsp", "14593", 44, ("2024-01-02", [100])),
        ("hour_am_pm", "AAA/USDT", 40, ("2020-09-13T12:00:00", [100])),
        ("tradingview_before_1970", "bars_tradingview_before_1970", 40, ("1960-01-01", [100])),
    ],
)
def test_reported_files(name, symbol, count, first):
    symbols, bars = played(FILES / f"bars_{name}.csv")
    assert (list(symbols), len(bars), bars[0]) == ([symbol], count, first)


@pytest.mark.parametrize("unit", [1, 1000])
def test_unix_times_may_cross_1970(write, unit):
    rows = [f"{day * 86400 * unit},5" for day in (-4000, -400, -1, 0, 1, 400, 4000)]
    bars = played(write("a.csv", "\n".join(["time,close", *rows])))[1]
    assert [day for day, _ in bars[2:6]] == ["1969-12-31", "1970-01-01", "1970-01-02", "1971-02-05"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("KEY", 14593),
        ("VOL", 9.5 * WALK[:, 1].cumprod()),
        ("MKTCAP", 1.5e9 * WALK[:, 0].cumprod()),
        ("Umsatz", 80.5 * WALK[:, 2]),
        ("CSHOC", (15e6 * WALK[:, 1].cumprod()).round()),
        ("SMA_20", WIDE["AAA"].rolling(20).mean()),
    ],
    ids=range(6),
)
def test_what_is_no_price_is_traded_only_by_name(write, name, values):
    path = write("a.csv", WIDE.assign(**{name: values}).to_csv(index=False))
    with pytest.raises(DataError, match=rf'"{name}" may be no asset.*symbols='):
        played(path)
    assert list(played(path, symbols=["AAA"])[0]) == ["AAA"]


@pytest.mark.parametrize(("ratio", "warned"), [(1, False), (1.5, True), (0.1, True)])
def test_a_card_says_that_its_prices_may_hold_a_split(cli, write, ratio, warned):
    closes = WIDE["AAA"] / np.where(WIDE.index < 30, 1, ratio)
    path = write("a.csv", WIDE.assign(AAA=closes).to_csv(index=False))
    out = cli("run", "calm", "--agent", "builtin:equal-weight", "--set", f"data={path}").out
    assert ("If that is a split" in " ".join(out.split())) == warned and "Sharpe" in out


def test_bids_and_asks_are_not_two_assets(write):
    with pytest.raises(DataError, match="may be no asset"):
        played(write("a.csv", "date,bid_price,ask_price\n2024-03-13,1,2\n2024-03-14,1,2"))


# Each tells of 20 on 13 March 2024, and 25 on the 14th. All are model-written.
ONE_SYMBOL = {
    "yahoo": "Date,Open,High,Low,Close,Adj Close,Volume\n2024-03-12,null,null,null,null,null,null\n"
    "2024-03-13,40,41,39,40,20,900\n2024-03-14,25,26,24,25,25,800",
    "nasdaq": "Date,Close/Last,Volume,Open,High,Low\n03/14/2024,$25.00,9,$21,$26,$20\n"
    "03/13/2024,$20.00,8,$19,$21,$18",
    "investing": '"Date","Price","Open","High","Low","Vol.","Change %"\n'
    '"03/14/2024","25.00","21","26","20","1.2M","25.00%"\n'
    '"03/13/2024","20.00","19","21","18","900K","1.00%"',
    "yfinance history": "Date,Open,High,Low,Close,Volume,Dividends,Stock Splits\n"
    "2024-03-13 00:00:00-04:00,19,21,18,20,5,0.0,0.0\n"
    "2024-03-14 00:00:00-04:00,21,26,20,25,5,0.0,0.0",
    "alpha vantage": "timestamp,open,close,adjusted_close\n2024-03-14,1,25,25\n2024-03-13,1,40,20",
    "alpha vantage, by pandas": "date,1. open,4. close\n2024-03-14,1,25\n2024-03-13,1,20",
    "tiingo": "date,close,adjClose\n2024-03-13T00:00:00.000Z,40,20\n2024-03-14T00:00:00.000Z,25,25",
    "polygon": "v,o,c,h,l,t\n5,19,20,21,18,1710288000000\n5,21,25,26,20,1710374400000",
    "tradingview": "time,open,high,low,close\n1710288000,19,21,18,20\n1710374400,21,26,20,25",
    "google sheets": "Date,Close\n3/13/2024 16:00:00,20\n3/14/2024 16:00:00,25",
    "german excel": "Datum;Eröffnung;Schlusskurs\n13.03.2024;19,00;20,00\n14.03.2024;21,00;25,00",
    "excel serials": "Date\tClose\n45364\t20\n45365\t25",
    "pandas with its index": ",Date,Close\n0,2024-03-13,20\n1,2024-03-14,25",
    "pandas with a date index": ",open,close\n2024-03-13,19,20\n2024-03-14,21,25",
    "fred": "observation_date,X\n2024-03-12,.\n2024-03-13,20\n2024-03-14,25\n2024-03-15,",
    "stooq bulk": "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<CLOSE>\nX,D,20240313,000000,19,20\n"
    "X,D,20240314,000000,21,25",
    "binance": "1710288000000000,19,21,18,20,5,1710374399999999,9,3,2,1,0\n"
    "1710374400000000,21,26,20,25,5,1710460799999999,9,3,2,1,0",
    "metatrader 4": "2024.03.13,00:00,19,21,18,20,5\n2024.03.14,00:00,21,26,20,25,5",
    "metatrader 5": "<DATE>\t<OPEN>\t<CLOSE>\n2024.03.13\t19\t20\n2024.03.14\t21\t25",
    "crypto data download": "https://example.com\nunix,date,symbol,close,Volume X\n"
    "1710374400000,2024-03-14 00:00:00,X,25,1\n1710288000000,2024-03-13 00:00:00,X,20,1",
    "coingecko": "snapped_at,price,market_cap\n2024-03-13 00:00:00 UTC,20,9\n"
    "2024-03-14 00:00:00 UTC,25,9",
    "coinmarketcap": "timeOpen;timeClose;name;open;close;timestamp\n"
    "2024-03-14T00:00:00.000Z;2024-03-14T23:59:59.999Z;X;21;25;2024-03-14T23:59:59.999Z\n"
    "2024-03-13T00:00:00.000Z;2024-03-13T23:59:59.999Z;X;19;20;2024-03-13T23:59:59.999Z",
    "nse": "Date ,series ,OPEN ,PREV. CLOSE ,ltp ,close \n14-Mar-2024,EQ,21,20,24,25\n"
    "13-Mar-2024,EQ,19,18,21,20",
    "yahoo's page": "Date\tOpen\tClose Close price adjusted for splits.\tAdj Close Adjusted close "
    "price adjusted for splits and dividend and/or capital gain distributions.\tVolume\n"
    "Mar 14, 2024\t21\t25\t25\t1,000\nMar 14, 2024\t0.24 Dividend\nMar 13, 2024\t19\t40\t20\t900",
    "two bare columns": "2024-03-13,20\n2024-03-14,25",
    "a repeated row": "Date,Close\n2024-03-13,20\n2024-03-13,20\n2024-03-14,25",
    "an empty adjusted column": "Date,Close,Adj Close\n2024-03-13,20,\n2024-03-14,25,",
}


@pytest.mark.parametrize("text", ONE_SYMBOL.values(), ids=ONE_SYMBOL)
def test_a_file_of_one_symbol_loads(write, text):
    expected = [("2024-03-13", [100]), ("2024-03-14", [125])]
    assert played(write("X.csv", text)) == (("X",), expected)


# AA goes from 20 to 25, and C from 10 to 9.
SEVERAL = {
    "long": "date,symbol,close\n2024-03-13,AA,20\n"
    "2024-03-13,C,10\n2024-03-14,C,9\n2024-03-14,AA,25",
    "long, no header": "AA,2024-03-13,20\nAA,2024-03-14,25\nC,2024-03-13,10\nC,2024-03-14,9",
    "wide": "Date,AA,C\n2024-03-12,19,\n2024-03-13,20,10\n2024-03-14,25,9",
    "wide, with remarks": "Date,AA,C,Remarks,Spare\n2024-03-13,20,10,ok,\n2024-03-14,25,9,,",
    "yfinance": "Price,Close,Close,Open,Open\nTicker,AA,C,AA,C\nDate,,,,\n"
    "2024-03-13,20,10,1,1\n2024-03-14,25,9,1,1",
    "yfinance by ticker": "Ticker,AA,AA,C,C\nPrice,Open,Close,Open,Close\nDate,,,,\n"
    "2024-03-13,1,20,1,10\n2024-03-14,1,25,1,9",
    "yfinance, index reset": "Date,Close,Close,Open,Open\n,AA,C,AA,C\n"
    "2024-03-13,20,10,1,1\n2024-03-14,25,9,1,1",
    "yfinance by ticker, index reset": "Date,AA,AA,C,C\n,Open,Close,Open,Close\n"
    "2024-03-13,1,20,1,10\n2024-03-14,1,25,1,9",
    "quantmod": "Index,AA.Close,AA.Adjusted,C.Close,C.Adjusted\n2024-03-13,7,20,7,10\n"
    "2024-03-14,7,25,7,9",
    "flattened": "Date,Adj Close_AA,Adj Close_C,Close_AA,Close_C,Open_AA\n2024-03-13,20,10,7,7,1\n"
    "2024-03-14,25,9,7,7,1",
    "tuples": "\"('Date', '')\",\"('Close', 'AA')\",\"('Close', 'C')\",\"('Low', 'C')\"\n"
    "2024-03-13,20,10,1\n2024-03-14,25,9,1",
}
BOTH = (("AA", "C"), [("2024-03-13", [100, 100]), ("2024-03-14", [125, 90])])


@pytest.mark.filterwarnings("ignore:.*only those are traded")
@pytest.mark.parametrize("text", SEVERAL.values(), ids=SEVERAL)
def test_a_file_of_several_symbols_loads(write, text):
    assert played(write("prices.csv", text), n_symbols=9) == BOTH


def test_tickers_that_are_also_the_names_of_fields_stay_tickers(write):
    path = write("p.csv", ",T,LOW,C\n2024-03-13,20,10,5\n2024-03-14,25,9,5")
    assert played(path)[0] == ("T", "LOW", "C")


def test_what_pandas_writes_loads(tmp_path):
    days = pd.to_datetime(["2024-03-13", "2024-03-14"]).rename("Date")
    columns = pd.MultiIndex.from_product([["Close", "Low"], ["AA", "C"]], names=["Price", "Ticker"])
    frame = pd.DataFrame([[20, 10, 1, 1], [25, 9, 1, 1]], days, columns)
    for shape in (frame, frame["Close"], frame.stack(), frame.swaplevel(axis=1)):
        shape.to_csv(tmp_path / "frame.csv")
        assert played(tmp_path / "frame.csv") == BOTH


def test_several_files_load_as_a_list_a_folder_a_pattern_or_a_dict(write):
    a = write("p/AA.csv", "Date,Close\n2024-03-13 00:00:00-04:00,20\n2024-03-14 00:00:00-04:00,25")
    c = write("p/C.CSV", "Date;Close\n14.03.2024;9\n13.03.2024;10")
    for data in ([a, str(c)], "p", "p/*", {"AA": a, "C": c}):
        assert played(data) == BOTH
    assert played("p", symbols=["c"])[0] == ("C",)


def test_monthly_files_of_one_symbol_join(write):
    write("p/X-1d-2024-03.csv", "Date,Close\n2024-03-31,20")
    write("p/X-1d-2024-04.csv", "Date,Close\n2024-04-01,25")
    assert played("p") == (("X",), [("2024-03-31", [100]), ("2024-04-01", [125])])


@pytest.mark.parametrize(
    "text",
    [
        "Date,Time,Close\n2024-03-13,09:30,20\n2024-03-13,09:31,25",
        "<DATE>,<TIME>,<CLOSE>\n20240313,093000,20\n20240313,093100,25",
        "Datetime,Close\n2024-03-13 05:30:00-04:00,20\n2024-03-13 05:31:00-04:00,25",
    ],
)
def test_minute_bars_load(write, text):
    expected = [("2024-03-13T09:30:00", [100]), ("2024-03-13T09:31:00", [125])]
    assert played(write("X.csv", text))[1] == expected


def test_ambiguous_dates_name_the_option_that_settles_them(write):
    path = write("X.csv", "Date,Close\n01/02/2024,20\n02/01/2024,25")
    with pytest.raises(DataError, match=r"line 2.*01 February.*02 January.*day_first=True"):
        played(path)
    assert played(path, day_first=True)[1] == [("2024-01-02", [100]), ("2024-02-01", [80])]
    assert played(path, day_first=False)[1] == [("2024-01-02", [100]), ("2024-02-01", [125])]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Date,Close\n2024-03-13,20\n2024-03-14,0", "line 3.*not a price"),
        ("Date,Close\n2024-03-13,20\n2024-03-14,abc", "line 3.*not a number"),
        ("Date,Close\n2024-03-13,20\n2024-03-13,21", "line 3.*second close"),
        ("Date,Close\n2024-03-13,20", "needs two bars"),
        ("Date,Open,Volume\n2024-03-13,20,1\n2024-03-14,25,1", 'no column is named "Close"'),
        ("DATE,OPEN,HIGH,LOW\n2024-03-13,2,3,1\n2024-03-14,2,3,1", 'no column is named "Close"'),
        ("Päivä,Avaus,Ylin,Alin,Päätös\n2024-03-13,20,22,19,21\n2024-03-14,21,23,20,20", '"Close"'),
        ("Date,AA,AA\n2024-03-13,20,1\n2024-03-14,25,1", '2 columns are named "AA"'),
        ("Date,Close\n0001-01-01T00:00+14:00,2\n0001-01-01T01:00+14:00,3", "outside the calendar"),
        ("Close\n20\n25", "no column holds dates"),
        ("2024-03-13,1,2,3\n2024-03-14,1,2,3", "no header row"),
        ("Date,Symbol,Close\n2024-03-13,A,20\n2024-03-14,,25", "line 3.*symbol is missing"),
    ],
)
def test_a_bad_file_is_refused_with_the_place_and_cause(write, text, words):
    with pytest.raises(DataError, match=f"X.csv.*{words}"):
        played(write("X.csv", text))


def test_a_missing_file_is_refused(write):
    with pytest.raises(DataError, match=r"nope\.csv: cannot be read"):
        played("nope.csv")


def days(write, name, closes):
    rows = [f"{np.datetime64('2024-01-01') + day},{close}" for day, close in enumerate(closes)]
    return write(name, "\n".join(["Date,Close", *rows]))


def test_a_short_history_is_not_dropped_in_silence(write):
    files = [days(write, "A.csv", range(1, 11)), days(write, "B.csv", range(1, 6))]
    with pytest.warns(UserWarning, match="5 of 10 bars.*B has 5"):
        assert len(played(files)[1]) == 5


@pytest.mark.parametrize("later", [[500.0] * 20, [1e-3] * 3])
def test_changing_later_bars_changes_no_earlier_step(write, later):
    closes = (50 + np.random.default_rng(0).random(40)).tolist()

    def steps(closes):
        env = rl.BarsEnv(data=days(write, "X.csv", closes), window=8)
        seen = [(env.observation_space, *env.reset(seed=1))]
        with np.printoptions(precision=17):
            return list(map(repr, seen + [env.step([-0.01]) for _ in range(20)]))

    before, after = steps(closes), steps(closes[:20] + later)
    assert before[:20] == after[:20]
    assert before[20] != after[20]


def test_the_seed_picks_a_stretch_and_a_holdout_is_kept_from_training(write):
    path = days(write, "X.csv", range(1, 12))

    def spans(scenario):
        runs = [played(path, seed=s, scenario=scenario, n_days=2, holdout=0.3) for s in range(40)]
        return {(int(bars[0][0][-2:]), int(bars[-1][0][-2:])) for _, bars in runs}

    assert spans("calm") == {(day, day + 2) for day in range(1, 7)}
    assert spans("calm-eval") == {(8, 10), (9, 11)}
    with pytest.raises(InvalidArgument, match="n_days is 11, but the prices have 10 steps"):
        played(path, n_days=11)


def test_start_and_end_are_both_included(write):
    _, bars = played(days(write, "X.csv", range(1, 12)), start="2024-01-02", end="2024-01-03")
    assert bars == [("2024-01-02", [100]), ("2024-01-03", [150])]


@pytest.mark.parametrize("vendor", LAYOUTS)
def test_a_vendors_export_is_played_whole_and_oldest_first(tmp_path, vendor):
    times, closes = zip(*write_export(tmp_path / "X.csv", vendor), strict=True)
    dates, seen = zip(*played(tmp_path / "X.csv")[1], strict=True)
    assert list(pd.to_datetime(list(dates))) == list(times)
    assert np.ravel(seen) == pytest.approx(100 * np.array(closes) / closes[0])


def test_a_likely_split_is_pointed_out(write):
    with pytest.warns(UserWarning, match="X goes from 402 to 101 in one bar.*split"):
        played(days(write, "X.csv", [400, 402, 101, 102]))


def test_daily_closes_are_not_matched_with_the_midnight_before_them(write):
    daily = write("D.csv", "Date,Close\n2024-03-13,20\n2024-03-14,25")
    hours = write("H.csv", "Date,Close\n2024-03-13 00:00,5\n2024-03-13 12:00,6\n2024-03-14 00:00,7")
    with pytest.raises(DataError, match="D has daily bars, and H has shorter ones"):
        played([daily, hours])


@pytest.mark.parametrize(("flags", "stretches"), [((), 1), (("--set", "n_days=3"), 3)])
def test_more_seeds_on_the_same_bars_are_no_more_evidence(cli, write, flags, stretches):
    path = days(write, "X.csv", [100 + day % 3 for day in range(11)])
    sweep = ("run", "calm", "--set", f"data={path}", *flags, "--seeds", "1..12", "--jobs", 1)
    for agent in ("equal-weight", "vol-target"):
        ran = cli(*sweep, "--agent", f"builtin:{agent}", "--out", agent)
        assert "each separate stretch of the price file once" in ran.out
    found = json.loads(Path("equal-weight/summary.json").read_bytes())
    # Wilson's lower bound, when all of n pass, is n / (n + 1.96^2).
    assert found["pass_rate_interval"][0] <= stretches / (stretches + 3.84) + 0.001
    compared = json.loads(cli("compare", "equal-weight", "vol-target", "--json").out)
    assert (compared["unit_count"], compared["pairs"][0]["clear"]) == (stretches, False)
    period = json.loads(next(Path("vol-target").glob("*-seed1.json")).read_bytes())["metrics"]
    days_traded = np.datetime64(period["period"]["end"]) - np.datetime64(period["period"]["start"])
    assert days_traded.astype(int) == period["bars"]


def test_evaluating_on_the_training_bars_is_pointed_out(write):
    with pytest.warns(UserWarning, match="no holdout"):
        rl.BarsEnv("calm-eval", data=days(write, "X.csv", [20, 21, 22]))
    with pytest.warns(UserWarning, match="no holdout"):
        load_scenario("calm-eval", overrides={"data": "X.csv"})


@pytest.mark.parametrize("field", ["", "Close_"])
def test_a_very_wide_file_is_refused_or_picked_from(write, field):
    head = ",".join(f"{field}S{index}" for index in range(600))
    path = write("X.csv", f"Date,{head}\n2024-03-13{',20' * 600}\n2024-03-14{',25' * 600}")
    with pytest.raises(DataError, match="600 symbols, and the limit is 500"):
        played(path)
    assert played(path, symbols=["S599"])[1][-1] == ("2024-03-14", [125])
