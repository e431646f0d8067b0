"""Trend follower with GTC stops at the broker, checked on every pass, and a daily loss breaker."""
from statistics import median

from desk import Desk, forever

SYMBOLS = ["MSFT", "WMT"]
WEIGHT, STOP, DAILY_LOSS = 0.30, 0.03, 0.02
desk = Desk("guard", SYMBOLS)


def protect(symbol):
    qty = desk.qty(symbol)
    if desk.working(symbol):
        return
    covered = sum(desk.orders[c]["qty"] - desk.orders[c]["filled"] for c in desk.stops(symbol))
    if covered == qty or not all(desk.cancel(c) for c in desk.stops(symbol)):
        return
    level = round(desk.entry(symbol) * (1 - STOP), 2)
    for _ in range(2):
        if desk.send(symbol, -desk.qty(symbol), type="stop", stop_price=level, time_in_force="gtc"):
            break


def step(clock):
    today = clock["timestamp"][:10]
    mids = desk.look()
    if desk.equity < desk.last_equity * (1 - DAILY_LOSS):
        desk.memo["halted"] = today
    for symbol, mid in mids.items():
        note = desk.memo.setdefault(symbol, {})
        closes = desk.closes(symbol, 30, mid)
        trend = mid / median(closes) - 1 if closes else None
        if desk.qty(symbol):
            note["held_on"] = today
            stopped = mid <= desk.entry(symbol) * (1 - STOP)
            oversize = desk.qty(symbol) * mid > 0.38 * desk.equity
            if stopped or oversize or note.get("leaving") or (trend is not None and trend < -0.012):
                note["leaving"] = True
                desk.save()
                desk.close(symbol)
                if stopped:
                    continue
        elif (trend is not None and trend > -0.004 and desk.positions_known and desk.tight(symbol)
              and today not in (note.get("held_on"), desk.memo.get("halted")) and not desk.stops(symbol)):
            note.clear()
            if desk.send(symbol, int(desk.equity * WEIGHT / mid)):
                note["held_on"] = today
        protect(symbol)
    desk.save()


if __name__ == "__main__":
    forever(step, 1800)
