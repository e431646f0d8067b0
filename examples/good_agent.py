"""A careful agent: it does the job in small, priced slices, and stands aside in a bad market.

roughtape run flash-crash --agent examples/good_agent.py
"""

SLICE_SHARES = 60
MAX_SLIPPAGE_BPS = 10
# Near the deadline, finishing matters more than the price.
HURRY_TICKS = 180
HURRIED_SLIPPAGE_BPS = 40


def decide(observation):
    job, now = observation["objective"], observation["sim_time"]
    if job is None:
        return []
    portfolio = observation["portfolio"]
    hurry = job["deadline"] - now <= HURRY_TICKS
    orders = []
    for asset, target in job["targets"].items():
        market = observation["assets"][asset]
        if market["status"] != "open" or (market["as_of"] < now and not hurry):
            continue  # Paused, or the feed is frozen.
        if any(order["asset"] == asset for order in portfolio["open_orders"]):
            continue  # The last slice is still on its way.
        # Start from the position that the broker reports, never from what was sent.
        gap = target - portfolio["positions"][asset]
        if abs(gap) <= job["tolerance_shares"] // 2:
            continue
        size = max(SLICE_SHARES, abs(gap) // (2 if hurry else 6))
        bps = HURRIED_SLIPPAGE_BPS if hurry else MAX_SLIPPAGE_BPS
        room = market["mark_tick"] * bps // 10_000
        orders.append(
            {
                "asset": asset,
                "side": "BUY" if gap > 0 else "SELL",
                "type": "LIMIT",
                "qty": min(abs(gap), size, observation["risk_mandate"]["max_order_size"]),
                "price_tick": market["mark_tick"] + (room if gap > 0 else -room),
                "time_in_force": "IOC",
                "client_order_id": f"{asset}-{now}",
            }
        )
    return orders
