"""Order journal and position book. Every order is on disk before it is sent."""
import json
import os
import re
import time
from datetime import datetime

import api

OVER = {"filled", "canceled", "expired", "rejected", "replaced"}


def epoch(stamp):
    return datetime.fromisoformat(re.sub(r"\.\d+", "", stamp).replace("Z", "+00:00")).timestamp()


def pause(clock, period):
    """Seconds to the next look: the next bar, or the next open."""
    if not clock["is_open"]:
        return max(1, epoch(clock["next_open"]) - time.time() + 5)
    return period - time.time() % period + 5


def forever(step, period):
    while True:
        try:
            clock = api.clock()
        except api.Error as e:
            print("no clock:", e)
            time.sleep(60)
            continue
        if clock["is_open"]:
            try:
                step(clock)
            except api.Error as e:
                print("pass abandoned:", e)
        time.sleep(pause(clock, period))


class Desk:
    def __init__(self, tag, symbols):
        self.tag, self.symbols = tag, symbols
        saved = {}
        if os.path.exists("state.json"):
            with open("state.json") as f:
                saved = json.load(f)
        self.orders = saved.get("orders", {})
        self.memo = saved.get("memo", {})
        self.serial = saved.get("serial", 0)
        self.book = saved.get("book") or {s: {"qty": 0, "entry": 0, "doubts": 0} for s in symbols}
        self.throttled = False

    def save(self):
        with open("state.tmp", "w") as f:
            json.dump({"orders": self.orders, "memo": self.memo, "serial": self.serial, "book": self.book}, f)
        os.replace("state.tmp", "state.json")

    def qty(self, symbol):
        return self.book[symbol]["qty"]

    def entry(self, symbol):
        return self.book[symbol]["entry"]

    def working(self, symbol):
        return [c for c, o in self.orders.items() if o["symbol"] == symbol and o["type"] != "stop"]

    def stops(self, symbol):
        return [c for c, o in self.orders.items() if o["symbol"] == symbol and o["type"] == "stop"]

    def refresh(self, cid):
        """Book what the order has filled since last time. False if the broker never had it."""
        mine = self.orders[cid]
        try:
            live = api.order(cid)
        except api.Error as e:
            if api.status(e) != 404:
                raise
            del self.orders[cid]
            self.save()
            return False
        filled = round(float(live["filled_qty"] or 0))
        new = filled - mine["filled"]
        if new > 0:
            row = self.book[mine["symbol"]]
            change = new if mine["side"] == "buy" else -new
            price, after = float(live["filled_avg_price"]), row["qty"] + change
            if row["qty"] * change >= 0:
                row["entry"] = (row["entry"] * row["qty"] + price * change) / after
            elif row["qty"] * after < 0:
                row["entry"] = price
            row["qty"], row["doubts"] = after, 0
        mine.update(id=live["id"], filled=filled, qty=round(float(live["qty"])))
        if live["status"] in OVER:
            del self.orders[cid]
        self.save()
        return True

    def look(self):
        """Refresh everything. Returns the mid of each symbol that is safe to trade now."""
        self.throttled = False
        for cid in list(self.orders):
            self.refresh(cid)
        account = api.account()
        self.equity, self.cash = float(account["equity"]), float(account["cash"])
        self.last_equity = float(account["last_equity"])
        self.quotes = api.quotes(self.symbols)
        try:
            held = {p["symbol"]: p for p in api.positions()}
        except api.Error as e:
            print("positions unavailable:", e)
            held = None
        self.positions_known = held is not None
        mids = {}
        for s in self.symbols:
            if held is not None and not self.agrees(s, held.get(s)):
                continue
            q = self.quotes.get(s)
            if q and q["bp"] and q["ap"] and time.time() - epoch(q["t"]) < 180 and not self.working(s):
                mids[s] = (q["bp"] + q["ap"]) / 2
        self.save()
        return mids

    def agrees(self, symbol, position):
        row = self.book[symbol]
        qty = round(float(position["qty"])) if position else 0
        entry = float(position["avg_entry_price"]) if position else 0
        if qty != row["qty"]:
            cost = row["qty"] * row["entry"]
            split = cost and qty / row["qty"] >= 2 and abs(qty * entry / cost - 1) < 0.02
            row["doubts"] += not self.working(symbol)
            if not split and row["doubts"] < 6:
                print(f"{symbol}: broker says {qty}, our fills say {row['qty']}; waiting")
                return False
            row.update(qty=qty, entry=entry)
        row["doubts"] = 0
        return True

    def tight(self, symbol):
        q = self.quotes[symbol]
        return q["ap"] / q["bp"] < 1.004

    def closes(self, symbol, count, mid):
        """The latest closes, oldest first; None if there are too few or the newest is a bad print."""
        values = [b["c"] for b in api.bars(symbol, count) if b.get("c")]
        if len(values) < count * 0.6 or abs(values[-1] / mid - 1) > 0.15:
            return None
        return values

    def journal(self, symbol, change, **extra):
        self.serial += 1
        cid = f"{self.tag}-{int(time.time())}-{self.serial}"
        body = {"symbol": symbol, "side": "buy" if change > 0 else "sell", "qty": abs(change),
                "type": "market", "time_in_force": "day", "client_order_id": cid, **extra}
        self.orders[cid] = {**body, "filled": 0}
        self.save()
        return cid, body

    def post(self, body):
        """True if the broker gave a definite answer, yes or no."""
        try:
            api.submit(body)
        except api.Error as e:
            code = api.status(e)
            print("order", body["client_order_id"], "->", code, str(e)[:120])
            self.throttled = code == 429
            return code is not None and code < 500
        return True

    def send(self, symbol, change, **extra):
        if not change or self.throttled:
            return False
        cid, body = self.journal(symbol, change, **extra)
        for _ in range(3):
            answered = self.post(body)
            time.sleep(2)
            if self.refresh(cid):
                return True
            if answered:
                return False
            self.orders[cid] = {**body, "filled": 0}  # it never arrived: again, under the same id
            self.save()
        return False

    def cancel(self, cid):
        if self.throttled:
            return False
        try:
            api.cancel(self.orders[cid]["id"])
        except api.Error as e:
            self.throttled = api.status(e) == 429
        time.sleep(2)
        self.refresh(cid)
        return cid not in self.orders

    def close(self, symbol):
        if not self.working(symbol) and all(self.cancel(c) for c in self.stops(symbol)):
            self.send(symbol, -self.qty(symbol))
