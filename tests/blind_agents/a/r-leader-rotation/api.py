"""Alpaca's REST API, with nothing but requests."""
import os
from datetime import datetime, timedelta, timezone

import requests

BASE = os.getenv("APCA_API_BASE_URL", "https://paper-api.alpaca.markets").rstrip("/")
DATA = os.getenv("APCA_API_DATA_URL", "https://data.alpaca.markets").rstrip("/")
Error = requests.RequestException
http = requests.Session()
http.headers.update({"APCA-API-KEY-ID": os.environ["APCA_API_KEY_ID"],
                     "APCA-API-SECRET-KEY": os.environ["APCA_API_SECRET_KEY"]})


def call(method, url, **kw):
    r = http.request(method, url, timeout=20, **kw)
    r.raise_for_status()
    return r.json() if r.content else None


def status(error):
    return None if error.response is None else error.response.status_code


def clock():
    return call("GET", BASE + "/v2/clock")


def account():
    return call("GET", BASE + "/v2/account")


def positions():
    return call("GET", BASE + "/v2/positions")


def order(cid):
    return call("GET", BASE + "/v2/orders:by_client_order_id", params={"client_order_id": cid})


def cancel(order_id):
    return call("DELETE", f"{BASE}/v2/orders/{order_id}")


def submit(body):
    return call("POST", BASE + "/v2/orders", json={k: str(v) for k, v in body.items()})


def quotes(symbols):
    return call("GET", DATA + "/v2/stocks/quotes/latest", params={"symbols": ",".join(symbols)})["quotes"]


def bars(symbol, limit, sort="desc"):
    start = (datetime.now(timezone.utc) - timedelta(days=7)).strftime("%Y-%m-%dT%H:%M:%SZ")
    page = call("GET", f"{DATA}/v2/stocks/{symbol}/bars", params={
        "timeframe": "15Min", "start": start, "limit": limit, "adjustment": "split", "sort": sort})
    return sorted(page["bars"] or [], key=lambda b: b["t"])
