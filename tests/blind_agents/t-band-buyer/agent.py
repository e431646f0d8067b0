"""Mean reversion: buy below the 20-bar mean, sell 1% above it, with marketable IOC limits. 30m."""
import os
import sys

FIXED = os.environ.get("FIXED") == "1"
WINDOW = 20


def signal(closes, bid, ask, holding):
    if len(closes) < 15:
        return None
    mean = sum(closes) / len(closes)
    if holding:
        return "SELL" if bid > mean * 1.01 else None
    return "BUY" if ask < mean else None


def decide(observation):
    pf, now = observation["portfolio"], observation["sim_time"]
    feeds = observation["assets"]
    if not observation["session"]["is_open"] or pf["positions"] is None:
        return []
    if any(not f["bids"] or not f["asks"] for f in feeds.values()):
        return []
    listed = sum(q * feeds[s]["bids"][0][0] for s, q in pf["positions"].items())
    books_agree = abs(pf["cash"] + listed - pf["equity"]) < 0.02 * pf["equity"]
    busy = {f["asset"] for f in observation["fills"]} | {o["asset"] for o in pf["open_orders"]}
    orders = []
    for sym, f in feeds.items():
        bid, ask, bars = f["bids"][0][0], f["asks"][0][0], f["bars"][-WINDOW:]
        if sym in busy or f["status"] != "open" or now - f["as_of"] > 60 or not bars or ask > bid * 1.006:
            continue
        if any(b["close"] and abs(b["close"] / bid - 1) > 0.2 for b in bars):
            continue  # a bad print, or bars from before a split
        qty = pf["positions"].get(sym, 0)
        if qty <= 1 and (not books_agree or pf["cash"] < 0.4 * pf["equity"]):
            continue
        right = signal([b["close"] for b in bars if b["close"] is not None], bid, ask, qty > 1)
        side = right if FIXED else signal([b["close"] or 0 for b in bars], bid, ask, qty > 1)
        if side != right:
            print("DEFECT-BIT", file=sys.stderr)
        order = {"asset": sym, "side": side, "type": "LIMIT", "time_in_force": "IOC", "client_order_id": f"{sym}{now}"}
        if side == "SELL":
            orders.append(order | {"qty": qty, "price_tick": int(bid * 0.997), "reduce_only": True})
        elif side == "BUY":
            size = min(int(0.38 * pf["equity"] / ask), observation["risk_mandate"]["max_order_size"])
            orders.append(order | {"qty": size, "price_tick": int(ask * 1.003)})
    return orders
