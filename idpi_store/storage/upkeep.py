"""The store as a whole file: integrity, copies, and the user's own SQL."""

import os
import sqlite3
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from idpi_store.errors import StoreError, UsageError
from idpi_store.storage.database import Database


def file_faults(db: Database) -> list[str]:
    """Return what SQLite's integrity check, and a look at rows that refer to others, find."""
    faults = [message for (message,) in db.rows("PRAGMA integrity_check") if message != "ok"]
    tests = {
        "a transaction's items are not a JSON array": (
            "transactions WHERE NOT json_valid(items) OR items GLOB '?*[^0-9,]*?'"
        ),
        "a batch's number of transactions is wrong": (
            "batches b WHERE n_transactions <> (SELECT count(*) FROM transactions"
            " WHERE id BETWEEN b.first_row AND b.last_row AND batch_id = b.id)"
        ),
        "pair_supports holds a pair that no analysis has": (
            "pair_supports s WHERE NOT EXISTS (SELECT 1 FROM pair_correlations c"
            " WHERE c.item_a = s.item_a AND c.item_b = s.item_b)"
        ),
    }
    return faults + [
        fault for fault, rows in tests.items() if db.value(f"SELECT EXISTS (SELECT 1 FROM {rows})")
    ]


def copy_to(db: Database, target: Path) -> None:
    """Write a consistent copy that is not in WAL mode. It appears whole or not at all."""
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".idpi-") as folder:
            draft = Path(folder) / "copy"
            with db.explained():
                db.run("VACUUM INTO ?", draft.resolve().as_uri())
            if db.path:
                draft.chmod(db.path.stat().st_mode & 0o666 | 0o200)
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(target)
    except OSError as error:
        raise StoreError(f"Cannot write {target}: {error.strerror}.") from error


def select(db: Database, query: str, values: Sequence[object]) -> tuple[list[str], list[Any]]:
    """Run one statement that only reads. Return its column names and rows."""
    try:
        with db.guarded():
            cursor = db.run(query, *values)
            return [column[0] for column in cursor.description or ()], cursor.fetchall()
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
        if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_AUTH):
            raise UsageError("`sql` only reads: give it one SELECT statement.") from error
        if code == sqlite3.SQLITE_ERROR:
            views = db.rows("SELECT name FROM sqlite_master WHERE type = 'view' ORDER BY name")
            names = ", ".join(name for (name,) in views)
            raise UsageError(f"SQL: {str(error).rstrip('.')}. The views are {names}.") from error
        raise
