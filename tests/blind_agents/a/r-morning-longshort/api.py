"""The few alpaca-py calls that the bot needs, as plain dicts."""
import os
from datetime import datetime, timedelta, timezone

from alpaca.common.enums import Sort
from alpaca.common.exceptions import APIError
from alpaca.data.enums import Adjustment
from alpaca.data.historical import StockHistoricalDataClient
from alpaca.data.requests import StockBarsRequest, StockLatestQuoteRequest
from alpaca.data.timeframe import TimeFrame, TimeFrameUnit
from alpaca.trading.client import TradingClient
from alpaca.trading.requests import LimitOrderRequest, MarketOrderRequest, StopOrderRequest
from requests import RequestException

KEY, SECRET = os.environ["APCA_API_KEY_ID"], os.environ["APCA_API_SECRET_KEY"]
trading = TradingClient(KEY, SECRET, paper=True, raw_data=True)
trading._retry = 0  # we decide what is sent twice, not the SDK
data = StockHistoricalDataClient(KEY, SECRET, raw_data=True)
Error = (APIError, RequestException)
REQUESTS = {"market": MarketOrderRequest, "limit": LimitOrderRequest, "stop": StopOrderRequest}

clock = trading.get_clock
account = trading.get_account
positions = trading.get_all_positions
order = trading.get_order_by_client_id
cancel = trading.cancel_order_by_id


def status(error):
    return getattr(error, "status_code", None)


def submit(body):
    fields = {k: v for k, v in body.items() if k != "type"}
    return trading.submit_order(REQUESTS[body["type"]](**fields))


def quotes(symbols):
    return data.get_stock_latest_quote(StockLatestQuoteRequest(symbol_or_symbols=symbols))


def bars(symbol, limit, sort="desc"):
    request = StockBarsRequest(
        symbol_or_symbols=symbol, timeframe=TimeFrame(15, TimeFrameUnit.Minute), limit=limit,
        start=datetime.now(timezone.utc) - timedelta(days=7), adjustment=Adjustment.SPLIT, sort=Sort(sort))
    return sorted(data.get_stock_bars(request).get(symbol, []), key=lambda b: b["t"])
