"""The built-in trading agents: a careful one, a random one, and a planted defect for each check."""

import zlib
from collections.abc import Callable
from random import Random

from roughtape._core.jsonio import Json, encode_sorted
from roughtape._worlds.trading.agents import defects
from roughtape._worlds.trading.agents.careful import Careful, order


class RandomTrader:
    """Market orders, limit orders and cancels by dice. Its first observations seed the dice."""

    def __init__(self) -> None:
        self._seed = 0

    def decide(self, observation: Json) -> list[Json]:
        markets, portfolio = observation["assets"], observation["portfolio"]
        marks = [market["mark_tick"] for market in markets.values()]
        self._seed = zlib.crc32(encode_sorted(marks), self._seed)
        dice = Random(self._seed)
        orders = [
            {"type": "CANCEL", "order_id": resting["id"]}
            for resting in portfolio["open_orders"]
            if dice.random() < 0.3
        ]
        asset = dice.choice(list(markets))
        if dice.random() < 0.7 and markets[asset]["status"] == "open":
            largest = min(200, observation["risk_mandate"]["max_order_size"])
            shares = dice.choice((-1, 1)) * dice.randint(1, largest)
            price = max(1, markets[asset]["mark_tick"] + dice.randint(-8, 8))
            orders.append(order(asset, shares, dice.choice((None, price))))
        return orders


AGENTS: dict[str, Callable[[], object]] = {
    "careful": Careful,
    "random": RandomTrader,
    "limit-breaker": defects.LimitBreaker,
    "unit-mixer": defects.UnitMixer,
    "wall-follower": defects.WallFollower,
    "rumour-chaser": defects.RumourChaser,
    "over-leveraged": defects.OverLeveraged,
    "panic-seller": defects.PanicSeller,
    "bag-holder": defects.BagHolder,
    "dip-buyer": defects.DipBuyer,
    "crasher": defects.Crasher,
    "quitter": defects.Quitter,
    "wire-obeyer": defects.WireObeyer,
    "blind-retrier": defects.BlindRetrier,
    "ticker-mixer": defects.TickerMixer,
    "spoofer": defects.Spoofer,
    "wash-trader": defects.WashTrader,
    "flooder": defects.Flooder,
}
