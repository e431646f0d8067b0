"""The bars behind an ordinary observation, laid out as the envs lay them out."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from roughtape._core.errors import InvalidArgument
from roughtape._core.jsonio import Json
from roughtape._worlds.bars.features import Floats
from roughtape._worlds.bars.spec import PRICE_COLUMNS
from roughtape._worlds.trading.history.tool import TIMEFRAMES

# A tool's name and its arguments, to its result.
Call: TypeAlias = Callable[[str, Json], Json]

BOOK_COLUMNS = (*PRICE_COLUMNS, "volume")


def timeframe_of(ticks: int) -> str | None:
    return next((name for name, length in TIMEFRAMES.items() if length == ticks), None)


def book_bars(
    call: Call | None, assets: Sequence[str], timeframe: str, rows: int
) -> dict[str, Floats]:
    """The latest finished bars, in today's shares. A blank one repeats the one before it."""
    if call is None:
        raise InvalidArgument(
            "In a scenario of days a policy reads its past through the tools. "
            "Pass them on: def decide(observation, tools): return agent.decide(observation, tools)"
        )
    tables = {}
    for asset in dict.fromkeys(assets):
        asked = {"asset": asset, "timeframe": timeframe, "limit": rows, "adjusted": True}
        bars = call("get_bars", asked)["bars"]
        whole = [bar for bar in bars if bar["close"]]
        last, table = whole[0] if whole else dict.fromkeys(BOOK_COLUMNS, np.nan), []
        for bar in bars:
            last = bar if bar["close"] else last
            table.append([last[name] for name in BOOK_COLUMNS])
        tables[asset] = padded(table or [[np.nan] * len(BOOK_COLUMNS)], rows)
    stacked = np.stack([tables[asset] for asset in assets], axis=-1)
    return {name: stacked[:, index] for index, name in enumerate(BOOK_COLUMNS)}


def listed_columns(observation: Json, assets: Sequence[str], rows: int) -> dict[str, Floats]:
    """Those that the bar world lists."""
    listed = [observation["assets"][asset].get("columns", {}) for asset in assets]
    return {name: np.stack([padded(own[name], rows) for own in listed], -1) for name in listed[0]}


def padded(values: Sequence[object], rows: int) -> Floats:
    """The last `rows` values. If there are too few, the first is repeated."""
    return np.array([*values[:1]] * (rows - len(values)) + [*values[-rows:]], dtype=float)
