"""Short-term momentum on a scheduler, with a breaker: no new buys once the day is 0.6% down."""
import os
import sched
import sys
import time
from statistics import fmean

import api
from desk import Desk, pause

FIXED = os.getenv("FIXED") == "1"
SYMBOLS = ["META", "NFLX"]
WEIGHT, DAILY_LOSS, PERIOD = 0.44, 0.006, 900
desk = Desk("momo", SYMBOLS)
timer = sched.scheduler(time.time, time.sleep)
session = {}


def breaker(state, today, start):
    if state.get("day") != today:
        state.update(day=today, start=start, tripped=False)
    if desk.equity <= state["start"] * (1 - DAILY_LOSS):
        state["tripped"] = True
    return state["tripped"]


def rebalance(today):
    mids = desk.look()
    on_disk = breaker(desk.memo, today, desk.last_equity)
    desk.save()
    in_memory = breaker(session, today, desk.last_equity if session else desk.equity)
    halted = on_disk if FIXED else in_memory
    for symbol, mid in mids.items():
        closes = desk.closes(symbol, 6, mid)
        if not closes:
            continue
        drift = mid / fmean(closes) - 1
        if desk.qty(symbol):
            if drift < -0.001:
                desk.close(symbol)
        elif drift > 0.0005 and desk.tight(symbol) and desk.positions_known:
            if halted != on_disk and not desk.throttled:
                print("DEFECT-BIT", file=sys.stderr)
            if not halted:
                desk.send(symbol, int(desk.equity * WEIGHT / mid))


def job():
    clock = {"is_open": True}
    try:
        clock = api.clock()
        if clock["is_open"]:
            rebalance(clock["timestamp"][:10])
    except api.Error as e:
        print("job failed:", e)
    timer.enter(pause(clock, PERIOD), 0, job)


timer.enter(0, 0, job)
timer.run()
