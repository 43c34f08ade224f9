"""One part of a dataset: a MEIT of some transactions, and the covers made from it."""

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Ints, Ragged, ranks_in
from idpi_store.base.bits import ONE, lowest_bit
from idpi_store.base.jit import lean
from idpi_store.base.progress import Progress
from idpi_store.index.covers import (
    UNBUILT,
    Covers,
    Stack,
    add_supports,
    build_covers,
    intersect_all,
    new_stack,
    reserve_covers,
)
from idpi_store.index.meit import Meit, build_meit, read_transactions

_BUILD_ALL_BELOW = 2_000_000
"""With fewer label entries than this, building every cover takes milliseconds."""


class Part:
    """Some transactions, indexed over the items in `order`."""

    def __init__(self, transactions: Ragged | Meit, order: Ints, n_items: int) -> None:
        if isinstance(transactions, Ragged):
            transactions = build_meit(transactions, order, n_items)
        self.meit, self.n = transactions, transactions.n_transactions
        self.ranks = ranks_in(order, n_items)
        self._covers = reserve_covers(self.meit, n_items)
        self._all_built = False

    def __sizeof__(self) -> int:
        """Roughly. Dask goes by this to tell how full a worker is."""
        return 2 * self.meit.nodes.labels.items.nbytes + self._covers.words.nbytes + 64 * self.n

    def covers(self, items: Ints) -> Covers:
        """Return the covers, with those of `items` built."""
        covers = self._covers
        if self._all_built:
            return covers
        if len(self.meit.nodes.labels.items) < _BUILD_ALL_BELOW:
            build_covers(self.meit, covers, np.arange(len(self.meit.order), dtype=np.int32))
            self._all_built = True
            return covers
        items = items[items < len(self.ranks)]
        missing = items[covers.lengths[items] == UNBUILT]
        if len(missing):
            build_covers(self.meit, covers, self.ranks[np.unique(missing)])
        return covers

    def work_of(self, items: Ints) -> Ints:
        """Estimate the work of intersecting with each of `items`, whose covers are built."""
        lengths = self._covers.lengths
        return 20 + np.take(lengths if len(lengths) else [0], items, mode="clip") // 2

    def positions(self, items: Ints) -> Ints:
        """Return the positions in the tree of the transactions that hold all `items`."""
        covers = self.covers(items)
        positions = np.empty(self.n, np.int32)
        return positions[: _list_positions(covers, items, new_stack(covers, 2), positions)]

    def transactions(self, items: Ints | None = None) -> Ragged:
        """Return the transactions that hold all `items`, or every one."""
        positions = np.arange(self.n) if items is None else self.positions(items)
        return read_transactions(self.meit, positions)


def add_itemset_supports(itemsets: Ragged, part: Part, supports: Ints, progress: Progress) -> None:
    """Add the support in `part` of each of some non-empty itemsets to `supports`."""
    covers, depth = part.covers(itemsets.items), int(itemsets.sizes.max())

    def piece(start: int, stop: int) -> None:
        stack, lengths = new_stack(covers, depth), np.empty(depth, np.int64)
        add_supports(covers, itemsets.span(start, stop), stack, lengths, supports[start:stop])

    work = 60 + part.work_of(itemsets.items[itemsets.offsets[:-1]])
    threads.run(piece, threads.spans(work), progress, "Counting itemsets")


@lean
def _list_positions(covers: Covers, items: Ints, stack: Stack, positions: Ints) -> int:
    places, words = intersect_all(covers, items, stack)
    count = 0
    for i in range(len(words)):
        place = i if len(words) == len(covers.everything) else places[i]
        word = words[i]
        while word:
            positions[count] = 64 * place + lowest_bit(word)
            count += 1
            word &= word - ONE
    return count
