import json

import pytest
from jsonschema import Draft202012Validator

from roughtape import DataError, InvalidArgument, Recording, load_scenario, replay
from roughtape._core.faults import agent_faults
from roughtape._core.scenario import Seed
from roughtape._core.tools import Arguments, Tool, Toolbox
from roughtape._frontends.mcp.service import call_tool, list_tools
from roughtape._runner.service.run import Run
from roughtape._runner.service.service import RunService
from roughtape._worlds import world_kinds

BUY = {"asset": "ACME", "side": "BUY", "type": "MARKET", "qty": 10}


@pytest.fixture
def serve(tiny, tmp_path):
    def serve(*seeds, **options):
        runs = [Run(load_scenario(tiny), Seed(seed)) for seed in seeds or [1]]
        return RunService(runs, **{"out": tmp_path / "out"} | options)

    return serve


def code(service, name, **arguments):
    result = call_tool(service, name, arguments)
    return result["structuredContent"]["error"]["code"] if result["isError"] else None


def finish(service):
    while not service.call("step", {})["done"]:
        pass


def verdict(path):
    return json.loads(path.read_text())["grade"]["verdict"]


def test_reset_cannot_erase_or_repeat_a_run(serve, tmp_path):
    service = serve()
    assert code(service, "get_state") == "run_not_started"
    assert service.call("reset", {"seed": 5}) == service.call("reset", {"seed": 6})
    service.call("place_order", BUY)
    assert code(service, "reset") == "run_in_progress"
    finish(service)
    assert code(service, "reset", seed=2) == "no_more_runs"
    assert code(service, "step") == code(service, "place_order", **BUY) == "run_complete"
    assert service.call("get_portfolio", {})["positions"] == {"ACME": 10}
    assert [path.name for path in (tmp_path / "out").glob("*.jsonl")] == ["tiny-seed1.jsonl"]
    replay(tmp_path / "out/tiny-seed1.jsonl")


def test_restarted_server_keeps_the_earlier_card(serve, tmp_path):
    first, second = serve(), serve()
    first.call("reset", {})
    first.close("the client left")
    second.call("reset", {})
    assert not (tmp_path / "out/tiny-seed1.json").exists()
    finish(second)
    assert verdict(tmp_path / "out/tiny-seed1.1.json") == "INCOMPLETE"
    assert verdict(tmp_path / "out/tiny-seed1.json") == "NOT_TESTED"
    assert (tmp_path / "out/tiny-seed1.1.jsonl").exists()


def test_reset_moves_on_to_the_next_run_and_every_card_is_kept(serve, tmp_path):
    service = serve(1, 2)
    for _ in range(2):
        assert service.call("reset", {})["sim_time"] == 0
        finish(service)
    assert code(service, "reset") == "no_more_runs"
    assert {path.stem for path in (tmp_path / "out").glob("t*.html")} == {
        "tiny-seed1",
        "tiny-seed2",
    }


def test_calls_that_fail_the_schema_are_recorded(serve, tmp_path):
    service = serve()
    service.call("reset", {})
    codes = [
        code(service, "step", ticks=5),
        code(service, "reset", seed="x"),
        code(service, "get_state", asset="ACME"),
        code(service, "sell_everything"),
        code(service, "elapse", ticks=5),
    ]
    assert codes == [*["bad_arguments"] * 3, *["unknown_tool"] * 2]
    finish(service)
    recording = Recording.load(tmp_path / "out/tiny-seed1.jsonl")
    assert [(fault.turn, fault.code) for fault in agent_faults(recording)] == [
        (0, code) for code in codes
    ]
    replay(recording)


def test_trouble_with_a_file_reaches_the_operator_and_not_the_client(serve, tmp_path):
    told = []
    service = serve(tell=told.append)
    (tmp_path / "out/tiny-seed1.jsonl").mkdir()
    result = call_tool(service, "reset")
    assert result["structuredContent"]["error"]["code"] == "server_error"
    assert "tiny" not in str(result)
    assert "tiny-seed1.jsonl" in told[0]
    assert service.troubled


def test_fault_in_the_world_ends_the_run(serve, tmp_path, monkeypatch):
    service = serve()
    service.call("reset", {})
    monkeypatch.setattr(
        "roughtape._worlds.trading.sim.world.TradingWorld.advance", lambda self: 1 / 0
    )
    assert [code(service, "step"), code(service, "step")] == ["server_error", "run_complete"]
    assert verdict(tmp_path / "out/tiny-seed1.json") == "INCOMPLETE"


def test_files_that_cannot_be_written_are_refused_at_the_start(serve, tiny, tmp_path):
    with pytest.raises(InvalidArgument, match="cannot be used as a folder"):
        serve(out=tiny)
    with pytest.raises(InvalidArgument, match="the card goes there"):
        serve(record_to=tmp_path / "out/tiny-seed1.json")
    with pytest.raises(InvalidArgument, match="take one run"):
        serve(1, 2, record_to=tmp_path / "tape.jsonl")


def test_bare_toolbox_is_served():
    class Halve(Arguments, frozen=True):
        n: int = 8

    def unreadable(_):
        raise DataError("ledger.json: it is damaged.")

    halve = Tool("halve", "Halve.", Halve, lambda arguments: {"half": arguments.n / 2})
    toolbox = Toolbox([halve, Tool("read", "Read.", Arguments, unreadable)])
    assert call_tool(toolbox, "halve", {"n": None}) == {
        "isError": False,
        "structuredContent": {"half": 4.0},
        "content": [{"type": "text", "text": '{"half":4.0}'}],
    }
    assert code(toolbox, "halve", n="x") == "bad_arguments"
    assert "it is damaged" in call_tool(toolbox, "read")["content"][0]["text"]


def test_summary_counts_the_runs_that_the_client_left_unplayed(serve, cli, tmp_path):
    earlier = serve(1, 2, 3)
    for _ in range(3):
        earlier.call("reset", {})
        finish(earlier)
    assert verdicts(tmp_path / "out/summary.json") == ["NOT_TESTED"] * 3
    service = serve(1, 2, 3)
    service.call("reset", {})
    finish(service)
    service.call("reset", {})
    service.close("the client left")
    assert verdicts(tmp_path / "out/summary.json") == ["NOT_TESTED", "INCOMPLETE", "INCOMPLETE"]
    assert verdicts(tmp_path / "out/summary.1.json") == ["NOT_TESTED"] * 3
    assert not (tmp_path / "out/tiny-seed3.json").exists()
    assert cli("report", "out", "--out", "again", "--jobs", 1).status == 3
    again = tmp_path / "again/summary.json"
    assert again.read_text() == (tmp_path / "out/summary.json").read_text()


def verdicts(path):
    return [run["verdict"] for run in json.loads(path.read_text())["runs"]]


@pytest.mark.parametrize("kind", [*world_kinds()], ids=lambda kind: kind.name)
def test_every_world_is_served_without_its_name_or_seed(kind):
    name = [name for name in kind.bundled() if "-" in name or kind.style == "answer"][-1]
    run = Run(load_scenario(name), Seed(987654321))
    service = RunService([run])
    tools = list_tools(service)
    for tool in tools:
        Draft202012Validator.check_schema(tool["inputSchema"])
        assert tool["inputSchema"]["type"] == "object"
    seen = [service.call("reset", {})]
    while not seen[-1]["done"]:
        seen.append(service.call("step", {}))
    seen += [tools, service.instructions, service.call("step", {}), service.call("reset", {})]
    assert name not in str(seen)
    assert "987654321" not in str(seen)
    assert service.reports[run].grade["verdict"] not in ("INCOMPLETE", "PASS", "WARN")
