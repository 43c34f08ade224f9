"""The store as a whole file: its integrity, copies of it, and erasing what was deleted."""

import sqlite3
import time
from pathlib import Path

from sqlalchemy import exists, func, select

from idpi_store.base.files import replacing
from idpi_store.base.progress import Progress
from idpi_store.errors import StoreBusyError
from idpi_store.storage.database import Database
from idpi_store.storage.schema import batches, transactions


def file_faults(db: Database) -> list[str]:
    """Return what SQLite's own checks, and a look at the transactions and batches, find."""
    faults = [text for (text,) in db.driver.execute("PRAGMA integrity_check") if text != "ok"]
    orphans = {table for table, *_ in db.driver.execute("PRAGMA foreign_key_check")}
    faults += [f"{table} refers to a row that is not there" for table in sorted(orphans)]
    items, batch = transactions.c["items"], batches.c
    n_held = select(func.count()).where(
        transactions.c.id.between(batch.first_row, batch.last_row),
        transactions.c.batch_id == batch.id,
    )
    tests = {
        "a transaction's items are not a JSON array": (func.json_valid(items) == 0)
        | items.op("GLOB", is_comparison=True)("?*[^0-9,]*?"),
        "a batch's number of transactions is wrong": batch.n_transactions
        != n_held.scalar_subquery(),
    }
    return faults + [
        fault for fault, test in tests.items() if db.value(select(exists().where(test)))
    ]


def copy_to(db: Database, target: Path) -> None:
    """Write a consistent copy that is not in WAL mode. It appears whole or not at all."""
    with replacing(target, db.path) as draft, db.using():
        db.driver.execute("VACUUM INTO ?", [str(draft)])


def vacuum(db: Database, wait: float, progress: Progress) -> None:
    """Write the file afresh and empty its log, so that no byte of a deleted row is left."""
    deadline = time.monotonic() + wait
    with db.using():
        when_free = db.waiting(wait, progress)
        when_free("VACUUM")
        while when_free("PRAGMA wal_checkpoint(TRUNCATE)")[0][0] != sqlite3.SQLITE_OK:
            if time.monotonic() > deadline:
                raise StoreBusyError(
                    f"Another process is still reading an earlier state of {db.name}, so that "
                    "state is not yet erased. Try again when it has finished."
                )
            progress.tick("Waiting for readers", 0)
