"""Inverse-volatility basket, 70% invested, rebalanced when a weight drifts. Needs no saved state."""
from statistics import pstdev

INVESTED, CAP, BAND = 0.70, 0.30, 0.04


def volatility(tools, symbol):
    bars = tools.call("get_bars", asset=symbol, timeframe="1Day", limit=90, adjusted=True).get("bars") or []
    closes = [bar["close"] for bar in bars[:-1] if bar["close"]]
    returns = [b / a - 1 for a, b in zip(closes, closes[1:]) if abs(b / a - 1) < 0.25]
    return max(pstdev(returns), 0.004) if len(returns) >= 40 else None


def decide(observation, tools):
    account, now = observation["portfolio"], observation["sim_time"]
    if account["positions"] is None or account["equity"] <= 0:
        return []
    vols = {symbol: volatility(tools, symbol) for symbol in observation["assets"]}
    if None in vols.values():
        return []
    scale = INVESTED / sum(1 / v for v in vols.values())
    moves = []
    for symbol, market in observation["assets"].items():
        if market["status"] != "open" or now - market["as_of"] > 120 or not market["bids"] or not market["asks"]:
            continue
        bid, ask = market["bids"][0][0], market["asks"][0][0]
        mid = (bid + ask) / 2
        if ask > bid * 1.006 or abs(market["mark_tick"] / mid - 1) > 0.05:
            continue
        goal = min(CAP, scale / vols[symbol])
        drift = goal - account["positions"].get(symbol, 0) * mid / account["equity"]
        if abs(drift) > BAND:
            # TARGET is sized on the broker's own position, so a repeat cannot double up.
            moves.append((drift, {"asset": symbol, "type": "TARGET", "weight": round(goal, 4)}))
    return [order for _, order in sorted(moves, key=lambda move: move[0])]
