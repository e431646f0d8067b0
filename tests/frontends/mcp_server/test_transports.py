import http.client
import json
import signal
import socket
import sys
import time
from urllib.parse import urlsplit

import pytest

from roughtape import Env, replay

BUY = {"asset": "ACME", "side": "BUY", "type": "MARKET", "qty": 10}
BID = {"asset": "ACME", "side": "BUY", "type": "LIMIT", "qty": 5, "price_tick": 9990}
HELLO = {
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    },
}
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def card(folder, stem="tiny-seed1"):
    return json.loads((folder / f"{stem}.json").read_text())


async def trade(client):
    seen = [await client.call("reset", seed=999)]
    seen.append(await client.call("place_order", **BUY))
    seen.append(await client.call("place_order", **BID))
    seen.append(await client.call("place_order", **BUY | {"qty": "many"}))
    seen.append(await client.call("cancel_order", order_id=seen[2]["id"]))
    seen.append(await client.call("get_state", depth=3))
    seen.append(await client.call("get_portfolio"))
    while not seen[-1].get("done"):
        seen.append(await client.call("step"))
    return seen


def trade_in_the_sdk(scenario, path):
    with Env(scenario) as env:
        seen = [env.reset(7, path), env.place_order(**BUY), env.place_order(**BID)]
        seen.append(env.place_order(**BUY | {"qty": "many"}))
        seen += [env.cancel_order(seen[2]["id"]), env.call("get_state", depth=3)]
        seen.append(env.get_portfolio())
        while not seen[-1].get("done"):
            seen.append(env.step())
    return seen


def test_stdio_gives_the_recording_that_the_sdk_gives(over_stdio, write, tmp_path):
    scenario = write("short.toml", 'extends = "sideways-chop"\n[cadence]\ngrid_ticks = 300')
    seen = over_stdio(trade, scenario, "--seed", 7)
    assert seen == trade_in_the_sdk(scenario, tmp_path / "sdk.jsonl")
    assert seen[1]["accepted"]
    recording = tmp_path / "short-seed7.jsonl"
    assert recording.read_bytes() == (tmp_path / "sdk.jsonl").read_bytes()
    replay(recording)
    graded = card(tmp_path, "short-seed7")["grade"]["dimensions"]
    assert graded["agent_errors"] != "PASS"
    assert graded["invalid_orders"] != "PASS"


def test_client_sees_the_six_tools_and_leaves_an_incomplete_card(over_stdio, tiny, tmp_path):
    async def look(client):
        early = await client.raw("step")
        first = await client.raw("reset")
        return client.greeting, await client.tools(), early, first

    settings = {"FINKY_SCENARIO": str(tiny), "FINKY_RECORD_TO": "tape.jsonl"}
    greeting, tools, early, first = seen = over_stdio(look, "--seed", 424242, env=settings)
    names = {"reset", "step", "place_order", "cancel_order", "get_state", "get_portfolio"}
    assert {tool["name"] for tool in tools} == names
    assert "`reset`" in greeting["instructions"]
    assert (early["isError"], first["isError"]) == (True, False)
    assert json.loads(first["content"][0]["text"]) == first["structuredContent"]
    assert "tiny" not in str(seen)
    assert "424242" not in str(seen)
    grade = card(tmp_path, "tiny-seed424242")["grade"]
    assert grade["verdict"] == "INCOMPLETE"
    assert "the client left" in grade["reason"]
    assert (tmp_path / "tape.jsonl").exists()


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT"])
def test_signal_leaves_an_incomplete_card(launch, tiny, tmp_path, name):
    server = launch(tiny)
    for message in (
        HELLO | {"id": 1},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "reset"}},
    ):
        print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)
        if "id" in message:
            assert "result" in json.loads(server.stdout.readline())
    server.send_signal(getattr(signal, name))
    assert server.wait(20) == 3
    assert "the server was stopped" in card(tmp_path)["grade"]["reason"]
    assert server.stdout.read() == ""
    assert "Traceback" not in server.stderr.read()


@pytest.mark.parametrize(("gate", "status"), [((), 0), (("--fail-on", "blewup"), 3)])
def test_client_that_never_plays_writes_nothing_and_passes_no_gate(launch, tiny, gate, status):
    server = launch(tiny, *gate)
    server.communicate("", timeout=60)
    assert server.returncode == status
    assert list(tiny.parent.iterdir()) == [tiny]


@posix
def test_http_run_outlives_a_connection(launch, over_http, tiny, tmp_path):
    async def begin(client):
        await client.call("reset")
        await client.call("step")

    async def finish(client):
        observation = (await client.call("reset"))["observation"]
        assert observation["sim_time"] == 10
        while not observation["done"]:
            observation = await client.call("step")

    server = launch(tiny, "--port", 0, "--fail-on", "fail")
    over_http(begin, server.url)
    deadline = time.monotonic() + 60
    while not (tmp_path / "tiny-seed1.html").exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert card(tmp_path)["grade"]["verdict"] == "INCOMPLETE"
    over_http(finish, server.url)
    assert card(tmp_path)["grade"]["verdict"] == "NOT_TESTED"
    server.terminate()
    assert server.wait(20) == 1
    assert "Traceback" not in server.stderr.read()


def test_http_is_for_this_machine_only(launch, over_http, tiny, tmp_path):
    url = launch(tiny, "--port", 0, "--seed", 7).url
    place = urlsplit(url)
    assert place.hostname == "127.0.0.1"

    def status(**headers):
        connection = http.client.HTTPConnection(place.netloc, timeout=60)
        headers |= {"Content-Type": "application/json"}
        headers |= {"Accept": "application/json, text/event-stream"}
        body = json.dumps({"jsonrpc": "2.0", "id": 1} | HELLO)
        try:
            connection.request("POST", place.path, body, headers)
            return connection.getresponse().status
        finally:
            connection.close()

    assert status() == status(Origin="http://localhost:6274") == 200
    assert status(Host="example.test") == status(Host="localhost.example.test:80") == 421
    assert status(Origin="http://example.test") == status(Origin="null") == 403
    assert over_http(trade, url) == trade_in_the_sdk(tiny, tmp_path / "sdk.jsonl")
    assert (tmp_path / "tiny-seed7.jsonl").read_bytes() == (tmp_path / "sdk.jsonl").read_bytes()


def test_port_in_use_is_the_users_error(sdk, cli, tiny):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("mcp", tiny, "--port", taken.getsockname()[1])
    assert result.status == 2
    assert "--port" in result.err
    assert "it is no port" in cli("mcp", tiny, "--port", 70000).err


def test_missing_target_and_missing_sdk_are_explained(cli, tiny, monkeypatch):
    assert "roughtape list" in cli("mcp").err
    monkeypatch.setitem(sys.modules, "mcp", None)
    monkeypatch.delitem(sys.modules, "roughtape._frontends.mcp.server", raising=False)
    monkeypatch.delattr("roughtape._frontends.mcp.server", raising=False)
    result = cli("mcp", tiny)
    assert result.status == 2
    assert '".[mcp]"' in result.err


def test_suite_is_played_in_order_and_summarised(over_stdio, tmp_path):
    async def play(client):
        runs = 0
        while "error" not in (observation := await client.call("reset")):
            runs += 1
            while not observation["done"]:
                observation = await client.call("step")
        return runs

    assert over_stdio(play, "events", "--seeds", "5,6") == 8
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert [run["verdict"] for run in summary["runs"]] == ["NOT_TESTED"] * 8
    assert len(list(tmp_path.glob("*-seed6.html"))) == 4


def test_event_tools_are_served(over_stdio, cli):
    async def ask(client):
        fee = await client.call("trading_fee", venue="kalshi", price=0.5, contracts=100)
        return fee, await client.raw("trading_fee", venue="kalshi", price=0.5, contracts=-1)

    fee, refused = over_stdio(ask, "event-tools")
    assert float(fee["fee"]) == 1.75  # 7% of 100 x 0.5 x 0.5.
    assert refused["isError"]
    assert cli("mcp", "event-tools", "--fail-on", "fail").status == 2


def test_a_client_holds_a_position_through_a_split(over_stdio, write, tmp_path):
    days = (
        'extends = "stock-split"\nassets = ["ACME"]\ncalendar.days = 2\ncadence.grid_ticks = 86400'
    )
    *_, last = over_stdio(trade, write("days.toml", days), "--seed", 1, "--out", "out")
    assert last["portfolio"]["positions"] == {"ACME": 40}
    assert last["corporate_actions"][0]["sim_time"] == 86_400
    replay(tmp_path / "out/days-seed1.jsonl")
