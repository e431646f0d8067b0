"""Reading the time: the `time` module, and `datetime`'s own classes."""

import datetime
import gc
import sys
import time
from collections.abc import Callable
from typing import Any

from .link import Link, Spin
from .patch import replace
from .shared import NOW, SECOND_NS

# So many readings with no wait and no request between them are a loop that watches the clock.
_FIRST_SPIN_READINGS = 10_000
# From then on, time passes at every few readings, in steps that grow to a second.
_READINGS_PER_STEP = 5
_FIRST_STEP_SECONDS = 0.001
_STEP_GROWTH = 1.1
# A process whose steps once grew this long is known sooner the next time.
_KNOWN_SPIN_SECONDS, _LATER_SPIN_READINGS = 0.1, 500
# These read the clock as a part of other work.
_NO_SPINNERS = ("logging", "tqdm", "uuid", "loguru")
_UPTIME_NS = 100_000 * SECOND_NS


class Clocks:
    def __init__(self, link: Link, start_ns: int) -> None:
        self._link, self._clock = link, link.clock
        self._boot_ns = start_ns - _UPTIME_NS
        self._spin_readings = _FIRST_SPIN_READINGS
        self._counter_ns = 0

    def time_ns(self) -> int:
        """Two readings differ, since bots make ids from them and divide by their difference."""
        link = self._link
        link.read_ns = now = max(self._now_ns(), link.read_ns + 1000)
        # Or a job that is due on the second would find its broker still in the one before.
        if now // SECOND_NS > self._clock[NOW] // SECOND_NS:
            link.wait(1e-6)
        return now

    def time(self) -> float:
        return self.time_ns() / SECOND_NS

    def monotonic_ns(self) -> int:
        """It adds nothing, since how often an event loop reads it varies from run to run."""
        return self._now_ns() - self._boot_ns

    def monotonic(self) -> float:
        return self.monotonic_ns() / SECOND_NS

    def perf_counter_ns(self) -> int:
        self._counter_ns = now = max(self.monotonic_ns(), self._counter_ns + 1000)
        return now

    def perf_counter(self) -> float:
        return self.perf_counter_ns() / SECOND_NS

    def sleep(self, seconds: float, /) -> None:
        if not seconds >= 0:
            raise ValueError("sleep length must be non-negative")
        if seconds:
            self._link.wait(seconds)
        else:
            self._now_ns()

    def _now_ns(self) -> int:
        spin = self._link.spin
        spin.readings += 1
        if spin.readings > (_READINGS_PER_STEP if spin.step_seconds else self._spin_readings):
            self._step(spin)
        return self._clock[NOW]

    def _step(self, spin: Spin) -> None:
        caller = sys._getframe()
        while caller.f_back and caller.f_globals is globals():
            caller = caller.f_back
        if str(caller.f_globals.get("__name__")).startswith(_NO_SPINNERS):
            spin.readings -= 1
            return
        seconds = min(1.0, spin.step_seconds * _STEP_GROWTH or _FIRST_STEP_SECONDS)
        if seconds > _KNOWN_SPIN_SECONDS:
            self._spin_readings = _LATER_SPIN_READINGS
        self._link.wait(seconds)
        spin.step_seconds = seconds


def install(link: Link, start_ns: int) -> None:
    clocks = Clocks(link, start_ns)
    replace(time, "sleep", clocks.sleep)
    for name in ("time", "monotonic", "perf_counter"):
        replace(time, name, _without_self(getattr(clocks, name)))
        replace(time, f"{name}_ns", _without_self(getattr(clocks, f"{name}_ns")))
    _install_calendar_functions(clocks)
    _install_clock_ids(clocks)
    _install_datetime(clocks)


def _without_self(read: Callable[[], float]) -> Callable[[], float]:
    """Libraries count the parameters of a default such as `time.time`, and would count `self`."""
    return lambda: read()


def _install_calendar_functions(clocks: Clocks) -> None:
    localtime, strftime, asctime = time.localtime, time.strftime, time.asctime

    def from_now(real: Callable[[float], Any]) -> Callable[..., Any]:
        return lambda seconds=None: real(clocks.time() if seconds is None else seconds)

    for name in ("localtime", "gmtime", "ctime"):
        replace(time, name, from_now(getattr(time, name)))
    replace(time, "strftime", lambda form, at=None: strftime(form, at or localtime(clocks.time())))
    replace(time, "asctime", lambda at=None: asctime(at or localtime(clocks.time())))


def _install_clock_ids(clocks: Clocks) -> None:
    real_ns = time.clock_gettime_ns
    steady = ("CLOCK_MONOTONIC", "CLOCK_MONOTONIC_RAW", "CLOCK_BOOTTIME")
    readers = {getattr(time, name): clocks.monotonic_ns for name in steady if hasattr(time, name)}
    readers[time.CLOCK_REALTIME] = clocks.time_ns

    def read_ns(clock: int) -> int:
        return readers[clock]() if clock in readers else real_ns(clock)

    replace(time, "clock_gettime_ns", read_ns)
    replace(time, "clock_gettime", lambda clock: read_ns(clock) / SECOND_NS)


def _install_datetime(clocks: Clocks) -> None:
    """Change the classes themselves. Subclasses in their place would fail `isinstance`."""
    utc = datetime.timezone(datetime.timedelta())

    def now(cls: type[datetime.datetime], tz: datetime.tzinfo | None = None) -> datetime.datetime:
        return cls.fromtimestamp(clocks.time(), tz)

    def utcnow(cls: type[datetime.datetime]) -> datetime.datetime:
        return now(cls, utc).replace(tzinfo=None)

    def today(cls: type[datetime.date]) -> datetime.date:
        return cls.fromtimestamp(clocks.time())

    for cls, methods in ((datetime.datetime, (now, utcnow)), (datetime.date, (today,))):
        (members,) = gc.get_referents(cls.__dict__)
        members.update({method.__name__: classmethod(method) for method in methods})
    getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
