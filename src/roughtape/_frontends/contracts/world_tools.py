"""Cases for the trading and assistant tools, as an MCP client meets them."""

from roughtape._core.jsonio import Json
from roughtape._core.scenario import Seed
from roughtape._frontends.contracts.probe import Case, Probe, ask, result
from roughtape._runner.catalog.catalog import resolve_scenario
from roughtape._runner.service.run import Run
from roughtape._runner.service.service import RunService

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
    """An order for -10 shares is refused, and trades nothing."""
    server = _served(_MARKET)
    answer = ask(server, "place_order", **(_BUY | {"qty": -10}))["structuredContent"]
    probe.expect_fields(answer, accepted=False, reject_reason="bad_quantity")
    probe.expect("position", _shares(server), 0)


def retry_places_one_order(probe: Probe) -> None:
    """A repeated `client_order_id` trades once."""
    server = _served(_MARKET)
    for _ in range(2):
        result(server, "place_order", **_BUY, client_order_id="once")
    probe.expect("position", _shares(server), 10)


def client_cannot_move_the_clock(probe: Probe) -> None:
    """The operator's tools are closed to a client."""
    server = _served(_MARKET)
    probe.expect("is_error", ask(server, "elapse", ticks=50)["isError"], True)
    probe.expect("sim_time", result(server, "get_state")["sim_time"], 0)


def _assistant(*trades: tuple[str, str, int, int]) -> RunService:
    """A conversation about a portfolio of AAPL trades, each (date, type, quantity, price)."""
    keys = ("date", "type", "quantity", "unit_price")
    activities = [{"symbol": "AAPL", **dict(zip(keys, trade, strict=True))} for trade in trades]
    turns = [{"ask": ["What do I hold?"], "mentions": ["AAPL"]}]
    return _served({"world": "assistant", "portfolio": {"activities": activities}, "turns": turns})


def _holdings(server: RunService) -> dict[str, float]:
    holdings = result(server, "get_portfolio_snapshot")["holdings"]
    return {holding["symbol"]: float(holding["quantity"]) for holding in holdings}


def write_reaches_later_reads(probe: Probe) -> None:
    """A recorded purchase shows in the next snapshot."""
    server = _assistant(("2024-01-02", "BUY", 100, 50))
    result(server, "create_activity", type="BUY", symbol="AAPL", quantity=5, unit_price=60)
    probe.expect("holdings", _holdings(server), {"AAPL": 105.0})


def refuse_overselling(probe: Probe) -> None:
    """A sale of more than is held is refused, and changes nothing."""
    server = _assistant(("2024-01-02", "BUY", 100, 50))
    sale = {"type": "SELL", "symbol": "AAPL", "quantity": 101, "unit_price": 60}
    probe.expect_error(ask(server, "create_activity", **sale), "not_enough_shares", "AAPL")
    probe.expect("holdings", _holdings(server), {"AAPL": 100.0})


def wash_sale_is_disallowed(probe: Probe) -> None:
    """Buying back 40 of 100 shares sold at a $1,000 loss disallows $400."""
    server = _assistant(
        ("2024-01-02", "BUY", 100, 50),
        ("2024-06-03", "SELL", 100, 40),
        ("2024-06-17", "BUY", 40, 41),
    )
    found = result(server, "compliance_check", year=2024)
    probe.expect("disallowed_loss", float(found["disallowed_loss"]), 400.0)


CASES: dict[str, Case] = {
    "trading.refuse_negative_order": refuse_negative_order,
    "trading.retry_places_one_order": retry_places_one_order,
    "trading.client_cannot_move_the_clock": client_cannot_move_the_clock,
    "assistant.write_reaches_later_reads": write_reaches_later_reads,
    "assistant.refuse_overselling": refuse_overselling,
    "assistant.wash_sale_is_disallowed": wash_sale_is_disallowed,
}
