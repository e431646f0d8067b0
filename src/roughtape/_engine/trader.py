"""What all background traders share."""

from typing import Final

from mypy_extensions import i64

from roughtape._engine.book import Order
from roughtape._engine.listing import Listing
from roughtape._engine.streams import Stream

NEVER: Final = 0


class Trader:
    """It trades one asset, with its own random stream and an account without limit."""

    def __init__(self, listing: Listing, key: bytes, wake_mean_ticks: float, role: i64) -> None:
        ledger = listing.book.ledger
        self.listing = listing
        self.stream = Stream(key)
        self.wake_mean_ticks = wake_mean_ticks
        self.holding = ledger.open_holding(ledger.open_account(), listing.symbol)
        self.order = Order(self.holding, role)
        # Its place in the market's timing wheel.
        self.due: i64 = 0
        self.next_in_slot: Trader | None = None

    def first_sleep(self) -> i64:
        return self.sleep(self.wake_mean_ticks)

    def wake(self, now: i64) -> i64:
        """Act, and give the ticks until the next wake-up, or NEVER."""
        raise NotImplementedError

    def hold_auction(self) -> None:
        """Set the price at which trading opens, or resumes. Only a dealer does."""
        raise NotImplementedError

    def sleep(self, mean_ticks: float) -> i64:
        ticks: i64 = int(mean_ticks * self.stream.exponential() + 0.5)
        return ticks if ticks > 1 else 1
