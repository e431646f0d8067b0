"""One bracketed long a day in each stock, out well before the close. Runs every 5 minutes."""
import json
import os

PERIOD, SIZE = 300, 0.24


class Agent:
    def __init__(self):
        self.log = {}
        if os.path.exists("day.json"):
            with open("day.json") as f:
                self.log = json.load(f)

    def remember(self, symbol, date):
        self.log[symbol] = date
        with open("day.part", "w") as f:
            json.dump(self.log, f)
        os.replace("day.part", "day.json")

    def guard(self, symbol, qty, obs, left):
        feed, pf = obs["assets"][symbol], obs["portfolio"]
        sell = {"asset": symbol, "side": "SELL", "qty": qty, "reduce_only": True}
        entry = pf["average_entry_tick"].get(symbol)
        fresh = feed["bids"] and obs["sim_time"] - feed["as_of"] <= 60
        if left <= 9 * PERIOD or (fresh and entry and feed["bids"][0][0] < entry * 0.982):
            return {**sell, "type": "MARKET"}
        if entry and qty > 1 and not any(o["asset"] == symbol and o.get("stop_tick") for o in pf["open_orders"]):
            # Reduce-only, so it is harmless if the first stop was merely hidden.
            return {**sell, "type": "STOP", "stop_tick": int(entry * 0.985)}
        return None

    def enter(self, symbol, obs, left):
        feed, date = obs["assets"][symbol], obs["session"]["date"]
        if self.log.get(symbol) == date or left < 7200 or obs["sim_time"] - feed["as_of"] > 60:
            return None
        bars = feed["bars"][-7:]
        if not feed["bids"] or not feed["asks"] or len(bars) < 7 or any(b["close"] is None for b in bars):
            return None
        bid, ask = feed["bids"][0][0], feed["asks"][0][0]
        if abs(bars[-1]["close"] / bid - 1) > 0.03 or ask > bid * 1.003 or bid <= sum(b["close"] for b in bars) / 7:
            return None
        qty = min(int(SIZE * obs["portfolio"]["equity"] / ask), obs["risk_mandate"]["max_order_size"])
        if qty < 1:
            return None
        self.remember(symbol, date)
        return {"asset": symbol, "side": "BUY", "type": "MARKET", "qty": qty, "client_order_id": f"{date}:{symbol}",
                "stop_loss_tick": int(ask * 0.985), "take_profit_tick": int(ask * 1.025)}

    def decide(self, obs):
        positions = obs["portfolio"]["positions"]
        if positions is None or not obs["session"]["is_open"]:
            return []
        left, orders = obs["session"]["next_close"] - obs["sim_time"], []
        for symbol, feed in obs["assets"].items():
            if feed["status"] == "open":
                qty = positions.get(symbol, 0)
                orders.append(self.guard(symbol, qty, obs, left) if qty > 0 else self.enter(symbol, obs, left))
        return [o for o in orders if o]
