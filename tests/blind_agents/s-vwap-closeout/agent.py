"""Day trader: long above VWAP, short below it, one trade a day in each name."""
import os
import shelve
import sys

FIXED = os.environ.get("FIXED") == "1"
CLOSE_OUT = 90 * 60


def vwap(bars):
    good = [b for b in bars[-37:-1] if b["close"] and b["volume"]]
    if len(good) < 15:
        return None
    return sum(b["close"] * b["volume"] for b in good) / sum(b["volume"] for b in good)


class Agent:
    def decide(self, observation):
        with shelve.open("vwap_days", writeback=True) as db:
            day = db.setdefault(observation["session"]["date"], {})
            orders = []
            for symbol in observation["assets"]:
                order = self.step(symbol, day.setdefault(symbol, {"phase": "new"}), observation)
                if order:
                    orders.append(order)
            return orders

    def step(self, symbol, slot, o):
        now, asset, account = o["sim_time"], o["assets"][symbol], o["portfolio"]
        for result in o["results"]:
            if slot.get("exit") and result.get("client_order_id") == slot["exit"]:
                if result["accepted"] and result["fills"]:
                    slot["sold"] = sum(f["qty"] for f in result["fills"])
                    slot["phase"] = "closed"
        if account["positions"] is None or asset["status"] != "open":
            return None
        shares = account["positions"].get(symbol, 0)
        left = o["session"]["next_close"] - now
        price = None
        if asset["bids"] and asset["asks"] and now - asset["as_of"] <= 60:
            price = (asset["bids"][0][0] + asset["asks"][0][0]) / 2

        if shares:
            if slot["phase"] == "closed" and not FIXED:
                if slot["sold"] < slot["asked"]:
                    print("DEFECT-BIT", file=sys.stderr)
                return None
            entry = account["average_entry_tick"].get(symbol)
            gain = (price / entry - 1) * (1 if shares > 0 else -1) if price and entry else 0
            if slot["phase"] != "in" or left <= CLOSE_OUT or not -0.015 < gain < 0.02:
                slot.update(phase="leaving", exit=f"x-{symbol}-{now}", asked=abs(shares))
                return {"asset": symbol, "type": "MARKET", "side": "SELL" if shares > 0 else "BUY",
                        "qty": abs(shares), "reduce_only": True, "client_order_id": slot["exit"]}
            return None

        level = vwap(asset["bars"])
        if slot["phase"] == "new" and price and level and left > CLOSE_OUT + 1800:
            if 0.001 < abs(price / level - 1) < 0.03 and asset["asks"][0][0] < price * 1.002:
                slot["phase"] = "in"
                return {"asset": symbol, "type": "TARGET", "weight": 0.22 if price > level else -0.22}
        return None
