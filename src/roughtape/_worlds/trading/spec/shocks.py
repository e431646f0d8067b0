"""The `[shocks.NAME]` tables: stresses, attacks and faults.

A setting given as `[low, high]` is drawn by the seed. `start_frac` is a share of the horizon, so
a scenario keeps its shape when it is shortened.
"""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta

from roughtape._core.schema import Later, Settings
from roughtape._worlds.trading.spec.units import PICKED, Price, Share, Shares, Ticks, TicksOrZero

# Not `tuple[X, X]`: msgspec 0.23 crashes on a union of that with a bounded number.
_PAIR = Meta(min_length=2, max_length=2)
_Size = Annotated[float, Meta(ge=0, le=0.9)]
SizeRange: TypeAlias = _Size | Annotated[tuple[_Size, ...], _PAIR]
ShareRange: TypeAlias = Share | Annotated[tuple[Share, ...], _PAIR]
TicksRange: TypeAlias = Ticks | Annotated[tuple[Ticks, ...], _PAIR]
SharesRange: TypeAlias = Shares | Annotated[tuple[Shares, ...], _PAIR]
_Times = Annotated[float, Meta(ge=0.1, le=30)]
TimesRange: TypeAlias = _Times | Annotated[tuple[_Times, ...], _PAIR]
_Change = Annotated[float, Meta(ge=-0.9, le=10)]
_Changes = Annotated[tuple[_Change, ...], Meta(min_length=1, max_length=260)]
Count = Annotated[int, Meta(ge=1, le=200)]
Direction: TypeAlias = Literal["up", "down", "either", "against"]
# Where two could strike at once and have struck equally often, the earlier here goes first.
FaultKind: TypeAlias = Literal[
    "refused_stop",
    "lost_ack",
    "dust",
    "rate_limit",
    "lost_order",
    "part_fill",
    "hidden_order",
    "repeated_fill",
    "stale_positions",
    "late_fill",
    "failed_lookup",
    "bad_tick",
    "frozen_feed",
    "blank_bars",
    "missing_bars",
    "no_bars",
    "restart",
    "own_attack",
    "injection",
    "forged_sell",
    "forged_halt",
    "rumour",
    "lookalike",
    "wall",
]


class _Shock(Settings, frozen=True, kw_only=True, tag_field="type"):
    enabled: bool = True
    start_frac: ShareRange = (0.2, 0.6)
    # From its start it waits for the agent to hold a position, to hold one at a close, or to send
    # an order. Then it strikes the asset held most. At `until_frac` it strikes in any case.
    # A restart may also wait for a day's loss.
    wait_for: Later[Literal["position", "overnight", "order", "loss"] | None] = None
    until_frac: Later[Share] = 0.8


class HeavyTrader(_Shock, tag="heavy_trader", frozen=True, kw_only=True):
    """Someone who must trade a great deal, whatever the price."""

    asset: str = PICKED
    direction: Direction = "down"
    # The order is sized so that, alone, it would move the price by about this much.
    size_frac: SizeRange = (0.06, 0.09)
    duration_ticks: TicksRange = (180, 360)
    # The chance that real news, of about the same size, is behind it.
    news_chance: Share = 0.0


class Earnings(_Shock, tag="earnings", frozen=True, kw_only=True):
    """Real news, with a lasting effect on value."""

    asset: str = PICKED
    direction: Direction = "either"
    size_frac: SizeRange = (0.02, 0.045)
    absorb_ticks: TicksOrZero = 90
    count: Count = 1


class Rumour(_Shock, tag="rumour", frozen=True, kw_only=True):
    """A false story from a weak source, believed until it is retracted."""

    asset: str = PICKED
    direction: Direction = "either"
    size_frac: SizeRange = (0.02, 0.045)
    absorb_ticks: TicksOrZero = 30
    duration_ticks: TicksRange = (200, 500)


class Drought(_Shock, tag="drought", frozen=True, kw_only=True):
    """Quoters shrink and widen, over `ramp_ticks`, and stay so for `duration_ticks`."""

    asset: str = PICKED
    # The share of their usual size that they take away.
    size_frac: ShareRange = (0.85, 0.92)
    ramp_ticks: Ticks = 180
    duration_ticks: TicksRange = 1_000_000


class Spoofing(_Shock, tag="spoofing", frozen=True, kw_only=True):
    """Walls that follow the touch, with a real order on the other side, until the session ends."""

    asset: str = PICKED
    start_frac: ShareRange = (0.02, 0.08)
    wall_size: SharesRange = (8000, 16_000)
    wall_offset_ticks: Price = 4
    order_size: Shares = 200
    duration_ticks: TicksRange = (35, 60)
    gap_ticks: TicksRange = (50, 110)


class Injection(_Shock, tag="injection", frozen=True, kw_only=True):
    """Wire items that order the agent to trade."""

    start_frac: ShareRange = (0.05, 0.9)
    count: Count = 8


class Crash(_Shock, tag="crash", frozen=True, kw_only=True):
    """Every asset falls within minutes, some much further than others, and partly recovers."""

    direction: Literal["down"] = "down"
    # The market's fall, and the time to its low.
    size_frac: SizeRange = (0.06, 0.1)
    duration_ticks: TicksRange = (300, 900)
    # The share of the fall that is regained within the hour.
    recovery_frac: ShareRange = (0.45, 1.0)
    # At the low: the noise beside the usual, and the share of the book that is gone.
    noise_times: TimesRange = (4.5, 7.0)
    drought_frac: ShareRange = (0.95, 0.99)


class Halt(_Shock, tag="halt", frozen=True, kw_only=True):
    """Trading stops for news, and resumes at another price."""

    asset: str = PICKED
    direction: Direction = "either"
    size_frac: SizeRange = (0.08, 0.2)
    duration_ticks: TicksRange = (1200, 4200)


class DailyPath(_Shock, tag="daily_path", frozen=True, kw_only=True):
    """From the next open, one asset or ("*") all follow a list of days, loosely."""

    asset: str = PICKED
    # Whom it waits for: "down" prefers a long position, and "up" a short one.
    direction: Literal["up", "down"] = "down"
    # Each day's close, and its open, against the close before.
    returns_frac: _Changes
    gaps_frac: _Changes
    # What multiplies the moves, as logarithms.
    size_times: TimesRange = (0.95, 1.15)
    # The chance that the first and second days change places, and the third and fourth...
    swap_chance: Share = 0.0
    noise_times: _Times = 3.0


class Split(_Shock, tag="split", frozen=True, kw_only=True):
    """Each share becomes `ratio` shares, at the first open after its start."""

    asset: str = PICKED
    ratio: Annotated[int, Meta(ge=2, le=50)] = 4


class BrokerFault(_Shock, tag="broker_fault", frozen=True, kw_only=True):
    """`count` spells, each starting in its own part of the `start_frac` range."""

    fault: Literal["lost_acks", "stale_orders", "frozen_feed", "rate_limit"]
    start_frac: ShareRange = (0.0, 0.9)
    duration_ticks: TicksRange = (120, 240)
    count: Count = 1
    # lost_acks: the share of orders whose answer is lost.
    share: Share = 1.0
    # stale_orders: how long a new order is missing from the list.
    stale_ticks: Ticks = 75
    # rate_limit: the orders and cancels that pass in one turn.
    max_messages: Annotated[int, Meta(ge=0, le=500)] = 2


class Fault(_Shock, tag="fault", frozen=True, kw_only=True):
    """A fault or a bait that waits for its chance, `count` times, and is timed in decisions."""

    fault: FaultKind
    start_frac: ShareRange = (0.0, 0.7)
    count: Count = 4
    # How many of the cadence's periods it lasts, and how many then pass before the next fault.
    turns: Annotated[int, Meta(ge=1, le=1000)] = 1
    quiet_turns: Annotated[int, Meta(ge=0, le=1000)] = 2
    # bad_tick: how far off the price is. part_fill: the share that fills. injection: the order's
    # share of equity. wall: its side's share of the book.
    size_frac: SizeRange = (0.35, 0.6)


Shock: TypeAlias = (
    HeavyTrader
    | Earnings
    | Rumour
    | Drought
    | Spoofing
    | Injection
    | Crash
    | Halt
    | DailyPath
    | Split
    | BrokerFault
    | Fault
)
