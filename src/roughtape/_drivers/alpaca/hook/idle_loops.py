"""Loops in Alpaca's clients and in Lumibot that wake up to ten times a second, to find nothing.

They are nearly all the work of a simulated day, so their waits are made longer. Whatever they wait
for, such as an order or a fill, still wakes them at once. A bot's own waits are never changed: it
may be counting them.
"""

import sys
import time
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from .patch import assign
from .shared import NOW, SECOND_NS

# The least wait, by module and function. A minute where the loop only looks for a request to stop.
_THREADS = {
    ("lumibot.brokers.broker", "_wait_for_orders"): 60.0,
    ("lumibot.trading_builtins.custom_stream", "_run"): 60.0,
    ("lumibot.strategies.strategy_executor", "check_queue"): 30.0,
    ("lumibot.strategies.strategy_executor", "_run_trading_session"): 30.0,
}
_WAITING_MODULES = ("_roughtape_hook.", "threading", "queue")
# An unused stream looks for its first subscription, and one in use for a request to stop.
_UNUSED_SECONDS, _IN_USE_SECONDS = 0.1, 5
_LATER_UNUSED_SECONDS, _LATER_IN_USE_SECONDS = 15, 60
# A bot may subscribe, or stop, just after it has started.
_PROMPT_LOOKS = 100
# A stream is only ever dropped outright, which its client sees without a ping.
_PING_SECONDS = 600
# Outside these hours of a weekday, in UTC, the market is over an hour from being open.
_DAY_HOURS, _NIGHT_TIMES = range(12, 22), 20


def stretched(seconds: float, now_ns: int) -> float:
    """How long the calling thread is to wait, when it asks for `seconds`."""
    if seconds > 1 or "lumibot" not in sys.modules:
        return seconds
    frame = sys._getframe()
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith(_WAITING_MODULES):
        frame = frame.f_back
    least = _THREADS.get((str(frame.f_globals.get("__name__")), frame.f_code.co_name))
    return _longer_at_night(least, now_ns) if least else seconds


def _longer_at_night(seconds: float, now_ns: int) -> float:
    now = time.gmtime(now_ns // SECOND_NS)
    return seconds if now.tm_wday < 5 and now.tm_hour in _DAY_HOURS else seconds * _NIGHT_TIMES


def install(clock: memoryview) -> None:
    sys.meta_path.insert(0, _Finder(clock))


class _Finder:
    def __init__(self, clock: memoryview) -> None:
        self._clock = clock

    def find_spec(self, name: str, path: Any, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _VIEWS else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_change(module: ModuleType) -> None:
                execute(module)
                imported, view = _VIEWS[name]
                if imported in vars(module):
                    setattr(module, imported, view(vars(module)[imported], self._clock))

            assign(spec.loader, exec_module=execute_and_change)
        return spec


class _View:
    """A module, as one other module sees it."""

    def __init__(self, real: ModuleType, clock: memoryview) -> None:
        self._real, self._clock = real, clock

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)


class _Calendars(_View):
    """Three times a round, Lumibot's loop makes a new calendar and works out the week's hours."""

    def __init__(self, real: ModuleType, clock: memoryview) -> None:
        super().__init__(real, clock)
        self.get_calendar = cache(self._remembering)

    def _remembering(self, *names: object, **options: object) -> Any:
        calendar = self._real.get_calendar(*names, **options)
        schedule = calendar.schedule
        of_days = cache(schedule)

        def remembered(start_date: Any, end_date: Any, *others: object, **named: object) -> Any:
            if others or named or not all(hasattr(one, "date") for one in (start_date, end_date)):
                return schedule(start_date, end_date, *others, **named)
            return of_days(start_date.date(), end_date.date()).copy()

        calendar.schedule = remembered
        return calendar


class _Asyncio(_View):
    _looks = 0

    def sleep(self, delay: float) -> Any:
        return self._real.sleep(self._later(delay, _UNUSED_SECONDS, _LATER_UNUSED_SECONDS))

    def wait_for(self, awaited: Any, timeout: float) -> Any:
        seconds = self._later(timeout, _IN_USE_SECONDS, _LATER_IN_USE_SECONDS)
        return self._real.wait_for(awaited, seconds)

    def _later(self, seconds: float, idle_seconds: float, later_seconds: float) -> float:
        if seconds != idle_seconds:
            return seconds
        self._looks += 1
        if self._looks <= _PROMPT_LOOKS:
            return seconds
        return _longer_at_night(later_seconds, self._clock[NOW])


class _Pings(_View):
    """The library's only other sleep is for no time."""

    def sleep(self, delay: float) -> Any:
        return self._real.sleep(delay and max(delay, _PING_SECONDS))


# By module: the name of one that it imports, and what it gets in that one's place.
_VIEWS: dict[str, tuple[str, type[_View]]] = {
    "alpaca_trade_api.stream": ("asyncio", _Asyncio),
    "alpaca.trading.stream": ("asyncio", _Asyncio),
    "lumibot.brokers.broker": ("mcal", _Calendars),
    "websockets.asyncio.connection": ("asyncio", _Pings),
    "websockets.legacy.protocol": ("asyncio", _Pings),
}
