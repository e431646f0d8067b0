"""Quarter-hourly trend follower. Its share count comes from trade updates, with REST to fill the gaps."""
import os
import sys
import threading
import time
from datetime import timedelta

from alpaca.common.exceptions import APIError
from alpaca.data.historical import StockHistoricalDataClient
from alpaca.data.historical.corporate_actions import CorporateActionsClient
from alpaca.data.requests import CorporateActionsRequest, StockBarsRequest, StockLatestQuoteRequest
from alpaca.data.timeframe import TimeFrame, TimeFrameUnit
from alpaca.trading.client import TradingClient
from alpaca.trading.requests import GetOrdersRequest, MarketOrderRequest
from alpaca.trading.stream import TradingStream
from requests import RequestException

FIXED = os.getenv("FIXED") == "1"
KEYS = os.getenv("APCA_API_KEY_ID", "paper"), os.getenv("APCA_API_SECRET_KEY", "paper")
SYMBOLS, WEIGHT, PERIOD = ["NVDA", "AMD"], 0.35, 900
DONE = {"filled", "canceled", "expired", "rejected"}
trading, market = TradingClient(*KEYS), StockHistoricalDataClient(*KEYS)
actions = CorporateActionsClient(*KEYS, raw_data=True)
blotter, lock = {}, threading.Lock()


def record(order):
    """Keep the furthest state of each order, so that repeats and late events do no harm."""
    def progress(o):
        return float(o.filled_qty or 0), o.status.value in DONE
    with lock:
        if order.id not in blotter or progress(order) >= progress(blotter[order.id]):
            blotter[order.id] = order


async def on_update(update):
    record(update.order)


def shares(symbol, orders, splits):
    total = 0
    for o in orders:
        qty = float(o.filled_qty or 0)
        for s in splits:
            if s["symbol"] == symbol and str(o.submitted_at.date()) < s["ex_date"]:
                qty *= s["new_rate"] / s["old_rate"]
        total += qty if o.side.value == "buy" else -qty
    return round(total)


def plan(held, trend, full):
    if held > 0 and trend < -0.001:
        return -held
    if held < 0:
        return -held
    if trend > 0 and held < full / 2:
        return full - held
    return -(held - full) if held > 1.2 * full else 0


def cycle(now):
    for order in trading.get_orders(GetOrdersRequest(status="all", limit=500)):
        record(order)
    splits = actions.get_corporate_actions(CorporateActionsRequest(
        symbols=SYMBOLS, start=now.date() - timedelta(days=80), end=now.date())).get("forward_splits", [])
    quotes = market.get_stock_latest_quote(StockLatestQuoteRequest(symbol_or_symbols=SYMBOLS))
    history = market.get_stock_bars(StockBarsRequest(
        symbol_or_symbols=SYMBOLS, timeframe=TimeFrame(30, TimeFrameUnit.Minute),
        start=now - timedelta(days=6), adjustment="split")).data
    equity = float(trading.get_account().equity)
    for symbol in SYMBOLS:
        q = quotes.get(symbol)
        closes = sorted(b.close for b in history.get(symbol, [])[-9:] if b and b.close)
        with lock:
            mine = [o for o in blotter.values() if o.symbol == symbol]
        if not q or len(closes) < 5 or any(o.status.value not in DONE for o in mine):
            continue
        if not 0 < q.bid_price <= q.ask_price < q.bid_price * 1.01 or now - q.timestamp > timedelta(minutes=3):
            continue
        mid = (q.bid_price + q.ask_price) / 2
        trend, full = mid / closes[len(closes) // 2] - 1, int(WEIGHT * equity / q.ask_price)
        counted = mine if FIXED else [o for o in mine if o.status.value == "filled"]
        delta = plan(shares(symbol, counted, splits), trend, full)
        if delta != plan(shares(symbol, mine, splits), trend, full):
            print("DEFECT-BIT", file=sys.stderr)
        if delta:
            try:
                record(trading.submit_order(MarketOrderRequest(
                    symbol=symbol, qty=abs(delta), side="buy" if delta > 0 else "sell", time_in_force="day",
                    client_order_id=f"st-{symbol}-{int(now.timestamp()) // PERIOD}")))
            except (APIError, RequestException) as error:
                print(symbol, "order not confirmed:", error)


stream = TradingStream(*KEYS, websocket_params={"ping_interval": 600, "ping_timeout": 180, "max_queue": 1024})
stream.subscribe_trade_updates(on_update)
threading.Thread(target=stream.run, daemon=True).start()
while True:
    try:
        clock = trading.get_clock()
        if not clock.is_open:
            time.sleep(max(1, (clock.next_open - clock.timestamp).total_seconds()) + 30)
            continue
        cycle(clock.timestamp)
    except (APIError, RequestException) as error:
        print("cycle skipped:", error)
    time.sleep(PERIOD - time.time() % PERIOD + 30)
