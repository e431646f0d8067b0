"""The executor's journal. An order is on disk before it is sent, and its fate is added after."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from sqlite3 import Connection

import msgspec

from roughtape._core.errors import DataError, InvalidArgument
from roughtape._core.jsonio import decode, encode
from roughtape._worlds.events.execution.spread import UNANSWERED, Fate, SpreadLeg
from roughtape._worlds.events.execution.store import Store

_APPLICATION_ID = 0x52544A31  # "RTJ1"
_TABLES = (
    # `state` is running, open (it needs reconciling), done, or acknowledged by its owner.
    "spreads (spread_id TEXT PRIMARY KEY, legs TEXT NOT NULL, state TEXT NOT NULL)",
    "orders (spread_id TEXT, client_order_id TEXT UNIQUE, leg_index INTEGER, unwind INTEGER, "
    "leg TEXT, fate TEXT, PRIMARY KEY (spread_id, client_order_id))",
)


@dataclass
class Attempt:
    """One order: a leg, or a try at unwinding one. Legs count from 1."""

    client_order_id: str
    leg_index: int
    unwind: bool
    # None for an unwind that had no price, and so was never sent.
    leg: SpreadLeg | None
    fate: Fate = UNANSWERED


@dataclass
class Spread:
    id: str
    legs: Sequence[SpreadLeg]
    state: str = "running"
    attempts: list[Attempt] = field(default_factory=list)


class Journal:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._store = Store(path, "a spread journal", _APPLICATION_ID, _TABLES)

    def sole_use(self) -> AbstractContextManager[None]:
        return self._store.sole_use()

    def begin(self, spread: Spread) -> None:
        self._write(
            "INSERT INTO spreads VALUES (?, ?, ?)", spread.id, _text(spread.legs), spread.state
        )

    def intend(self, spread: Spread, attempt: Attempt) -> None:
        self._write(
            "INSERT INTO orders VALUES (?, ?, ?, ?, ?, ?)",
            spread.id,
            attempt.client_order_id,
            attempt.leg_index,
            attempt.unwind,
            _text(attempt.leg),
            _text(attempt.fate),
        )
        spread.attempts.append(attempt)

    def learn(self, attempt: Attempt, fate: Fate) -> None:
        sql = "UPDATE orders SET fate = ? WHERE client_order_id = ?"
        self._write(sql, _text(fate), attempt.client_order_id)
        attempt.fate = fate

    def mark(self, spread: Spread, state: str) -> None:
        self._write("UPDATE spreads SET state = ? WHERE spread_id = ?", state, spread.id)
        spread.state = state

    def find(self, spread_id: str) -> Spread | None:
        return next(iter(self._select("spread_id = ?", spread_id)), None)

    def unsettled(self) -> list[Spread]:
        return self._select("state IN ('running', 'open')")

    def everything(self) -> list[Spread]:
        return self._select("1")

    def _write(self, sql: str, *values: object) -> None:
        with self._store.transaction() as db:
            db.execute(sql, values)

    def _select(self, condition: str, *values: object) -> list[Spread]:
        with self._store.transaction() as db:
            rows = db.execute(f"SELECT * FROM spreads WHERE {condition} ORDER BY rowid", values)
            try:
                return [_read_spread(db, *row) for row in rows.fetchall()]
            except (msgspec.DecodeError, InvalidArgument, TypeError) as cause:
                raise DataError(f"{self._store.path}: the journal is damaged: {cause}") from None


def _read_spread(db: Connection, spread_id: str, legs: str, state: str) -> Spread:
    spread = Spread(spread_id, [SpreadLeg(**leg) for leg in decode(legs)], state)
    rows = db.execute("SELECT * FROM orders WHERE spread_id = ? ORDER BY rowid", [spread_id])
    for _, client_order_id, leg_index, unwind, leg, fate in rows.fetchall():
        sent = SpreadLeg(**decode(leg)) if decode(leg) else None
        known = msgspec.json.decode(fate, type=Fate)
        spread.attempts.append(Attempt(client_order_id, leg_index, bool(unwind), sent, known))
    return spread


def _text(value: object) -> str:
    return encode(value).decode()
