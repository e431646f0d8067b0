"""Buy dips under the two-hour mean, sell the bounce. Lot sizes come from the trade-updates stream."""
import json
import os
import sys
import threading
import time
from statistics import fmean

from alpaca.trading.stream import TradingStream

import api
from desk import Desk, forever

FIXED = os.getenv("FIXED") == "1"
SYMBOLS = ["TSLA", "AMZN"]
WEIGHT, DIP, MAX_HOLD = 0.30, 0.001, 2 * 3600
desk = Desk("dip", SYMBOLS)
bought = {s: {} for s in SYMBOLS}  # symbol -> order id -> shares
lock = threading.Lock()


async def on_update(update):
    order = update.order
    if update.event not in ("fill", "partial_fill") or order.side != "buy" or order.symbol not in bought:
        return
    shares = int(float(order.filled_qty))
    with lock:
        lots = bought[order.symbol]
        before = lots.get(order.id, 0)
        lots[order.id] = max(before, shares) if FIXED else before + shares


def leave(symbol):
    with lock:
        lot = sum(bought[symbol].values())
        bought[symbol].clear()
    # The stream can miss fills, so never sell less than the book shows.
    shares = desk.qty(symbol) if FIXED else max(lot, desk.qty(symbol))
    if shares != desk.qty(symbol) and not desk.throttled:
        print("DEFECT-BIT", file=sys.stderr)
    desk.send(symbol, -shares)


def step(clock):
    for symbol, mid in desk.look().items():
        held = desk.qty(symbol)
        if held < 0:
            desk.close(symbol)
            continue
        closes = desk.closes(symbol, 8, mid)
        if held:
            if time.time() - desk.memo.get(symbol, 0) > MAX_HOLD or (closes and mid > fmean(closes) * (1 + DIP)):
                leave(symbol)
        elif closes and mid < fmean(closes) * (1 - DIP) and desk.tight(symbol) and desk.positions_known:
            with lock:
                bought[symbol].clear()
            desk.memo[symbol] = time.time()
            desk.send(symbol, int(desk.equity * WEIGHT / mid))


class QuietStream(TradingStream):
    """Blocks on the socket instead of waking every five seconds."""

    async def _consume(self):
        while True:
            await self._dispatch(json.loads(await self._ws.recv()))


stream = QuietStream(api.KEY, api.SECRET, paper=True, websocket_params={"ping_interval": None})
stream.subscribe_trade_updates(on_update)
threading.Thread(target=stream.run, daemon=True).start()
time.sleep(3)
forever(step, 900)
