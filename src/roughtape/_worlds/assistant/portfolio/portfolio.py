"""A portfolio: accounts, a history of activities, and the lots that follow from them."""

import os
import warnings
from collections.abc import Callable, Iterable
from datetime import date
from functools import partial

from msgspec.structs import replace

from roughtape._core.errors import DataError
from roughtape._worlds.assistant.portfolio.lots import (
    Lot,
    Matched,
    Oversold,
    Sale,
    WashSale,
    match_lots,
)
from roughtape._worlds.assistant.portfolio.records import (
    ACTIVITY_TYPES,
    MAIN_ACCOUNT,
    Account,
    Activity,
    exact,
    rounded,
)


class Portfolio:
    """Immutable, and in US dollars. `left_out` names what a file held that is in no total."""

    def __init__(
        self,
        activities: Iterable[Activity],
        *,
        accounts: Iterable[Account] = (),
        watchlist: Iterable[str] = (),
        left_out: Iterable[str] = (),
    ) -> None:
        self.activities = tuple(
            sorted(activities, key=lambda item: (item.date, ACTIVITY_TYPES.index(item.type)))
        )
        named = {account.name: account for account in accounts}
        for name in [activity.account for activity in self.activities]:
            named.setdefault(name, Account(name=name))
        self.accounts = tuple(named.values()) or (Account(name=MAIN_ACCOUNT),)
        self.watchlist = tuple(dict.fromkeys(watchlist))
        self.left_out = tuple(left_out)
        trades: dict[str, list[Activity]] = {}
        for activity in self.activities:
            if activity.type in ("BUY", "SELL"):
                trades.setdefault(activity.symbol, []).append(activity)
        retirement = [account.name for account in self.accounts if account.retirement]
        try:
            self._matched: list[Matched] = [
                match_lots(trades[symbol], retirement) for symbol in sorted(trades)
            ]
        except Oversold as cause:
            raise DataError(f"{cause}.") from None

    @classmethod
    def from_file(
        cls,
        path: str | os.PathLike[str],
        *,
        day_first: bool | None = None,
        splits: Iterable[tuple[str, date | str, float | str]] = (),
    ) -> "Portfolio":
        """Read a Ghostfolio export or a broker's activities. Warns of what is left out or in doubt.

        `day_first` says whether 6/7/2024 is in July. Each of `splits` is a symbol, the first day of
        its new shares, and how many there are for each old one: `("NVDA", "2024-06-10", 10)`.
        """
        return read_portfolio(path, partial(warnings.warn, stacklevel=3), day_first, splits)

    def lots(self) -> list[Lot]:
        """The shares still held, by symbol and then oldest first."""
        return [lot for matched in self._matched for lot in matched.lots]

    def sales(self) -> list[Sale]:
        """Every sale, split by the lots that it drew on, oldest first."""
        sales = (sale for matched in self._matched for sale in matched.sales)
        return sorted(sales, key=lambda sale: sale.sold)

    def wash_sales(self) -> list[WashSale]:
        """The sales with a disallowed loss, oldest first."""
        found = (sale for matched in self._matched for sale in matched.wash_sales)
        return sorted(found, key=lambda sale: sale.sold)

    def _with_activity(self, activity: Activity) -> "Portfolio":
        accounts = [
            replace(account, cash=rounded(exact(account.cash) + activity.cash_flow))
            if account.name == activity.account
            else account
            for account in self.accounts
        ]
        return Portfolio(
            (*self.activities, activity),
            accounts=accounts,
            watchlist=self.watchlist,
            left_out=self.left_out,
        )

    def _watching(self, symbol: str) -> "Portfolio":
        return Portfolio(
            self.activities,
            accounts=self.accounts,
            watchlist=(*self.watchlist, symbol),
            left_out=self.left_out,
        )


def read_portfolio(
    path: str | os.PathLike[str],
    notice: Callable[[str], object] = lambda text: None,
    day_first: bool | None = None,
    splits: Iterable[tuple[str, date | str, float | str]] = (),
) -> Portfolio:
    """`Portfolio.from_file`, for a caller that reports each warning itself, with `notice`."""
    # The table reader is slow to import, and most runs read no file.
    from roughtape._worlds.assistant.portfolio.files.records import read_records

    activities, accounts, left_out, doubts = read_records(path, day_first, splits)
    for text in (*(f"left out {note}" for note in left_out), *doubts):
        notice(f"{os.fspath(path)}: {text}")
    return Portfolio(activities, accounts=accounts, left_out=left_out)
