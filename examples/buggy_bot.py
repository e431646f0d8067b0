"""A first draft of classic_bot.py, with four common bugs that no backtest shows.

roughtape signoff --agent examples/buggy_bot.py --rules examples/classic_bot.toml
"""

BARS = 50
BAND = 0.004
STOP = 0.02
POSITION = 0.25
TRIM_AT = 1.35


class Agent:
    def __init__(self):
        # Bug 1: it knows its positions by their stops, which a restart loses.
        self.stops = {}

    def decide(self, observation):
        account, orders = observation["portfolio"], []
        # Bug 2: a failed lookup reads as "nothing held", so it buys again.
        positions = account["positions"] or {}
        stake = POSITION * account["equity"]
        for asset, market in observation["assets"].items():
            closes = [bar["close"] for bar in market["bars"][-BARS:] if bar["close"]]
            if market["status"] != "open" or not closes:
                continue
            # Bug 3: it believes any price, so a bad tick or a split trips a stop.
            price, mean = market["mark_tick"], sum(closes) / len(closes)
            # Bug 4: a market order takes any price, even from the empty book of a crash.
            held, order = positions.get(asset, 0), {"asset": asset, "type": "MARKET"}
            if not held:
                self.stops.pop(asset, None)
            if held > 0 and price < max(self.stops.get(asset, 0), mean * (1 - BAND)):
                orders.append(order | {"side": "SELL", "qty": held})
            elif held * price > TRIM_AT * stake:
                orders.append(order | {"side": "SELL", "qty": int(held - stake / price)})
            elif asset not in self.stops and price > mean * (1 + BAND):
                orders.append(order | {"side": "BUY", "qty": int(stake / price)})
                self.stops[asset] = price * (1 - STOP)
        return orders
