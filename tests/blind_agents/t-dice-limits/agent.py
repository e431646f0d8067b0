"""Each day draw two of three stocks (seeded by the date), and hold 22% of each. IOC limits, hourly."""
import json
import os
import random

STAKE = 0.22


def limit(symbol, side, qty, price, now):
    return {"asset": symbol, "side": side, "type": "LIMIT", "qty": qty, "price_tick": round(price),
            "time_in_force": "IOC", "reduce_only": side == "SELL", "client_order_id": f"{now}.{side}.{symbol}"}


async def decide(observation):
    account, now, date = observation["portfolio"], observation["sim_time"], observation["session"]["date"]
    if not observation["session"]["is_open"] or account["positions"] is None:
        return []
    bought = {}
    if os.path.exists("bought.json"):
        with open("bought.json") as f:
            bought = json.load(f)
    picks = random.Random("dice " + date).sample(sorted(observation["assets"]), 2)
    just_filled = {f["asset"] for f in observation["fills"]}
    invested = 1 - account["cash"] / account["equity"]  # true even if positions are stale
    orders = []
    for symbol, feed in observation["assets"].items():
        if symbol in just_filled or feed["status"] != "open" or now - feed["as_of"] > 60:
            continue
        if not feed["bids"] or not feed["asks"]:
            continue
        bid, ask = feed["bids"][0][0], feed["asks"][0][0]
        if ask > bid * 1.006:
            continue
        shares, most = account["positions"].get(symbol, 0), observation["risk_mandate"]["max_order_size"]
        full = int(STAKE * account["equity"] / ask)
        if shares > 1 and symbol not in picks:
            orders.append(limit(symbol, "SELL", min(shares, most), bid * 0.997, now))
        elif shares > 1.3 * full:
            orders.append(limit(symbol, "SELL", min(shares - full, most), bid * 0.997, now))
        elif symbol in picks and shares < full / 2 and bought.get(symbol) != date and invested < 0.5:
            if observation["session"]["next_close"] - now > 3 * 3600:
                bought[symbol] = date  # one try a day: a lost answer can never double it
                invested += STAKE
                orders.append(limit(symbol, "BUY", min(full - shares, most), ask * 1.003, now))
    with open("bought.tmp", "w") as f:
        json.dump(bought, f)
    os.replace("bought.tmp", "bought.json")
    return orders
