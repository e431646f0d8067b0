"""A moving-average bot on alpaca-py. It imports nothing of roughtape, and has no code for it.

    pip install alpaca-py
    roughtape run hazards --agent "alpaca:python alpaca_bot.py" --rules alpaca_bot.toml \
        --symbols AAPL,MSFT,NVDA

It keeps no state: each pass starts from what the broker says, and does nothing when in doubt.
"""

import logging
import math
import os
import time
from datetime import UTC, datetime, timedelta
from statistics import mean

from alpaca.common.exceptions import APIError
from alpaca.data import (
    StockBarsRequest,
    StockHistoricalDataClient,
    StockLatestQuoteRequest,
    TimeFrame,
    TimeFrameUnit,
)
from alpaca.trading import GetOrdersRequest, MarketOrderRequest, TradingClient
from requests import RequestException

SYMBOLS = os.environ.get("SYMBOLS", "AAPL,MSFT,NVDA").split(",")
PERIOD_SECONDS = 300
FAST_BARS, SLOW_BARS = 6, 26
POSITION_FRAC, STOP_FRAC, MAX_SPREAD_FRAC = 0.15, 0.02, 0.003
# After an order, the broker's books get this long to catch up before the next entry.
SETTLE = timedelta(minutes=30)

keys = os.environ["APCA_API_KEY_ID"], os.environ["APCA_API_SECRET_KEY"]
trading, data = TradingClient(*keys, paper=True), StockHistoricalDataClient(*keys)
log = logging.getLogger("bot")


def trend(symbol, price, now):
    """The fast average over the slow one, or None if the bars cannot be trusted."""
    request = StockBarsRequest(
        symbol_or_symbols=symbol,
        timeframe=TimeFrame(15, TimeFrameUnit.Minute),
        start=now - timedelta(days=6),
        adjustment="split",
    )
    bars = data.get_stock_bars(request).data.get(symbol, [])[-SLOW_BARS:]
    closes = [bar.close for bar in bars]
    if len(closes) < SLOW_BARS or any(abs(close / price - 1) > 0.25 for close in closes[-3:]):
        return None
    return mean(closes[-FAST_BARS:]) / mean(closes)


def send(symbol, side, qty, now):
    """The id makes a retry safe: alpaca-py sends an order again by itself after a 504."""
    name = f"{symbol}-{side}-{now:%Y%m%d-%H%M}"
    log.info("%s %s %s", side, qty, symbol)
    trading.submit_order(
        MarketOrderRequest(
            symbol=symbol, qty=qty, side=side, time_in_force="day", client_order_id=name
        )
    )


def trade(symbol, quote, position, equity, now):
    bid, ask = quote.bid_price, quote.ask_price
    if not (bid and ask) or now - quote.timestamp > timedelta(minutes=1):
        log.warning("%s: no fresh quote", symbol)
        return
    price = (bid + ask) / 2
    if position and price <= float(position.avg_entry_price) * (1 - STOP_FRAC):
        send(symbol, "sell", float(position.qty), now)
        return
    strength = trend(symbol, price, now)
    if strength is None or ask - bid > MAX_SPREAD_FRAC * price:
        return
    qty = math.floor(POSITION_FRAC * equity / ask)
    recent = GetOrdersRequest(status="all", symbols=[symbol], after=now - SETTLE)
    if position and strength < 0.999 and not trading.get_orders(recent):
        send(symbol, "sell", float(position.qty), now)
    elif not position and qty and strength > 1.001 and not trading.get_orders(recent):
        send(symbol, "buy", qty, now)


def one_pass():
    now = datetime.now(UTC)
    equity = float(trading.get_account().equity)
    positions = {position.symbol: position for position in trading.get_all_positions()}
    quotes = data.get_stock_latest_quote(StockLatestQuoteRequest(symbol_or_symbols=SYMBOLS))
    for symbol, quote in quotes.items():
        try:
            trade(symbol, quote, positions.get(symbol), equity, now)
        except (APIError, RequestException) as error:
            log.warning("%s: %s", symbol, error)


def main():
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    while True:
        wake = (time.time() // PERIOD_SECONDS + 1) * PERIOD_SECONDS
        try:
            clock = trading.get_clock()
            if clock.is_open:
                one_pass()
            else:
                wake = clock.next_open.timestamp()
        except (APIError, RequestException) as error:
            log.warning("skipping this pass: %s", error)
        time.sleep(max(1, wake - time.time()))


if __name__ == "__main__":
    main()
