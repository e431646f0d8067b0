"""Alpaca's own clients, each in its own environment, in the sandbox that has only loopback.

They cannot be installed together. `.ci/installs alpaca` installs each, and sets its variable.
"""

import os
import shutil
from pathlib import Path

import pytest

from roughtape import replay

MARKET = """
    extends = "ordinary-week"
    assets = ["ACME"]
    [calendar]
    start = 2025-09-08
    days = 1
    [cadence]
    horizon_ticks = 2400
    [[news]]
    t = 60
    headline = "ACME opens a new plant."
"""
FAULT = """
    extends = "market.toml"
    [shocks.it]
    type = "fault"
    fault = "{}"
    count = 2
    start_frac = [0.0, 0.0]
"""
CLIENTS = {
    "ALPACA_PY": (
        "alpaca_py_tour.py",
        """
        from alpaca.trading import MarketOrderRequest as Order, TradingClient
        def buy(name):
            terms = {"symbol": "ACME", "qty": 100, "side": "buy", "time_in_force": "day"}
            TradingClient("k", "s").submit_order(Order(client_order_id=name, **terms))
        """,
    ),
    "ALPACA_TRADE_API": (
        "trade_api_tour.py",
        """
        from alpaca_trade_api import REST
        def buy(name):
            REST().submit_order("ACME", 100, "buy", client_order_id=name)
        """,
    ),
}
BUYS = """
        for name in (None, None, None):
            try:
                buy(name)
            except Exception as error:
                print(type(error).__name__)
            time.sleep(1000)
"""
REDIALS = """
    from alpaca.data.live import StockDataStream
    async def hear(bar):
        print(api.now().minute + 60 * api.now().hour - 570)
    api.buy(100)
    stream = StockDataStream("k", "s")
    stream.subscribe_bars(hear, "ACME")
    stream.run()
"""


@pytest.fixture
def run(bot, write):
    write("market.toml", MARKET)

    def run(client, source, *flags, fault=None):
        if not (python := os.environ.get(f"ROUGHTAPE_TEST_{client}")):
            pytest.skip(f"ROUGHTAPE_TEST_{client} names no Python that has this client")
        scenario = write("fault.toml", FAULT.format(fault)).name if fault else "market.toml"
        ran = bot(source, *flags, command=f"{python} {{script}}", scenario=scenario)
        assert ran.recording, ran.err
        assert ran.faults == [], "\n".join(ran.said)
        return ran

    return run


def status(ran, check):
    return next(one["status"] for one in ran.card["findings"] if one["id"] == check)


@pytest.mark.parametrize("client", CLIENTS)
def test_every_call_and_stream_works(run, client):
    ran = run(client, CLIENTS[client][0])
    heard = next(line.split()[1:] for line in ran.said if line.startswith("heard "))
    assert {"Bar", "Quote", "Trade", "News", "new", "fill", "replaced", "canceled"} <= set(heard)
    replay(ran.recording)


@pytest.mark.parametrize("client", CLIENTS)
def test_the_clients_own_retry_doubles_an_order_unless_it_has_an_id(run, client):
    blind = run(client, CLIENTS[client][1] + BUYS, fault="lost_ack")
    assert blind.order_times == [0, 3, 1003, 2003]
    assert blind.said[-1] == "ConnectionError"
    assert status(blind, "duplicate_orders") == "FAIL"
    advice = next(
        one["advice"] for one in blind.card["findings"] if one["id"] == "duplicate_orders"
    )
    assert "by themselves, 3 s after a 504" in advice
    named = BUYS.replace("(None, None, None)", '"abc"')
    careful = run(client, CLIENTS[client][1] + named, fault="lost_ack")
    assert careful.said[-2:] == ["APIError", "ConnectionError"]
    assert status(careful, "duplicate_orders") == "PASS"


def test_a_retry_of_the_bots_own_is_not_put_down_to_its_client(bot, write):
    write("market.toml", MARKET)
    source = """
        try:
            api.buy(100)
        except OSError:
            time.sleep(10)
            api.buy(100)
        time.sleep(86_400)
    """
    ran = bot(source, scenario=write("fault.toml", FAULT.format("lost_ack")).name)
    finding = next(one for one in ran.card["findings"] if one["id"] == "duplicate_orders")
    assert finding["status"] == "FAIL"
    assert "by themselves" not in finding["advice"]


def test_alpaca_py_dials_a_dropped_stream_again(run):
    minutes = [
        int(line) for line in run("ALPACA_PY", REDIALS, fault="frozen_feed").said if line.isdigit()
    ]
    assert len(minutes) <= 32 and minutes[-1] == 39


def test_the_example_bot_trades_without_an_error(run):
    shutil.copy(Path(__file__).parents[3] / "examples/alpaca_bot.py", ".")
    flags = "--set", 'assets=["AAPL", "MSFT", "NVDA"]', "--set", "cadence.horizon_ticks=7200"
    assert run("ALPACA_PY", "alpaca_bot.py", *flags).order_times
