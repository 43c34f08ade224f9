"""Reads just some items of the transactions."""

import contextlib

import numpy as np

from idpi_store.base.arrays import Flags, Ints, Ragged, join_lists
from idpi_store.base.memory import Size
from idpi_store.base.ragged import item_supports, recode, take
from idpi_store.datasets.keys import keys_of
from idpi_store.datasets.selection import Subset, sizes_without
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.storage import faults, history, item_positions, row_blocks


def projected(snapshot: Snapshot, wanted: Flags) -> tuple[Ints, Ragged]:
    """Return the rows that hold a `wanted` item, and those items of each."""
    if isinstance(snapshot, Subset):
        return _of_subset(snapshot, wanted)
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


def _of_subset(subset: Subset, wanted: Flags) -> tuple[Ints, Ragged]:
    """Unless its transactions are at hand, share one reading of the index with other strata."""
    whole, level = subset.whole, subset.content.level
    items = wanted if level.of_item is None else np.append(wanted, False)[level.of_item]
    # An item that came only in expired rows may have an id beyond the supports that are kept.
    items = items[: len(whole.supports)]
    if subset.content.transactions is not None or not fits(whole, whole.supports[items].sum()):
        lists = join_lists([only(piece, wanted) for piece in subset.pieces()])
        return _filled(subset.rows, lists)
    last: list[tuple[Flags, Ints, Ragged]] = whole.kept("projection", None, list)
    if not (last and (last[0][0] >= items).all()):
        last.clear()
        (rows, lists), places = projected(whole, items), np.full(whole.n, -1, np.int32)
        places[np.searchsorted(keys_of(whole).blocks[0], rows)] = np.arange(len(rows))
        last.append((items, places, lists))
    _, places, lists = last[0]
    held = np.flatnonzero((at := places[subset.positions]) >= 0)
    return _filled(subset.rows[held], only(level.recoded(take(lists, at[held])), wanted))


def fits(snapshot: Snapshot, n_entries: float) -> bool:
    """Is there memory for so many of its entries, and as large a share of any other strata?"""
    n, total, n_items = snapshot.footprint
    held = int(total * float(n_entries) / max(snapshot.state.n_entries, 1))
    return snapshot.cache.memory.holds(Size(min(n, held), held, n_items))


def tail(
    snapshot: Snapshot, segments: list[item_positions.Segment], wanted: Flags
) -> tuple[Ints, Ragged]:
    """Like `projected`, for the rows of the whole store that come after `segments`."""
    rows, lists = rows_from(snapshot, segments[-1].last_row + 1 if segments else 1)
    return _filled(rows, only(lists, wanted))


def rows_from(snapshot: Snapshot, first: int) -> tuple[Ints, Ragged]:
    """Return the rows of the whole store from `first` on, with their items. Each is read once."""
    nothing = snapshot.state.last_row + 1, np.zeros(0, np.int64), join_lists([])
    held: list[tuple[int, Ints, Ragged]] = snapshot.kept("last rows", None, lambda: [nothing])
    start, rows, lists = held[0]
    if first < start:
        more = history.load_range(snapshot.db, first, start - 1, snapshot.progress)
        held[0] = _, rows, lists = first, np.append(more[0], rows), join_lists([more[1], lists])
    at = int(np.searchsorted(rows, first))
    return rows[at:], lists.span(at, len(rows))


def only(lists: Ragged, wanted: Flags) -> Ragged:
    """Return the lists with just their `wanted` items."""
    return recode(lists, np.where(wanted, np.arange(len(wanted)), -1))


def _filled(rows: Ints, lists: Ragged) -> tuple[Ints, Ragged]:
    at = np.flatnonzero(lists.sizes)
    return rows[at], Ragged(np.append(0, lists.offsets[at + 1]), lists.items)


def size_counts_without(snapshot: Snapshot, left_out: Ints) -> Ints:
    """Return how many transactions have each number of items, not counting those `left_out`."""
    counts = snapshot.size_counts()
    if len(left_out) == 0:
        return counts
    wanted = np.isin(np.arange(len(snapshot.supports)), left_out)
    if not fits(snapshot, snapshot.supports[wanted].sum()):
        return np.bincount(sizes_without(snapshot.pieces(), left_out), minlength=len(counts))
    rows, lost = projected(snapshot, wanted)
    if isinstance(snapshot, Subset):
        sizes = snapshot.content.sizes[np.searchsorted(snapshot.rows, rows)]
    else:
        sizes = row_blocks.load_some(snapshot.db, rows).n_items()
    before, after = (
        np.bincount(each, minlength=len(counts)) for each in (sizes, sizes - lost.sizes)
    )
    return counts - before + after
