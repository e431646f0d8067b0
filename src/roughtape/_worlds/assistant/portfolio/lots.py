"""Tax lots: first in, first out, with US wash sales and holding periods."""

from bisect import bisect_left
from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from fractions import Fraction

from roughtape._worlds.assistant.portfolio.records import Activity, exact, rounded, shares, total

WASH_WINDOW = timedelta(days=30)


def long_term_from(bought: date) -> date:
    """The first day on which a sale is long-term. The holding period starts the day after."""
    start = bought + timedelta(days=1)
    if (start.month, start.day) == (2, 29):
        return date(start.year + 1, 3, 1)
    return start.replace(year=start.year + 1)


@dataclass(frozen=True, kw_only=True)
class Lot:
    """Shares still held. `basis` is in dollars, with fees and any washed loss."""

    symbol: str
    account: str
    bought: date
    quantity: float
    basis: float
    long_term_from: date


@dataclass(frozen=True, kw_only=True)
class Sale:
    """The part of a sale that came from one lot. `gain` is before any loss is disallowed."""

    symbol: str
    account: str
    bought: date
    sold: date
    quantity: float
    proceeds: float
    basis: float
    gain: float
    disallowed_loss: float
    long_term: bool
    taxable: bool


@dataclass(frozen=True, kw_only=True)
class WashSale:
    """A sale whose loss is disallowed, wholly or in part. Amounts are positive dollars."""

    symbol: str
    sold: date
    # The shares that were replaced, which may be fewer than were sold.
    quantity: float
    loss: float
    disallowed_loss: float
    allowed_loss: float
    replaced_on: tuple[date, ...]


class Oversold(Exception):
    def __init__(self, sale: Activity, held: Fraction) -> None:
        super().__init__(
            f"{sale.quantity:g} {sale.symbol} are sold on {sale.date}, "
            f"when {shares(held):g} are held"
        )


@dataclass
class _Piece:
    """Shares of one purchase that have had the same history."""

    purchase: int
    bought: date
    held_since: date
    account: str
    quantity: Fraction
    unit_basis: Fraction
    # A share absorbs the loss of one sold share at most.
    replaces: bool = False


@dataclass
class Matched:
    lots: list[Lot] = field(default_factory=list)
    sales: list[Sale] = field(default_factory=list)
    wash_sales: list[WashSale] = field(default_factory=list)


def match_lots(trades: Sequence[Activity], retirement: Container[str]) -> Matched:
    """Match one symbol's trades, which are in order of time. Raises Oversold."""
    pieces = [
        _Piece(index, buy.date, buy.date, buy.account, quantity, -buy.cash_flow / quantity)
        for index, buy in enumerate(trades)
        if buy.type == "BUY" and (quantity := exact(buy.quantity))
    ]
    matched = Matched()
    for sale in trades:
        if sale.type == "SELL" and sale.quantity:
            _sell(sale, pieces, retirement, matched)
    matched.lots = [
        Lot(
            symbol=trades[0].symbol,
            account=piece.account,
            bought=piece.bought,
            quantity=shares(piece.quantity),
            basis=rounded(piece.quantity * piece.unit_basis),
            long_term_from=long_term_from(piece.held_since),
        )
        for piece in pieces
    ]
    return matched


def _sell(
    sale: Activity, pieces: list[_Piece], retirement: Container[str], matched: Matched
) -> None:
    unit_proceeds = sale.cash_flow / exact(sale.quantity)
    taxable = sale.account not in retirement
    loss = disallowed = replaced = Fraction()
    days: set[date] = set()
    for sold in _take(sale, pieces):
        unit_loss = sold.unit_basis - unit_proceeds
        washed = Fraction()
        if taxable and unit_loss > 0:
            for piece in _replacements(sold, sale.date, pieces):
                washed += piece.quantity
                days.add(piece.bought)
                if piece.account not in retirement:
                    piece.unit_basis += unit_loss
                    piece.held_since -= sale.date - sold.held_since
            loss += sold.quantity * unit_loss
            disallowed += washed * unit_loss
            replaced += washed
        matched.sales.append(
            Sale(
                symbol=sale.symbol,
                account=sale.account,
                bought=sold.bought,
                sold=sale.date,
                quantity=shares(sold.quantity),
                proceeds=rounded(sold.quantity * unit_proceeds),
                basis=rounded(sold.quantity * sold.unit_basis),
                gain=rounded(-sold.quantity * unit_loss),
                disallowed_loss=rounded(washed * unit_loss),
                long_term=sale.date >= long_term_from(sold.held_since),
                taxable=taxable,
            )
        )
    if replaced:
        matched.wash_sales.append(
            WashSale(
                symbol=sale.symbol,
                sold=sale.date,
                quantity=shares(replaced),
                loss=rounded(loss),
                disallowed_loss=rounded(disallowed),
                allowed_loss=total(rounded(loss), -rounded(disallowed)),
                replaced_on=tuple(sorted(days)),
            )
        )


def _take(sale: Activity, pieces: list[_Piece]) -> list[_Piece]:
    """Remove the oldest shares: the account's own, then others', since exports omit transfers."""
    wanted = exact(sale.quantity)
    taken = []
    for own in (True, False):
        index = 0
        while wanted and index < len(pieces) and pieces[index].bought <= sale.date:
            if (pieces[index].account == sale.account) != own:
                index += 1
                continue
            _split(pieces, index, wanted)
            taken.append(pieces.pop(index))
            wanted -= taken[-1].quantity
    # Exports hold binary floats, so selling all of a fractional holding may overshoot by dust.
    if wanted > exact(sale.quantity) / 10**9:
        raise Oversold(sale, exact(sale.quantity) - wanted)
    if pieces and taken and pieces[0].quantity < exact(sale.quantity) / 10**12:
        pieces.pop(0)
    return taken


def _replacements(sold: _Piece, day: date, pieces: list[_Piece]) -> list[_Piece]:
    """Claim shares bought within the window, earliest first. The sold lot's own do not count."""
    wanted = sold.quantity
    found = []
    index = bisect_left(pieces, day - WASH_WINDOW, key=lambda piece: piece.bought)
    while wanted and index < len(pieces) and pieces[index].bought <= day + WASH_WINDOW:
        piece = pieces[index]
        if not piece.replaces and piece.purchase != sold.purchase:
            _split(pieces, index, wanted)
            piece.replaces = True
            wanted -= piece.quantity
            found.append(piece)
        index += 1
    return found


def _split(pieces: list[_Piece], index: int, most: Fraction) -> None:
    piece = pieces[index]
    if piece.quantity > most:
        pieces.insert(index + 1, replace(piece, quantity=piece.quantity - most))
        piece.quantity = most
