"""The connection to a store: its pragmas, its transactions and its write lock."""

import contextlib
import os
import re
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache, partial
from itertools import count
from pathlib import Path
from typing import Any
from weakref import WeakSet

import sqlalchemy
from sqlalchemy.exc import DBAPIError

from idpi_store.base.files import OPEN_STORES
from idpi_store.base.progress import Progress
from idpi_store.errors import StoreBusyError, StoreError, UsageError
from idpi_store.storage import connections, faults
from idpi_store.storage.connections import READ_WAIT, Connection, is_hard_linked

_ROWS_PER_STATEMENT = 200
_DEFINITION = sqlalchemy.text("SELECT sql FROM sqlite_master WHERE name = :name")
_LONG_LOG = 16 * 2**20
_PRAGMAS = f"""
    PRAGMA page_size = 32768; PRAGMA synchronous = FULL; PRAGMA cache_size = -65536;
    PRAGMA journal_size_limit = {_LONG_LOG}; PRAGMA wal_autocheckpoint = 0;
    PRAGMA secure_delete = FAST
"""

_NEW = (
    sqlalchemy.text("VALUES (:row, :value)")
    .columns(sqlalchemy.column("column1"), sqlalchemy.column("column2"))
    .subquery("new")
)
NEW_ROW, NEW_VALUE = _NEW.c
"""For an UPDATE in `bulk`, which takes the columns `row` and `value`."""

_handed = threading.local()
_epochs = count()
_DATABASES: WeakSet["Database"] = WeakSet()


class OvertakenError(StoreBusyError):
    """What a guest has just read does not count, since the owner wrote to the file meanwhile."""


@cache
def _engine() -> sqlalchemy.Engine:
    """Return the one engine of all stores, so that a process compiles each statement once."""
    engine = sqlalchemy.create_engine(
        "sqlite://",
        creator=lambda: vars(_handed).pop("driver"),
        poolclass=sqlalchemy.NullPool,
        isolation_level="AUTOCOMMIT",
    )
    # SQLAlchemy would drop the connection on Ctrl-C, and with it a store in memory.
    sqlalchemy.event.listen(engine, "handle_error", lambda on: setattr(on, "is_disconnect", False))
    return engine


class Database:
    """One store. Statements run inside `read` or `write`, one thread at a time."""

    connection: sqlalchemy.Connection
    driver: Connection
    """SQLite's own connection, for transaction control, users' SQL and bulk rows."""

    def __init__(self, path: Path | None) -> None:
        self.name = str(path or "the store")
        self.path = path and path.resolve()
        self.version: object = None
        """Within a unit of work, a value that is as in an earlier one only if the data is."""
        self._turn = threading.RLock()
        self._connected = self._transient = self._in_use = False
        self._copied_at: object = None
        self._refusal: StoreError | None = None
        self._epoch = 0
        _DATABASES.add(self)
        if self.path:
            OPEN_STORES[self] = self.path

    def close(self) -> None:
        if self._refusal is None:
            with self._turn:
                self._disconnect()
                self._refusal = StoreError(f"{self.name} has been closed.")
                OPEN_STORES.pop(self, None)

    def rows(self, statement: sqlalchemy.Executable, **values: object) -> Sequence[Any]:
        return self.connection.execute(statement, values).all()

    def value(self, statement: sqlalchemy.Executable, **values: object) -> Any:
        """Return the first value of the first row, or None."""
        return self.connection.scalar(statement, values)

    def run(self, statement: sqlalchemy.Executable, **values: object) -> int:
        """Run a statement that writes, and return the number of rows that it changed."""
        return self.connection.execute(statement, values).rowcount

    def columns(self, statement: sqlalchemy.Executable, **values: object) -> list[Sequence[Any]]:
        """Return many rows as columns. The driver's cursor gives them in two thirds of the time."""
        with self.connection.execute(statement, values) as result:
            cursor: Any = result.cursor
            return list(zip(*cursor, strict=True)) or [()] * len(cursor.description)

    def bulk(
        self, statement: sqlalchemy.ClauseElement, columns: Mapping[str, Sequence[Any]], **same: int
    ) -> int:
        """Run a statement on the `VALUES` of many rows, and return how many it changed.

        The driver takes 200 rows to a statement, seven times as fast as `executemany` through
        SQLAlchemy. OR FAIL spares SQLite a journal for each; the transaction undoes a failure.
        """
        before, order, after = _around_values(statement, (*columns, *same))
        row = f"({','.join(str(same[key]) if key in same else '?' for key in order)})"
        bound = [columns[key] for key in order if key in columns]
        width, changes = len(bound), self.driver.total_changes
        values: list[object] = [None] * (width * len(bound[0]))
        for place, column in enumerate(bound):
            values[place::width] = column
        full = len(values) - len(values) % (_ROWS_PER_STATEMENT * width)
        for n_rows, start, stop in (_ROWS_PER_STATEMENT, 0, full), (1, full, len(values)):
            if start < stop:
                step = n_rows * width
                self.driver.executemany(
                    f"{before}{','.join([row] * n_rows)}{after}",
                    (values[at : at + step] for at in range(start, stop, step)),
                )
        return self.driver.total_changes - changes

    @contextlib.contextmanager
    def deferring(self, index: str, *, when: bool) -> Iterator[None]:
        """Build an index afresh after the block, rather than during it.

        For many short rows that takes half as long, and it leaves no room unused.
        """
        definition = when and self.value(_DEFINITION, name=index)
        if definition:
            self.driver.execute(f"DROP INDEX {index}")
        yield
        if definition:
            self.driver.execute(definition)

    @contextlib.contextmanager
    def using(self) -> Iterator[None]:
        """Have the connection for one unit of work, with SQLite's errors turned into ours."""
        if self._refusal:
            raise self._refusal.with_traceback(None)
        with self._turn:
            if self._in_use:
                raise UsageError(f"{self.name} is in the middle of another call in this thread.")
            self._in_use = True
            try:
                self._connect()
                yield
            except (sqlite3.Error, DBAPIError) as error:
                raise faults.explain(self.name, getattr(error, "orig", error)) from error
            finally:
                self._in_use = False
                self._end_unit()

    def _end_unit(self) -> None:
        if self._connected:
            self.driver.rollback()
            overtaken = self.driver.is_overtaken()
            if self._transient:
                self._disconnect()
            if overtaken:
                raise OvertakenError(f"{self.name} was written while it was read. Try again.")

    @contextlib.contextmanager
    def read(self) -> Iterator[None]:
        """See one state of the store until the block ends."""
        with self.using():
            self.driver.execute("BEGIN")
            self.version = self._epoch, self.pragma("data_version")
            yield

    @contextlib.contextmanager
    def write(
        self, wait: float, progress: Progress, *, wal: bool = False, keeps_data: bool = False
    ) -> Iterator[None]:
        """Commit all that the block does, or nothing. Wait up to `wait` seconds for a turn.

        With `wal`, a store that is not in WAL mode is put in it first. A block that `keeps_data`
        changes only saved work, and so leaves the `version` as it is.
        """
        with self.using():
            when_free = self.waiting(wait, progress)
            if wal:
                when_free("PRAGMA journal_mode = WAL")
            when_free("BEGIN IMMEDIATE")
            self.version = self._epoch, self.pragma("data_version")
            if not keeps_data:
                self._epoch = next(_epochs)
            yield
            self.driver.commit()
            self._checkpoint()

    def discard(self) -> None:
        """Undo all that the current `write` has done."""
        self.driver.rollback()

    def pragma(self, name: str) -> Any:
        return self.driver.execute(f"PRAGMA {name}").fetchall()[0][0]

    def waiting(self, wait: float, progress: Progress) -> Callable[[str], list[Any]]:
        """Get ready to write. Return a function that runs SQL once no other writer is at work."""
        deadline = time.monotonic() + wait
        if self.path and (self.driver.path or self._copied_at) and is_hard_linked(self.path):
            raise faults.hard_linked(self.name)
        if self._copied_at or (self._transient and self.path and connections.is_guest(self.path)):
            raise faults.read_only(self.name, "it or its folder is read-only")
        if self._transient and self.path:
            self._disconnect()
            self._retry(
                partial(connections.clear_foreign_side_files, self.path), deadline, progress
            )
            self._connect()

        def when_free(sql: str) -> list[Any]:
            # Ctrl-C cannot interrupt SQLite's own wait, so that is kept short and repeated.
            self.pragma("busy_timeout = 100")
            try:
                return list(self._retry(lambda: self.driver.execute(sql), deadline, progress))
            finally:
                self.pragma(f"busy_timeout = {int(1000 * READ_WAIT)}")

        return when_free

    def _retry(self, attempt: Callable[[], Any], deadline: float, progress: Progress) -> Any:
        while True:
            try:
                return attempt()
            except sqlite3.OperationalError as error:
                if faults.code_of(error) != sqlite3.SQLITE_BUSY or time.monotonic() >= deadline:
                    raise
            progress.tick("Waiting for another writer", 0)
            time.sleep(0.01)

    def _checkpoint(self) -> None:
        """Move a long log into the main file, while holding the write lock.

        SQLite's automatic checkpoint runs without that lock, and before 3.51.3 it can race
        with another writer. The data is already safe, so a failure here is left to the next try.
        """
        with contextlib.suppress(OSError, sqlite3.Error):
            if self.driver.path and os.path.getsize(f"{self.path}-wal") > _LONG_LOG:
                self.waiting(0, Progress())("BEGIN IMMEDIATE")
                with contextlib.closing(connections.connect(self.path)) as other:
                    other.execute("PRAGMA wal_checkpoint(PASSIVE)")

    @contextlib.contextmanager
    def on_private_copy(self) -> Iterator[None]:
        """Let the block write to a copy of the file. From then on that is read in its place."""
        with self.read():
            copied_at, copy = self._stamps(), connections.private_copy(self.driver)
        with self._turn:
            self._disconnect()
            self._attach(copy)
            self._transient = False
            yield
            self._copied_at = copied_at

    @property
    def is_outdated(self) -> bool:
        """Has the file changed since a private copy took its place?"""
        return self._copied_at is not None and self._copied_at != self._stamps()

    def _stamps(self) -> object:
        stamps = [connections.stamp(f"{self.path}{ending}") for ending in ("", "-wal")]
        return stamps, self.path and is_hard_linked(self.path)

    def _connect(self) -> None:
        if self._connected:
            return
        if self.path is None:
            self._attach(connections.connect(None, ":memory:"))
            return
        guest = connections.is_guest(self.path)
        self._attach((connections.connect_as_guest if guest else connections.connect)(self.path))
        # Whoever cannot write lets go after each unit, so that the owner is never kept out.
        self._transient = guest or bool(connections.foreign_side_files(self.path))

    def _attach(self, driver: Connection) -> None:
        try:
            driver.executescript(_PRAGMAS)
        except BaseException:
            driver.close()
            raise
        self.driver = _handed.driver = driver
        self.connection, self._epoch, self._connected = _engine().connect(), next(_epochs), True

    def _disconnect(self) -> None:
        if self._connected:
            self._connected = False
            self.connection.close()


@lru_cache(maxsize=100)
def _around_values(
    statement: sqlalchemy.ClauseElement, keys: tuple[str, ...]
) -> tuple[str, Sequence[str], str]:
    """Return a statement's SQL before its row of values, that row's columns, and the rest."""
    compiled: Any = statement.compile(dialect=_engine().dialect, column_keys=keys)
    before, after = re.split(r"(?<=VALUES )\([?, ]+\)", str(compiled))
    return before, compiled.positiontup, after


_paused: list[Database] = []


def _before_fork() -> None:
    """Close each idle connection, so that a child inherits none. Both sides connect again."""
    for db in list(_DATABASES):
        if db._turn.acquire(blocking=False):
            _paused.append(db)
            if db._connected and db.driver.path and not db._in_use:
                db._disconnect()


def _after_fork() -> None:
    while _paused:
        _paused.pop()._turn.release()


def _in_child() -> None:
    connections.disown_inherited()
    for db in _DATABASES:
        if db._in_use or db not in _paused:
            db._refusal = connections.forked_error(db.name)
            connections.disown(db)
    _after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_in_child)
