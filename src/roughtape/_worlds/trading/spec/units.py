"""Bounded quantities. The bounds keep the compiled engine's 64-bit arithmetic exact."""

from typing import Annotated

from msgspec import Meta

MAX_TICKS = 1_000_000
# With a calendar, time runs through the nights of up to a year and more.
MAX_TIME = 40_000_000
MAX_PRICE_TICK = 100_000_000
MAX_QTY = 10_000_000
MAX_CASH_CENTS = 10**14

# In a scenario, "?" stands for the one asset that the seed picks, and "*" for every asset.
PICKED = "?"
EVERY = "*"

Ticks = Annotated[int, Meta(ge=1, le=MAX_TICKS)]
Time = Annotated[int, Meta(ge=1, le=MAX_TIME)]
TicksOrZero = Annotated[int, Meta(ge=0, le=MAX_TICKS)]
Price = Annotated[int, Meta(ge=1, le=10_000_000)]
Shares = Annotated[int, Meta(ge=1, le=MAX_QTY)]
Position = Annotated[int, Meta(ge=-MAX_QTY, le=MAX_QTY)]
Share = Annotated[float, Meta(ge=0, le=1)]
Fraction = Annotated[float, Meta(gt=0, lt=1)]
Bps = Annotated[float, Meta(ge=0, le=1000)]
