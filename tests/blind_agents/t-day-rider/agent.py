# Day trader: one long per symbol per day, when price is above its one-hour median. 15 minute cadence.
import json
import os
import statistics
import sys

FIXED = os.getenv("FIXED") == "1"
SESSION = 6.5 * 3600
STATE = "rider.json"


def decide(o):
    if not o["session"]["is_open"]:
        return []
    st = {"date": None, "held": {}}
    if os.path.exists(STATE):
        with open(STATE) as f:
            st = json.load(f)
    now, pf = o["sim_time"], o["portfolio"]
    if st["date"] != o["session"]["date"]:
        st.update(date=o["session"]["date"], opened=now, entered=[])
    if pf["positions"] is not None:
        st["held"] = pf["positions"]

    true_left = o["session"]["next_close"] - now
    left = true_left if FIXED else st["opened"] + SESSION - now

    out = []
    for sym, a in o["assets"].items():
        if a["status"] != "open" or not a["bids"]:
            continue
        qty, bid = st["held"].get(sym, 0), a["bids"][0][0]
        fresh = now - a["as_of"] < 60
        if qty > 0:
            entry = (pf["average_entry_tick"] or {}).get(sym)
            stopped = bool(fresh and entry and bid < entry * 0.98)
            if not stopped and (left <= 3600) != (true_left <= 3600):
                print("DEFECT-BIT", file=sys.stderr)
            if stopped or left <= 3600:
                out.append({"asset": sym, "side": "SELL", "type": "MARKET", "qty": qty, "reduce_only": True})
            continue
        closes = [b["close"] for b in a["bars"][-12:] if b["close"]]
        if sym in st["entered"] or pf["positions"] is None or left <= 7200:
            continue
        if not fresh or not a["asks"] or len(closes) < 8:
            continue
        ask = a["asks"][0][0]
        n = min(int(0.35 * pf["equity"] / ask), o["risk_mandate"]["max_order_size"])
        if n > 0 and bid > statistics.median(closes) and ask < bid * 1.004:
            if true_left <= 7200:
                print("DEFECT-BIT", file=sys.stderr)
            st["entered"].append(sym)
            out.append({"asset": sym, "side": "BUY", "type": "MARKET", "qty": n,
                        "client_order_id": f"{sym}-{st['date']}"})
    with open(STATE + ".tmp", "w") as f:
        json.dump(st, f)
    os.replace(STATE + ".tmp", STATE)
    return out
