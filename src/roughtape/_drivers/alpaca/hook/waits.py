"""Timed waits on files, which give asyncio its time, and alarm signals."""

import os
import select
import selectors
import signal
import threading
from collections.abc import Iterable
from typing import Any

from .link import Link
from .patch import assign, replace
from .shared import NOW, SECOND_NS


def install(link: Link) -> None:
    _install_select(link)
    _install_poll(link)
    _install_epoll(link)
    _install_alarm(link)


def _descriptor(file: Any) -> int:
    return file if isinstance(file, int) else int(file.fileno())


def _install_select(link: Link) -> None:
    real = select.select

    def timed(
        reads: Iterable[Any], writes: Iterable[Any], errors: Iterable[Any], timeout: Any = None
    ) -> Any:
        if timeout is None or timeout <= 0:
            return real(reads, writes, errors, timeout)
        groups = list(reads), list(writes), list(errors)
        masks: dict[int, int] = {}
        for files, mask in zip(
            groups, (select.POLLIN, select.POLLOUT, select.POLLPRI), strict=True
        ):
            for descriptor in map(_descriptor, files):
                masks[descriptor] = masks.get(descriptor, 0) | mask

        def ready() -> object:
            return found if any(found := real(*groups, 0)) else None

        return ready() or link.wait(timeout, ready, masks.items()) or ([], [], [])

    replace(select, "select", timed)
    assign(selectors.SelectSelector, _select=select.select)


def _install_poll(link: Link) -> None:
    real = select.poll

    class Poll:
        def __init__(self) -> None:
            self._real = real()
            self._masks: dict[int, int] = {}

        def register(
            self, file: Any, mask: int = select.POLLIN | select.POLLPRI | select.POLLOUT
        ) -> None:
            self._real.register(file, mask)
            self._masks[_descriptor(file)] = mask

        def modify(self, file: Any, mask: int) -> None:
            self._real.modify(file, mask)
            self._masks[_descriptor(file)] = mask

        def unregister(self, file: Any) -> None:
            self._real.unregister(file)
            del self._masks[_descriptor(file)]

        def poll(self, timeout: float | None = None) -> object:
            if timeout is None or timeout <= 0:
                return self._real.poll(timeout)
            return self._real.poll(0) or link.wait(
                timeout / 1000, lambda: self._real.poll(0), self._masks.items()
            )

    assign(select, poll=Poll)
    assign(selectors.PollSelector, _selector_cls=Poll)


def _install_epoll(link: Link) -> None:
    """An epoll is itself a file, readable when it has events. Without one, asyncio selects."""
    real: Any = getattr(select, "epoll", None)
    if real:

        class Epoll:
            def __init__(self, *arguments: int, **options: int) -> None:
                self._real = real(*arguments, **options)

            def __getattr__(self, name: str) -> Any:
                return getattr(self._real, name)

            def __enter__(self) -> "Epoll":
                return self

            def __exit__(self, *_: object) -> None:
                self._real.close()

            def poll(self, timeout: float | None = None, maxevents: int = -1) -> object:
                poll = self._real.poll
                if timeout is None or timeout <= 0:
                    return poll(timeout, maxevents)
                files = [(self._real.fileno(), select.POLLIN)]
                return poll(0, maxevents) or link.wait(timeout, lambda: poll(0, maxevents), files)

        assign(select, epoll=Epoll)
        assign(vars(selectors)["EpollSelector"], _selector_cls=Epoll)
    else:
        assign(selectors, DefaultSelector=selectors.SelectSelector)


def _install_alarm(link: Link) -> None:
    real_set, real_get = signal.setitimer, signal.getitimer
    # The alarm that is set, if any: when it is due, how often it repeats, and what calls it off.
    alarms: list[tuple[int, float, threading.Event]] = []

    def ring(seconds: float, interval: float, off: threading.Event) -> None:
        while seconds and not off.wait(seconds):
            alarms[:] = [(link.deadline(interval), interval, off)]
            seconds = interval
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGALRM)

    def get(which: int) -> tuple[float, float]:
        if which != signal.ITIMER_REAL:
            return real_get(which)
        due_ns, interval, _ = alarms[0] if alarms else (0, 0.0, None)
        return max(0, due_ns - link.clock[NOW]) / SECOND_NS, interval

    def set_timer(which: int, seconds: float, interval: float = 0.0) -> tuple[float, float]:
        if which != signal.ITIMER_REAL:
            return real_set(which, seconds, interval)
        before = get(which)
        if alarms:
            alarms.pop()[2].set()
        if seconds:
            alarms.append((link.deadline(seconds), interval, off := threading.Event()))
            threading.Thread(target=ring, args=(seconds, interval, off), daemon=True).start()
        return before

    replace(signal, "getitimer", get)
    replace(signal, "setitimer", set_timer)
    replace(signal, "alarm", lambda seconds: round(set_timer(signal.ITIMER_REAL, seconds)[0]))
    os.register_at_fork(after_in_child=alarms.clear)
