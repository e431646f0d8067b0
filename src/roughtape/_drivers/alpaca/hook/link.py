"""This process's side of the shared clock. Every timed wait comes down to `Link.wait`."""

import _socket
import _thread
import json
import math
import os
import select
from collections.abc import Callable, Iterable
from contextlib import suppress

from . import shared
from .activity import Activity
from .idle_loops import stretched
from .shared import LEASE, NOW, PROCESSES

_real_poll = select.poll
_MICROSECOND_NS = 1000
_FOREVER_SECONDS = 1e9


class Line:
    """A connection to the timekeeper, and a bell for other threads. One wait uses it at a time."""

    def __init__(self, folder: str) -> None:
        connection = _socket.socket(_socket.AF_UNIX)
        connection.setblocking(True)  # Whatever default the bot has set.
        connection.connect(os.path.join(folder, shared.SOCKET_FILE))
        # A bare descriptor: a socket that is freed late in Python 3.13's shutdown crashes it.
        self.control = connection.detach()
        self.bell, self._rope = os.pipe()
        os.set_blocking(self._rope, False)

    def send(self, message: bytes) -> None:
        message += b"\n"
        while message:
            message = message[os.write(self.control, message) :]

    def ring(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._rope, b".")

    def close(self) -> None:
        for descriptor in (self.control, self.bell, self._rope):
            os.close(descriptor)


class Spin(_thread._local):
    """Each thread's readings of any clock since it last waited or sent anything."""

    readings = 0
    # The last step that time was made to take for those readings, if any.
    step_seconds = 0.0


class Link:
    """`sandboxed` says that /proc shows the bot's processes and no others."""

    def __init__(self, folder: str, *, sandboxed: bool) -> None:
        self.folder, self._sandboxed = folder, sandboxed
        self.clock = shared.map_clock(folder)
        # The latest time of day that this process has read. Each reading is later than the last.
        self.read_ns = 0
        self.spin = Spin()
        self._output = os.open(os.path.join(folder, shared.OUTPUT_FILE), os.O_WRONLY | os.O_APPEND)
        self._lines: list[Line] = []
        self._activity: Activity | None = None
        self._connect()
        os.register_at_fork(after_in_child=self._connect, before=self.end_lease)

    def deadline(self, seconds: float) -> int:
        """So many seconds from now, rounded up to a microsecond."""
        micros = math.ceil(min(seconds, _FOREVER_SECONDS) * 1e6)
        return max(self.clock[NOW], self.read_ns) + micros * _MICROSECOND_NS

    def end_lease(self) -> None:
        """Something outside this process may now be busy, so only the timekeeper may move time."""
        self.clock[LEASE] = self.spin.readings = self.spin.step_seconds = 0

    def tell(self, kind: bytes, text: str) -> None:
        self.end_lease()
        line, whole = self._take(), text[-8000:].encode(errors="replace").decode()
        line.send(kind + json.dumps(whole).encode())
        self._spare.append(line)

    def wait(
        self,
        seconds: float,
        ready: Callable[[], object] = bool,
        files: Iterable[tuple[int, int]] = (),
        waiters: list[Line] | None = None,
    ) -> object:
        """Wait for `ready` to give something true, for at most so many simulated seconds.

        It is asked again when one of `files` has the events named beside it, and when another
        thread rings the lines in `waiters`.
        """
        deadline = self.deadline(stretched(seconds, self.clock[NOW]))
        self.spin.readings = self.spin.step_seconds = 0
        if deadline <= self.clock[LEASE] and self._others_wait():
            if not (result := ready()):
                self._mark_output()
                self.clock[NOW] = deadline
            return result
        line = self._take()
        waiters = [] if waiters is None else waiters
        waiters.append(line)
        try:
            return self._park(line, deadline, ready, files)
        finally:
            waiters.remove(line)
            self._spare.append(line)

    def _park(
        self,
        line: Line,
        deadline: int,
        ready: Callable[[], object],
        files: Iterable[tuple[int, int]],
    ) -> object:
        control, poller = line.control, _real_poll()
        for descriptor, events in ((control, select.POLLIN), (line.bell, select.POLLIN), *files):
            poller.register(descriptor, events)
        announced = False
        try:
            while not (result := ready()) and self.clock[NOW] < deadline:
                if not announced:
                    self.clock[LEASE], announced = 0, True
                    kind = shared.WAITS if files or _thread._count() else shared.WAITS_ALONE
                    line.send(b"%b%d" % (kind, deadline))
                for descriptor, _ in poller.poll():
                    if descriptor == line.bell:
                        os.read(descriptor, 4096)
                    elif descriptor == control:
                        if not os.read(control, 4096):
                            os._exit(70)  # The run is over.
                        announced, self._output_bytes = False, 0
            return result
        finally:
            if announced:
                self.clock[LEASE] = 0
                line.send(shared.RUNS)

    def _others_wait(self) -> bool:
        if not _thread._count() and self.clock[PROCESSES] == 1:
            return True
        if self.clock[PROCESSES] > 1 and not self._sandboxed:
            return False
        if not self._looking.acquire(False):
            return False
        try:
            if self._activity is None and os.path.exists("/proc/self/task"):
                self._activity = Activity(os.open("/proc", os.O_RDONLY), self._pids)
            still = self._activity is not None and self._activity.still(
                str(_thread.get_native_id())
            )
            return still and self.clock[LEASE] > 0
        finally:
            self._looking.release()

    def _pids(self) -> list[str]:
        return list(filter(str.isdigit, os.listdir("/proc"))) if self._sandboxed else ["self"]

    def _mark_output(self) -> None:
        """Give what was printed its time, since the timekeeper will not see this step."""
        if (size := os.lseek(self._output, 0, os.SEEK_END)) > self._output_bytes:
            mark = b"%b%d\n" % (shared.TIME_MARK, self.clock[NOW])
            self._output_bytes = size + os.write(self._output, mark)

    def _take(self) -> Line:
        try:
            return self._spare.pop()
        except IndexError:
            self._lines.append(line := Line(self.folder))
            return line

    def _connect(self) -> None:
        """At the start, and after a fork, when what is open belongs to the parent."""
        for line in self._lines:
            line.close()
        if self._activity:
            self._activity.close()
        self._lines = [Line(self.folder)]
        self._lines[0].send(shared.HELLO)
        self._spare = self._lines.copy()
        self._activity, self._looking = None, _thread.allocate_lock()
        self._output_bytes = 0
        self.end_lease()
