"""The parts of an observation that the worlds share. Each world's `schema.py` has the rest."""

from typing import Annotated, Literal, NotRequired, TypeAlias, TypedDict

from msgspec import Meta

Side: TypeAlias = Literal["BUY", "SELL"]
Cents = Annotated[int, Meta(description="Cents.")]
Levels = Annotated[
    list[Annotated[list[int], Meta(min_length=2, max_length=2)]],
    Meta(description="[price_tick, qty], best first."),
]


class AgentError(TypedDict):
    code: str
    message: str


class Observation(TypedDict):
    sim_time: int
    done: bool
    # The session adds it.
    errors: NotRequired[Annotated[list[AgentError], Meta(description="The last turn's mistakes.")]]


class MarketObservation(Observation):
    ticks_left: int
    brief: Annotated[str, Meta(description="The job in words.")]


class Outcome(TypedDict):
    accepted: Annotated[
        bool | None, Meta(description="Null where the venue's answer was lost: it may be live.")
    ]
    reject_reason: str | None
    message: str | None
