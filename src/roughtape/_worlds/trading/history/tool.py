"""The tool `get_bars`."""

from collections.abc import Callable, Collection
from typing import Annotated

from msgspec import Meta

from roughtape._core.errors import suggest
from roughtape._core.jsonio import Json
from roughtape._core.text import shorten
from roughtape._core.tools import BAD_ARGUMENTS, Arguments, Refusal, Tool
from roughtape._worlds.trading.calendar import DAY_TICKS
from roughtape._worlds.trading.history.history import History, shown

TIMEFRAMES = {"1Min": 60, "5Min": 300, "15Min": 900, "1Hour": 3600, "1Day": DAY_TICKS}
MAX_BARS = 10_000

_DESCRIPTION = (
    "An asset's latest whole bars, oldest first, going back years. A bar's sim_time is its end, "
    "and is negative before the run."
)


class GetBars(Arguments, frozen=True, kw_only=True):
    asset: str
    timeframe: Annotated[str, Meta(extra_json_schema={"enum": list(TIMEFRAMES)})]
    limit: Annotated[int, Meta(ge=1, description=f"At most {MAX_BARS} are given.")] = 100
    start: Annotated[int, Meta(description="The earliest sim_time.")] | None = None
    end: Annotated[int, Meta(description="The latest sim_time.")] | None = None
    adjusted: Annotated[bool, Meta(description="Restate bars from before a split.")] = False


def bars_tool(history: History, assets: Collection[str], now: Callable[[], int]) -> Tool:
    """`get_bars` over this history, at the time that `now` tells."""

    def get_bars(asked: GetBars) -> Json:
        if asked.asset not in assets:
            name = shorten(asked.asset)
            raise Refusal("unknown_asset", f'There is no asset "{name}".{suggest(name, assets)}')
        if asked.timeframe not in TIMEFRAMES:
            given, known = shorten(asked.timeframe), ", ".join(TIMEFRAMES)
            raise Refusal(BAD_ARGUMENTS, f'There is no timeframe "{given}". Use one of {known}.')
        bars = history.bars(
            asked.asset,
            TIMEFRAMES[asked.timeframe],
            now(),
            limit=min(asked.limit, MAX_BARS),
            start=asked.start,
            end=asked.end,
            adjusted=asked.adjusted,
            blanks=True,
        )
        return {"bars": shown(bars)}

    return Tool("get_bars", _DESCRIPTION, GetBars, get_bars, read_only=True, bulky=True)
