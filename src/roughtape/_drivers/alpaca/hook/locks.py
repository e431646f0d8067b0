"""Timed waits on locks, and so on conditions, events, timers, queues and futures; and on threads.

A wait with no timeout stays as it is: the timekeeper sees from outside that the thread is asleep.
"""

import _multiprocessing  # type: ignore[import-not-found]
import _thread
import queue
import threading
import time
from collections.abc import Callable
from typing import Any

from .link import Line, Link
from .patch import assign

# A lock that another process releases rings no bell here, so it is tried this often.
_FIRST_TRY_SECONDS, _LAST_TRY_SECONDS = 0.001, 1.0


def install(link: Link) -> None:
    _install_locks(link)
    _install_join(link)
    _install_process_locks(link)
    assign(threading, _time=time.monotonic)
    assign(queue, time=time.monotonic, SimpleQueue=vars(queue)["_PySimpleQueue"])


def _ring(waiters: list[Line]) -> None:
    for line in waiters.copy():
        line.ring()


def _install_locks(link: Link) -> None:
    def acquire(real: Callable[..., bool], waiters: list[Line], block: bool, limit: float) -> bool:
        if not (block and limit > 0):
            return real(block, limit)
        return real(False) or bool(link.wait(limit, lambda: real(False), waiters=waiters))

    class Lock:
        __slots__ = ("__weakref__", "_lock", "_waiters")

        def __init__(self) -> None:
            self._lock = _thread.allocate_lock()
            self._waiters: list[Line] = []

        def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
            return acquire(self._lock.acquire, self._waiters, blocking, timeout)

        def release(self) -> None:
            self._lock.release()
            if self._waiters:
                _ring(self._waiters)

        def locked(self) -> bool:
            return self._lock.locked()

        def __enter__(self) -> bool:
            return self._lock.acquire()

        def __exit__(self, *_: object) -> None:
            self.release()

        def __reduce__(self) -> str:
            raise TypeError("cannot pickle '_thread.lock' object")

        def _at_fork_reinit(self) -> None:
            self._lock, self._waiters = _thread.allocate_lock(), []

    reentrant: Any = _thread.RLock

    class RLock(reentrant):  # type: ignore[misc]
        def __init__(self) -> None:
            self._waiters: list[Line] = []

        def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
            return acquire(super().acquire, self._waiters, blocking, timeout)

        def release(self) -> None:
            reentrant.release(self)
            if self._waiters:
                _ring(self._waiters)

        def __exit__(self, *_: object) -> None:
            self.release()

        def _release_save(self) -> object:
            state = super()._release_save()
            _ring(self._waiters)
            return state

    assign(threading, Lock=Lock, _allocate_lock=Lock, _CRLock=RLock)


def _install_join(link: Link) -> None:
    run, join = vars(threading.Thread)["_bootstrap_inner"], threading.Thread.join
    waiters: list[Line] = []

    def run_and_ring(thread: threading.Thread) -> None:
        try:
            run(thread)
        finally:
            assign(thread, _roughtape_ended=True)
            _ring(waiters)

    def timed_join(thread: threading.Thread, timeout: float | None = None) -> None:
        if timeout is None or timeout <= 0:
            return join(thread, timeout)

        def ended() -> bool:
            return hasattr(thread, "_roughtape_ended") or not thread.is_alive()

        join(thread, 0)  # It raises for a thread that cannot be joined.
        return join(thread) if link.wait(timeout, ended, waiters=waiters) else None

    assign(threading.Thread, _bootstrap_inner=run_and_ring, join=timed_join)


def _install_process_locks(link: Link) -> None:
    semaphore: Any = _multiprocessing.SemLock

    class SemLock(semaphore):  # type: ignore[misc]
        def acquire(self, block: bool = True, timeout: float | None = None) -> bool:
            if not block or timeout is None:
                return bool(super().acquire(block, timeout))
            step = _FIRST_TRY_SECONDS
            while not (taken := bool(super().acquire(False))) and timeout > 0:
                link.wait(min(step, timeout))
                timeout, step = timeout - step, min(2 * step, _LAST_TRY_SECONDS)
            return taken

    assign(_multiprocessing, SemLock=SemLock)
