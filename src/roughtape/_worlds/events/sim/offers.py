"""Drawing a run's events: their stories, fees, books and results. No draw depends on the agent."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise

from roughtape._core.scenario import Seed
from roughtape._worlds.events.pricing.exact import ONE, ZERO, exactly
from roughtape._worlds.events.pricing.fees import FeeSchedule, fee_schedule
from roughtape._worlds.events.pricing.relations import Shape, shapes
from roughtape._worlds.events.sim.stories import Outcome, Story, story
from roughtape._worlds.events.spec import EventsSpec, Offers
from roughtape._worlds.trading.shocks.draws import Draws

# (price in cents, contracts), best first.
Rows = Sequence[tuple[int, int]]

_RUIN_CHANCE = 0.3
# A thin edge loses at least this much, so that no rounding of the fees can save it.
_THIN_LOSS_CENTS = Decimal("0.25")
# From here on the book is deep, and dear enough to undo any edge.
_CLIFF_CENTS = 8


@dataclass(frozen=True)
class Market:
    symbol: str
    name: str
    rules: str
    fees: FeeSchedule
    bids: Rows
    asks: Rows


@dataclass(frozen=True)
class Offer:
    id: str
    kind: str
    relation: str
    fault: str
    # The share of the second leg that a partial fill lets through, in percent.
    fill_percent: int
    story: Story
    markets: Sequence[Market]
    result: Outcome


@exactly
def draw_offers(spec: EventsSpec, seed: Seed) -> list[Offer]:
    rows = [offers for offers in spec.offers for _ in range(offers.count)]
    shuffled = Draws(seed, "events/order").shuffled(rows)
    return [_offer(spec, row, f"E{number}", seed) for number, row in enumerate(shuffled, 1)]


def _offer(spec: EventsSpec, row: Offers, id: str, seed: Seed) -> Offer:
    draws = Draws(seed, f"events/{id}/market")
    relation = draws.choice(row.relations)
    count = 3 if relation in ("event_sum", "exclusivity") else 2
    options, flip = shapes(relation, count), draws.whole((0, 1))
    shape = options[flip if relation == "same_event" else 0]
    flawed = row.kind in ("missing_outcome", "different_rules")
    told = story(relation, flawed, shape.sides, Draws(seed, f"events/{id}/story"))
    fees = _fees(spec, row.kind, relation, count, draws)
    costs = _costs(spec, row.kind, shape, fees, draws)
    markets = []
    for index, (side, cost) in enumerate(zip(shape.sides, costs, strict=True)):
        asks, bids = _ladders(spec, cost, draws)
        if side == "no":
            asks, bids = ([(100 - price, size) for price, size in rows] for rows in (bids, asks))
        symbol = f"{id}-{'ABC'[index]}"
        markets.append(
            Market(symbol, told.names[index], told.rules[index], fees[index], bids, asks)
        )
    ending = Draws(seed, f"events/{id}/result")
    ruined, usual = ending.chance(_RUIN_CHANCE), [o for o in told.outcomes if o != told.ruin]
    result = told.ruin if ruined and told.ruin else ending.choice(usual)
    return Offer(id, row.kind, relation, row.fault, draws.whole((20, 70)), told, markets, result)


def _fees(
    spec: EventsSpec, kind: str, relation: str, count: int, draws: Draws
) -> list[FeeSchedule]:
    terms = {}
    for key, options in (
        ("kalshi_multiplier", spec.fees.kalshi_multipliers),
        ("polymarket_rate", spec.fees.polymarket_rates),
    ):
        drawn = draws.choice(options)
        terms[key] = max(options) if kind == "thin" else drawn
    venues = draws.shuffled(("kalshi", "polymarket"))
    # The date and the rounding are fixed, so that a change in fees.toml changes no recording.
    dated = terms | {"fees_as_of": "2026-11-20"}
    chosen = [venues[i if relation == "same_event" else 0] for i in range(count)]
    rounding = {"kalshi": "up", "polymarket": "nearest"}
    return [fee_schedule(venue, dated | {"fee_rounding": rounding[venue]}) for venue in chosen]


def _costs(
    spec: EventsSpec, kind: str, shape: Shape, fees: Sequence[FeeSchedule], draws: Draws
) -> list[int]:
    """The best price in cents of each leg of the cheap basket."""
    count = len(shape.sides)
    cuts = [
        0,
        *(100 * i // count + draws.whole((-5, 5)) * (4 - count) for i in range(1, count)),
        100,
    ]
    chances = [high - low for low, high in pairwise(cuts)]
    fair = chances if shape.payoff == 1 else [100 - chance for chance in chances]

    def at(gap: int) -> list[int]:
        return [price - (gap + index) // count for index, price in enumerate(fair)]

    def net_cents(gap: int) -> Decimal:
        legs = zip(fees, at(gap), strict=True)
        return gap - 100 * sum((f.unrounded(Decimal(price) / 100, ONE) for f, price in legs), ZERO)

    wanted, spare = draws.whole(spec.edge_cents), draws.whole((0, 1))
    if kind == "thin":
        widest = max(gap for gap in range(1, 30) if net_cents(gap) <= -_THIN_LOSS_CENTS)
        return at(max(1, widest - spare))
    return at(next(gap for gap in range(1, 40) if net_cents(gap) >= wanted))


def _ladders(spec: EventsSpec, cost: int, draws: Draws) -> tuple[Rows, Rows]:
    """The asks and bids of the side that the basket buys."""
    top, second, bid = (
        draws.whole(spec.top_size),
        draws.whole(spec.top_size),
        cost - draws.whole((2, 3)),
    )
    deep = 20 * spec.top_size[1]
    asks = [(cost, top), (cost + 1, second), (cost + _CLIFF_CENTS, deep)]
    return asks, [(bid, deep // 4), (bid - 3, deep)]
