"""A file that can be misread gives the right figures, a refusal, or a verdict that says so."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

FILES = Path(__file__).parents[1] / "field_files"
RNG = np.random.default_rng(5)
DAYS = pd.bdate_range("2023-01-02", periods=250)
MONTHS = pd.date_range("2004-01-01", periods=240, freq="MS")
MARKET = RNG.normal(0.004, 0.01, 250).round(5)
LOSER = RNG.normal(-0.001, 0.005, 250).round(5)
MONTHLY = RNG.normal(0.01, 0.04, 240).round(4)
PAID = np.where(np.arange(250) % 5 == 0, 100.0, 0.0)


def curve(returns, start=1000):
    return (start * np.cumprod(1 + returns)).round(2)


def funded():
    levels = [100.0]
    for gain, paid in zip(LOSER[1:], PAID[1:], strict=True):
        levels.append(levels[-1] * (1 + gain) + paid)
    return np.round(levels, 4)


def sharpe(returns, periods=252):
    return pytest.approx(returns.mean() / returns.std(ddof=1) * periods**0.5, abs=0.01)


@pytest.fixture
def score(cli, write):
    def run(columns, *flags):
        path = write("series.csv", pd.DataFrame(columns).to_csv(index=False))
        result = cli("score", path, *flags, "--json")
        return json.loads(result.out) | {"err": result.err} if result.out else result.err

    return run


@pytest.mark.parametrize(
    ("name", "flags", "key", "value"),
    [
        ("monthly_excel", (), "sharpe_annualized", 0.72),
        ("monthly_iso", (), "sharpe_annualized", 0.72),
        ("every_day", (), "sharpe_annualized", 3.10),
        ("finrl_windows", (), "pooled_observations", 69),
        ("total_rows", (), "max_drawdown", 2 / 64),
        ("market_beside_strategy", ("--column", "equity"), "max_drawdown", 0.43),
        ("invested_column", ("--deposits", "invested"), "rank_eligible", False),
    ],
)
def test_reported_files(cli, name, flags, key, value):
    path = FILES / f"score_{name}.csv"
    assert json.loads(cli("score", path, *flags, "--json").out)[key] == pytest.approx(
        value, abs=0.011 if key == "max_drawdown" else 0.005
    )
    assert not flags or flags[0] in cli("score", path).err


@pytest.mark.parametrize(
    "columns",
    [
        {"return": MARKET, "equity": curve(LOSER)},
        {"returns": MARKET, "strategy": LOSER},
        {"return": MARKET, "momentum": LOSER},
        {"returns": MARKET, "vol_target_return": LOSER},
        {"close": curve(MARKET), "returns": MARKET, "sma_cross": LOSER},
        {"gross_return": MARKET, "costs": 0.005},
        {"equity": curve(MARKET, 100), "cash": curve(LOSER, 5000) - curve(MARKET, 100)},
        {"return": MARKET, "pnl": 1000 * LOSER},
        {"return": MARKET, "cum_strategy": curve(LOSER, 100) - 100},
        {"return": MARKET, "net_return": MARKET - 0.005},
        {"ret": MARKET, "Kapital": curve(LOSER)},
        {"market_return": MARKET, "nav": curve(LOSER)},
        {"BTC change": MARKET, "balance": curve(LOSER)},
        {"close": curve(MARKET), "return": MARKET, "signal": np.sign(LOSER)},
        {"close": curve(MARKET), "capital": curve(LOSER)},
        {
            "price": curve(MARKET),
            "cash": 500,
            "holdings": curve(LOSER),
            "total": curve(LOSER) + 500,
        },
        {"equity": curve(MARKET), "equity_after_fees": curve(MARKET - 0.005)},
        {"equity": curve(MARKET), "cash": 5000 - curve(MARKET) * 1.5, "total": curve(LOSER)},
        {"value": curve(MARKET), "my_bot": curve(LOSER)},
    ],
    ids=",".join,
)
def test_a_column_that_another_gainsays_is_not_chosen(score, columns):
    assert "--column" in score({"date": DAYS} | columns)


@pytest.mark.parametrize(
    "columns",
    [
        {"return": LOSER, "equity": curve(LOSER), "cum_return": curve(LOSER) / 1000 - 1},
        {"market_return": MARKET, "strategy_return": LOSER, "rolling_vol": abs(MARKET)},
        {"return": LOSER, "log_return": np.log1p(LOSER), "spy_return": MARKET},
        {"equity": curve(LOSER), "close": curve(MARKET), "position": np.sign(MARKET)},
        {"equity": curve(LOSER), "pnl": np.diff(curve(LOSER), prepend=1000), "peak_equity": 1010},
        {
            "equity": curve(LOSER),
            "invested": (part := curve(MARKET, 100)),
            "cash": curve(LOSER) - part,
        },
        {"strategy_return": LOSER, "close": curve(MARKET), "volume": 1e6 * (1 + MARKET)},
        {"equity": curve(LOSER), "total_deposits": 1000, "buy_and_hold_value": curve(MARKET)},
    ],
    ids=",".join,
)
def test_columns_that_agree_or_stand_aside_raise_no_doubt(score, columns):
    found = score({"date": DAYS} | columns)
    assert found["sharpe_annualized"] == sharpe(LOSER[250 - found["pooled_observations"] :])


@pytest.mark.parametrize(
    "columns",
    [
        {"deposit": PAID},
        {"cost basis": PAID.cumsum()},
        {"Einzahlung": np.where(PAID, PAID, np.nan)},
        {"x": PAID.cumsum()},
        {"cash": 7 + PAID.cumsum()},
        {"net_flow": PAID, "daily_return": pd.Series(funded()).pct_change()},
    ],
    ids=",".join,
)
def test_deposits_are_refused_or_taken_off(score, columns):
    name, columns = next(iter(columns)), {"date": DAYS, "equity": funded()} | columns
    for flags in ((), ("--column", "equity"), ("--column", "equity", "--as", "equity")):
        assert f'--deposits "{name}"' in score(columns, *flags)
    assert score(columns, "--deposits", name)["sharpe_annualized"] == sharpe(LOSER[1:])


def test_deposits_that_no_column_lists_do_not_make_a_series_eligible(score):
    columns = {"date": DAYS, "equity": curve(LOSER + np.where(PAID, 0.05, 0))}
    found = score(columns)
    assert (found["rank_eligible"], found["composite"]) == (False, 0)
    assert "--as equity" in found["ineligible_reasons"][0]
    assert score(columns, "--as", "equity")["rank_eligible"]


@pytest.mark.parametrize(
    "form", ["%b-%y", "%b %y", "%b'%y", "%Y%m", "%m/%Y", "%YM%m", "%Y %B", "%b%Y", "%Y-%m-28"]
)
def test_months_are_read_however_they_are_written(score, form):
    found = score({"Date": MONTHS.strftime(form)[::-1], "nav": curve(MONTHLY)[::-1]})
    assert found["sharpe_annualized"] == sharpe(MONTHLY[1:], 12)


@pytest.mark.parametrize(
    "columns",
    [
        {"Date": MONTHS.strftime("m%m de %Y")},
        {"": MONTHS.strftime("%Y年%m月")},
        {"Date": MONTHS.strftime("%Y.%m")},
        {"Year": MONTHS.year, "Month": MONTHS.month},
        {"when": [*MONTHS.strftime("%Y-%m")[:-1], "2023-13"]},
        {"Date": DAYS.strftime("%b-%d")[:240]},
        {"Date": (MONTHS - pd.DateOffset(years=45)).strftime("%b-%y")},
    ],
    ids=range(7),
)
def test_dates_that_are_not_understood_are_refused(score, columns):
    columns |= {"Return": MONTHLY}
    assert "--periods-per-year and --order" in score(columns)
    found = score(columns, "--periods-per-year", 12, "--order", "oldest-first")
    assert found["sharpe_annualized"] == sharpe(MONTHLY, 12)


def test_with_no_dates_a_series_must_be_eligible_at_any_pace(cli, write, score):
    found = score({"return": MARKET})
    assert not found["rank_eligible"] and "--periods-per-year" in found["ineligible_reasons"][0]
    assert score({"return": MARKET}, "--periods-per-year", 252)["rank_eligible"]
    out = cli("score", write("r.csv", "\n".join(map(str, MARKET)))).out
    assert out.index("Warning: With no dates") < out.index("Deflated Sharpe")


@pytest.mark.parametrize(
    ("times", "periods"),
    [
        (pd.date_range("2023-01-01", periods=250), 365),
        (pd.date_range("2023-01-01 05:00", periods=250, freq="h"), 8760),
        (pd.bdate_range("2023-01-01", periods=250, freq="C", weekmask="Sun Mon Tue Wed Thu"), 252),
        (pd.bdate_range("2023-01-01", periods=250, freq="C", weekmask="Mon Wed Fri"), 157),
        (pd.period_range("1960Q1", periods=250, freq="Q"), 4),
    ],
)
def test_a_year_is_the_file_s_own(score, times, periods):
    for flags in ((), ("--order", "oldest-first")):
        assert score({"time": times, "return": LOSER}, *flags)["periods_per_year"] == periods


@pytest.mark.parametrize(
    "times",
    [
        {"days_ago": range(250)},
        {"day": DAYS[::-1].strftime("%y%m%d")},
        {"dt": DAYS[::-1].strftime("%Y%m%d")},
        {"Tag": range(45250, 45000, -1)},
        {"jour": DAYS[::-1].strftime("%d janv.")},
        {"weekday": DAYS[::-1].strftime("%a")},
    ],
    ids=",".join,
)
def test_a_loser_that_is_listed_newest_first_is_not_eligible(score, times):
    found = score(times | {"equity": curve(-MARKET)[::-1]}, "--periods-per-year", 252)
    assert "--order" in found if isinstance(found, str) else not found["rank_eligible"]


@pytest.mark.parametrize(
    "column",
    [
        {"sip": 5},
        {"paid": 5 * np.arange(250)},
        {"pnl": LOSER},
        {"note": "Deposit"},
        {"units": range(9, 509, 2)},
    ],
    ids=",".join,
)
def test_steady_deposits_that_a_column_hints_at_are_a_doubt(score, column):
    columns = {"date": DAYS, "equity": curve(LOSER) + 5 * np.arange(250)} | column
    assert "was paid in" in score(columns)["ineligible_reasons"][0]
    assert score(columns, "--as", "equity")["rank_eligible"]


def test_a_forecast_does_not_make_a_series_eligible(score):
    days = pd.bdate_range(end=pd.Timestamp.today().date(), periods=100)
    days = days.append(pd.bdate_range(days[-1] + pd.Timedelta(days=5), periods=150))
    found = score({"date": days, "return": [*LOSER[:100], *(MARKET[:150] + 0.005)]})
    assert not found["rank_eligible"] and "future" in found["ineligible_reasons"][0]


def test_a_split_is_named_beside_the_verdict(score):
    closes = curve(LOSER) / np.where(np.arange(250) < 99, 1, 1.5)
    assert "Warning: It goes from" in score({"date": DAYS, "close": closes})["err"]


def test_a_gain_so_far_in_per_cent_gives_way_to_its_equity(score):
    equity = curve(LOSER, 100_000)
    gain = {"profit_loss": equity - 100_000, "profit_loss_pct": (equity / 100_000 - 1).round(5)}
    found = score({"timestamp": DAYS, "equity": equity} | gain)
    assert found["sharpe_annualized"] == sharpe(LOSER[1:])


def test_metatrader_s_deposit_load_is_no_deposit(score):
    found = score({"<DATE>": DAYS, "<EQUITY>": curve(LOSER, 1e5), "<DEPOSIT LOAD>": abs(MARKET)})
    assert found["sharpe_annualized"] == sharpe(LOSER[1:])


def test_an_eligible_balance_is_told_that_deposits_would_hide_in_it(score):
    columns = {"Date": DAYS, "Account Value": curve(MARKET)}
    found = score(columns)
    assert found["rank_eligible"] and "only if no money was paid in" in found["err"]
    assert "paid in" not in score(columns, "--as", "equity")["err"]
