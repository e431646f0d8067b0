"""Dates, clock times and recent prices in words, for the summary of a run of days."""

from datetime import date, datetime, timedelta
from functools import lru_cache

from roughtape._core.jsonio import Json
from roughtape._worlds.trading.calendar import DAY_TICKS, Calendar, next_decision

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
# Which closes are shown, counted back from the latest bar. Wider steps reach further for less.
_BARS_BACK = (60, 24, 12, 6, 3, 1)


def opening_line(observation: Json) -> str:
    session, now = observation["session"], observation["sim_time"]
    moment = _moment(observation, now)
    if session["is_open"]:
        market = f"closes at {_clock(_moment(observation, session['next_close']))}"
    else:
        market = f"is closed until {_dated(_moment(observation, session['next_open']))}"
    return f"{_dated(moment)} in New York (time {now}). The market {market}."


def next_turn(observation: Json, grid_ticks: int) -> str:
    now = observation["sim_time"]
    calendar, shift = _calendar_at(observation)
    due, end = (
        next_decision(calendar, now - shift, grid_ticks) + shift,
        now + observation["ticks_left"],
    )
    last = _dated(_moment(observation, end))
    if due >= end:
        return f"The run ends {last}"
    if due < observation["session"]["next_close"] and observation["session"]["is_open"]:
        return f"The run ends {last}. Next turn at {_clock(_moment(observation, due))}"
    return f"The run ends {last}. Next turn after the night, {_dated(_moment(observation, due))}"


def spanning(bars: list[Json]) -> list[Json]:
    """A few bars, oldest first, that reach back over all that are given."""
    return [bars[-back] for back in sorted({min(n, len(bars)) for n in _BARS_BACK} - {0})][::-1]


def bar_times(observation: Json, bars: list[Json]) -> str:
    """Such as "Fri 11:05, 15:05, Mon 09:35". A day is named where it changes."""
    parts, named = [], None
    for bar in bars:
        moment = _moment(observation, bar["sim_time"])
        recent = observation["sim_time"] - bar["sim_time"] < 6 * DAY_TICKS
        day = _WEEKDAYS[moment.weekday()] if recent else moment.date().isoformat()
        parts.append(f"{day} " * (moment.date() != named) + _clock(moment))
        named = moment.date()
    return ", ".join(parts)


def _calendar_at(observation: Json) -> tuple[Calendar, int]:
    """A calendar that starts on the day of the next close, and that day's open in `sim_time`."""
    session = observation["session"]
    day = date.fromisoformat(session["date"])
    calendar = _from_day(day)
    if session["is_open"]:
        return calendar, session["next_close"] - calendar.days[0].close
    # Closed on a trading day: before its open, which is then under ten hours off, or after it.
    if calendar.days[0].date == day and session["next_open"] - observation["sim_time"] > 36_000:
        calendar = _from_day(day + timedelta(days=1))
    return calendar, session["next_open"]


@lru_cache(8)
def _from_day(day: date) -> Calendar:
    return Calendar(day, 1)


def _moment(observation: Json, sim_time: int) -> datetime:
    calendar, shift = _calendar_at(observation)
    return calendar.local(sim_time - shift)


def _clock(moment: datetime) -> str:
    return f"{moment:%H:%M:%S}".removesuffix(":00")


def _dated(moment: datetime) -> str:
    return f"{_WEEKDAYS[moment.weekday()]} {moment.date()} {_clock(moment)}"
