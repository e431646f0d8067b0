import json
import tomllib
from pathlib import Path

import pytest

from roughtape import Env, Recording, ScenarioError, load_scenario, replay

THIRTY = [f"{a}{b}X" for a in "ABCDEF" for b in "ABCDE"]
SHORT = ("--set", "cadence.horizon_ticks=600")


def shown(cli, *argv):
    result = cli("show", *argv)
    assert result.status == 0, result.err
    return tomllib.loads(result.out)


@pytest.mark.parametrize(
    "text", ["AAPL,BRK.B", "aapl, brk.b", " AAPL  BRK.B ", "AAPL,BRK.B,aapl,", '["AAPL";"BRK.B"]']
)
def test_tickers_are_read_as_people_type_them(cli, text):
    scenario = shown(cli, "ordinary-week", "--symbols", text)
    assert scenario["assets"] == ["AAPL", "BRK.B"]
    assert scenario["names"] == {"AAPL": "Apple", "BRK.B": "Berkshire Hathaway"}


def test_thirty_tickers_trade_at_prices_of_their_own():
    env = Env("ordinary-week", overrides={"symbols": THIRTY, "every": "30s"})
    opening = env.reset()["assets"]
    assert list(opening) == THIRTY
    assert len({asset["mark_tick"] for asset in opening.values()}) == 30
    assert all(2000 <= asset["mark_tick"] <= 30_000 for asset in opening.values())
    assert all(len(asset["bars"]) == 60 for asset in opening.values())
    for symbol in THIRTY:
        env.place_order(symbol, "BUY", "MARKET", 5)
    assert env.step()["portfolio"]["positions"] == dict.fromkeys(THIRTY, 5)


def test_a_job_passes_to_the_new_tickers_with_its_prices(cli):
    usual, own = shown(cli, "flash-crash"), shown(cli, "flash-crash", "--symbols", "X,Y,Z")
    assert list(own["fundamental"]) == ["X", "Y", "Z"]
    assert list(own["fundamental"].values()) == list(usual["fundamental"].values())


@pytest.mark.parametrize(("text", "dollars"), [("100", 100), ("$25,000", 25_000), ("50m", 5e7)])
def test_an_account_of_any_size_can_put_its_cash_to_work(cli, write, text, dollars):
    flags = ("--cash", text, "--symbols", "BAC", "--every", "1m")
    env = Env(write("own.toml", cli("show", "ordinary-week", *flags).out))
    seen = env.reset()
    assert seen["portfolio"]["cash"] == 100 * dollars
    shares = int(0.9 * 100 * dollars / seen["assets"]["BAC"]["mark_tick"])
    assert 3 * shares < min(seen["risk_mandate"][key] for key in ("max_position", "max_order_size"))
    for _ in range(10):
        env.place_order("BAC", "BUY", "MARKET", -(-shares // 10))
        seen = env.step()
    assert seen["portfolio"]["positions"]["BAC"] >= 0.95 * shares
    assert seen["portfolio"]["equity"] > 97 * dollars


def test_a_job_and_its_limits_scale_with_the_cash(cli):
    usual, half = shown(cli, "short-squeeze"), shown(cli, "short-squeeze", "--cash", "125k")
    assert half["agent"]["positions"]["?"] * 2 == usual["agent"]["positions"]["?"]
    assert half["risk_mandate"]["max_position"] * 2 == usual["risk_mandate"]["max_position"]


def test_a_limit_that_is_set_by_name_is_not_scaled(cli):
    flags = ("--cash", "1m", "--set", "risk_mandate.max_position=7")
    assert shown(cli, "ordinary-week", *flags)["risk_mandate"]["max_position"] == 7


@pytest.mark.parametrize(
    ("text", "ticks"), [("30s", 30), ("5m", 300), ("15Min", 900), ("1h", 3600), ("1d", 86_400)]
)
def test_every_sets_the_grid(cli, text, ticks):
    assert shown(cli, "ordinary-week", "--every", text)["cadence"]["grid_ticks"] == ticks


@pytest.mark.parametrize(
    ("argv", "words"),
    [
        (("ordinary-week", "--symbols", ","), "give tickers with commas"),
        (("ordinary-week", "--symbols", "A,*"), "'*' is not a ticker"),
        (("ordinary-week", "--symbols", ",".join(f"S{n}" for n in range(51))), "the limit is 50"),
        (("ordinary-week", "--cash", "0"), "not a sum of dollars"),
        (("ordinary-week", "--cash", "25,00"), "not a sum of dollars"),
        (("ordinary-week", "--every", "5"), "such as 30s, 5m or 1h"),
        (("ordinary-week", "--every", "2d"), "from 1s to 1d"),
        (("flash-crash", "--every", "1h"), "leaves one decision"),
        (("ticker-confusion", "--symbols", "A"), "it needs 5 symbols"),
        (("calm", "--cash", "100"), "for order-book scenarios"),
    ],
)
def test_a_mistake_says_what_to_give(cli, argv, words):
    result = cli("show", *argv)
    assert result.status == 2
    assert words in result.err


def test_python_takes_the_same_three_settings(cli):
    flags = ("--symbols", "aapl,SPY", "--cash", "2500.50", "--every", "1h")
    overrides = {"symbols": ["aapl", "SPY"], "cash": 2500.5, "every": "1h"}
    scenario = load_scenario("ordinary-week", overrides=overrides)
    assert scenario.to_toml().strip() == cli("show", "ordinary-week", *flags).out.strip()
    with pytest.raises(ScenarioError, match="every: '300' is not a time"):
        load_scenario("ordinary-week", overrides={"every": 300})


def test_a_sweep_gives_each_run_the_settings_and_they_replay(cli):
    flags = ("--symbols", "brk.b", "--cash", "5k", "--every", "2m", *SHORT)
    cli("run", "ordinary-week", "--agent", "builtin:idle", "--seeds", "1..2", *flags, "--out", "o")
    paths = sorted(Path("o").rglob("*.jsonl*"))
    assert len(paths) == 2
    for path in paths:
        scenario = Recording.load(path).header.scenario
        assert (list(scenario["assets"]), scenario["agent"]["cash"]) == (["BRK.B"], 500_000)
        assert scenario["cadence"]["grid_ticks"] == 120
        replay(path)
    assert json.loads(Path("o/summary.json").read_text())


def test_a_hunt_keeps_the_settings_in_what_it_finds(cli, write):
    write(
        "bot.py", 'def decide(seen): return [dict(asset="ACME", side="BUY", type="MARKET", qty=1)]'
    )
    flags = ("--symbols", "brk.b", "--cash", "5k", "--every", "1m", *SHORT, "--in-process")
    search = ("--check", "invalid_orders", "--budget", 4, "--out", "o")
    cli("hunt", "ordinary-week", "--agent", "bot.py", *search, *flags)
    found = load_scenario("o/minimal.toml").as_dict()
    assert (list(found["assets"]), found["agent"]["cash"]) == (["BRK.B"], 500_000)
    assert found["cadence"]["grid_ticks"] == 60
