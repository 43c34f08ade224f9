"""The store as a whole file: its integrity, copies of it, and erasing what was deleted."""

import sqlite3
import time
from pathlib import Path

import numpy as np
from sqlalchemy import exists, func, select

from idpi_store.base.files import replacing
from idpi_store.base.progress import Progress
from idpi_store.errors import StoreBusyError
from idpi_store.storage import (
    analyses,
    attribute_values,
    categories,
    checksums,
    items,
    labels,
    row_blocks,
    saved_work,
)
from idpi_store.storage.batches import check_all, seal_all
from idpi_store.storage.database import Database
from idpi_store.storage.schema import batches, transactions
from idpi_store.storage.state import State, load_state, save_state


def file_faults(db: Database) -> list[str]:
    """Return what SQLite's own checks, and a look at the transactions and batches, find."""
    faults = [text for (text,) in db.driver.execute("PRAGMA integrity_check") if text != "ok"]
    orphans = {table for table, *_ in db.driver.execute("PRAGMA foreign_key_check")}
    orphans -= {table.name for table in saved_work.TABLES}
    faults += [f"{table} refers to a row that is not there" for table in sorted(orphans)]
    listed, batch = transactions.c["items"], batches.c
    n_held = select(func.count()).where(
        transactions.c.id.between(batch.first_row, batch.last_row),
        transactions.c.batch_id == batch.id,
    )
    tests = {
        "a transaction's items are not a JSON array": (func.json_valid(listed) == 0)
        | listed.op("GLOB", is_comparison=True)("?*[^0-9,]*?"),
        "a batch's number of transactions is wrong": batch.n_transactions
        != n_held.scalar_subquery(),
    }
    return faults + [
        fault for fault, test in tests.items() if db.value(select(exists().where(test)))
    ]


def check_data(db: Database, progress: Progress) -> None:
    """Raise unless every name, label, category, batch and transaction matches its checksum."""
    from idpi_store.storage import transactions

    items.load_names(db)
    labels.check_all(db)
    categories.load_categories(db)
    attribute_values.load_values(db)
    row_blocks.load_all(db, load_state(db))
    check_all(db)
    transactions.check_all(db, progress)


def seal_data(db: Database, progress: Progress) -> State:
    """Give a store that was just migrated its checksums, trusting it as it is."""
    supports = items.load_supports(db, None)
    checksum = checksums.of_supports(np.arange(len(supports)), supports)
    save_state(db, state := load_state(db, checked=False)._replace(entries_checksum=checksum))
    # A new store has nothing more to seal, and need not wait for Numba.
    if len(supports) or state.last_row:
        from idpi_store.storage import item_positions, transactions

        items.seal_names(db)
        labels.seal_all(db)
        seal_all(db)
        transactions.seal_all(db, progress)
        item_positions.complete(db, state, progress)
    if analyses.holds_saved_work(db):
        saved_work.record_all(db)
    return state


def copy_to(db: Database, target: Path) -> None:
    """Write a consistent copy that is not in WAL mode. It appears whole or not at all."""
    with replacing(target, db.path) as draft, db.using():
        db.driver.execute("VACUUM INTO ?", [str(draft)])


def _erase_ceased_items(db: Database) -> None:
    state = load_state(db)
    # Neither a damaged support may pass for a ceased item, nor a damaged label be sealed in.
    items.load_supports(db, state.entries_checksum)
    labels.load_labels(db)
    if erased := items.erase_ceased(db, saved_work.named_items(db).union(labels.listed_items(db))):
        labels.delete_labels(db, erased)
        save_state(db, state._replace(catalog_version=state.catalog_version + 1))


def vacuum(db: Database, wait: float, progress: Progress) -> None:
    """Write the file afresh and empty its log, so that no byte of a deleted row is left.

    Attribute values that no longer occur go too, and so do the names and labels of such items
    unless something else names them.
    """
    deadline = time.monotonic() + wait
    with db.write(wait, progress):
        attribute_values.erase_unused(db)
        _erase_ceased_items(db)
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
