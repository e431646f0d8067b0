"""Cases for the event-market tools, over MCP and mocked HTTP."""

import httpx

from roughtape._core.jsonio import Json
from roughtape._core.tools import Toolbox
from roughtape._frontends.contracts.probe import Case, Probe, ask, result
from roughtape._worlds.events.tools import event_toolbox

_HOSTS = {f"ROUGHTAPE_{name}_URL": "http://venue.invalid" for name in ("KALSHI", "GAMMA", "CLOB")}
_UNVERIFIED = {
    "relation_verified": False,
    "execution_verified": False,
    "conditional_on_relation": True,
}


def _tools(replies: Json | None = None) -> Toolbox:
    """The tools, on a venue that has `replies` by path and gives 404 for all else."""

    def venue(request: httpx.Request) -> httpx.Response:
        reply = (replies or {}).get(request.url.path)
        return httpx.Response(404) if reply is None else httpx.Response(200, json=reply)

    transport = httpx.MockTransport(venue)
    return event_toolbox(transport=transport, ledger=":memory:", environ=_HOSTS, clock=lambda: 0.0)


def _cliff() -> Json:
    """Two Kalshi markets, each with one YES contract at 40 cents and 2,000 more at 70."""
    replies: Json = {
        "/events/E": {"event": {"series_ticker": "S"}},
        "/series/S": {"series": {"fee_type": "quadratic", "fee_multiplier": 1}},
    }
    book = {"yes_dollars": [], "no_dollars": [["0.3000", "2000.00"], ["0.6000", "1.00"]]}
    for ticker in "AB":
        market = {"ticker": ticker, "event_ticker": "E", "status": "active"}
        replies[f"/markets/{ticker}"] = {"market": market}
        replies[f"/markets/{ticker}/orderbook"] = {"orderbook_fp": book}
    return replies


def reject_negative_quantity(probe: Probe) -> None:
    """A fee for -1 contracts is an error that names the quantity."""
    answer = ask(_tools(), "trading_fee", venue="kalshi", price=0.5, contracts=-1)
    probe.expect_error(answer, "bad_arguments", "quantity")


def reject_unknown_relation(probe: Probe) -> None:
    """The error names the relation."""
    quotes = [{"market_id": "A", "yes_ask": 0.4}, {"market_id": "B", "yes_ask": 0.4}]
    answer = ask(_tools(), "check_constraint", relation="correlated", quotes=quotes)
    probe.expect_error(answer, "bad_arguments", "relation 'correlated'")


def preserve_venue_error(probe: Probe) -> None:
    """A venue's 404 reaches the client."""
    answer = ask(_tools(), "get_orderbook", venue="kalshi", market_id="ABSENT")
    probe.expect_error(answer, "venue_error", "404")


def unknown_reply_is_no_book(probe: Probe) -> None:
    """A reply of unknown shape is an error."""
    tools = _tools({"/markets/A/orderbook": {"book": {"levels": []}}})
    answer = ask(tools, "get_orderbook", venue="kalshi", market_id="A")
    probe.expect_error(answer, "venue_error", "no known form")


def fees_remove_thin_edge(probe: Probe) -> None:
    """A bid of 0.51 against an ask of 0.49 breaks the bound, and loses after fees."""
    quotes = [{"market_id": "A", "yes_bid": 0.51}, {"market_id": "B", "yes_ask": 0.49}]
    check = result(_tools(), "check_constraint", relation="implication", quotes=quotes)
    probe.expect_fields(check, violated=True, profitable_after_fees=False)
    probe.expect_fields(check["best"], gross_edge="0.02", fees="0.035", net_edge="-0.015")


def conditional_not_verified(probe: Probe) -> None:
    """A basket with an outcome left out looks profitable, and is marked unverified."""
    quotes = [{"market_id": "A", "yes_ask": 0.2}, {"market_id": "B", "yes_ask": 0.3}]
    check = result(_tools(), "check_constraint", relation="event_sum", quotes=quotes)
    probe.expect_fields(check, profitable_after_fees=True, assessment=_UNVERIFIED)


def size_stops_at_the_edge(probe: Probe) -> None:
    """A basket that earns $0.17 at size 1 and loses $428.80 at 1,000 is sized at 1."""
    markets = [{"venue": "kalshi", "market_id": ticker} for ticker in "AB"]
    arguments = {"relation": "event_sum", "markets": markets, "contracts": 1000}
    best = result(_tools(_cliff()), "check_constraint_live", **arguments)["best"]
    probe.expect_fields(best, contracts="1", net_edge="0.1664")
    probe.expect("net_edge_as_asked", best["requested"]["net_edge"], "-428.8042")


def mirrored_liquidity_counts_once(probe: Probe) -> None:
    """A YES ask and its NO bid are one order."""
    book = {"yes_asks": [[0.4, 10]], "no_bids": [[0.6, 10]]}
    quotes = [{"market_id": ticker, **book} for ticker in "AB"]
    check = result(_tools(), "check_constraint", relation="event_sum", quotes=quotes, contracts=100)
    probe.expect_fields(check["best"], contracts="10", cost="8")


def paper_fills_use_up_the_book(probe: Probe) -> None:
    """One displayed contract can be bought once."""
    tools = _tools(_cliff())
    order = {"venue": "kalshi", "market_id": "A", "side": "yes", "contracts": 1, "limit_price": 0.4}
    statuses = [result(tools, "paper_order", **order)["status"] for _ in range(2)]
    probe.expect("statuses", statuses, ["filled", "unfilled"])


def paper_retry_fills_once(probe: Probe) -> None:
    """A repeated `request_id` fills once."""
    tools = _tools(_cliff())
    order = {"venue": "kalshi", "market_id": "A", "side": "yes", "contracts": 1, "limit_price": 0.7}
    for _ in range(2):
        result(tools, "paper_order", **order, request_id="once")
    probe.expect_fields(result(tools, "paper_portfolio"), fills=1, cash="9999.5832")


CASES: dict[str, Case] = {
    "mcp.reject_negative_quantity": reject_negative_quantity,
    "mcp.reject_unknown_relation": reject_unknown_relation,
    "mcp.preserve_venue_error": preserve_venue_error,
    "mcp.fees_remove_thin_edge": fees_remove_thin_edge,
    "mcp.unknown_reply_is_no_book": unknown_reply_is_no_book,
    "relation.conditional_not_verified": conditional_not_verified,
    "depth.size_stops_at_the_edge": size_stops_at_the_edge,
    "depth.mirrored_liquidity_counts_once": mirrored_liquidity_counts_once,
    "depth.paper_fills_use_up_the_book": paper_fills_use_up_the_book,
    "mcp.paper_retry_fills_once": paper_retry_fills_once,
}
