"""The record of what each `add` brought: a row per file or Python object."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import (
    Executable,
    Table,
    bindparam,
    column,
    delete,
    exists,
    func,
    insert,
    literal_column,
    select,
    table,
)

from idpi_store.base.arrays import Ints
from idpi_store.storage import checksums, faults
from idpi_store.storage.database import Database
from idpi_store.storage.json_sql import as_json, is_listed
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
_WITH_IDS = _ALL.where(is_listed(batches.c.id))
_LATEST_FROM = (
    select(batches)
    .join(batch_files)
    .where(batch_files.c.file == bindparam("file"), batch_files.c.folder == bindparam("folder"))
    .order_by(literal_column("batch_files.rowid").desc())
    .limit(1)
)
_COVERING = (
    select(batches.c.id, batches.c.last_row)
    .where(batches.c.last_row >= bindparam("first"), batches.c.first_row <= bindparam("last"))
    .where(batches.c.last_row >= batches.c.first_row)
    .order_by(batches.c.id)
)
_N_FROM = select(func.count()).where(batches.c.file == bindparam("file"))
_sequence = table("sqlite_sequence", column("name"), column("seq"))
_LAST_ID = select(_sequence.c.seq).where(_sequence.c.name == "batches")
_TABLES = batches, batch_files, batch_overlaps
_SAVE = {each: insert(each).prefix_with("OR REPLACE") for each in _TABLES}


def _save(db: Database, into: Table, *values: object) -> None:
    """Store a row with its checksum, in place of any with the same key."""
    db.run(_SAVE[into], **dict(zip(into.c.keys(), checksums.sealed(*values), strict=True)))


def _checked(db: Database, statement: Executable, **values: object) -> list[list[Any]]:
    rows = db.rows(statement, **values)
    if not all(map(checksums.is_sealed, rows)):
        raise faults.damaged(db.name, "the record of a batch fails its checksum")
    return [row for *row, _ in rows]


def _load(db: Database, statement: Executable, **values: object) -> list[Batch]:
    return list(map(Batch._make, _checked(db, statement, **values)))


def check_all(db: Database) -> None:
    for each in _TABLES:
        _checked(db, select(each))


def seal_all(db: Database) -> None:
    """Give every row its checksum, trusting it as it is."""
    # The order of the files' rows says what a path held last.
    files = select(batch_files).order_by(literal_column("rowid"))
    for each, rows in zip(_TABLES, (_ALL, files, select(batch_overlaps)), strict=True):
        for *row, _ in db.rows(rows):
            _save(db, each, *row)


def every_batch(db: Database) -> list[Batch]:
    return _load(db, _ALL)


def named(db: Database, name: str) -> list[Batch]:
    return _load(db, _NAMED, name=name)


def with_digest(db: Database, digest: str) -> list[Batch]:
    return _load(db, _WITH_DIGEST, digest=digest)


def of_rows(db: Database, rows: Ints) -> Ints:
    """Return the batch of each of some rows. Their checksums must confirm it."""
    ids, last_rows = db.columns(_COVERING, first=int(rows.min()), last=int(rows.max()))
    return np.array([*ids, 0])[np.searchsorted(last_rows, rows)]


def with_ids(db: Database, ids: Sequence[int]) -> list[Batch]:
    """Return the batches that have these distinct ids, in order."""
    found = _load(db, _WITH_IDS, elements=as_json(ids))
    if len(found) != len(ids):
        raise faults.damaged(db.name, "the record of a batch is missing")
    return found


def note_file(db: Database, file: str, folder: str, batch: int) -> None:
    """Note that a file was seen to hold the content of a batch."""
    _save(db, batch_files, file, folder, batch)


def latest_from(db: Database, file: str, folder: str) -> Batch | None:
    """Return what the file at this path last held."""
    return next(iter(_load(db, _LATEST_FROM, file=file, folder=folder)), None)


def default_name(db: Database, file: str | None, batch: int) -> str:
    """Return an unused name for a batch, after its file if it has one."""
    stem = name = file or f"batch-{batch}"
    number = int(db.value(_N_FROM, file=file)) if file else 0
    while named(db, name):
        number += 1
        name = f"{stem}-{number}"
    return name


def next_id(db: Database) -> int:
    return int(db.value(_LAST_ID) or 0) + 1


def save_batch(db: Database, batch: Batch) -> None:
    _save(db, batches, *(int(value) if isinstance(value, bool) else value for value in batch))


def note_overlaps(db: Database, batch: int, earlier: Ints, kind: str) -> None:
    """Note that `batch` "repeated", "merged" or "replaced" transactions of `earlier` ones."""
    for other in np.unique(earlier).tolist():
        _save(db, batch_overlaps, batch, other, kind)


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
    _checked(db, select(batch_overlaps))
    return db.rows(_OVERLAPS, name=name)


def note_removed(db: Database, batch_of_each: Ints) -> None:
    ids, counts = np.unique(batch_of_each, return_counts=True)
    if len(ids):
        for batch, count in zip(with_ids(db, ids.tolist()), counts.tolist(), strict=True):
            save_batch(db, batch._replace(n_transactions=batch.n_transactions - count))


def delete_batch(db: Database, batch: int) -> None:
    for statement in _DELETES:
        db.run(statement, batch=batch)
