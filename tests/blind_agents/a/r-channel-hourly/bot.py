"""Hourly: own a stock while it trades in the upper part of its last 26 bars' range."""
import os
import sys

import api
from desk import Desk, forever

FIXED = os.getenv("FIXED") == "1"
SYMBOLS, WEIGHT, BARS = ["GOOGL", "KO"], 0.42, 26


def signal(bars, mid, held):
    closes = sorted(b["c"] for b in bars if b.get("c"))
    if len(closes) < 14:
        return None
    low, high = closes[1], closes[-2]  # one bad print cannot set the range
    if held and mid < low + 0.2 * (high - low):
        return "sell"
    if held <= 1 and mid > low + 0.45 * (high - low):
        return "buy"
    return None


def run(clock):
    desk = Desk("chan", SYMBOLS)
    for symbol, mid in desk.look().items():
        held = desk.qty(symbol)
        may_buy = desk.tight(symbol) and desk.positions_known
        actions = [signal(api.bars(symbol, BARS, sort), mid, held) for sort in ("desc", "desc" if FIXED else "asc")]
        current, action = [None if a == "buy" and not may_buy else a for a in actions]
        if action != current and not desk.throttled:
            print("DEFECT-BIT", file=sys.stderr)
        if action == "sell":
            desk.close(symbol)
        elif action == "buy":
            shares = int(min(desk.equity * WEIGHT, desk.cash * 0.97) / mid)
            if shares > 1 and desk.send(symbol, shares):
                desk.cash -= shares * mid


forever(run, 3600)
