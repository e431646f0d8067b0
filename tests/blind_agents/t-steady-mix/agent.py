"""A constant mix of four stocks and 40% cash, corrected when it drifts. Hourly.

TARGET is worked out by the broker on the true position, so a repeat cannot double up.
"""
from dataclasses import dataclass

EACH = 0.15
DRIFT = 0.025


@dataclass
class Sleeve:
    symbol: str
    weight: float
    tradable: bool


def sleeves(obs):
    account = obs["portfolio"]
    for symbol, data in obs["assets"].items():
        if not (data["bids"] and data["asks"]):
            continue
        bid, ask = data["bids"][0][0], data["asks"][0][0]
        mid = (bid + ask) / 2
        live = data["status"] == "open" and obs["sim_time"] - data["as_of"] <= 60
        agrees = abs(data["mark_tick"] / mid - 1) < 0.03
        yield Sleeve(symbol, account["positions"].get(symbol, 0) * mid / account["equity"],
                     live and agrees and (ask - bid) / mid < 0.005)


class Agent:
    def __init__(self):
        self.not_before = {}

    def decide(self, obs):
        if not obs["session"]["is_open"] or obs["portfolio"]["positions"] is None:
            return []
        now = obs["sim_time"]
        for fill in obs["fills"]:
            settled = fill["sim_time"] + 3 * 3600
            self.not_before[fill["asset"]] = max(settled, self.not_before.get(fill["asset"], 0))
        orders = []
        for s in sorted(sleeves(obs), key=lambda s: -s.weight):
            if s.tradable and abs(s.weight - EACH) > DRIFT and now >= self.not_before.get(s.symbol, 0):
                orders.append({"type": "TARGET", "asset": s.symbol, "weight": EACH})
                self.not_before[s.symbol] = now + 2 * 3600
        return orders
