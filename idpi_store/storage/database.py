"""The connection to a store: its pragmas, its transactions, its lock and its errors."""

import contextlib
import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from idpi_store.base.files import OPEN_STORES
from idpi_store.base.progress import Progress
from idpi_store.errors import IdpiError, ReadOnlyError, StoreBusyError, StoreError

if TYPE_CHECKING:
    import sqlalchemy

_ROWS_PER_STATEMENT = 200
_LONG_LOG = 16 * 2**20
_READ_WAIT = 30.0
"""Readers wait only for a recovery or, in a backup that is not in WAL mode, for a writer."""


def _connect(uri: str) -> sqlite3.Connection:
    return sqlite3.connect(
        uri, uri=True, isolation_level=None, timeout=_READ_WAIT, check_same_thread=False
    )


def application_id_on_disk(path: Path) -> int | None:
    """Read a file's mark without locking it, recovering it or making files beside it.

    Return None if that cannot be told, as while another process writes the first pages.
    """
    try:
        with contextlib.closing(_connect(f"{path.resolve().as_uri()}?immutable=1")) as connection:
            if connection.execute("PRAGMA page_count").fetchone()[0] == 0:
                return None
            return int(connection.execute("PRAGMA application_id").fetchone()[0])
    except sqlite3.Error as error:
        return 0 if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB else None


class Database:
    """One connection. Statements run inside `read` or `write`, one thread at a time."""

    def __init__(self, path: Path | None) -> None:
        self.name = str(path or "the store")
        self.path = path and path.resolve()
        self._turn = threading.RLock()
        if self.path:
            OPEN_STORES[self] = self.path
        uri = self.path.as_uri() if self.path else ":memory:"
        with self.explained():
            self._driver = _connect(uri)
            for pragma in (
                "page_size = 32768",
                "synchronous = FULL",
                "cache_size = -65536",
                f"journal_size_limit = {_LONG_LOG}",
                "wal_autocheckpoint = 0",
                "secure_delete = FAST",
            ):
                self.run(f"PRAGMA {pragma}")

    def close(self) -> None:
        self._driver.close()
        OPEN_STORES.pop(self, None)

    @contextlib.contextmanager
    def for_migrations(self) -> Iterator["sqlalchemy.Connection"]:
        """Lend the connection to SQLAlchemy, and leave its transactions to `write`.

        Importing SQLAlchemy takes a third of a short command, so nothing else goes through it.
        """
        import sqlalchemy

        pool = sqlalchemy.StaticPool(lambda: self._driver, reset_on_return=None)  # type: ignore[arg-type]
        engine = sqlalchemy.create_engine("sqlite://", pool=pool, isolation_level="AUTOCOMMIT")
        with self.explained(), engine.connect() as connection:
            try:
                yield connection
            except sqlalchemy.exc.DBAPIError as error:
                raise self._explain(error.orig) from error

    def run(self, sql: str, *values: object) -> sqlite3.Cursor:
        return self._driver.execute(sql, values)

    def rows(self, sql: str, *values: object) -> list[Any]:
        return self.run(sql, *values).fetchall()

    def value(self, sql: str, *values: object) -> Any:
        """Return the first value of the first row, or None."""
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def columns(self, sql: str, *values: object) -> list[Sequence[Any]]:
        cursor = self.run(sql, *values)
        return list(zip(*cursor, strict=True)) or [()] * len(cursor.description)

    def insert(self, sql: str, row: str, columns: Sequence[Sequence[object]]) -> None:
        """Run `sql`, with copies of `row` in place of `{}`, until all of `columns` is bound.

        OR FAIL in `sql` spares SQLite a journal per statement; the transaction undoes a failure.
        """
        width, length = len(columns), len(columns[0])
        values: list[object] = [None] * (width * length)
        for place, column in enumerate(columns):
            values[place::width] = column
        step = _ROWS_PER_STATEMENT * width
        full = len(values) - len(values) % step
        if full:
            statement = sql.format(",".join([row] * _ROWS_PER_STATEMENT))
            self._driver.executemany(
                statement, (values[i : i + step] for i in range(0, full, step))
            )
        rest = (values[i : i + width] for i in range(full, len(values), width))
        self._driver.executemany(sql.format(row), rest)

    @contextlib.contextmanager
    def read(self) -> Iterator[None]:
        """See one state of the store until the block ends or a `write` begins."""
        with self._turn, self.explained():
            self.run("BEGIN")
            try:
                yield
            finally:
                self._driver.rollback()

    @contextlib.contextmanager
    def write(self, wait: float, progress: Progress, *, wal: bool = False) -> Iterator[None]:
        """Commit all that the block does, or nothing. Wait up to `wait` seconds for a turn.

        With `wal`, a store that is not in WAL mode is put in it first.
        """
        deadline = time.monotonic() + wait
        with self._turn, self.explained():
            self._driver.rollback()
            if wal:
                self._when_free("PRAGMA journal_mode = WAL", deadline, progress)
            self._when_free("BEGIN IMMEDIATE", deadline, progress)
            try:
                yield
                self._driver.commit()
            finally:
                self._driver.rollback()
            self._checkpoint()

    def discard(self) -> None:
        """Undo all that the current `write` has done."""
        self._driver.rollback()

    def _checkpoint(self) -> None:
        """Move a long log into the main file, while holding the write lock.

        SQLite's automatic checkpoint runs without that lock, and before 3.51.3 it can race
        with another writer. The data is already safe, so a failure here is left to the next try.
        """
        with contextlib.suppress(OSError, sqlite3.Error, StoreBusyError):
            if self.path and os.path.getsize(f"{self.path}-wal") > _LONG_LOG:
                self._when_free("BEGIN IMMEDIATE", 0, Progress())
                with contextlib.closing(_connect(self.path.as_uri())) as other:
                    other.execute("PRAGMA wal_checkpoint(PASSIVE)")
        self._driver.rollback()

    def _when_free(self, sql: str, deadline: float, progress: Progress) -> None:
        # Ctrl-C cannot interrupt SQLite's own wait, so that is kept short and repeated.
        self.run("PRAGMA busy_timeout = 100")
        try:
            while True:
                try:
                    self.rows(sql)
                    return
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                        raise
                    self._keep_waiting(deadline, progress)
                    time.sleep(0.01)
        finally:
            self.run(f"PRAGMA busy_timeout = {int(1000 * _READ_WAIT)}")

    def _keep_waiting(self, deadline: float, progress: Progress) -> None:
        if time.monotonic() >= deadline:
            raise self._busy()
        progress.tick("Waiting for another writer", 0)

    def _busy(self) -> StoreBusyError:
        return StoreBusyError(
            f"{self.name} is busy: another process is writing to it. Nothing was changed. "
            "Try again later, or allow a longer --wait."
        )

    @contextlib.contextmanager
    def explained(self) -> Iterator[None]:
        """Turn SQLite's errors into ours."""
        try:
            yield
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def _explain(self, error: BaseException | None) -> IdpiError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_BUSY:
            return self._busy()
        if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
            return ReadOnlyError(self._why_unusable(error))
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            return StoreError(
                f"Could not read or write {self.name} ({error}). The disk or a file-size limit "
                "may be full. The store keeps its last complete state."
            )
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return StoreError(f"{self.name} is damaged ({error}). Restore it from a backup.")
        if isinstance(error, sqlite3.ProgrammingError) and "closed" in str(error):
            return StoreError(f"{self.name} has been closed.")
        return StoreError(f"{self.name}: {error}.")

    def _why_unusable(self, error: BaseException | None) -> str:
        if self.path and self.path.exists() and not os.access(self.path.parent, os.W_OK):
            return (
                f"{self.name} is in a read-only folder, where a live store cannot be used safely. "
                "Get write access to the folder, or read a copy made with `idpi backup`."
            )
        return f"Cannot open or write {self.name}: {error}. Check its folder and its permissions."

    @contextlib.contextmanager
    def guarded(self) -> Iterator[None]:
        """Let statements only read, and let Ctrl-C stop them."""

        def authorize(action: int, first: str | None, *_: str | None) -> int:
            harmless = action == sqlite3.SQLITE_PRAGMA and first in _DESCRIBING_PRAGMAS
            return (
                sqlite3.SQLITE_DENY if action in _FORBIDDEN and not harmless else sqlite3.SQLITE_OK
            )

        self.run("PRAGMA query_only = ON")
        self._driver.set_authorizer(authorize)
        # Python handles signals only while it runs, so SQLite is made to call it now and then.
        self._driver.set_progress_handler(lambda: 0, 100_000)
        try:
            yield
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_INTERRUPT:
                raise KeyboardInterrupt from None
            raise
        finally:
            self._driver.set_progress_handler(None, 0)
            self._driver.set_authorizer(None)
            self.run("PRAGMA query_only = OFF")


_FORBIDDEN = {
    sqlite3.SQLITE_ATTACH,
    sqlite3.SQLITE_DETACH,
    sqlite3.SQLITE_PRAGMA,
    sqlite3.SQLITE_SAVEPOINT,
    sqlite3.SQLITE_TRANSACTION,
}
_DESCRIBING_PRAGMAS = {"table_info", "table_xinfo", "table_list", "index_list", "index_info"}
