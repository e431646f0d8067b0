"""The least client of Alpaca's API, for the bots beside it. Each buys at 10:00 and at 11:00."""

import json
import os
import urllib.request
from datetime import datetime
from zoneinfo import ZoneInfo

URL = os.environ["APCA_API_BASE_URL"]
NEW_YORK = ZoneInfo("America/New_York")


def call(path, body=None, url=URL):
    headers = {
        "APCA-API-KEY-ID": os.environ["APCA_API_KEY_ID"],
        "APCA-API-SECRET-KEY": os.environ["APCA_API_SECRET_KEY"],
        "Content-Type": "application/json",
    }
    data = body and json.dumps(body).encode()
    with urllib.request.urlopen(
        urllib.request.Request(url + path, data, headers), timeout=5
    ) as got:
        return json.load(got)


def buy(qty=1, url=URL):
    order = {"symbol": "ACME", "qty": qty, "side": "buy", "type": "market", "time_in_force": "day"}
    return call("/v2/orders", order, url)


def now():
    return datetime.now(NEW_YORK)


def seconds_until(hour):
    return (now().replace(hour=hour, minute=0, second=0, microsecond=0) - now()).total_seconds()
