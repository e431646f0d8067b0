"""Makes each call of alpaca-py that stocks have, on its default addresses. Any error is a crash."""

import threading
import time
from datetime import UTC, datetime, timedelta

from alpaca import data as d
from alpaca import trading as t
from alpaca.common.exceptions import APIError
from alpaca.data.historical.corporate_actions import CorporateActionsClient
from alpaca.data.historical.screener import ScreenerClient
from alpaca.data.live import NewsDataStream, StockDataStream
from alpaca.data.requests import CorporateActionsRequest, MarketMoversRequest, MostActivesRequest
from alpaca.trading.stream import TradingStream

KEYS = "key", "secret"
trading, stocks = t.TradingClient(*KEYS), d.StockHistoricalDataClient(*KEYS)
heard = set()


async def hear(message):
    heard.add(type(message).__name__)


async def hear_order(update):
    heard.add(getattr(update.event, "value", update.event))


def refusal(call, *arguments):
    try:
        call(*arguments)
    except APIError as error:
        return error.status_code, error.code
    return None


def send(kind, side="buy", qty=10, **terms):
    order = kind(symbol="ACME", qty=qty, side=side, time_in_force="day", **terms)
    sent = trading.submit_order(order)
    time.sleep(3)
    return trading.get_order_by_id(sent.id)


updates, prices, wire = TradingStream(*KEYS), StockDataStream(*KEYS), NewsDataStream(*KEYS)
updates.subscribe_trade_updates(hear_order)
for subscribe in (prices.subscribe_bars, prices.subscribe_quotes, prices.subscribe_trades):
    subscribe(hear, "ACME")
wire.subscribe_news(hear, "*")
for stream in (updates, prices, wire):
    threading.Thread(target=stream.run, daemon=True).start()
time.sleep(120)

now, one = datetime.now(UTC), {"symbol_or_symbols": "ACME"}
assert abs(trading.get_clock().timestamp - now) < timedelta(seconds=1)
assert len(trading.get_calendar(t.GetCalendarRequest(start="2025-09-01", end="2025-09-07"))) == 4
assert trading.get_asset("ACME") in trading.get_all_assets()
minutes = d.StockBarsRequest(timeframe=d.TimeFrame.Minute, start=now - timedelta(days=42), **one)
bars = stocks.get_stock_bars(minutes).df
assert len(bars) > 10_000 and bars.index.is_unique and bars.index.is_monotonic_increasing
assert (
    stocks.get_stock_latest_bar(d.StockLatestBarRequest(**one))["ACME"].close == bars.close.iloc[-1]
)
price = stocks.get_stock_latest_trade(d.StockLatestTradeRequest(**one))["ACME"].price
quote = stocks.get_stock_latest_quote(d.StockLatestQuoteRequest(**one))["ACME"]
assert stocks.get_stock_snapshot(d.StockSnapshotRequest(**one))["ACME"].latest_quote == quote
assert stocks.get_stock_trades(d.StockTradesRequest(**one))["ACME"]
assert d.NewsClient(*KEYS).get_news(d.NewsRequest(symbols="ACME")).data["news"]
assert ScreenerClient(*KEYS).get_most_actives(MostActivesRequest()).most_actives
ScreenerClient(*KEYS).get_market_movers(MarketMoversRequest())
CorporateActionsClient(*KEYS).get_corporate_actions(CorporateActionsRequest(symbols=["ACME"]))
watchlist = trading.create_watchlist(t.CreateWatchlistRequest(name="mine", symbols=["ACME"]))
assert trading.get_watchlists()[0].id == watchlist.id
trading.set_account_configurations(trading.get_account_configurations())

low, high = round(price * 0.9, 2), round(price * 1.1, 2)
exits = {"take_profit": {"limit_price": high}, "stop_loss": {"stop_price": low}}
assert send(t.MarketOrderRequest, qty=100, client_order_id="first").status == "filled"
assert send(t.MarketOrderRequest, qty=None, notional=50).status == "filled"
resting = send(t.LimitOrderRequest, limit_price=low)
moved = trading.replace_order_by_id(resting.id, t.ReplaceOrderRequest(qty=5))
time.sleep(3)
trading.cancel_order_by_id(moved.id)
assert len(send(t.MarketOrderRequest, order_class="bracket", **exits).legs) == 2
assert send(t.LimitOrderRequest, "sell", order_class="oco", **exits).legs
assert send(t.StopOrderRequest, "sell", stop_price=low).status == "new"
assert send(t.StopLimitOrderRequest, "sell", stop_price=low, limit_price=low).status == "new"
assert send(t.TrailingStopOrderRequest, "sell", trail_percent=9).hwm
assert trading.get_order_by_client_id("first").filled_qty == "100"
assert trading.get_all_positions() == [trading.get_open_position("ACME")]
assert float(trading.get_account().long_market_value) > 100 * low
assert trading.get_portfolio_history().equity
assert refusal(trading.close_position, "ACME") == (403, 40310000)
assert {answer.status for answer in trading.cancel_orders()} == {200}
time.sleep(3)
assert trading.get_orders() == []
trading.close_position("ACME", t.ClosePositionRequest(percentage="50"))
time.sleep(3)
assert [answer.status for answer in trading.close_all_positions(True)] == [200]
time.sleep(60)
assert refusal(trading.get_open_position, "ACME") == (404, 40410000)
print("heard", *sorted(heard))
time.sleep(86_400)
