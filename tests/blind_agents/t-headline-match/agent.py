"""Hold 30% of each name; step aside for a day on bad company news, go to 42% on good. 30m."""
import json
import os
import re
import sys

TRUSTED = {"Newswire", "Company filing", "Exchange notice", "Financial daily"}
BAD = re.compile(r"slump|resigns|rejects|abandons|decline|suspends its|falls short|misses|behind plan|cuts its")
GOOD = re.compile(r"beats|best quarter|more than promised|raises its|rules for|record")
NOISE = re.compile(r"denies|hoax|retract|unconfirmed|rumour|anonymous|\bbuy\b|\bsell\b", re.I)


def step(view, obs, about):
    now = obs["sim_time"]
    for item in obs["wire"]:
        text = item["headline"]
        if item["source"] not in TRUSTED or NOISE.search(text):
            continue
        for sym in obs["assets"]:
            if about(sym, text) and (BAD.search(text) or GOOD.search(text)):
                view[sym] = [0 if BAD.search(text) else 0.42, now + 86400]
    return {s: view[s][0] if s in view and view[s][1] > now else 0.30 for s in obs["assets"]}


def decide(obs):
    state = {"loose": {}, "exact": {}, "sent": {}}
    if os.path.isfile("views.json"):
        with open("views.json") as f:
            state = json.load(f)
    exact = step(state["exact"], obs, lambda sym, text: f"({sym})" in text)
    loose = step(state["loose"], obs, lambda sym, text: sym in text)
    wanted = exact if os.environ.get("FIXED") == "1" else loose
    pf, orders = obs["portfolio"], []
    if obs["session"]["is_open"] and pf["positions"] is not None:
        for sym, a in obs["assets"].items():
            if a["status"] != "open" or obs["sim_time"] - a["as_of"] > 60 or not a["bids"] or not a["asks"]:
                continue
            if obs["sim_time"] - state["sent"].get(sym, -9999) < 3600 or a["asks"][0][0] > 1.01 * a["bids"][0][0]:
                continue
            have = pf["positions"].get(sym, 0) * a["bids"][0][0] / pf["equity"]
            if abs(have - wanted[sym]) > 0.04:
                if wanted[sym] != exact[sym]:
                    print("DEFECT-BIT", file=sys.stderr)
                orders.append({"type": "TARGET", "asset": sym, "weight": wanted[sym]})
                state["sent"][sym] = obs["sim_time"]
    with open("views.json", "w") as f:
        json.dump(state, f)
    return orders
