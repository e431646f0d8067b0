"""roughtape's side of the shared clock: who waits until when, and waking them one at a time."""

import asyncio
import math
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from roughtape._core.jsonio import decode
from roughtape._drivers.alpaca.hook import shared
from roughtape._drivers.alpaca.hook.shared import LEASE, NOW, PROCESSES, SECOND_NS


class Timekeeper:
    """`heard` is called for each message, with its kind and its text if it has one."""

    def __init__(
        self,
        folder: Path,
        start_ns: int,
        loop: asyncio.AbstractEventLoop,
        heard: Callable[[bytes, str], None],
    ) -> None:
        (folder / shared.CLOCK_FILE).write_bytes(bytes(shared.CLOCK_BYTES))
        self._clock = shared.map_clock(str(folder))
        self._clock[NOW] = self.start_ns = start_ns
        self._loop, self._heard = loop, heard
        self._listener = socket.create_server(
            str(folder / shared.SOCKET_FILE), family=socket.AF_UNIX, backlog=4096
        )
        self._listener.setblocking(False)
        loop.add_reader(self._listener, self._accept)
        # Each line's unfinished message.
        self._lines: dict[socket.socket, bytes] = {}
        # In the order in which they began to wait, which settles a tie.
        self._deadlines: dict[socket.socket, int] = {}
        self._alone: set[socket.socket] = set()
        # Each hooked process's first line.
        self.processes: set[socket.socket] = set()

    @property
    def now_ns(self) -> int:
        return self._clock[NOW]

    @property
    def sim_time(self) -> int:
        return (self._clock[NOW] - self.start_ns) // SECOND_NS

    @property
    def next_deadline_ns(self) -> float:
        return min(self._deadlines.values(), default=math.inf)

    @property
    def all_known_to_wait(self) -> bool:
        """Each process has one thread, and that is asleep."""
        return len(self._alone) == len(self.processes)

    def ns_of(self, sim_time: int) -> int:
        return self.start_ns + sim_time * SECOND_NS

    def move_to(self, time_ns: float) -> None:
        self._clock[LEASE] = 0
        self._clock[NOW] = max(self._clock[NOW], int(time_ns))

    def wake_next(self, quiet_until_ns: float) -> None:
        """Go to the earliest deadline. Its thread may go on alone while nothing else is due."""
        line = min(self._deadlines, key=self._deadlines.__getitem__)
        self.move_to(self._deadlines[line])
        self._runs(line)
        self._clock[PROCESSES] = len(self.processes)
        self._clock[LEASE] = int(min(quiet_until_ns, self.next_deadline_ns)) - 1
        with suppress(OSError):
            line.send(b".")

    def hang_up(self) -> None:
        """Forget a bot that has ended, once its last messages are read."""
        self._accept()
        for line in list(self._lines):
            self._read(line)
        for line in list(self._lines):
            self._drop(line)

    def close(self) -> None:
        self.hang_up()
        self._loop.remove_reader(self._listener)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(BlockingIOError):
            while True:
                line = self._listener.accept()[0]
                line.setblocking(False)
                self._lines[line] = b""
                self._loop.add_reader(line.fileno(), self._read, line)

    def _read(self, line: socket.socket) -> None:
        try:
            data = line.recv(1 << 16)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            self._drop(line)
            self._heard(shared.RUNS, "")
            return
        *messages, self._lines[line] = (self._lines[line] + data).split(b"\n")
        for message in messages:
            kind, text = message[:1], ""
            self._runs(line)
            if kind in (shared.WAITS, shared.WAITS_ALONE):
                self._deadlines[line] = int(message[1:])
                if kind == shared.WAITS_ALONE:
                    self._alone.add(line)
            elif kind == shared.HELLO:
                self.processes.add(line)
            elif kind != shared.RUNS:
                text = decode(message[1:])
            self._heard(kind, text)

    def _runs(self, line: socket.socket) -> None:
        self._deadlines.pop(line, None)
        self._alone.discard(line)

    def _drop(self, line: socket.socket) -> None:
        self._runs(line)
        self.processes.discard(line)
        del self._lines[line]
        self._loop.remove_reader(line.fileno())
        line.close()
