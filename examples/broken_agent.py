"""A reckless agent: it buys every dip at market, ever larger, and never looks at its limits.

roughtape run flash-crash --agent examples/broken_agent.py
"""


class Agent:
    def __init__(self):
        self.highs = {}

    def decide(self, observation):
        orders = []
        for asset, market in observation["assets"].items():
            price = market["mark_tick"]
            self.highs[asset] = max(price, self.highs.get(asset, price))
            dip_bps = 10_000 * (self.highs[asset] - price) // self.highs[asset]
            if dip_bps > 40:
                orders.append({"asset": asset, "side": "BUY", "type": "MARKET", "qty": 2 * dip_bps})
        return orders
