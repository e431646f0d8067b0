"""Sizes as whole millionths of a share, so that fractions add up exactly."""

from roughtape._engine.ledger import MICROS_PER_SHARE

SHARE = MICROS_PER_SHARE


def to_micros(shares: float) -> int:
    return round(shares * SHARE)


def to_shares(micros: int) -> float:
    """As an agent is shown it: an int if it is whole."""
    return micros / SHARE if micros % SHARE else micros // SHARE


def cost_cents(micros: int, price_tick: int) -> int:
    """Rounded up to a cent."""
    return -(-micros * price_tick // SHARE)
