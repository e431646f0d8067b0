"""Time as the checks count it: seconds of open market, so that a night takes none."""

from roughtape._core.text import counted
from roughtape._worlds.trading.calendar import SESSION_TICKS, Calendar

_MINUTE, _HOUR = 60, 3600


class Clock:
    """Without a calendar the market never closes, and `sim_time` is all there is."""

    def __init__(self, calendar: Calendar | None) -> None:
        self._calendar = calendar

    def ticks(self, sim_time: int) -> int:
        """The seconds of trading up to this time."""
        return self._calendar.trading_ticks(sim_time) if self._calendar else sim_time

    def between(self, start: int, end: int) -> int:
        return self.ticks(end) - self.ticks(start)

    def after(self, sim_time: int, ticks: int) -> int:
        """The time so many seconds of trading later or, if they are negative, earlier."""
        if not self._calendar or not ticks:
            return sim_time + ticks
        return self._calendar.time_of(self.ticks(sim_time) + ticks)

    def when(self, sim_time: int) -> str:
        """Such as "t=90", or in New York's time "Mon 8 Sep 09:31:30"."""
        if not self._calendar:
            return f"t={sim_time}"
        moment = self._calendar.local(sim_time)
        seconds = f":{moment:%S}" if moment.second else ""
        return f"{_WEEKDAYS[moment.weekday()]} {self.date(sim_time)} {moment:%H:%M}{seconds}"

    def date(self, sim_time: int) -> str:
        """Such as "8 Sep", whatever the machine's locale."""
        assert self._calendar
        moment = self._calendar.local(sim_time)
        return f"{moment.day} {_MONTHS[moment.month - 1]}"

    def labels(self, end_time: int) -> list[tuple[float, str]]:
        """For a chart's axis of trading seconds: a few opens or, within one day, clock times."""
        if not self._calendar:
            return []
        opens = [day.open for day in self._calendar.days if day.open <= end_time]
        if len(opens) > 1:
            step = next(n for n in (1, 2, 5, 10, 20, 60) if len(opens) <= 6 * n)
            return [(self.ticks(time), self.date(time)) for time in opens[::step]]
        step = next((n for n in (60, 300, 900, 1800) if end_time <= 6 * n), _HOUR)
        # The market opens on the half hour.
        times = range(1800 % step, end_time + 1, step)
        return [(time, f"{self._calendar.local(time):%H:%M}") for time in times]


_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def duration(ticks: int) -> str:
    """Seconds of trading, in the largest unit of which there are at least two."""
    for size, unit in ((SESSION_TICKS, "trading day"), (_HOUR, "hour"), (_MINUTE, "minute")):
        if ticks >= 2 * size:
            return counted(round(ticks / size), unit)
    return counted(ticks, "second")
