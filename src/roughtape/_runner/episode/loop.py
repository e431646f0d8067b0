"""The turn loop."""

import sys
from collections.abc import Callable, Iterable

from roughtape._core.faults import NO_ANSWER, TIMEOUT
from roughtape._core.recording import POLICY_NOTE, Fault
from roughtape._core.session import Session
from roughtape._core.text import printable, shorten
from roughtape._drivers.driver import Driver, restart_if_due

MAX_SILENT_TURNS = 5

# Called after the agent has acted in each turn, before the world moves on.
Watcher = Callable[[Session], None]


def play(
    session: Session, driver: Driver, watcher: Watcher | None = None, *, silent_turns: int = 0
) -> None:
    """Take turns until the run ends, or the agent has given no answer too often in a row.

    `silent_turns` is that count so far, for a run that is resumed.
    """
    policy = getattr(driver, "training", None)
    if policy and session.turn == 0 and session.kind.name == "trading" and session.revision > 1:
        session.note(POLICY_NOTE, {"every": policy["every"]})  # Its owner gets other advice.
    while not session.done:
        restart_if_due(session, driver)
        driver.take_turn(session)
        if watcher:
            watcher(session)
        if session.ended:
            return
        faults = session.turn_faults
        fault = next((one for one in faults if one.code in NO_ANSWER), None) if faults else None
        silent_turns = silent_turns + 1 if fault else 0
        if fault and silent_turns >= MAX_SILENT_TURNS:
            session.abandon(
                f"The agent gave no answer in {silent_turns} turns in a row. "
                f"The last: {shorten(fault.message, 300)}"
            )
        else:
            session.step()


class FaultPrinter:
    """A watcher that shows on stderr why the agent gave no answer, once for each place."""

    _MAX_SHOWN = 3

    def __init__(self) -> None:
        self._shown: set[tuple[str, ...]] = set()

    def __call__(self, session: Session) -> None:
        self.show(session.turn_faults)

    def show(self, faults: Iterable[Fault]) -> None:
        for fault in faults:
            if fault.code not in NO_ANSWER or len(self._shown) >= self._MAX_SHOWN:
                continue
            frames = [line for line in fault.detail.splitlines() if line.startswith("  File ")]
            # A timeout catches the agent at a different line each time.
            place = (fault.code, *(frames[-1:] if fault.code != TIMEOUT else ()))
            if place not in self._shown:
                self._shown.add(place)
                said = "" if fault.message in fault.detail else f" {fault.message}"
                text = f"Agent error ({fault.code}) at time {fault.sim_time}:{said}\n{fault.detail}"
                print(printable(text.rstrip(), keep="\n"), file=sys.stderr)
