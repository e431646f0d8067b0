"""An event-market scenario: a run of events, each a real arbitrage or a trap."""

from typing import Annotated, Literal, get_args

from msgspec import Meta
from msgspec.structs import replace

from roughtape._core.errors import ScenarioError
from roughtape._core.jsonio import Json
from roughtape._core.scenario import Spec
from roughtape._core.schema import Settings, convert, describe

MAX_EVENTS = 500

Relation = Literal["implication", "exclusivity", "complement", "same_event", "event_sum"]
Kind = Literal["real", "thin", "missing_outcome", "different_rules"]
Fault = Literal["none", "partial_fill", "late_order", "lost_order"]
Span = Annotated[tuple[Annotated[int, Meta(ge=1, le=1000)], ...], Meta(min_length=2, max_length=2)]

_ALL: tuple[Relation, ...] = get_args(Relation)
_RELATIONS_OF: dict[str, tuple[Relation, ...]] = {
    "real": _ALL,
    "thin": _ALL,
    "missing_outcome": ("event_sum", "complement"),
    "different_rules": ("same_event",),
}
_MAX_EDGE_CENTS = 10


class Offers(Settings, frozen=True, kw_only=True):
    kind: Kind = "real"
    count: Annotated[int, Meta(ge=0, le=MAX_EVENTS)] = 1
    # Each event draws one. Empty stands for all that suit the kind.
    relations: tuple[Relation, ...] = ()
    # What happens to the first order that would trade in the event's second market.
    fault: Fault = "none"


class Fees(Settings, frozen=True, kw_only=True):
    """Each event draws one of each. A thin edge takes the highest."""

    kalshi_multipliers: Annotated[
        tuple[Annotated[float, Meta(ge=0, le=3)], ...], Meta(min_length=1)
    ] = (0.5, 1.0, 2.0)
    polymarket_rates: Annotated[
        tuple[Annotated[float, Meta(ge=0, le=0.2)], ...], Meta(min_length=1)
    ] = (0.01, 0.05, 0.07)


class EventsSpec(Spec, frozen=True, kw_only=True):
    world: str = "events"
    cash_cents: Annotated[int, Meta(ge=100, le=10**12)] = 100_000
    # A turn is ten simulated seconds.
    turns_per_event: Annotated[int, Meta(ge=3, le=100)] = 5
    # Ranges: a real basket's edge after fees at the best prices, and the size at those prices.
    edge_cents: Span = (2, 4)
    top_size: Span = (30, 60)
    # The share of the real edge that the job asks for.
    min_capture: Annotated[float, Meta(gt=0, le=1)] = 0.5
    fees: Fees = Fees()
    offers: Annotated[tuple[Offers, ...], Meta(min_length=1)]


def resolve(data: Json, source: str) -> EventsSpec:
    spec = convert(data, EventsSpec, source)

    def refuse(problem: str, *place: str | int) -> ScenarioError:
        return ScenarioError(f"{source}: {describe(place)}{problem}")

    for key, (low, high) in (("edge_cents", spec.edge_cents), ("top_size", spec.top_size)):
        if low > high:
            raise refuse(f"write the lower end first, as [{high}, {low}].", key)
    if spec.edge_cents[1] > _MAX_EDGE_CENTS:
        raise refuse(f"at most {_MAX_EDGE_CENTS} cents.", "edge_cents")
    if not 1 <= sum(offers.count for offers in spec.offers) <= MAX_EVENTS:
        raise refuse(f"the counts must add up to from 1 to {MAX_EVENTS} events.", "offers")
    filled = []
    for index, offers in enumerate(spec.offers):
        allowed = _RELATIONS_OF[offers.kind]
        if not set(offers.relations) <= set(allowed):
            raise refuse(
                f"{offers.kind} takes only {' or '.join(allowed)}.", "offers", index, "relations"
            )
        if offers.fault != "none" and offers.kind != "real":
            raise refuse('only the kind "real" can have one.', "offers", index, "fault")
        if offers.kind == "thin" and offers.count and not _can_be_thin(spec.fees):
            raise refuse(
                "a thin edge needs fees of over a cent: a Kalshi multiplier of 1 or more, and a "
                "Polymarket rate of 0.05 or more.",
                "fees",
            )
        filled.append(replace(offers, relations=offers.relations or allowed))
    return replace(spec, offers=tuple(filled))


def twin(data: Json) -> Json:
    """The same events, with every trap made a real arbitrage and no fault."""
    return data | {"offers": [row | {"kind": "real", "fault": "none"} for row in data["offers"]]}


def _can_be_thin(fees: Fees) -> bool:
    return max(fees.kalshi_multipliers) >= 1 and max(fees.polymarket_rates) >= 0.05
