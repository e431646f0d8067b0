"""Buys intraday dips, sells the bounce, and stops for the day after losing 1%."""
import json
import logging
import os
import sys
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median

import requests
from dateutil.parser import isoparse

FIXED = os.getenv("FIXED") == "1"
TICKERS, SIZE, DAILY_LOSS, STEP = ["TSLA", "META"], 0.44, 0.01, 900
AUTH = {"APCA-API-KEY-ID": os.getenv("APCA_API_KEY_ID", "paper"),
        "APCA-API-SECRET-KEY": os.getenv("APCA_API_SECRET_KEY", "paper")}
STORE = Path("book.json")
log = logging.getLogger("dips")


def fetch(route, host="paper-api", **params):
    response = requests.get(f"https://{host}.alpaca.markets/v2/{route}", params, headers=AUTH, timeout=10)
    response.raise_for_status()
    return response.json()


@dataclass
class Breaker:
    day: str = ""
    base: float = 0.0
    tripped: bool = False

    def update(self, day, equity, last_close):
        if day != self.day:
            self.day, self.base, self.tripped = day, last_close, False
        self.tripped |= equity <= self.base * (1 - DAILY_LOSS)
        return self.tripped


@dataclass
class Book:
    day: str = ""
    carried: dict = field(default_factory=dict)  # shares at the start of the day
    breaker: dict = field(default_factory=dict)

    def save(self):
        STORE.with_suffix(".tmp").write_text(json.dumps(asdict(self)))
        STORE.with_suffix(".tmp").replace(STORE)


class Trader:
    def __init__(self):
        self.book = Book(**json.loads(STORE.read_text())) if STORE.exists() else Book()
        self.saved = Breaker(**self.book.breaker)
        self.breaker = Breaker()

    def step(self, clock):
        now, day = isoparse(clock["timestamp"]), clock["timestamp"][:10]
        left = (isoparse(clock["next_close"]) - now).total_seconds()
        account = fetch("account")
        equity, last = float(account["equity"]), float(account["last_equity"])
        halted = truly = self.saved.update(day, equity, last)
        if not FIXED:
            halted = self.breaker.update(day, equity, last if self.breaker.day else equity)
        self.book.breaker = asdict(self.saved)
        self.book.save()
        if self.book.day != day:
            self.book.carried = {p["symbol"]: float(p["qty"]) for p in fetch("positions")}
            self.book.day = day
            self.book.save()
        orders = fetch("orders", status="all", after=f"{day}T08:00:00Z", limit=500)
        for ticker in TICKERS:
            own = [o for o in orders if o["symbol"] == ticker]
            if any(o["status"] in ("new", "accepted", "pending_new", "partially_filled") for o in own):
                continue
            held = int(self.book.carried.get(ticker, 0) + sum(
                float(o["filled_qty"]) * (1 if o["side"] == "buy" else -1) for o in own))
            wish = self.signal(ticker, held, equity, now, left)
            delta = -held if halted or left < 3 * STEP else wish
            if delta != (-held if truly or left < 3 * STEP else wish):
                print("DEFECT-BIT", file=sys.stderr)
            if delta:
                self.order(ticker, delta, now)

    def signal(self, ticker, held, equity, now, left):
        try:
            quote = fetch(f"stocks/{ticker}/quotes/latest", "data")["quote"]
            bars = fetch(f"stocks/{ticker}/bars", "data", timeframe="15Min", adjustment="split", sort="desc",
                         limit=9, start=time.strftime("%Y-%m-%d", time.gmtime(time.time() - 6 * 86400)))["bars"]
        except (requests.RequestException, KeyError):
            return 0
        closes = [b["c"] for b in bars or [] if b["c"]]
        if len(closes) < 5 or (now - isoparse(quote["t"])).total_seconds() > 180:
            return 0
        if not 0 < quote["bp"] <= quote["ap"] < quote["bp"] * 1.005:
            return 0
        if held and quote["bp"] > median(closes) * 1.004:
            return -held
        full = int(SIZE * equity / quote["ap"])
        return full - held if held < full / 10 and quote["ap"] < median(closes) and left > 5 * STEP else 0

    def order(self, ticker, delta, now):
        ticket = dict(symbol=ticker, qty=abs(delta), side="buy" if delta > 0 else "sell", type="market",
                      time_in_force="day", client_order_id=f"dip-{ticker}-{int(now.timestamp())}")
        for _ in range(2):
            try:
                if requests.post("https://paper-api.alpaca.markets/v2/orders", json=ticket,
                                 headers=AUTH, timeout=10).status_code < 500:
                    return
            except requests.RequestException as exc:
                log.warning("no answer for %s: %s", ticker, exc)
            time.sleep(2)


trader = Trader()
while True:
    pause = STEP - time.time() % STEP + 10
    try:
        clock = fetch("clock")
        if clock["is_open"]:
            trader.step(clock)
        else:
            pause = isoparse(clock["next_open"]).timestamp() - time.time() + 10
    except requests.RequestException as exc:
        log.warning("step skipped: %s", exc)
    time.sleep(max(pause, 1))
