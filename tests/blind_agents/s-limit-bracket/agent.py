"""Intraday pullback buyer: a price-capped IOC entry with a bracket, once a day for each name."""
import json
import os
from statistics import median

SIZE, STOP, TARGET = 0.25, 0.015, 0.02
LAST_ENTRY, WIND_DOWN = 3 * 3600, 3600
JOURNAL = "journal.json"


class Agent:
    def __init__(self):
        self.day, self.tickets = None, {}
        if os.path.exists(JOURNAL):
            with open(JOURNAL) as f:
                self.day, self.tickets = json.load(f)

    def decide(self, obs):
        if self.day != obs["session"]["date"]:
            self.day, self.tickets = obs["session"]["date"], {}
        orders = [o for o in (self.for_symbol(s, obs) for s in obs["assets"]) if o]
        with open(JOURNAL + ".tmp", "w") as f:
            json.dump([self.day, self.tickets], f)
        os.replace(JOURNAL + ".tmp", JOURNAL)
        return orders

    def for_symbol(self, sym, obs):
        a, pf, now = obs["assets"][sym], obs["portfolio"], obs["sim_time"]
        left = obs["session"]["next_close"] - now
        ticket = self.tickets.get(sym)
        answer = ticket and next((r for r in obs["results"] if r.get("client_order_id") == ticket["cid"]), None)
        if answer and answer["accepted"] is False and answer["reject_reason"] == "rate_limited":
            del self.tickets[sym]  # nothing was placed; look at the market afresh
            return None
        if pf["positions"] is None or a["status"] != "open":
            return None
        live = bool(a["bids"] and a["asks"]) and now - a["as_of"] <= 60
        held = pf["positions"].get(sym, 0)

        if held > 0:
            cost = pf["average_entry_tick"].get(sym)
            breached = live and cost and (a["bids"][0][0] + a["asks"][0][0]) / 2 <= cost * (1 - STOP)
            if ticket is None or ticket["closing"] or breached or left <= WIND_DOWN:
                if ticket:
                    ticket["closing"] = True
                return {"asset": sym, "side": "SELL", "type": "MARKET", "qty": held, "reduce_only": True}
            return None

        # An entry whose answer was lost is never repeated: if it filled, it shows up above.
        if ticket or not live or left < LAST_ENTRY:
            return None
        bid, ask = a["bids"][0][0], a["asks"][0][0]
        closes = [b["close"] for b in a["bars"][-18:] if b["close"]]
        if len(closes) < 10 or ask > bid * 1.003 or not 0.985 < ask / median(closes) < 0.9995:
            return None
        cap = int(ask * 1.001)
        qty = min(int(SIZE * pf["equity"] / cap), obs["risk_mandate"]["max_order_size"])
        if qty < 1:
            return None
        self.tickets[sym] = {"cid": f"pb-{sym}-{now}", "closing": False}
        return {"asset": sym, "side": "BUY", "type": "LIMIT", "price_tick": cap, "qty": qty, "time_in_force": "IOC",
                "stop_loss_tick": int(ask * (1 - STOP)), "take_profit_tick": int(ask * (1 + TARGET)),
                "client_order_id": self.tickets[sym]["cid"]}
