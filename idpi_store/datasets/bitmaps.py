"""Counts itemsets of common items on bitmaps that come straight from the index by item.

An update needs a few new candidates each night. Building a MEIT for them would take several times
as long as reading their items.
"""

import contextlib
from collections.abc import Iterator

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Flags, Ints, Ragged, offsets_of
from idpi_store.base.bits import ONE
from idpi_store.base.jit import lean
from idpi_store.base.memory import Size
from idpi_store.base.progress import Progress
from idpi_store.base.ragged import list_at, transposed
from idpi_store.datasets import holders
from idpi_store.datasets.on_demand import OnDemand
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.index.covers import Covers, add_supports, new_stack
from idpi_store.storage import item_positions

_WORDS_AN_ENTRY = 50
"""Indexing an entry takes as long as intersecting so many words, which a MEIT makes fewer."""


class Bitmaps(OnDemand):
    """The whole store. Each item's rows are read once, unless a MEIT is at hand or is better."""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        n_words = snapshot.state.last_row // 64 + 1
        self._room = np.where(4 * self.supports >= n_words, n_words, self.supports)
        """The most words that each item's cover takes."""
        self._n_used = 0
        self._covers = Covers(
            np.full(n_words, 2**64 - 1, np.uint64),
            np.zeros(self.n_items, np.int64),
            np.zeros(self.n_items, np.int64),
            self.supports.astype(np.int64),
            np.zeros(0, np.int32),
            np.zeros(0, np.uint64),
        )

    def count(self, itemsets: Ragged, progress: Progress | None = None) -> Ints:
        snapshot = self._snapshot
        if itemsets.n_lists == 0 or snapshot.is_indexed or snapshot.cache.cluster:
            return super().count(itemsets, progress)
        is_read = self._covers.lengths > 0
        held = is_read | (np.bincount(itemsets.items, minlength=self.n_items) > 0)
        work = self._room[itemsets.items[itemsets.offsets[:-1]]]
        # A MEIT would go through these items' entries, and through the tail.
        n_entries = self.supports[held].sum() + min(
            snapshot.state.n_entries, item_positions.SEGMENT
        )
        size = Size(0, 2 * int(self._room[held].sum()), self.n_items)
        is_better = work.sum() // _WORDS_AN_ENTRY <= n_entries and snapshot.cache.memory.holds(size)
        if not (is_better and self._read(held & ~is_read & (self.supports > 0))):
            return super().count(itemsets, progress)
        covers, depth = self._covers, int(itemsets.sizes.max())
        supports = np.zeros(itemsets.n_lists, np.int32)

        def piece(start: int, stop: int) -> int:
            stack, lengths = new_stack(covers, depth), np.empty(depth, np.int64)
            add_supports(covers, itemsets.span(start, stop), stack, lengths, supports[start:stop])
            return stop

        for done in threads.stream(piece, threads.spans(60 + work / 2)):
            snapshot.progress.tick("Counting itemsets", done, len(supports))
        return supports

    def _read(self, wanted: Flags) -> bool:
        """Add the covers of more items. Did that succeed?"""
        if not wanted.any():
            return True
        covers, unseen = self._with_room(wanted), self.supports * wanted
        with contextlib.suppress(item_positions.UnsoundError):
            for first_row, items, postings in self._postings(wanted):
                unseen[items] -= postings.sizes
                if unseen.min() < 0:
                    break
                _set_bits(postings, items, first_row, covers)
        covers.lengths[wanted] *= not unseen.any()
        return not unseen.any()

    def _with_room(self, wanted: Flags) -> Covers:
        """Give items their places. Spare room costs nothing until it is written, and copies do."""
        starts, old = self._n_used + offsets_of(self._room * wanted), self._covers
        old.offsets[wanted] = starts[:-1][wanted]
        if starts[-1] > len(old.words):
            places, words = np.zeros(2 * starts[-1], np.int32), np.zeros(2 * starts[-1], np.uint64)
            used = slice(self._n_used)
            places[used], words[used] = old.places[used], old.words[used]
            self._covers = old._replace(places=places, words=words)
        self._n_used = int(starts[-1])
        return self._covers

    def _postings(self, wanted: Flags) -> Iterator[tuple[int, Ints, Ragged]]:
        """Yield, for each stretch of rows, the first, some items and the positions of each."""
        snapshot, segments = self._snapshot, item_positions.load_segments(self._snapshot.db)
        if not segments:
            # All rows are read faster than a range, and any numbers will do for them.
            lists = snapshot.kept("every row", None, snapshot.transactions)
            rows, lists = np.arange(self.n), holders.only(lists, wanted)
        elif segments[-1].last_row > snapshot.state.last_row:
            raise item_positions.UnsoundError
        else:
            yield from item_positions.stream_postings(
                snapshot.db, segments, wanted, snapshot.progress, lambda *read: read
            )
            rows, lists = holders.tail(snapshot, segments, wanted)
        yield 0, np.arange(self.n_items, dtype=np.int32), transposed(lists, self.n_items, rows)


@lean
def _set_bits(postings: Ragged, items: Ints, first_row: int, covers: Covers) -> None:
    """Add later rows to the covers of `items`."""
    n_words = len(covers.everything)
    for at in range(len(items)):
        item = items[at]
        places, words = covers.places[covers.offsets[item] :], covers.words[covers.offsets[item] :]
        dense, length = 4 * covers.supports[item] >= n_words, covers.lengths[item]
        for position in list_at(postings, at):
            row = first_row + position
            if dense:
                place, length = row >> 6, n_words
            else:
                length += length == 0 or places[length - 1] != row >> 6
                place = length - 1
                places[place] = row >> 6
            words[place] |= ONE << np.uint64(row & 63)
        covers.lengths[item] = length
