"""Loops in Alpaca's clients and in Lumibot that wake up to ten times a second, to find nothing.

They are nearly all the work of a simulated day, so their waits are made longer. Whatever they wait
for, such as an order or a fill, still wakes them at once. A bot's own waits are never changed: it
may be counting them.
"""

import sys
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from .patch import assign

# The least wait, by module and function. A minute where the loop only looks for a request to stop.
_THREADS = {
    ("lumibot.brokers.broker", "_wait_for_orders"): 60.0,
    ("lumibot.trading_builtins.custom_stream", "_run"): 60.0,
    ("lumibot.strategies.strategy_executor", "check_queue"): 15.0,
    ("lumibot.strategies.strategy_executor", "_run_trading_session"): 30.0,
}
_WAITING_MODULES = ("_roughtape_hook.", "threading", "queue")
# An unused stream looks for its first subscription, and one in use for a request to stop.
_UNUSED_SECONDS, _IN_USE_SECONDS = 0.1, 5
_LATER_UNUSED_SECONDS, _LATER_IN_USE_SECONDS = 15, 60
# A bot may subscribe, or stop, just after it has started.
_PROMPT_LOOKS = 100


def stretched(seconds: float) -> float:
    """How long the calling thread is to wait, when it asks for `seconds`."""
    if seconds > 1 or "lumibot" not in sys.modules:
        return seconds
    frame = sys._getframe()
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith(_WAITING_MODULES):
        frame = frame.f_back
    return _THREADS.get((str(frame.f_globals.get("__name__")), frame.f_code.co_name), seconds)


def install() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(self, name: str, path: Any, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _VIEWS else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_change(module: ModuleType) -> None:
                execute(module)
                imported, view = _VIEWS[name]
                if imported in vars(module):
                    setattr(module, imported, view(vars(module)[imported]))

            assign(spec.loader, exec_module=execute_and_change)
        return spec


class _View:
    """A module, as one other module sees it."""

    def __init__(self, real: ModuleType) -> None:
        self._real = real

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)


class _Calendars(_View):
    """Lumibot's loop makes a new calendar three times a round, with a century of holidays."""

    def __init__(self, real: ModuleType) -> None:
        super().__init__(real)
        self.get_calendar = cache(lambda *names, **options: real.get_calendar(*names, **options))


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
        return later_seconds if self._looks > _PROMPT_LOOKS else seconds


# By module: the name of one that it imports, and what it gets in that one's place.
_VIEWS: dict[str, tuple[str, type[_View]]] = {
    "alpaca_trade_api.stream": ("asyncio", _Asyncio),
    "alpaca.trading.stream": ("asyncio", _Asyncio),
    "lumibot.brokers.broker": ("mcal", _Calendars),
}
