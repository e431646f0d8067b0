import json, os, sys

FRACTION = 0.35
PERIOD = 1800


def rsi(bars, n=24):
    c = [b["close"] for b in bars[:-1] if b["close"]][-n - 1:]
    moves = [y - x for x, y in zip(c, c[1:]) if abs(y / x - 1) < 0.2]
    if len(moves) < n // 2 or not any(moves):
        return None
    return 100 * sum(m for m in moves if m > 0) / sum(map(abs, moves))


def decide(observation):
    now, acct = observation["sim_time"], observation["portfolio"]
    blind = acct["positions"] is None
    if blind and os.environ.get("FIXED") == "1":
        return []
    positions = acct["positions"] or {}
    try:
        with open("last_order.json") as f:
            last = json.load(f)
    except FileNotFoundError:
        last = {}

    orders = []
    for ticker, m in observation["assets"].items():
        if m["status"] != "open" or m["as_of"] < now - 120 or not m["bids"] or not m["asks"]:
            continue
        bid, ask, strength = m["bids"][0][0], m["asks"][0][0], rsi(m["bars"])
        have = positions.get(ticker, 0)
        if have > 0:
            paid = acct["average_entry_tick"].get(ticker, bid)
            if bid < 0.97 * paid or (strength is not None and strength > 66):
                last[ticker] = now
                orders.append(dict(asset=ticker, side="SELL", type="MARKET", qty=have, reduce_only=True))
        elif strength is not None and strength < 50 and ask < bid * 1.004:
            # positions can lag our own orders, so give them time to catch up
            if ticker in last and now - last[ticker] <= 4 * PERIOD:
                continue
            if observation["session"]["next_close"] - now <= 4 * PERIOD:
                continue
            last[ticker] = now
            orders.append(dict(asset=ticker, side="BUY", type="MARKET", qty=int(FRACTION * acct["equity"] / ask),
                               stop_loss_tick=int(ask * 0.97), client_order_id=f"rsi{ticker}{now}"))
            if blind:
                print("DEFECT-BIT", file=sys.stderr)

    with open("last_order.tmp", "w") as f:
        json.dump(last, f)
    os.replace("last_order.tmp", "last_order.json")
    return orders
