"""Dates by the clock that their data was written in, which is what days and hours go by.

A stored date is in UTC. Any offset that it came with is an attribute, such as -08:00.
"""

import json

import numpy as np

from idpi_store.base.arrays import NO_DATE, Ints
from idpi_store.storage import attribute_values, attributes, row_blocks, transactions
from idpi_store.storage.attributes import Attributes, Texts
from idpi_store.storage.database import Database
from idpi_store.storage.json_sql import as_json

UTC_OFFSET = "utc_offset"
_DAY = 86_400
"""No offset is as large."""


def as_attribute(minutes: Ints | None) -> Attributes:
    """Spell offsets as SQLite's `datetime` takes them. UTC itself is no value."""
    if minutes is None:
        return {}
    levels, codes = np.unique(minutes, return_inverse=True)
    texts = ["{}{:02}:{:02}".format("+-"[x < 0], *divmod(abs(x), 60)) for x in levels.tolist()]
    return {UTC_OFFSET: (texts, np.where(minutes, codes, -1))}


def shifted(dates: Ints, minutes: Ints | None) -> Ints:
    return dates if minutes is None else dates + np.int64(60) * minutes * (dates != NO_DATE)


def _has_offsets(db: Database) -> bool:
    return UTC_OFFSET in attribute_values.load_keys(db)


def _minutes_by_id(db: Database) -> dict[int, int]:
    if not _has_offsets(db):
        return {}
    texts = attribute_values.load_values(db)[UTC_OFFSET]
    return {at: 60 * int(text[:3]) + int(text[0] + text[4:]) for at, text in texts.items()}


def of_columns(db: Database, columns: row_blocks.Columns) -> Ints:
    """Return each transaction's local seconds since 1970, or NO_DATE."""
    if not (by_id := _minutes_by_id(db)):
        return columns.seconds()
    minutes = np.zeros(max(by_id) + 2, np.int16)
    minutes[list(by_id)] = list(by_id.values())
    return shifted(columns.seconds(), minutes.take(columns.attributes, mode="clip").sum(axis=0))


def _between(db: Database, start: int, stop: int) -> tuple[Ints, Ints]:
    """Return the rows of a span in UTC, and their local times."""
    rows = np.sort(transactions.rows_dated(db, start, stop))
    return rows, of_columns(db, row_blocks.load_some(db, rows)) if len(rows) else rows


def rows_before(db: Database, local: int) -> Ints:
    if not _has_offsets(db):
        return transactions.rows_dated(db, NO_DATE, local)
    near, times = _between(db, local - _DAY, local + _DAY)
    return np.append(transactions.rows_dated(db, NO_DATE, local - _DAY), near[times < local])


def newest(db: Database) -> int | None:
    last = transactions.newest_date(db)
    if last is None or not _has_offsets(db):
        return last
    return int(_between(db, last - 2 * _DAY, last + 1)[1].max())


def redated(db: Database, values: Texts, minutes: Ints | None, later: Ints) -> Texts:
    """Return attributes in which the transactions that take a `later` date have its offset."""
    if minutes is None and not _has_offsets(db):
        return values
    new = attributes.value_ids(
        db, as_attribute(None if minutes is None else minutes[later]), len(later)
    )
    texts, offsets = list(values), set(_minutes_by_id(db))
    for at, own in zip(later.tolist(), new.tolist(), strict=True):
        ids = sorted({*json.loads(texts[at] or "[]")} - offsets | {*own} - {0})
        texts[at] = as_json(ids) if ids else None
    return texts
