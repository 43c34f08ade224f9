"""The stored transactions: a row each, with its item ids as a sorted JSON array."""

import contextlib
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import (
    Text,
    bindparam,
    cast,
    delete,
    exists,
    func,
    insert,
    select,
    union_all,
    update,
)

from idpi_store.base import threads
from idpi_store.base.arrays import NO_DATE, Ints, Ragged
from idpi_store.base.progress import Progress
from idpi_store.base.ragged import take
from idpi_store.base.spool import Spooled
from idpi_store.storage import faults, item_positions, json_codec, row_blocks, row_checksums
from idpi_store.storage.attributes import Texts, encode
from idpi_store.storage.batches import Batch, with_ids
from idpi_store.storage.database import NEW_ROW, NEW_VALUE, Database
from idpi_store.storage.history import ENTRIES_AT_ONCE, ROWS_AT_ONCE, decoded
from idpi_store.storage.items import n_item_ids
from idpi_store.storage.json_sql import as_json, is_listed, listed
from idpi_store.storage.schema import batches, transactions

_SHORT = 50
"""With more entries to a row, indexing the ids afterwards costs more than it saves."""

_id, _date, _user_id = transactions.c.id, transactions.c.date, transactions.c.user_id
_items = transactions.c["items"]
_shown_id = func.coalesce(_user_id, cast(_id, Text))
_in_range = _id.between(bindparam("first"), bindparam("last"))
_INSERT = insert(transactions).prefix_with("OR FAIL")
_STORED = select(
    _id,
    transactions.c.batch_id,
    _items,
    func.coalesce(_date, NO_DATE),
    _user_id,
    transactions.c.attributes,
)
_FROM = _STORED.where(_id >= bindparam("first")).order_by(_id).limit(ROWS_AT_ONCE)
_UPDATE = update(transactions).where(_id == NEW_ROW)
_REWRITE = _UPDATE.values(items=NEW_VALUE)
_REDATE = _UPDATE.values(date=NEW_VALUE)
_REATTRIBUTE = _UPDATE.values(attributes=NEW_VALUE)
_LAST_INSERTED = select(func.last_insert_rowid())
_NEWEST_DATE = select(func.max(_date)).where(_date.is_not(None))
_ANY_USER_ID = select(exists().where(_user_id.is_not(None)))
_namesake = transactions.alias()
_latest = select(func.max(_namesake.c.id)).where(_namesake.c.user_id == listed.c.value)
_RETURNING = select(listed.c.key + bindparam("start"), _id).join_from(
    listed, transactions, _id == _latest.correlate(listed).scalar_subquery()
)
_LISTED = _STORED.join_from(listed, transactions, _id == listed.c.value).order_by(listed.c.key)
_DELETE = delete(transactions).where(is_listed(_id))
_BY_RANGE = select(_id).where(_in_range)
_BY_DATE = select(_id).where(_date >= bindparam("start"), _date < bindparam("stop"))
_of_batch = _id.between(batches.c.first_row, batches.c.last_row)
_ends = (select(end(_id)).where(_of_batch).correlate(batches) for end in (func.min, func.max))
_END_IDS = select(_user_id).where(
    _id.in_(union_all(*(select(end.scalar_subquery()).select_from(batches) for end in _ends))),
    _user_id.contains(".0"),
)


class Stored(NamedTuple):
    """Some stored transactions."""

    row: Ints
    batch: Ints
    items: Ragged
    date: Ints
    user_id: Texts
    attributes: Texts
    """Like `user_id`, it may be empty if no transaction has any."""

    def columns(self) -> row_blocks.Columns:
        texts, values = self.user_id, None
        if any(self.attributes):
            texts = [f"{a or ''}{b or ''}" for a, b in zip_longest(texts, self.attributes)]
            arrays = "".join([each or "[]" for each in self.attributes])
            values, _ = json_codec.decode_lists(arrays.encode(), 2**31)
        joined = row_checksums.joined_texts(texts)
        sums = row_checksums.of_rows(self.row, self.batch, self.items, self.date, joined)
        return row_blocks.Columns.of(sums, self.items.sizes, self.date, values)


def load_ids(db: Database) -> Sequence[str]:
    """Return the id that users see of each transaction, in order."""
    return db.columns(select(_shown_id).order_by(_id))[0]


def append(
    db: Database,
    batch: int,
    first_row: int,
    lists: Spooled,
    user_ids: Any,
    dates: Ints | None,
    value_ids: Ints,
    progress: Progress,
) -> None:
    """Append transactions, which SQLite numbers from `first_row`.

    `user_ids` is None or a Polars series.
    """
    by_entries = np.searchsorted(lists.offsets, np.arange(0, lists.n_entries, ENTRIES_AT_ONCE))
    cuts = sorted({*by_entries.tolist(), *range(0, lists.n_lists, ROWS_AT_ONCE), lists.n_lists})

    def columns(start: int, stop: int) -> tuple[int, dict[str, Sequence[object]], Ints, Any]:
        new = Stored(
            np.arange(first_row + start, first_row + stop),
            np.full(stop - start, batch),
            lists.span(start, stop),
            np.full(stop - start, NO_DATE) if dates is None else dates[start:stop].astype(np.int64),
            () if user_ids is None else user_ids[start:stop].to_list(),
            encode(value_ids[start:stop]),
        )
        values: dict[str, Sequence[object]] = {"items": json_codec.encode_lists(new.items)}
        if user_ids is not None:
            values["compact_id"] = _as_numbers(user_ids[start:stop]) or new.user_id
        if dates is not None:
            values["date"] = [None if at == NO_DATE else at for at in new.date.tolist()]
        if new.attributes:
            values["attributes"] = new.attributes
        return stop, values, new.row, new.columns()

    indexing, n_indexed = item_positions.index_appended(db, first_row, lists), 0
    is_bulk = first_row == 1 and user_ids is not None and lists.n_entries < _SHORT * lists.n_lists
    with db.deferring("transactions_by_user_id", when=is_bulk):
        for done, values, rows, sums in threads.stream(columns, list(pairwise(cuts))):
            db.bulk(_INSERT, values, batch_id=batch)
            if db.value(_LAST_INSERTED) != rows[-1]:
                raise faults.damaged(db.name, "the row ids differ from the stored totals")
            row_blocks.save(db, rows, sums)
            progress.tick("Storing transactions", done, lists.n_lists)
            # In step, other threads encode the index while SQLite stores the rows.
            while n_indexed < done:
                n_indexed = next(indexing, lists.n_lists)


def _as_numbers(ids: Any) -> list[int]:
    """Return a series of ids as integers, if those give the same texts back, or else nothing."""
    numbers = ids.cast(int, strict=False)
    return numbers.to_list() if numbers.cast(str).equals(ids) else []


def _unchecked(db: Database, columns: Sequence[Sequence[Any]]) -> Stored:
    rows, batch_ids, texts, dates, user_ids, attributes = columns
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        lists, _ = decoded(db, "".join(texts).encode(), n_item_ids(db))
        numbers = [np.fromiter(each, np.int64, len(each)) for each in (rows, batch_ids, dates)]
        kinds = {*map(type, user_ids), *map(type, attributes)}
        if lists.n_lists == len(texts) and kinds <= {str, type(None)}:
            return Stored(numbers[0], numbers[1], lists, numbers[2], user_ids, attributes)
    raise faults.damaged(db.name, "a transaction cannot be read")


def _checked(db: Database, stored: Stored) -> Stored:
    with contextlib.suppress(ValueError):
        if len(rows := stored.row):
            row_blocks.require(db, rows, row_blocks.load_some(db, rows).equals(stored.columns()))
        return stored
    raise faults.damaged(db.name, "a transaction cannot be read")


def _every_row(db: Database, progress: Progress) -> Iterator[Stored]:
    first = 0
    while (columns := db.columns(_FROM, first=first))[0]:
        progress.tick("Reading the store", first)
        yield _unchecked(db, columns)
        first = max(first, *columns[0]) + 1


def check_all(db: Database, progress: Progress) -> None:
    for stored in _every_row(db, progress):
        _checked(db, stored)


def seal_all(db: Database, progress: Progress) -> None:
    """Give every row its checksum, trusting it as it is."""
    for stored in _every_row(db, progress):
        row_blocks.save(db, stored.row, stored.columns())


def find_returning(db: Database, user_ids: Any) -> Ints:
    """Return which of `user_ids`, a Polars series, are stored, and the latest row under each."""
    found = [np.zeros((2, 0), np.int64)]
    for start in range(0, len(user_ids) if db.value(_ANY_USER_ID) else 0, 5 * ROWS_AT_ONCE):
        wanted = as_json(user_ids[start : start + 5 * ROWS_AT_ONCE].to_list())
        some = np.array(db.columns(_RETURNING, start=start, elements=wanted), np.int64)
        found.append(some[:, some[0].argsort()])
    return np.hstack(found)


def end_ids_with_zeros(db: Database) -> Sequence[str]:
    """Return the ids that hold ".0", among those of each batch's first and last transaction."""
    return db.columns(_END_IDS)[0]


def merge(
    db: Database, stored: Stored, items: Ragged, dates: Ints | None, attributes: Texts
) -> bool:
    """Give each row `items` and `attributes`, which hold its own, and the later date.

    Did anything but the items change?
    """
    grew = np.flatnonzero(items.sizes > stored.items.sizes)
    item_positions.forget_rows(db, stored.row[grew])
    texts = json_codec.encode_lists(take(items, grew))
    db.bulk(_REWRITE, {"row": stored.row[grew].tolist(), "value": texts})
    dates = stored.date if dates is None else np.maximum(stored.date, dates)
    later = dates != stored.date
    db.bulk(_REDATE, {"row": stored.row[later].tolist(), "value": dates[later].tolist()})
    gained = [at for at, text in enumerate(attributes) if text != stored.attributes[at]]
    values = [attributes[at] for at in gained]
    db.bulk(_REATTRIBUTE, {"row": stored.row[gained].tolist(), "value": values})
    after = stored._replace(items=items, date=dates, attributes=attributes)
    row_blocks.save(db, stored.row, after.columns())
    return bool(later.any() or gained)


def load_rows(db: Database, rows: Sequence[int]) -> Stored:
    """Return transactions in the order given, but for those that are gone."""
    return _checked(db, _unchecked(db, db.columns(_LISTED, elements=as_json(rows))))


def remove_rows(db: Database, rows: Sequence[int]) -> Stored:
    gone = load_rows(db, rows)
    # Users' rows are overwritten as they go. For saved work that would only cost time.
    db.pragma("secure_delete = ON")
    db.run(_DELETE, elements=as_json(rows))
    item_positions.forget_rows(db, gone.row)
    db.pragma("secure_delete = FAST")
    row_blocks.save(db, gone.row, None)
    return gone


def rows_of_batch(db: Database, batch: Batch) -> Ints:
    ends = {"first": batch.first_row, "last": batch.last_row}
    rows = np.fromiter(db.connection.scalars(_BY_RANGE, ends), np.int64)
    if len(rows) != batch.n_transactions:
        raise faults.damaged(db.name, "a batch's number of transactions is wrong")
    return rows


def rows_dated(db: Database, start: int, stop: int) -> Ints:
    return np.fromiter(db.connection.scalars(_BY_DATE, {"start": start, "stop": stop}), np.int64)


def newest_date(db: Database) -> int | None:
    return db.value(_NEWEST_DATE)  # type: ignore[no-any-return]


def n_dated(db: Database) -> int:
    return int(db.value(select(func.count()).where(_date.is_not(None))))


_wanted = bindparam("wanted", type_=Text)
_NAMED = (
    select(_id, batches.c.name)
    .join_from(transactions, batches)
    .where((_user_id == _wanted) | ((_id == _wanted) & (_shown_id == _wanted)))
)
_SHOWN = _STORED.add_columns(_shown_id, func.datetime(_date, "unixepoch"))
_SHOWN = _SHOWN.where(is_listed(_id)).order_by(_id)


def rows_named(db: Database, transaction_id: str) -> Sequence[tuple[int, str]]:
    """Return the row and the batch name of each transaction that users see under this id."""
    return db.rows(_NAMED, wanted=transaction_id)


def describe(db: Database, rows: Ints) -> tuple[list[Sequence[Any]], Ragged]:
    """Return the ids, batch names and dates, and the items, of the transactions in rising rows."""
    *columns, ids, dates = db.columns(_SHOWN, elements=as_json(rows.tolist()))
    stored = _checked(db, _unchecked(db, columns))
    if not np.array_equal(stored.row, rows):
        raise faults.damaged(db.name, "a transaction is missing")
    names = {batch.id: batch.name for batch in with_ids(db, np.unique(stored.batch).tolist())}
    return [ids, [names[batch] for batch in columns[1]], dates], stored.items
