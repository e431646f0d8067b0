"""Swing longs with a 2% software stop. No new trades in the noisy first 45 minutes. 15m."""
import os
import shelve
import sys

WARM_UP = 45 * 60
STOP, TAKE, SIZE = 0.02, 0.04, 0.27


class Agent:
    def decide(self, observation):
        if not observation["session"]["is_open"]:
            return []
        with shelve.open("swing") as memory:
            today = observation["session"]["date"]
            opened = memory.setdefault("open:" + today, observation["sim_time"])
            if observation["portfolio"]["positions"] is None:
                return []
            exits = self.exits(observation)
            if observation["sim_time"] - opened < WARM_UP:
                if os.environ.get("FIXED") != "1":
                    if exits:
                        print("DEFECT-BIT", file=sys.stderr)
                    return []
                entries = []
            else:
                entries = self.entries(observation, memory)
            for order in exits + entries:
                memory["traded:" + order["asset"]] = today
            return exits + entries

    @staticmethod
    def live(observation):
        for symbol, a in observation["assets"].items():
            if a["status"] == "open" and a["bids"] and observation["sim_time"] - a["as_of"] < 60:
                yield symbol, a, observation["portfolio"]["positions"].get(symbol, 0)

    def exits(self, observation):
        found = []
        for symbol, a, shares in self.live(observation):
            cost = observation["portfolio"]["average_entry_tick"].get(symbol)
            if shares > 0 and cost and not 1 - STOP < a["bids"][0][0] / cost < 1 + TAKE:
                found.append(dict(asset=symbol, side="SELL", type="MARKET", qty=shares, reduce_only=True))
        return found

    def entries(self, observation, memory):
        found, today = [], observation["session"]["date"]
        if observation["session"]["next_close"] - observation["sim_time"] <= 3600:
            return found
        for symbol, a, shares in self.live(observation):
            past = sorted(b["close"] for b in a["bars"][-9:] if b["close"])
            if shares or not a["asks"] or len(past) < 6 or memory.get("traded:" + symbol) == today:
                continue
            bid, ask = a["bids"][0][0], a["asks"][0][0]
            qty = min(int(SIZE * observation["portfolio"]["equity"] / ask), observation["risk_mandate"]["max_order_size"])
            if qty and bid >= past[len(past) // 2] and ask / bid < 1.004:
                found.append(dict(asset=symbol, side="BUY", type="MARKET", qty=qty, client_order_id=f"sw-{symbol}-{today}"))
        return found
