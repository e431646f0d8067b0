"""Two holdings, sized by their volatility and rebalanced hourly with capped IOC limit orders."""
import datetime as dt
import math
import os
import random
import shelve
import statistics as stats
import time

import requests

BASKET = ("SPY", "GOOGL")
RISK, CAP, BAND = 0.004, 0.38, 0.025  # daily risk per name, largest weight, no-trade band
CREDENTIALS = {"APCA-API-KEY-ID": os.getenv("APCA_API_KEY_ID", "paper"),
               "APCA-API-SECRET-KEY": os.getenv("APCA_API_SECRET_KEY", "paper")}
BROKER, PRICES = "https://paper-api.alpaca.markets/v2/", "https://data.alpaca.markets/v2/stocks/"


def read(url, missing_ok=False, **params):
    got = requests.get(url, params=params, headers=CREDENTIALS, timeout=20)
    if missing_ok and got.status_code == 404:
        return None
    got.raise_for_status()
    return got.json()


def seconds(iso):
    zone = "+00:00" if iso.endswith("Z") else iso[-6:]
    return dt.datetime.fromisoformat(iso[:19] + zone).timestamp()


def weight(name, today):
    bars = read(f"{PRICES}{name}/bars", timeframe="1Day", adjustment="all",
                start=dt.date.fromisoformat(today) - dt.timedelta(45))["bars"] or []
    closes = [b["c"] for b in bars if b["c"] and b["t"][:10] < today]
    if len(closes) < 15:
        return None
    moves = [abs(math.log(b / a)) for a, b in zip(closes, closes[1:])]
    return max(0.12, min(CAP, RISK / max(1.48 * stats.median(moves), 1e-4)))


def settled(name, db):
    """The shares held, once the last order has ended and the broker's position shows it."""
    note = db.get(name, {"qty": 0, "order": None, "doubts": 0})
    if note["order"]:
        order = read(BROKER + "orders:by_client_order_id", True, client_order_id=note["order"])
        if order and order["status"] not in ("filled", "canceled", "expired", "rejected"):
            return None
        if order:
            note["qty"] += int(float(order["filled_qty"])) * (1 if order["side"] == "buy" else -1)
        note["order"] = None
        db[name] = note
    shown = sum(int(float(p["qty"])) for p in read(BROKER + "positions") if p["symbol"] == name)
    if shown != note["qty"] and note["doubts"] < 6:  # a lasting difference is a split or a manual trade
        db[name] = {**note, "doubts": note["doubts"] + 1}
        return None
    db[name] = {"qty": shown, "order": None, "doubts": 0}
    return shown


def rebalance(name, today):
    with shelve.open("holdings") as db:
        qty = settled(name, db)
        if db.get("weights", {}).get(name, ("",))[0] != today:
            fresh = weight(name, today)
            if fresh is None:
                return
            db["weights"] = {**db.get("weights", {}), name: (today, fresh)}
        target = db["weights"][name][1]
        quote = read(f"{PRICES}{name}/quotes/latest")["quote"]
        bid, ask = quote["bp"], quote["ap"]
        if qty is None or not 0 < bid <= ask <= bid * 1.005 or time.time() - seconds(quote["t"]) > 180:
            return
        account = read(BROKER + "account")
        equity = float(account["equity"])
        change = min(int(target * equity / ask) - qty, int(max(0, float(account["cash"])) * 0.98 / ask))
        if abs(change) * ask < BAND * equity:
            return
        ref = f"vt-{name}-{int(time.time())}"
        db[name] = {"qty": qty, "order": ref, "doubts": 0}
    reply = requests.post(BROKER + "orders", headers=CREDENTIALS, timeout=20, json={
        "symbol": name, "qty": str(abs(change)), "side": "buy" if change > 0 else "sell", "type": "limit",
        "limit_price": f"{ask * 1.001 if change > 0 else bid * 0.999:.2f}", "time_in_force": "ioc",
        "client_order_id": ref})
    print(name, change, reply.status_code)
    time.sleep(3)


def main():
    while True:
        start = time.time()
        try:
            clock = read(BROKER + "clock")
        except requests.RequestException:
            time.sleep(120)
            continue
        if not clock["is_open"]:
            time.sleep(max(0, seconds(clock["next_open"]) - start) + 5)
            continue
        time.sleep(random.uniform(20, 150))  # do not trade on the same second every hour
        for name in random.sample(BASKET, len(BASKET)):
            try:
                rebalance(name, clock["timestamp"][:10])
            except (requests.RequestException, KeyError) as snag:
                print(name, "postponed:", snag)
        time.sleep(max(1, start + 3600 - time.time()))


if __name__ == "__main__":
    main()
