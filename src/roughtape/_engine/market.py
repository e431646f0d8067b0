"""The clock. Within a tick: hidden values, then background traders, then marks and margin."""

from typing import Final, final

from mypy_extensions import i64

from roughtape._engine.ledger import Account, Holding, Ledger
from roughtape._engine.listing import Listing
from roughtape._engine.mark_log import MarkLog
from roughtape._engine.minutes import MINUTE
from roughtape._engine.streams import Stream
from roughtape._engine.trader import NEVER, Trader
from roughtape._engine.value import Activity

_WHEEL_SLOTS: Final = 256
_SAMPLE_TICKS: Final = 60


@final
class _Slot:
    def __init__(self) -> None:
        self.first: Trader | None = None


@final
class Seat:
    """An agent's account, with a holding in each listing."""

    def __init__(self, account: Account, holdings: list[Holding], listings: list[Listing]) -> None:
        self.account = account
        self.holdings = holdings
        self._listings = listings
        # Above 0, the clock stops on each tick at which `short_of_margin` holds.
        self.maintenance_ppm: int = 0
        # With a calendar, the least equity since the open.
        self.low: int = 0

    def equity(self) -> int:
        total = self.account.cash
        for holding, listing in zip(self.holdings, self._listings):  # noqa: B905
            total += holding.value(listing.book.mark)
        return total

    def gross(self) -> int:
        total = 0
        for holding, listing in zip(self.holdings, self._listings):  # noqa: B905
            total += abs(holding.value(listing.book.mark))
        return total

    def short_of_margin(self) -> bool:
        if self.maintenance_ppm == 0:
            return False
        gross = self.gross()
        return gross > 0 and self.equity() * 1_000_000 < gross * self.maintenance_ppm


@final
class Market:
    def __init__(self, ledger: Ledger, factor_key: bytes, bar_ticks: i64, bars: i64) -> None:
        self.ledger = ledger
        self.listings: list[Listing] = []
        self.seats: list[Seat] = []
        # Those who open each listing with an auction.
        self.dealers: list[Trader] = []
        self.activity: Activity | None = None
        self.time: i64 = 0
        self.is_open = True
        self.bars_closed: i64 = 0
        # With a calendar: the latest open and its close, and the marks to record.
        self.open_time: i64 = 0
        self.close_time: i64 = -1
        self.mark_log: MarkLog | None = None
        self._factor = Stream(factor_key)
        self._bar_ticks = bar_ticks
        self._bars = bars
        self._wheel = [_Slot() for _ in range(_WHEEL_SLOTS)]
        self.seat_orders: i64 = 0

    def add_trader(self, trader: Trader) -> None:
        self._schedule(trader, self.time + trader.first_sleep())

    def add_seat(self, cash: int, positions: list[int]) -> Seat:
        account = self.ledger.open_account(cash)
        holdings = [
            self.ledger.open_holding(account, listing.symbol, positions[index])
            for index, listing in enumerate(self.listings)
        ]
        self.seats.append(Seat(account, holdings, self.listings))
        return self.seats[-1]

    def ids_issued(self) -> i64:
        """Order ids run through everyone's orders, so an id below this one has an owner."""
        issued = self.seat_orders
        for listing in self.listings:
            issued += listing.book.orders
        return issued

    def new_id(self) -> i64:
        self.seat_orders += 1
        return self.ids_issued() - 1

    def advance(self, until: i64) -> None:
        """Run to `until`, or stop sooner at a pause's start or end, or for a seat's sake."""
        assert self.is_open
        while self.time < until:
            if self._tick():
                break

    def log_marks(self) -> None:
        """With a calendar, record the marks of this second, which may not be a whole minute."""
        if self.mark_log is not None and self.is_open:
            self.mark_log.add(self.time, False)

    def close_session(self) -> None:
        """Nothing trades from now until `open_session`. Meanwhile the owner may move `time`."""
        self.log_marks()
        self.is_open = False

    def open_session(self, open_time: i64, close_time: i64) -> None:
        """Start a day, the first included. A night takes one step."""
        if self.close_time >= 0:
            self._sleep_through(self.close_time, open_time)
        if self.activity is not None:
            night = open_time - self.close_time if self.close_time >= 0 else 0
            self.activity.open_session(night, close_time - open_time)
        self.is_open = True
        self.time = open_time
        self.open_time = open_time
        self.close_time = close_time
        for listing in self.listings:
            listing.open_session(open_time)
            self._hold_auction(listing)
        for seat in self.seats:
            seat.low = seat.equity()
        if self.mark_log is None:
            self.mark_log = MarkLog(self.listings)
        self.mark_log.add(open_time, False)

    def _hold_auction(self, listing: Listing) -> None:
        for dealer in self.dealers:
            if dealer.listing is listing:
                dealer.hold_auction()
                listing.marks[-1] = listing.book.mark

    def _sleep_through(self, closed: i64, opens: i64) -> None:
        """A trader who was due in the night wakes as long after the open as after the close."""
        traders: list[Trader] = []
        for slot in self._wheel:
            trader = slot.first
            slot.first = None
            while trader is not None:
                traders.append(trader)
                trader = trader.next_in_slot
        for sleeper in traders:
            due = sleeper.due
            self._schedule(sleeper, due if due > opens else opens + max(1, due - closed))

    def _log_marks(self, log: MarkLog, now: i64) -> None:
        """Each minute, and the second of a seat's worst equity of the day."""
        worst = False
        for seat in self.seats:
            equity = seat.equity()
            if equity < seat.low:
                seat.low = equity
                worst = True
        on_minute = now % _SAMPLE_TICKS == 0
        if worst or on_minute:
            log.add(now, not on_minute)

    def _tick(self) -> bool:
        self.time += 1
        now = self.time
        shared_shock = self._factor.normal()
        level = 1.0 if self.activity is None else self.activity.step()
        for listing in self.listings:
            listing.begin_tick(now, shared_shock, level)
        self._wake_traders(now)
        stop = False
        in_days = self.close_time >= 0
        bar_ends = (now - self.open_time) % (MINUTE if in_days else self._bar_ticks) == 0
        if bar_ends:
            self.bars_closed += 1
        for listing in self.listings:
            changed = listing.end_tick(now)
            if changed and not listing.paused:
                self._hold_auction(listing)
            if changed or len(listing.book.fills) > 0 or listing.alerted():
                stop = True
            if bar_ends and in_days:
                listing.close_minute(now)
            elif bar_ends:
                listing.close_bar(now, self._bars)
        for seat in self.seats:
            if seat.short_of_margin():
                stop = True
        if self.mark_log is not None:
            self._log_marks(self.mark_log, now)
        return stop

    def _wake_traders(self, now: i64) -> None:
        slot = self._wheel[now & (_WHEEL_SLOTS - 1)]
        trader = slot.first
        slot.first = None
        while trader is not None:
            following = trader.next_in_slot
            if trader.due > now:
                self._schedule(trader, trader.due)
            else:
                ticks = trader.wake(now)
                if ticks != NEVER:
                    self._schedule(trader, now + ticks)
            trader = following

    def _schedule(self, trader: Trader, due: i64) -> None:
        slot = self._wheel[due & (_WHEEL_SLOTS - 1)]
        trader.due = due
        trader.next_in_slot = slot.first
        slot.first = trader
