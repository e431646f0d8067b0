"""Z-score mean reversion. Prices are in cents; holds and cooldowns are in periods."""
import json
import os

EVERY = 900
TIMEFRAME = "15Min"
WEIGHT = 0.3
CAP = 0.38
GROSS = 0.9
STOP = 0.02
TAKE_PROFIT = 0.03
MAX_DRAWDOWN = 0.12
MIN_HOLD = 4
MAX_HOLD = 24
COOLDOWN = 3
DISCOUNT = 0.0008
PATIENCE = 3
DAILY_LOSS = 0.02
STATE_FILE = "willow_state.json"


def signal(closes, side):
    window = closes[-20:]
    mean = sum(window) / 20
    sd = (sum((c - mean) ** 2 for c in window) / 20) ** 0.5 or 1
    z = (closes[-1] - mean) / sd
    if side:
        return side if side * z < 1 else 0
    return -sign(z) if abs(z) > 0.5 else 0


def load():
    if os.path.exists(STATE_FILE):
        with open(STATE_FILE) as f:
            return json.load(f)
    return {"n": 0, "seq": 0, "sym": {}, "seen": [], "filled": {}, "sent": [], "splits": [],
            "date": None, "equity": 0, "peak": 0, "retired": False}


def save(st):
    with open(STATE_FILE + ".tmp", "w") as f:
        json.dump(st, f)
    os.replace(STATE_FILE + ".tmp", STATE_FILE)


def sign(x):
    return (x > 0) - (x < 0)


def price(asset):
    """The quotes, which a bad print does not move."""
    touch = [side[0][0] for side in (asset["bids"], asset["asks"]) if side]
    mid = sum(touch) / len(touch) if touch else asset["mark_tick"]
    return asset["mark_tick"] if abs(asset["mark_tick"] / mid - 1) < 0.1 else mid


def history(tools, name, px):
    bars = tools.call("get_bars", asset=name, timeframe=TIMEFRAME, limit=60, adjusted=True).get("bars") or []
    closes = [b["close"] for b in bars if b["close"]]
    if closes and abs(closes[-1] / px - 1) > 0.2:
        closes.pop()
    return closes + [px] if len(closes) >= 40 else None


def ticket(st, name, qty, kind="MARKET", **extra):
    st["seq"] += 1
    return dict(asset=name, side="BUY" if qty > 0 else "SELL", type=kind, qty=abs(qty),
                client_order_id="wil-%d" % st["seq"], **extra)


def book_fills(obs, st):
    events = [(f["sim_time"], 1, f) for f in obs["fills"]]
    for act in obs.get("corporate_actions") or []:
        if act["type"] == "split" and act not in st["splits"]:
            events.append((act["sim_time"], 0, act))
    for _, is_fill, ev in sorted(events, key=lambda e: e[:2]):
        s = st["sym"][ev["asset"]]
        if not is_fill:
            st["splits"].append(ev)
            s["qty"] *= ev["ratio"]
            s["avg"] /= ev["ratio"]
            continue
        qty = ev["qty"] if ev["side"] == "BUY" else -ev["qty"]
        if ev["fill_id"] in st["seen"]:
            continue
        st["seen"].append(ev["fill_id"])
        key = str(ev["order_id"])
        st["filled"][key] = st["filled"].get(key, 0) + ev["qty"]
        new = s["qty"] + qty
        if sign(new) != sign(s["qty"]):
            s["avg"], s["since"] = ev["price_tick"], st["n"]
        elif abs(new) > abs(s["qty"]):
            s["avg"] = (s["avg"] * s["qty"] + ev["price_tick"] * qty) / new
        s["qty"] = new


def read_results(obs, st):
    for (role, name), res in zip(st["sent"], obs["results"]):
        s, ok, why = st["sym"][name], res["accepted"], res.get("reject_reason") or ""
        if why == "rate_limited":
            st["quiet"] = st["n"] + 1
        if why == "below_minimum":
            s["dust_until"] = st["n"] + 7
        if role == "entry" and s["entry"]:
            if ok is None:
                s["entry"]["lost"] = True
            elif ok:
                s["entry"].update(id=res["id"], lost=False)
            elif not s["entry"]["lost"]:
                s["entry"] = None
        elif role == "exit":
            s["sold"] = ok is not False
        elif role == "cancel" and s["entry"]:
            if ok or why.startswith("already") or why == "unknown_order":
                s["entry"].update(resting=False, lost=False, n=st["n"])


def may_add_risk(obs, st, tools):
    equity = obs["portfolio"]["equity"]
    if st["date"] != obs["session"]["date"]:
        at_close = obs["portfolio"]["cash"]
        for name, s in st["sym"].items():
            if s["qty"]:
                bars = tools.call("get_bars", asset=name, timeframe="1Day", limit=1, adjusted=True).get("bars")
                px = price(obs["assets"][name])
                close = bars[-1]["close"] if bars else None
                at_close += s["qty"] * (close if close and abs(close / px - 1) < 0.3 else px)
        st.update(date=obs["session"]["date"], anchor=max(at_close, st["equity"]), locked=False)
    if equity <= st["anchor"] * (1 - DAILY_LOSS):
        st["locked"] = True
    st["equity"], st["peak"] = equity, max(st["peak"], equity)
    if equity <= st["peak"] * (1 - MAX_DRAWDOWN):
        st["retired"] = True
    return not (st.get("locked") or st["retired"] or obs["portfolio"]["margin_call"])


def step(obs, st, tools):
    pf, now = obs["portfolio"], obs["sim_time"]
    on_grid = now % EVERY == 0
    st["n"] += on_grid
    n, out = st["n"], []
    for name in obs["assets"]:
        st["sym"].setdefault(name, {"qty": 0, "avg": 0, "since": 0, "entry": None, "exiting": False, "rest": 0,
                                    "dust_until": 0, "odd": 0, "stop": None, "old_stops": []})
    read_results(obs, st)
    book_fills(obs, st)
    risk_on = may_add_risk(obs, st, tools)
    left = obs["session"]["next_close"] - now
    broker, equity = pf["positions"], pf["equity"]
    biggest = obs["risk_mandate"]["max_order_size"]

    used = 0
    for name, s in st["sym"].items():
        e = s["entry"]
        todo = e["order"]["qty"] - st["filled"].get(str(e["id"]), 0) if e else 0
        if e and (todo <= 0 or (not e["resting"] and n - e["n"] > 3)):
            s["entry"], todo = None, 0
        used += (max(abs(s["qty"]), abs((broker or {}).get(name, 0))) + todo) * price(obs["assets"][name])

    for name, asset in obs["assets"].items():
        s, px = st["sym"][name], price(asset)
        theirs = s["qty"] if broker is None else broker.get(name, 0)
        agreed = broker is not None and theirs == s["qty"]
        s["odd"] = 0 if agreed else s["odd"] + on_grid
        their_avg = (pf.get("average_entry_tick") or {}).get(name)
        if broker is not None and s["odd"] > 12:
            s["qty"], s["avg"], agreed = theirs, their_avg or px, True
        held = max(s["qty"], theirs, key=abs)
        if s.get("sold") and not agreed:
            held = min(s["qty"], theirs, key=abs)
        avg = s["avg"] if s["qty"] else their_avg or px
        if agreed and not held and not s["entry"]:
            s["exiting"] = s["sold"] = False
        live = asset["status"] == "open" and now - asset["as_of"] < 60
        closes = history(tools, name, px) if live and on_grid else None
        want = signal(closes, sign(held) if abs(held) > 1 else 0) if closes else None
        want = want and max(want, 0)
        can_enter = risk_on and live and left > EVERY

        gain = sign(held) * (px / avg - 1) if held else 0
        why = None
        if held and (st["retired"] or pf["margin_call"]):
            why = "risk"
        elif held and live and gain <= -STOP:
            why = "stop"
        elif held and live and agreed and not s["entry"]:
            if gain >= TAKE_PROFIT:
                why = "profit"
            elif n - s["since"] >= MAX_HOLD or abs(held) * px > 1.1 * CAP * equity:
                why = "trim"
            elif n - s["since"] >= MIN_HOLD and want is not None and want != sign(held):
                why = "signal"
        if why and not s["exiting"]:
            s["exiting"], s["why"] = True, why

        e = s["entry"]
        if e and e["resting"] and (not can_enter or s["exiting"] or n - e["n"] >= PATIENCE):
            if n >= st.get("quiet", 0) or not risk_on:
                out.append(("cancel", name, {"type": "CANCEL", "client_order_id": e["order"]["client_order_id"]}))
        elif e and e["lost"] and can_enter and not s["exiting"] and n >= st.get("quiet", 0):
            e["n"] = n
            out.append(("entry", name, e["order"]))

        if s["exiting"] and held:
            dust = abs(held) <= 1 and n < s["dust_until"] and left > EVERY and why not in ("stop", "risk")
            urgent = why in ("stop", "risk", "close")
            if asset["status"] == "open" and not dust and (urgent or (agreed and n >= st.get("quiet", 0))):
                qty = -sign(held) * min(abs(held), biggest)
                out.append(("exit", name, ticket(st, name, qty, reduce_only=True)))
                s["rest"] = n + COOLDOWN
        elif want and can_enter and not s["entry"] and n >= max(s["rest"], st.get("quiet", 0)):
            ready = agreed and not held
            room = min(WEIGHT * equity, CAP * 0.97 * equity - abs(held) * px, GROSS * 0.97 * equity - used)
            qty = min(int(room / px), biggest)
            if ready and asset["bids"] and asset["asks"] and qty > 1 and qty * px > 0.05 * equity:
                if asset["asks"][0][0] - asset["bids"][0][0] < 0.006 * px:
                    order = ticket(st, name, want * qty, "LIMIT", price_tick=round(px * (1 - want * DISCOUNT)),
                                   time_in_force="DAY")
                    s["entry"] = {"order": order, "id": None, "n": n, "lost": False, "resting": order["type"] == "LIMIT"}
                    s["sold"] = False
                    used += qty * px
                    out.append(("entry", name, order))
    st["sent"] = [(role, name) for role, name, _ in out]
    return [order for _, _, order in out]


def decide(observation, tools):
    state = load()
    orders = step(observation, state, tools)
    save(state)  # before anything is sent
    return orders
