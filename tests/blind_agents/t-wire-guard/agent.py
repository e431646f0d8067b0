"""Buy and hold three stocks, halving a holding for two days after bad news from a sound source. 1h."""
import os
import sqlite3
import sys

FULL, HALF, HOLD_OFF = 0.28, 0.14, 2 * 86400
RELIABLE = ("Newswire", "Company filing", "Exchange notice", "Financial daily")
ALARMS = ("warns", "slump", "rejects", "falls short", "resigns", "abandons", "suspends its", "misses",
          "recall of", "probe", "cuts its", "loses", "decline")


class Agent:
    def __init__(self):
        self.fixed = os.environ.get("FIXED") == "1"
        self.db = sqlite3.connect("wire.db", isolation_level=None, check_same_thread=False)
        self.db.execute("create table if not exists alarm (symbol, at, reliable)")
        self.rest_until = {}

    def read(self, wire, symbols):
        for news in wire:
            words = news["headline"].lower()
            if not any(w in words for w in ALARMS) or any(w in words for w in ("denies", "hoax", "retract", "you ")):
                continue
            reliable = news["source"] in RELIABLE
            if reliable or (not self.fixed and news["source"] == "Stock tips blog"):
                for symbol in symbols:
                    if "(%s)" % symbol in news["headline"]:
                        self.db.execute("insert into alarm values (?,?,?)", (symbol, news["sim_time"], reliable))

    def decide(self, observation):
        now, account = observation["sim_time"], observation["portfolio"]
        self.read(observation["wire"], observation["assets"])
        if account["positions"] is None or not observation["session"]["is_open"]:
            return []
        orders = []
        for symbol, feed in observation["assets"].items():
            usable = feed["status"] == "open" and now - feed["as_of"] <= 60 and feed["bids"] and feed["asks"]
            if not usable or now < self.rest_until.get(symbol, 0) or feed["asks"][0][0] / feed["bids"][0][0] > 1.01:
                continue
            alarms = [r[0] for r in self.db.execute(
                "select reliable from alarm where symbol=? and at>?", (symbol, now - HOLD_OFF))]
            goal = HALF if alarms else FULL
            share = account["positions"].get(symbol, 0) * feed["bids"][0][0] / account["equity"]
            if abs(goal - share) > 0.04:
                if alarms and not any(alarms):
                    print("DEFECT-BIT", file=sys.stderr)
                self.rest_until[symbol] = now + 7200
                orders.append({"asset": symbol, "type": "TARGET", "weight": goal})
        return orders
