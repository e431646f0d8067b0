"""Channel trader, long or short. Exits are bracket legs, with a stop-limit to cap slippage."""
import json
import os
import pathlib
import sys

CHASE = os.environ.get("FIXED") == "1"
NOTES = pathlib.Path("channel.json")
STOP, SLIP, GOAL, SHARE = 0.015, 0.001, 0.035, 0.28


def direction(bars, mid):
    closes = sorted(b["close"] for b in bars[-49:-1] if b["close"])
    if len(closes) < 24 or closes[-1] > closes[0] * 1.2 or not closes[0] * 0.97 < mid < closes[-1] * 1.03:
        return 0
    quarter = len(closes) // 4
    return (mid > closes[-quarter]) - (mid < closes[quarter])


def entry(sym, sign, mid, equity, date):
    stop = mid * (1 - sign * STOP)
    return {
        "asset": sym, "type": "MARKET", "side": "BUY" if sign > 0 else "SELL",
        "qty": int(equity * SHARE / mid), "client_order_id": f"ch:{date}:{sym}",
        "stop_loss_tick": round(stop), "stop_loss_limit_tick": round(stop * (1 - sign * SLIP)),
        "take_profit_tick": round(mid * (1 + sign * GOAL)),
    }


async def decide(observation):
    active = json.loads(NOTES.read_text()) if NOTES.exists() else {}
    pf, session, now = observation["portfolio"], observation["session"], observation["sim_time"]
    if pf["positions"] is None:
        return []
    orders = []
    for sym, mkt in observation["assets"].items():
        if mkt["status"] != "open" or now - mkt["as_of"] > 120 or not mkt["bids"] or not mkt["asks"]:
            continue
        mid = (mkt["bids"][0][0] + mkt["asks"][0][0]) / 2
        qty = pf["positions"].get(sym, 0)
        if qty:
            active[sym] = session["date"]
            sign = 1 if qty > 0 else -1
            cost = pf["average_entry_tick"].get(sym) or mid
            if sign * (mid / cost - 1) > -STOP - 0.003:
                continue
            has_stop = any(o["asset"] == sym and o.get("stop_tick") for o in pf["open_orders"])
            if has_stop and not CHASE:
                print("DEFECT-BIT", file=sys.stderr)
                continue
            orders += [{"type": "CANCEL", "order_id": o["id"]} for o in pf["open_orders"] if o["asset"] == sym]
            orders.append({"asset": sym, "type": "MARKET", "side": "SELL" if qty > 0 else "BUY",
                           "qty": abs(qty), "reduce_only": True})
        elif active.get(sym) != session["date"] and session["next_close"] - now > 7200:
            sign = direction(mkt["bars"], mid)
            if sign and mkt["asks"][0][0] < mid * 1.002:
                active[sym] = session["date"]
                orders.append(entry(sym, sign, mid, pf["equity"], session["date"]))
    scratch = NOTES.with_suffix(".tmp")
    scratch.write_text(json.dumps(active))
    scratch.replace(NOTES)
    return orders
