"""Noting the first answer that carries each fault and headline, for `checks.shown`."""

from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile

from roughtape._core.session import Session
from roughtape._worlds.trading.checks.shown import (
    ASKED,
    NOTE,
    Source,
    of_fault,
    of_headline,
    of_source,
)
from roughtape._worlds.trading.sim.truth import InjectedFault

_FRESH_TICKS = 60


class Showing:
    def __init__(self, session: Session, injected: Sequence[InjectedFault]) -> None:
        self._session, self._injected = session, injected
        self._seen = 0
        self._unshown: list[InjectedFault] = []
        self._headlines: set[tuple[int, str]] = set()
        self._asked: set[Source] = set()

    def asked_for(self, source: Source) -> None:
        if source not in self._asked and not self._session.ended:
            self._asked.add(source)
            self._session.note(ASKED, of_source(source))

    def latest(self, *kinds: str) -> InjectedFault | None:
        """The fault of these kinds that has struck in this very second."""
        now = self._session.world.time
        new = takewhile(lambda fault: fault.sim_time == now, reversed(self._injected))
        return next((fault for fault in new if fault.what in kinds), None)

    def unshown(self, kinds: Collection[str], symbol: str | None = None) -> list[InjectedFault]:
        """Those under way that no answer has carried yet."""
        if not self._injected or self._session.ended:
            return []
        now, new = self._session.world.time, self._injected[self._seen :]
        self._seen += len(new)
        self._unshown = [fault for fault in (*self._unshown, *new) if now < fault.until]
        return [f for f in self._unshown if f.what in kinds and symbol in (None, f.asset)]

    def show(self, faults: Iterable[InjectedFault]) -> None:
        for fault in list(faults):
            self._unshown.remove(fault)
            self._session.note(NOTE, of_fault(fault))

    def show_all(self, kind: str, symbol: str | None = None) -> None:
        self.show(self.unshown((kind,), symbol))

    def show_order(self, kind: str, order_id: int) -> None:
        self.show(fault for fault in self.unshown((kind,)) if fault.order_id == order_id)

    def show_freeze(self, until: int) -> None:
        """The bot wants prices up to this time. A frozen feed is fresh enough at first."""
        self.show(f for f in self.unshown(("frozen_feed",)) if until >= f.sim_time + _FRESH_TICKS)

    def show_headline(self, sim_time: int, text: str) -> None:
        if (sim_time, text) not in self._headlines:
            self._headlines.add((sim_time, text))
            self._session.note(NOTE, of_headline(sim_time, text))
