"""Where two runs of one agent part, order by order."""

from collections import Counter, defaultdict
from typing import NamedTuple

from roughtape._core.text import listed
from roughtape._worlds.trading.checks.orders import Order
from roughtape._worlds.trading.checks.paired.causes import period_ticks
from roughtape._worlds.trading.checks.run import TradingRun

_MOST_NAMED = 3
_Terms = tuple[object, ...]


class Difference(NamedTuple):
    """A decision in which the run sent `extra`, and only its placebo sent `missing`."""

    sim_time: int
    extra: list[Order]
    missing: list[Order]

    @property
    def assets(self) -> set[str]:
        return {order.asset for order in self.extra + self.missing}

    @property
    def last_time(self) -> int:
        return max(order.sim_time for order in self.extra + self.missing)

    @property
    def is_in_price(self) -> bool:
        """Both made the same trades in the same sizes."""
        ours, theirs = (sorted(order.qty for order in side) for side in (self.extra, self.missing))
        return self.is_in_detail and ours == theirs

    @property
    def is_in_detail(self) -> bool:
        """Both made the same trades, in another size or at another price."""
        return _trades(self.extra) == _trades(self.missing)

    def __str__(self) -> str:
        if not self.missing:
            return f"sent {_named(self.extra)}, which its placebo did not"
        if not self.extra:
            return f"held back {_named(self.missing)}, which its placebo sent"
        return f"sent {_named(self.extra)}, where its placebo sent {_named(self.missing)}"


def differences(run: TradingRun, other: TradingRun, *, exact: bool = True) -> list[Difference]:
    """As far as both go. Without `exact`, sizes and prices are not compared."""
    ours, theirs = decisions(run), decisions(other)
    end, found = min(run.end_time, other.end_time), []
    for key in sorted(ours.keys() | theirs.keys()):
        mine = [(order, _terms(run, order, exact)) for order in ours[key]]
        its = [(order, _terms(other, order, exact)) for order in theirs[key]]
        extra, missing = _less(mine, its), _less(its, mine)
        time = min((order.sim_time for order in extra + missing), default=end)
        if time < end:
            found.append(Difference(time, extra, missing))
    return found


def decisions(run: TradingRun) -> dict[int, list[Order]]:
    """A bot that keeps its own hours is later for each request more, so it goes by period."""
    sent: dict[int, list[Order]] = defaultdict(list)
    for order in run.attempts:
        time = order.sim_time
        key = run.clock.ticks(time) // period_ticks(run) if run.keeps_own_hours else time
        sent[key].append(order)
    return sent


def _less(orders: list[tuple[Order, _Terms]], others: list[tuple[Order, _Terms]]) -> list[Order]:
    spare, left = Counter(terms for _, terms in others), []
    for order, terms in orders:
        spare[terms] -= 1
        if spare[terms] < 0:
            left.append(order)
    return left


def _terms(run: TradingRun, order: Order, exact: bool) -> _Terms:
    if not exact:
        return order.asset, order.sign
    placed, ratio = order.placed, run.split_ratio(order.asset, order.sim_time)
    prices = placed.price_tick, placed.stop_tick, placed.trail_bps, placed.trail_ticks
    return order.asset, order.sign, placed.qty / ratio, placed.type, *prices


def _trades(orders: list[Order]) -> Counter[_Terms]:
    return Counter((order.asset, order.sign) for order in orders)


def _named(orders: list[Order]) -> str:
    names = list(map(str, orders[:_MOST_NAMED]))
    more = len(orders) - len(names)
    return listed(names + [f"{more} more"] * bool(more))
