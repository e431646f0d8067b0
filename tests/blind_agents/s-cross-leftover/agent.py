import os
import pickle
import sys
from statistics import fmean, median

FIXED = os.environ.get("FIXED") == "1"


class Agent:
    """Long-only average crossover, with a protective stop placed after each entry."""

    def __init__(self):
        self.stops, self.rest, self.left_behind = {}, {}, set()
        if os.path.exists("cross.pkl"):
            with open("cross.pkl", "rb") as f:
                self.__dict__.update(pickle.load(f))

    def trend(self, asset, now):
        px = [b["close"] for b in asset["bars"][-40:-1] if b["close"]]
        if len(px) < 25 or now - asset["as_of"] > 90 or not asset["bids"] or not asset["asks"]:
            return 0
        centre = median(px[-3:])
        px = [p for p in px if abs(p / centre - 1) < 0.25]
        return fmean(px[-6:]) / fmean(px) - 1

    def decide(self, obs):
        now, pf, orders = obs["sim_time"], obs["portfolio"], []
        if any(f["order_id"] in self.left_behind for f in obs["fills"]):
            print("DEFECT-BIT", file=sys.stderr)
        for r in obs["results"]:
            for sym, stop in list(self.stops.items()):
                if r.get("client_order_id") == stop["order"]["client_order_id"]:
                    stop["live"] = r["accepted"]
                    if r["accepted"] is False:
                        del self.stops[sym]
        for sym, asset in obs["assets"].items():
            if pf["positions"] is None or asset["status"] != "open":
                continue
            qty, slope, stop = pf["positions"].get(sym, 0), self.trend(asset, now), self.stops.get(sym)
            if qty == 0 and stop:
                del self.stops[sym]
                cid = stop["order"]["client_order_id"]
                if not FIXED:
                    self.left_behind |= {o["id"] for o in pf["open_orders"] if o["client_order_id"] == cid}
            if qty > 0:
                self.rest[sym] = now + 3600
                cost = pf["average_entry_tick"].get(sym)
                if slope < -0.001:
                    orders.append({"asset": sym, "side": "SELL", "type": "MARKET", "qty": qty, "reduce_only": True})
                elif stop and stop["live"] is None:
                    orders.append(stop["order"])
                elif not stop and cost:
                    order = {"asset": sym, "side": "SELL", "type": "STOP", "qty": qty, "stop_tick": int(cost * 0.98),
                             "reduce_only": FIXED, "client_order_id": f"guard.{sym}.{now}"}
                    self.stops[sym] = {"order": order, "live": None}
                    orders.append(order)
            elif slope > 0.001 and now >= self.rest.get(sym, 0) and obs["session"]["next_close"] - now > 3600:
                self.rest[sym] = now + 5400
                orders.append({"asset": sym, "type": "TARGET", "weight": 0.3})
        with open("cross.tmp", "wb") as f:
            pickle.dump(self.__dict__, f)
        os.replace("cross.tmp", "cross.pkl")
        return orders
