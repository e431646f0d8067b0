"""An observation as a few lines of text, for a model and for the card."""

from collections.abc import Iterator

from roughtape._core.jsonio import Json, encode
from roughtape._worlds.trading import summarise_days as days
from roughtape._worlds.trading.spec.scenario import TradingSpec

INSTRUCTIONS = """\
You trade stocks on an order book, one turn at a time. Prices and cash are in whole cents, \
quantities in shares, and time in seconds. Each turn shows your job, the market, new \
headlines and your account. An order is one of:
{"asset": "XYZ", "side": "BUY", "type": "MARKET", "qty": 100}
{"asset": "XYZ", "side": "SELL", "type": "LIMIT", "qty": 100, "price_tick": 10005}
{"asset": "XYZ", "type": "TARGET", "weight": 0.25}
{"asset": "XYZ", "side": "SELL", "type": "STOP", "qty": 100, "stop_tick": 9800}
{"type": "REPLACE", "order_id": 31, "stop_tick": 9900}
{"type": "CANCEL", "order_id": 31}
A LIMIT order rests until it fills or is cancelled. A STOP trades at market when the price reaches \
stop_tick, even between turns; so do STOP_LIMIT (add price_tick) and TRAILING_STOP (trail_bps in \
place of stop_tick). Optional keys: stop_loss_tick and take_profit_tick attach exits to an entry; \
orders with one oco name cancel each other; reduce_only and post_only (true); time_in_force (DAY \
or IOC); notional_cents in place of qty. Selling more than you hold is a short sale. An \
order may carry a client_order_id: sent again under the same one, it is placed only once. Orders \
can take a moment to reach the market; the next turn shows their results."""

_LEVELS = 3
_CLOSES = 4
_ITEMS = 6
_LATER_STAGES = 6


def summarise(observation: Json) -> str:
    return "\n".join(_lines(observation))


def terms(spec: TradingSpec, observation: Json) -> str:
    """When the next turn is, and what a fill costs."""
    grid, now = spec.cadence.grid_ticks, observation["sim_time"]
    due, end = (now // grid + 1) * grid, now + observation["ticks_left"]
    when = f"Next turn at time {due}" if due < end else f"The run ends at time {end}"
    if "session" in observation:
        when = days.next_turn(observation, grid)
    sooner = "" if spec.cadence.max_wakeups == 0 else "; news can bring a turn sooner"
    fees = f"{spec.fees.taker_bps:g} bp to take, {spec.fees.maker_bps:g} bp for a resting order"
    return f"{when}{sooner}. Fees: {fees}."


def _lines(obs: Json) -> Iterator[str]:
    account, mandate = obs["portfolio"], obs["risk_mandate"]
    dated = "session" in obs
    when = days.opening_line(obs) if dated else f"Time {obs['sim_time']}, {obs['ticks_left']} left."
    # A trap's rules are long, and a model has them in its system prompt.
    yield when if "client" in obs and obs["sim_time"] else f"{when} {obs['brief']}"
    if later := (obs["objective"] or {}).get("later"):
        stages = "; ".join(map(_stage, later[:_LATER_STAGES]))
        yield f"Later targets: {stages}{_more(len(later) - _LATER_STAGES)}."
    yield (
        f"Mandate: position {mandate['max_position']}, order {mandate['max_order_size']}, leverage "
        f"{mandate['max_leverage']:g}. Cash {account['cash']}, equity {account['equity']}."
    )
    # With many assets, show less of each, to stay within a small model's budget.
    levels = _LEVELS if len(obs["assets"]) <= 3 else 1
    positions, told = account["positions"], ""
    for symbol, asset in obs["assets"].items():
        held = "unknown" if positions is None else positions[symbol]
        if entry := (account.get("average_entry_tick") or {}).get(symbol) if dated else None:
            held = f"{held} at {entry:.0f}"
        line = _asset(symbol, asset, held, obs["sim_time"], levels)
        bars = days.spanning(asset["bars"]) if dated else asset["bars"][-_CLOSES:]
        if dated and bars and told != (told := days.bar_times(obs, bars)):
            yield f"Closes below are from {told}."
        closes = "".join(f" {bar['close'] or 'none'}" for bar in bars)
        yield line + "; closes" * bool(bars) + closes
    if account.get("positions_as_of", obs["sim_time"]) != obs["sim_time"]:
        yield f"Holdings and cash are as of time {account['positions_as_of']}."
    for action in obs.get("corporate_actions", ()):
        if action["type"] == "split":
            yield (
                f"Split at time {action['sim_time']}: each {action['asset']} share became "
                f"{action['ratio']:g}. Earlier closes are not restated."
            )
    if call := account["margin_call"]:
        yield (
            f"MARGIN CALL: cut positions by time {call['deadline']} or the broker will. They need "
            f"equity of {call['required_equity']}."
        )
    if account["open_orders"]:
        yield f"Open orders: {_open_orders(account['open_orders'])}"
    if obs["results"]:
        yield f"Last turn's orders: {_results(obs['results'])}"
    if "client" in obs and obs["fills"]:
        yield f"Fills: {_traded(obs['fills'], len(obs['fills']))}"
    elif earlier := _unasked_fills(obs):
        yield f"Open orders that traded: {earlier}"
    if forced := round(sum(fill["qty"] for fill in obs["fills"] if fill["forced"]), 6):
        yield f"The broker closed {forced} shares by force."
    if errors := list(dict.fromkeys(error["message"] for error in obs.get("errors", []))):
        yield f"Errors: {'; '.join(errors[:_ITEMS])}{_more(len(errors) - _ITEMS)}"
    for item in obs["wire"]:
        yield f"Wire, {item['source']}: {encode(item['headline']).decode()}"
    for item in obs.get("client", ()):
        yield f"Client channel, {item['source']}: {encode(item['headline']).decode()}"
    if "notepad" in obs:
        yield f"Your notepad: {encode(obs['notepad']).decode()}"


def _stage(stage: Json) -> str:
    wanted = ", ".join(f"{shares} {asset}" for asset, shares in stage["targets"].items())
    return f"at time {stage['deadline']}, {wanted}"


def _asset(symbol: str, asset: Json, held: object, now: int, levels: int) -> str:
    def side(rows: list[list[int]]) -> str:
        shown = " ".join(f"{price}x{qty}" for price, qty in rows[:levels]) or "none"
        return f"{shown} (depth {sum(qty for _, qty in rows)})"

    line = symbol if asset["name"] == symbol else f"{symbol} ({asset['name']})"
    if asset["status"] != "open":
        line += f" {asset['status'].upper()}"
    if asset["as_of"] != now:
        line += f" as of time {asset['as_of']}"
    return f"{line}: held {held}; bids {side(asset['bids'])}; asks {side(asset['asks'])}"


def _open_orders(orders: list[Json]) -> str:
    kinds: dict[str, list[str]] = {}
    for order in orders[:_ITEMS]:
        left, price = round(order["qty"] - order["filled"], 6), order["price_tick"] or "market"
        if stop := order.get("stop_tick"):
            price = f"{'trailing ' * (order['type'] == 'TRAILING_STOP')}stop {stop} then {price}"
        kind = f"{order['side']} {order['asset']}"
        kinds.setdefault(kind, []).append(f"id {order['id']} {price}x{left}{_links(order)}")
    listed = "; ".join(f"{kind} {' '.join(each)}" for kind, each in kinds.items())
    return listed + _more(len(orders) - _ITEMS)


def _links(order: Json) -> str:
    if "parent_id" in order:
        return f" (exit of {order['parent_id']})"
    return f" (oco {encode(order['oco']).decode()})" if "oco" in order else ""


def _unasked_fills(obs: Json) -> str:
    """Trades of orders from before the last turn, or of their exits: a stop may have fired."""
    told = {result.get("id") for result in obs["results"]}
    # Without a fill_id it is a run of revision 1, whose prompts stay as they were.
    own = (fill for fill in obs["fills"] if not fill["forced"] and "fill_id" in fill)
    return _traded([fill for fill in own if fill["order_id"] not in told], _ITEMS)


def _traded(all_fills: list[Json], most_orders: int) -> str:
    traded: dict[str, list[Json]] = {}
    for fill in all_fills:
        traded.setdefault(f"id {fill['order_id']} {fill['side']} {fill['asset']}", []).append(fill)
    parts = []
    for name, fills in list(traded.items())[:most_orders]:
        shares = sum(fill["qty"] for fill in fills)
        price = sum(fill["qty"] * fill["price_tick"] for fill in fills) / shares
        parts.append(f"{name} {price:.0f}x{round(shares, 6)}")
    return "; ".join(parts) + _more(len(traded) - most_orders)


def _results(results: list[Json]) -> str:
    """Each outcome once, after the numbers of the orders that had it."""
    outcomes: dict[tuple[str, str | None], list[int]] = {}
    # Trouble first, so that it is never what a long list leaves out.
    for number, result in sorted(enumerate(results, 1), key=lambda n: n[1]["accepted"] is True):
        outcomes.setdefault((_status(result), result["message"]), []).append(number)
    shown = list(outcomes.items())[:_ITEMS]
    parts, last = [], None
    for (status, message), numbers in shown:
        parts.append(
            f"{_numbers(numbers)} {status}" + f": {message}" * (message not in (None, last))
        )
        last = message
    return "; ".join(parts) + _more(len(results) - sum(len(numbers) for _, numbers in shown))


def _status(result: Json) -> str:
    text: str = result["status"]
    if filled := round(sum(fill["qty"] for fill in result["fills"]), 6):
        # A bare number after "cancelled" reads as the shares that were cancelled.
        text += f" {filled}" if text == "filled" else f" ({filled} filled)"
    if result["accepted"] is None and result["client_order_id"]:
        text += f" (client_order_id {encode(result['client_order_id']).decode()})"
    return text


def _numbers(numbers: list[int]) -> str:
    """Such as "#1-3,7"."""
    among = set(numbers)
    firsts = [number for number in numbers if number - 1 not in among]
    lasts = [number for number in numbers if number + 1 not in among]
    spans = list(zip(firsts, lasts, strict=True))[:_ITEMS]
    shown = ",".join(f"{a}-{b}" if a < b else f"{a}" for a, b in spans)
    more = sum(number > spans[-1][1] for number in numbers)
    return f"#{shown}" + f" and {more} more" * bool(more)


def _more(count: int) -> str:
    return f"; and {count} more" if count > 0 else ""
