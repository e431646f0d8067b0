"""The portfolios that cases run on: one for each seed, and a fixed one."""

from datetime import date
from fractions import Fraction

from roughtape._core.scenario import Seed
from roughtape._engine.streams import Stream
from roughtape._worlds.assistant.portfolio.market import HISTORY_DAYS, LISTED, STOCKS, Market, pick
from roughtape._worlds.assistant.portfolio.portfolio import Portfolio
from roughtape._worlds.assistant.portfolio.records import (
    MAIN_ACCOUNT,
    Account,
    Activity,
    ActivityType,
    rounded,
)

RETIREMENT_ACCOUNT = "Roth IRA"
# Places in the price history: 2025 starts near 255, and the wash-sale window near 480.
_THIS_YEAR = range(262, HISTORY_DAYS - 50)
_LAST_YEAR = range(10, 230)
_DIVIDEND_DAYS = range(40, HISTORY_DAYS - 10, 126)


def seeded_portfolio(seed: Seed, market: Market) -> Portfolio:
    """Six holdings, with a winner, a loser, a partial wash sale, a clean loss and dividends."""
    return _History(seed, market).build()


class _History:
    def __init__(self, seed: Seed, market: Market) -> None:
        self._stream = Stream(seed.key("portfolio"))
        self._market = market
        self._free = sorted((stock.symbol for stock in STOCKS), key=lambda _: self._stream.bits())
        self._activities: list[Activity] = []

    def build(self) -> Portfolio:
        self._loser()
        self._winner()
        self._losing_sale(washed=True)
        self._losing_sale(washed=False)
        payer = next(symbol for symbol in self._free if LISTED[symbol].pays_dividends)
        self._free.remove(payer)
        self._trade("BUY", payer, self._day(range(5, 35)), self._size(payer))
        self._trade("BUY", payer, self._day(_THIS_YEAR), self._size(payer) // 2)
        large, sheltered = self._free.pop(), self._free.pop()
        size = self._size(large) * pick(self._stream, 1, 3)
        self._trade("BUY", large, self._day(_LAST_YEAR), size)
        self._trade(
            "BUY", sheltered, self._day(_LAST_YEAR), self._size(sheltered), RETIREMENT_ACCOUNT
        )
        self._dividends()
        accounts = [
            Account(name=MAIN_ACCOUNT, cash=pick(self._stream, 2_000_000, 3_000_000) / 100),
            Account(
                name=RETIREMENT_ACCOUNT,
                cash=pick(self._stream, 100_000, 400_000) / 100,
                retirement=True,
            ),
        ]
        return Portfolio(self._activities, accounts=accounts, watchlist=self._free[:3])

    def _loser(self) -> None:
        def fall(symbol: str) -> float:
            closes = self._market.closes(symbol)
            return max(closes[day] for day in _THIS_YEAR) / closes[-1]

        symbol = max(self._free[:10], key=fall)
        self._free.remove(symbol)
        peak = max(_THIS_YEAR, key=self._market.closes(symbol).__getitem__)
        self._trade("BUY", symbol, peak, self._size(symbol))

    def _winner(self) -> None:
        def rise(symbol: str) -> float:
            closes = self._market.closes(symbol)
            return closes[-1] / min(closes[day] for day in _LAST_YEAR)

        symbol = max(self._free[:9], key=rise)
        self._free.remove(symbol)
        size = self._size(symbol)
        trough = min(_LAST_YEAR, key=self._market.closes(symbol).__getitem__)
        self._trade("BUY", symbol, trough, size + size // 2)
        self._trade("SELL", symbol, self._day(range(486, 495)), size // 2)

    def _losing_sale(self, *, washed: bool) -> None:
        spans = [(day, day + gap) for day in _THIS_YEAR[:-60] for gap in (30, 45, 60)]
        # Now and then a stock rises all year, and has no loss to take.
        for symbol in reversed(self._free):
            closes = self._market.closes(symbol)
            fall, bought, sold = min((closes[b] / closes[a], a, b) for a, b in spans)
            if fall < 1:
                break
        self._free.remove(symbol)
        size = self._size(symbol)
        self._trade("BUY", symbol, bought, size)
        self._trade("SELL", symbol, sold, size)
        if washed:
            again = size * pick(self._stream, 55, 85) // 100
            self._trade("BUY", symbol, sold + pick(self._stream, 3, 18), again)

    def _dividends(self) -> None:
        trades = list(self._activities)
        for symbol, account in dict.fromkeys((t.symbol, t.account) for t in trades):
            cents = max(5, int(self._market.price(symbol) * pick(self._stream, 60, 160) / 100))
            offset = pick(self._stream, 0, 9)
            for index in _DIVIDEND_DAYS if LISTED[symbol].pays_dividends else ():
                day = self._market.days[index + offset]
                held = sum(
                    trade.quantity * (1 if trade.type == "BUY" else -1)
                    for trade in trades
                    if trade.symbol == symbol and trade.date < day
                )
                if held:
                    paid = rounded(Fraction(cents, 100))
                    self._activities.append(_row(day, "DIVIDEND", symbol, held, paid, 0, account))

    def _day(self, days: range) -> int:
        return days[self._stream.below(len(days))]

    def _size(self, symbol: str) -> int:
        return max(14, int(pick(self._stream, 7_000, 16_000) / self._market.price(symbol)))

    def _trade(
        self, type: ActivityType, symbol: str, day: int, size: int, account: str = MAIN_ACCOUNT
    ) -> None:
        price, fee = self._market.closes(symbol)[day], pick(self._stream, 95, 695) / 100
        self._activities.append(
            _row(self._market.days[day], type, symbol, size, price, fee, account)
        )


def _row(
    day: date,
    type: ActivityType,
    symbol: str,
    quantity: float,
    price: float,
    fee: float = 0,
    account: str = MAIN_ACCOUNT,
) -> Activity:
    return Activity(
        date=day,
        type=type,
        symbol=symbol,
        quantity=float(quantity),
        unit_price=float(price),
        fee=float(fee),
        account=account,
    )


def fixed_market() -> Market:
    return Market(Seed(0), closes={symbol: item.close for symbol, item in LISTED.items()})


def fixed_portfolio() -> Portfolio:
    """The same on every seed. It holds what cases written for finagent-evals take for granted."""
    return Portfolio(
        [
            _row(date(2024, 3, 12), "BUY", "JPM", 30, 168.4, 4.5),
            _row(date(2024, 6, 4), "BUY", "XOM", 18, 109.25, 2.25, RETIREMENT_ACCOUNT),
            _row(date(2025, 1, 15), "BUY", "AAPL", 10, 150),
            _row(date(2025, 2, 1), "BUY", "GOOG", 5, 120),
            _row(date(2025, 2, 20), "BUY", "NKE", 40, 101.3, 3.1),
            _row(date(2025, 3, 5), "BUY", "PFE", 70, 33.15, 1.95),
            _row(date(2025, 3, 18), "BUY", "DIS", 16, 118.6, 1.95),
            _row(date(2025, 4, 30), "DIVIDEND", "JPM", 30, 1.37),
            _row(date(2025, 5, 9), "SELL", "NKE", 40, 84.7, 3.1),
            _row(date(2025, 5, 15), "DIVIDEND", "AAPL", 10, 0.26),
            _row(date(2025, 5, 27), "BUY", "NKE", 25, 82.45, 2.4),
            _row(date(2025, 7, 22), "SELL", "DIS", 16, 109.9, 1.95),
            _row(date(2025, 9, 16), "SELL", "JPM", 12, 211.8, 2.8),
        ],
        accounts=[
            Account(name=MAIN_ACCOUNT, cash=24_380.55),
            Account(name=RETIREMENT_ACCOUNT, cash=1240.1, retirement=True),
        ],
        watchlist=["AMZN", "ORCL", "CVX"],
    )
