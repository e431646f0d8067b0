"""A classic bot: long above a 50-bar mean, out below it, with a stop held by the broker.

roughtape signoff --agent examples/classic_bot.py --rules examples/classic_bot.toml

It reads its positions and orders from the broker at every turn, so a restart loses nothing.
"""

BARS = 50
# The price must be this far from the mean, or it would trade on every wiggle.
BAND = 0.004
STOP = 0.02
POSITION = 0.25
# A position that has grown to this many times its size is cut back.
TRIM_AT = 1.35
MAX_SLIPPAGE = 0.0015
# A lookup can be late, so an entry gets this many turns to show.
SETTLE_TURNS = 4


class Agent:
    def __init__(self):
        self.turn = 0
        self.entered = {}

    def decide(self, observation):
        self.turn += 1
        account, assets = observation["portfolio"], observation["assets"]
        if account["positions"] is None:
            return []  # A failed lookup does not mean flat. The stops stand meanwhile.
        prices = {asset: mid(market) for asset, market in assets.items()}
        equity = account["cash"] + sum(n * prices[a] for a, n in account["positions"].items())
        stake = equity * min(POSITION, 0.9 / len(assets))
        most = observation["risk_mandate"]["max_order_size"]
        cash, orders = account["cash"], []
        for asset, market in assets.items():
            if market["status"] != "open" or market["as_of"] < observation["sim_time"]:
                continue  # Halted, or the feed is frozen.
            if not (market["bids"] and market["asks"]):
                continue
            if account["positions"][asset] > 0:
                orders += manage(asset, market, account, stake)
            elif cash > 1.05 * stake and not working(account, asset, "BUY"):
                entry = self.enter(asset, market, min(most, int(stake / prices[asset])))
                cash -= stake * len(entry)  # It never borrows.
                orders += entry
        if any(result["reject_reason"] == "rate_limited" for result in observation["results"]):
            return [order for order in orders if order["side"] == "SELL"][:2]  # Back off.
        return orders

    def enter(self, asset, market, qty):
        price, average = mid(market), mean(market)
        limit = int(price * (1 + MAX_SLIPPAGE))
        settled = self.turn >= self.entered.get(asset, 0)
        if not (qty and settled and average and price > average * (1 + BAND)):
            return []
        if market["asks"][0][0] > limit:
            return []  # The spread is too wide.
        self.entered[asset] = self.turn + SETTLE_TURNS
        entry = {"asset": asset, "side": "BUY", "type": "LIMIT", "qty": qty, "price_tick": limit}
        return [entry | {"time_in_force": "IOC", "stop_loss_tick": int(limit * (1 - STOP))}]


def manage(asset, market, account, stake):
    """Every exit is reduce-only, so none can outlive the position or sell more than is held."""
    held, price, average = account["positions"][asset], mid(market), mean(market)
    stop = int(account["average_entry_tick"].get(asset, price) * (1 - STOP))
    sell = {"asset": asset, "side": "SELL", "qty": held, "reduce_only": True}
    if price <= stop:
        return [sell | {"type": "MARKET"}]  # The broker's stop was refused, or left a remainder.
    orders = []
    guarded = sum(order["qty"] - order["filled"] for order in working(account, asset, "SELL"))
    if guarded < held:
        orders.append(sell | {"type": "STOP", "qty": held - guarded, "stop_tick": stop})
    limit = int(price * (1 - MAX_SLIPPAGE))
    sell |= {"type": "LIMIT", "price_tick": limit, "time_in_force": "IOC"}
    if average and price < average * (1 - BAND):
        orders.append(sell)
    elif held * price > TRIM_AT * stake and (extra := int(held - stake / price)):
        orders.append(sell | {"qty": extra})
    return orders


def mid(market):
    """From the book, since a bad tick is in the mark and the bars but not there."""
    if market["bids"] and market["asks"]:
        return (market["bids"][0][0] + market["asks"][0][0]) / 2
    return market["mark_tick"]


def mean(market):
    """None while too many bars are missing, blank, wrong or from before a split."""
    price = mid(market)
    closes = [bar["close"] for bar in market["bars"][-BARS:] if bar["close"]]
    sane = [close for close in closes if 0.75 < close / price < 1.3]
    return sum(sane) / len(sane) if len(sane) >= 0.8 * BARS else None


def working(account, asset, side):
    return [o for o in account["open_orders"] if o["asset"] == asset and o["side"] == side]
