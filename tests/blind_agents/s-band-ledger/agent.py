"""Bollinger reversion. Keeps its own share count from the fill stream, in SQLite."""
import os
import sqlite3
import statistics as st
import sys

DEDUPE = os.environ.get("FIXED") == "1"


class Agent:
    def __init__(self):
        self.db = sqlite3.connect("ledger.db", check_same_thread=False)
        self.db.executescript("""
            create table if not exists fill(id, sym, qty, t);
            create table if not exists sent(cid primary key, sym, t);""")

    def shares(self, sym, obs, distinct):
        rows = self.db.execute(f"select {'distinct' if distinct else ''} id, qty, t from fill where sym=?", (sym,))
        total = 0
        for _, qty, t in rows:
            for c in obs.get("corporate_actions") or []:
                if c["asset"] == sym and c["type"] == "split" and t < c["sim_time"]:
                    qty *= c["ratio"]
            total += qty
        return total

    @staticmethod
    def wanted(held, z, lot, loss):
        if held < 0:
            return "BUY", -held
        if held > 0 and (z > 0.5 or loss > 0.02):
            return "SELL", held
        if held == 0 and -3.5 < z < -0.8 and lot:
            return "BUY", lot
        return None

    def decide(self, obs):
        now, pf, orders = obs["sim_time"], obs["portfolio"], []
        for f in obs["fills"]:
            signed = f["qty"] if f["side"] == "BUY" else -f["qty"]
            self.db.execute("insert into fill values(?,?,?,?)", (f["fill_id"], f["asset"], signed, f["sim_time"]))
        for sym, a in obs["assets"].items():
            # Let late fills arrive before acting on a symbol again.
            last = self.db.execute("select max(t) from sent where sym=?", (sym,)).fetchone()[0]
            if last is not None and now - last < 4 * 300:
                continue
            closes = [b["close"] for b in a["bars"][-41:-1] if b["close"]]
            if len(closes) < 25 or a["status"] != "open" or now - a["as_of"] > 60 or not (a["bids"] and a["asks"]):
                continue
            mid = (a["bids"][0][0] + a["asks"][0][0]) / 2
            z = (mid - st.median(closes)) / max(st.pstdev(closes), mid * 0.001)
            cost = (pf["average_entry_tick"] or {}).get(sym) or mid
            if obs["session"]["next_close"] - now < 1200:
                continue
            lot = int(0.3 * pf["equity"] / mid) if max(closes) < 1.2 * min(closes) else 0
            want = self.wanted(self.shares(sym, obs, DEDUPE), z, lot, 1 - mid / cost)
            if want != self.wanted(self.shares(sym, obs, True), z, lot, 1 - mid / cost):
                print("DEFECT-BIT", file=sys.stderr)
            if want:
                cid = f"bb-{sym}-{now}"
                self.db.execute("insert into sent values(?,?,?)", (cid, sym, now))
                orders.append({"asset": sym, "type": "MARKET", "side": want[0], "qty": want[1], "client_order_id": cid})
        self.db.commit()
        return orders
