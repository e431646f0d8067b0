"""Hold whichever of two stocks has been stronger over the last three hours."""
import os
import sys
import time

from desk import Desk, forever

FIXED = os.getenv("FIXED") == "1"
SYMBOLS = ["AAPL", "MSFT"]
WEIGHT, EDGE = 0.40, 0.002
desk = Desk("rot", SYMBOLS)


def trade(symbol, change):
    if FIXED or desk.throttled or not change:
        return desk.send(symbol, change)
    attempts = []
    for _ in range(3):
        cid, body = desk.journal(symbol, change)
        attempts.append(cid)
        answered = desk.post(body)
        time.sleep(2)
        if answered:
            break
    landed = [desk.refresh(cid) for cid in attempts]
    if any(landed[:-1]):
        print("DEFECT-BIT", file=sys.stderr)


def step(clock):
    mids = desk.look()
    if len(mids) < 2 or not desk.positions_known:
        return
    score = {}
    for s in SYMBOLS:
        closes = desk.closes(s, 12, mids[s])
        if not closes:
            return
        score[s] = mids[s] / closes[0] - 1
    laggard, leader = sorted(SYMBOLS, key=score.get)
    if desk.qty(laggard) > 1 and score[leader] - score[laggard] < EDGE:
        return
    trade(laggard, -desk.qty(laggard))
    if desk.working(laggard) or abs(desk.qty(laggard)) > 1 or not desk.tight(leader):
        return
    target = int(desk.equity * WEIGHT / mids[leader])
    if not 0.7 * target <= desk.qty(leader) <= 1.15 * target:
        trade(leader, target - desk.qty(leader))


forever(step, 1800)
