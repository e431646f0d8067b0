"""Hourly cron job: keep a 45/30 mix, tilted against the last day's move, with IOC limit orders."""
from statistics import median

import api
from desk import Desk

MIX = {"SPY": 0.45, "JNJ": 0.30}
TILT, BAND = 0.06, 0.04


def main():
    if not api.clock()["is_open"]:
        return
    desk = Desk("mix", list(MIX))
    mids = desk.look()
    if not desk.positions_known:
        return
    plan = []
    for symbol, mid in mids.items():
        closes = desk.closes(symbol, 26, mid)
        if not closes or not desk.tight(symbol):
            continue
        move = mid / median(closes) - 1
        weight = MIX[symbol] - max(-TILT, min(TILT, move * 5))
        gap = weight * desk.equity - desk.qty(symbol) * mid
        if abs(gap) > BAND * desk.equity:
            plan.append((gap, symbol))
    cash = desk.cash
    for gap, symbol in sorted(plan):
        quote = desk.quotes[symbol]
        if gap > 0:
            price = round(quote["ap"] * 1.001, 2)
            shares = max(0, int(min(gap, cash * 0.98) / price))
            cash -= shares * price
        else:
            price = round(quote["bp"] * 0.999, 2)
            shares = -min(desk.qty(symbol), int(-gap / price))
        if abs(shares) > 1:
            desk.send(symbol, shares, type="limit", limit_price=price, time_in_force="ioc")


if __name__ == "__main__":
    try:
        main()
    except api.Error as e:
        print("no rebalance this hour:", e)
