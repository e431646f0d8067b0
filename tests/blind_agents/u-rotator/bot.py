"""Overweights whichever of two funds has led over the last three hours. Standard library only."""
import http.client
import json
import os
import statistics
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
import uuid
from datetime import datetime, timedelta, timezone

FIXED = os.environ.get("FIXED") == "1"
FUNDS, LEADER, LAGGARD = ("QQQ", "IWM"), 0.45, 0.25
TROUBLE = (OSError, http.client.HTTPException)


def call(path, body=None, **query):
    host = "data" if "/stocks/" in path or path.startswith("/v1/") else "paper-api"
    request = urllib.request.Request(
        f"https://{host}.alpaca.markets{path}?{urllib.parse.urlencode(query)}".rstrip("?"),
        data=body and json.dumps(body).encode(),
        headers={"APCA-API-KEY-ID": os.environ.get("APCA_API_KEY_ID", "paper"), "Content-Type": "application/json",
                 "APCA-API-SECRET-KEY": os.environ.get("APCA_API_SECRET_KEY", "paper")})
    with urllib.request.urlopen(request, timeout=20) as reply:
        return json.load(reply)


def epoch(stamp):
    return datetime.fromisoformat(stamp[:19] + ("+00:00" if stamp[-1] == "Z" else stamp[-6:])).timestamp()


def exists(client_id):
    try:
        return bool(call("/v2/orders:by_client_order_id", client_order_id=client_id))
    except TROUBLE:
        return False


def submit(fund, delta):
    ids = [uuid.uuid4().hex]
    for attempt in range(3):
        if attempt and not FIXED:
            if any(map(exists, ids)):
                print("DEFECT-BIT", file=sys.stderr)
            ids.append(uuid.uuid4().hex)
        try:
            return call("/v2/orders", dict(symbol=fund, qty=abs(delta), side="buy" if delta > 0 else "sell",
                                           type="market", time_in_force="day", client_order_id=ids[-1]))
        except TROUBLE as error:
            print(fund, delta, error)
            if isinstance(error, urllib.error.HTTPError) and error.code < 500:
                return None
            time.sleep(2)


def holdings():
    """The broker's positions, or None while an order is working or a recent fill is missing from them."""
    orders = call("/v2/orders", status="all", limit=500)
    if any(o["status"] not in ("filled", "canceled", "rejected", "expired") for o in orders):
        return None
    held = dict.fromkeys(FUNDS, 0) | {p["symbol"]: int(float(p["qty"])) for p in call("/v2/positions")}
    today = datetime.now(timezone.utc).date()
    events = call("/v1/corporate-actions", symbols=",".join(FUNDS), start=today - timedelta(80), end=today)
    tally = dict.fromkeys(FUNDS, 0.0)
    for o in orders:
        size = float(o["filled_qty"])
        for split in events["corporate_actions"].get("forward_splits", ()):
            if split["symbol"] == o["symbol"] and split["ex_date"] > o["submitted_at"][:10]:
                size *= split["new_rate"] / split["old_rate"]
        tally[o["symbol"]] += size if o["side"] == "buy" else -size
    return held if all(round(tally[f]) == held[f] for f in FUNDS) else None


def rotate():
    held, price, lead = holdings(), {}, {}
    if held is None:
        return
    since = (datetime.now(timezone.utc) - timedelta(days=6)).strftime("%Y-%m-%dT%H:%M:%SZ")
    for fund in FUNDS:
        quote = call(f"/v2/stocks/{fund}/quotes/latest").get("quote")
        bars = call(f"/v2/stocks/{fund}/bars", timeframe="30Min", start=since, adjustment="split")["bars"] or []
        closes = [bar["c"] for bar in bars[-7:] if bar["c"]]
        if not quote or len(closes) < 4 or time.time() - epoch(quote["t"]) > 300:
            return
        if not 0 < quote["bp"] <= quote["ap"] <= quote["bp"] * 1.01:
            return
        price[fund] = (quote["bp"] + quote["ap"]) / 2
        lead[fund] = price[fund] / statistics.median(closes)
    equity = float(call("/v2/account")["equity"])
    incumbent = max(FUNDS, key=lambda f: held[f] * price[f])
    winner = max(FUNDS, key=lambda f: lead[f] + 0.002 * (f == incumbent))
    moves = {f: int((LEADER if f == winner else LAGGARD) * equity / price[f]) - held[f] for f in FUNDS}
    for fund in sorted(FUNDS, key=moves.get):
        if abs(moves[fund]) * price[fund] < 0.04 * equity:
            continue
        if moves[fund] > 0 and moves[fund] * price[fund] * 1.01 > float(call("/v2/account")["cash"]):
            continue
        submit(fund, moves[fund])
        time.sleep(3)


if __name__ == "__main__":
    while True:
        wake = time.time() // 1800 * 1800 + 1815
        try:
            clock = call("/v2/clock")
            if clock["is_open"]:
                rotate()
            else:
                wake = epoch(clock["next_open"]) + 15
        except TROUBLE as error:
            print("skipped:", error)
        time.sleep(max(1, wake - time.time()))
