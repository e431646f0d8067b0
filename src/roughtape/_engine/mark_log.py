"""The marks that a run of many days keeps, since one for each second would be too many."""

from typing import final

from mypy_extensions import i64

from roughtape._engine.listing import Listing


@final
class MarkLog:
    def __init__(self, listings: list[Listing]) -> None:
        self._listings = listings
        self._times: list[int] = []
        self._marks: list[list[int]] = [[] for _ in listings]
        self._provisional = False

    def add(self, now: i64, provisional: bool) -> None:
        """A provisional sample gives way to the next provisional one, if that follows directly."""
        times = self._times
        again = len(times) > 0 and times[-1] == now
        if again or (provisional and self._provisional):
            provisional = provisional and self._provisional
            times.pop()
            for marks in self._marks:
                marks.pop()
        self._provisional = provisional
        times.append(now)
        for index, listing in enumerate(self._listings):
            self._marks[index].append(listing.book.mark)

    def take(self) -> tuple[list[int], list[list[int]]]:
        """The times since this was last called, and each listing's marks at them."""
        taken = self._times, self._marks
        self._times = []
        self._marks = [[] for _ in self._listings]
        self._provisional = False
        return taken
