import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import jsonschema
import pytest

from roughtape._worlds.events.tools import event_toolbox

# Each of Oracle3's tools, with its arguments.
ORACLE3 = {
    "search_markets": "venue query limit series_ticker",
    "get_market": "venue market_id",
    "get_orderbook": "venue market_id depth",
    "get_quote": "venue market_id",
    "trading_fee": "venue price contracts maker kalshi_multiplier kalshi_maker_fees "
    "polymarket_rate",
    "check_constraint": "relation quotes contracts maker",
    "check_constraint_live": "relation markets contracts maker",
    "list_relation_types": "",
    "list_relations": "market_id spread_type status",
    "fair_value": "market_price lam",
    "paper_order": "venue market_id side contracts limit_price request_id",
    "paper_portfolio": "",
    "paper_reset": "confirm",
}
K = {"venue": "kalshi", "market_id": "K"}
P = {"venue": "polymarket", "market_id": "7"}


@pytest.fixture
def toolbox(venues, tmp_path):
    files = {"ledger": tmp_path / "paper.db", "relations": tmp_path / "relations.json"}
    return lambda: event_toolbox(**files, environ=venues.hosts, **venues.options)


@pytest.fixture
def call(toolbox):
    """Each call is to a new toolbox, so whatever is remembered was on disk."""
    return lambda name, **arguments: toolbox().dispatch(name, arguments)


@pytest.fixture
def order(call):
    def order(contracts, limit_price, side="yes", market=K, **more):
        return call(
            "paper_order", **market, side=side, contracts=contracts, limit_price=limit_price, **more
        )

    return order


def test_oracle3s_names_and_arguments_are_there(toolbox):
    tools = toolbox().offered
    for name, arguments in ORACLE3.items():
        assert set(arguments.split()) <= set(tools[name].schema()["properties"])


def test_a_fetched_quote_is_a_valid_argument_and_agrees_with_the_live_check(call, toolbox):
    arguments = {"relation": "same_event", "contracts": 99}
    quotes = [call("get_quote", **market) for market in (K, P)]
    jsonschema.validate(
        arguments | {"quotes": quotes}, toolbox().offered["check_constraint"].schema()
    )
    live = call("check_constraint_live", markets=[K, P], **arguments)
    assert live["best"] == call("check_constraint", quotes=quotes, **arguments)["best"]
    assert live["best"]["net_edge"] == "1.10725"


def test_stale_and_closed_markets_are_neither_priced_nor_traded(call, order, venues):
    venues.replies["1"] = httpx.Response(200, json=venues.replies["1"], headers={"Age": "600"})
    live = call("check_constraint_live", relation="same_event", markets=[K, P])
    assert "stale" in live["error"]["message"]
    assert "stale" in order(1, 0.9, market=P)["error"]["message"]
    venues.kalshi["status"] = "closed"
    assert "is closed" in order(1, 0.9)["error"]["message"]


def test_a_mistake_in_a_live_check_costs_no_request(call, venues):
    answer = call("check_constraint_live", relation="event_sum", markets=[K, K])
    assert "duplicate contract" in answer["error"]["message"]
    assert not venues.requests


def test_orders_walk_and_use_up_the_book(order, venues):
    first = order(8, 0.5)
    assert (first["status"], first["cost"], first["fees"]) == ("filled", "3.5", "0.1365")
    assert order(1, 0.4)["best_ask"] == "0.5"
    assert order(200, 0.5)["filled"] == "97"
    venues.replies["/markets/K/orderbook"]["orderbook_fp"]["no_dollars"][1][1] = "7.00"
    assert order(5, 0.4)["filled"] == "2"


def test_selling_no_and_buying_yes_share_their_liquidity(order):
    order(5, 0.7, "no")
    assert order(3, 0.6, "no", action="sell")["proceeds"] == "1.8"
    assert order(5, 0.4)["filled"] == "2"


def test_a_round_trip_loses_the_spread_and_fees(call, order):
    order(5, 0.4)
    assert order(6, 0.3, action="sell")["status"] == "rejected"
    order(5, 0.3, action="sell")
    account = call("paper_portfolio")
    # 5 x .02 of spread, then fees of .084 and .08246, rounded up.
    assert (account["positions"], account["realized_pnl"]) == ([], "-0.2665")


def test_an_order_beyond_the_cash_changes_nothing(call, order, venues):
    venues.replies["/markets/K/orderbook"] = {"orderbook": {"no": [[50, 10**6]]}}
    assert order(20_000, 0.5)["status"] == "rejected"
    assert call("paper_portfolio")["cash"] == "10000"


def test_settlement_waits_for_the_venue_and_pays_once(call, order, venues):
    order(5, 0.4)
    order(10, 0.45, "no", market=P)
    venues.gamma.update(closed=True, outcomePrices='["0.001", "0.999"]')
    assert {call("paper_settle", **market)["status"] for market in (K, P)} == {"unresolved"}
    venues.kalshi.update(status="finalized", result="no")
    venues.gamma.update(outcomePrices='["0", "1"]', umaResolutionStatus="resolved")
    assert [call("paper_settle", **m)["positions"][0]["payout"] for m in (K, P)] == ["0", "10"]
    assert call("paper_settle", **P)["status"] == "no_position"
    assert call("paper_portfolio")["cash"] == "10003.29225"


def test_a_retry_fills_once_even_in_a_race_or_with_the_venue_down(call, order, venues):
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: order(2, 0.4, request_id="r"), range(4)))
    assert sum("duplicate" in answer for answer in answers) == 3
    venues.replies.clear()
    assert order(2, 0.4, request_id="r")["filled"] == "2"
    assert "different order" in order(3, 0.4, request_id="r")["error"]["message"]
    assert call("paper_portfolio")["fills"] == 1


def test_reset_needs_confirming(call, order):
    order(5, 0.4)
    assert call("paper_reset")["status"] == "not_reset"
    assert call("paper_portfolio")["positions"]
    call("paper_reset", confirm=True)
    assert order(5, 0.4)["cash"] == "9997.916"


def test_a_file_that_is_no_ledger_is_left_alone(call, tmp_path):
    (tmp_path / "paper.db").write_text("my notes " * 50)
    assert call("paper_reset", confirm=True)["error"]["code"] == "file_error"
    assert (tmp_path / "paper.db").read_text() == "my notes " * 50


def test_saved_relations_are_filtered(call, tmp_path):
    assert call("list_relations")["count"] == 0
    saved = [{"market_a": {"ticker": t}, "spread_type": "same_event"} for t in "KL"]
    (tmp_path / "relations.json").write_text(json.dumps(saved), encoding="utf-16")
    assert call("list_relations", market_id="L")["relations"] == saved[1:]
    assert call("list_relations", spread_type="implication")["count"] == 0
