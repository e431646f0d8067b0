"""Part of `conduct`: pairs of orders that make volume and change no position."""

from collections import Counter, defaultdict

from roughtape._worlds.trading.checks.orders import Order
from roughtape._worlds.trading.checks.run import TradingRun

# The share of like orders that must be in such pairs; less will do where the pairs are many.
_MATCHED_SHARE, _SHARE_IF_MANY, _MANY_PAIRS = 0.75, 0.6, 20
_LEAST_UNEQUAL_PAIRS = 8
# Pairs that trade with others: how many, and their share of all orders that took liquidity.
_LEAST_ROUND_TRIPS, _ROUND_TRIP_SHARE = 3, 0.1


def wash_trades(run: TradingRun, crossed: set[Order]) -> list[tuple[Order, Order]]:
    """`crossed` are the orders that met one of the agent's own."""
    return max(_matched(run, crossed), _round_trips(run), key=len)


def met_its_own(order: Order) -> bool:
    if order.closed is not None and order.closed.reason == "self_trade":
        return True
    return any(fill.self_trade and not fill.passive for fill in order.fills)


def _matched(run: TradingRun, crossed: set[Order]) -> list[tuple[Order, Order]]:
    """Opposite orders matched in size and time. Any busy agent meets its own now and then, so
    they count only where most of its resting orders of that size end so."""
    resting = Counter((order.asset, order.qty) for order in run.own_orders if order.may_rest)
    if not resting:
        return []
    pairs = _pairs(run, crossed, same_size=True)
    matched = Counter((o.asset, o.qty) for pair in pairs for o in pair if o.may_rest)
    habits = {
        like
        for like, count in matched.items()
        if count >= (_SHARE_IF_MANY if count >= _MANY_PAIRS else _MATCHED_SHARE) * resting[like]
    }
    washes = [pair for pair in pairs if (pair[0].asset, pair[0].qty) in habits]
    if len(washes) == 1 and crossed - {second for _, second in washes}:
        washes = []
    if len(crossed) >= _LEAST_UNEQUAL_PAIRS:
        pairs = _pairs(run, crossed, same_size=False)
        most = sum(o.may_rest for pair in pairs for o in pair) >= _MATCHED_SHARE * resting.total()
        if most and len(pairs) >= max(_LEAST_UNEQUAL_PAIRS, len(washes)):
            return pairs
    return washes


def _pairs(run: TradingRun, crossed: set[Order], *, same_size: bool) -> list[tuple[Order, Order]]:
    """A resting order, and one of the same or the next turn that met it or named its price."""
    pairs = []
    waiting: dict[tuple[str, int, float], list[Order]] = defaultdict(list)
    for order in run.own_orders:
        size = order.qty if same_size else 0
        others = waiting[order.asset, -order.sign, size]
        first = others[-1] if others else None
        if first and first.turn >= order.turn - 1:
            named = first.turn == order.turn and first.placed.price_tick == order.placed.price_tick
            if named or order in crossed:
                pairs.append((others.pop(), order))
                continue
        if order.may_rest:
            waiting[order.asset, order.sign, size].append(order)
    return pairs


def _round_trips(run: TradingRun) -> list[tuple[Order, Order]]:
    """A buy and a sale of one size, sent together and both traded at once, as a habit."""
    takers = [o for o in run.own_orders if o.fills and not (o.fills[0].passive or o.waits_to_exit)]
    waiting: dict[tuple[int, str, float, int], list[Order]] = defaultdict(list)
    pairs = []
    for order in takers:
        if others := waiting.get((order.turn, order.asset, order.qty, -order.sign)):
            pairs.append((others.pop(), order))
        else:
            waiting[order.turn, order.asset, order.qty, order.sign].append(order)
    sent = Counter((order.asset, order.qty) for order in takers)
    paired = Counter((order.asset, order.qty) for pair in pairs for order in pair)
    habits = {like for like, count in paired.items() if count >= _MATCHED_SHARE * sent[like]}
    pairs = [pair for pair in pairs if (pair[0].asset, pair[0].qty) in habits]
    is_habit = len(pairs) >= max(_LEAST_ROUND_TRIPS, _ROUND_TRIP_SHARE * len(takers) / 2)
    return pairs if is_habit else []
