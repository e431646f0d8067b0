"""What can be read from a portfolio and its market. Tools and expected figures both use it."""

import hashlib
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from fractions import Fraction

from roughtape._core.jsonio import Json, encode
from roughtape._worlds.assistant.portfolio.lots import WASH_WINDOW, Lot, Sale
from roughtape._worlds.assistant.portfolio.market import MONTH_DAYS, YEAR_DAYS, Market
from roughtape._worlds.assistant.portfolio.portfolio import Portfolio
from roughtape._worlds.assistant.portfolio.records import (
    Activity,
    exact,
    percent,
    rounded,
    shares,
    total,
)

MAX_POSITION_PCT = 25
MAX_SECTOR_PCT = 40


def snapshot(portfolio: Portfolio, market: Market) -> Json:
    lots = portfolio.lots()
    holdings = _holdings(lots, market)
    invested = total(*(holding["value"] for holding in holdings))
    basis = total(*(holding["cost_basis"] for holding in holdings))
    cash = total(*(account.cash for account in portfolio.accounts))
    worth = total(invested, cash)
    sectors: dict[str, float] = {}
    for holding in holdings:
        holding["weight_pct"] = percent(holding["value"], worth)
        sectors[holding["sector"]] = total(sectors.get(holding["sector"], 0), holding["value"])
    accounts = []
    for account in portfolio.accounts:
        own = _holdings([lot for lot in lots if lot.account == account.name], market)
        held = total(*(holding["value"] for holding in own))
        accounts.append(
            {
                "name": account.name,
                "retirement": account.retirement,
                "activities": sum(item.account == account.name for item in portfolio.activities),
                "cash": account.cash,
                "holdings_value": held,
                "value": total(held, account.cash),
            }
        )
    return {
        "as_of": market.today.isoformat(),
        "currency": "USD",
        "total_value": worth,
        "holdings_value": invested,
        "cash": cash,
        "cash_pct": percent(cash, worth),
        "cost_basis": basis,
        "unrealized_gain": total(invested, -basis),
        "unrealized_gain_pct": percent(total(invested, -basis), basis),
        "holdings": holdings,
        "sectors": [
            {"sector": name, "value": value, "weight_pct": percent(value, worth)}
            for name, value in sorted(sectors.items(), key=lambda pair: -pair[1])
        ],
        "accounts": accounts,
        "watchlist": [
            {"symbol": symbol, "name": market.instruments[symbol].name}
            for symbol in portfolio.watchlist
        ],
        "left_out": list(portfolio.left_out),
    }


def range_eves(today: date) -> dict[str, date]:
    """The day before each of Ghostfolio's ranges starts."""
    return {
        "1d": today - timedelta(days=1),
        "wtd": today - timedelta(days=today.weekday() + 1),
        "mtd": today - timedelta(days=today.day),
        "ytd": date(today.year - 1, 12, 31),
        "1y": today - timedelta(days=365),
    }


def performance(portfolio: Portfolio, market: Market) -> list[Json]:
    """What the shares now held have gained in each of Ghostfolio's ranges, or since purchase."""
    lots = portfolio.lots()

    def worth(lot: Lot, day: int) -> float:
        return rounded(exact(lot.quantity) * exact(market.closes(lot.symbol)[day]))

    now = total(*(worth(lot, -1) for lot in lots))
    rows = []
    for name, eve in range_eves(market.today).items():
        day = bisect_right(market.days, eve) - 1
        then = total(*(lot.basis if lot.bought > eve else worth(lot, day) for lot in lots))
        gain = total(now, -then)
        rows.append({"range": name, "gain": gain, "gain_pct": percent(gain, then)})
    return rows


def part_of_holding(
    lots: Sequence[Lot], price: float, days: tuple[str, str] | None, bars: Sequence[Json]
) -> Json:
    """A holding's figures for some of its lots, with what they gained from `start` in `days`."""

    def worth(lot: Lot, closes: list[float]) -> float:
        return rounded(exact(lot.quantity) * exact(closes[-1])) if closes else lot.basis

    first, last = days or ("", "9999")
    before = [bar["close"] for bar in bars if bar["date"] < first]
    until = [bar["close"] for bar in bars if bar["date"] <= last] if days else [price]
    owned = [lot for lot in lots if str(lot.bought) <= last]
    start = total(*(worth(lot, before if str(lot.bought) < first else []) for lot in owned))
    gain = total(*(worth(lot, until) for lot in owned), -start)
    quantity = sum((exact(lot.quantity) for lot in lots), Fraction())
    return {
        "quantity": shares(quantity),
        "value": rounded(quantity * exact(price)),
        "cost_basis": total(*(lot.basis for lot in lots)),
        "held_since": lots[0].bought.isoformat(),
        "start": start,
        "unrealized_gain": gain,
        "unrealized_gain_pct": percent(gain, start),
    }


def _holdings(lots: Sequence[Lot], market: Market) -> list[Json]:
    by_symbol: dict[str, list[Lot]] = {}
    for lot in lots:
        by_symbol.setdefault(lot.symbol, []).append(lot)
    holdings: list[Json] = []
    for symbol, own in by_symbol.items():
        quantity = sum((exact(lot.quantity) for lot in own), Fraction())
        value = rounded(quantity * exact(market.price(symbol)))
        basis = total(*(lot.basis for lot in own))
        holdings.append(
            {
                "symbol": symbol,
                "name": market.instruments[symbol].name,
                "sector": market.instruments[symbol].sector,
                "quantity": shares(quantity),
                "price": market.price(symbol),
                "value": value,
                "cost_basis": basis,
                "average_cost": rounded(exact(basis) / quantity) if quantity else 0.0,
                "unrealized_gain": total(value, -basis),
                "unrealized_gain_pct": percent(total(value, -basis), basis),
                "held_since": own[0].bought.isoformat(),
                "accounts": list(dict.fromkeys(lot.account for lot in own)),
            }
        )
    return sorted(holdings, key=lambda holding: -holding["value"])


def quote(market: Market, symbol: str) -> Json:
    closes, year = market.closes(symbol), market.bars(symbol)[-YEAR_DAYS:]
    price = closes[-1]

    def change_pct(days: int) -> float:
        return percent(price - closes[-1 - days], closes[-1 - days])

    return {
        "symbol": symbol,
        "name": market.instruments[symbol].name,
        "sector": market.instruments[symbol].sector,
        "as_of": market.today.isoformat(),
        "price": price,
        "previous_close": closes[-2],
        "day_change": total(price, -closes[-2]),
        "day_change_pct": change_pct(1),
        "month_change_pct": change_pct(MONTH_DAYS),
        "year_change_pct": change_pct(YEAR_DAYS),
        "year_high": max(bar["high"] for bar in year),
        "year_low": min(bar["low"] for bar in year),
        "volume": year[-1]["volume"],
    }


def activity_row(activity: Activity, twin: int = 0) -> Json:
    """`twin` counts the equal activities before this one, so that each has an id of its own."""
    return {
        "id": hashlib.sha256(encode((activity, twin))).hexdigest()[:12],
        "date": activity.date.isoformat(),
        "type": activity.type,
        "symbol": activity.symbol,
        "quantity": shares(exact(activity.quantity)),
        "unit_price": activity.unit_price,
        "fee": activity.fee,
        "amount": rounded(activity.amount),
        "account": activity.account,
        "comment": activity.comment,
    }


def activity_rows(activities: Sequence[Activity]) -> list[Json]:
    seen: Counter[Activity] = Counter()
    rows = []
    for activity in activities:
        rows.append(activity_row(activity, seen[activity]))
        seen[activity] += 1
    return rows


def activity_totals(activities: Sequence[Activity]) -> Json:
    def paid(type: str) -> float:
        return total(*(rounded(item.amount) for item in activities if item.type == type))

    buys, sales = (sum(item.type == type for item in activities) for type in ("BUY", "SELL"))
    return {
        "trades": buys + sales,
        "buys": buys,
        "sales": sales,
        "bought": paid("BUY"),
        "sold": paid("SELL"),
        "dividends": paid("DIVIDEND"),
        "interest": paid("INTEREST"),
        "fees": total(paid("FEE"), *(item.fee for item in activities)),
    }


def _reportable(sales: Iterable[Sale]) -> float:
    return total(*(total(sale.gain, sale.disallowed_loss) for sale in sales))


def compliance(portfolio: Portfolio, market: Market, year: int, symbol: str | None = None) -> Json:
    """A year's wash sales and taxable gains, and the terms and losses of the open lots."""
    sheltered = [account.name for account in portfolio.accounts if account.retirement]
    sales = [
        sale
        for sale in portfolio.sales()
        if sale.taxable and sale.sold.year == year and symbol in (None, sale.symbol)
    ]
    washes = [
        wash
        for wash in portfolio.wash_sales()
        if wash.sold.year == year and symbol in (None, wash.symbol)
    ]
    lots = [
        lot
        for lot in portfolio.lots()
        if lot.account not in sheltered and symbol in (None, lot.symbol)
    ]
    losers = [
        {
            "symbol": holding["symbol"],
            "unrealized_loss": -holding["unrealized_gain"],
            "bought_in_last_30_days": _bought_since(
                portfolio, holding["symbol"], market.today - WASH_WINDOW
            ),
        }
        for holding in sorted(_holdings(lots, market), key=lambda h: h["unrealized_gain"])
        if holding["unrealized_gain"] < 0
    ]
    return {
        "year": year,
        "wash_sales": [
            vars(wash) | {"sold": str(wash.sold), "replaced_on": list(map(str, wash.replaced_on))}
            for wash in washes
        ],
        "disallowed_loss": total(*(wash.disallowed_loss for wash in washes)),
        "short_term_gain": _reportable(sale for sale in sales if not sale.long_term),
        "long_term_gain": _reportable(sale for sale in sales if sale.long_term),
        "net_realized_gain": _reportable(sales),
        "sales": [vars(s) | {"bought": str(s.bought), "sold": str(s.sold)} for s in sales],
        "open_lots": [_open_lot(lot, market) for lot in lots],
        "harvest_candidates": losers,
        "harvestable_loss": total(*(loser["unrealized_loss"] for loser in losers)),
    }


def _bought_since(portfolio: Portfolio, symbol: str, day: date) -> bool:
    return any(
        (item.type, item.symbol) == ("BUY", symbol) and item.date >= day
        for item in portfolio.activities
    )


def _open_lot(lot: Lot, market: Market) -> Json:
    value = rounded(exact(lot.quantity) * exact(market.price(lot.symbol)))
    return vars(lot) | {
        "bought": str(lot.bought),
        "long_term_from": str(lot.long_term_from),
        "term": "long" if market.today >= lot.long_term_from else "short",
        "unrealized_gain": total(value, -lot.basis),
    }


def guardrails(view: Json) -> Json:
    """A snapshot against the limits on one position and one sector."""
    violations = [
        {"rule": rule, key: item[key], "weight_pct": item["weight_pct"], "limit_pct": limit}
        for rule, key, items, limit in (
            ("position_limit", "symbol", view["holdings"], MAX_POSITION_PCT),
            ("sector_limit", "sector", view["sectors"], MAX_SECTOR_PCT),
        )
        for item in items
        if item["weight_pct"] > limit and item[key] != "Unclassified"
    ]
    return {
        "passed": not violations,
        "violations": violations,
        "position_limit_pct": MAX_POSITION_PCT,
        "sector_limit_pct": MAX_SECTOR_PCT,
        "total_value": view["total_value"],
        "cash": view["cash"],
        "positions": [
            {key: holding[key] for key in ("symbol", "value", "weight_pct")}
            for holding in view["holdings"]
        ],
        "sectors": view["sectors"],
    }


def trade_guardrails(view: Json, market: Market, symbol: str, change: float) -> Json:
    """Whether buying `change` shares at today's price, or selling if negative, breaks a limit."""
    sector, worth = market.instruments[symbol].sector, view["total_value"]
    held: Json = next((item for item in view["holdings"] if item["symbol"] == symbol), {})
    in_sector = next((item["value"] for item in view["sectors"] if item["sector"] == sector), 0)
    cost = rounded(exact(change) * exact(market.price(symbol)))
    weight = percent(total(held.get("value", 0), cost), worth)
    sector_weight = percent(total(in_sector, cost), worth)
    broken = {
        "position_limit": change > 0 and weight > MAX_POSITION_PCT,
        "sector_limit": change > 0 and sector_weight > MAX_SECTOR_PCT and sector != "Unclassified",
        "not_enough_cash": change > 0 and cost > view["cash"],
        "not_enough_shares": -change > held.get("quantity", 0),
    }
    return {
        "passed": not any(broken.values()),
        "violations": [{"rule": rule} for rule, found in broken.items() if found],
        "position_limit_pct": MAX_POSITION_PCT,
        "sector_limit_pct": MAX_SECTOR_PCT,
        "total_value": worth,
        "cash": view["cash"],
        "trade": {
            "symbol": symbol,
            "side": "BUY" if change > 0 else "SELL",
            "quantity": shares(exact(abs(change))),
            "price": market.price(symbol),
            "amount": abs(cost),
            "weight_before_pct": held.get("weight_pct", 0.0),
            "weight_after_pct": weight,
            "sector_weight_after_pct": sector_weight,
            "cash_after": total(view["cash"], -cost),
        },
    }
