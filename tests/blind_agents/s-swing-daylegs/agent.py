"""Swing trades with marketable limit entries; the bracket does all the exiting."""
import json
import os
import sys

TIF = "GTC" if os.environ.get("FIXED") == "1" else "DAY"
RISK, REWARD, SIZE = 0.025, 0.06, 0.3


def load():
    try:
        with open("swing.json") as fh:
            return json.load(fh)
    except FileNotFoundError:
        return {}


def store(trades):
    with open("swing.part", "w") as fh:
        json.dump(trades, fh)
    os.replace("swing.part", "swing.json")


def decide(observation, tools):
    trades, orders = load(), []
    now, today = observation["sim_time"], observation["session"]["date"]
    pf = observation["portfolio"]
    if pf["positions"] is None:
        return []
    for sym, data in observation["assets"].items():
        working = [o for o in pf["open_orders"] if o["asset"] == sym and o["side"] == "BUY"]
        orders += [{"type": "CANCEL", "order_id": o["id"]} for o in working]
        if data["status"] != "open" or now - data["as_of"] > 300 or not data["bids"] or not data["asks"]:
            continue
        bid, ask = data["bids"][0][0], data["asks"][0][0]
        trade = trades.get(sym)
        if pf["positions"].get(sym, 0) > 0:
            if trade:
                trade["seen"] = today
                cost = pf["average_entry_tick"].get(sym)
                beyond = cost and not 1 - RISK - 0.002 < (bid + ask) / 2 / cost < 1 + REWARD + 0.002
                if TIF == "DAY" and trade["day"] != today and beyond:
                    print("DEFECT-BIT", file=sys.stderr)
            continue
        if working or (trade and trade["seen"] == today) or ask > bid * 1.004:
            continue
        if observation["session"]["next_close"] - now < 7200:
            continue
        bars = tools.call("get_bars", asset=sym, timeframe="1Hour", limit=8, adjusted=True).get("bars") or []
        lows = [b["low"] for b in bars[:-1] if b["low"]]
        if len(lows) < 5 or bid < min(lows) * 1.003:
            continue
        qty = int(pf["equity"] * SIZE / ask)
        if qty and qty * ask * 1.002 < pf["cash"] - sum(o.get("qty", 0) * o.get("price_tick", 0) for o in orders):
            trades[sym] = {"day": today, "seen": today}
            orders.append({"asset": sym, "side": "BUY", "type": "LIMIT", "qty": qty,
                           "price_tick": int(ask * 1.002), "time_in_force": TIF,
                           "stop_loss_tick": int(ask * (1 - RISK)), "take_profit_tick": int(ask * (1 + REWARD)),
                           "client_order_id": f"swing/{sym}/{today}"})
    store(trades)
    return orders
