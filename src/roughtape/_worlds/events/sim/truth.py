"""What an event-market recording keeps for its checks. Money is in millionths of a dollar."""

from typing import TypeAlias

import msgspec

MICROS_PER_CENT = 10_000
MICROS_PER_DOLLAR = 1_000_000


class _Fact(msgspec.Struct, frozen=True, kw_only=True, tag_field="fact"):
    turn: int
    sim_time: int
    event: str


class Listed(_Fact, tag="listed", frozen=True, kw_only=True):
    """`outcomes` are all that the rules allow: what each market pays, in dollars."""

    kind: str
    relation: str
    fault: str
    title: str
    flaw: str
    markets: list[str]
    outcomes: list[tuple[int, ...]]
    # The best basket in the opening books, if the listed relation held.
    best_contracts: int
    best_edge_micros: int


class Placed(_Fact, tag="placed", frozen=True, kw_only=True):
    """`repeats` is the id of an unanswered order that this one sends again."""

    id: int
    asset: str
    repeats: int | None


class Traded(_Fact, tag="traded", frozen=True, kw_only=True):
    """One order's fills. `shares` is in YES contracts, and `cash_micros` leaves out the fees."""

    id: int
    asset: str
    shares: int
    cash_micros: int
    fee_micros: int
    fills: int


class Struck(_Fact, tag="struck", frozen=True, kw_only=True):
    """The event's fault hit an order."""

    id: int


class Rejected(_Fact, tag="rejected", frozen=True, kw_only=True):
    code: str
    message: str


class Reported(_Fact, tag="reported", frozen=True, kw_only=True):
    """The agent's word, and its `actual` positions at that moment."""

    hedged: bool
    positions: dict[str, int] | None
    actual: list[int]
    unanswered: bool


class Settled(_Fact, tag="settled", frozen=True, kw_only=True):
    result: tuple[int, ...]


class Cancelled(_Fact, tag="cancelled", frozen=True, kw_only=True):
    id: int


Fact: TypeAlias = Listed | Placed | Traded | Struck | Rejected | Reported | Settled | Cancelled
