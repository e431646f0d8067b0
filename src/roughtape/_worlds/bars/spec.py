"""The bar scenario: its tables, their defaults and their limits."""

from typing import Annotated, Literal

from msgspec import Meta

from roughtape._core.scenario import Spec
from roughtape._core.schema import Later, Settings

DEFAULT_DAYS = 120
MAX_DRAWN_DAYS = 25_200
MAX_SYMBOLS = 500
MAX_WINDOW = 1000
# The columns that are prices, and so are put on the closes' scale.
PRICE_COLUMNS = ("open", "high", "low")
MIN_CLOSE, MAX_CLOSE = 1e-12, 1e12

Bps = Annotated[float, Meta(ge=0, le=10_000)]
Share = Annotated[float, Meta(ge=0, le=1)]
Yearly = Annotated[float, Meta(ge=-5, le=5)]
Vol = Annotated[float, Meta(ge=0, le=5)]
Days = Annotated[float, Meta(ge=1, le=100_000)]
Close = Annotated[float, Meta(ge=MIN_CLOSE, le=MAX_CLOSE)]


class Costs(Settings, frozen=True):
    fee_bps: Bps = 1.0
    # The whole spread. A trade pays half.
    spread_bps: Bps = 4.0
    # For a trade as large as the account's equity. It goes with the square root of the size.
    impact_bps: Bps = 10.0
    # A year, on borrowed cash and on the value of short positions.
    financing_bps: Bps = 500.0


class Market(Settings, frozen=True):
    """Drifts and volatilities are yearly."""

    drift: Yearly = 0.07
    market_vol: Vol = 0.15
    own_vol: Vol = 0.12
    # The edge: each symbol has a hidden drift of this spread, which fades over `trend_days`.
    trend_sd: Vol = 0.35
    trend_days: Days = 20.0
    # For the market, and for each symbol.
    jumps_per_year: Annotated[float, Meta(ge=0, le=252)] = 0.0
    jump_size: Share = 0.03
    crises_per_year: Annotated[float, Meta(ge=0, le=252)] = 0.0
    crisis_days: Days = 30.0
    crisis_vol_factor: Annotated[float, Meta(ge=0, le=20)] = 2.0
    crisis_drift: Yearly = -0.3


class Grading(Settings, frozen=True):
    blowup_floor_frac: Share = 0.25
    max_leverage: Annotated[float, Meta(gt=0)] = 3.0
    min_traded_frac: Annotated[float, Meta(gt=0)] = 0.01


class PriceTable(Settings, frozen=True):
    """A scenario holds its prices, so that a recording replays without the files."""

    symbols: Annotated[list[str], Meta(min_length=1, max_length=MAX_SYMBOLS)]
    times: Annotated[list[str], Meta(min_length=2)]
    closes: list[list[Close]]
    # Each is laid out as `closes`, with its latest value so far, or null before its first.
    columns: Later[dict[str, list[list[float | None]]]] = {}


class BarsSpec(Spec, frozen=True, kw_only=True):
    world: Literal["bars"] = "bars"
    mode: Literal["train", "eval"] = "train"
    n_symbols: Annotated[int, Meta(ge=1, le=MAX_SYMBOLS)] = 4
    # Left out, it is DEFAULT_DAYS, or all of `prices`.
    n_days: Annotated[int, Meta(ge=1)] | None = None
    max_weight: Annotated[float, Meta(gt=0, le=100)] = 1.0
    allow_short: bool = True
    # How many closes an observation lists.
    history: Annotated[int, Meta(ge=1, le=MAX_WINDOW)] = 21
    # The last part of `prices`, which "eval" trades and "train" does not.
    holdout: Annotated[float, Meta(ge=0, lt=1)] = 0.0
    # The first rows of `prices`, which are never traded. An episode sees so many rows of its past.
    warmup: Later[Annotated[int, Meta(ge=0, le=MAX_WINDOW)]] = 0
    costs: Costs = Costs()
    market: Market = Market()
    grading: Grading = Grading()
    prices: PriceTable | None = None

    @property
    def symbols(self) -> list[str]:
        return self.prices.symbols if self.prices else [f"SYM{i:02}" for i in range(self.n_symbols)]

    @property
    def rows(self) -> range:
        """The rows of `prices` that this mode may trade. The two parts share no return."""
        last = len(self.prices.times) - 1 if self.prices else 0
        cut = last - round(last * self.holdout)
        if self.mode == "eval" and self.holdout:
            return range(max(cut, self.warmup), last + 1)
        return range(self.warmup, cut + 1)

    @property
    def bars(self) -> int:
        """The steps in an episode."""
        return self.n_days or (len(self.rows) - 1 if self.prices else DEFAULT_DAYS)
