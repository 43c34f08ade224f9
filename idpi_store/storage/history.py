"""Reads the items of many transactions: of all, checked by the totals, or of some, row by row."""

from collections.abc import Iterator, Sequence

import numpy as np
from sqlalchemy import Integer, LargeBinary, bindparam, cast, func, literal, literal_column, select

from idpi_store.base import threads
from idpi_store.base.arrays import Ints, Ragged, join_lists, matrix_lists, offsets_of
from idpi_store.base.progress import Progress
from idpi_store.storage import batches, checksums, faults, json_codec, row_blocks, row_checksums
from idpi_store.storage.database import Database
from idpi_store.storage.items import n_item_ids
from idpi_store.storage.json_sql import listed
from idpi_store.storage.schema import transactions
from idpi_store.storage.state import State

ENTRIES_AT_ONCE = 500_000
ROWS_AT_ONCE = 20_000

_rows = transactions.c
_first = bindparam("first", type_=Integer)
_items = cast(func.group_concat(_rows["items"], literal_column("''")), LargeBinary)
_others = func.coalesce(_rows.user_id, "").concat(func.coalesce(_rows.attributes, ""))
_texts = cast(func.group_concat(_others, literal(bytes([row_checksums.END_OF_TEXT]))), LargeBinary)
_in_range = _rows.id.between(_first, bindparam("last"))
_NEXT_ID = select(func.min(_rows.id)).where(_rows.id >= _first)
_ITEMS = select(_items).where(_in_range)
_RANGE = select(_items, _texts).where(_in_range)
# An outer join makes SQLite look each element up, in order.
_LISTED = select(_items, _texts).select_from(
    listed.outerjoin(transactions, _rows.id == listed.c.value + _first)
)


def decoded(db: Database, text: bytes | None, n_items: int) -> tuple[Ragged, int]:
    try:
        return json_codec.decode_lists(text or b"", n_items)
    except ValueError as error:
        raise faults.damaged(db.name, str(error)) from error


def _wrong_totals(db: Database) -> Exception:
    return faults.damaged(db.name, "the transactions differ from the stored totals")


def _rows_at_once(n_rows: int, n_entries: int) -> int:
    return max(1, min(ROWS_AT_ONCE, ENTRIES_AT_ONCE * n_rows // max(n_entries, 1)))


def stream_items(
    db: Database, state: State, since: State | None, progress: Progress
) -> Iterator[Ragged]:
    """Yield the items of all transactions, or of those appended `since` a state, in pieces.

    They are known to be right only once the last has been taken.
    """
    before = since or state._replace(last_row=0, n_transactions=0, n_entries=0, entries_checksum=0)
    n, length, checksum = before.n_transactions, before.n_entries, before.entries_checksum
    step, n_items = _rows_at_once(state.n_transactions, state.n_entries), n_item_ids(db)
    texts: dict[int, bytes] = {}

    def fetch() -> Iterator[threads.Span]:
        start = before.last_row + 1
        while start:
            progress.tick("Reading the store", start, state.last_row)
            texts[start] = db.value(_ITEMS, first=start, last=start + step - 1)
            yield start, start + step
            start = start + step <= state.last_row and db.value(_NEXT_ID, first=start + step)

    # Other threads parse while this one fetches.
    pieces = list(fetch()) if state.last_row - before.last_row <= step else fetch()
    for piece, total in threads.stream(lambda at, _: decoded(db, texts.pop(at), n_items), pieces):
        n, length = n + piece.n_lists, length + len(piece.items)
        checksum = checksums.added(checksum, total)
        if length > state.n_entries:
            break
        yield piece
    if (n, length, checksum) != (state.n_transactions, state.n_entries, state.entries_checksum):
        raise _wrong_totals(db)


def load_items(db: Database, state: State, since: State | None, progress: Progress) -> Ragged:
    """Like `stream_items`, in one piece."""
    items = np.empty(state.n_entries - (since.n_entries if since else 0), np.int32)
    sizes, length = [], 0
    for piece in stream_items(db, state, since, progress):
        items[length : (length := length + len(piece.items))] = piece.items
        sizes.append(piece.sizes)
    return Ragged(offsets_of(np.concatenate(sizes)), items)


def load_range(db: Database, first: int, last: int, progress: Progress) -> tuple[Ints, Ragged]:
    """Return the row ids and the items of the transactions from one row to another."""
    rows, columns = row_blocks.load_range(db, first, last)
    return rows, load_rows(db, rows, columns, progress, is_range=True)


def load_rows(
    db: Database,
    rows: Ints,
    columns: row_blocks.Columns,
    progress: Progress,
    *,
    is_range: bool = False,
) -> Ragged:
    """Return the items of the transactions in some rising `rows`, which have these `columns`."""
    if len(rows) == 0:
        return join_lists([])
    n_items, dates = n_item_ids(db), columns.seconds()
    batch_ids = batches.of_rows(db, rows)
    texts: dict[int, Sequence[bytes | None]] = {}

    def fetch() -> Iterator[threads.Span]:
        start, step = 0, 100
        while len(some := rows[start : start + step]):
            progress.tick("Reading the store", start, len(rows))
            first, last = int(some[0]), int(some[-1])
            if is_range or last - first < len(some):
                texts[start] = db.rows(_RANGE, first=first, last=last)[0]
            else:
                (offsets,) = json_codec.encode_lists(matrix_lists(some[None] - first))
                texts[start] = db.rows(_LISTED, first=first, elements=offsets)[0]
            step = _rows_at_once(len(some), len(texts[start][0] or b"") // 4)
            yield start, (start := start + len(some))

    def parse(start: int, stop: int) -> Ragged:
        (items, others), at = texts.pop(start), slice(start, stop)
        lists, _ = decoded(db, items, n_items)
        if lists.n_lists != stop - start:
            raise _wrong_totals(db)
        sums = row_checksums.of_rows(rows[at], batch_ids[at], lists, dates[at], others or b"")
        row_blocks.require(db, rows[at], sums == columns.checksums[0, at].astype(np.uint16))
        return lists

    return join_lists(list(threads.stream(parse, fetch())))
