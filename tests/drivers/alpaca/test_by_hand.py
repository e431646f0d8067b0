"""`roughtape broker`, with this test as the bot."""

import json
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from roughtape._core.recording import Recording
from roughtape._runner.episode.replay import replay

TWO_DAYS = """
    extends = "ordinary-week"
    name = "two"
    [calendar]
    start = 2025-09-08
    days = 2
    [cadence]
    grid_ticks = 3600
"""
BUY = {"symbol": "AAPL", "qty": 100, "side": "buy", "type": "market", "time_in_force": "day"}


@pytest.fixture
def serve(write):
    """`serve(*flags)` gives the process and the address that it printed."""
    started = []

    def serve(*flags):
        main = "from roughtape._frontends.cli.main import main; raise SystemExit(main())"
        command = [sys.executable, "-c", main, "broker", write("two.toml", TWO_DAYS)]
        command += ["--symbols", "AAPL", "--port", "0", *flags]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(process := subprocess.Popen(command, text=True, **pipes))
        name, url = process.stdout.readline().strip().split("=")
        assert name == "export APCA_API_BASE_URL"
        return process, url

    yield serve
    for process in started:
        process.kill()
        process.communicate()


def test_a_bot_started_by_hand_hears_every_bar_of_two_days_and_gets_its_card(serve):
    process, url = serve("--speed", "20000")
    bars = []
    with connect(f"ws{url[4:]}/v2/iex", proxy=None, max_queue=None) as stream:
        stream.send(json.dumps({"action": "subscribe", "bars": ["AAPL"]}))
        assert httpx.post(f"{url}/v2/orders", json=BUY, trust_env=False).status_code == 200
        with suppress(ConnectionClosed):
            for frame in stream:
                bars += [one["t"] for one in json.loads(frame) if one["T"] == "b"]
    out, err = process.communicate(timeout=60)
    assert process.returncode == 0, err
    assert bars == sorted(set(bars))
    assert sum(time.startswith("2025-09-09") for time in bars) > 350
    assert "agent alpaca:(started by hand)" in out
    assert json.loads(Path("two-seed17.json").read_text())["grade"]["verdict"] != "INCOMPLETE"
    assert "PASS  agent_errors" in out
    replay(Recording.load("two-seed17.jsonl"))


def test_a_bot_that_falls_silent_does_not_pass(serve):
    process, url = serve("--speed", "100000", "--set", "calendar.days=1", "--fail-on", "fail")
    httpx.post(f"{url}/v2/orders", json=BUY, trust_env=False)
    card = " ".join(process.communicate(timeout=60)[0].split())
    assert "did not call the broker after Mon 8 Sep" in card
    assert process.returncode == 1


def test_web_pages_are_refused_and_do_not_start_the_clock(serve):
    process, url = serve()
    with httpx.Client(base_url=url, trust_env=False) as client:
        assert client.get("/v2/clock", headers={"Host": "evil.example"}).status_code == 421
        page = {"Origin": "https://evil.example"}
        assert client.post("/v2/orders", json=BUY, headers=page).status_code == 403
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"ws{url[4:]}/stream", origin="https://evil.example", proxy=None)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[1].endswith("No bot called, so there is no card.\n")
    assert (process.returncode, list(Path().glob("two-*"))) == (3, [])


def test_ctrl_c_leaves_an_incomplete_card(serve):
    process, url = serve("--speed", "1")
    clock = httpx.get(f"{url}/v2/clock", trust_env=False).json()
    assert clock["timestamp"].startswith("2025-09-08T09:30:00")
    process.send_signal(signal.SIGINT)
    assert "INCOMPLETE" in process.communicate(timeout=60)[0]
    assert (process.returncode, Path("two-seed17.html").exists()) == (3, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["hazards"], "is a suite"),
        (["flash-crash"], "has no [calendar]"),
        (["half-day", "--speed", "nan"], "--speed must be above 0"),
        (["half-day", "--port", "70000"], "Choose another with --port"),
    ],
)
def test_what_cannot_be_served_is_refused(cli, words, message):
    result = cli("broker", *words)
    assert (result.status, message in result.err) == (2, True)
