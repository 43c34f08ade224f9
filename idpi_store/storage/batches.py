"""The record of what each `add` brought: a row per file or Python object."""

from typing import Any, NamedTuple

import numpy as np

from idpi_store.base.arrays import Ints
from idpi_store.storage.database import Database


class Batch(NamedTuple):
    id: int
    name: str
    """Files added under one `--batch` share their name."""
    file: str | None
    digest: str
    """Of all the transactions that were read, whether or not they were stored."""
    has_ids: bool
    n_read: int
    n_transactions: int
    """How many are in the store now."""
    first_row: int
    last_row: int
    added_at: str


def _select(db: Database, condition: str, *values: object) -> list[Batch]:
    sql = f"SELECT {', '.join(Batch._fields)} FROM batches WHERE {condition}"
    return [Batch(*row) for row in db.rows(sql, *values)]


def every_batch(db: Database) -> list[Batch]:
    return _select(db, "1 ORDER BY id")


def named(db: Database, name: str) -> list[Batch]:
    return _select(db, "name = ? ORDER BY id", name)


def with_digest(db: Database, digest: str) -> list[Batch]:
    return _select(db, "digest = ? ORDER BY id", digest)


def note_file(db: Database, file: str, folder: str, batch: int) -> None:
    """Note that a file was seen to hold the content of a batch."""
    db.run("REPLACE INTO batch_files VALUES (?, ?, ?)", file, folder, batch)


def latest_from(db: Database, file: str, folder: str) -> Batch | None:
    """Return what a file of this name last held, in the same folder if it was seen there."""
    latest = "SELECT batch_id FROM batch_files WHERE file = ? ORDER BY folder = ? DESC, rowid DESC"
    found = _select(db, f"id = ({latest})", file, folder)
    return found[0] if found else None


def n_from(db: Database, file: str) -> int:
    return int(db.value("SELECT count(*) FROM batches WHERE file = ?", file))


def next_id(db: Database) -> int:
    return int(db.value("SELECT seq FROM sqlite_sequence WHERE name = 'batches'") or 0) + 1


def insert(db: Database, batch: Batch) -> None:
    marks = ", ".join("?" * len(batch))
    db.run(f"INSERT INTO batches ({', '.join(Batch._fields)}) VALUES ({marks})", *batch)


def note_overlaps(db: Database, batch: int, earlier: Ints, kind: str) -> None:
    """Note that `batch` "repeated", "merged" or "replaced" transactions of `earlier` ones."""
    for other in np.unique(earlier).tolist():
        db.run("INSERT OR IGNORE INTO batch_overlaps VALUES (?, ?, ?)", batch, other, kind)


def has_overlaps(db: Database, batch: int) -> bool:
    return bool(db.value("SELECT EXISTS (SELECT 1 FROM batch_overlaps WHERE batch_id = ?)", batch))


def overlaps(db: Database, name: str) -> list[Any]:
    """Return (later name, earlier name, kind) wherever batch `name` overlaps another.

    The earlier name is None if that batch is gone.
    """
    return db.rows(
        "SELECT later.name, earlier.name, o.kind FROM batch_overlaps o"
        " JOIN batches later ON later.id = o.batch_id"
        " LEFT JOIN batches earlier ON earlier.id = o.earlier_id"
        " WHERE (later.name IS ?) <> (earlier.name IS ?) ORDER BY o.batch_id DESC",
        name,
        name,
    )


def note_removed(db: Database, batch_of_each: Ints) -> None:
    for batch, count in zip(*np.unique(batch_of_each, return_counts=True), strict=True):
        sql = "UPDATE batches SET n_transactions = n_transactions - ? WHERE id = ?"
        db.run(sql, int(count), int(batch))


def delete(db: Database, batch: int) -> None:
    db.run("DELETE FROM batches WHERE id = ?", batch)
    for table in ("batch_files", "batch_overlaps"):
        db.run(f"DELETE FROM {table} WHERE batch_id = ?", batch)
