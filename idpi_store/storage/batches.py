"""The record of what each `add` brought: a row per file or Python object."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import (
    bindparam,
    column,
    delete,
    exists,
    func,
    insert,
    literal_column,
    select,
    table,
    update,
)

from idpi_store.base.arrays import Ints
from idpi_store.storage.database import Database
from idpi_store.storage.schema import batch_files, batch_overlaps, batches


class Batch(NamedTuple):
    id: int
    name: str
    """Files that were added under one name share it."""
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


_ALL = select(batches).order_by(batches.c.id)
_NAMED = _ALL.where(batches.c.name == bindparam("name"))
_WITH_DIGEST = _ALL.where(batches.c.digest == bindparam("digest"))
_LATEST_FROM = (
    select(batches)
    .join(batch_files)
    .where(batch_files.c.file == bindparam("file"), batch_files.c.folder == bindparam("folder"))
    .order_by(literal_column("batch_files.rowid").desc())
    .limit(1)
)
_N_FROM = select(func.count()).where(batches.c.file == bindparam("file"))
_sequence = table("sqlite_sequence", column("name"), column("seq"))
_LAST_ID = select(_sequence.c.seq).where(_sequence.c.name == "batches")
_INSERT = insert(batches)
_NOTE_FILE = insert(batch_files).prefix_with("OR REPLACE")
_NOTE_OVERLAP = insert(batch_overlaps).prefix_with("OR IGNORE")
_SHRINK = (
    update(batches)
    .values(n_transactions=batches.c.n_transactions - bindparam("count"))
    .where(batches.c.id == bindparam("batch"))
)


def every_batch(db: Database) -> list[Batch]:
    return list(map(Batch._make, db.rows(_ALL)))


def named(db: Database, name: str) -> list[Batch]:
    return list(map(Batch._make, db.rows(_NAMED, name=name)))


def with_digest(db: Database, digest: str) -> list[Batch]:
    return list(map(Batch._make, db.rows(_WITH_DIGEST, digest=digest)))


def note_file(db: Database, file: str, folder: str, batch: int) -> None:
    """Note that a file was seen to hold the content of a batch."""
    db.run(_NOTE_FILE, file=file, folder=folder, batch_id=batch)


def latest_from(db: Database, file: str, folder: str) -> Batch | None:
    """Return what the file at this path last held."""
    return next(map(Batch._make, db.rows(_LATEST_FROM, file=file, folder=folder)), None)


def n_from(db: Database, file: str) -> int:
    return int(db.value(_N_FROM, file=file))


def next_id(db: Database) -> int:
    return int(db.value(_LAST_ID) or 0) + 1


def insert_batch(db: Database, batch: Batch) -> None:
    db.run(_INSERT, **batch._asdict())


def note_overlaps(db: Database, batch: int, earlier: Ints, kind: str) -> None:
    """Note that `batch` "repeated", "merged" or "replaced" transactions of `earlier` ones."""
    others = np.unique(earlier).tolist()
    db.bulk(_NOTE_OVERLAP, {"earlier_id": others, "kind": [kind] * len(others)}, batch_id=batch)


def has_overlaps(db: Database, batch: int) -> bool:
    return bool(db.value(select(exists().where(batch_overlaps.c.batch_id == batch))))


_later, _earlier = batches.alias(), batches.alias()
_OVERLAPS = (
    select(_later.c.name, _earlier.c.name, batch_overlaps.c.kind)
    .join_from(batch_overlaps, _later)
    .outerjoin(_earlier, _earlier.c.id == batch_overlaps.c.earlier_id)
    .where(_later.c.name.is_(bindparam("name")) != _earlier.c.name.is_(bindparam("name")))
    .order_by(batch_overlaps.c.batch_id.desc())
)
_DELETES = [
    delete(key.table).where(key == bindparam("batch"))
    for key in (batch_files.c.batch_id, batch_overlaps.c.batch_id, batches.c.id)
]


def overlaps(db: Database, name: str) -> Sequence[Any]:
    """Return (later name, earlier name, kind) wherever batch `name` overlaps another.

    The earlier name is None if that batch is gone.
    """
    return db.rows(_OVERLAPS, name=name)


def note_removed(db: Database, batch_of_each: Ints) -> None:
    for batch, count in zip(*np.unique(batch_of_each, return_counts=True), strict=True):
        db.run(_SHRINK, count=int(count), batch=int(batch))


def delete_batch(db: Database, batch: int) -> None:
    for statement in _DELETES:
        db.run(statement, batch=batch)
