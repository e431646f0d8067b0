"""Intraday pair: long the day's laggard, short its leader, once a day. Flat by the close."""
import json
import os
import time
from datetime import timedelta

from alpaca.common.exceptions import APIError
from alpaca.data import StockHistoricalDataClient, StockLatestQuoteRequest
from alpaca.trading import GetOrdersRequest, MarketOrderRequest, TradingClient
from requests.exceptions import RequestException

PAIR = ["AAPL", "MSFT"]
LEG, LEG_STOP, DAY_STOP, EVERY = 0.30, 0.018, 0.015, 900
FINAL = ("filled", "canceled", "expired", "rejected")
FAILURES = (APIError, RequestException)


class PairDesk:
    def __init__(self):
        keys = os.getenv("APCA_API_KEY_ID", "paper"), os.getenv("APCA_API_SECRET_KEY", "paper")
        self.broker, self.feed = TradingClient(*keys, paper=True), StockHistoricalDataClient(*keys)
        self.memo = {}
        if os.path.exists("memo.json"):
            with open("memo.json") as f:
                self.memo = json.load(f)

    def remember(self, **changes):
        self.memo.update(changes)
        with open("memo.new", "w") as f:
            json.dump(self.memo, f)
        os.replace("memo.new", "memo.json")

    def mids(self, now):
        try:
            quotes = self.feed.get_stock_latest_quote(StockLatestQuoteRequest(symbol_or_symbols=PAIR))
        except FAILURES:
            return {}, False
        usable = {s: q for s, q in quotes.items()
                  if 0 < q.bid_price <= q.ask_price and now - q.timestamp < timedelta(minutes=3)}
        tight = len(usable) == 2 and all(q.ask_price < q.bid_price * 1.004 for q in usable.values())
        return {s: (q.bid_price + q.ask_price) / 2 for s, q in usable.items()}, tight

    def legs(self, now):
        """Shares from today's own orders, which do not lag as positions can; entry prices; busy symbols."""
        shares, entry, busy = {s: self.memo["overnight"].get(s, 0) for s in PAIR}, {}, set()
        for o in self.broker.get_orders(GetOrdersRequest(status="all", limit=500, after=now - timedelta(hours=8))):
            shares[o.symbol] += int(float(o.filled_qty)) * (1 if o.side.value == "buy" else -1)
            if o.client_order_id.startswith("in-") and o.filled_avg_price:
                entry[o.symbol] = float(o.filled_avg_price)
            if o.status.value not in FINAL:
                busy.add(o.symbol)
        return shares, entry, busy

    def trade(self, tag, symbol, qty):
        request = MarketOrderRequest(symbol=symbol, qty=abs(qty), side="buy" if qty > 0 else "sell",
                                     time_in_force="day", client_order_id=f"{tag}-{symbol}-{int(time.time())}")
        for _ in range(2):
            try:
                return self.broker.submit_order(request)
            except APIError as refusal:
                if refusal.status_code == 429:
                    raise  # rate limited: send nothing more this turn
                return print(symbol, "refused:", refusal)
            except RequestException:
                time.sleep(2)  # the same id makes the second try safe

    def turn(self, clock):
        now, left = clock.timestamp, clock.next_close - clock.timestamp
        if self.memo.get("day") != str(now.date()):
            overnight = {p.symbol: int(float(p.qty)) for p in self.broker.get_all_positions()}
            self.remember(day=str(now.date()), overnight=overnight, ref=None, entered=False, done=False)
        account = self.broker.get_account()
        equity = float(account.equity)
        mids, tight = self.mids(now)
        shares, entry, busy = self.legs(now)
        stopped = any(shares[s] and s in mids and (mids[s] / entry[s] - 1) * (1 if shares[s] > 0 else -1) < -LEG_STOP
                      for s in entry)
        lopsided = self.memo["entered"] and mids and not busy and any(
            abs(shares[s]) * mids[s] < 0.15 * LEG * equity for s in mids)
        if stopped or lopsided or left < timedelta(minutes=62) or equity < float(account.last_equity) * (1 - DAY_STOP):
            self.remember(done=True)
        if self.memo["done"] or (not self.memo["entered"] and any(shares.values())):
            for _ in range(2):
                exits = [s for s in PAIR if shares[s] and s not in busy]
                for s in exits:
                    self.trade("out", s, -shares[s])
                if not exits:
                    break
                time.sleep(20)
                shares, entry, busy = self.legs(now)
        elif tight and not self.memo["ref"]:
            self.remember(ref=mids)
        elif tight and not self.memo["entered"] and not busy and left > timedelta(hours=2):
            laggard, leader = sorted(PAIR, key=lambda s: mids[s] / self.memo["ref"][s])
            self.remember(entered=True)
            self.trade("in", laggard, int(LEG * equity / mids[laggard]))
            self.trade("in", leader, -int(LEG * equity / mids[leader]))

    def run(self):
        while True:
            alarm = time.time() // EVERY * EVERY + EVERY + 10
            try:
                clock = self.broker.get_clock()
                if clock.is_open:
                    self.turn(clock)
                else:
                    alarm = clock.next_open.timestamp() + 10
            except FAILURES as failure:
                print("turn abandoned:", failure)
            time.sleep(max(1, alarm - time.time()))


PairDesk().run()
