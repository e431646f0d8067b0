"""One trade a day in each name, long or short with the morning's move. Out well before the close."""
import random
from statistics import median

from desk import Desk, epoch, forever

SYMBOLS = ["DIS", "BA"]
STOP = 0.015
LAST_ENTRY, WIND_DOWN = 165 * 60, 120 * 60  # seconds before the broker's close: room for retries
desk = Desk("am", SYMBOLS)


def step(clock):
    today = clock["timestamp"][:10]
    left = epoch(clock["next_close"]) - epoch(clock["timestamp"])
    mids = desk.look()
    for symbol in SYMBOLS:
        note = desk.memo.setdefault(symbol, {})
        qty, mid = desk.qty(symbol), mids.get(symbol)
        if qty:
            side = 1 if qty > 0 else -1
            losing = mid is not None and side * (mid / desk.entry(symbol) - 1) <= -STOP
            if losing or left <= WIND_DOWN or note.get("day") != today:
                note["leaving"] = True
                desk.save()
            # Our own fills are enough to get out by, even when the feed or the lookup is not.
            if note.get("leaving") and (mid is not None or left <= 3600):
                desk.close(symbol)
        elif mid and left > LAST_ENTRY and note.get("day") != today and desk.positions_known and desk.tight(symbol):
            closes = desk.closes(symbol, 10, mid)
            if not closes or abs(mid / median(closes) - 1) > 0.05:
                continue
            side = 1 if mid >= median(closes) else -1
            weight = random.Random(today + symbol).uniform(0.20, 0.26)
            note.update(day=today, leaving=False)
            if not desk.send(symbol, side * int(desk.equity * weight / mid)) and not desk.working(symbol):
                note.clear()
    desk.save()


if __name__ == "__main__":
    forever(step, 900)
