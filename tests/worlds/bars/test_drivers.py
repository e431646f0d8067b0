"""The bar world needs no code of its own to be served to other agents."""

from roughtape import Recording, load_scenario, replay, rl
from roughtape._core.scenario import Seed
from roughtape._frontends.mcp.service import call_tool
from roughtape._runner.service.run import Run
from roughtape._runner.service.service import RunService


def equity_of_half_in_sym01(days):
    env = rl.BarsEnv()
    env.reset(seed=3)
    return [env.step([0, 0.5, 0, 0]) for _ in range(days)][-1][4]["nav"]


def test_over_mcp(tmp_path):
    scenario = load_scenario("calm", overrides={"n_days": 2})
    service = RunService([Run(scenario, Seed(3))], out=tmp_path)

    def call(name, **arguments):
        return call_tool(service, name, arguments)["structuredContent"]

    call("reset")
    for _ in range(2):
        assert call("place_order", asset="SYM01", weight=0.5)["accepted"]
        last = call("step")
    assert last["done"] and last["portfolio"]["equity"] == equity_of_half_in_sym01(2)
    replay(Recording.load(tmp_path / "calm-seed3.jsonl"))
