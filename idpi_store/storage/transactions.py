"""The stored transactions: a row each, with its item ids as a sorted JSON array."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import NO_DATE, Ints, Ragged, offsets_of
from idpi_store.base.progress import Progress
from idpi_store.errors import StoreError
from idpi_store.storage import item_lists
from idpi_store.storage.database import Database
from idpi_store.storage.items import as_json, n_item_ids
from idpi_store.storage.state import State

_ENTRIES_AT_ONCE = 500_000
_ROWS_AT_ONCE = 20_000


class Stored(NamedTuple):
    """Some stored transactions."""

    row: Ints
    batch: Ints
    items: Ragged


def _damaged(db: Database, fault: str) -> StoreError:
    return StoreError(f"{db.name} is damaged: {fault}. Restore it from a backup.")


def _decoded(db: Database, text: bytes, n_items: int) -> Ragged:
    try:
        return item_lists.decode(text, n_items)
    except ValueError as error:
        raise _damaged(db, str(error)) from error


def load_items(db: Database, state: State, after_row: int, progress: Progress) -> Ragged:
    """Return the items of the transactions after a row id, in no promised order."""
    share = _ENTRIES_AT_ONCE * state.n_transactions // max(state.n_entries, 1)
    step, n_items = max(1, min(_ROWS_AT_ONCE, share)), n_item_ids(db)
    texts: dict[int, bytes] = {}

    def fetch() -> Iterator[threads.Span]:
        start = after_row + 1
        while start := db.value("SELECT min(id) FROM transactions WHERE id >= ?", start):
            progress.tick("Reading the store", start, state.last_row)
            texts[start] = db.value(
                "SELECT CAST(group_concat(items, '') AS BLOB) FROM transactions"
                " WHERE id >= ? AND id < ?",
                start,
                start + step,
            )
            yield start, start + step
            start += step

    # Other threads parse while this one fetches.
    pieces = list(fetch()) if state.last_row - after_row <= step else fetch()
    items, sizes, length = np.empty(state.n_entries, np.int32), [np.zeros(0, np.int64)], 0
    for part in threads.stream(lambda at, _: _decoded(db, texts.pop(at), n_items), pieces):
        if length + len(part.items) > len(items):
            raise _damaged(db, "the transactions exceed their stored total")
        items[length : length + len(part.items)] = part.items
        length += len(part.items)
        sizes.append(part.sizes)
    return Ragged(offsets_of(np.concatenate(sizes)), items[:length])


def append(
    db: Database, batch: int, rows: Ragged, user_ids: Any, dates: Ints | None, progress: Progress
) -> None:
    """Append transactions. `user_ids` is None or a Polars series."""
    fields = ["items", *["user_id"] * (user_ids is not None), *["date"] * (dates is not None)]
    sql = f"INSERT OR FAIL INTO transactions (batch_id, {', '.join(fields)}) VALUES {{}}"
    marks = f"({batch}{',?' * len(fields)})"
    by_entries = np.searchsorted(rows.offsets, np.arange(0, len(rows.items), _ENTRIES_AT_ONCE))
    cuts = sorted({*by_entries.tolist(), *range(0, rows.n_lists, _ROWS_AT_ONCE), rows.n_lists})

    def columns(start: int, stop: int) -> tuple[int, list[Sequence[object]]]:
        values: list[Sequence[object]] = [item_lists.encode(rows.span(start, stop))]
        if user_ids is not None:
            values.append(user_ids[start:stop].to_list())
        if dates is not None:
            values.append(
                [None if date == NO_DATE else date for date in dates[start:stop].tolist()]
            )
        return stop, values

    for done, values in threads.stream(columns, list(pairwise(cuts))):
        db.insert(sql, marks, values)
        progress.tick("Storing transactions", done, rows.n_lists)


def last_row(db: Database) -> int:
    return int(db.value("SELECT seq FROM sqlite_sequence WHERE name = 'transactions'") or 0)


def _stored(
    db: Database, rows: Sequence[int], batches: Sequence[int], texts: Sequence[str]
) -> Stored:
    items = _decoded(db, "".join(texts).encode(), n_item_ids(db))
    return Stored(np.array(rows, np.int64), np.array(batches, np.int64), items)


def find_returning(db: Database, user_ids: Any) -> tuple[Ints, Stored]:
    """Return which of `user_ids`, a Polars series, are stored, and the latest row under each."""
    found: list[Any] = []
    if db.value("SELECT EXISTS (SELECT 1 FROM transactions WHERE user_id IS NOT NULL)"):
        for start in range(0, len(user_ids), 10 * _ROWS_AT_ONCE):
            found += db.rows(
                "SELECT e.key + ?, t.id, t.batch_id, t.items FROM json_each(?) e"
                " CROSS JOIN transactions t"
                " ON t.id = (SELECT max(id) FROM transactions WHERE user_id = e.value)",
                start,
                as_json(user_ids[start : start + 10 * _ROWS_AT_ONCE].to_list()),
            )
    places, *columns = list(zip(*sorted(found), strict=True)) or [()] * 4
    return np.array(places, np.int64), _stored(db, *columns)


def rewrite(db: Database, row_ids: Ints, rows: Ragged) -> None:
    sql = "UPDATE transactions SET items = new.column2 FROM (VALUES {}) new WHERE id = new.column1"
    db.insert(sql, "(?,?)", [row_ids.tolist(), item_lists.encode(rows)])


def advance_dates(db: Database, row_ids: Ints, dates: Ints) -> bool:
    """Give each row the later of its date and the new one. Did any change?"""
    dated, before = dates != NO_DATE, db.value("SELECT total_changes()")
    db.insert(
        "UPDATE transactions SET date = new.column2 FROM (VALUES {}) new"
        " WHERE id = new.column1 AND (date IS NULL OR date < new.column2)",
        "(?,?)",
        [row_ids[dated].tolist(), dates[dated].tolist()],
    )
    return bool(db.value("SELECT total_changes()") > before)


def load_row(db: Database, row_id: int) -> Stored:
    """Return one transaction, or none if it is gone."""
    return _stored(
        db, *db.columns("SELECT id, batch_id, items FROM transactions WHERE id = ?", row_id)
    )


def _remove(db: Database, condition: str, *values: object) -> Stored:
    columns = db.columns(f"SELECT id, batch_id, items FROM transactions WHERE {condition}", *values)
    # Users' rows are overwritten as they go. For saved work that would only cost time.
    db.run("PRAGMA secure_delete = ON")
    db.run(f"DELETE FROM transactions WHERE {condition}", *values)
    db.run("PRAGMA secure_delete = FAST")
    return _stored(db, *columns)


def remove_rows(db: Database, row_ids: Sequence[int]) -> Stored:
    return _remove(db, "id IN (SELECT value FROM json_each(?))", as_json(row_ids))


def remove_range(db: Database, first_row: int, final_row: int) -> Stored:
    return _remove(db, "id BETWEEN ? AND ?", first_row, final_row)


def remove_before(db: Database, date: int) -> Stored:
    return _remove(db, "date < ?", date)


def newest_date(db: Database) -> int | None:
    return db.value("SELECT max(date) FROM transactions WHERE date IS NOT NULL")  # type: ignore[no-any-return]


def n_dated(db: Database) -> int:
    return int(db.value("SELECT count(*) FROM transactions WHERE date IS NOT NULL"))


def rows_named(db: Database, transaction_id: str) -> list[tuple[int, str]]:
    """Return the row and the batch name of each transaction that users see under this id."""
    return db.rows(
        "SELECT t.id, b.name FROM transactions t JOIN batches b ON b.id = t.batch_id"
        " WHERE t.user_id = ? OR (t.id = ? AND t.user_id IS NULL AND CAST(t.id AS TEXT) = ?)",
        *[transaction_id] * 3,
    )


def holding(
    db: Database, items: Sequence[int], limit: int | None
) -> tuple[list[Sequence[Any]], Ragged]:
    """Return the ids, batch names and dates, and the items, of transactions with all `items`."""
    # The first test is cheap, and rules out most rows.
    *fields, texts = db.columns(
        "SELECT coalesce(t.user_id, CAST(t.id AS TEXT)), b.name, datetime(t.date, 'unixepoch'),"
        " t.items FROM transactions t CROSS JOIN batches b ON b.id = t.batch_id"
        " WHERE instr(CAST(t.items AS BLOB), CAST(? AS BLOB))"
        " AND NOT EXISTS (SELECT 1 FROM json_each(?)"
        " WHERE NOT instr(',' || trim(t.items, '[]') || ',', ',' || value || ','))"
        " ORDER BY t.id LIMIT ?",
        str(max(items)),
        as_json(items),
        -1 if limit is None else limit,
    )
    return fields, _decoded(db, "".join(texts).encode(), n_item_ids(db))
