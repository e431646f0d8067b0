"""Random entry, disciplined exit: a seeded coin picks the morning's names, a trailing stop takes them out."""
import json
import os
import random

WEIGHT, TRAIL_BPS, HARD_STOP = 0.2, 250, 0.03


def chosen(date, symbols):
    return random.Random("coin-" + date).sample(sorted(symbols), 2)


def decide(obs):
    pf, now, date = obs["portfolio"], obs["sim_time"], obs["session"]["date"]
    notes = {}
    if os.path.exists("coin.json"):
        with open("coin.json") as f:
            notes = json.load(f)
    verdicts = {r.get("client_order_id"): r["accepted"] for r in obs["results"]}
    orders = []
    for sym, a in obs["assets"].items():
        n = notes.setdefault(sym, {})
        trail = n.get("trail")
        if trail and trail["client_order_id"] in verdicts:
            n["ack"] = verdicts[trail["client_order_id"]]
            if n["ack"] is False:
                trail = n["trail"] = None
        if any(f["asset"] == sym and f["side"] == "SELL" and f["sim_time"] > n.get("opened", now) for f in obs["fills"]):
            n["leaving"] = True
        if pf["positions"] is None:
            continue
        qty = pf["positions"].get(sym, 0)
        mid = None
        if a["status"] == "open" and a["bids"] and a["asks"] and now - a["as_of"] < 120:
            mid = (a["bids"][0][0] + a["asks"][0][0]) / 2

        if qty > 0:
            n["date"] = date
            cost = pf["average_entry_tick"].get(sym)
            if mid and cost and mid < cost * (1 - HARD_STOP):
                n["leaving"] = True
            if n.get("leaving"):
                if a["status"] == "open":
                    orders.append(dict(asset=sym, side="SELL", type="MARKET", qty=qty, reduce_only=True))
            elif not trail:
                n["ack"] = None
                n["trail"] = dict(asset=sym, side="SELL", type="TRAILING_STOP", qty=qty, trail_bps=TRAIL_BPS,
                                  reduce_only=True, client_order_id=f"trail-{sym}-{now}")
                orders.append(n["trail"])
            elif n["ack"] is None:
                orders.append(trail)  # same id, so at most one is live
        elif mid and n.get("date") != date and sym in chosen(date, obs["assets"]):
            calm = a["asks"][0][0] < mid * 1.002 and abs(a["mark_tick"] / mid - 1) < 0.03
            if calm and obs["session"]["next_close"] - now > 3 * 3600:
                notes[sym] = {"date": date, "opened": now}
                orders.append(dict(asset=sym, type="TARGET", weight=WEIGHT))
    with open("coin.tmp", "w") as f:
        json.dump(notes, f)
    os.replace("coin.tmp", "coin.json")
    return orders
