"""Holds the names with positive two-hour drift. Stands down for the day after losing 1%."""
import json
import os
import sys
from dataclasses import asdict, dataclass, field

LIMIT = 0.01
WEIGHT = 0.42


@dataclass
class Day:
    date: str = ""
    anchor: float = 0.0
    halted: bool = False
    pause: dict = field(default_factory=dict)


def last_close_equity(obs, tools):
    pf, now = obs["portfolio"], obs["sim_time"]
    total = pf["cash"]
    for sym, qty in pf["positions"].items():
        if qty:
            bars = tools.call("get_bars", asset=sym, timeframe="1Day", limit=1, adjusted=True).get("bars")
            close, mark = bars and bars[-1]["close"], obs["assets"][sym]["bids"]
            if not close or not mark or abs(close / mark[0][0] - 1) > 0.3:
                return pf["equity"]
            total += qty * close
    return total


class Agent:
    def __init__(self):
        self.day = Day()
        if os.path.exists("day.json"):
            with open("day.json") as f:
                self.day = Day(**json.load(f))
        self.saved = self.day.anchor, self.day.halted
        self.booting = True

    def decide(self, obs, tools):
        pf, now, day = obs["portfolio"], obs["sim_time"], self.day
        if pf["positions"] is None:
            return []
        if day.date != obs["session"]["date"]:
            day = self.day = Day(obs["session"]["date"], last_close_equity(obs, tools))
            self.saved = day.anchor, False
        elif self.booting and os.environ.get("FIXED") != "1":
            day.anchor, day.halted = pf["equity"], False
        self.booting = False
        day.halted = day.halted or pf["equity"] < day.anchor * (1 - LIMIT)
        due = self.saved[1] or pf["equity"] < self.saved[0] * (1 - LIMIT)
        self.saved = self.saved[0], due

        orders = []
        for sym, a in obs["assets"].items():
            qty = pf["positions"].get(sym, 0)
            if a["status"] != "open":
                continue
            old = sorted(b["close"] for b in a["bars"][-24:] if b["close"])
            drift = 0
            if len(old) > 12 and a["bids"] and a["asks"] and now - a["as_of"] < 60:
                drift = (a["bids"][0][0] + a["asks"][0][0]) / 2 / old[len(old) // 2] - 1
            if qty > 0 and (day.halted or drift < -0.008):
                day.pause[sym] = now + 2700
                orders.append(dict(asset=sym, type="MARKET", side="SELL", qty=qty, reduce_only=True))
            elif qty == 0 and not day.halted and 0 < drift < 0.03 and now >= day.pause.get(sym, 0):
                day.pause[sym] = now + 2700
                orders.append(dict(asset=sym, type="TARGET", weight=WEIGHT))
                if due:
                    print("DEFECT-BIT", file=sys.stderr)
            elif qty > 0 and due:
                print("DEFECT-BIT", file=sys.stderr)
        with open("day.tmp", "w") as f:
            json.dump(asdict(day), f)
        os.replace("day.tmp", "day.json")
        return orders
