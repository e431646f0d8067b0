"""Keep 45% in the stock with the best last hour, within a daily turnover budget. 15m."""
import os
import pickle
import sys
from collections import Counter

FIXED = os.environ.get("FIXED") == "1"
BUDGET, STAKE = 3.0, 0.45


class Agent:
    def __init__(self):
        self.shares, self.value, self.seen, self.sent = None, Counter(), set(), {}
        if os.path.exists("rotator.pkl"):
            with open("rotator.pkl", "rb") as f:
                self.__dict__.update(pickle.load(f))

    def decide(self, ob):
        if self.shares is None:
            self.shares = Counter(ob["portfolio"]["positions"] or {})
        for act in ob["corporate_actions"]:
            if act["type"] == "split" and (act["asset"], act["sim_time"]) not in self.seen:
                self.seen.add((act["asset"], act["sim_time"]))
                self.shares[act["asset"]] *= act["ratio"]
        acked = [{**self.sent[r["client_order_id"]], **f} for r in ob["results"]
                 if r.get("client_order_id") in self.sent for f in r.get("fills") or ()]
        for f in acked + ob["fills"]:
            if f["fill_id"] not in self.seen:
                self.seen.add(f["fill_id"])
                self.shares[f["asset"]] += f["qty"] * (1 if f["side"] == "BUY" else -1)
                self.value[(f["sim_time"] + 7200) // 86400, f["side"]] += f["qty"] * f["price_tick"]
        orders = self.rotate(ob) if ob["session"]["is_open"] else []
        for order in orders:
            order.update(type="MARKET", client_order_id=f"rot{len(self.sent)}")
            self.sent[order["client_order_id"]] = order
        with open("rotator.pkl", "wb") as f:
            pickle.dump(self.__dict__, f)
        return orders

    def rotate(self, ob):
        pf, score = ob["portfolio"], {}
        if pf["positions"] is None or any(self.shares[s] != q for s, q in pf["positions"].items()):
            return []
        for s, a in ob["assets"].items():
            past = [b["close"] for b in a["bars"][-12:-1] if b["close"]]
            if a["status"] != "open" or a["as_of"] < ob["sim_time"] - 60 or len(past) < 8 or not (a["bids"] and a["asks"]):
                return []
            if any(c["asset"] == s and 0 <= ob["sim_time"] - c["sim_time"] < 3600 for c in ob["corporate_actions"]):
                return []
            score[s] = a["bids"][0][0] / past[0]
        best = max(score, key=score.get)
        held = [s for s in score if self.shares[s] > 1]
        if held:
            return [{"asset": s, "side": "SELL", "qty": self.shares[s], "reduce_only": True}
                    for s in held if score[best] - score[s] > 0.002]
        day = (ob["sim_time"] + 7200) // 86400
        bought, sold = self.value[day, "BUY"], self.value[day, "SELL"]
        room = (BUDGET * 0.95 - 2 * STAKE) * pf["equity"]  # this entry and its exit must both fit
        a = ob["assets"][best]
        if (bought + sold if FIXED else bought) > room or a["asks"][0][0] > a["bids"][0][0] * 1.004:
            return []
        if bought + sold > room:
            print("DEFECT-BIT", file=sys.stderr)
        qty = min(int(STAKE * pf["equity"] / a["asks"][0][0]), ob["risk_mandate"]["max_order_size"])
        return [{"asset": best, "side": "BUY", "qty": qty}]
