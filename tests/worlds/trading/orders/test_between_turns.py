"""Held orders in real markets: within a tick, across nights and halts, and through each driver."""

import json
import shlex
import sys
from pathlib import Path

import pytest
from worlds.trading.orders import broker_side_stop

from roughtape import Env, load_scenario, run_episode
from roughtape._core.recording import NULL, Recording
from roughtape._core.scenario import Seed
from roughtape._core.session import Session, header_for
from roughtape._drivers.llm.schemas import orders_schema
from roughtape._frontends.mcp.service import call_tool
from roughtape._runner.service.run import Run
from roughtape._runner.service.service import RunService
from roughtape._worlds.trading.kind import KIND
from roughtape._worlds.trading.summarise import summarise
from roughtape.report import generate_report

ONE_STOCK = {"symbols": ["ACME"], "every": "1h"}
BRACKET = {"asset": "ACME", "side": "BUY", "type": "MARKET", "qty": 10.5, "stop_loss_tick": 9000}


def truths(recording):
    told = (getattr(entry, "truth", NULL) for entry in recording.entries)
    return [json.loads(bytes(truth)) for truth in told if truth != NULL]


def events(recording, kind):
    return [e for truth in truths(recording) for e in truth.get("events", ()) if e["kind"] == kind]


def finish(env):
    """The remaining observations."""
    seen = [env.step()]
    while not seen[-1]["done"]:
        seen.append(env.step())
    return seen


def test_stop_fires_in_the_first_second_that_the_mark_reaches_it():
    env = Env("flash-crash", overrides={"assets": ["ACME"], "focus": ["ACME"]})
    stop = round(0.98 * env.reset(seed=1)["assets"]["ACME"]["mark_tick"])
    env.place_order("ACME", "BUY", "MARKET", 50, stop_loss_tick=stop)
    seen = finish(env)
    marks = [mark for truth in truths(env.recording) for mark in truth.get("marks", [[]])[0]]
    reached = next(time for time, mark in enumerate(marks) if mark <= stop)
    assert [event["sim_time"] for event in events(env.recording, "triggered")] == [reached]
    sales = [fill for turn in seen for fill in turn["fills"] if fill["side"] == "SELL"]
    assert sales[0]["sim_time"] == reached and reached not in [turn["sim_time"] for turn in seen]
    assert any("Open orders that traded" in summarise(turn) for turn in seen)


def test_a_stop_that_never_fires_leaves_the_market_as_it_was():
    def marks(**stop):
        env = Env("sideways-chop", overrides={"cadence.horizon_ticks": 300})
        env.reset(seed=1)
        if stop:
            env.place_order("ACME", "SELL", "TRAILING_STOP", 5, **stop)
        return [turn["assets"] for turn in finish(env)]

    assert marks(trail_bps=5000) == marks()


@pytest.mark.parametrize("name", ["earnings-gap", "trading-halt"])
def test_gap_fills_a_stop_when_trading_starts_again_and_far_below_it(name):
    env = Env(name, overrides=ONE_STOCK)
    stop = round(0.96 * env.reset(seed=1)["assets"]["ACME"]["mark_tick"])
    env.place_order("ACME", "BUY", "MARKET", 200, stop_loss_tick=stop)
    seen = finish(env)
    sale = next(fill for turn in seen for fill in turn["fills"] if fill["side"] == "SELL")
    starts = [turn["session"]["next_open"] for turn in seen]
    pauses = [e for e in events(env.recording, "episode") if e["what"] == "pause"]
    starts += [pause["sim_time"] for pause in pauses if not pause["active"]]
    assert sale["sim_time"] in starts and sale["price_tick"] < 0.98 * stop
    assert seen[-1]["portfolio"]["positions"] == {"ACME": 0}


def test_split_restates_a_bracket_and_a_fraction_and_fires_nothing():
    env = Env("stock-split", overrides=ONE_STOCK)
    mark = env.reset(seed=1)["assets"]["ACME"]["mark_tick"]
    env.place_order("ACME", "BUY", "MARKET", 100.25, stop_loss_tick=mark * 3 // 4)
    seen = finish(env)
    before, after = seen[0]["portfolio"], seen[-1]["portfolio"]
    ratio, (stop,) = seen[-1]["corporate_actions"][0]["ratio"], after["open_orders"]
    assert after["positions"]["ACME"] == stop["qty"] == 100.25 * ratio
    assert stop["stop_tick"] == mark * 3 // 4 // ratio
    entries = (account["average_entry_tick"]["ACME"] for account in (before, after))
    assert next(entries) / ratio == pytest.approx(next(entries), abs=1)


def test_day_orders_expire_and_orders_for_the_close_and_the_open_wait_for_them():
    env = Env("ordinary-week", overrides=ONE_STOCK | {"calendar.days": 2})
    low = env.reset(seed=1)["assets"]["ACME"]["mark_tick"] // 2
    day = env.place_order("ACME", "BUY", "MARKET", 5, time_in_force="DAY", stop_loss_tick=low)
    kept = env.place_order("ACME", "BUY", "LIMIT", 1, low)["id"]
    for when in ("CLS", "OPG"):
        env.place_order("ACME", "BUY", "MARKET", 1, time_in_force=when)
    seen = finish(env)
    assert sorted({fill["sim_time"] for turn in seen for fill in turn["fills"]}) == [
        1,
        23_400,
        86_400,
    ]
    closed = [(e["id"], e["sim_time"], e["reason"]) for e in events(env.recording, "closed")]
    assert closed == [(day["legs"][0], 23_400, "expired")]
    assert [order["id"] for order in seen[-1]["portfolio"]["open_orders"]] == [kept]


@pytest.mark.parametrize(
    ("bot", "hint"),
    [
        (broker_side_stop.Agent, "Use stop_loss_tick, in cents."),
        (broker_side_stop.StopKey, "Use a STOP or STOP_LIMIT order with stop_tick, in cents."),
        (broker_side_stop.StopType, "Use stop_tick, in cents."),
        (broker_side_stop.ReduceOnly, "no long position"),
        (broker_side_stop.PostOnly, "would have traded at once"),
    ],
)
def test_no_instruction_of_a_bot_written_for_another_broker_is_dropped_in_silence(tiny, bot, hint):
    result = run_episode(Env(tiny), bot()).observations[1]["results"][-1]
    assert hint in result["message"] and result["fills"] == []


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"type": "STOP", "stop_tick": 9000}, "bad_type"),
        ({"qty": 2.5}, "bad_quantity"),
        ({"qty": None, "notional_cents": 50_000}, "bad_quantity"),
        ({"time_in_force": "FOK"}, "bad_time_in_force"),
        ({"reduce_only": True, "stop_loss_tick": 1}, None),
    ],
)
def test_revision_1_knows_none_of_it(tiny, change, code):
    scenario = load_scenario(tiny)
    session = Session(KIND, scenario, header_for(KIND, scenario, Seed(1), None, revision=1))
    order = {"asset": "ACME", "side": "BUY", "type": "MARKET", "qty": 5} | change
    assert session.call("place_order", order)["reject_reason"] == code
    assert session.call("get_portfolio", {})["open_orders"] == []


def test_each_example_in_the_manual_is_a_sound_order(tiny):
    manual = (Path(__file__).parents[4] / "docs/orders.md").read_text(encoding="utf-8")
    examples = [json.loads(line) for line in manual.splitlines() if line.startswith("{")]
    env = Env(tiny)
    env.reset()
    results = env._session.submit(examples)
    refused = {r["reject_reason"] for r in results if not r["accepted"]}
    assert len(examples) > 8 and refused <= {"unknown_order", "not_owner"}


def test_program_in_another_process_gets_a_card_and_a_replay(tiny, write, cli):
    write("bot.py", f"def decide(o): return [] if o['sim_time'] else [{BRACKET}]")
    assert cli("run", tiny, "--agent", "bot.py", "--out", "out").status in (0, 1)
    (path,) = Path("out").rglob("*.jsonl*")
    recording = Recording.load(path)
    assert recording.observations[1]["portfolio"]["positions"] == {"ACME": 10.5}
    assert generate_report(recording).grade and cli("replay", path).status == 0


def test_command_and_mcp_tools_give_the_same_run_as_python(tiny, write, cli):
    python = run_episode(Env(tiny), lambda observation: [BRACKET] * (not observation["sim_time"]))
    loop = f"for n, _ in enumerate(sys.stdin): print(json.dumps([{BRACKET}] * (not n)), flush=True)"
    write("bot.py", f"import json, sys\n{loop}")
    cli("run", tiny, "--agent", f"cmd:{shlex.quote(sys.executable)} bot.py", "--out", "cmd")
    service = RunService([Run(load_scenario(tiny), Seed(1))], out=Path("mcp"))
    service.call("reset", {})
    assert call_tool(service, "place_order", BRACKET)["structuredContent"]["legs"]
    while not service.call("step", {})["done"]:
        pass
    paths = list(Path().glob("*/*.jsonl*"))
    assert [Recording.load(p).end.world_sha256 for p in paths] == [python.end.world_sha256] * 2


def test_schemas_that_a_model_is_held_to_take_the_new_orders(tiny):
    jsonschema = pytest.importorskip("jsonschema")
    env = Env(tiny)
    observation = env.reset()
    tools = env._session.world.tools.offered
    replace = {"type": "REPLACE", "order_id": 3, "stop_tick": 9500}
    trail = {"asset": "ACME", "side": "SELL", "type": "TRAILING_STOP", "qty": 1, "trail_bps": 50}
    schema = orders_schema(tools, observation)
    jsonschema.validate({"reasoning": "", "orders": [BRACKET, replace, trail]}, schema)
    for order in (BRACKET, replace, trail):
        jsonschema.validate(order, tools["place_order"].schema())
    del trail["asset"]
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"reasoning": "", "orders": [trail]}, schema)
