"""Counts itemsets of common items on bitmaps that come straight from the index by item.

An update needs a few new candidates each night. Building a MEIT for them would take several times
as long as reading their items.
"""

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Flags, Ints, Ragged, Words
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
        self._lines = np.full(self.n_items, -1, np.int32)
        self._words = np.zeros((0, snapshot.state.last_row // 64 + 1), np.uint64)

    def count(self, itemsets: Ragged, progress: Progress | None = None) -> Ints:
        snapshot, n_words = self._snapshot, self._words.shape[1]
        if itemsets.n_lists == 0 or snapshot.is_indexed or snapshot.cache.cluster:
            return super().count(itemsets, progress)
        wanted = np.bincount(itemsets.items, minlength=self.n_items) > 0
        held = wanted | (self._lines >= 0)
        size, work = int(held.sum()) * n_words, itemsets.n_lists * n_words // _WORDS_AN_ENTRY
        # A MEIT would go through these items' entries, and through the tail.
        n_entries = self.supports[held].sum() + min(
            snapshot.state.n_entries, item_positions.SEGMENT
        )
        fits = snapshot.cache.memory.holds(Size(0, size, self.n_items))
        if max(size, work) > n_entries or not fits or not self._read(wanted & (self._lines < 0)):
            return super().count(itemsets, progress)
        offsets, lengths = self._lines * np.int64(n_words), n_words * held.astype(np.int64)
        everything, places = np.full(n_words, 2**64 - 1, np.uint64), np.zeros(0, np.int32)
        figures = offsets, lengths, self.supports.astype(np.int64)
        covers = Covers(everything, *figures, places, self._words.ravel())
        supports, depth = np.zeros(itemsets.n_lists, np.int32), int(itemsets.sizes.max())

        def piece(start: int, stop: int) -> int:
            stack, lengths = new_stack(covers, depth), np.empty(depth, np.int64)
            add_supports(covers, itemsets.span(start, stop), stack, lengths, supports[start:stop])
            return stop

        for done in threads.stream(piece, threads.even_spans(len(supports), n_words / 2)):
            snapshot.progress.tick("Counting itemsets", done, len(supports))
        return supports

    def _read(self, wanted: Flags) -> bool:
        """Add the bitmaps of more items. Did that succeed?"""
        snapshot, items = self._snapshot, np.flatnonzero(wanted)
        if len(items) == 0:
            return True
        words = np.zeros((len(items), self._words.shape[1]), np.uint64)
        try:
            segments = item_positions.load_segments(snapshot.db)
            if segments and segments[-1].last_row > snapshot.state.last_row:
                return False
            for first_row, found, postings in item_positions.stream_postings(
                snapshot.db, segments, wanted, snapshot.progress, lambda *read: read
            ):
                _set_bits(postings, np.searchsorted(items, found), first_row, words)
        except item_positions.UnsoundError:
            return False
        rows, lists = holders.tail(snapshot, segments, wanted)
        _set_bits(transposed(lists, len(wanted), rows), np.cumsum(wanted) - 1, 0, words)
        if not np.array_equal(np.bitwise_count(words).sum(axis=1), self.supports[items]):
            return False
        self._lines[items] = len(self._words) + np.arange(len(items))
        self._words = np.concatenate([self._words, words])
        return True


@lean
def _set_bits(postings: Ragged, lines: Ints, first_row: int, words: Words) -> None:
    for at in range(len(lines)):
        line = words[lines[at]]
        for position in list_at(postings, at):
            row = np.uint64(first_row + position)
            line[row >> np.uint64(6)] |= ONE << (row & np.uint64(63))
