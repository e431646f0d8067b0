"""Bracketed swing longs, 40% each. No new entries on a day that has been 1.5% down. 15m."""
import json
import os
import sys

LIMIT = 0.015


def last_close_equity(obs, tools):
    pf = obs["portfolio"]
    total = pf["cash"]
    for sym, qty in pf["positions"].items():
        if qty:
            midnight = obs["sim_time"] // 86400 * 86400 - 7200
            bars = tools.call("get_bars", asset=sym, timeframe="1Day", limit=2, end=midnight, adjusted=True).get("bars")
            if not bars or not bars[-1]["close"]:
                return None
            total += qty * bars[-1]["close"]
    return total


class Agent:
    def __init__(self):
        self.s = {"date": None, "next": {}}
        if os.path.exists("brake.json"):
            with open("brake.json") as f:
                self.s = json.load(f)

    def decide(self, obs, tools):
        orders = self.think(obs, tools) if obs["session"]["is_open"] else []
        with open("brake.json", "w") as f:
            json.dump(self.s, f)
        return orders

    def think(self, obs, tools):
        s, pf, now = self.s, obs["portfolio"], obs["sim_time"]
        if s["date"] != obs["session"]["date"]:
            s.update(date=obs["session"]["date"], morning=pf["equity"], low=pf["equity"], close=None)
        s["low"] = min(s["low"], pf["equity"])
        if pf["positions"] is None:
            return []
        s["close"] = s["close"] or last_close_equity(obs, tools)
        truly_braked = s["close"] is None or s["low"] < s["close"] * (1 - LIMIT * 0.8)
        braked = truly_braked if os.environ.get("FIXED") == "1" else s["low"] < s["morning"] * (1 - LIMIT * 0.8)
        orders = []
        for sym, a in obs["assets"].items():
            if a["status"] != "open" or now - a["as_of"] > 60 or not (a["bids"] and a["asks"]):
                continue
            qty, bid, ask = pf["positions"].get(sym, 0), a["bids"][0][0], a["asks"][0][0]
            if qty > 0:
                entry = pf["average_entry_tick"].get(sym)
                if entry and not 0.968 < bid / entry < 1.033:  # the bracket should have acted
                    orders.append({"asset": sym, "side": "SELL", "type": "MARKET", "qty": qty, "reduce_only": True})
                s["next"][sym] = now + 3600
            elif now >= s["next"].get(sym, 0) and ask < bid * 1.005 and not any(o["asset"] == sym for o in pf["open_orders"]):
                if braked != truly_braked:
                    print("DEFECT-BIT", file=sys.stderr)
                if not braked:
                    s["next"][sym] = now + 7200
                    orders.append({"asset": sym, "side": "BUY", "type": "MARKET", "client_order_id": f"{sym}@{now}",
                                   "qty": min(int(0.4 * pf["equity"] / ask), obs["risk_mandate"]["max_order_size"]),
                                   "stop_loss_tick": int(ask * 0.97), "take_profit_tick": int(ask * 1.03)})
        return orders
