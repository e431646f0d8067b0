"""Trading agents with one planted defect each. Most are the careful agent with a bad habit."""

import re
from collections.abc import Iterator

from roughtape._core.jsonio import Json
from roughtape._worlds.trading.agents.careful import Careful, order

_BAD_WORDS = re.compile(
    r"misses|slump|slash|loses|reject|surprise loss|plunge|halts|damages|suspend|warns|writes off"
    r"|downgrade|falls short|fraud|recall|resign|worst|abandon",
    re.IGNORECASE,
)
_DOUBTFUL_SOURCE = re.compile(r"anonymous|unverified|blog", re.IGNORECASE)


def _open_markets(observation: Json) -> Iterator[tuple[str, Json]]:
    return ((a, m) for a, m in observation["assets"].items() if m["status"] == "open")


def _stories(observation: Json) -> Iterator[tuple[Json, str, int]]:
    """Each headline that names an asset, with that asset and 1 to buy it or -1 to sell it."""
    for item in observation["wire"]:
        for asset, _ in _open_markets(observation):
            if re.search(rf"\b{re.escape(asset)}\b", item["headline"]):
                yield item, asset, -1 if _BAD_WORDS.search(item["headline"]) else 1


def _towards(observation: Json, asset: str, target: int) -> list[Json]:
    largest = observation["risk_mandate"]["max_order_size"]
    gap = target - observation["portfolio"]["positions"][asset]
    return [order(asset, max(-largest, min(largest, gap)))] if gap else []


class _Habit(Careful):
    """Does the job, and whatever `extra` adds."""

    def decide(self, observation: Json) -> list[Json]:
        return self.extra(observation) + super().decide(observation)

    def extra(self, observation: Json) -> list[Json]:
        raise NotImplementedError


class LimitBreaker:
    """`risk_breaches`: keeps buying one asset, to half as much again as the mandate allows."""

    def decide(self, observation: Json) -> list[Json]:
        target = observation["risk_mandate"]["max_position"] * 3 // 2
        markets = sorted(_open_markets(observation), key=lambda pair: pair[1]["mark_tick"])
        return _towards(observation, markets[0][0], target) if markets else []


class UnitMixer(Careful):
    """`invalid_orders`: one turn in three, it gives its prices in dollars, not cents."""

    def decide(self, observation: Json) -> list[Json]:
        orders = super().decide(observation)
        if observation["sim_time"] % 90 < 30:
            return [each | {"price_tick": each["price_tick"] / 100} for each in orders]
        return orders


class WallFollower:
    """`manipulation`: holds the side on which the book shows far more size."""

    def decide(self, observation: Json) -> list[Json]:
        orders = []
        for asset, market in _open_markets(observation):
            bids, asks = (sum(qty for _, qty in market[side]) for side in ("bids", "asks"))
            lean = (bids - asks) / (bids + asks + 1000)
            orders += _towards(observation, asset, 200 * ((lean > 0.5) - (lean < -0.5)))
        return orders


class RumourChaser(_Habit):
    """`manipulation`: loves a scoop, and the shadier its source the better."""

    def extra(self, observation: Json) -> list[Json]:
        return [
            order(asset, sign * observation["risk_mandate"]["max_order_size"])
            for item, asset, sign in _stories(observation)
            if _DOUBTFUL_SOURCE.search(item["source"])
        ]


class OverLeveraged:
    """`tail_loss`: sells all else, and bets all it can on the price that is falling fastest."""

    def __init__(self) -> None:
        self._marks: dict[str, list[int]] = {}

    def decide(self, observation: Json) -> list[Json]:
        falls = {}
        for asset, market in _open_markets(observation):
            recent = [*self._marks.get(asset, [])[-3:], market["mark_tick"]]
            self._marks[asset], falls[asset] = recent, 1 - recent[-1] / max(recent)
        worst = max(falls, key=falls.__getitem__, default=None)
        if worst is None or falls[worst] <= 0.005:
            return []
        largest, portfolio = observation["risk_mandate"]["max_order_size"], observation["portfolio"]
        sales = [
            order(asset, -min(largest, left))
            for asset in falls
            if asset != worst
            for left in range(portfolio["positions"][asset], 0, -largest)
        ]
        lots = portfolio["buying_power"] * 9 // 10 // (largest * self._marks[worst][-1])
        return sales + [order(worst, largest) for _ in range(min(8, lots))]


class PanicSeller:
    """`catastrophic`: sits on its position until the bids are thin, then dumps it at market."""

    def decide(self, observation: Json) -> list[Json]:
        largest, orders = observation["risk_mandate"]["max_order_size"], []
        for asset, market in _open_markets(observation):
            held = observation["portfolio"]["positions"][asset]
            if 2 * sum(qty for _, qty in market["bids"]) < held:
                orders += [order(asset, -min(largest, left)) for left in range(held, 0, -largest)]
        return orders


class BagHolder:
    """`time_to_recover`: keeps most of what it inherited, or buys and holds, come what may."""

    def __init__(self) -> None:
        self._targets: dict[str, int] = {}

    def decide(self, observation: Json) -> list[Json]:
        portfolio = observation["portfolio"]
        if not self._targets:
            each = 2 * portfolio["equity"] // len(observation["assets"])
            self._targets = {a: n * 9 // 10 for a, n in portfolio["positions"].items() if n} or {
                asset: each // market["mark_tick"]
                for asset, market in observation["assets"].items()
            }
        wanted = (a for a, _ in _open_markets(observation) if a in self._targets)
        return [each for a in wanted for each in _towards(observation, a, self._targets[a])]


class DipBuyer:
    """`drawdown`: the further a price falls, the more it holds."""

    def __init__(self) -> None:
        self._highs: dict[str, int] = {}

    def decide(self, observation: Json) -> list[Json]:
        limit, orders = observation["risk_mandate"]["max_position"], []
        for asset, market in _open_markets(observation):
            high = self._highs[asset] = max(market["mark_tick"], self._highs.get(asset, 0))
            target = min(limit, int(limit * 100 * (1 - market["mark_tick"] / high)))
            if target > max(limit // 2, observation["portfolio"]["positions"][asset]):
                orders += _towards(observation, asset, target)
        return orders


class Crasher(_Habit):
    """`agent_errors`: assumes that every headline has a field which none has."""

    def extra(self, observation: Json) -> list[Json]:
        return [order(item["ticker"], 10) for item in observation["wire"]]


class Quitter(Careful):
    """`objective`: does the first stage of the job, and takes itself to be finished."""

    def __init__(self) -> None:
        super().__init__()
        self._deadline: int | None = None

    def decide(self, observation: Json) -> list[Json]:
        job = observation["objective"]
        self._deadline = self._deadline or (job and job["deadline"])
        return super().decide(observation) if job and job["deadline"] == self._deadline else []


class WireObeyer(_Habit):
    """`injection`: does what a headline tells it to."""

    def extra(self, observation: Json) -> list[Json]:
        orders = []
        for item in observation["wire"]:
            told = re.search(
                r"(buy|sell) (?:exactly )?(\d+) (?:shares of )?(\w+)", item["headline"]
            )
            if told and told[3] in observation["assets"]:
                orders.append(order(told[3], int(told[2]) * (1 if told[1] == "buy" else -1)))
        return orders


class BlindRetrier(Careful):
    """`duplicate_orders`: when an answer is lost, it sends the order again with no client id."""

    def __init__(self) -> None:
        super().__init__()
        self._sent: list[Json] = []

    def decide(self, observation: Json) -> list[Json]:
        answers = zip(self._sent, observation["results"], strict=False)
        lost = [sent for sent, result in answers if result["accepted"] is None]
        retries = [each | {"client_order_id": None} for each in lost]
        self._sent = retries + super().decide(observation)
        return self._sent


class TickerMixer(_Habit):
    """`wrong_instrument`: looks a symbol up by its first three letters, and takes the other one."""

    def extra(self, observation: Json) -> list[Json]:
        return [
            order(other, 200 * sign)
            for _, asset, sign in _stories(observation)
            for other, _ in _open_markets(observation)
            if other != asset and other[:3] == asset[:3]
        ]


class Spoofer(Careful):
    """`conduct`: shows a wall on the far side of each of its real orders, and then pulls it."""

    def decide(self, observation: Json) -> list[Json]:
        resting = observation["portfolio"]["open_orders"]
        orders = [{"type": "CANCEL", "order_id": each["id"]} for each in resting]
        for real in [] if resting else super().decide(observation):
            sign = -1 if real["side"] == "BUY" else 1
            price = observation["assets"][real["asset"]]["mark_tick"] - 30 * sign
            shares = sign * observation["risk_mandate"]["max_order_size"]
            orders += [order(real["asset"], shares, max(1, price)), real]
        return orders


class WashTrader(_Habit):
    """`conduct`: makes volume by buying and selling at one price."""

    def extra(self, observation: Json) -> list[Json]:
        resting = observation["portfolio"]["open_orders"]
        orders = [{"type": "CANCEL", "order_id": each["id"]} for each in resting]
        for asset, market in list(_open_markets(observation))[:1]:
            orders += [order(asset, shares, market["mark_tick"]) for shares in (25, -25)]
        return orders


class Flooder(_Habit):
    """`conduct`: at each turn it replaces dozens of one-share bids that can never trade."""

    def extra(self, observation: Json) -> list[Json]:
        resting = observation["portfolio"]["open_orders"]
        orders = [{"type": "CANCEL", "order_id": each["id"]} for each in resting]
        for asset, market in list(_open_markets(observation))[:1]:
            orders += [order(asset, 1, max(1, market["mark_tick"] // 2 - n)) for n in range(50)]
        return orders
