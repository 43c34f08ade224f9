"""Users' own SQL, which can only read."""

import contextlib
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import sqlalchemy

from idpi_store.base.progress import Progress
from idpi_store.base.spelling import command
from idpi_store.errors import UsageError
from idpi_store.storage import connections, faults
from idpi_store.storage.database import Database

_BLOCK = 10_000
_FORBIDDEN = {
    sqlite3.SQLITE_ATTACH,
    sqlite3.SQLITE_DETACH,
    sqlite3.SQLITE_PRAGMA,
    sqlite3.SQLITE_SAVEPOINT,
    sqlite3.SQLITE_TRANSACTION,
}
_DESCRIBING_PRAGMAS = {"table_info", "table_xinfo", "table_list", "index_list", "index_info"}
_VIEWS = "SELECT name FROM sqlite_master WHERE type = 'view' ORDER BY name"


def select(
    db: Database, query: str, values: Sequence[object], limit: int | None, progress: Progress
) -> Iterator[tuple[list[str], list[Any]]]:
    """Run one statement. Yield its column names with each block of rows, at least once."""
    try:
        with _guarded(db.driver, progress), contextlib.closing(db.driver.cursor()) as cursor:
            cursor.execute(query, values)
            names, left = [column[0] for column in cursor.description or ()], limit
            while True:
                wanted = _BLOCK if left is None else min(left, _BLOCK)
                rows = cursor.fetchmany(wanted) if wanted else []
                yield names, rows
                left = None if left is None else left - len(rows)
                if len(rows) < wanted or left == 0:
                    return
    except (sqlite3.Error, OverflowError, UnicodeEncodeError) as error:
        if faults.code_of(error) in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_AUTH):
            raise UsageError(
                f"{command('sql')} only reads: give it one SELECT statement."
            ) from error
        if faults.code_of(error) in (sqlite3.SQLITE_OK, sqlite3.SQLITE_ERROR):
            views = ", ".join(name for (name,) in db.driver.execute(_VIEWS))
            raise UsageError(f"SQL: {str(error).rstrip('.')}. The views are {views}.") from error
        raise


@contextlib.contextmanager
def _guarded(driver: sqlite3.Connection, progress: Progress) -> Iterator[None]:
    """Let statements only read, and let Ctrl-C and the time limit stop them."""
    stops: list[BaseException] = []

    def authorize(action: int, first: str | None, *_: str | None) -> int:
        harmless = action == sqlite3.SQLITE_PRAGMA and first in _DESCRIBING_PRAGMAS
        return sqlite3.SQLITE_DENY if action in _FORBIDDEN and not harmless else sqlite3.SQLITE_OK

    def is_stopped() -> bool:
        try:
            progress.silenced().tick("Running the query", 0)
        except BaseException as stop:
            stops.append(stop)
        return bool(stops)

    driver.execute("PRAGMA query_only = ON")
    driver.set_authorizer(authorize)
    # Python handles signals only while it runs, so SQLite is made to call it now and then.
    driver.set_progress_handler(is_stopped, 100_000)
    # A blob that is cast to text need not be valid UTF-8.
    driver.text_factory = lambda text: text.decode(errors="backslashreplace")
    try:
        yield
    except sqlite3.OperationalError as error:
        if faults.code_of(error) == sqlite3.SQLITE_INTERRUPT:
            raise (stops[0] if stops else KeyboardInterrupt) from None
        raise
    finally:
        driver.text_factory = str
        driver.set_progress_handler(None, 0)
        driver.set_authorizer(None)
        driver.execute("PRAGMA query_only = OFF")


def read_only_engine(current: Callable[[], Database]) -> sqlalchemy.Engine:
    """Return an engine each of whose connections sees the store as it is by then."""

    def connect() -> sqlite3.Connection:
        db = current()
        with db.read():
            if db.driver.path and not connections.is_guest(db.driver.path):
                return connections.connect(db.path, "mode=ro")
            # Nobody else can open a store in memory, and a guest may hold no lock for long.
            copy = connections.private_copy(db.driver)
        copy.execute("PRAGMA query_only = ON")
        return copy

    return sqlalchemy.create_engine("sqlite://", creator=connect, poolclass=sqlalchemy.NullPool)
