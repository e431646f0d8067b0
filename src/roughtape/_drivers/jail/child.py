"""A jailed process, with what bubblewrap leaves to us: its stderr and its total memory."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Thread

from roughtape._core.text import printable
from roughtape._drivers.process.child import Child, describe_exit
from roughtape._drivers.process.tree import processes, with_descendants

MAX_PROCESSES = 256
MAX_LOG_BYTES = 16 << 20
SCRATCH_BYTES = 64 << 20

_POLL_SECONDS = 0.2


class JailedChild(Child):
    def __init__(self, argv: Sequence[str], *, memory_mb: int, scratch: Path | None) -> None:
        """`scratch` is a folder on disk that it may write to, up to `SCRATCH_BYTES`."""
        # Bubblewrap's own environment can be read in the jail. So can a file given as stderr.
        super().__init__(argv, env={}, stderr=subprocess.PIPE)
        self._memory_mb = memory_mb
        self._scratch = scratch
        self._excess = ""
        self._relay = Thread(target=self._relay_stderr, daemon=True)
        self._relay.start()
        Thread(target=self._watch_size, daemon=True).start()

    def stop(self, *, at_once: bool = False) -> int:
        try:
            return super().stop(at_once=at_once)
        finally:
            self._relay.join(1)

    def ending(self, status: int) -> str:
        if self._excess:
            return f"was ended for {self._excess}"
        # Bubblewrap reports a signal as a shell does.
        by_signal = status - 128 in signal.valid_signals()
        how = describe_exit(128 - status if by_signal else status)
        return f"{how} (in a jail of {self._memory_mb} MB)" if status else how

    def _relay_stderr(self) -> None:
        assert self._process.stderr
        left = MAX_LOG_BYTES
        with self._process.stderr as log:
            while line := log.readline(1 << 16):
                if left > 0:
                    left -= len(line)
                    text = printable(line.decode(errors="replace"), keep="\n\t")
                    with suppress(OSError, ValueError):
                        sys.stderr.write(text + "\n(The rest is not shown.)\n" * (left <= 0))
                        sys.stderr.flush()

    def _watch_size(self) -> None:
        """The kernel's limit is for each process, and leaves out shared memory."""
        cap = self._memory_mb << 20
        while not self._stopped.wait(_POLL_SECONDS):
            resident = _resident_bytes(self._process.pid)
            if len(resident) > MAX_PROCESSES:
                self._excess = f"starting over {MAX_PROCESSES} processes"
            elif sum(resident.values()) > cap and sum(map(_share_bytes, resident.items())) > cap:
                self._excess = f"using over {self._memory_mb} MB (see --jail-memory)"
            elif self._scratch and _overfull(self._scratch, resident):
                self._excess = f"writing over {SCRATCH_BYTES >> 20} MB of files"
            if self._excess:
                self._kill()
                return


def _overfull(folder: Path, pids: Iterable[int]) -> bool:
    """Files that were deleted and are still open count too, and so does a folder kept from us."""
    hidden: list[OSError] = []
    total = 0
    for parent, folders, files in os.walk(folder, onerror=hidden.append):
        for name in (*folders, *files):
            try:
                total += max(4096, os.lstat(os.path.join(parent, name)).st_size)
            except OSError as cause:
                hidden.append(cause)
    for pid in pids:
        with suppress(OSError):
            opened = (link.stat() for link in Path(f"/proc/{pid}/fd").iterdir())
            total += sum(file.st_size for file in opened if not file.st_nlink)
    return total > SCRATCH_BYTES or any(not isinstance(e, FileNotFoundError) for e in hidden)


def _resident_bytes(top: int) -> dict[int, int]:
    """For `top` and each process below it."""
    page = os.sysconf("SC_PAGE_SIZE")
    known = processes()
    return {
        pid: known[pid].resident_pages * page
        for pid in with_descendants([top], known)
        if pid in known and pid != top
    } | {top: 0}


def _share_bytes(process: tuple[int, int]) -> int:
    """A process's resident size, with the pages that it shares divided among their users."""
    pid, resident = process
    with suppress(OSError):
        if found := re.search(r"Pss:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text()):
            return int(found[1]) << 10
    return resident
