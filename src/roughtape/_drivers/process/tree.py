"""Ending an agent with every process that it started, even if roughtape itself is killed.

On Windows a job object holds them. Elsewhere they are the agent's process group and, on Linux,
whatever descends from the agent or has inherited a mark in its environment. There a shell waits on
a pipe from us, and runs this file if the pipe closes; so it imports only the standard library.
"""

import os
import signal
import subprocess
import sys
from collections import defaultdict
from contextlib import suppress
from functools import cache
from typing import NamedTuple


def new_mark() -> str:
    """The name of a variable to set for an agent, which its descendants inherit."""
    return f"ROUGHTAPE_AGENT_{os.urandom(8).hex()}"


if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _KILL_ON_JOB_CLOSE = 0x2000
    _EXTENDED_LIMIT_INFORMATION = 9
    _SET_QUOTA_AND_TERMINATE = 0x0101

    class _Limits(ctypes.Structure):
        """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are set."""

        _fields_ = (
            ("time_limits", ctypes.c_int64 * 2),
            ("flags", wintypes.DWORD),
            ("working_set", ctypes.c_size_t * 2),
            ("process_limit", wintypes.DWORD),
            ("affinity", ctypes.c_size_t),
            ("classes", wintypes.DWORD * 2),
            ("io_counters", ctypes.c_uint64 * 6),
            ("memory", ctypes.c_size_t * 4),
        )

    _kernel = ctypes.WinDLL("kernel32")
    _kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE

    class ProcessTree:
        def __init__(self, mark: str, leader: int | None) -> None:
            self._job = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None))
            limits = _Limits(flags=_KILL_ON_JOB_CLOSE)
            _kernel.SetInformationJobObject(
                self._job, _EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
            )
            pid = leader or os.getpid()
            process = wintypes.HANDLE(_kernel.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, pid))
            _kernel.AssignProcessToJobObject(self._job, process)
            _kernel.CloseHandle(process)

        def kill(self) -> None:
            _kernel.TerminateJobObject(self._job, 1)

        def close(self) -> None:
            job, self._job = self._job, wintypes.HANDLE()
            _kernel.CloseHandle(job)

else:

    class ProcessTree:
        """`leader` heads a session of its own. With None, the tree is what has the mark."""

        def __init__(self, mark: str, leader: int | None) -> None:
            self._mark, self._leader = mark, leader or 0
            own = _stat(leader or os.getpid())
            self._born = own.born if own else 0
            reaper = [sys.executable, "-IS", __file__, mark, str(self._leader), str(self._born)]
            self._guard = subprocess.Popen(
                ["/bin/sh", "-c", 'read _; exec "$@"', "roughtape-guard", *reaper],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

        def kill(self) -> None:
            _kill(self._mark, self._leader, self._born)

        def close(self) -> None:
            """Kill what is left, and stop guarding."""
            self.kill()
            with self._guard:
                self._guard.kill()

    def _kill(mark: str, leader: int, born: int) -> None:
        killed: set[int] = set()
        while True:  # One of them may start another meanwhile.
            found = _members(mark, leader, born) - killed
            for pid in [-leader, *found] if leader else found:
                with suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
            if not found:
                return
            killed |= found


@cache
def end_descendants_on_exit() -> ProcessTree:
    """For an agent in this process: the programs that it starts from now on end when we do."""
    mark = new_mark()
    tree = ProcessTree(mark, None)
    os.environ[mark] = "1"
    return tree


class Stat(NamedTuple):
    parent: int
    session: int
    # In clock ticks since the machine started.
    born: int
    resident_pages: int


def processes() -> dict[int, Stat]:
    """Every process, on Linux. Elsewhere, none."""
    return {pid: stat for pid, _ in _listed() if (stat := _stat(pid))}


def _listed() -> list[tuple[int, int]]:
    """Each process's id, and the inode of its folder, which is new when an id is used again."""
    if sys.platform != "linux" or not os.path.isdir("/proc"):
        return []
    with os.scandir("/proc") as entries:
        return [(int(entry.name), entry.inode()) for entry in entries if entry.name.isdigit()]


# From the last search, so that a sweep does not read of every old process after every run.
_births: dict[tuple[int, int], int] = {}


def _born_since(born: int) -> dict[int, Stat]:
    global _births
    births, younger = {}, {}
    for process in _listed():
        if (known := _births.get(process, born)) < born:
            births[process] = known
        elif stat := _stat(process[0]):
            births[process] = stat.born
            if stat.born >= born:
                younger[process[0]] = stat
    _births = births
    return younger


def with_descendants(roots: list[int], known: dict[int, Stat]) -> set[int]:
    children = defaultdict(list)
    for pid, stat in known.items():
        children[stat.parent].append(pid)
    family = list(roots)
    for pid in family:
        family += children.pop(pid, [])
    return set(family)


def _members(mark: str, leader: int, born: int) -> set[int]:
    younger = _born_since(born)
    roots = [
        pid
        for pid, stat in younger.items()
        if (leader and stat.session == leader) or f"{mark}=".encode() in _read(pid, "environ")
    ]
    return with_descendants(roots, younger)


def _stat(pid: int) -> Stat | None:
    fields = _read(pid, "stat").rpartition(b")")[2].split()
    return Stat(*(int(fields[place]) for place in (1, 3, 19, 21))) if fields else None


def _read(pid: int, name: str) -> bytes:
    try:
        with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
            return file.readall()
    except OSError:
        return b""


if __name__ == "__main__" and sys.platform != "win32":
    _kill(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
