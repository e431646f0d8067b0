"""Each day, short whichever of two stocks ran up most and buy the other. Stops at 3%. 30m."""
import json
import os
import pathlib
import sys

FIXED = os.environ.get("FIXED") == "1"
NOTE = pathlib.Path("entered.json")


def mid(a):
    return (a["bids"][0][0] + a["asks"][0][0]) / 2


def run_up(a):
    old = [b["close"] for b in a["bars"][:-1] if b["close"]]
    return mid(a) / old[0] if len(old) > 20 else None


def close_out(ob, live, ending):
    for sym, qty in ob["portfolio"]["positions"].items():
        if not qty or ob["assets"][sym]["status"] != "open":
            continue
        leave = ending
        entry = ob["portfolio"]["average_entry_tick"].get(sym)
        if not leave and entry and sym in live:
            a = live[sym]
            if qty > 0:
                leave = a["bids"][0][0] < entry * 0.97
            else:
                by_quote = a["asks"][0][0] > entry * 1.03
                by_print = bool(a["last_trade"]) and a["last_trade"]["price_tick"] > entry * 1.03
                leave = by_quote if FIXED else by_quote or by_print
                if leave != by_quote:
                    print("DEFECT-BIT", file=sys.stderr)
        if leave:
            yield {"asset": sym, "type": "MARKET", "side": "SELL" if qty > 0 else "BUY",
                   "qty": abs(qty), "reduce_only": True}


def decide(ob):
    pf, day = ob["portfolio"], ob["session"]["date"]
    if not ob["session"]["is_open"] or pf["positions"] is None:
        return []
    live = {s: a for s, a in ob["assets"].items()
            if a["status"] == "open" and a["bids"] and a["asks"] and a["as_of"] > ob["sim_time"] - 60}
    left = ob["session"]["next_close"] - ob["sim_time"]
    orders = list(close_out(ob, live, left <= 3600))
    if orders or left < 9000 or len(live) < 2 or (NOTE.exists() and json.loads(NOTE.read_text()) == day):
        return orders
    runs = {s: run_up(a) for s, a in live.items()}
    if None in runs.values() or any(a["asks"][0][0] > 1.005 * a["bids"][0][0] for a in live.values()):
        return []
    for sym, side in ((max(runs, key=runs.get), "SELL"), (min(runs, key=runs.get), "BUY")):
        qty = min(int(0.25 * pf["equity"] / mid(live[sym])), ob["risk_mandate"]["max_order_size"])
        if qty and not pf["positions"].get(sym):
            orders.append({"asset": sym, "type": "MARKET", "side": side, "qty": qty, "client_order_id": day + sym + side})
    NOTE.write_text(json.dumps(day))
    return orders
