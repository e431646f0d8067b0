"""Accounts and activities as a scenario stores them, and the one rule for rounding."""

import datetime
from fractions import Fraction
from functools import lru_cache
from typing import Annotated, Literal, TypeAlias

from msgspec import Meta

from roughtape._core.schema import Settings

ActivityType: TypeAlias = Literal["BUY", "SELL", "DIVIDEND", "INTEREST", "FEE"]
# Within a day purchases come first, so that the order of a file's rows never matters.
ACTIVITY_TYPES: tuple[ActivityType, ...] = ("BUY", "SELL", "DIVIDEND", "INTEREST", "FEE")
MAX_AMOUNT = 1e12
MAX_ACTIVITIES = 20_000
FIRST_DAY = datetime.date(1900, 1, 1)
LAST_DAY = datetime.date(2200, 1, 1)
MAIN_ACCOUNT = "Brokerage"

Amount: TypeAlias = Annotated[float, Meta(ge=0, le=MAX_AMOUNT)]


@lru_cache(maxsize=4096)
def exact(number: float) -> Fraction:
    """The decimal that was written, not the binary float nearest to it."""
    return Fraction(repr(number))


def rounded(number: Fraction | int, places: int = 2) -> float:
    """Sums are exact. They are rounded once, half away from zero, when they are shown."""
    scale: int = 10**places
    top, bottom = number.as_integer_ratio()
    steps = (2 * abs(top) * scale + bottom) // (2 * bottom)
    return (steps if number >= 0 else -steps) / scale


def shares(number: Fraction) -> float:
    return int(number) if number.denominator == 1 else rounded(number, 8)


def percent(part: float, whole: float) -> float:
    return rounded(100 * exact(part) / exact(whole)) if whole else 0.0


def total(*amounts: float) -> float:
    """The sum of amounts that are shown, so that a reader can add them up to the cent."""
    return rounded(sum(map(exact, amounts)))


class Account(Settings, frozen=True, kw_only=True):
    name: str
    cash: Annotated[float, Meta(ge=-MAX_AMOUNT, le=MAX_AMOUNT)] = 0.0
    # Its sales are not taxed, and a purchase in it forfeits a washed loss for good.
    retirement: bool = False


class Activity(Settings, frozen=True, kw_only=True):
    """One row of the history. Its amount is `quantity` times `unit_price`, in US dollars."""

    date: datetime.date
    type: ActivityType
    symbol: str
    quantity: Amount
    unit_price: Amount
    fee: Amount = 0.0
    account: str = MAIN_ACCOUNT
    comment: str = ""

    def __post_init__(self) -> None:
        if not FIRST_DAY <= self.date <= LAST_DAY:
            raise ValueError(f"the date {self.date} is not between 1900 and 2200.")

    @property
    def amount(self) -> Fraction:
        return exact(self.quantity) * exact(self.unit_price)

    @property
    def cash_flow(self) -> Fraction:
        sign = -1 if self.type in ("BUY", "FEE") else 1
        return sign * self.amount - exact(self.fee)
