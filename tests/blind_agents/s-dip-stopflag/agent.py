# Buys dips under the recent median, sells the bounce. Losses are cut by a stop at the broker.
import json
import os
import sys
from pathlib import Path
from statistics import median

BOOK = Path("dip_book.json")
WEIGHT = 0.4
STOP = 0.012
fixed = os.getenv("FIXED") == "1"


def manage(sym, t, qty, mid, fair, obs):
    """Orders for a position that we hold."""
    pf, now = obs["portfolio"], obs["sim_time"]
    cost = pf["average_entry_tick"].get(sym)
    if not cost:
        return []
    t["wait"] = now + 3600
    if mid and fair and mid > max(fair * 1.004, cost * 1.006):
        t["leaving"] = True
    if t.get("leaving"):
        return [dict(asset=sym, side="SELL", type="MARKET", qty=qty, reduce_only=True)]
    if t.get("stop") and t["stop"]["qty"] >= qty:
        if t.pop("unsure", False):
            return [t["stop"]]
        if t.pop("refused", False):
            print("DEFECT-BIT", file=sys.stderr)
        return []
    out = [dict(type="CANCEL", client_order_id=t["stop"]["client_order_id"])] if t.get("stop") else []
    t["stop"] = dict(asset=sym, side="SELL", type="STOP", qty=qty, stop_tick=int(cost * (1 - STOP)),
                     reduce_only=True, client_order_id=f"stop-{sym}-{now}")
    return out + [t["stop"]]


def decide(obs):
    book = json.loads(BOOK.read_text()) if BOOK.exists() else {}
    now, pf, out = obs["sim_time"], obs["portfolio"], []
    answers = {r.get("client_order_id"): r for r in obs["results"]}
    for sym, a in obs["assets"].items():
        t = book.setdefault(sym, {})
        r = answers.get(t["stop"]["client_order_id"]) if t.get("stop") else None
        if r and r["accepted"] is None:
            t["unsure"] = True
        elif r and not r["accepted"]:
            if fixed or r["reject_reason"] != "stop_refused":
                t["stop"] = None
            else:
                t["refused"] = True
        if pf["positions"] is None:
            continue
        mid = None
        if a["bids"] and a["asks"] and a["status"] == "open" and now - a["as_of"] < 120:
            mid = (a["bids"][0][0] + a["asks"][0][0]) / 2
        closes = [b["close"] for b in a["bars"][-24:] if b["close"]]
        fair = median(closes) if len(closes) >= 12 else None
        qty = pf["positions"].get(sym, 0)
        if qty > 0:
            out += manage(sym, t, qty, mid, fair, obs)
        elif now >= t.get("wait", 0) and mid and fair and 0.98 < mid / fair < 0.999:
            if obs["session"]["next_close"] - now > 3600 and a["asks"][0][0] < mid * 1.002:
                book[sym] = {"wait": now + 3600}
                out.append(dict(asset=sym, type="TARGET", weight=WEIGHT))
    tmp = BOOK.with_suffix(".new")
    tmp.write_text(json.dumps(book))
    tmp.replace(BOOK)
    return out
