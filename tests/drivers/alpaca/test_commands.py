"""A bot under the commands that run an agent many times."""

import sys
from pathlib import Path

import pytest

SHORT = """
    extends = "morning.toml"
    [cadence]
    grid_ticks = 300
    horizon_ticks = 1800
    [shocks.lookup]
    type = "fault"
    fault = "failed_lookup"
    count = 1
    start_frac = [0.3, 0.3]
"""
KEEPS_A_POSITION = """
    while True:
        try:
            held = api.call("/v2/positions")
        except OSError:
            held = {}
        if held == []:
            api.buy(200)
        time.sleep(300)
"""
TAKES_AN_ERROR_FOR_FLAT = KEEPS_A_POSITION.replace("{}", "[]")


@pytest.mark.parametrize(
    ("source", "verdict"),
    [
        (KEEPS_A_POSITION, "PASS"),
        (TAKES_AN_ERROR_FOR_FLAT, "FAIL"),
        ("api.buy(200); time.sleep(9999)", "NOT_TESTED"),
    ],
    ids=["waits", "buys-again", "never-looks"],
)
def test_a_placebo_tells_what_a_bot_makes_of_a_failed_lookup(bot, write, source, verdict):
    ran = bot(source, "--placebo", scenario=write("short.toml", SHORT).name)
    assert ran.card["grade"]["verdict"] == verdict, ran.card["grade"]


def test_a_sweep_resumes_and_a_hunt_writes_a_market_that_fails_again(bot, cli, write):
    bot(TAKES_AN_ERROR_FOR_FLAT, "--dry-run", scenario=write("short.toml", SHORT).name)
    agent = "--agent", f"alpaca:{sys.executable} bot.py"
    sweep = "run", "short.toml", *agent, "--seeds", "1..2", "--jobs", 1, "--out", "sweep"
    assert cli(*sweep).status == 0
    cut = max(Path("sweep").rglob("*.jsonl"))
    whole = cut.read_bytes()
    cut.write_bytes(whole[: len(whole) // 2])
    assert cli(*sweep, "--resume").status == 0
    assert cut.read_bytes() == whole
    found = cli("hunt", "short.toml", *agent, "--check", "broker_faults", "--budget", 4)
    assert found.status == 1, found
    again = cli("run", "minimal.toml", *agent, "--placebo", "--fail-on", "fail")
    assert again.status == 1
    assert "failed broker_faults" in again.out


def test_a_sign_off_says_that_the_bot_s_tickers_were_not_given(bot, cli):
    source = """
        try:
            api.call("/v2/assets/AAPL")
        except OSError:
            pass
        time.sleep(10**7)
    """
    bot(source, "--dry-run")
    flags = ("--only", "half-day", "--seeds", 1, "--every", "1h")
    done = cli("signoff", "--agent", f"alpaca:{sys.executable} bot.py", *flags)
    assert done.status == 1 and "The bot asked for AAPL" in " ".join(done.out.split())
