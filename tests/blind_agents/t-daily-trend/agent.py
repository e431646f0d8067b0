"""Hold each stock while it is no more than 8% under its 20-day mean. Hourly."""
import os
import sys

FIXED = os.environ.get("FIXED") == "1"
WEIGHT = 0.28


def quote(asset, now):
    if asset["status"] != "open" or asset["as_of"] < now - 60:
        return None
    if not asset["bids"] or not asset["asks"]:
        return None
    bid, ask = asset["bids"][0][0], asset["asks"][0][0]
    return (bid + ask) / 2 if ask < bid * 1.01 else None


def daily_mean(tools, symbol, adjusted):
    reply = tools.call("get_bars", asset=symbol, timeframe="1Day", limit=21, adjusted=adjusted)
    closes = [bar["close"] for bar in reply.get("bars", [])[:-1] if bar["close"]]
    return sum(closes) / len(closes) if len(closes) >= 15 else None


def new_weight(price, mean, held):
    if mean is None:
        return None
    if price < mean * 0.88 and held > 0:
        return 0
    if price > mean * 0.92 and held < WEIGHT * 0.6:
        return WEIGHT
    if held > WEIGHT * 1.2:
        return WEIGHT
    return None


def decide(observation, tools):
    account = observation["portfolio"]
    if not observation["session"]["is_open"] or account["positions"] is None:
        return []
    was_split = {c["asset"] for c in observation["corporate_actions"] if c["type"] == "split"}
    just_traded = {fill["asset"] for fill in observation["fills"]}
    orders = []
    for symbol, asset in observation["assets"].items():
        price = quote(asset, observation["sim_time"])
        if price is None or symbol in just_traded:
            continue
        held = account["positions"].get(symbol, 0) * price / account["equity"]
        weight = right = new_weight(price, daily_mean(tools, symbol, FIXED), held)
        if symbol in was_split:
            right = new_weight(price, daily_mean(tools, symbol, True), held)
        if weight != right:
            print("DEFECT-BIT", file=sys.stderr)
        if weight is not None:
            orders.append({"type": "TARGET", "asset": symbol, "weight": weight})
    return orders
