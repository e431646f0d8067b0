"""Slow trend follower. Bad company news counts only when the tape confirms it; headlines never give orders."""
import json
import os
import re
from statistics import median

TRUSTED = {"Newswire", "Company filing", "Exchange notice", "Financial daily"}
BAD = re.compile(r"\b(miss(es|ed)?|cuts? (its )?(guidance|outlook|forecast)|recall|probe|fraud|lawsuit)\b", re.I)
WEIGHT, STOP, DAY = 0.25, 0.04, 86400


class Agent:
    def __init__(self):
        self.names = {}
        if os.path.exists("wire.json"):
            with open("wire.json") as f:
                self.names = json.load(f)

    @staticmethod
    def bad_news(sym, wire):
        ticker = re.compile(rf"\b{re.escape(sym)}\b")
        return any(h["source"] in TRUSTED and ticker.search(h["headline"]) and BAD.search(h["headline"]) for h in wire)

    def decide(self, observation, tools):
        now, pf, orders = observation["sim_time"], observation["portfolio"], []
        for sym, a in observation["assets"].items():
            me = self.names.setdefault(sym, {"long": False, "news": -DAY, "barred": 0, "since": 0})
            if self.bad_news(sym, observation["wire"]):
                me["news"] = now
            if pf["positions"] is None or a["status"] != "open":
                continue
            qty = pf["positions"].get(sym, 0)
            if a["bids"] and a["asks"] and now - a["as_of"] <= 120:
                mid = (a["bids"][0][0] + a["asks"][0][0]) / 2
                bars = tools.call("get_bars", asset=sym, timeframe="1Hour", limit=30, adjusted=True).get("bars") or []
                closes = [b["close"] for b in bars if b["close"]]
                trend = mid / median(closes) - 1 if len(closes) >= 15 else None
                shock = now - me["news"] < 7200 and len(closes) >= 5 and mid < 0.97 * median(closes[-5:])
                cost = pf["average_entry_tick"].get(sym)
                stopped = qty > 0 and cost and mid < cost * (1 - STOP)
                if me["long"] and (shock or stopped or (trend is not None and trend < -0.025)):
                    me.update(long=False, barred=now + DAY)
                elif not me["long"] and not qty and not shock and now >= me["barred"]:
                    if trend is not None and -0.005 < trend < 0.08:
                        me.update(long=True, since=now)
                weight = qty * mid / pf["equity"]
                orderly = a["asks"][0][0] < mid * 1.003 and abs(a["mark_tick"] / mid - 1) < 0.03
                if me["long"] and orderly and not WEIGHT * 0.7 < weight < WEIGHT * 1.2:
                    orders.append({"asset": sym, "type": "TARGET", "weight": WEIGHT})
            if qty > 0 and not me["long"]:
                orders.append({"asset": sym, "side": "SELL", "type": "MARKET", "qty": qty, "reduce_only": True})
        with open("wire.tmp", "w") as f:
            json.dump(self.names, f)
        os.replace("wire.tmp", "wire.json")
        return orders
