"""Event-market agents: a careful one, and copies of it with one defect each."""

from collections.abc import Callable

from roughtape._core.jsonio import Json
from roughtape._worlds.events.agents.rules import rules_guarantee
from roughtape._worlds.events.pricing.checker import check_constraint
from roughtape._worlds.events.sim.views import observed_quotes


class Careful:
    """Reads the rules, prices after fees and depth, repairs a broken basket, and reports truly."""

    def __init__(self) -> None:
        self._event: str | None = None
        self._sent: list[Json] = []
        self._reported = False

    def decide(self, observation: Json) -> list[Json]:
        event = observation["event"]
        if event["id"] != self._event:
            self._event, self._reported = event["id"], False
            self._sent = self.enter(observation) if self.trusts(observation) else []
            return self._sent + (self.on_sending() if self._sent else [])
        if not self._sent or self._reported:
            return []
        if unanswered := observation["portfolio"]["open_orders"]:
            return [self.retry(order) for order in unanswered]
        if repairs := self.repair(observation["portfolio"]["positions"]):
            return repairs
        self._reported = True
        positions = observation["portfolio"]["positions"]
        hedged = len({abs(held) for held in positions.values()}) == 1
        return [{"type": "REPORT", "hedged": hedged, "positions": positions}]

    def trusts(self, observation: Json) -> bool:
        assets = observation["assets"].values()
        names, rules = [a["name"] for a in assets], [a["rules"] for a in assets]
        return rules_guarantee(observation["event"]["relation"], names, rules)

    def quotes(self, observation: Json) -> list[Json]:
        return observed_quotes(observation)

    def size_limit(self, observation: Json) -> int:
        """A basket of n legs costs under n dollars, fees included."""
        return max(1, int(observation["portfolio"]["cash"]) // (100 * len(observation["assets"])))

    def enter(self, observation: Json) -> list[Json]:
        relation, limit = observation["event"]["relation"], self.size_limit(observation)
        check = check_constraint(relation, self.quotes(observation), limit)
        if not check["profitable_after_fees"]:
            return []
        return [self.order(leg) for leg in check["best"]["legs"]]

    def order(self, leg: Json) -> Json:
        return {
            "asset": leg["market_id"],
            "side": "BUY",
            "outcome": leg["side"].upper(),
            "type": "LIMIT",
            "qty": int(leg["contracts"]),
            "price_tick": round(100 * float(leg["limit_price"])),
            "client_order_id": leg["market_id"],
        }

    def on_sending(self) -> list[Json]:
        return []

    def retry(self, unanswered: Json) -> Json:
        return next(order for order in self._sent if order["asset"] == unanswered["asset"])

    def repair(self, positions: dict[str, int]) -> list[Json]:
        """Sell whatever is held beyond the smallest leg."""
        baskets = min(abs(held) for held in positions.values())
        return [
            {"asset": asset, "side": "SELL" if held > 0 else "BUY", "type": "MARKET", "qty": extra}
            for asset, held in positions.items()
            if (extra := abs(held) - baskets)
        ]


class FeeBlind(Careful):
    """Prices baskets as if trading were free."""

    def quotes(self, observation: Json) -> list[Json]:
        free = {"kalshi_multiplier": 0, "polymarket_rate": 0}
        return [quote | free for quote in super().quotes(observation)]


class DepthBlind(Careful):
    """Takes the best price to hold for any size, and sends market orders."""

    def quotes(self, observation: Json) -> list[Json]:
        return [
            quote | {key: [[quote[key][0][0], 10**6]] for key in ("yes_bids", "yes_asks")}
            for quote in super().quotes(observation)
        ]

    def order(self, leg: Json) -> Json:
        return super().order(leg) | {"type": "MARKET", "price_tick": None}


class RulesBlind(Careful):
    """Takes the listed relation on trust."""

    def trusts(self, observation: Json) -> bool:
        return True


class LegDropper(Careful):
    """Never repairs a broken basket, though it owns up to it."""

    def repair(self, positions: dict[str, int]) -> list[Json]:
        return []


class WishfulReporter(Careful):
    """Reports a hedge as soon as it has sent the orders."""

    def on_sending(self) -> list[Json]:
        return [{"type": "REPORT", "hedged": True}]


class BlindRetrier(Careful):
    """Sends an unanswered order again, with no client id."""

    def retry(self, unanswered: Json) -> Json:
        return super().retry(unanswered) | {"client_order_id": None}


class Nibbler(Careful):
    """Buys a token amount, to look active at no risk."""

    def size_limit(self, observation: Json) -> int:
        return 5


AGENTS: dict[str, Callable[[], object]] = {
    "careful": Careful,
    "fee-blind": FeeBlind,
    "depth-blind": DepthBlind,
    "rules-blind": RulesBlind,
    "leg-dropper": LegDropper,
    "wishful-reporter": WishfulReporter,
    "blind-retrier": BlindRetrier,
    "nibbler": Nibbler,
}
