"""Noting that a bot's own request left it without the newest bars, for `stale_data`.

A note is withdrawn if the bot goes on to fetch what it lacked.
"""

from dataclasses import dataclass, field

from roughtape._core.jsonio import Json
from roughtape._drivers.alpaca.broker.asking import Ask
from roughtape._drivers.alpaca.broker.bars import DAY, Bars, Timeframe
from roughtape._drivers.alpaca.broker.desk import Desk
from roughtape._worlds.trading.calendar import DAY_TICKS
from roughtape._worlds.trading.checks.shown import CUT_OFF, READ_ON

# An answer that lacks so many of the newest bars is still recent.
_RECENT_BARS = 2
# So is one that ends so long ago: Alpaca's free plan keeps back the last 15 minutes.
_RECENT_TICKS = 3600
# No more than these look up a past price, and are no series.
_FEW_BARS = 5
# An `end` follows the clock once it has moved in three spells of ten minutes.
_MOVES, _SPELL_TICKS = 3, 600
# No time zone is farther behind UTC.
_ZONE_TICKS = 12 * 3600


@dataclass
class _Ends:
    """What a bot asked for in one day, of one symbol's daily bars or of its shorter ones."""

    day: int
    # The ends of the last day on which it asked.
    earlier: set[int]
    ends: set[int] = field(default_factory=set)
    # The spells in which it gave a new end, and that was already old.
    moves: set[int] = field(default_factory=set)
    has_recent: bool = False
    note: Json | None = None


class OldBars:
    def __init__(self, desk: Desk, bars: Bars) -> None:
        self._desk, self._bars = desk, bars
        # For each symbol: the starts from which a request would go on, and the note to withdraw.
        self._cut: dict[str, tuple[range, Json]] = {}
        self._ends: dict[tuple[str, bool], _Ends] = {}

    def judge_limit(
        self,
        ask: Ask,
        symbol: str,
        frame: Timeframe,
        span: tuple[int, int],
        starts: list[int],
        limit: int,
    ) -> None:
        """Whether bars that were wanted up to now stop long before, or go on from such a page.

        One bar, or the first from an open, are asked for on purpose.
        """
        desk, (start, end) = self._desk, span
        if symbol in self._cut and start in self._cut[symbol][0]:
            self._note(READ_ON, self._cut.pop(symbol)[1])
        if len(starts) <= limit or end < desk.now - DAY_TICKS or ask.text("limit", "") == "1":
            return
        rest, is_from_open = starts[limit], start == desk.calendar.day_at(start).open
        if "page_token" not in ask and is_from_open:
            return
        spare = _RECENT_BARS
        if frame == DAY:  # Only today's, which is still forming, can be done without.
            end, spare = min(end, desk.now - DAY_TICKS), 0
        if self._bars.has_more(symbol, frame, rest, end, spare):
            last = starts[limit - 1] if limit else start
            note = {"asset": symbol, "before": desk.times.whole(rest)}
            self._cut[symbol] = range(last, rest + 1), note
            self._note(CUT_OFF, note)

    def judge_end(self, symbol: str, frame: Timeframe, end: int, count: int) -> None:
        """Whether `end` trails the clock all day, or has stood still since an earlier day.

        The opening range and the last session have an end that is old on purpose, and do neither.
        """
        desk, is_daily = self._desk, frame == DAY
        if frame.week or frame.months:
            return
        asked = self._today(symbol, is_daily)
        is_new = end not in asked.ends
        asked.ends.add(end)
        if asked.has_recent:
            return
        if end >= desk.now - _RECENT_TICKS or (is_daily and not self._lacks_day(symbol, DAY, end)):
            self.caught_up(symbol, is_daily=is_daily)
        elif asked.note or not is_new:
            return
        elif count and end in asked.earlier and self._lacks_day(symbol, frame, end):
            # A date may be last week's or last month's, on purpose. A moment is when it started.
            self._note_end(symbol, asked, end, is_clear=desk.calendar.is_open(end))
        elif not is_daily and self._trails(symbol, frame, end):
            asked.moves.add(desk.now // _SPELL_TICKS)
            if len(asked.moves) >= _MOVES and count > _FEW_BARS:
                self._note_end(symbol, asked, end, is_clear=desk.now - end <= _ZONE_TICKS)

    def caught_up(self, symbol: str, *, is_daily: bool = False) -> None:
        """It has recent bars, so the older ones that it asks for today are only history."""
        asked = self._today(symbol, is_daily)
        if asked.note:
            self._note(READ_ON, asked.note)
        asked.has_recent, asked.note = True, None

    def _today(self, symbol: str, is_daily: bool) -> _Ends:
        day = self._desk.calendar.day_at(self._desk.now).open
        last = self._ends.get((symbol, is_daily))
        if last is None or last.day != day:
            last = self._ends[symbol, is_daily] = _Ends(day, last.ends if last else set())
        return last

    def _lacks_day(self, symbol: str, frame: Timeframe, end: int) -> bool:
        """Whether it leaves out bars from before today."""
        desk = self._desk
        today = desk.times.midnight(desk.calendar.day_at(desk.now).date)
        spare = 0 if frame == DAY else _RECENT_BARS
        return self._bars.has_more(symbol, frame, end + 1, today - 1, spare)

    def _trails(self, symbol: str, frame: Timeframe, end: int) -> bool:
        now, traded = self._desk.now, self._desk.calendar.trading_ticks
        is_old = traded(now) - traded(end) > _RECENT_TICKS
        return is_old and self._bars.has_more(symbol, frame, end + 1, now, _RECENT_BARS)

    def _note_end(self, symbol: str, asked: _Ends, end: int, *, is_clear: bool) -> None:
        asked.note = {"asset": symbol, "end": end, "day": asked.day, "clear": is_clear}
        self._note(CUT_OFF, asked.note)

    def _note(self, kind: str, data: Json) -> None:
        if not self._desk.session.ended:
            self._desk.session.note(kind, data)
