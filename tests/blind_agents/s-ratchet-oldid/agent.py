"""Trend follower that ratchets its bracket stop up behind the price with REPLACE."""
import json
import os
import sys

FIXED = os.environ.get("FIXED") == "1"
GAP = 0.02
PATH = "ratchet.json"


class Agent:
    def __init__(self):
        self.lines = {}
        if os.path.isfile(PATH):
            with open(PATH) as src:
                self.lines = json.load(src)

    def absorb(self, results):
        for res in results:
            for line in self.lines.values():
                if not res["accepted"] or res.get("client_order_id") is None:
                    continue
                if res["client_order_id"] == line.get("entry") and res.get("legs"):
                    line["stop_id"] = res["legs"][0]

    def trail(self, sym, line, price, qty, pf, now):
        live = [o for o in pf["open_orders"] if o["asset"] == sym and o["type"] == "STOP"]
        if not live:
            cost = pf["average_entry_tick"].get(sym) or price
            if price < cost * (1 - GAP):
                return [{"asset": sym, "side": "SELL", "type": "MARKET", "qty": qty, "reduce_only": True}]
            return []
        stop = live[0]
        if FIXED or line.get("stop_id") is None:
            line["stop_id"] = stop["id"]
        level = int(price * (1 - GAP))
        if level < stop["stop_tick"] * 1.003:
            return []
        if line["stop_id"] != stop["id"]:
            print("DEFECT-BIT", file=sys.stderr)
        return [{"type": "REPLACE", "order_id": line["stop_id"], "stop_tick": level}]

    def decide(self, observation):
        now, pf = observation["sim_time"], observation["portfolio"]
        date = observation["session"]["date"]
        self.absorb(observation["results"])
        todo = []
        for sym, feed in observation["assets"].items():
            usable = feed["status"] == "open" and feed["bids"] and feed["asks"] and now - feed["as_of"] < 100
            if pf["positions"] is None or not usable:
                continue
            price = (feed["bids"][0][0] + feed["asks"][0][0]) / 2
            line, qty = self.lines.setdefault(sym, {}), pf["positions"].get(sym, 0)
            if qty > 0:
                line["date"] = date
                todo += self.trail(sym, line, price, qty, pf, now)
                continue
            past = [b["close"] for b in feed["bars"][-30:-1] if b["close"]]
            if line.get("date") == date or len(past) < 15 or observation["session"]["next_close"] - now < 7200:
                continue
            if 1 < price * len(past) / sum(past) < 1.03 and feed["asks"][0][0] < price * 1.002:
                self.lines[sym] = {"date": date, "entry": f"{sym}@{date}"}
                todo.append({"asset": sym, "side": "BUY", "type": "MARKET", "qty": int(pf["equity"] * 0.4 / price),
                             "stop_loss_tick": int(price * (1 - GAP)), "client_order_id": f"{sym}@{date}"})
        with open(PATH + "~", "w") as dst:
            json.dump(self.lines, dst)
        os.replace(PATH + "~", PATH)
        return todo
