"""Which column of a user's table is the strategy's. Where two could be, the user must say."""

import re

import numpy as np

from roughtape._core.errors import DataError, suggest
from roughtape._core.text import listed
from roughtape._stats.series import Floats, is_running_total
from roughtape._tables.cells import is_missing, is_number, name_key
from roughtape._tables.layout import quoted
from roughtape._tables.table import Column, Table

# Best first. Returns come before equity, which deposits and withdrawals also move.
RETURNS = ("return", "returns", "ret", "r", "daily return", "daily returns", "net return")
EQUITY = (
    *("equity", "total equity", "nav", "portfolio value", "account value", "net liquidation"),
    *("total value", "balance", "value", "adj close", "adjusted close", "close", "close/last"),
    "price",
)
SAYS_RETURNS = re.compile(r"return|\bret\b|\brets\b|\bchange\b|\bchg\b|^r$|%|\bpct\b|percent")
SAYS_EQUITY = re.compile(r"equity|\bnav\b|balance|portfolio value|account value|close|price|wealth")
SAYS_MONEY = re.compile(r"\bpnl\b|\bp l\b|\bpl\b|profit")
SAYS_SUMMED = re.compile(r"\bcum|\bytd\b")
SAYS_PRICE = re.compile(r"close|price")
_SAYS_OTHER = re.compile(r"bench|drawdown|volume|\bdd\b")
_SAYS_OWN = re.compile(r"strat|portfolio|\b(?:algo|model|agent|bot|fund|account|my|mine)\b")
_SAYS_ACCOUNT = re.compile(
    r"equity|\bnav\b|balance|wealth|worth|total|value|capital|liquidation|\bnet\b"
)
_SAYS_MARKET = re.compile(
    r"\b(?:market(?! (?:neutral|mak|tim|value))|mkt|index|spy|qqq|s p|sp ?500|spx|baseline"
    r"|underlying|buy (?:and |n )?hold|b h|bh|bnh|hodl|rf|risk free)\b"
)
# Names made of these words alone: what a price file has beside its closes, and statistics.
_SAYS_ASIDE = re.compile(
    r"(?:(?:open|high|low|close|last|price|adj|adjusted|vwap|vol|change|chg|%|dividends?|stock"
    r"|splits?|capital gains|trades|count|openint|turnover) ?)+"
    r"|(?:rolling )?(?:sharpe|vol|volatility|beta|[se]?ma) ?\d*"
    r"|(?:equity )?(?:peak|max|high water mark|hwm)(?: equity| value| nav)?"
)
_MAX_NAMED = 14
# Finding a sum among more columns than this takes too long.
_MAX_PARTS = 40


def words(column: Column) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]{2})", " ", column.name)
    return " ".join(re.findall(r"[^\W_]+|%", spaced.casefold()))


def title(table: Table, column: Column) -> str:
    name = f"{column.name} {column.label}".strip()
    return quoted(name) if name else str(table.columns.index(column) + 1)


def titles(table: Table, columns: list[Column]) -> str:
    more = [f"{len(columns) - _MAX_NAMED} more"] if len(columns) > _MAX_NAMED else []
    return listed([title(table, one) for one in columns[:_MAX_NAMED]] + more)


def holds_numbers(column: Column) -> bool:
    cells = [cell for cell in column.texts()[:1000] if not is_missing(cell)]
    return 2 * sum(map(is_number, cells)) > len(cells) or (not cells and bool(column.name))


def named(table: Table, wanted: str, option: str) -> Column:
    found = [
        one
        for one in table.columns
        if name_key(wanted)
        in map(name_key, filter(None, (one.name + one.label, one.name, one.label)))
    ]
    if len(found) == 1:
        return found[0]
    if wanted.isdecimal() and len(wanted) < 9 and 1 <= int(wanted) <= len(table.columns):
        return table.columns[int(wanted) - 1]
    names = [f"{one.name} {one.label}".strip() for one in table.columns if one.name]
    raise DataError(
        f"{table.source}: no single column is named {quoted(wanted)}.{suggest(wanted, names)} "
        f"{option} also takes a number, from 1 to {len(table.columns)}."
    )


def likeliest(table: Table, numbers: list[Column]) -> Column:
    """By the names alone."""
    if not numbers:
        raise DataError(f"{table.source}: no column holds numbers. Give returns or equity.")
    own = [one for one in numbers if not _SAYS_OTHER.search(words(one))]
    returns = [one for one in own if SAYS_RETURNS.search(words(one))]
    returns = [one for one in returns if not SAYS_SUMMED.search(words(one))]
    returns = [one for one in returns if not _is_aside(words(one))] or returns
    by_name = [[one for one in own if name_key(one.name) == name_key(name)] for name in EQUITY]
    plain = [one for one in returns if name_key(one.name) in map(name_key, RETURNS)]
    equity = [one for one in own if SAYS_EQUITY.search(words(one))]
    likely = next(filter(None, [plain, returns, *by_name, equity, own]), numbers)
    # Beside "Strategy", the column "SPY Return" is more likely a benchmark than the series.
    if not plain and not any(_SAYS_OWN.search(words(one)) for one in likely):
        likely = [one for one in own if _SAYS_OWN.search(words(one))] + likely
    if len(likely) > 1:
        raise _which(table, likely, "")
    return likely[0]


class Numbers:
    """A table's columns of numbers, oldest row first. What cannot be read is NaN."""

    def __init__(self, table: Table, columns: list[Column], rows: list[int]) -> None:
        self.table = table
        self.columns = columns
        self._rows = rows
        self._read: dict[int, Floats] = {}

    def values(self, column: Column) -> Floats:
        if id(column) not in self._read:
            try:
                cells = column.floats(percent=True, allow_missing=True)
            except DataError:  # It is reported if this column is the one that is scored.
                cells = [None] * len(self.table)
            self._read[id(column)] = np.array(cells, dtype=float)[self._rows]
        return self._read[id(column)]

    def beside(self, column: Column) -> list[Column]:
        return [one for one in self.columns if one is not column]

    def levels_behind(self, returns: Column) -> list[Column]:
        """The columns whose changes these returns are."""
        own = self.values(returns)
        return [one for one in self.beside(returns) if _follows(own, self.values(one))]

    def equity_summed_by(self, column: Column) -> Column | None:
        """The equity of which this is the gain so far, as Alpaca's `profit_loss_pct` can be."""
        own = self.values(column)
        if not (SAYS_RETURNS.search(words(column)) and is_running_total([own[np.isfinite(own)]])):
            return None
        named = (one for one in self.beside(column) if SAYS_EQUITY.search(words(one)))
        return next((one for one in named if _is_rescaled(own, self.values(one))), None)

    def is_part(self, part: Column, whole: Column) -> bool:
        """Whether `part` and one more column add up to `whole`, as cash and holdings do."""
        rest, size = self.values(whole) - self.values(part), abs(self.values(whole))
        for other in self.columns[:_MAX_PARTS]:
            error = abs(rest - self.values(other))
            known = np.isfinite(error)
            fits = known.sum() > 2 and (error[known] <= 1e-3 * size[known]).all()
            if fits and other is not part and other is not whole:
                return True
        return False

    def refuse_rivals(self, chosen: Column) -> None:
        """A name does not prove a column to be the strategy's: the others must not gainsay it."""
        same = [chosen, *(one for one in self.beside(chosen) if self._agree(chosen, one))]
        names = [words(one) for one in same]
        priced = any(map(SAYS_PRICE.search, names)) or _SAYS_MARKET.search(names[0])
        # A price, or its returns, with no account that moves with it.
        market = priced and not any(is_own(name) for name in names)
        rivals = []
        for other in self.beside(chosen):
            name = words(other)
            if any(other is one for one in same) or _is_aside(name):
                continue
            if any(self.is_part(other, one) for one in same):
                continue
            if market or self._could_be_series(other, chosen, names):
                rivals.append(other)
        if rivals:
            why = "The first looks like the market's. " if market else "They do not agree. "
            raise _which(self.table, [chosen, *rivals], why)

    def _could_be_series(self, other: Column, chosen: Column, names: list[str]) -> bool:
        name, values = words(other), self.values(other)
        values = values[np.isfinite(values)]
        if "gross" in names[0] and re.search(r"cost|fee|commission|slippage", name):
            return bool(values.any())
        if len(values) < 3 or values.min() == values.max():
            return False
        if "cash" in name and names[0] == "equity":  # Equity may then mean the stocks alone.
            return bool(np.median(values) > np.nanmedian(self.values(chosen)))
        if any(map(is_own, names)):
            # MetaTrader's balance leaves out open trades. The rest are parts of an account.
            if name == "balance" or re.search(r"cash|position|holding|fee|cost|invest", name):
                return bool(re.search(r"after|\bnet\b", name) and is_own(name))
            return bool(SAYS_RETURNS.search(name) or (is_own(name) and not SAYS_MONEY.search(name)))
        # Beside a bare "return", anything that moves like returns, profits or a curve could be it.
        if SAYS_RETURNS.search(name) or is_own(name) or re.search(r"signal|position\b", name):
            return True
        signed = values.min() < 0 < values.max() and len(np.unique(values)) > 3
        return bool(signed or SAYS_MONEY.search(name) or is_running_total([values]))

    def _agree(self, one: Column, other: Column) -> bool:
        """Whether they are one series, as returns, equity, profits or a running total."""
        a, b = self.values(one), self.values(other)
        with np.errstate(all="ignore"):
            for returns, levels in ((a, b), (b, a)):
                totals = (levels, 1 + levels, 100 + levels, np.exp(levels))
                if any(_follows(returns, total) for total in totals):
                    return True
                if _is_near(returns[1:], np.diff(levels)):
                    return True
            if any(_is_near(*pair) for pair in ((a, b), (np.log1p(a), b), (a, np.log1p(b)))):
                return True
            return _is_rescaled(a, b)


def is_own(name: str) -> bool:
    own = _SAYS_OWN.search(name) or (_SAYS_ACCOUNT.search(name) and not _SAYS_MARKET.search(name))
    return bool(own) and not re.search(r"total return|capital gain", name)


def _is_aside(name: str) -> bool:
    market = _SAYS_MARKET.search(name) and not is_own(name)
    return bool(market or _SAYS_OTHER.search(name) or _SAYS_ASIDE.fullmatch(name[:60]))


def _follows(returns: Floats, levels: Floats) -> bool:
    with np.errstate(all="ignore"):
        growth = levels[1:] / levels[:-1]
        forms = (growth - 1, np.log(growth))
        return any(_is_near(returns[1:], unit * form) for form in forms for unit in (1, 100, 1e4))


def _is_rescaled(a: Floats, b: Floats) -> bool:
    """Returns in two units; or equity, its growth and its profit so far."""
    known = np.isfinite(a - b)
    a, b = a[known], b[known]
    if len(a) < 3 or not b.std():
        return False
    scaled = b * a.std() / b.std()
    if is_running_total([a]):
        return _is_near(np.diff(a), np.diff(scaled))
    return _is_near(a, scaled)


def _is_near(a: Floats, b: Floats) -> bool:
    """Equal but for rounding. A steady gap, as fees make, would change the Sharpe ratio."""
    known = np.isfinite(a - b)
    if known.sum() < 3:
        return False
    gap, spread = (a - b)[known], a[known].std()
    noise = 3 * gap.std() / np.sqrt(len(gap))
    return bool(gap.std() <= 0.1 * spread and abs(gap.mean()) <= max(noise, 0.002 * spread))


def _which(table: Table, columns: list[Column], why: str) -> DataError:
    return DataError(
        f"{table.source}: {len(columns)} columns could be the series: {titles(table, columns)}. "
        f"{why}Say which with --column."
    )
