"""Keeping roughtape and a very quick agent on one core, where the system allows it.

They take strict turns, so a second core adds nothing, and waking it twice a turn can cost more
than the turn itself. An agent that does real work never gets here, and keeps every core.
"""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_QUICK_SECONDS = 0.005
# More than a bundled scenario has, since a short run has little to gain.
_QUICK_TURNS = 150
# They are then let go for a few turns, so that the system can move them off a busy core.
_HOLD_SECONDS = 0.25
_FREE_TURNS = 10


class SameCore:
    def __init__(self, pid: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._pid = pid
        self._clock = clock
        self._last = self._until = clock()
        self._turns_to_wait = _QUICK_TURNS
        # While the two are held together: the cores that each had before.
        self._before: tuple[set[int], set[int]] | None = None

    def turn_ended(self) -> None:
        last, self._last = self._last, self._clock()
        self._turns_to_wait -= 1
        if self._last - last > _QUICK_SECONDS:
            self.release()
            self._turns_to_wait = _QUICK_TURNS
        elif self._before and self._last > self._until:
            self.release()
            self._turns_to_wait = _FREE_TURNS
        elif self._turns_to_wait == 0:
            self._until = self._last + _HOLD_SECONDS
            self._hold()

    def release(self) -> None:
        before, self._before = self._before, None
        if sys.platform == "linux" and before:
            with suppress(OSError):
                os.sched_setaffinity(0, before[0])
                # A thread that the agent started meanwhile took on the one core.
                for thread in os.listdir(f"/proc/{self._pid}/task"):
                    os.sched_setaffinity(int(thread), before[1])

    def _hold(self) -> None:
        if sys.platform == "linux":
            with suppress(OSError):
                status = Path("/proc/thread-self/stat").read_bytes()
                core = {int(status.rpartition(b")")[2].split()[36])}
                self._before = os.sched_getaffinity(0), os.sched_getaffinity(self._pid)
                os.sched_setaffinity(self._pid, core)
                os.sched_setaffinity(0, core)
