import json
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

RETURNS = np.random.default_rng(1).normal(0.001, 0.012, 80).round(6)
GROWTH = np.cumprod([1, *(1 + RETURNS)])
DAYS = [day.date() for day in pd.bdate_range("2024-01-02", periods=81)]


def table(header, *columns, separator=",", flip=False):
    rows = [separator.join(map(str, row)) for row in zip(*columns, strict=False)]
    return "\n".join([header, *(rows[::-1] if flip else rows)]).strip() + "\n"


@pytest.fixture
def score(cli, write):
    return lambda text, *flags: cli("score", write("series.csv", text), *flags)


PERCENT = [f"{100 * value:.4f}" for value in RETURNS]
SAME_SERIES = {
    "bare returns": (table("", RETURNS),),
    "bare equity": (table("", 45_000 * GROWTH),),
    "bare growth of 1": (table("", GROWTH),),
    "bare percent": (table("", PERCENT),),
    "percent signs": (table("", [f"{cell}%" for cell in PERCENT]),),
    "percent in the header": (table("Date,Return (%)", DAYS, PERCENT),),
    "basis points": (table("ret_bps", RETURNS * 1e4),),
    "no header, newest first": (table("", DAYS, 100 * GROWTH, flip=True),),
    "equity, newest first": (table("Date,Portfolio Value", DAYS, 1e5 * GROWTH, flip=True),),
    "no dates, newest first": (table("nav", GROWTH, flip=True), "--order", "newest-first"),
    "pandas changes": (table(",close,pct_change", range(81), GROWTH, ["", *RETURNS]),),
    "pandas index": (table(",0", range(80), RETURNS),),
    "steps counted down": (table("step,equity", range(81), GROWTH, flip=True),),
    "log returns": (table("date,log_return", DAYS, np.log1p(RETURNS)),),
    "running total": (
        table("cum_return", GROWTH - 1),
        "--as",
        "cumulative-returns",
        "--unit",
        "fraction",
    ),
    "a benchmark beside it": (table("date,benchmark_return,return", DAYS, -RETURNS, RETURNS),),
    "prices": (
        table("Date,Open,Close,Adj Close,Volume", DAYS, *[GROWTH + 1] * 2, GROWTH, [9] * 81),
    ),
    "epochs": (table("", [int(pd.Timestamp(day).timestamp()) for day in DAYS], GROWTH, flip=True),),
    "chosen by name": (table("a,b", -RETURNS, RETURNS), "--column", "B"),
    "chosen by number": (table("", -RETURNS, RETURNS), "--column", "2"),
    "German": (
        table(
            "Datum;Rendite",
            [f"{day:%d.%m.%Y}" for day in DAYS],
            [f"{cell} %".replace(".", ",") for cell in PERCENT],
            separator=";",
        ),
    ),
}


@pytest.mark.parametrize("case", SAME_SERIES)
def test_each_spelling_gives_the_same_series(score, case):
    result = score(*SAME_SERIES[case], "--json")
    assert result.status == 0, result.err
    found = json.loads(result.out)
    assert (found["pooled_observations"], found["periods_per_year"]) == (80, 252)
    assert found["raw_mean_return"] == pytest.approx(RETURNS.mean())
    assert found["sharpe"] == pytest.approx(RETURNS.mean() / RETURNS.std(ddof=1))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (table("a,b", RETURNS, RETURNS), "--column"),
        (table("Strategy,SPY Return", RETURNS, RETURNS), '"Strategy" and "SPY Return"'),
        (table("Equity,Deposit", GROWTH, [0, 500] * 41), '"Deposit" would count as profit'),
        (table("", [0.5, -0.3, 0.8, 0.1]), "--unit"),
        (table("return", 1 + RETURNS), "--unit"),
        (table("", 1 + RETURNS), "--as"),
        (table("", GROWTH - 1), "--as"),
        (table("date,PnL", DAYS, 1e5 * RETURNS), "profits in money"),
        (table("date,cumulative return", DAYS, GROWTH), "--as"),
        (table("date,r", [f"0{n}/01/2024" for n in range(1, 9)], RETURNS), "--day-first"),
        (table("date,r", [DAYS[0], *DAYS], RETURNS), "on line 2 too"),
        (table("date,r", DAYS, [0.1, "NaN", 0.2, 0.1]), "line 3"),
        (table("date,r", DAYS, [0.1, 0.2, "oops", 0.1]), "line 4"),
        (table("equity", [0, 5, 7, 9]), "starting capital"),
    ],
)
def test_doubt_names_the_line_or_the_option(score, text, words):
    result = score(text)
    assert (result.status, result.out) == (2, "")
    assert words in result.err


@pytest.mark.parametrize(
    ("times", "periods"),
    [
        (pd.date_range("2015-01-31", periods=80, freq="ME").date, 12),
        ([date(2020, 1, 3) + timedelta(weeks=n) for n in range(80)], 52),
        ([f"{day} {hour}:00" for day in DAYS for hour in range(10, 18)], 8 * 252),
    ],
)
def test_the_dates_give_the_periods_in_a_year(score, times, periods):
    text = table("time,return", times, RETURNS)
    assert json.loads(score(text, "--json").out)["periods_per_year"] == periods
    assert json.loads(score(text, "--json", "--periods-per-year", 7).out)["periods_per_year"] == 7


def test_a_flat_account_gets_a_reason_and_no_number(score):
    result = score(table("equity", [1000] * 40))
    assert "deflation_error: returns must not be constant" in result.out
    assert "Deflated Sharpe" not in result.out


def test_ruin_ends_the_series(score):
    found = json.loads(score(table("equity", [100, 110, 90, 50, 0, 0, 20]), "--json").out)
    assert (found["pooled_observations"], found["max_drawdown"]) == (4, 1)


def test_the_text_gives_the_verdict_and_the_reading(score):
    text = table("mine,other,third", RETURNS + 0.01, RETURNS, -RETURNS)
    assert score(text, "--column", "mine").out.startswith("Rank-eligible")
    out = score(text, "--column", "other", "--candidates").out
    assert out.startswith("Not rank-eligible")
    assert "best of 53 tries" in out
    assert 'Column "other" is read as returns, in fractions' in out
    assert "--trials must be" in score(text, "--column", "mine", "--trials", -1).err


def test_columns_that_were_passed_over_are_named(score):
    text = table("Equity,Deposit,Trades", GROWTH, [0] * 81, [3, 5, 4] * 27)
    assert 'Not read: "Deposit" and "Trades"' in score(text).out
    assert score(table("Equity,Deposit", GROWTH, [0, 500] * 41), "--as", "equity").status == 0
