"""Venue fees: the dated schedules in fees.toml, a market's overrides, and the rounding rules."""

import decimal
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

from roughtape._core.errors import InvalidArgument, suggest
from roughtape._core.jsonio import Json
from roughtape._worlds.events.pricing.amount import amounts
from roughtape._worlds.events.pricing.exact import (
    ONE,
    ZERO,
    Number,
    exactly,
    per,
    read_choice,
    read_flag,
    read_price,
    read_quantity,
    read_within,
    shown,
    tidy,
)

VENUES = ("kalshi", "polymarket")
CENT = Decimal("0.01")
FEE_TERMS = (
    "kalshi_multiplier",
    "kalshi_maker_fees",
    "kalshi_maker_rate",
    "polymarket_rate",
    "polymarket_category",
    "polymarket_exponent",
    "fee_increment",
    "fee_rounding",
    "balance_increment",
    "fees_as_of",
)

_ROUNDINGS = {
    "up": decimal.ROUND_CEILING,
    "down": decimal.ROUND_FLOOR,
    "nearest": decimal.ROUND_HALF_UP,
}
_FINEST_INCREMENT = Decimal("1e-9")


def _rounded(amount: Decimal, increment: Decimal, rounding: str) -> Decimal:
    return (amount / increment).to_integral_value(_ROUNDINGS[rounding]) * increment


@dataclass(frozen=True, kw_only=True)
class FeeSchedule:
    """One market's fees. `terms` are the overrides that give this schedule again."""

    venue: str
    taker_rate: Decimal
    maker_rate: Decimal
    exponent: int
    fee_increment: Decimal
    fee_rounding: str
    balance_increment: Decimal | None
    as_of: str
    source: str
    terms: Json

    def unrounded(self, price: Decimal, contracts: Decimal, maker: bool = False) -> Decimal:
        rate = self.maker_rate if maker else self.taker_rate
        return rate * contracts * (price * (1 - price)) ** self.exponent

    def trade_fee(self, price: Decimal, contracts: Decimal, maker: bool = False) -> Decimal:
        fee = self.unrounded(price, contracts, maker)
        if self.fee_rounding == "nearest" and fee < self.fee_increment:
            return ZERO  # Polymarket charges nothing below its smallest unit.
        return _rounded(fee, self.fee_increment, self.fee_rounding)

    @exactly
    def order_fees(
        self, fills: Iterable[tuple[Decimal, Decimal]], *, buying: bool = True, maker: bool = False
    ) -> list[Decimal]:
        """The net fee of each (price, contracts) fill of one order."""
        sign = -1 if buying else 1
        charges = [(sign * price * n, self.trade_fee(price, n, maker)) for price, n in fills]
        if self.balance_increment is None:
            return [tidy(fee) for _, fee in charges]
        return net_fees(charges, self.balance_increment)

    @exactly
    def settlement(self, contracts: Decimal, value: Decimal = ONE) -> Decimal:
        """What contracts worth `value` each are paid. Kalshi rounds it down to the cent."""
        amount = contracts * value
        return tidy(_rounded(amount, CENT, "down") if self.venue == "kalshi" else amount)

    def describe(self) -> Json:
        return {
            "venue": self.venue,
            "formula": "rate x contracts x (price x (1 - price)) ^ exponent",
            "taker_rate": self.taker_rate,
            "maker_rate": self.maker_rate,
            "exponent": self.exponent,
            "fee_increment": self.fee_increment,
            "fee_rounding": self.fee_rounding,
            "balance_increment": self.balance_increment,
            "as_of": self.as_of,
            "source": self.source,
            "terms": dict(self.terms),
        }


def net_fees(charges: Iterable[tuple[Decimal, Decimal]], increment: Decimal) -> list[Decimal]:
    """Kalshi's rounding of one order's (revenue, trade fee) fills to an account's precision.

    Each balance change is rounded down, and a cent comes back whenever the order has overpaid by
    more than a cent.
    """
    fees, overpaid = [], ZERO
    for revenue, fee in charges:
        rounding = revenue - fee - _rounded(revenue - fee, increment, "down")
        overpaid += rounding
        rebate = CENT if overpaid > CENT else ZERO
        overpaid -= rebate
        fees.append(tidy(fee + rounding - rebate))
    return fees


@cache
def _published() -> Json:
    return tomllib.loads((Path(__file__).parent / "fees.toml").read_text(encoding="utf-8"))


def _entry(venue: str, as_of: object) -> Json:
    entries: list[Json] = _published()[venue]
    if as_of is None:
        return entries[-1]
    try:
        day = date.fromisoformat(str(as_of)[:10])
    except ValueError:
        message = f"fees_as_of must be a date such as 2026-11-20, not {shown(as_of)}."
        raise InvalidArgument(message) from None
    if day < entries[0]["as_of"]:
        raise InvalidArgument(
            f"No {venue} schedule is known before {entries[0]['as_of']}. Give the rates yourself."
        )
    return [entry for entry in entries if entry["as_of"] <= day][-1]


@exactly
def fee_schedule(venue: object, terms: Mapping[str, Any]) -> FeeSchedule:
    """The venue's published schedule under a market's `terms`. None leaves a term as it is."""
    name = read_choice(venue, "venue", VENUES)
    for key in terms:
        if key not in FEE_TERMS:
            raise InvalidArgument(f"Unknown fee term {shown(key)}.{suggest(str(key), FEE_TERMS)}")
    given = {key: value for key, value in terms.items() if value is not None}
    entry = _entry(name, given.get("fees_as_of"))
    values = entry | given

    def number(key: str, default: object, low: Decimal | int, high: Decimal | int) -> Decimal:
        return read_within(values.get(key, default), key, low, high)

    multiplier = number("kalshi_multiplier", 1, 0, 14)
    maker_fees = read_flag(values.get("kalshi_maker_fees", False), "kalshi_maker_fees")
    exponent = number("polymarket_exponent", 1, 1, 4)
    if exponent != int(exponent):
        raise InvalidArgument(f"polymarket_exponent must be a whole number, not {exponent}.")
    rate = entry["taker_rate"]
    if name == "polymarket" and "polymarket_category" in given:
        rates = entry["categories"]
        rate = rates[read_choice(given["polymarket_category"], "polymarket_category", rates)]
    own_rate = number("polymarket_rate", rate, 0, 1)
    own: Json
    if name == "kalshi":
        own = {"kalshi_multiplier": multiplier, "kalshi_maker_fees": maker_fees}
        maker_rate = number("kalshi_maker_rate", entry["maker_rate"], 0, 1)
        if "kalshi_maker_rate" in given:
            own["kalshi_maker_rate"] = maker_rate
        taker, maker = multiplier * Decimal(rate), multiplier * maker_rate
    else:
        own = {"polymarket_rate": own_rate, "polymarket_exponent": int(exponent)}
        taker, maker = own_rate, ZERO
    increment = number("fee_increment", None, _FINEST_INCREMENT, CENT)
    rounding = read_choice(values["fee_rounding"], "fee_rounding", _ROUNDINGS)
    balance = None
    if "balance_increment" in given:
        balance = own["balance_increment"] = number("balance_increment", 0, _FINEST_INCREMENT, CENT)
    return FeeSchedule(
        venue=name,
        taker_rate=tidy(taker),
        maker_rate=tidy(maker) if maker_fees else ZERO,
        exponent=own.get("polymarket_exponent", 1),
        fee_increment=increment,
        fee_rounding=rounding,
        balance_increment=balance,
        as_of=str(entry["as_of"]),
        source=entry["source"],
        terms=own | {"fee_increment": increment, "fee_rounding": rounding},
    )


@exactly
def trading_fee(
    venue: str, price: Number, contracts: Number, maker: bool = False, **terms: object
) -> Json:
    """The fee in dollars for buying `contracts` at `price` in one fill.

    `terms` override the published schedule. One venue's terms do nothing on the other.

    - `kalshi_multiplier` (1) scales the rates: 0.07 for takers and 0.0175 for makers.
    - `kalshi_maker_fees` (false): whether the series charges makers.
    - `kalshi_maker_rate` (0.0175). Combinations charge 0.035.
    - `polymarket_rate` (0.07): the taker rate. The default is the highest of any date, since older
      markets can keep older rates. `polymarket_category` takes it from the dated table instead.
    - `polymarket_exponent` (1): the power of price x (1 - price).
    - `fees_as_of` (the newest): the date of the schedule.
    - `fee_increment` (Kalshi 0.0001, Polymarket 0.00001): what each fill's fee is rounded to.
      Kalshi's printed table uses 0.01.
    - `fee_rounding` (Kalshi `up`; Polymarket `down`, as inferred from on-chain fees). With
      `nearest`, which the suite `events` keeps, less than one increment is free.
    - `balance_increment` (none): Kalshi's rounding of the account balance, with its refund of
      whole cents. Use 0.01 unless you are a direct member.
    """
    schedule = fee_schedule(venue, terms)
    fill = read_price(price, "price"), read_quantity(contracts, "contracts")
    (fee,) = schedule.order_fees([fill], maker=read_flag(maker, "maker"))
    result = {
        "fee": fee,
        "fee_per_contract": per(fee, fill[1]),
        "order_type": "maker" if maker else "taker",
        "schedule": schedule.describe(),
    }
    return amounts(result)
