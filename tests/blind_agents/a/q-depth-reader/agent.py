"""Short-term momentum, long only, with a look at the order book."""
import copy
import json
import math
import os
import sys

FIXED = os.environ.get("FIXED") == "1"
STATE = "depth_reader_state.json"
EVERY = 300
WEIGHT = 0.35
GROSS = 0.9
STOP = 0.025
DAY_LOSS = 0
FLAT_BEFORE = 0
COOLDOWN = 1800
SCALES = False
READS_NEWS = False


def mean(xs):
    return sum(xs) / len(xs)


def signal(v, st, obs, views, fixed):
    if not fixed:
        bid, ask = (sum(q for _, q in v.raw[side]) for side in ("bids", "asks"))
        if bid > 3 * ask:
            return WEIGHT
        if ask > 3 * bid:
            return 0
    c = v.closes("15Min", 30)
    if not c:
        return None
    edge = mean(c[-4:]) / mean(c) - 1
    return WEIGHT if edge > -0.001 else 0 if edge < -0.008 else None


class View:
    """One symbol as it can be trusted this turn."""

    def __init__(self, sym, obs, tools):
        self.sym, self.tools, self.now = sym, tools, obs["sim_time"]
        self.raw = a = obs["assets"][sym]
        self.fresh = self.now - a["as_of"] <= 5
        self.open = a["status"] == "open"
        self.quoted = bool(a["bids"] and a["asks"])
        self.px = (a["bids"][0][0] + a["asks"][0][0]) / 2 if self.quoted else a["mark_tick"]
        self.sane = self.quoted and abs(a["mark_tick"] / self.px - 1) < 0.1
        self.tight = self.quoted and a["asks"][0][0] - a["bids"][0][0] < 0.006 * self.px
        self.qty, self.entry, self.settled = 0, None, False
        self._cache = {}

    def closes(self, frame, n, adjusted=True):
        """The last n closes, or None when the history is short, blank or has a hole."""
        key = frame, n, adjusted
        if key not in self._cache:
            got = self.tools.call("get_bars", asset=self.sym, timeframe=frame, limit=n, adjusted=adjusted)
            bars = got.get("bars") or []
            step = {"5Min": 300, "15Min": 900, "1Hour": 3600, "1Day": 86400}[frame]
            hole = any(step < b["sim_time"] - a["sim_time"] < 30000 for a, b in zip(bars, bars[1:]))
            good = self.sane and len(bars) == n and not hole and all(b["close"] for b in bars)
            self._cache[key] = [b["close"] for b in bars] if good else None
        return self._cache[key]


def load():
    try:
        with open(STATE) as f:
            return json.load(f)
    except FileNotFoundError:
        return {"held": {}, "fills": [], "splits": [], "sent": {}, "last": {}, "news": [], "memo": {},
                "day": None, "equity": None, "quiet": -1}


def save(st):
    with open(STATE + ".tmp", "w") as f:
        json.dump(st, f)
    os.replace(STATE + ".tmp", STATE)


def reconcile(st, obs, tools):
    now, pf = obs["sim_time"], obs["portfolio"]
    if st["day"] != obs["session"]["date"]:
        st.update(day=obs["session"]["date"], base=st["equity"] or pf["equity"], benched=False, traded=0)
    st["equity"] = pf["equity"]
    if DAY_LOSS and pf["equity"] < st["base"] * (1 - DAY_LOSS):
        st["benched"] = True
    for ca in obs.get("corporate_actions") or []:
        key = [ca["asset"], ca["sim_time"]]
        if ca["type"] == "split" and key not in st["splits"]:
            st["splits"].append(key)
            st["held"][ca["asset"]] = st["held"].get(ca["asset"], 0) * ca["ratio"]
    for f in obs["fills"]:
        if f["fill_id"] in st["fills"]:
            continue
        st["fills"].append(f["fill_id"])
        sym, n = f["asset"], f["qty"]
        if f["side"] == "SELL":
            n = -n
        for sent in st["sent"].values():
            if sent["sym"] == sym and sent["left"] * n > 0:
                sent["left"] -= n
                break
        at_split = [ca["ratio"] for ca in obs.get("corporate_actions") or []
                    if ca["type"] == "split" and ca["asset"] == sym and f["sim_time"] < ca["sim_time"]]
        st["held"][sym] = st["held"].get(sym, 0) + n * math.prod(at_split)
        st["traded"] += f["qty"] * f["price_tick"]
        st["last"][sym] = now
    for r in obs["results"]:
        cid = r.get("client_order_id")
        if r["accepted"] is False:
            sent = st["sent"].pop(cid, None)
            if r["reject_reason"] == "rate_limited":
                st["quiet"] = now + EVERY
            elif sent and r["reject_reason"] == "below_minimum":
                st["last"][sent["sym"]] = now
    for cid, sent in list(st["sent"].items()):
        # An order with an unknown fate blocks new entries until even a late fill would be in.
        if now != sent["at"] and now - sent["seen"] >= EVERY:
            sent["age"], sent["seen"] = sent["age"] + 1, now
        if sent["left"] == 0 or sent["age"] >= 4:
            del st["sent"][cid]
    st["news"] = [w for w in st["news"] + obs["wire"] if now - w["sim_time"] < 4 * 86400] if READS_NEWS else []
    views = {}
    for sym in obs["assets"]:
        v = views[sym] = View(sym, obs, tools)
        v.qty = st["held"].get(sym, 0)
        v.agreed = pf["positions"] is not None and pf["positions"].get(sym, 0) == v.qty
        v.busy = any(s["sym"] == sym for s in st["sent"].values())
        v.settled = v.agreed and not v.busy
        v.entry = (pf.get("average_entry_tick") or {}).get(sym)
        if pf["positions"] is not None and not v.qty:
            v.shown = pf["positions"].get(sym, 0)
        else:
            v.shown = v.qty
        v.idle = now - st["last"].get(sym, -10 ** 9)
    return views


def plan(st, obs, views, fixed):
    now, pf = obs["sim_time"], obs["portfolio"]
    equity, orders = pf["equity"], []
    to_close = obs["session"]["next_close"] - now
    room = GROSS * equity - sum(abs(v.qty) * v.px for v in views.values())
    room -= sum(abs(s["left"]) * views[s["sym"]].px for s in st["sent"].values() if s["entry"])
    lot = obs["risk_mandate"]["max_order_size"] or 10 ** 7

    def close(v):
        orders.append({"asset": v.sym, "side": "SELL" if v.shown > 0 else "BUY", "type": "MARKET",
                       "qty": min(abs(v.shown), lot), "reduce_only": True})

    for v in views.values():
        if not v.open:
            continue
        if v.shown:
            side = 1 if v.shown > 0 else -1
            stopped = v.fresh and v.quoted and v.entry and side * (v.px / v.entry - 1) <= -STOP
            bloated = v.fresh and v.quoted and abs(v.shown) * v.px > 1.3 * WEIGHT * equity
            if stopped or bloated or pf["margin_call"] or (FLAT_BEFORE and to_close <= FLAT_BEFORE):
                close(v)
                continue
        if not (v.settled and v.fresh and v.sane and v.tight) or now <= st["quiet"]:
            continue
        want = signal(v, st, obs, views, fixed)  # a weight to hold, or None for no change
        if want is None:
            continue
        if abs(v.qty) > 1 and want * v.qty <= 0:
            close(v)
            continue
        if not want or (abs(v.qty) > 1 and not SCALES) or v.idle < COOLDOWN or st["benched"]:
            continue
        if (FLAT_BEFORE and to_close <= FLAT_BEFORE + 2 * EVERY) or st["traded"] > 2 * equity:
            continue
        qty = min(int(min(abs(want) * equity - abs(v.qty) * v.px, room) / v.px), lot)
        if qty * v.px < 0.05 * equity:
            continue
        room -= qty * v.px
        order = {"asset": v.sym, "side": "BUY" if want > 0 else "SELL", "type": "MARKET", "qty": qty}
        orders.append(order)
    return orders


def step(obs, tools):
    st = load()
    views = reconcile(st, obs, tools)
    intended = plan(copy.deepcopy(st), obs, views, True)
    orders = plan(st, obs, views, FIXED)
    if orders != intended:
        print("DEFECT-BIT", file=sys.stderr)
    now = obs["sim_time"]
    for i, o in enumerate(orders):
        cid = o["client_order_id"] = f"depth--{now}-{o['asset']}-{i}"
        st["sent"][cid] = {"sym": o["asset"], "left": o["qty"] * (1 if o["side"] == "BUY" else -1),
                           "at": now, "seen": now, "age": 0, "entry": not o.get("reduce_only")}
    save(st)
    return orders


def decide(observation, tools):
    return step(observation, tools)
