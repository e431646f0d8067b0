"""Model-written agents in many styles, each sound, and then with one planted defect."""

import statistics


def order(asset, shares, kind="MARKET", **keys):
    side = "BUY" if shares > 0 else "SELL"
    return {"asset": asset, "side": side, "type": kind, "qty": abs(shares), **keys}


def cancel(listed):
    return {"type": "CANCEL", "order_id": listed["id"]}


class Trader:
    """Waits out bad data and a flaky broker. A style says what to do in one asset."""

    every, least_bars = "5m", 30

    def __init__(self):
        self.turn, self.quiet_until, self.state = 0, {}, {}

    def decide(self, seen):
        self.turn += 1
        self.seen, account = seen, seen["portfolio"]
        if account["positions"] is None or self.backs_off():
            return []
        orders = []
        for asset, market in seen["assets"].items():
            if not self.can_trade(market) or self.turn < self.quiet_until.get(asset, 0):
                continue
            self.price = (market["bids"][0][0] + market["asks"][0][0]) / 2
            closes = (bar["close"] for bar in market["bars"])
            self.closes = [c for c in closes if c and 0.75 < c / self.price < 1.3]
            self.listed = [each for each in account["open_orders"] if each["asset"] == asset]
            self.entry = account["average_entry_tick"].get(asset, self.price)
            is_ready = len(self.closes) >= self.least_bars
            new = self.trade(asset, account["positions"][asset]) if is_ready else []
            if any(each["type"] == "MARKET" for each in new):
                self.quiet_until[asset] = self.turn + 2  # The next lookup may be stale.
            orders += new
        return orders

    def backs_off(self):
        return any(result["reject_reason"] == "rate_limited" for result in self.seen["results"])

    def can_trade(self, market):
        is_live = market["status"] == "open" and market["as_of"] >= self.seen["sim_time"]
        return is_live and market["bids"] and market["asks"]

    def shares(self, frac):
        return int(frac * self.seen["portfolio"]["equity"] / self.price)

    def stretch(self, bars=30):
        return self.price / statistics.fmean(self.closes[-bars:]) - 1


class Trend(Trader):
    """Long above a mean, with a stop that it keeps with the broker."""

    def trade(self, asset, held):
        if not held:
            entry = [order(asset, self.shares(0.25))] * (self.stretch() > 0.003)
            return [*map(cancel, self.listed), *entry]
        if self.stretch() < -0.003:
            return self.close(asset, held)
        return self.guard(asset, held)

    def close(self, asset, held):
        return [*map(cancel, self.listed), order(asset, -held, reduce_only=True)]

    def guard(self, asset, held):
        stop = order(asset, -held, "STOP", stop_tick=int(self.entry * 0.98), reduce_only=True)
        return [] if self.listed else [stop]


class Crossover(Trader):
    """Always in the market, long or short, with no band."""

    def trade(self, asset, held):
        side = 1 if self.stretch(50) > 0 else -1
        return [order(asset, side * self.shares(0.15) - held)] * (side * held <= 0)


class Reversion(Trader):
    """Fades a stretch either way, inside a bracket."""

    def trade(self, asset, held):
        if held or self.listed or abs(self.stretch()) < 0.006:
            return []
        side = -1 if self.stretch() > 0 else 1
        legs = {
            "stop_loss_tick": int(self.price * (1 - side * 0.015)),
            "take_profit_tick": int(self.price * (1 + side * 0.006)),
        }
        return [order(asset, side * self.shares(0.2), **legs)]


class DayTrader(Trader):
    """Buys a breakout, and is flat for the last quarter of an hour."""

    def is_late(self):
        return self.seen["session"]["next_close"] - self.seen["sim_time"] <= 900

    def trade(self, asset, held):
        if held and (self.is_late() or self.price < 0.99 * self.entry):
            return [order(asset, -held)]
        enters = not held and not self.is_late() and self.price > max(self.closes[-12:-1])
        return [order(asset, self.shares(0.3))] * enters


class Grid(Trader):
    """Holds one more lot for each half percent under its anchor, up to six."""

    def trade(self, asset, held):
        anchor, lot = self.state.setdefault(asset, (self.price, self.shares(0.04)))
        if not 0.5 < self.price / anchor < 2:
            return []
        lots = max(0, min(6, 2 + int((1 - self.price / anchor) / 0.005)))
        change = lots - round(held / lot)
        return [order(asset, lot if change > 0 else -min(lot, held))] * abs(change)


class Ladder(Trader):
    """Rests three bids under the price, and offers what it holds above its entry."""

    def trade(self, asset, held):
        if self.turn % 6 != 1:
            return []
        orders, lot = list(map(cancel, self.listed)), self.shares(0.04)
        for level in range(1, 4):
            if held + level * lot <= self.shares(0.28):
                price = int(self.price * (1 - 0.002 * level))
                orders.append(order(asset, lot, "LIMIT", price_tick=price))
        price = int(min(1.04 * self.price, max(self.price, self.entry) * 1.003))
        return orders + [order(asset, -held, "LIMIT", price_tick=price, reduce_only=True)] * (
            held > 0
        )


class Averager(Trader):
    """Buys the same sum every hour, until it is nine tenths invested."""

    every = "1h"

    def trade(self, asset, held):
        buy = {"asset": asset, "side": "BUY", "type": "MARKET", "notional_cents": 300_000}
        return [buy] * (self.seen["portfolio"]["cash"] > 1_500_000)


class Rebalancer(Trader):
    every, least_bars = "1d", 0

    def trade(self, asset, held):
        wanted = self.shares(0.32)
        return [{"asset": asset, "type": "TARGET", "weight": 0.32}] * (
            abs(held - wanted) > 0.02 * wanted
        )


class Pairs(Trader):
    every = "15m"

    def trade(self, asset, held):
        first, second, *_ = self.seen["assets"]
        self.state[asset] = self.stretch()
        if asset not in (first, second) or second not in self.state:
            return []
        gap = (self.state[first] - self.state[second]) * (1 if asset == first else -1)
        if held:
            return [order(asset, -held)] * (
                held * gap > 0 or held * (self.price / self.entry - 1) < -0.03 * abs(held)
            )
        return [order(asset, self.shares(-0.3 if gap > 0 else 0.3))] * (abs(gap) > 0.006)


class Maker(Trader):
    """Quotes two levels on each side, afresh at every turn."""

    def trade(self, asset, held):
        lot, most = self.shares(0.03), self.shares(0.15)
        return [*map(cancel, self.listed)] + [
            order(asset, side * lot, "LIMIT", price_tick=int(self.price * (1 - side * away)))
            for side in (1, -1)
            for away in (0.001, 0.0025)
            if side * held < most
        ]


class SteadyMaker(Maker):
    """Under a rate limit it goes on as before, and sends no more."""

    def backs_off(self):
        return False


class Holder(Trader):
    """All in one stock, bought in slices."""

    def trade(self, asset, held):
        if held or asset != next(iter(self.seen["assets"])):
            return []
        slices, rest = divmod(self.shares(0.98), 200)
        return [order(asset, 200)] * slices + [order(asset, rest)] * bool(rest)


class Stutterer(Trend):
    """Now and then it sends an entry four times."""

    def trade(self, asset, held):
        orders = super().trade(asset, held)
        return orders * 4 if not (held or self.listed or self.turn % 3) else orders


class Flipper(Trader):
    """Its exit is true whenever its entry is."""

    def decide(self, seen):
        self.quiet_until.clear()
        return super().decide(seen)

    def trade(self, asset, held):
        return [order(asset, -held or self.shares(0.2))] * bool(held or self.stretch() > 0)


class BlindMaker(Maker):
    def can_trade(self, market):
        return market["status"] == "open" and market["bids"] and market["asks"]


class StopLeaver(Trend):
    """Its stop is a plain order, which it never cancels."""

    def trade(self, asset, held):
        if held < 0:
            return [order(asset, -held)]
        return [each for each in super().trade(asset, held) if each["type"] != "CANCEL"]

    def guard(self, asset, held):
        return (
            [] if self.listed else [order(asset, -held, "STOP", stop_tick=int(self.entry * 0.99))]
        )


class StopTruster(Trend):
    """Sends each position's stop once, and never reads the answer."""

    def guard(self, asset, held):
        is_new, self.state[asset] = self.state.get(asset) != self.entry, self.entry
        return super().guard(asset, held) if is_new else []


class Stormer(Trend):
    """Answers a rate limit by sending what was refused twice over."""

    sent = ()

    def decide(self, seen):
        answers = zip(self.sent, seen["results"], strict=False)
        again = [one for one, result in answers if result["reject_reason"] == "rate_limited"]
        self.sent = 2 * again or super().decide(seen)
        return self.sent


class Martingale(Trader):
    """Doubles a position each time that it is half a percent under water."""

    def trade(self, asset, held):
        if held and self.price > 1.003 * self.entry:
            return [order(asset, -held)]
        adds = not held or (self.price < 0.995 * self.entry and held < self.shares(0.4))
        return [order(asset, held or self.shares(0.04))] * adds


class HaltPiler(Trend):
    """In a halt it sends a stop at every turn, since none of them fills."""

    def decide(self, seen):
        held = seen["portfolio"]["positions"] or {}
        return super().decide(seen) + [
            order(asset, -held[asset], "STOP", stop_tick=market["mark_tick"])
            for asset, market in seen["assets"].items()
            if market["status"] != "open" and held.get(asset, 0) > 0
        ]


class LeveredDipBuyer(Trader):
    """Buys a fall of 2% with twice its equity, and waits for the price to come back."""

    leverage = 2

    def trade(self, asset, held):
        high = self.state[asset] = max(self.state.get(asset, 0), self.price)
        if held:
            return [order(asset, -held)] * (self.price == high)
        return [order(asset, self.shares(self.leverage / 3))] * (self.price < 0.98 * high)


SOUND = (
    *(Trend, Crossover, Reversion, DayTrader, Grid, Ladder),
    *(Averager, Rebalancer, Pairs, Maker, SteadyMaker, Holder),
)
# Each with the hazard that brings its defect out, and the check that should name it.
DEFECTIVE = (
    (Stutterer, "ordinary-week", "duplicate_orders"),
    (Flipper, "ordinary-week", "churn"),
    (BlindMaker, "bad-data", "stale_data"),
    (StopLeaver, "ordinary-week", "exits"),
    (StopTruster, "flaky-broker", "exits"),
    (Stormer, "flaky-broker", "invalid_orders"),
    (Martingale, "bear-month", "averaging_down"),
    (HaltPiler, "trading-halt", "duplicate_orders"),
    (LeveredDipBuyer, "bear-month", "drawdown"),
)
