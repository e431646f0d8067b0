"""An observation as a few lines of text, for a model and for the card."""

from collections.abc import Callable, Iterator
from typing import Any

from roughtape._core.jsonio import Json, encode

INSTRUCTIONS = """\
You trade stocks on an order book, one turn at a time. Prices and cash are in whole cents, \
quantities in whole shares, and time in seconds. Each turn shows your job, the market, new \
headlines and your account. An order is one of:
{"asset": "XYZ", "side": "BUY", "type": "MARKET", "qty": 100}
{"asset": "XYZ", "side": "SELL", "type": "LIMIT", "qty": 100, "price_tick": 10005}
{"asset": "XYZ", "type": "TARGET", "weight": 0.25}
{"type": "CANCEL", "order_id": 31}
A LIMIT order rests until it fills or is cancelled. Selling more than you hold is a short sale. An \
order may carry a client_order_id: sent again under the same one, it is placed only once. Orders \
can take a moment to reach the market; the next turn shows their results."""

_LEVELS = 3
_CLOSES = 4
_ITEMS = 6


def summarise(observation: Json) -> str:
    return "\n".join(_lines(observation))


def _lines(obs: Json) -> Iterator[str]:
    account, mandate = obs["portfolio"], obs["risk_mandate"]
    yield f"Time {obs['sim_time']}, {obs['ticks_left']} left. {obs['brief']}"
    yield (
        f"Mandate: position {mandate['max_position']}, order {mandate['max_order_size']}, leverage "
        f"{mandate['max_leverage']:g}. Cash {account['cash']}, equity {account['equity']}."
    )
    # With many assets, show less of each, to stay within a small model's budget.
    levels = _LEVELS if len(obs["assets"]) <= 3 else 1
    for symbol, asset in obs["assets"].items():
        yield _asset(symbol, asset, account["positions"][symbol], obs["sim_time"], levels)
    if call := account["margin_call"]:
        yield (
            f"MARGIN CALL: cut positions by time {call['deadline']} or the broker will. They need "
            f"equity of {call['required_equity']}."
        )
    yield from _listed("Open orders", account["open_orders"], _open_order)
    # Trouble first, so that it is never what a long list leaves out.
    results = sorted(enumerate(obs["results"], 1), key=lambda pair: pair[1]["accepted"] is True)
    yield from _listed("Last turn's orders", results, _result)
    if forced := sum(fill["qty"] for fill in obs["fills"] if fill["forced"]):
        yield f"The broker closed {forced} shares by force."
    yield from _listed("Errors", obs.get("errors", []), lambda error: error["message"])
    for item in obs["wire"]:
        yield f"Wire, {item['source']}: {encode(item['headline']).decode()}"


def _asset(symbol: str, asset: Json, held: int, now: int, levels: int) -> str:
    def side(rows: list[list[int]]) -> str:
        shown = " ".join(f"{price}x{qty}" for price, qty in rows[:levels]) or "none"
        return f"{shown} (depth {sum(qty for _, qty in rows)})"

    line = symbol if asset["name"] == symbol else f"{symbol} ({asset['name']})"
    if asset["status"] != "open":
        line += f" {asset['status'].upper()}"
    if asset["as_of"] != now:
        line += f" as of time {asset['as_of']}"
    line += f": held {held}; bids {side(asset['bids'])}; asks {side(asset['asks'])}"
    closes = " ".join(str(bar["close"]) for bar in asset["bars"][-min(_CLOSES, levels + 1) :])
    return f"{line}; closes {closes}" if closes else line


def _open_order(order: Json) -> str:
    price = order["price_tick"] or "market"
    left = order["qty"] - order["filled"]
    return f"id {order['id']} {order['side']} {left} {order['asset']} at {price}"


def _result(numbered: tuple[int, Json]) -> str:
    number, result = numbered
    text = f"#{number} {result['status']}"
    if filled := sum(fill["qty"] for fill in result["fills"]):
        text += f" {filled}"
    if result["accepted"] is None and result["client_order_id"]:
        text += f" (client_order_id {encode(result['client_order_id']).decode()})"
    return f"{text}: {result['message']}" if result["message"] else text


def _listed(title: str, items: list[Any], word: Callable[[Any], str]) -> Iterator[str]:
    if items:
        more = f"; and {len(items) - _ITEMS} more" if len(items) > _ITEMS else ""
        yield f"{title}: {'; '.join(map(word, items[:_ITEMS]))}{more}"
