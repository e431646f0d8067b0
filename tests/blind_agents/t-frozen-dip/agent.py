"""Scalp dips under the recent mean, 30% a trade, for at most an hour, with a broker stop. 15m."""
import json
import os
import sys

CHECK_AGE = os.environ.get("FIXED") == "1"


def load():
    try:
        with open("scalps.json") as f:
            return json.load(f)
    except FileNotFoundError:
        return {}


def handle(symbol, feed, obs, clock):
    now, account = obs["sim_time"], obs["portfolio"]
    shares = account["positions"].get(symbol, 0)
    left = obs["session"]["next_close"] - now
    age = now - clock.get(symbol, -86400)
    resting = [o for o in account["open_orders"] if o["asset"] == symbol]
    if shares > 0:
        if age >= 3600 or left <= 3600:
            return [dict(asset=symbol, side="SELL", type="MARKET", qty=shares, reduce_only=True)]
        entry = account["average_entry_tick"].get(symbol)
        if not resting and entry:
            return [dict(asset=symbol, side="SELL", type="STOP", qty=shares, reduce_only=True, stop_tick=int(entry * 0.985))]
        return []
    closes = [bar["close"] for bar in feed["bars"][-13:-1] if bar["close"]]
    if resting or age < 5400 or left < 5400 or len(closes) < 8 or not feed["bids"] or not feed["asks"]:
        return []
    bid, ask = feed["bids"][0][0], feed["asks"][0][0]
    if not 0.97 < ask * len(closes) / sum(closes) < 1 or ask > bid * 1.004:
        return []
    if now - feed["as_of"] > 60:
        if CHECK_AGE:
            return []
        print("DEFECT-BIT", file=sys.stderr)
    clock[symbol] = now
    size = min(int(0.3 * account["equity"] / ask), obs["risk_mandate"]["max_order_size"])
    return [dict(asset=symbol, side="BUY", type="MARKET", qty=size, stop_loss_tick=int(ask * 0.985),
                 client_order_id="dip-%s-%d" % (symbol, now))]


def decide(obs):
    if obs["portfolio"]["positions"] is None or not obs["session"]["is_open"]:
        return []
    clock, orders = load(), []
    for symbol, feed in obs["assets"].items():
        if feed["status"] == "open":
            orders += handle(symbol, feed, obs, clock)
    with open("scalps.json", "w") as f:
        json.dump(clock, f)
    return orders
