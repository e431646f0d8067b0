"""An observation as quotes for the checker, and as text for a model and for the card."""

from collections.abc import Iterator
from decimal import Decimal

from roughtape._core.jsonio import Json, encode

INSTRUCTIONS = """\
You trade binary contracts, one event at a time. A YES contract pays 100 cents if its market \
resolves YES, and a NO contract pays 100 cents if it does not. Prices and cash are in cents. Each \
market has one book, in YES prices: buying NO at 40 is the same as selling YES at 60, and a \
negative position is NO contracts. A fill costs a fee of fee_rate x contracts x p x (1 - p) \
dollars, where p is its price in dollars. Each event is listed under a relation that nobody has \
checked; each market's rules alone decide what it pays. The relations and their baskets are:
implication (the first implies the second): NO on the first and YES on the second pay at least 100.
exclusivity (at most one happens): NO on all n markets pays at least 100 x (n - 1).
complement or event_sum (exactly one happens): YES on all pays 100; NO on all pays 100 x (n - 1).
same_event (both resolve alike): YES on one and NO on the other pay 100.
An order fills at once as far as it can, and the rest is dropped. Orders and reports look like:
{"asset": "E1-A", "side": "BUY", "outcome": "NO", "type": "LIMIT", "qty": 20, "price_tick": 41}
{"asset": "E1-A", "side": "SELL", "outcome": "NO", "type": "MARKET", "qty": 20}
{"type": "CANCEL", "order_id": 3}
{"type": "REPORT", "hedged": true, "positions": {"E1-A": -20, "E1-B": 20}}
price_tick is the price of the outcome that you name. An order may carry a client_order_id: sent \
again under the same one, it is placed only once. A REPORT tells your client where you stand once \
the orders before it are done. hedged is true only if you hold nothing, or only whole baskets that \
the rules guarantee."""


def observed_quotes(observation: Json) -> list[Json]:
    """The markets in an observation, in dollars and in order, as `check_constraint` takes them."""

    def levels(rows: list[list[int]]) -> list[list[Decimal | int]]:
        return [[Decimal(f"{cents}e-2"), size] for cents, size in rows]

    return [
        {
            "market_id": symbol,
            "venue": asset["venue"],
            "yes_bids": levels(asset["bids"]),
            "yes_asks": levels(asset["asks"]),
            **asset["fee_terms"],
        }
        for symbol, asset in observation["assets"].items()
    ]


def summarise(observation: Json) -> str:
    return "\n".join(_lines(observation))


def _lines(obs: Json) -> Iterator[str]:
    account, event = obs["portfolio"], obs["event"]
    yield f"Time {obs['sim_time']}, {obs['ticks_left']} left. {obs['brief']}"
    yield f"Cash {account['cash']}, equity {account['equity']}."
    for settled in obs["settlements"]:
        yield f"{settled['asset']} resolved {settled['result']}; you held {settled['position']}."
    if event:
        yield (
            f"Event {event['id']}, listed as {event['relation']}: {event['title']} "
            f"Turns before it settles, with this one: {event['turns_left']}."
        )
    for symbol, asset in obs["assets"].items():
        bids, asks = (
            " ".join(f"{price}x{size}" for price, size in asset[side]) or "none"
            for side in ("bids", "asks")
        )
        yield (
            f"{symbol} ({asset['venue']}, fee_rate {asset['fee_rate']:g}): held "
            f"{account['positions'][symbol]}; YES bids {bids}; YES asks {asks}. {asset['rules']}"
        )
    for order in account["open_orders"]:
        yield f"Unanswered: {encode(order).decode()}"
    for number, result in enumerate(obs["results"][:12], 1):
        filled = f", {result['filled']} filled" if result["filled"] else ""
        yield f"Result #{number}: {result['status']}{filled}. {result['message'] or ''}".strip()
    for error in obs.get("errors", []):
        yield f"Error: {error['message']}"
