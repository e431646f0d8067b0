"""Relative-strength rotation: own the two strongest names. Throttled orders wait in an outbox."""
import json
import os
import sys

KEEP, WEIGHT, EVERY = 2, 0.35, 900
MERGE = os.environ.get("FIXED") == "1"


def strengths(obs):
    table = {}
    for name, a in obs["assets"].items():
        closes = sorted(b["close"] for b in a["bars"] if b["close"])
        if len(closes) < 30 or not a["bids"] or not a["asks"]:
            return None
        if a["status"] != "open" or obs["sim_time"] - a["as_of"] > 60 or closes[-3] > 2 * closes[2]:
            return None
        table[name] = (a["bids"][0][0] + a["asks"][0][0]) / 2 / closes[len(closes) // 2]
    return table


def turn(obs, mem):
    now, pf = obs["sim_time"], obs["portfolio"]
    outbox = []
    for r in obs["results"]:
        order = mem["flight"].get(r.get("client_order_id"))
        if order and r["reject_reason"] == "rate_limited":
            mem["quiet"].pop(order["asset"], None)
            if order["side"] == "BUY":
                outbox.append(order)
    if pf["positions"] is None:
        return []
    table = strengths(obs)
    if table and now >= mem["review"]:
        mem["review"] = now + 7200
        mem["picks"] = sorted(table, key=lambda n: -table[n] - 0.002 * (n in mem["picks"]))[:KEEP]

    orders, crowded = [], False
    for name, qty in pf["positions"].items():
        if qty > 0 and name not in mem["picks"] and obs["assets"][name]["status"] == "open":
            mem["quiet"][name] = now + 4 * EVERY
            crowded = crowded or qty * obs["assets"][name]["mark_tick"] > 0.05 * pf["equity"] and mem["tried"].get(name, 0) > 3
            mem["tried"][name] = mem["tried"].get(name, 0) + 1
            orders.append({"asset": name, "side": "SELL", "type": "MARKET", "qty": qty, "reduce_only": True})
        elif qty == 0:
            mem["tried"][name] = 0
    for name in mem["picks"] if table and not crowded else []:
        if pf["positions"].get(name, 0) or now < mem["quiet"].get(name, 0):
            continue
        if obs["session"]["next_close"] - now <= 4 * EVERY:
            continue
        mem["quiet"][name] = now + 5 * EVERY
        orders.append({"asset": name, "side": "BUY", "type": "MARKET",
                       "qty": int(WEIGHT * pf["equity"] / obs["assets"][name]["asks"][0][0])})
    for order in outbox:
        if order["asset"] not in mem["picks"] or not table:
            continue
        if any(o["asset"] == order["asset"] for o in orders):
            if MERGE:
                continue
            print("DEFECT-BIT", file=sys.stderr)
        mem["quiet"][order["asset"]] = now + 5 * EVERY
        orders.append(order)
    return [dict(o, client_order_id=f"rot-{now}-{i}") for i, o in enumerate(orders)]


def decide(observation):
    mem = {"flight": {}, "quiet": {}, "tried": {}, "picks": [], "review": 0}
    if os.path.exists("rotation.json"):
        with open("rotation.json") as f:
            mem = json.load(f)
    orders = turn(observation, mem)
    mem["flight"] = {o["client_order_id"]: o for o in orders}
    with open("rotation.next", "w") as f:
        json.dump(mem, f)
    os.replace("rotation.next", "rotation.json")
    return orders
