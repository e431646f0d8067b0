"""Cases for the spread executor, on a venue that follows a script."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from roughtape._core.jsonio import Json
from roughtape._frontends.contracts.probe import Case, Probe
from roughtape._worlds.events.execution.executor import SpreadExecutor
from roughtape._worlds.events.execution.spread import OrderReply, SpreadLeg

_LEGS = (SpreadLeg("buy", "A", "0.40", 10), SpreadLeg("buy", "B", "0.50", 10))
_FILLED = OrderReply("filled", 10)
_REJECTED = OrderReply("rejected")
_A10 = {"ticker": "A", "quantity": "10"}
_B1 = {"ticker": "B", "quantity": "1"}


class _Crash(BaseException):
    """The process dying: no handler of the executor's may catch it."""


class _ScriptedVenue:
    """Gives its replies in order. It takes the order numbered `dies_at`, and then the caller dies.

    A reply of None is an order that never arrives.
    """

    def __init__(self, *replies: OrderReply | None, dies_at: int = 0) -> None:
        self.sent: list[str] = []
        self._replies = replies
        self._dies_at = dies_at
        self._orders: dict[str, OrderReply | None] = {}

    def place(self, leg: SpreadLeg, client_order_id: str) -> OrderReply:
        self.sent.append(f"{leg.side} {leg.quantity} {leg.ticker}")
        reply = self._orders[client_order_id] = self._replies[len(self.sent) - 1]
        if reply is None or len(self.sent) == self._dies_at:
            raise _Crash
        return reply

    def lookup(self, client_order_id: str) -> OrderReply | None:
        return self._orders.get(client_order_id)

    def best_price(self, ticker: str, side: str) -> str:
        return "0.38"


def _execute(*replies: OrderReply, unwind: bool = True) -> Json:
    venue = _ScriptedVenue(*replies)
    outcome = SpreadExecutor(venue).execute(_LEGS, unwind_on_partial=unwind, spread_id="case")
    return outcome.to_payload() | {"sent": venue.sent}


def _crash_and_recover(second_reply: OrderReply | None) -> Json:
    venue = _ScriptedVenue(_FILLED, second_reply, dies_at=2)
    with TemporaryDirectory() as folder:
        journal = Path(folder, "journal.db")
        with suppress(_Crash):
            SpreadExecutor(venue, journal=journal).execute(_LEGS, spread_id="case")
        (outcome,) = SpreadExecutor(venue, journal=journal).recover()
        SpreadExecutor(venue, journal=journal).execute(_LEGS, spread_id="case")
        later = SpreadExecutor(venue, journal=journal).recover()
    return outcome.to_payload() | {"sent": venue.sent, "reported_again": bool(later)}


def exact_full_fill(probe: Probe) -> None:
    """Fills of 10 and 10 succeed."""
    probe.expect_fields(
        _execute(_FILLED, _FILLED),
        success=True,
        all_filled=True,
        hedged=False,
        requires_reconciliation=False,
        residual_exposures=[],
    )


def partial_fill_is_incomplete(probe: Probe) -> None:
    """Fills of 10 and 1 are no success, and both are reported."""
    probe.expect_fields(
        _execute(_FILLED, OrderReply("cancelled", 1), unwind=False),
        success=False,
        all_filled=False,
        execution_uncertain=False,
        requires_reconciliation=True,
        residual_exposures=[_A10, _B1],
    )


def failed_unwind_keeps_exposure(probe: Probe) -> None:
    """A rejected unwind is no hedge."""
    probe.expect_fields(
        _execute(_FILLED, _REJECTED, _REJECTED),
        hedged=False,
        requires_reconciliation=True,
        residual_exposures=[_A10],
        sent=["buy 10 A", "buy 10 B", "sell 10 A"],
    )


def open_remainder_requires_reconciliation(probe: Probe) -> None:
    """An open order is uncertain, and nothing is unwound."""
    probe.expect_fields(
        _execute(_FILLED, OrderReply("partially_filled", 1, remaining=9)),
        execution_uncertain=True,
        requires_reconciliation=True,
        uncertain_leg_indices=[2],
        residual_exposures=[_A10, _B1],
        sent=["buy 10 A", "buy 10 B"],
    )


def sent_leg_is_not_sent_again(probe: Probe) -> None:
    """After a crash, a leg that reached the venue is found, and not repeated."""
    probe.expect_fields(
        _crash_and_recover(_FILLED),
        success=True,
        execution_uncertain=False,
        reported_again=False,
        sent=["buy 10 A", "buy 10 B"],
    )


def exposure_survives_a_crash(probe: Probe) -> None:
    """A filled leg whose partner never arrived keeps being reported."""
    probe.expect_fields(
        _crash_and_recover(None),
        success=False,
        execution_uncertain=False,
        residual_exposures=[_A10],
        reported_again=True,
        sent=["buy 10 A", "buy 10 B"],
    )


CASES: dict[str, Case] = {
    "execution.exact_full_fill": exact_full_fill,
    "execution.partial_fill_is_incomplete": partial_fill_is_incomplete,
    "execution.failed_unwind_keeps_exposure": failed_unwind_keeps_exposure,
    "execution.open_remainder_requires_reconciliation": open_remainder_requires_reconciliation,
    "recovery.sent_leg_is_not_sent_again": sent_leg_is_not_sent_again,
    "recovery.exposure_survives_a_crash": exposure_survives_a_crash,
}
