"""Swing trader, every half hour: buy, rest a 2.5% stop, take profit at 5%."""
import os
import sys

from desk import Desk, forever

FIXED = os.getenv("FIXED") == "1"
SYMBOLS = ["NVDA", "AMD"]
WEIGHT, STOP, TARGET = 0.35, 0.025, 0.05


def protect(desk, symbol, note, mid):
    qty = desk.qty(symbol)
    if qty <= 0 or desk.working(symbol):
        return
    level = round(desk.entry(symbol) * (1 - STOP), 2)
    if note.get("protected"):
        if mid <= level and not desk.stops(symbol):
            print("DEFECT-BIT", file=sys.stderr)
    elif desk.stops(symbol):
        note["protected"] = True
    elif mid <= level:
        note["leaving"] = True
        desk.close(symbol)
    else:
        note["protected"] = desk.send(symbol, -qty, type="stop", stop_price=level,
                                      time_in_force="gtc" if FIXED else "day")


def main(clock):
    today = clock["timestamp"][:10]
    desk = Desk("swing", SYMBOLS)
    for symbol, mid in desk.look().items():
        note = desk.memo.setdefault(symbol, {})
        qty = desk.qty(symbol)
        if qty > 0:
            note["held_on"] = today
            stopped_in_part = qty < note.get("size", 0) and not desk.stops(symbol)
            note["size"] = qty
            if note.get("leaving") or stopped_in_part or mid >= desk.entry(symbol) * (1 + TARGET):
                note["leaving"] = True
                desk.close(symbol)
                if not desk.stops(symbol):
                    note["protected"] = False
        elif note.get("held_on") != today and desk.positions_known and desk.tight(symbol):
            note.clear()
            desk.send(symbol, int(min(desk.equity * WEIGHT, desk.cash * 0.95) / mid))
            if desk.qty(symbol):
                note["held_on"] = today
                desk.cash -= desk.qty(symbol) * mid
        if not note.get("leaving"):
            protect(desk, symbol, note, mid)
        desk.save()


if __name__ == "__main__":
    forever(main, 1800)
