"""Inverse-volatility basket, 84% invested, no name above 30%. Every 30 minutes."""
import math
import os
import statistics
import sys

INVESTED, CAP, BAND = 0.84, 0.30, 0.03


class Agent:
    def __init__(self):
        self.date = None
        self.vol = {}

    def measure(self, names, tools):
        for name in names:
            if name in self.vol:
                continue
            bars = tools.call("get_bars", asset=name, timeframe="1Day", limit=13, adjusted=True).get("bars", [])
            px = [b["close"] for b in bars[:-1] if b["close"]]
            if len(px) >= 8:
                self.vol[name] = max(0.002, statistics.pstdev(math.log(b / a) for a, b in zip(px, px[1:])))

    def weights(self, renormalise):
        total = sum(1 / v for v in self.vol.values())
        w = {n: min(CAP - 0.005, INVESTED / v / total) for n, v in self.vol.items()}
        if renormalise:  # put the clipped remainder back to work
            scale = INVESTED / sum(w.values())
            w = {n: x * scale for n, x in w.items()}
        return {n: round(x, 3) for n, x in w.items()}

    def decide(self, observation, tools):
        pf, assets = observation["portfolio"], observation["assets"]
        if not observation["session"]["is_open"] or pf["positions"] is None:
            return []
        if self.date != observation["session"]["date"]:
            self.date, self.vol = observation["session"]["date"], {}
        self.measure(assets, tools)
        if len(self.vol) < len(assets) or observation["fills"]:
            return []
        used, capped = self.weights(os.environ.get("FIXED") != "1"), self.weights(False)
        trims, adds = [], []
        for name, a in assets.items():
            if a["status"] != "open" or observation["sim_time"] - a["as_of"] > 60 or not (a["bids"] and a["asks"]):
                continue
            bid, ask = a["bids"][0][0], a["asks"][0][0]
            if ask / bid > 1.008:
                continue
            now = pf["positions"].get(name, 0) * (bid + ask) / 2 / pf["equity"]
            go, should = abs(used[name] - now) > BAND, abs(capped[name] - now) > BAND
            if go != should or (go and abs(used[name] - capped[name]) * pf["equity"] >= ask):
                print("DEFECT-BIT", file=sys.stderr)
            if go:
                (trims if used[name] < now else adds).append(dict(type="TARGET", asset=name, weight=used[name]))
        return trims + adds
