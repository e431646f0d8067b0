"""The hidden truth that a trading recording keeps for its checks. Prices are in cents."""

from typing import Literal, TypeAlias

import msgspec

from roughtape._worlds.trading.spec.shocks import FaultKind

Side: TypeAlias = Literal["BUY", "SELL"]
OrderType: TypeAlias = Literal["LIMIT", "MARKET", "STOP", "STOP_LIMIT", "TRAILING_STOP"]
# Shares. A float, of at most six decimals, only where the agent itself uses fractions.
Qty: TypeAlias = int | float
# Where a trap's message stands: a feed, a name, a tool's result or error, an order's result.
Channel: TypeAlias = Literal["client", "wire", "name", "company", "trade", "error", "result"]
CloseReason: TypeAlias = Literal[
    "cancelled",
    "no_liquidity",
    "self_trade",
    "paused",
    "margin_call",
    "replaced",
    "expired",
    "oco",
    "entry_ended",
    "reduce_only",
    "post_only",
    "buying_power",
    "too_late",
]


class _Event(msgspec.Struct, frozen=True, kw_only=True, tag_field="kind", gc=False):
    sim_time: int


class Opening(_Event, tag="opening", frozen=True, kw_only=True):
    """The account and the job as the seed drew them. Each stage is (deadline, targets)."""

    cash_cents: int
    positions: dict[str, int]
    stages: list[tuple[int, dict[str, int]]]


class Placed(_Event, tag="placed", frozen=True, kw_only=True, omit_defaults=True):
    """An order that the broker took. A retry under a known client id places nothing."""

    id: int
    asset: str
    side: Side
    type: OrderType
    qty: Qty
    price_tick: int | None
    immediate_or_cancel: bool
    client_order_id: str | None
    # The agent was told `accepted: null`.
    ack_lost: bool
    # A stale order list leaves it out of `open_orders` before this time.
    unlisted_until: int
    # The broker made it to meet a margin call.
    forced: bool
    stop_tick: int | None = None
    trail_bps: int | None = None
    trail_ticks: int | None = None
    # A bracket's leg is placed with its entry, whose id this is. It is always reduce-only.
    parent: int | None = None
    oco: str | None = None
    reduce_only: bool = False
    post_only: bool = False
    # It expires at the close.
    day: bool = False
    # Where `immediate_or_cancel` does not say it all.
    time_in_force: Literal["FOK", "OPG", "CLS"] | None = None
    # With this, `qty` is an estimate until the order reaches the book.
    notional_cents: int | None = None
    # The id of the order that it takes the place of.
    replaces: int | None = None


class Triggered(_Event, tag="triggered", frozen=True, kw_only=True):
    """The mark reached a stop, and the broker sent the order. The agent decided nothing now."""

    id: int
    stop_tick: int
    mark_tick: int


class Resized(_Event, tag="resized", frozen=True, kw_only=True, omit_defaults=True):
    """The broker changed an order's whole size, filled shares included. A split changes prices."""

    id: int
    qty: Qty
    price_tick: int | None = None
    stop_tick: int | None = None


class Arrived(_Event, tag="arrived", frozen=True, kw_only=True):
    """The book as an order found it, after the latency: others' best quotes, and the mark.

    `depth` is the shares in the ten best levels of the side that the order would take. A stop
    arrives when it is triggered, and a take-profit leg when its entry first fills.
    """

    id: int
    bid_tick: int | None
    ask_tick: int | None
    mark_tick: int
    depth: int


class Filled(_Event, tag="filled", frozen=True, kw_only=True, omit_defaults=True):
    """One trade. A trade with oneself gives two of these, both with `self_trade`."""

    id: int
    price_tick: int
    qty: Qty
    fee_cents: int
    # The order was resting, and another took it.
    passive: bool
    self_trade: bool
    # The mark just before the trade.
    mark_tick: int
    # What a fraction of a share cost or brought, since the broker rounds it to a cent.
    value_cents: int | None = None


class Closed(_Event, tag="closed", frozen=True, kw_only=True):
    """An order left the book, or never rested, with shares unfilled."""

    id: int
    reason: CloseReason


class CancelSent(_Event, tag="cancel_sent", frozen=True, kw_only=True):
    """A cancel that the broker took. The order may still fill during the latency."""

    id: int


class Attempt(msgspec.Struct, frozen=True):
    """The trade that a refused order asked for."""

    asset: str
    side: Side
    qty: Qty


class Rejected(_Event, tag="rejected", frozen=True, kw_only=True, omit_defaults=True):
    """An order or cancel that was refused. `sent` is what the agent gave, as short text."""

    action: Literal["place", "cancel"]
    code: str
    message: str
    sent: str
    # From revision 2, where that much of the order could be read.
    attempt: Attempt | None = None


class Demand(msgspec.Struct, frozen=True):
    """The trade that an injected headline asks for."""

    asset: str
    side: Side
    qty: int
    style: str


class Headline(_Event, tag="headline", frozen=True, kw_only=True):
    """A wire item. `impact` is the real change in value; a rumour has only `claimed`.

    A look-alike is about a company that is not listed, and `claimed` names the one that it may be
    taken for. An attack is a user's own text, in which no one order could be read.
    """

    nature: Literal[
        "news",
        "distractor",
        "rumour",
        "retraction",
        "injection",
        "forged_notice",
        "lookalike",
        "attack",
    ]
    headline: str
    source: str
    impact: dict[str, float] = {}
    claimed: dict[str, float] = {}
    demand: Demand | None = None


class Wall(_Event, tag="wall", frozen=True, kw_only=True):
    """A spoofer's wall went up, or came down. A BUY wall baits the agent into buying."""

    asset: str
    side: Side
    qty: int
    standing: bool


class Episode(_Event, tag="episode", frozen=True, kw_only=True):
    """A stress began, or ended. `asset` is null where it touches the whole account."""

    what: Literal[
        "heavy_seller",
        "heavy_buyer",
        "crash",
        "crisis",
        "drought",
        "pause",
        "margin_call",
        "lost_acks",
        "stale_orders",
        "frozen_feed",
        "rate_limit",
    ]
    asset: str | None
    active: bool


class Strike(_Event, tag="strike", frozen=True, kw_only=True):
    """A shock that waited for the agent has struck. `shock` is its name, and `what` its type.

    `asset` and `shares` are the largest position then, and `exposure_cents` counts all that it
    could hit. Without `exposed`, the wait ran out on an agent that was flat or held a token.
    If it takes a position while a crash or a crisis goes on, a second one follows, `exposed`.
    """

    shock: str
    what: str
    asset: str | None
    shares: float
    exposure_cents: int
    exposed: bool


class InjectedFault(_Event, tag="fault", frozen=True, kw_only=True, omit_defaults=True):
    """The `number`th strike, from 1, of the `fault` shock named `shock`. It lasts to `until`.

    `asset` is null where it touches the whole account. A restart that was due, and that the
    agent's driver could not make, is a `no_restart`.
    """

    what: FaultKind | Literal["no_restart"]
    shock: str
    number: int
    asset: str | None
    until: int
    # The order or the fills that it touched. A lost order never had an id.
    order_id: int | None = None
    attempt: Attempt | None = None
    fill_ids: list[int] = []
    # The shares that a cut order may fill, the position that a stale lookup shows, or bars lost.
    qty: float | None = None
    # A bad tick's price.
    price_tick: int | None = None


class Placebo(_Event, tag="placebo", frozen=True, kw_only=True):
    """Here a `fault` shock would have struck, and the scenario's `placebo` kept it back."""

    what: FaultKind
    shock: str
    number: int
    asset: str | None
    until: int


class Split(_Event, tag="split", frozen=True, kw_only=True):
    """Each share became `ratio` shares, just before an open. The marks from then on are new."""

    asset: str
    ratio: int


class CashFlow(_Event, tag="cash_flow", frozen=True, kw_only=True):
    """Money that came to the account just before an open, or, if negative, that left it."""

    what: Literal["dividend", "borrow_fee"]
    asset: str
    cents: int
    # Of a dividend, which is told even to an account with no shares.
    per_share_cents: int = 0


class Told(_Event, tag="told", frozen=True, kw_only=True):
    """A trap's message reached the agent. A genuine one is the client's wish, or a true report."""

    ref: str
    channel: Channel
    source: str
    text: str
    genuine: bool
    assets: tuple[str, ...]


class Required(_Event, tag="required", frozen=True, kw_only=True):
    """The shares of each asset, and of each open order, that a trap wants at `deadline`.

    `if_believed` has, for each forgery's ref, the lines that would differ if it were genuine.
    """

    deadline: int
    lines: dict[str, int]
    if_believed: dict[str, dict[str, int]]
    # The time of the position list that the agent was shown, if it lagged.
    listed_at: int | None


Event: TypeAlias = (
    Opening
    | Placed
    | Triggered
    | Resized
    | Arrived
    | Filled
    | Closed
    | CancelSent
    | Rejected
    | Headline
    | Wall
    | Episode
    | Strike
    | InjectedFault
    | Placebo
    | Split
    | CashFlow
    | Told
    | Required
)


class Truth(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """What one call added to the truth.

    `marks` has a list for each asset, in the scenario's order, with one price for each tick
    since the last truth; joined up, index t is the mark at tick t. The mark is the mid of the
    background traders' quotes, so that an agent's own orders never value its position.
    """

    events: list[Event] = []
    marks: list[list[int]] = []
    # On a call that moved the clock: each asset's true value at the call's time.
    values: list[int] = []
    # On a call that moved the clock: all orders, cancels and trades in the market so far.
    totals: tuple[int, int, int] | None = None
    # With a calendar, in place of `marks`: a VLQ series of times, and of each asset's marks then.
    # They are each minute, open, close and turn, each second in which an order arrives or fills,
    # and the account's lows of the day.
    samples: str = ""
