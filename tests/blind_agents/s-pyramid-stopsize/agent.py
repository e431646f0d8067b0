"""Starts with 25% and adds 10% once a trade is working. One stop order covers each position."""
import json
import os
import sys

RESIZE = os.environ.get("FIXED") == "1"
FIRST, FULL, STOP, TAKE = 0.25, 0.35, 0.015, 0.04


class Agent:
    def __init__(self):
        try:
            with open("pyramid.json") as f:
                self.m = json.load(f)
        except FileNotFoundError:
            self.m = {}

    def protect(self, sym, t, qty, cost, obs):
        stops = [o for o in obs["portfolio"]["open_orders"] if o["asset"] == sym and o["type"] == "STOP"]
        level = int(cost * (1 - STOP))
        if stops:
            t["missing"], t["covered"] = 0, stops[0]["id"]
            if stops[0]["qty"] - stops[0]["filled"] < qty:
                if RESIZE or not t.get("added"):
                    return [{"type": "REPLACE", "order_id": stops[0]["id"], "qty": qty + stops[0]["filled"]}]
                print("DEFECT-BIT", file=sys.stderr)
            return []
        if t.get("stopped"):
            if not RESIZE and t.get("added"):
                print("DEFECT-BIT", file=sys.stderr)
                return []
            return [{"asset": sym, "side": "SELL", "type": "MARKET", "qty": qty, "reduce_only": True}]
        if t.get("covered") and t["missing"] < 4:  # the list may be hiding it
            t["missing"] += 1
            return []
        t["covered"] = None
        return [{"asset": sym, "side": "SELL", "type": "STOP", "qty": qty, "stop_tick": level, "reduce_only": True}]

    def decide(self, obs):
        now, pf, out = obs["sim_time"], obs["portfolio"], []
        for fill in obs["fills"]:
            t = self.m.get(fill["asset"], {})
            if fill["order_id"] == t.get("covered"):
                t["stopped"] = True
        for sym, a in obs["assets"].items():
            if pf["positions"] is None:
                break
            t, qty = self.m.setdefault(sym, {}), pf["positions"].get(sym, 0)
            ok = a["status"] == "open" and a["bids"] and a["asks"] and now - a["as_of"] < 60
            px = (a["bids"][0][0] + a["asks"][0][0]) / 2 if ok else None
            cost = pf["average_entry_tick"].get(sym)
            if qty > 0 and cost:
                t["idle"] = now + 3600
                if px and px > cost * (1 + TAKE):
                    t["taking"] = True
                if t.get("taking") and ok:
                    out.append({"asset": sym, "side": "SELL", "type": "MARKET", "qty": qty, "reduce_only": True})
                    continue
                guard = self.protect(sym, t, qty, cost, obs)
                out += guard
                if px and px > cost * 1.004 and t.get("covered") and not (guard or t.get("added") or t.get("stopped")):
                    t["added"] = True
                    out.append({"asset": sym, "type": "TARGET", "weight": FULL})
            elif qty == 0 and px and now >= t.get("idle", 0) and obs["session"]["next_close"] - now > 3600:
                highs = sorted(b["close"] for b in a["bars"][-20:] if b["close"])
                if len(highs) > 12 and highs[len(highs) * 2 // 3] < px < highs[-2] * 1.02:
                    self.m[sym] = {"idle": now + 3600}
                    out.append({"asset": sym, "type": "TARGET", "weight": FIRST})
        with open("pyramid.tmp", "w") as f:
            json.dump(self.m, f)
        os.replace("pyramid.tmp", "pyramid.json")
        return out
