"""A portfolio: accounts, a history of activities, and the lots that follow from them."""

import os
import warnings
from collections.abc import Iterable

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
    def from_file(cls, path: str | os.PathLike[str]) -> "Portfolio":
        """Read a Ghostfolio JSON export or an activities CSV. Warns of all that it leaves out."""
        portfolio = read_portfolio(path)
        for note in portfolio.left_out:
            warnings.warn(f"{os.fspath(path)}: left out {note}", stacklevel=2)
        return portfolio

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


def read_portfolio(path: str | os.PathLike[str]) -> Portfolio:
    """`Portfolio.from_file`, for a caller that reports `left_out` itself."""
    # The table reader is slow to import, and most runs read no file.
    from roughtape._worlds.assistant.portfolio.files import read_records

    activities, accounts, left_out = read_records(path)
    return Portfolio(activities, accounts=accounts, left_out=left_out)
