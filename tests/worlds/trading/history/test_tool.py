import json
import sys
from pathlib import Path

import pytest

from roughtape import Env, load_scenario, replay, run_episode
from roughtape._core.scenario import Seed
from roughtape._frontends.mcp.service import call_tool
from roughtape._runner.service.run import Run
from roughtape._runner.service.service import RunService

SHORT = {"symbols": "ACME", "cadence.horizon_ticks": 600, "cadence.max_wakeups": 0}
ASKED = {"asset": "ACME", "timeframe": "1Day", "limit": 8}
# Each buys as many shares as it was given bars, if the latest close is a price.
PYTHON = f"""
def decide(observation, tools):
    bars = tools.call("get_bars", **{ASKED})["bars"]
    return [dict(asset="ACME", side="BUY", type="MARKET", qty=len(bars))] * (bars[-1]["close"] > 0)
"""
PROGRAM = f"""
import json, sys
for line in sys.stdin:
    print(json.dumps(dict(call="get_bars", arguments={ASKED})), flush=True)
    bars = json.loads(sys.stdin.readline())["bars"]
    print(json.dumps([dict(asset="ACME", side="BUY", type="MARKET", qty=len(bars))]), flush=True)
"""


@pytest.fixture
def env():
    with Env("ordinary-week", overrides=SHORT) as env:
        env.reset()
        yield env


@pytest.mark.parametrize("ref", ["bot.py", f"cmd:{sys.executable} program.py"])
def test_an_agent_in_its_own_process_gets_what_one_in_this_process_does(cli, write, ref):
    write("bot.py", PYTHON)
    write("program.py", PROGRAM)
    scenario = write("short.toml", load_scenario("ordinary-week", overrides=SHORT).to_toml())
    cli("run", scenario, "--agent", ref, "--seed", 1, "--record-to", "run.jsonl")
    names = {}
    exec(PYTHON, names)
    env = Env(scenario)
    here = run_episode(env, names["decide"], seed=1)
    assert env.get_portfolio()["positions"] == {"ACME": 16}
    card = json.loads(next(Path().glob("*-seed1.json")).read_text())
    assert card["identity"]["world_sha256"] == here.end.world_sha256
    replay("run.jsonl")


def test_an_mcp_client_gets_the_same_bars(env, tmp_path):
    service = RunService([Run(env.scenario, Seed(env.scenario.seed))], out=tmp_path)
    service.call("reset", {})
    result = call_tool(service, "get_bars", ASKED)
    service.close("the test is over")
    assert result["structuredContent"] == env.call("get_bars", **ASKED)


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ({"asset": "ACMI"}, "unknown_asset", 'Did you mean "ACME"'),
        ({"timeframe": "2Min"}, "bad_arguments", "1Min, 5Min, 15Min, 1Hour, 1Day"),
        ({"limit": 0}, "bad_arguments", "limit"),
    ],
)
def test_a_mistake_is_told(env, change, code, words):
    error = env.call("get_bars", **ASKED | change)["error"]
    assert error["code"] == code
    assert words in error["message"]


def test_no_range_reaches_past_now(env):
    now = env.step()["sim_time"]
    for timeframe in ("1Min", "5Min", "15Min", "1Hour", "1Day"):
        bars = env.call("get_bars", **ASKED | {"timeframe": timeframe, "end": 10**30})["bars"]
        assert len(bars) == 8
        assert bars[-1]["sim_time"] <= now
    assert env.call("get_bars", **ASKED, start=now + 1) == {"bars": []}


def test_a_scenario_with_no_calendar_has_no_such_tool(tiny):
    env = Env(tiny)
    env.reset()
    assert env.call("get_bars", **ASKED)["error"]["code"] == "unknown_tool"
