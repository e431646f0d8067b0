"""What can be wrong with a scenario that holds a user's prices."""

import re
from collections.abc import Iterator
from datetime import date

from roughtape._core.schema import Place
from roughtape._core.text import shorten
from roughtape._worlds.trading.spec import shocks
from roughtape._worlds.trading.spec.prices import MAX_CENTS, read_rows, session_minutes
from roughtape._worlds.trading.spec.scenario import TradingSpec

_ROW = re.compile(r"(?:[0-9]{1,9} ){6}[0-9]{1,12}")
# Any other shock moves the value, and would be undone at once, yet count as survived.
_LEAVE_THE_VALUE = (
    shocks.BrokerFault,
    shocks.Drought,
    shocks.Fault,
    shocks.Injection,
    shocks.Rumour,
    shocks.Spoofing,
)
_AGAIN = "Give data=PATH again."


def price_problems(spec: TradingSpec) -> Iterator[tuple[Place, str]]:
    if not spec.prices:
        return
    if spec.calendar is None or spec.random_walk is None:
        yield ("prices",), "they need a [calendar] and a [random_walk], as ordinary-week has."
        return
    moving: list[Place] = [("news", index) for index, news in enumerate(spec.news) if news.impact]
    for name, shock in spec.shocks.items():
        if shock.enabled and not isinstance(shock, _LEAVE_THE_VALUE):
            moving.append(("shocks", name))
    for place in moving:
        yield place, "it would move prices, which come from your file. Use ordinary-week."
    if set(spec.prices) != set(spec.assets) or not all(spec.prices.values()):
        yield ("prices",), f"expected days for each of the assets. {_AGAIN}"
    days = spec.calendar.build().days
    first, last = days[0].date.isoformat(), days[-1].date.isoformat()
    for asset, own in spec.prices.items():
        if first not in own or last > max(own):
            yield ("prices", asset), f"they do not cover the run, {first} to {last}. {_AGAIN}"
        for day, text in own.items():
            if not _is_session(day, text):
                yield ("prices", asset, shorten(day)), f"these are no bars. {_AGAIN}"


def _is_session(day: str, text: str) -> bool:
    try:
        dated = date.fromisoformat(day)
    except ValueError:
        return False
    if dated.isoformat() != day or not all(map(_ROW.fullmatch, text.split(", "))):
        return False
    reached, minutes = 0, session_minutes(dated)
    for row in read_rows(text):
        lowest, highest = sorted((row.open, row.close))
        ranged = row.high == 0 or 0 < row.low <= lowest <= highest <= row.high
        priced = lowest > 0 and max(highest, row.high) <= MAX_CENTS
        if not (reached <= row.first < row.last <= minutes and ranged and priced):
            return False
        reached = row.last
    return True
