"""Hold 25% of each stock. Leave one for three days on bad news, if the market confirms it. 30m.

A source proves nothing, so a headline only starts a watch; the quotes must then fall 3%.
"""
import json
import re
from pathlib import Path

FILE = Path("watch.json")
SOURCES = {"Newswire", "Company filing", "Exchange notice", "Financial daily"}
GRIM = re.compile(r"\b(slump|misses|falls short|resigns|rejects|abandons|suspends its|warns|cuts its)\b")
SUSPECT = re.compile(r"rumour|unconfirmed|anonymous|denies|hoax|\b(buy|sell|you|your)\b|<", re.I)


class Agent:
    def __init__(self):
        self.names = json.loads(FILE.read_text()) if FILE.exists() else {}

    def review(self, symbol, obs):
        now, feed, account = obs["sim_time"], obs["assets"][symbol], obs["portfolio"]
        n = self.names.setdefault(symbol, dict(mid=None, ref=None, watch=-1, away=-1, rest=-1, split=-1))
        for action in obs["corporate_actions"]:
            if action["asset"] == symbol and action["type"] == "split" and action["sim_time"] > n["split"]:
                n.update(split=action["sim_time"], mid=None, watch=-1)
        for item in obs["wire"]:
            text = item["headline"]
            if n["mid"] and item["source"] in SOURCES and f"({symbol})" in text and GRIM.search(text) and not SUSPECT.search(text):
                n.update(ref=n["mid"], watch=now + 86400)
        if not (obs["session"]["is_open"] and feed["status"] == "open" and feed["bids"] and feed["asks"]):
            return None
        bid, ask = feed["bids"][0][0], feed["asks"][0][0]
        if now - feed["as_of"] > 60 or ask > 1.01 * bid:
            return None
        n["mid"] = (bid + ask) / 2
        if now < n["watch"] and n["mid"] < 0.97 * n["ref"]:
            n.update(away=now + 3 * 86400, watch=-1)
        if account["positions"] is None or now < n["rest"]:
            return None
        goal = 0 if now < n["away"] else 0.25
        if abs(account["positions"].get(symbol, 0) * n["mid"] / account["equity"] - goal) < 0.035:
            return None
        n["rest"] = now + 3600
        return {"type": "TARGET", "asset": symbol, "weight": goal}

    def decide(self, obs):
        orders = [order for order in (self.review(s, obs) for s in obs["assets"]) if order]
        draft = FILE.with_suffix(".tmp")
        draft.write_text(json.dumps(self.names))
        draft.replace(FILE)
        return orders
