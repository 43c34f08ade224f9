"""The store as a whole file: copies of it, and erasing what was deleted."""

import sqlite3
import time
from pathlib import Path

from idpi_store.base.files import replacing
from idpi_store.base.progress import Progress
from idpi_store.errors import StoreBusyError
from idpi_store.storage import attribute_values, items, labels, saved_work
from idpi_store.storage.database import Database
from idpi_store.storage.state import load_state, save_state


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
