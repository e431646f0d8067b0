"""Sending a spread one leg at a time, so that a crash at any point loses nothing."""

import inspect
import os
import uuid
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from roughtape._core.errors import InvalidArgument
from roughtape._worlds.events.execution.journal import Attempt, Journal, Spread
from roughtape._worlds.events.execution.spread import Fate, SpreadLeg, Venue, doubt, judge
from roughtape._worlds.events.execution.spread_result import SpreadResult, result_of
from roughtape._worlds.events.execution.store import MEMORY
from roughtape._worlds.events.pricing.exact import exactly, read_flag, read_id, shown
from roughtape._worlds.events.pricing.quotes import read_list
from roughtape._worlds.events.pricing.relations import MAX_MARKETS

_LEG_KEYS = {"side", "ticker", "price", "quantity"}
_NEVER_ARRIVED = Fate("failed", "rejected", reason="the order never reached the venue")


class SpreadExecutor:
    """Runs spreads on a `Venue`. Give `journal`, a SQLite file, to survive a crash.

    Each order is committed to the journal before it is sent. Executors that share a file take
    turns, through a `.lock` file beside it; one that waits 30 seconds raises `DataError`, having
    sent nothing. It never cancels an open order.
    """

    def __init__(self, venue: Venue, *, journal: str | os.PathLike[str] | None = None) -> None:
        place = getattr(venue, "place", None)
        if not callable(place) or inspect.iscoroutinefunction(place):
            raise InvalidArgument("A venue needs a method place(leg, client_order_id), not async.")
        self._venue = venue
        self._journal = Journal(MEMORY if journal is None else journal)

    def execute(
        self,
        legs: Iterable[SpreadLeg | Mapping[str, Any]],
        *,
        unwind_on_partial: bool = True,
        spread_id: str | None = None,
    ) -> SpreadResult:
        """Send the legs in order, and stop at the first that does not fill in full.

        After a final failure (`rejected` with no fill, or `cancelled` with its fill stated) the
        known fills are unwound, newest first, with one try each at the best price. A missing quote
        is a failed try, and an uncertain one ends the unwind.

        Any other reply is uncertain, and nothing more is sent: an order that may be open, an
        exception, or a reply that is malformed, contradictory or about another order.

        A `spread_id` that the journal knows sends nothing, and gives that spread's result. So
        choose your own ids to make a retry safe.
        """
        read = _read_legs(legs)
        read_flag(unwind_on_partial, "unwind_on_partial")
        name = uuid.uuid4().hex if spread_id is None else read_id(spread_id, "spread_id")
        with self._journal.sole_use():
            if earlier := self._journal.find(name):
                if earlier.legs != read:
                    raise InvalidArgument(f"spread_id {shown(name)} already names other legs.")
                self._look_up(earlier)
                return self._finish(earlier)
            spread = Spread(name, read)
            self._journal.begin(spread)
            for index, leg in enumerate(read, 1):
                if self._send(spread, f"{name}-L{index}", index, leg).state != "complete":
                    break
            if unwind_on_partial:
                self._unwind(spread)
            return self._finish(spread)

    def recover(self, *, unwind: bool = False) -> list[SpreadResult]:
        """Reconcile each spread that was cut short or left exposed. Call it at every start.

        It asks the venue about each order in doubt, by client order id, and never sends a leg,
        since its price is old. A lookup with fewer fills than were once reported leaves the doubt.
        With `unwind`, it closes what is certainly left over. A spread that requires
        reconciliation comes back from every call until it is flat or acknowledged.
        """
        read_flag(unwind, "unwind")
        with self._journal.sole_use():
            spreads = self._journal.unsettled()
            for spread in spreads:
                self._look_up(spread)
                if unwind:
                    self._unwind(spread)
            return [self._finish(spread) for spread in spreads]

    def acknowledge(self, spread_id: str) -> None:
        """Say that you have dealt with a spread's exposure yourself."""
        with self._journal.sole_use():
            spread = self._journal.find(read_id(spread_id, "spread_id"))
            if spread is None:
                raise InvalidArgument(f"The journal has no spread {shown(spread_id)}.")
            self._journal.mark(spread, "acknowledged")

    def history(self, *, unsettled: bool = False) -> list[SpreadResult]:
        """Every spread, oldest first, or those that `recover` would visit. It asks no venue."""
        spreads = self._journal.unsettled() if unsettled else self._journal.everything()
        return [result_of(spread) for spread in spreads]

    def _send(
        self, spread: Spread, order_id: str, index: int, leg: SpreadLeg, *, unwind: bool = False
    ) -> Fate:
        attempt = Attempt(order_id, index, unwind, leg)
        self._journal.intend(spread, attempt)
        try:
            fate = judge(self._venue.place(leg, order_id), leg, order_id)
        except Exception as error:  # The order may have left before the adapter raised.
            fate = doubt(f"{type(error).__name__}: {error}")
        self._journal.learn(attempt, fate)
        return fate

    def _look_up(self, spread: Spread) -> None:
        for attempt in spread.attempts:
            known, order_id = attempt.fate, attempt.client_order_id
            if known.state != "uncertain" or attempt.leg is None:
                continue
            try:
                reply = self._venue.lookup(order_id)
                fate = _NEVER_ARRIVED if reply is None else judge(reply, attempt.leg, order_id)
            except Exception as error:
                reason = f"the lookup failed: {type(error).__name__}: {error}"
                fate = doubt(reason, known.filled, known.status)
            denied = fate is _NEVER_ARRIVED and known.status not in ("unknown", "rejected")
            if denied or fate.filled < known.filled:
                reason = "the lookup shows less than the venue said before"
                fate = doubt(reason, known.filled, known.status)
            elif fate.status == "unknown":  # Keep the proof that the venue has the order.
                fate = doubt(fate.reason, fate.filled, known.status)
            self._journal.learn(attempt, fate)

    def _unwind(self, spread: Spread) -> None:
        """One try at each leg's known fills, newest first, for as long as nothing is in doubt."""
        if not result_of(spread).residual_exposures:
            return
        for index, leg in reversed(list(enumerate(spread.legs, 1))):
            if any(attempt.fate.state == "uncertain" for attempt in spread.attempts):
                return
            mine = [attempt for attempt in spread.attempts if attempt.leg_index == index]
            if (left := _still_held(mine)) <= 0:
                continue
            order_id, side = (
                f"{spread.id}-U{index}-{len(mine)}",
                "sell" if leg.side == "buy" else "buy",
            )
            try:
                price = self._venue.best_price(leg.ticker, side)
                closing = None if price is None else SpreadLeg(side, leg.ticker, price, left)
                reason = "there is no quote to unwind at"
            except Exception as error:  # Nothing was sent, so nothing is in doubt.
                closing, reason = None, f"the quote failed: {shown(error)}"
            if closing:
                self._send(spread, order_id, index, closing, unwind=True)
            else:
                unsent = Fate("failed", "rejected", reason=reason)
                self._journal.intend(spread, Attempt(order_id, index, True, None, unsent))

    def _finish(self, spread: Spread) -> SpreadResult:
        result = result_of(spread)
        if spread.state != "acknowledged":
            self._journal.mark(spread, "open" if result.requires_reconciliation else "done")
        return result


@exactly
def _still_held(attempts: list[Attempt]) -> Decimal:
    return sum((-a.fate.filled if a.unwind else a.fate.filled for a in attempts), Decimal(0))


def _read_legs(legs: object) -> list[SpreadLeg]:
    read = []
    for number, leg in enumerate(read_list(legs, "legs", MAX_MARKETS), 1):
        if isinstance(leg, SpreadLeg):
            read.append(leg)
            continue
        if not isinstance(leg, Mapping) or leg.keys() != _LEG_KEYS:
            raise InvalidArgument(
                f"leg {number} must be a SpreadLeg, or a dict of side, ticker, price and quantity."
            )
        try:
            read.append(SpreadLeg(**leg))
        except InvalidArgument as cause:
            raise InvalidArgument(f"leg {number}: {cause}") from None
    if not read:
        raise InvalidArgument("A spread needs at least one leg.")
    return read
