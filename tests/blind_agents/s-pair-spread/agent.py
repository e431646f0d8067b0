"""Pair trade: long the laggard, short the leader, until the ratio crosses its median."""
import json
import math
import os
import statistics

LEG, STOP, STEP = 0.25, 0.035, 1800


def midpoint(a, now):
    if a["status"] == "open" and a["bids"] and a["asks"] and now - a["as_of"] <= 120:
        return (a["bids"][0][0] + a["asks"][0][0]) / 2


def stretch(tools, x, y, mids):
    series = []
    for sym in (x, y):
        bars = tools.call("get_bars", asset=sym, timeframe="15Min", limit=80, adjusted=True).get("bars") or []
        series.append({b["sim_time"]: b["close"] for b in bars[:-1] if b["close"]})
    logs = [math.log(series[0][t] / series[1][t]) for t in series[0] if t in series[1]]
    if len(logs) < 40:
        return None
    return (math.log(mids[x] / mids[y]) - statistics.median(logs)) / max(statistics.pstdev(logs), 0.002)


class Agent:
    def __init__(self):
        self.plan = {"side": 0, "since": 0, "resume": 0}
        if os.path.exists("pair.json"):
            with open("pair.json") as f:
                self.plan = json.load(f)

    def decide(self, obs, tools):
        pf, now, plan = obs["portfolio"], obs["sim_time"], self.plan
        if pf["positions"] is None:
            return []
        x, y = sorted(obs["assets"])
        held = {s: pf["positions"].get(s, 0) for s in (x, y)}
        mids = {s: midpoint(obs["assets"][s], now) for s in (x, y)}
        z = stretch(tools, x, y, mids) if all(mids.values()) else None

        hurt = False
        for s, qty in held.items():
            cost = pf["average_entry_tick"].get(s)
            if qty and cost and mids[s] and math.copysign(1, qty) * (mids[s] / cost - 1) < -STOP:
                hurt = True
        small = [s for s in held if mids[s] and abs(held[s]) * mids[s] < 0.7 * LEG * pf["equity"]]
        building = now - plan["since"] <= 5 * STEP
        if plan["side"]:
            if hurt or (small and not building) or (z is not None and z * plan["side"] > 0.2):
                plan.update(side=0, resume=now + (86400 if hurt else 2 * STEP))
        elif z is not None and 0.6 < abs(z) < 4 and now >= plan["resume"] and not any(held.values()):
            if obs["session"]["next_close"] - now > 5 * STEP:
                plan.update(side=-1 if z > 0 else 1, since=now)

        orders = []
        for s, sign in ((x, 1), (y, -1)):
            a = obs["assets"][s]
            if not plan["side"]:
                if held[s] and a["status"] == "open":
                    orders.append({"asset": s, "type": "MARKET", "side": "SELL" if held[s] > 0 else "BUY",
                                   "qty": abs(held[s]), "reduce_only": True})
            elif s in small and z is not None and abs(a["mark_tick"] / mids[s] - 1) < 0.03:
                orders.append({"asset": s, "type": "TARGET", "weight": LEG * sign * plan["side"]})
        with open("pair.tmp", "w") as f:
            json.dump(plan, f)
        os.replace("pair.tmp", "pair.json")
        return orders
