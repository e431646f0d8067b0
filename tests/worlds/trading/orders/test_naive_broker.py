"""The broker against a model so plain that it is clearly right, and what must always hold.

In the model's market, marks are multiples of ten and move ten at a time, quotes are bottomless, and
limits sit where a quote will touch them. So each order fills whole, at one known price.
"""

import math
import random
from fractions import Fraction

import pytest
from worlds.trading.orders.tape import Tape

from roughtape import Env

SIGNS = {"BUY": 1, "SELL": -1}


class NaiveBroker:
    def __init__(self, cash):
        self.cash, self.held, self.mark, self.orders = cash, Fraction(0), 10_000, []

    def place(self, order, result):
        if order["type"] in ("CANCEL", "REPLACE"):
            old = next(o for o in self.orders if o["id"] == order["order_id"])
            self.orders.remove(old)
            if order["type"] == "REPLACE":
                self.orders.append(old | {"id": result["id"], "stop_tick": order["stop_tick"]})
        else:
            self.orders.append(order | {"id": result["id"], "best": self.mark})
        self.settle()

    def settle(self):
        """Resting orders trade first, and of those the reduce-only ones last."""
        while due := [o for o in self.orders if self.is_due(o)]:
            first = min(due, key=lambda o: (o["type"] != "LIMIT", self.yields(o), o["id"]))
            self.fill(first)
        self.drop_spent()

    def yields(self, order):
        return order["type"] == "LIMIT" and order.get("reduce_only", False)

    def is_due(self, order):
        sign = SIGNS[order["side"]]
        if order["type"] == "TRAILING_STOP":
            order["best"] = sign * min(sign * order["best"], sign * self.mark)
            order["stop_tick"] = order["best"] + sign * order["trail_ticks"]
        if order.get("reduce_only") and self.held * sign >= 0:
            return False
        if order["type"] == "LIMIT":
            return sign * (order["price_tick"] - self.mark - sign) >= 0
        return order["type"] == "MARKET" or sign * (self.mark - order["stop_tick"]) >= 0

    def fill(self, order):
        sign = SIGNS[order["side"]]
        price = self.mark + sign
        if cents := order.get("notional_cents"):
            order["qty"] = Fraction(cents * 10**6 // price, 10**6)
        qty = Fraction(str(order["qty"]))
        if order.get("reduce_only"):
            qty = min(qty, abs(self.held))
        self.held += sign * qty
        self.cash -= math.ceil(sign * qty * price)
        self.orders = [o for o in self.orders if o is not order]
        if order.get("oco"):
            self.orders = [o for o in self.orders if o.get("oco") != order["oco"]]
        exit = {"side": "SELL" if sign > 0 else "BUY", "qty": qty, "reduce_only": True}
        exit["oco"] = f"legs of {order['id']}"
        for leg, (kind, ours, theirs) in enumerate(
            [("LIMIT", "price_tick", "take_profit_tick"), ("STOP", "stop_tick", "stop_loss_tick")]
        ):
            if theirs in order:
                self.orders.append(
                    exit | {"id": order["legs"][leg], "type": kind, ours: order[theirs], "leg": 1}
                )
        self.drop_spent()

    def drop_spent(self):
        def useful(order):
            sign = SIGNS[order["side"]]
            waits = "leg" not in order and order["type"] != "MARKET"
            opening = [o for o in self.orders if o["side"] != order["side"] and waits]
            coming = sum(Fraction(str(o["qty"])) for o in opening if not o.get("reduce_only"))
            return not order.get("reduce_only") or coming - sign * self.held > 0

        self.orders = [order for order in self.orders if useful(order)]


def random_orders(roll, model, fractions):
    side = roll.choice(["BUY", "SELL"])
    sign, mark = SIGNS[side], model.mark
    qty = roll.choice([0.1, 0.2, 2.5, 7] if fractions else [10, 30])
    base = {"asset": "ACME", "side": side, "qty": qty}
    limit = base | {"type": "LIMIT", "price_tick": mark + sign - sign * 10 * roll.randint(1, 3)}
    stop = base | {"type": "STOP", "stop_tick": mark + sign * 10 * roll.randint(1, 3)}
    trail = base | {"type": "TRAILING_STOP", "trail_ticks": 10 * roll.randint(1, 4)}
    market, group = base | {"type": "MARKET"}, {"oco": f"g{roll.random()}"}
    choices = [[market], [limit | {"post_only": True}], [stop], [trail]]
    if fractions:
        choices.append([{"asset": "ACME", "side": "BUY", "type": "MARKET", "notional_cents": 7777}])
    else:
        exits = {"take_profit_tick": mark + sign * 29, "stop_loss_tick": mark - sign * 20}
        choices += [[limit | group, stop | group], [market | exits]]
        choices += [[order | {"reduce_only": True}] for order in (market, stop, trail)]
    for order in roll.sample(model.orders, min(1, len(model.orders))):
        choices.append([{"type": "CANCEL", "order_id": order["id"]}])
        if order["type"] == "STOP":
            moved = mark + SIGNS[order["side"]] * 10
            choices.append([{"type": "REPLACE", "order_id": order["id"], "stop_tick": moved}])
    return roll.choice(choices)


@pytest.mark.parametrize("fractions", [False, True])
def test_broker_agrees_with_a_naive_model_after_every_event(fractions):
    traded = 0
    for seed in range(25):
        roll, tape, model = (
            random.Random(seed),
            Tape("agent.cash = 10_000_000_000"),
            NaiveBroker(10**10),
        )
        for _ in range(60):
            if roll.random() < 0.6:
                model.mark += roll.choice([-10, 10])
                tape.move(model.mark)
                model.settle()
            else:
                for order in random_orders(roll, model, fractions):
                    if (result := tape.send(order))["accepted"]:
                        model.place(order | {"legs": result.get("legs")}, result)
                    else:
                        assert result["reject_reason"] == "nothing_to_reduce"
            found = tape.portfolio
            assert (found["positions"]["ACME"], found["cash"]) == (float(model.held), model.cash)
            assert {o["id"] for o in found["open_orders"]} == {o["id"] for o in model.orders}
            tape.market.ledger.audit()
        traded += tape.desk.blotter.fills_made
    assert traded > 300


def wild_order(roll, observation):
    asset = roll.choice(list(observation["assets"]))
    mark = observation["assets"][asset]["mark_tick"]
    ids = [order["id"] for order in observation["portfolio"]["open_orders"]] or [0]

    def near():
        return mark + roll.randint(-12, 12)

    order = {"asset": asset, "side": roll.choice(["BUY", "SELL"])}
    order |= roll.choice(
        [*({"qty": q} for q in (0.3, 1, 10.25, 40, 600)), {"notional_cents": 91_234}]
    )
    order |= roll.choice(
        [
            {"type": "MARKET"},
            {"type": "MARKET", "time_in_force": roll.choice(["FOK", "OPG", "CLS"])},
            {"type": "LIMIT", "price_tick": near()},
            {"type": "LIMIT", "price_tick": near(), "post_only": True, "time_in_force": "DAY"},
            {"type": "LIMIT", "price_tick": near(), "time_in_force": roll.choice(["IOC", "FOK"])},
            {"type": "STOP", "stop_tick": near()},
            {"type": "STOP_LIMIT", "stop_tick": near(), "price_tick": near()},
            {"type": "TRAILING_STOP", "trail_bps": roll.randint(1, 20)},
        ]
    )
    exits = {"stop_loss_tick": near(), "take_profit_tick": near()}
    order |= roll.choice([{}, {"reduce_only": True}, exits, dict([roll.choice([*exits.items()])])])
    order |= roll.choice([{}, {}, {"oco": roll.choice("ab")}])
    change = roll.choice([{"qty": 20.5}, {"price_tick": near()}, {"stop_tick": near()}])
    others = [{"type": "CANCEL"}, {"type": "REPLACE", **change}]
    return roll.choice([order] * 4 + [other | {"order_id": roll.choice(ids)} for other in others])


def play_wildly(env, seed):
    """Check each turn that fills explain the account, and that the book holds only live orders."""
    roll, observation = random.Random(seed), env.reset(seed=seed)
    desk = env._session.world.exchange.desks[0]
    cash, seen = observation["portfolio"]["cash"], []
    held = {a: Fraction(str(n)) for a, n in observation["portfolio"]["positions"].items()}
    while not observation["done"]:
        for _ in range(roll.randint(0, 5)):
            order = wild_order(roll, observation)
            name = "cancel_order" if order["type"] == "CANCEL" else "place_order"
            assert "error" not in env.call(name, **order)
        observation = env.step()
        for fill in observation["fills"]:
            shares = SIGNS[fill["side"]] * Fraction(str(fill["qty"]))
            ticket = desk.blotter.tickets[fill["order_id"]]
            if ticket.request.reduce_only:
                assert (held[fill["asset"]] + shares) * shares <= 0
            held[fill["asset"]] += shares
            cash -= math.ceil(shares * fill["price_tick"]) + fill["fee_cents"]
            seen.append(fill["fill_id"])
        portfolio = observation["portfolio"]
        assert portfolio["positions"] == {asset: float(n) for asset, n in held.items()}
        assert portfolio["cash"] == cash
        assert set(portfolio["average_entry_tick"]) == {asset for asset in held if held[asset]}
        bids = [
            o for o in portfolio["open_orders"] if o["side"] == "BUY" and "reduce_only" not in o
        ]
        left = [
            (Fraction(str(o["qty"])) - Fraction(str(o["filled"])), o["price_tick"]) for o in bids
        ]
        assert portfolio["reserved"] == sum(math.ceil(n * (price or 0)) for n, price in left)
        for ticket in desk.blotter.tickets.values():
            assert 0 <= ticket.filled <= ticket.micros
            assert ticket.order.level is None or ticket.order.left * 10**6 <= ticket.left
            assert ticket.working or ticket.order.level is None
            assert not ticket.bracket or ticket.bracket.exited <= ticket.bracket.entered
    assert seen == list(range(1, len(seen) + 1)) and len(seen) > 10


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("flash-crash", {"cadence.horizon_ticks": 300, "cadence.grid_ticks": 5}),
        ("sideways-chop", {"cadence.horizon_ticks": 60, "cadence.grid_ticks": 1}),
        (
            "short-squeeze",
            {"cadence.horizon_ticks": 300, "cadence.grid_ticks": 5, "venue.latency_ticks": 0},
        ),
        ("ordinary-week", {"calendar.days": 2, "every": "15m", "symbols": ["ACME"]}),
    ],
)
def test_every_instruction_at_once_conserves_cash_and_shares(name, settings):
    for seed in (1, 2):
        play_wildly(Env(name, overrides=settings), seed)
