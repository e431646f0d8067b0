"""Morning strength: one bracketed entry per symbol per day, flat by the close."""
import json
import os
import sys

FIXED = os.environ.get("FIXED") == "1"
STEP, SLICE, FILE = 900, 0.28, "orb.json"


def quote(asset, now):
    if asset["status"] != "open" or now - asset["as_of"] > 120 or not (asset["bids"] and asset["asks"]):
        return None
    bid, ask = asset["bids"][0][0], asset["asks"][0][0]
    return (bid + ask) / 2 if ask - bid < 0.005 * bid else None


class Agent:
    def __init__(self):
        self.s = {"date": None, "done": [], "sent": {}}
        if os.path.exists(FILE):
            with open(FILE) as f:
                self.s = json.load(f)

    def decide(self, obs):
        orders = self.plan(obs)
        with open(FILE + ".tmp", "w") as f:
            json.dump(self.s, f)
        os.replace(FILE + ".tmp", FILE)
        return orders

    def retries(self, obs):
        sent, again = self.s["sent"], []
        for r in obs["results"]:
            order = sent.get(r.get("client_order_id"))
            if order is None or r["accepted"] is not None:
                continue
            if not FIXED:
                order = dict(order, client_order_id=order["client_order_id"] + "r")
                sym = order["asset"]
                if (obs["portfolio"]["positions"] or {}).get(sym) or any(f["asset"] == sym for f in obs["fills"]):
                    print("DEFECT-BIT", file=sys.stderr)
            again.append(order)
        return again

    def plan(self, obs):
        now, book = obs["sim_time"], obs["portfolio"]
        left = obs["session"]["next_close"] - now
        if self.s["date"] != obs["session"]["date"]:
            self.s = {"date": obs["session"]["date"], "done": [], "sent": {}}
        held = book["positions"]
        entries = self.retries(obs) if left > 4 * STEP else []
        exits = []
        for sym, asset in obs["assets"].items():
            if held is None or asset["status"] != "open":
                continue
            qty, mid = held.get(sym, 0), quote(asset, now)
            if qty > 0:
                cost = book["average_entry_tick"].get(sym)
                if left <= 4 * STEP or sym not in self.s["done"] or (mid and cost and mid < cost * 0.98):
                    exits.append({"asset": sym, "side": "SELL", "type": "MARKET", "qty": qty, "reduce_only": True})
                continue
            if not mid or sym in self.s["done"] or left < 10 * STEP:
                continue
            closes = [b["close"] for b in asset["bars"][-12:] if b["close"]]
            if len(closes) < 8 or mid <= sorted(closes)[len(closes) // 2]:
                continue
            size = int(SLICE * book["equity"] / mid)
            if size > 0:
                self.s["done"].append(sym)
                entries.append({"asset": sym, "side": "BUY", "type": "MARKET", "qty": size,
                                "stop_loss_tick": int(mid * 0.98), "take_profit_tick": int(mid * 1.03),
                                "client_order_id": f"{self.s['date']}-{sym}"})
        self.s["sent"] = {o["client_order_id"]: o for o in entries}
        return exits + entries
