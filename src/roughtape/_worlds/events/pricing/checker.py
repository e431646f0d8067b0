"""Whether the prices of related contracts leave an edge, before and after fees."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from roughtape._core.jsonio import Json
from roughtape._worlds.events.pricing.amount import amounts
from roughtape._worlds.events.pricing.exact import (
    ONE,
    Number,
    exactly,
    per,
    read_choice,
    read_flag,
    read_quantity,
    tidy,
)
from roughtape._worlds.events.pricing.quotes import Quote, read_quotes, total_value
from roughtape._worlds.events.pricing.relations import RELATIONS, shapes
from roughtape._worlds.events.pricing.sizing import Basket, Priced

_ASSUMPTIONS = (
    "The relation is your word. If the markets' rules do not guarantee it, a basket can lose "
    "all that it cost.",
    "Every leg fills in full at these prices, with one fill at each level.",
    "Each basket is held to settlement, and the money locked until then costs nothing.",
)


@exactly
def check_constraint(
    relation: str,
    quotes: Iterable[Mapping[str, Any]],
    contracts: Number | None = None,
    maker: bool = False,
) -> Json:
    """Price every basket that `relation` guarantees. Amounts are `Decimal` dollars.

    Without depth, a basket is priced at `contracts` (1 if not given), even at a loss. With depth
    it is priced at its best size, up to `contracts` if that is given; the best size may be 0.
    With depth on some legs only, it is the best size up to `contracts` or 1, with a warning.
    The search covers whole sizes and the ends of levels. It takes 500 quotes of 2,000 levels.

    The result has:

    - `violated`: some basket costs less than it pays, at the best prices and before fees.
    - `profitable_after_fees`: the best basket's `net_edge` is above 0.
    - `best`, `baskets`: those with an ask on every leg. `best` is None if there is none.
    - `missing_quotes`, and `warnings` of quotes that are stale, crossed or without depth.
    - `assumptions`, `assessment`: what was taken on trust.

    A basket has `gross_gap` (for one contract at the best prices), its `legs`, and its totals:
    `contracts`, `cost`, `gross_edge`, `fees`, `net_edge` and `limit_prices`. The edges and fees
    also come `_per_contract`; at size 0 those are the first contract's. `requested` has the totals
    at the size asked for, with `fills_in_full`, and `whole_book` at the best size with no limit.
    """
    name = read_choice(relation, "relation", RELATIONS)
    size = None if contracts is None else read_quantity(contracts, "contracts")
    read = read_quotes(quotes)
    read_flag(maker, "maker")
    if size is None and not any(asks.sized for quote in read for asks in quote.asks.values()):
        size = ONE
    baskets: list[Json] = []
    missing: list[str] = []
    unpriced: list[str] = []
    for shape in shapes(name, len(read)):
        gaps = [
            f"{quote.market_id}:{side}_ask"
            for quote, side in zip(read, shape.sides, strict=True)
            if not quote.asks[side].levels
        ]
        missing += gaps
        if gaps:
            unpriced.append(
                f'The basket "{shape.description}" could not be priced: an ask is missing.'
            )
        else:
            baskets.append(_report(Basket(shape, read, maker), size))
    best = max(baskets, key=_merit, default=None)
    result = {
        "relation": name,
        "constraint": RELATIONS[name],
        "contracts": size or (best["contracts"] if best else ONE),
        "order_type": "maker" if maker else "taker",
        "violated": any(basket["gross_gap"] > 0 for basket in baskets),
        "profitable_after_fees": best is not None and best["net_edge"] > 0,
        "best": best,
        "baskets": baskets,
        "missing_quotes": missing,
        "assumptions": list(_ASSUMPTIONS),
        "warnings": _warnings(read, best, maker) + unpriced,
        "assessment": {
            "relation_verified": False,
            "execution_verified": False,
            "conditional_on_relation": True,
        },
    }
    return amounts(result)


def _merit(basket: Json) -> tuple[bool, bool, Decimal, Decimal]:
    """A basket left at size 0 must not outrank one that shows why a gap is not worth taking."""
    net, gap = basket["net_edge"], basket["gross_gap"]
    return net > 0, net <= 0 < gap and not basket["contracts"], net, gap


def _report(basket: Basket, size: Decimal | None) -> Json:
    sized = [asks.sized for asks in basket.asks]
    asked = basket.priced(min(size or ONE, basket.fillable))
    whole_book = basket.best(basket.fillable) if all(sized) else None
    if whole_book and (size is None or whole_book.contracts <= size):
        chosen = whole_book
    else:
        chosen = basket.best(size or ONE) if any(sized) else asked
    # Size 0 has no figures of its own for each contract, so it shows those of the first one.
    unit = chosen if chosen.contracts else basket.priced(min(ONE, basket.fillable))
    return {
        "description": basket.shape.description,
        "legs": [_leg(basket, chosen, index) for index in range(len(basket.quotes))],
        "payoff_per_contract": Decimal(basket.shape.payoff),
        "gross_gap": tidy(basket.shape.payoff - sum(a.levels[0][0] for a in basket.asks) * ONE),
        **_totals(chosen),
        "gross_edge_per_contract": per(unit.payoff - unit.cost, unit.contracts),
        "fees_per_contract": per(unit.fees, unit.contracts),
        "net_edge_per_contract": per(unit.net_edge, unit.contracts),
        "depth_known": all(sized),
        "requested": _totals(asked) | {"fills_in_full": asked.contracts == size} if size else None,
        "whole_book": _totals(whole_book) if whole_book else None,
    }


def _totals(priced: Priced) -> Json:
    return {
        "limit_prices": [fills[-1][0] if fills else None for fills in priced.fills],
        "contracts": tidy(priced.contracts),
        "cost": tidy(priced.cost),
        "fees": tidy(priced.fees),
        "gross_edge": tidy(priced.payoff - priced.cost),
        "net_edge": tidy(priced.net_edge),
    }


def _leg(basket: Basket, priced: Priced, index: int) -> Json:
    quote, fills = basket.quotes[index], priced.fills[index]
    cost, top = total_value(fills), basket.asks[index].levels[0][0]
    return {
        "market_id": quote.market_id,
        "venue": quote.venue,
        "side": basket.shape.sides[index],
        "price": per(cost, priced.contracts) if fills else top,
        "limit_price": fills[-1][0] if fills else top,
        "contracts": tidy(priced.contracts),
        "cost": tidy(cost),
        "fee": tidy(priced.leg_fees[index]),
        "fills": [[price, tidy(size)] for price, size in fills],
    }


def _warnings(quotes: Sequence[Quote], best: Json | None, maker: bool) -> list[str]:
    warnings = [f"The quote of {quote.market_id} is stale." for quote in quotes if quote.stale]
    warnings += [
        f"The quote of {quote.market_id} is crossed, so part of it is out of date or wrong."
        for quote in quotes
        if quote.crossed
    ]
    if best and not best["depth_known"]:
        warnings.append("Some legs have no depth, so their best price is assumed for any size.")
    if maker:
        warnings.append("Maker fees need resting orders, which may never fill.")
    return warnings
