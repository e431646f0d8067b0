"""Whether threads are asleep, as Linux sees them. It knows every wait, those in C code too."""

import os
from collections.abc import Callable, Iterable

_ASLEEP = (b"S", b"Z", b"X")


class Activity:
    """The threads of the processes that `pids` lists, under the open folder `proc`."""

    def __init__(self, proc: int, pids: Callable[[], Iterable[object]]) -> None:
        self._proc, self._pids = proc, pids
        self._load = os.open("loadavg", os.O_RDONLY, dir_fd=proc)
        self._newest = b""
        self._statuses: dict[str, int] = {}
        self._seen: list[bytes] | None = None

    def still(self, but: str = "") -> bool:
        """Whether at one moment in this call all threads were asleep, except the one named.

        Threads are read one by one, and one may wake another meanwhile. So two readings must
        agree on how often each has run.
        """
        for _ in range(2):
            before, self._seen = self._seen, self._read(but)
            if self._seen is None or self._seen == before:
                return self._seen is not None
        return False

    def forget(self) -> None:
        """List the threads afresh at the next reading."""
        self._newest = b""

    def close(self) -> None:
        for descriptor in (*self._statuses.values(), self._load, self._proc):
            os.close(descriptor)

    def _read(self, but: str) -> list[bytes] | None:
        # The last id that the system gave out: while it stays, no thread or process is new.
        newest = os.pread(self._load, 128, 0).rpartition(b" ")[2]
        try:
            if newest != self._newest:
                self._list()
                self._newest = newest
            switches = []
            for thread, descriptor in self._statuses.items():
                if thread != but:
                    status = os.pread(descriptor, 8192, 0)
                    state = status.index(b"\nState:") + 8
                    if status[state : state + 1] not in _ASLEEP:
                        return None
                    switches.append(status.rpartition(b"\nvoluntary_ctxt")[2])
            return switches
        except (FileNotFoundError, ProcessLookupError):  # One has just ended.
            self.forget()
            return None

    def _list(self) -> None:
        while self._statuses:
            os.close(self._statuses.popitem()[1])
        for pid in self._pids():
            tasks = os.open(f"{pid}/task", os.O_RDONLY, dir_fd=self._proc)
            try:
                for thread in os.listdir(tasks):
                    self._statuses[thread] = os.open(f"{thread}/status", os.O_RDONLY, dir_fd=tasks)
            finally:
                os.close(tasks)
