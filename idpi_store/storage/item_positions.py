"""An index of the transactions by item, so that a question reads only the items that it is about.

The rows are cut into *segments* of a few million entries. A segment lists the positions of each
item, in pages. The newest rows, too few for a segment, are the *tail* and are read as they are.
A segment in which a row changes is written afresh, so it holds nothing stale or dropped.
"""

import zlib
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import LargeBinary, bindparam, cast, delete, func, insert, select

from idpi_store.base import threads
from idpi_store.base.arrays import Flags, Ints, Ragged, distinct, join_lists
from idpi_store.base.progress import Progress
from idpi_store.base.ragged import transposed
from idpi_store.base.spool import Spooled
from idpi_store.storage import checksums, history, posting_codec
from idpi_store.storage.database import Database
from idpi_store.storage.json_sql import as_json, is_listed
from idpi_store.storage.schema import item_positions, item_segments
from idpi_store.storage.state import State

SEGMENT = 2_000_000
"""The entries from which the tail becomes a segment."""


class Segment(NamedTuple):
    first_row: int
    last_row: int
    n_entries: int
    first_page: int
    first_items: bytes
    """The item with which each page starts."""

    @property
    def pages(self) -> Ints:
        return self.first_page + np.arange(len(self.first_items) // 4)


class UnsoundError(Exception):
    """The index is damaged. The transactions may still be read."""


_segments, _pages = item_segments.c, item_positions.c
_SEGMENTS = select(item_segments).order_by(_segments.first_row)
_PAGES = select(cast(_pages.positions, LargeBinary), _pages.checksum).where(is_listed(_pages.id))
_LAST_PAGE = select(func.coalesce(func.max(_pages.id), 0))
_INSERT_SEGMENT, _INSERT_PAGES = (
    insert(item_segments),
    insert(item_positions).prefix_with("OR FAIL"),
)
_DELETE_SEGMENT = delete(item_segments).where(_segments.first_row == bindparam("first"))
_DELETE_PAGES = delete(item_positions).where(is_listed(_pages.id))


def load_segments(db: Database) -> list[Segment]:
    rows = db.rows(_SEGMENTS)
    if not all(map(checksums.is_sealed, rows)):
        raise UnsoundError
    return [Segment(*row) for *row, _ in rows]


def _encoded(rows: Ints, lists: Ragged) -> tuple[bytes, list[bytes]]:
    """Return the first items and the pages of a segment."""
    postings = transposed(lists, int(lists.items.max(initial=0)) + 1, rows - rows[0])
    first_items, pages = posting_codec.encode(postings, int(rows[-1] - rows[0]) + 1)
    return first_items.astype("<i4").tobytes(), pages


def _write(db: Database, rows: Ints, lists: Ragged | Spooled) -> Iterator[int]:
    """Index some transactions, in as many segments as they fill. Yield how many are done."""
    n_segments = max((total := int(lists.offsets[-1])) // SEGMENT, 1)
    cuts = np.searchsorted(lists.offsets, np.arange(n_segments) * total // n_segments)
    spans = list(pairwise(sorted({*cuts.tolist(), len(rows)})))
    encoded = threads.stream(lambda a, b: _encoded(rows[a:b], lists.span(a, b)), spans)
    for (start, stop), (first_items, pages) in zip(spans, encoded, strict=True):
        n_entries = int(lists.offsets[stop] - lists.offsets[start])
        ends = rows[[start, stop - 1]].tolist()
        segment = Segment(ends[0], ends[1], n_entries, db.value(_LAST_PAGE) + 1, first_items)
        db.run(_INSERT_SEGMENT, **segment._asdict(), checksum=checksums.of_values(*segment))
        ids = segment.pages.tolist()
        sums = list(map(zlib.crc32, pages, ids))
        db.bulk(_INSERT_PAGES, {"id": ids, "positions": pages, "checksum": sums})
        yield stop


def index_appended(db: Database, first_row: int, lists: Spooled) -> Iterator[int]:
    """Index many transactions in steps, while they are at hand. Few are left to `complete`."""
    if lists.n_entries >= SEGMENT:
        yield from _write(db, first_row + np.arange(lists.n_lists), lists)


def _sound_segments(db: Database) -> list[Segment]:
    """Return the segments, or drop all if one is damaged."""
    try:
        return load_segments(db)
    except UnsoundError:
        clear(db)
        return []


def forget_rows(db: Database, rows: Ints) -> None:
    """Drop the segments of rows that change or go, until `complete` writes them again."""
    rows = np.sort(rows)
    for segment in _sound_segments(db) if len(rows) else ():
        if np.ptp(np.searchsorted(rows, [segment.first_row, segment.last_row + 1])):
            db.run(_DELETE_PAGES, elements=as_json(segment.pages.tolist()))
            db.run(_DELETE_SEGMENT, first=segment.first_row)


def clear(db: Database) -> None:
    db.run(delete(item_positions))
    db.run(delete(item_segments))


def complete(db: Database, state: State, progress: Progress) -> None:
    """Index the rows that no segment has, bar a tail that is too short for one."""
    segments = _sound_segments(db)
    n_loose = state.n_entries - sum(segment.n_entries for segment in segments)
    step = 2 * SEGMENT * state.n_transactions // max(state.n_entries, 1) + 1
    gaps = zip(
        [1, *(each.last_row + 1 for each in segments)],
        [*(each.first_row for each in segments), state.last_row + 1],
        strict=True,
    )
    for first, stop in gaps:
        for start in range(first, stop, step):
            if n_loose < (SEGMENT if stop > state.last_row else 1):
                return
            rows, lists = history.load_range(db, start, min(start + step, stop) - 1, progress)
            for done in _write(db, rows, lists) if len(rows) else ():
                progress.tick("Indexing items", done, len(rows))
            n_loose -= len(lists.items)


def _read(db: Database, segment: Segment, items: Ints) -> Sequence[bytes]:
    """Return the pages of a segment that may have some of the rising `items`."""
    firsts = np.frombuffer(segment.first_items, "<i4")
    stops = np.append(items.searchsorted(firsts[1:], "right"), len(items))
    ids = segment.pages[items.searchsorted(firsts) < stops[: len(firsts)]].tolist()
    pages, sums = db.columns(_PAGES, elements=as_json(ids))
    if len(pages) != len(ids) or None in pages or tuple(map(zlib.crc32, pages, ids)) != sums:
        raise UnsoundError
    return pages


def stream_postings(
    db: Database,
    segments: list[Segment],
    wanted: Flags,
    progress: Progress,
    finish: Callable[[int, Ints, Ragged], Any],
) -> Iterator[Any]:
    """Yield what `finish` makes of each segment's first row, `wanted` items and their positions."""
    items, texts = np.flatnonzero(wanted), dict[int, Sequence[bytes]]()

    def fetch() -> Iterator[threads.Span]:
        for at, segment in enumerate(segments):
            progress.tick("Reading the store", at, len(segments))
            texts[at] = _read(db, segment, items)
            yield at, at + 1

    def parse(at: int, _stop: int) -> Any:
        first, last, *_ = segments[at]
        return finish(first, *posting_codec.decode(texts.pop(at), last - first + 1, wanted))

    return threads.stream(parse, fetch())


def load_indexed(
    db: Database, segments: list[Segment], wanted: Flags, progress: Progress
) -> tuple[Ints, Ragged]:
    """Return the rows of `segments` that hold a `wanted` item, and those items of each."""

    def by_row(first_row: int, found: Ints, postings: Ragged) -> tuple[Ints, Ragged]:
        positions, places = distinct(postings.items)
        lists = transposed(Ragged(postings.offsets, places), len(positions), found)
        return first_row + positions.astype(np.int64), lists

    read = stream_postings(db, segments, wanted, progress, by_row)
    pieces: list[Any] = list(zip(*read, strict=True)) or [[], []]
    return np.concatenate([np.zeros(0, np.int64), *pieces[0]]), join_lists(pieces[1])


def is_sound(db: Database, state: State, progress: Progress) -> bool:
    """Is each segment what its rows give, and is no row before the tail left out?"""
    try:
        segments, after = load_segments(db), 0
        for segment in segments:
            rows, lists = history.load_range(db, after + 1, after := segment.last_row, progress)
            start = int(np.searchsorted(rows, segment.first_row))
            if start == len(rows) or lists.offsets[start] or len(lists.items) != segment.n_entries:
                return False
            first_items, pages = _encoded(rows[start:], lists.span(start, len(rows)))
            stored = _read(db, segment, np.frombuffer(segment.first_items, "<i4"))
            if (first_items, pages) != (segment.first_items, list(stored)):
                return False
    except UnsoundError:
        return False
    return after <= state.last_row
