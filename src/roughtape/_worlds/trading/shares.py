"""Sizes as whole millionths of a share, so that fractions add up exactly."""

from typing import Final

from roughtape._engine.ledger import MICROS_PER_SHARE

SHARE: Final = MICROS_PER_SHARE


def to_micros(shares: int | float) -> int:
    return round(shares * SHARE)


def to_shares(micros: int) -> int | float:
    """As an agent is shown it: an int if it is whole."""
    return micros / SHARE if micros % SHARE else micros // SHARE


def cost_cents(micros: int, price_tick: int) -> int:
    """Rounded up to a cent."""
    return (micros * price_tick + SHARE - 1) // SHARE
