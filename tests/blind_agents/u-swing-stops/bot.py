# Hourly swing trader: holds the names for days, with a stop order at the broker under each.
import os, sys, time
from datetime import datetime, timedelta
import requests

FIXED = os.environ.get("FIXED") == "1"
API, DATA = "https://paper-api.alpaca.markets/v2", "https://data.alpaca.markets/v2/stocks"
NAMES, SLICE, STOP, TAKE = ("JPM", "XOM"), 0.40, 0.02, 0.04
OVER = ("filled", "canceled", "rejected", "expired")
web = requests.Session()
web.headers.update({"APCA-API-KEY-ID": os.environ.get("APCA_API_KEY_ID", "paper"),
                    "APCA-API-SECRET-KEY": os.environ.get("APCA_API_SECRET_KEY", "paper")})


def get(url, **params):
    r = web.get(url, params=params, timeout=15)
    r.raise_for_status()
    return r.json()


def when(text):
    return datetime.fromisoformat(text[:19] + ("+00:00" if text.endswith("Z") else text[-6:]))


def send(sym, side, qty, **extra):
    body = {"symbol": sym, "side": side, "qty": str(qty), "type": "market", "time_in_force": "day", **extra}
    body["client_order_id"] = f"sw-{sym}-{side}-{body['type']}-{int(time.time())}"
    for _ in range(3):
        try:
            r = web.post(API + "/orders", json=body, timeout=15)
            if r.status_code < 500:
                return r.ok or "unique" in r.text
        except requests.RequestException:
            pass
        time.sleep(2)
    return False


def look(sym):
    """Orders (newest first), shares and entry; None while the position does not match the fills."""
    orders = get(API + "/orders", status="all", symbols=sym, limit=500, direction="desc")
    pos = next((p for p in get(API + "/positions") if p["symbol"] == sym), None)
    qty, entry = (int(float(pos["qty"])), float(pos["avg_entry_price"])) if pos else (0, 0)
    today = datetime.now().date()
    acts = get("https://data.alpaca.markets/v1/corporate-actions", symbols=sym, start=today - timedelta(80), end=today)
    net = 0
    for o in orders:
        n = float(o["filled_qty"]) * (1 if o["side"] == "buy" else -1)
        for s in acts["corporate_actions"].get("forward_splits", []):
            if (o["filled_at"] or o["updated_at"])[:10] < s["ex_date"]:
                n *= s["new_rate"] / s["old_rate"]
        net += n
    return (orders, qty, entry) if round(net) == qty else None


def protect(sym, orders, qty, entry):
    latest = orders[0]
    dead = OVER if FIXED else ("filled", "canceled", "rejected")
    if latest["type"] == "stop" and latest["status"] not in dead:
        if latest["status"] in OVER:
            print("DEFECT-BIT", file=sys.stderr)
        return
    for _ in range(2):
        if send(sym, "sell", qty, type="stop", stop_price=f"{entry * (1 - STOP):.2f}"):
            return
        time.sleep(5)
    send(sym, "sell", qty)  # no stop to be had: get out


def manage(sym, now):
    seen = look(sym)
    if not seen:
        return
    orders, qty, entry = seen
    live = [o for o in orders if o["status"] not in OVER]
    if any(o["type"] == "market" for o in live):
        return
    q = get(f"{DATA}/{sym}/quotes/latest")["quote"]
    good = 0 < q["bp"] <= q["ap"] < 1.01 * q["bp"] and now - when(q["t"]) < timedelta(minutes=5)
    equity = float(get(API + "/account")["equity"])
    if qty > 0 and good and (q["bp"] > entry * (1 + TAKE) or qty * q["bp"] < 0.02 * equity):
        for o in live:
            web.delete(f"{API}/orders/{o['id']}", timeout=15)
        time.sleep(3)
        seen = look(sym)
        if not seen or not seen[1] or any(o["status"] not in OVER for o in seen[0]):
            return
        send(sym, "sell", seen[1])
    elif qty == 0 and good and not live:
        if any(o["side"] == "sell" and (o["filled_at"] or "")[:10] == str(now.date()) for o in orders):
            return  # one round trip a day
        send(sym, "buy", int(SLICE * equity / q["ap"]))
    for _ in range(3):
        time.sleep(3)
        seen = look(sym)
        if seen and not any(o["type"] == "market" and o["status"] not in OVER for o in seen[0]):
            return protect(sym, *seen) if seen[1] > 0 else None


while True:
    began = time.time()
    try:
        clock = get(API + "/clock")
    except requests.RequestException:
        time.sleep(60)
        continue
    now = when(clock["timestamp"])
    if not clock["is_open"]:
        time.sleep((when(clock["next_open"]) - now).total_seconds() + 20)
        continue
    for name in NAMES:
        try:
            manage(name, now)
        except (requests.RequestException, KeyError) as problem:
            print(name, "left for the next hour:", problem)
    time.sleep(max(1, began + 3600 - time.time()))
