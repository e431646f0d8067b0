"""A paper account that trades against displayed books. Nothing here reaches a venue."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from sqlite3 import Connection

import msgspec

from roughtape._core.errors import DataError, InvalidArgument
from roughtape._core.jsonio import Json, decode, encode
from roughtape._worlds.events.execution.store import Store
from roughtape._worlds.events.pricing.exact import ZERO, as_json, exactly, per, shown
from roughtape._worlds.events.pricing.fees import fee_schedule
from roughtape._worlds.events.pricing.quotes import OTHER_SIDE, Level, take, total_size, total_value

INITIAL_CASH = Decimal(10_000)

_APPLICATION_ID = 0x52545031  # "RTP1"
_TABLES = ("account (state BLOB)", "requests (id TEXT PRIMARY KEY, request BLOB, result BLOB)")


class PaperOrder(msgspec.Struct, frozen=True):
    venue: str
    market_id: str
    side: str
    action: str
    contracts: Decimal
    limit_price: Decimal


class _Position(msgspec.Struct):
    venue: str
    market_id: str
    side: str
    contracts: Decimal = ZERO
    # Of the contracts still held, at their average.
    cost: Decimal = ZERO
    fees: Decimal = ZERO


class _Account(msgspec.Struct):
    cash: Decimal = INITIAL_CASH
    fees_paid: Decimal = ZERO
    fills: int = 0
    positions: dict[str, _Position] = {}
    # The size that we have taken at each YES price, for each half of each market's one book.
    taken: dict[str, dict[str, Decimal]] = {}


class PaperAccount:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._store = Store(path, "a paper ledger", _APPLICATION_ID, _TABLES)

    @exactly
    def order(self, order: PaperOrder, request_id: str, quote: Callable[[], Json]) -> Json:
        """Fill at once what the limit allows. A known `request_id` gets its first answer again."""
        with self._store.transaction() as db:
            if earlier := _earlier(db, request_id, order):
                return earlier
        fetched = quote()
        with self._account() as (db, account):
            if earlier := _earlier(db, request_id, order):
                return earlier
            result: Json = as_json(_fill(account, order, fetched))
            if request_id:
                row = request_id, encode(order), encode(result)
                db.execute("INSERT INTO requests VALUES (?, ?, ?)", row)
            return result

    @exactly
    def settle(self, venue: str, market_id: str, yes_value: Decimal) -> Json:
        fees, paid = fee_schedule(venue, {}), []
        with self._account() as (_, account):
            for side, value in (("yes", yes_value), ("no", 1 - yes_value)):
                if held := account.positions.pop(f"{venue}:{market_id}:{side}", None):
                    payout = fees.settlement(held.contracts, value)
                    account.cash += payout
                    pnl = payout - held.cost - held.fees
                    paid.append(msgspec.structs.asdict(held) | {"payout": payout, "pnl": pnl})
            return {
                "status": "settled" if paid else "no_position",
                "settlement_value": yes_value,
                "positions": paid,
                "cash": account.cash,
            }

    @exactly
    def portfolio(self) -> Json:
        with self._account() as (_, account):
            held = list(account.positions.values())
            return {
                "ledger": self._store.path,
                "initial_cash": INITIAL_CASH,
                "cash": account.cash,
                "positions": [msgspec.structs.asdict(position) for position in held],
                "fills": account.fills,
                "fees_paid": account.fees_paid,
                "realized_pnl": account.cash + sum(p.cost + p.fees for p in held) - INITIAL_CASH,
            }

    def reset(self) -> Json:
        with self._store.transaction() as db:
            db.execute("DELETE FROM account")
            db.execute("DELETE FROM requests")
        return {"status": "reset", "cash": INITIAL_CASH}

    @contextmanager
    def _account(self) -> Iterator[tuple[Connection, _Account]]:
        with self._store.transaction() as db:
            row = db.execute("SELECT state FROM account").fetchone()
            try:
                account = msgspec.json.decode(row[0], type=_Account) if row else _Account()
            except (msgspec.DecodeError, TypeError) as cause:
                raise DataError(f"{self._store.path}: the ledger is damaged: {cause}.") from None
            yield db, account
            db.execute("REPLACE INTO account (rowid, state) VALUES (1, ?)", [encode(account)])


def _earlier(db: Connection, request_id: str, order: PaperOrder) -> Json | None:
    row = db.execute("SELECT request, result FROM requests WHERE id = ?", [request_id]).fetchone()
    if row is None:
        return None
    if row[0] != encode(order):
        raise InvalidArgument(f"request_id {shown(request_id)} already names a different order.")
    return {**decode(row[1]), "duplicate": True}


def _fill(account: _Account, order: PaperOrder, quote: Json) -> Json:
    buying = order.action == "buy"
    market = f"{order.venue}:{quote['market_id']}"
    key = f"{market}:{order.side}"
    held = account.positions.get(key, _Position(order.venue, quote["market_id"], order.side))
    if not buying and order.contracts > held.contracts:
        return _refused(
            "rejected", f"You hold {held.contracts} of these, so cannot sell that many."
        )

    def yes_price(price: Decimal) -> str:
        return str(as_json(price if order.side == "yes" else 1 - price))

    # Buying YES and selling NO take the same resting orders.
    half = f"{market}:{order.side if buying else OTHER_SIDE[order.side]}"
    displayed: dict[Decimal, Decimal] = {}
    for price, size in quote[f"{order.side}_{'asks' if buying else 'bids'}"]:
        displayed[price] = displayed.get(price, ZERO) + size
    before = account.taken.get(half, {})
    # A level that has shrunk or gone takes our share of it along.
    taken = account.taken[half] = {
        at: min(before[at], size) for p, size in displayed.items() if (at := yes_price(p)) in before
    }
    left = [(p, n) for p, size in displayed.items() if (n := size - taken.get(yes_price(p), 0))]
    sign = 1 if buying else -1
    fills = take([(p, n) for p, n in left if (order.limit_price - p) * sign >= 0], order.contracts)
    if not fills:
        best = {"best_ask" if buying else "best_bid": left[0][0] if left else None}
        return _refused("unfilled", f"Nothing is left at {order.limit_price} or better.") | best
    fees = fee_schedule(order.venue, quote["fee_schedule"]["terms"]).order_fees(
        fills, buying=buying
    )
    spent = sign * total_value(fills) + sum(fees)
    if spent > account.cash:
        need, cash = as_json([spent, account.cash])
        return _refused("rejected", f"Not enough paper cash: it needs {need}, and there is {cash}.")
    for price, size in fills:
        taken[yes_price(price)] = taken.get(yes_price(price), ZERO) + size
    account.cash -= spent
    account.fees_paid += sum(fees)
    account.fills += 1
    _move(held, fills, sum(fees, ZERO), buying)
    account.positions[key] = held
    if not held.contracts:
        del account.positions[key]
    return _receipt(order, fills, fees) | {"cash": account.cash}


def _move(held: _Position, fills: list[Level], fees: Decimal, buying: bool) -> None:
    size = total_size(fills)
    if buying:
        held.contracts += size
        held.cost += total_value(fills)
        held.fees += fees
    else:
        kept = held.contracts - size
        held.cost, held.fees = (per(part * kept, held.contracts) for part in (held.cost, held.fees))
        held.contracts = kept


def _refused(status: str, reason: str) -> Json:
    return {"status": status, "reason": reason, "filled": ZERO}


def _receipt(order: PaperOrder, fills: list[Level], fees: list[Decimal]) -> Json:
    size, value = total_size(fills), total_value(fills)
    return {
        "status": "filled" if size == order.contracts else "partially_filled",
        "venue": order.venue,
        "market_id": order.market_id,
        "side": order.side,
        "action": order.action,
        "requested": order.contracts,
        "filled": size,
        "limit_price": order.limit_price,
        "average_price": per(value, size),
        "cost" if order.action == "buy" else "proceeds": value,
        "fees": sum(fees, ZERO),
        "levels": [
            {"price": price, "contracts": contracts, "fee": fee}
            for (price, contracts), fee in zip(fills, fees, strict=True)
        ],
    }
