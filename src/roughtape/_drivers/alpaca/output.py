"""What a bot prints, kept in the recording with the simulated time of each line."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from roughtape._core.recording import Entry, Note
from roughtape._core.text import printable

NOTE = "output"
# A note that names a `host` which the bot tried to reach, and was kept from.
Line: TypeAlias = tuple[int, str]

MAX_LINE_CHARS = 500
# Of each period of the cadence, the first and the last lines are kept.
_HEAD_LINES = _TAIL_LINES = 250
# Past this much in a run, only the last few lines of each period are.
_MAX_RUN_CHARS = 16 << 20
_SPARSE_LINES = 10
_MAX_READ_BYTES = 4 << 20
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def lines_in(entries: Iterable[Entry]) -> Iterator[Line]:
    for entry in entries:
        lines = entry.data.get("lines") if isinstance(entry, Note) and entry.kind == NOTE else None
        for line in lines if isinstance(lines, list) else ():
            match line:
                case [int(sim_time), str(text)]:
                    yield sim_time, text


class Output:
    """The bot appends to the file. `aliases` hide the paths that differ from run to run."""

    def __init__(self, path: Path, mark: bytes, start_ns: int, aliases: dict[str, str]) -> None:
        self.file = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
        self._marks = re.compile(re.escape(mark) + rb"(\d{1,20})\n")
        self._start_ns = start_ns
        self._aliases = aliases
        self._unended = b""
        self._head: list[Line] = []
        self._tail: deque[Line] = deque(maxlen=_TAIL_LINES)
        self._count = self._kept_chars = 0
        self.last_lines: deque[str] = deque(maxlen=60)

    @property
    def overflows(self) -> bool:
        return os.fstat(self.file).st_size > 16 * _MAX_READ_BYTES

    def collect(self, sim_time: int, *, ended: bool = False) -> None:
        """Empty the file. Call it while the bot waits, or a line may be lost."""
        if size := os.lseek(self.file, 0, os.SEEK_END):
            skipped = max(0, size - _MAX_READ_BYTES)
            *marked, rest = self._marks.split(os.pread(self.file, size, skipped))
            os.ftruncate(self.file, 0)
            if skipped:
                self.add(sim_time, "[roughtape: the bot printed too much at once to keep it all]")
            for data, time_ns in zip(marked[::2], marked[1::2], strict=True):
                self._split((int(time_ns) - self._start_ns) // 10**9, data)
            self._split(sim_time, rest)
        if ended and self._unended:
            self._split(sim_time, b"\n")

    def add(self, sim_time: int, text: str) -> None:
        text = self.cleaned(text)[:MAX_LINE_CHARS]
        self.last_lines.append(text)
        self._count += 1
        (self._head if len(self._head) < _HEAD_LINES else self._tail).append((sim_time, text))

    def cleaned(self, text: str) -> str:
        for path, alias in self._aliases.items():
            text = text.replace(path, alias)
        return printable(_COLOURS.sub("", text).expandtabs(4), keep="\n")

    def take(self) -> list[Line]:
        """The lines since this was last called, with a line that says how many are left out."""
        head, tail = self._head, list(self._tail)
        if self._kept_chars > _MAX_RUN_CHARS:
            head, tail = [], [*head, *tail][-_SPARSE_LINES:]
        if left_out := self._count - len(head) - len(tail):
            tail.insert(0, (tail[0][0], f"[roughtape: {left_out:,} lines are left out here]"))
        self._head, self._count = [], 0
        self._tail.clear()
        self._kept_chars += sum(len(text) + 12 for _, text in (*head, *tail))
        return [*head, *tail]

    def close(self) -> None:
        os.close(self.file)

    def _split(self, sim_time: int, data: bytes) -> None:
        *lines, unended = (self._unended + data).split(b"\n")
        self._unended = unended[-4 * MAX_LINE_CHARS :]
        for line in lines:
            # A terminal would show only what follows the last carriage return.
            shown = line.rstrip(b"\r").rpartition(b"\r")[2][: 4 * MAX_LINE_CHARS]
            self.add(sim_time, shown.decode(errors="replace"))
