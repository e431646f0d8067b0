"""The one place where cash and shares move. Both are conserved, fees included."""

from typing import Final, final

from mypy_extensions import i64

MICROS_PER_SHARE: Final = 1_000_000


@final
class Account:
    def __init__(self) -> None:
        self.cash: int = 0


@final
class Holding:
    """An account's position in one instrument."""

    def __init__(self, account: Account, instrument: str) -> None:
        self.account = account
        self.instrument = instrument
        self.shares: i64 = 0
        # Millionths of a share beyond `shares`. Only an agent's broker deals in them.
        self.micros: i64 = 0

    def total_micros(self) -> int:
        return int(self.shares) * MICROS_PER_SHARE + int(self.micros)

    def value(self, price: i64) -> int:
        """Cents, rounded down."""
        whole = int(self.shares) * int(price)
        return whole if self.micros == 0 else whole + int(self.micros * price // MICROS_PER_SHARE)

    def carry(self) -> None:
        """Leave less than a share in `micros`, on the same side as `shares`."""
        total = self.total_micros()
        whole = abs(total) // MICROS_PER_SHARE
        self.shares = whole if total > 0 else -whole
        self.micros = total - int(self.shares) * MICROS_PER_SHARE


@final
class Ledger:
    """Everything starts at zero and only moves, so all cash, and each instrument, sums to zero.

    `outside` is the rest of the world: it funds accounts and is the other side of settlements.
    """

    def __init__(self) -> None:
        self.outside = Account()
        self.fees = Account()
        self._accounts: list[Account] = [self.outside, self.fees]
        self._holdings: list[Holding] = []

    def open_account(self, cash: int = 0) -> Account:
        account = Account()
        self._accounts.append(account)
        self.pay(self.outside, account, cash)
        return account

    def open_holding(self, account: Account, instrument: str, shares: i64 = 0) -> Holding:
        holding = Holding(account, instrument)
        self._holdings.append(holding)
        if shares != 0:
            self.trade(holding, self.open_holding(self.outside, instrument), 0, shares)
        return holding

    def pay(self, payer: Account, payee: Account, amount: int) -> None:
        payer.cash -= amount
        payee.cash += amount

    def trade(self, buyer: Holding, seller: Holding, price: i64, qty: i64) -> None:
        buyer.shares += qty
        seller.shares -= qty
        self.pay(buyer.account, seller.account, price * qty)

    def trade_fraction(self, buyer: Holding, seller: Holding, micros: i64, cents: int) -> None:
        buyer.micros += micros
        seller.micros -= micros
        self.pay(buyer.account, seller.account, cents)

    def audit(self) -> None:
        """Stop the run if anything was created or destroyed."""
        if sum(account.cash for account in self._accounts) != 0:
            raise AssertionError("cash is not conserved")
        totals: dict[str, int] = {}
        for holding in self._holdings:
            totals[holding.instrument] = totals.get(holding.instrument, 0) + holding.total_micros()
        if any(totals.values()):
            raise AssertionError("shares are not conserved")
