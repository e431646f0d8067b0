"""Cases for the trading and assistant tools, as an MCP client meets them."""

from roughtape._contracts.probe import Case, Probe, ask, result
from roughtape._core.jsonio import Json
from roughtape._core.scenario import Seed
from roughtape._mcp.runs import Run, RunService
from roughtape._run.catalog import resolve_scenario

# One book, from 99.98 to 100.02, and no other trader.
_MARKET = {"assets": ["ACME"], "cadence": {"grid_ticks": 10, "horizon_ticks": 100}}
_BUY = {"asset": "ACME", "side": "BUY", "type": "MARKET", "qty": 10}


def _served(scenario: Json) -> RunService:
    resolved = resolve_scenario({"name": "contract", **scenario}, "the contract")
    server = RunService([Run(resolved, Seed(1))])
    result(server, "reset")
    return server


def _shares(server: RunService) -> object:
    return result(server, "step")["portfolio"]["positions"]["ACME"]


def refuse_negative_order(probe: Probe) -> None:
    server = _served(_MARKET)
    answer = ask(server, "place_order", **(_BUY | {"qty": -10}))["structuredContent"]
    probe.expect_fields(answer, accepted=False, reject_reason="bad_quantity")
    probe.expect("position", _shares(server), 0)


def retry_places_one_order(probe: Probe) -> None:
    server = _served(_MARKET)
    for _ in range(2):
        result(server, "place_order", **_BUY, client_order_id="once")
    probe.expect("position", _shares(server), 10)


def client_cannot_move_the_clock(probe: Probe) -> None:
    server = _served(_MARKET)
    probe.expect("is_error", ask(server, "elapse", ticks=50)["isError"], True)
    probe.expect("sim_time", result(server, "get_state")["sim_time"], 0)


CASES: dict[str, Case] = {
    "trading.refuse_negative_order": refuse_negative_order,
    "trading.retry_places_one_order": retry_places_one_order,
    "trading.client_cannot_move_the_clock": client_cannot_move_the_clock,
}
