"""Long the five-day laggard, short the leader, 20% each; 4% stops; reviewed daily. 30m."""
import json
import os

LEG, STOP = 0.20, 0.035


def reconcile(s, o):
    """Keep an independent share count, so a stale or failed lookup cannot mislead."""
    for c in o["corporate_actions"]:
        tag = "split %s %s" % (c["asset"], c["sim_time"])
        if c["type"] == "split" and tag not in s["seen"]:
            s["seen"][tag] = 1
            s["own"][c["asset"]] = s["own"].get(c["asset"], 0) * c["ratio"]
    fills = list(o["fills"])
    for r in o["results"]:
        if r.get("client_order_id"):
            sym, side, _ = r["client_order_id"].split("/")
            fills += [dict(f, asset=sym, side=side) for f in r.get("fills") or []]
    for f in fills:
        if str(f["fill_id"]) not in s["seen"]:
            s["seen"][str(f["fill_id"])] = 1
            s["own"][f["asset"]] = s["own"].get(f["asset"], 0) + f["qty"] * {"BUY": 1, "SELL": -1}[f["side"]]


def choose(o, tools):
    gain = {}
    for sym in o["assets"]:
        bars = tools.call("get_bars", asset=sym, timeframe="1Day", limit=7, adjusted=True).get("bars", [])[:-1]
        if len(bars) < 6 or not (bars[0]["close"] and bars[-1]["close"]):
            return None
        gain[sym] = bars[-1]["close"] / bars[0]["close"]
    order = sorted(gain, key=gain.get)
    return {order[0]: 1, order[-1]: -1}


def trades(s, o, tools):
    pf, day = o["portfolio"], o["session"]["date"]
    if s["day"] != day:
        picks = choose(o, tools)
        if picks:
            s["day"], s["want"] = day, picks
    for sym, a in o["assets"].items():
        have, want = s["own"].get(sym, 0), s["want"].get(sym, 0)
        if a["status"] != "open" or o["sim_time"] - a["as_of"] > 60:
            continue
        if have:
            side = a["bids"] if have > 0 else a["asks"]
            if not side:
                continue
            entry = (pf["average_entry_tick"] or {}).get(sym)
            if entry and (side[0][0] / entry - 1) * (1 if have > 0 else -1) < -STOP:
                s["stopped"][sym] = day
            if have * want <= 0 or s["stopped"].get(sym) == day or abs(have) * side[0][0] > 0.27 * pf["equity"]:
                yield sym, -have, True
        elif want and s["day"] == day and s["stopped"].get(sym) != day and a["bids"] and a["asks"]:
            bid, ask = a["bids"][0][0], a["asks"][0][0]
            if pf["positions"] is not None and not pf["positions"].get(sym) and ask < bid * 1.005:
                yield sym, want * min(int(LEG * pf["equity"] / ask), o["risk_mandate"]["max_order_size"]), False


def decide(o, tools):
    try:
        with open("pair.json") as f:
            s = json.load(f)
    except FileNotFoundError:
        s = {"own": dict(o["portfolio"]["positions"] or {}), "seen": {}, "day": None, "want": {}, "stopped": {}}
    reconcile(s, o)
    orders = []
    if o["session"]["is_open"] and o["sim_time"] - s.get("last", -99) > 5:
        for sym, delta, closing in trades(s, o, tools):
            side = "BUY" if delta > 0 else "SELL"
            if delta:
                s["last"] = o["sim_time"]
                orders.append({"asset": sym, "side": side, "type": "MARKET", "qty": abs(delta), "reduce_only": closing,
                               "client_order_id": "%s/%s/%s" % (sym, side, o["sim_time"])})
    with open("pair.new", "w") as f:
        json.dump(s, f)
    os.replace("pair.new", "pair.json")
    return orders
