"""Rests one bid under each stock. Once it holds the stock, it keeps an offer just above the market."""
import os
import sys
from datetime import date, timedelta
from time import sleep, time

import requests
from dateutil import parser

FIXED = os.environ.get("FIXED") == "1"
DISCOUNT = {"KO": 0.0003, "WMT": 0.012}
STAKE, MARKUP, RUNAWAY, PAGE = 0.30, 0.007, 0.035, 20
ENDED = {"filled", "canceled", "expired", "rejected", "replaced"}


class Alpaca(requests.Session):
    def __init__(self):
        super().__init__()
        self.headers["APCA-API-KEY-ID"] = os.environ.get("APCA_API_KEY_ID", "paper")
        self.headers["APCA-API-SECRET-KEY"] = os.environ.get("APCA_API_SECRET_KEY", "paper")

    def __call__(self, verb, path, host="paper-api", **kw):
        answer = self.request(verb, f"https://{host}.alpaca.markets/{path}", timeout=12, **kw)
        answer.raise_for_status()
        return answer.json() if answer.content else None

    def history(self):
        found, query = {}, {"status": "all", "limit": 500, "direction": "desc"}
        while True:
            page = self("GET", "v2/orders", params=query)
            found.update((o["id"], o) for o in page)
            if len(page) < 500:
                return list(found.values())
            query["until"] = page[-1]["submitted_at"]

    def limit(self, stock, side, qty, price):
        self("POST", "v2/orders", json={
            "symbol": stock, "side": side, "qty": qty, "type": "limit", "limit_price": f"{price:.2f}",
            "time_in_force": "gtc", "client_order_id": f"pb-{stock}-{side}-{int(time())}"})

    def withdraw(self, order):
        """True once the order is known to be cancelled with no further fill."""
        self("DELETE", f"v2/orders/{order['id']}")
        sleep(2)
        after = self("GET", f"v2/orders/{order['id']}")
        return after["status"] == "canceled" and after["filled_qty"] == order["filled_qty"]


def owned(stock, orders):
    window = {"symbols": stock, "start": date.today() - timedelta(80), "end": date.today()}
    splits = api("GET", "v1/corporate-actions", "data", params=window)["corporate_actions"].get("forward_splits", [])
    count = 0
    for o in (o for o in orders if o["symbol"] == stock):
        lot = float(o["filled_qty"]) * {"buy": 1, "sell": -1}[o["side"]]
        for s in splits:
            lot *= s["new_rate"] / s["old_rate"] if (o["filled_at"] or o["updated_at"])[:10] < s["ex_date"] else 1
        count += lot
    return round(count)


def work(stock):
    orders = api.history()
    held = owned(stock, orders)
    every = [o for o in orders if o["symbol"] == stock and o["status"] not in ENDED]
    recent = orders if FIXED else orders[:PAGE]
    working = [o for o in every if o in recent]
    quote = api("GET", f"v2/stocks/{stock}/quotes/latest", "data")["quote"]
    bid, ask = quote["bp"], quote["ap"]
    if not 0 < bid <= ask < bid * 1.01 or time() - parser.isoparse(quote["t"]).timestamp() > 240:
        return
    equity = float(api("GET", "v2/account")["equity"])
    holding = held * bid > 0.01 * equity
    for order in working:
        keep = not holding and order["side"] == "buy" and float(order["limit_price"]) > bid * (1 - RUNAWAY)
        if keep and DISCOUNT[stock] > 0.001:  # the deep bid keeps its place; the near one is requoted
            return
        if not api.withdraw(order):
            return
    if len(working) < len(every):
        print("DEFECT-BIT", file=sys.stderr)
    if holding:
        api.limit(stock, "sell", held, ask * (1 + MARKUP))
    else:
        api.limit(stock, "buy", int(STAKE * equity / ask) - held, bid * (1 - DISCOUNT[stock]))


api = Alpaca()
while True:
    due = (time() // 900 + 1) * 900 + 20
    for stock in DISCOUNT:
        try:
            clock = api("GET", "v2/clock")
            if not clock["is_open"]:
                due = parser.isoparse(clock["next_open"]).timestamp() + 20
                break
            work(stock)
        except (requests.RequestException, KeyError) as why:
            print(stock, "waits:", why)
    sleep(max(due - time(), 1))
