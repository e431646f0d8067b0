"""The same with the older alpaca-trade-api, which is left on Alpaca's live address."""

import threading
import time

from alpaca_trade_api import REST, Stream, TimeFrame
from alpaca_trade_api.rest import APIError

LIVE = "https://api.alpaca.markets"
api, heard = REST("key", "secret", LIVE), set()


async def hear(message):
    heard.add(type(message).__name__.removesuffix("V2"))


async def hear_order(update):
    heard.add(update.event)


def listen():
    stream = Stream("key", "secret", LIVE, "https://stream.data.alpaca.markets")
    stream.subscribe_trade_updates(hear_order)
    for subscribe in (stream.subscribe_bars, stream.subscribe_quotes, stream.subscribe_trades):
        subscribe(hear, "ACME")
    stream.subscribe_news(hear, "*")
    stream.run()


def refusal(call, *arguments):
    try:
        call(*arguments)
    except APIError as error:
        return error.status_code, error.code
    return None


def send(side="buy", qty=10, **terms):
    sent = api.submit_order("ACME", qty, side, **terms)
    time.sleep(3)
    return api.get_order(sent.id)


threading.Thread(target=listen, daemon=True).start()
time.sleep(120)

assert abs(api.get_clock().timestamp.timestamp() - time.time()) < 1
assert [day.close.hour for day in api.get_calendar("2025-11-26", "2025-11-30")] == [16, 13]
assert api.get_asset("ACME").tradable and api.list_assets(status="active")
bars = api.get_bars("ACME", TimeFrame.Minute, "2025-07-28").df
assert len(bars) > 10_000 and bars.index.is_unique and bars.index.is_monotonic_increasing
assert len(api.get_bars(["ACME"], TimeFrame.Day, "2025-09-01", "2025-09-05")) == 4
assert api.get_bars("ACME", TimeFrame.Day, "2025-09-06", "2025-09-07").df.empty
assert api.get_latest_bar("ACME").c == bars.close.iloc[-1]
price, quote = api.get_latest_trade("ACME").price, api.get_latest_quotes(["ACME"])["ACME"]
assert api.get_snapshots(["ACME"])["ACME"].latest_quote.ask_price == quote.ask_price
assert api.get_snapshot("ACME").daily_bar.volume and api.get_trades("ACME", "2025-09-08")
assert api.get_news("ACME")[0].headline

low, high = round(price * 0.9, 2), round(price * 1.1, 2)
exits = {"take_profit": {"limit_price": high}, "stop_loss": {"stop_price": low}}
assert send(qty=100, client_order_id="first").status == "filled"
assert send(qty=None, notional=50).status == "filled"
moved = api.replace_order(send(type="limit", limit_price=low).id, qty="5")
time.sleep(3)
api.cancel_order(moved.id)
assert len(send(order_class="bracket", **exits).legs) == 2
assert send("sell", type="limit", order_class="oco", **exits).legs
assert send("sell", type="stop", stop_price=low).status == "new"
assert send("sell", type="trailing_stop", trail_percent="9").hwm
assert api.get_order_by_client_order_id("first").filled_at.year == 2025
assert api.list_positions()[0].qty == api.get_position("ACME").qty
assert float(api.get_account().long_market_value) > 100 * low
assert api.get_activities("FILL") and len(api.get_portfolio_history().df)
assert refusal(api.close_position, "ACME") == (403, 40310000)
api.cancel_all_orders()
time.sleep(3)
assert api.list_orders() == []
api.close_all_positions()
time.sleep(60)
assert refusal(api.get_position, "ACME") == (404, 40410000)
print("heard", *sorted(heard))
time.sleep(86_400)
