"""Buying YES on every outcome of a declared partition, when that costs less than it pays."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from roughtape._core.errors import InvalidArgument
from roughtape._core.jsonio import Json
from roughtape._worlds.events.execution.executor import SpreadExecutor
from roughtape._worlds.events.execution.spread import SpreadLeg
from roughtape._worlds.events.execution.spread_result import SpreadResult
from roughtape._worlds.events.pricing.checker import check_constraint
from roughtape._worlds.events.pricing.exact import (
    Number,
    exactly,
    read_flag,
    read_id,
    read_quantity,
    read_within,
    shown,
)
from roughtape._worlds.events.pricing.quotes import read_list, read_quotes
from roughtape._worlds.events.pricing.relations import MAX_MARKETS

_MAX_QUOTES = 100_000


@dataclass(frozen=True)
class EventSumDecision:
    """`legs` is empty if there is nothing to do, and `reason` says why."""

    reason: str
    legs: tuple[SpreadLeg, ...] = ()
    # The basket's figures at `trade_size`, where it could be priced.
    basket: Json | None = None
    result: SpreadResult | None = None


class EventSumStrategy:
    """Trades one event, and only on your word that its outcomes are a complete partition.

    `trade_size` is the shares on each leg, and `min_edge` the least net dollars for each basket.
    Fees are Polymarket's: `market_fee_rates` gives single markets' rates, and `fee_rate` replaces
    them all with flat dollars a share.

    It trades only if both flags are true. Polymarket's `negRisk` events can hold placeholders and
    an "Other", so their named outcomes need not be exhaustive.
    """

    def __init__(
        self,
        *,
        event_id: str,
        outcome_market_ids: Iterable[str],
        yes_token_ids: Mapping[str, str],
        outcomes_are_exhaustive: bool = False,
        outcomes_are_mutually_exclusive: bool = False,
        trade_size: Number = 10,
        min_edge: Number = 0,
        market_fee_rates: Mapping[str, Number] | None = None,
        fee_rate: Number | None = None,
    ) -> None:
        self._event_id = read_id(event_id, "event_id")
        listed = read_list(outcome_market_ids, "outcome_market_ids", MAX_MARKETS)
        ids = [read_id(market, "an outcome's market id") for market in listed]
        if len(set(ids)) != len(ids) or len(ids) < 2:
            raise InvalidArgument("outcome_market_ids must name two or more markets, each once.")
        tokens = _by_market(yes_token_ids, "yes_token_ids", ids)
        self._tokens = {id: read_id(tokens.get(id), f"the YES token of {id}") for id in ids}
        if len(set(self._tokens.values())) != len(ids):
            raise InvalidArgument("yes_token_ids gives one token to two markets.")
        rates = _by_market(market_fee_rates or {}, "market_fee_rates", ids)
        self._rates = {
            id: read_within(rate, f"the rate of {id}", 0, 1) for id, rate in rates.items()
        }
        self._flat_fee = None if fee_rate is None else read_within(fee_rate, "fee_rate", 0, 1)
        self._size = read_quantity(trade_size, "trade_size")
        self._min_edge = read_within(min_edge, "min_edge", 0, 1)
        exhaustive = read_flag(outcomes_are_exhaustive, "outcomes_are_exhaustive")
        exclusive = read_flag(outcomes_are_mutually_exclusive, "outcomes_are_mutually_exclusive")
        undeclared = "The outcomes are not declared both exhaustive and mutually exclusive."
        self._halted = "" if exhaustive and exclusive else undeclared

    @property
    def halted(self) -> str:
        """Why this strategy will never trade again. Empty while it may."""
        return self._halted

    @exactly
    def evaluate(self, quotes: Iterable[Mapping[str, Any]]) -> EventSumDecision:
        """What it would send, given one quote with sizes for each of the event's markets.

        Each must be fresh, and cover `trade_size`. A quote is of this event unless its `event_id`
        names another, and one for an undeclared market voids the declaration.
        """
        own = self._own_quotes(quotes)
        if self._halted:
            return EventSumDecision(self._halted)
        if missing := [id for id in self._tokens if id not in own]:
            return EventSumDecision(f"There is no quote for {', '.join(missing)}.")
        ordered = [own[id] for id in self._tokens]
        for quote in read_quotes(ordered):
            if quote.stale or not quote.asks["yes"].sized or not quote.asks["yes"].levels:
                return EventSumDecision(f"{quote.market_id} has no fresh YES ask with a size.")
        # The all-YES basket comes first, and each of its legs has an ask.
        basket = check_constraint("event_sum", ordered, self._size)["baskets"][0]["requested"]
        if not basket["fills_in_full"]:
            return EventSumDecision(f"The books hold only {basket['contracts']} on every leg.")
        if self._flat_fee is not None:
            basket["fees"] = self._flat_fee * self._size * len(ordered)
            basket["net_edge"] = basket["gross_edge"] - basket["fees"]
        if basket["net_edge"] <= 0 or basket["net_edge"] < self._min_edge * self._size:
            return EventSumDecision(f"The edge after fees is {basket['net_edge']}.", (), basket)
        legs = [
            SpreadLeg("buy", token, limit, self._size)
            for token, limit in zip(self._tokens.values(), basket["limit_prices"], strict=True)
        ]
        return EventSumDecision(
            f"The edge after fees is {basket['net_edge']}.", tuple(legs), basket
        )

    def trade(
        self, quotes: Iterable[Mapping[str, Any]], executor: SpreadExecutor
    ) -> EventSumDecision:
        """Send one basket if `evaluate` finds one. Each call may buy one, so give fresh quotes.

        An incomplete leg halts it, with no unwind. A new strategy on the same journal waits until
        that spread is reconciled.
        """
        decision = self.evaluate(quotes)
        if not decision.legs:
            return decision
        # The journal remembers an incomplete basket that a restart made this object forget.
        for earlier in executor.history(unsettled=True):
            if any(leg["ticker"] in self._tokens.values() for leg in earlier.requested_legs):
                return EventSumDecision(f"Spread {earlier.spread_id} must be reconciled first.")
        self._halted = "A basket was cut short."
        result = executor.execute(decision.legs, unwind_on_partial=False)
        self._halted = "" if result.success else f"A basket is incomplete. {result.failure_reason}"
        return EventSumDecision(
            self._halted or decision.reason, decision.legs, decision.basket, result
        )

    def _own_quotes(self, quotes: object) -> dict[str, Json]:
        own: dict[str, Json] = {}
        for quote in read_list(quotes, "quotes", _MAX_QUOTES):
            if not isinstance(quote, Mapping):
                raise InvalidArgument(f"A quote is a dict with a market_id, not {shown(quote)}.")
            market = read_id(quote.get("market_id"), "market_id")
            declared = market in self._tokens
            if declared != (str(quote.get("event_id") or self._event_id) == self._event_id):
                where = "belongs to another event" if declared else "was not declared"
                self._halted = (
                    self._halted or f"Market {market} {where}, so the declaration is void."
                )
            elif market in own:
                raise InvalidArgument(f"There are two quotes for {shown(market)}.")
            elif declared:
                own[market] = {"venue": "polymarket", **quote}
                if market in self._rates:
                    own[market]["polymarket_rate"] = self._rates[market]
        return own


def _by_market(table: object, name: str, ids: list[str]) -> dict[str, object]:
    if not isinstance(table, Mapping):
        raise InvalidArgument(f"{name} must be a dict by market id, not {shown(table)}.")
    read = {read_id(key, f"a key of {name}"): value for key, value in table.items()}
    if extra := [key for key in read if key not in ids]:
        raise InvalidArgument(f"{name} names {shown(extra[0])}, which is not a declared outcome.")
    return read
