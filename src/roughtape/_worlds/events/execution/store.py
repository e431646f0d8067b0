"""A SQLite file that is opened on first use, with errors that name it."""

import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from roughtape._core.errors import DataError

MEMORY = ":memory:"

_WAIT_SECONDS = 30


class Store:
    """`application_id` marks the file as ours, so that another database is never written to."""

    def __init__(
        self, path: str | os.PathLike[str], what: str, application_id: int, tables: tuple[str, ...]
    ) -> None:
        self.path = MEMORY if path == MEMORY else os.path.abspath(path)
        self._what = what
        self._application_id = application_id
        self._tables = tables
        self._threads = threading.RLock()
        self._memory: sqlite3.Connection | None = None

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, and on disk when it ends."""
        with self._threads, self._named_errors(), self._connection() as db:
            db.execute("BEGIN IMMEDIATE")
            with db:
                self._prepare(db)
                yield db

    @contextmanager
    def sole_use(self) -> Iterator[None]:
        """Keep other threads and processes out, across many transactions.

        The lock is SQLite's own, on a second file: it works on every system, and dies with us.
        """
        with self._threads:
            if self.path == MEMORY:
                yield
                return
            with self._named_errors():
                lock = self._open(f"{os.path.realpath(self.path)}.lock")
            with closing(lock):
                with self._named_errors():
                    lock.execute("BEGIN EXCLUSIVE")
                yield

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        if self.path == MEMORY:
            if self._memory is None:
                self._memory = self._open(MEMORY)
                weakref.finalize(self, self._memory.close)
            yield self._memory
        else:
            with closing(self._open(self.path)) as db:
                db.execute("PRAGMA synchronous = EXTRA")
                yield db

    def _open(self, path: str) -> sqlite3.Connection:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        return sqlite3.connect(
            path, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )

    def _prepare(self, db: sqlite3.Connection) -> None:
        (found,) = db.execute("PRAGMA application_id").fetchone()
        if found == self._application_id:
            return
        if found or db.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise DataError(f"{self.path}: this database is not {self._what}. Choose another file.")
        db.execute(f"PRAGMA application_id = {self._application_id}")
        for table in self._tables:
            db.execute(f"CREATE TABLE {table}")

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as cause:
            raise DataError(f"{self.path}: cannot be used as {self._what}: {cause}.") from None
