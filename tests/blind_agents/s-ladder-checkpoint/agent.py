"""Builds each position in three clips over the morning, and sells in the afternoon."""
import copy
import json
import os
import sys

FIXED = os.environ.get("FIXED") == "1"
CLIPS, CLIP, SPACING = 3, 0.13, 1800


def write(name, value):
    with open(name + ".w", "w") as out:
        json.dump(value, out)
    os.replace(name + ".w", name)


def read(name):
    if not os.path.exists(name):
        return {}
    with open(name) as src:
        return json.load(src)


class Agent:
    def __init__(self):
        self.state = read("ladder.json")
        self.audit = read("audit.json")  # what was really sent; never used to trade

    def decide(self, obs):
        today = obs["session"]["date"]
        if self.state.get("date") != today:
            self.state = {"date": today, "clips": {}, "next": {}, "out": []}
        before = copy.deepcopy(self.state)
        orders = list(self.orders(obs, today))
        write("ladder.json", self.state if FIXED else before)
        write("audit.json", self.audit)
        return orders

    def orders(self, obs, today):
        s, pf, now = self.state, obs["portfolio"], obs["sim_time"]
        if pf["positions"] is None:
            return
        left = obs["session"]["next_close"] - now
        for sym, a in obs["assets"].items():
            if a["status"] != "open":
                continue
            held, done = pf["positions"].get(sym, 0), s["clips"].get(sym, 0)
            fresh = a["bids"] and a["asks"] and now - a["as_of"] < 60
            cost = pf["average_entry_tick"].get(sym)
            losing = held > 0 and fresh and cost and a["bids"][0][0] < cost * 0.975
            if (losing or left <= 4500) and sym not in s["out"]:
                s["out"].append(sym)
            if held > 0 and (sym in s["out"] or done == 0):
                if sym not in s["out"] and self.audit.get(today + sym):
                    print("DEFECT-BIT", file=sys.stderr)
                yield {"asset": sym, "side": "SELL", "type": "MARKET", "qty": held, "reduce_only": True}
            elif fresh and sym not in s["out"] and done < CLIPS and now >= s["next"].get(sym, 0):
                ask = a["asks"][0][0]
                if ask > a["bids"][0][0] * 1.004:
                    continue
                s["clips"][sym], s["next"][sym] = done + 1, now + SPACING
                sent = self.audit.setdefault(today + sym, [])
                if len(sent) >= CLIPS or (sent and now - sent[-1] < SPACING):
                    print("DEFECT-BIT", file=sys.stderr)
                sent.append(now)
                yield {"asset": sym, "side": "BUY", "type": "LIMIT", "time_in_force": "IOC",
                       "price_tick": int(ask * 1.002), "qty": int(pf["equity"] * CLIP / ask),
                       "client_order_id": f"clip-{sym}-{now}"}
