"""Reads just some items of the store, or just the transactions that hold them."""

import contextlib
from functools import partial

import numpy as np

from idpi_store.base.arrays import Flags, Ints, Ragged, join_lists
from idpi_store.base.ragged import item_supports, recode, take
from idpi_store.datasets.selection import Subset
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.storage import faults, history, item_positions, row_blocks


def projected(snapshot: Snapshot, wanted: Flags) -> tuple[Ints, Ragged]:
    """Return the rows that hold a `wanted` item, and those items of each."""
    if isinstance(snapshot, Subset):
        return _only(snapshot.rows, snapshot.transactions(), wanted)
    db, progress, supports = snapshot.db, snapshot.progress, snapshot.supports * wanted

    def read(segments: list[item_positions.Segment]) -> tuple[Ints, Ragged] | None:
        indexed = item_positions.load_indexed(db, segments, wanted, progress)
        pieces = indexed, tail(snapshot, segments, wanted)
        lists = join_lists([piece[1] for piece in pieces])
        is_whole = np.array_equal(item_supports(lists, len(supports)), supports)
        return (np.concatenate([piece[0] for piece in pieces]), lists) if is_whole else None

    # A damaged index costs only time.
    with contextlib.suppress(item_positions.UnsoundError):
        if found := read(item_positions.load_segments(db)):
            return found
    if found := read([]):
        return found
    raise faults.damaged(db.name, "the transactions differ from the stored totals")


def tail(
    snapshot: Snapshot, segments: list[item_positions.Segment], wanted: Flags
) -> tuple[Ints, Ragged]:
    """Like `projected`, for the rows of the whole store that come after `segments`."""
    first, last = segments[-1].last_row + 1 if segments else 1, snapshot.state.last_row
    load = partial(history.load_range, snapshot.db, first, last, snapshot.progress)
    return _only(*snapshot.kept("tail", first, load), wanted)


def _only(rows: Ints, lists: Ragged, wanted: Flags) -> tuple[Ints, Ragged]:
    lists = recode(lists, np.where(wanted, np.arange(len(wanted)), -1))
    at = np.flatnonzero(lists.sizes)
    return rows[at], Ragged(np.append(0, lists.offsets[at + 1]), lists.items)


def rows_of(snapshot: Snapshot, rows: Ints) -> Ragged:
    """Return all items of the transactions in some rising rows."""
    if isinstance(snapshot, Subset):
        return take(snapshot.transactions(), np.searchsorted(snapshot.rows, rows))
    columns = row_blocks.load_some(snapshot.db, rows)
    return history.load_rows(snapshot.db, rows, columns, snapshot.progress)


def size_counts_without(snapshot: Snapshot, left_out: Ints) -> Ints:
    """Return how many transactions have each number of items, not counting those `left_out`."""
    counts = snapshot.size_counts()
    if len(left_out) == 0:
        return counts
    rows, lost = projected(snapshot, np.isin(np.arange(len(snapshot.supports)), left_out))
    if isinstance(snapshot, Subset):
        sizes = snapshot.transactions().sizes[np.searchsorted(snapshot.rows, rows)]
    else:
        sizes = row_blocks.load_some(snapshot.db, rows).n_items()
    before, after = (
        np.bincount(each, minlength=len(counts)) for each in (sizes, sizes - lost.sizes)
    )
    return counts - before + after
