"""The index that every search counts with: MEITs, their covers, and inserts."""

from functools import cached_property

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Ints, Ragged, join_lists
from idpi_store.base.bits import ONE, lowest_bit
from idpi_store.base.jit import lean
from idpi_store.base.progress import Progress
from idpi_store.base.ragged import item_supports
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
from idpi_store.index.meit import (
    Meit,
    build_meit,
    by_falling_support,
    ranks_in,
    read_transactions,
)

_BUILD_ALL_BELOW = 2_000_000
"""With fewer label entries than this, building every cover takes milliseconds."""


class Tree:
    """One MEIT, with the covers made from it."""

    def __init__(self, meit: Meit, n_items: int) -> None:
        self.meit = meit
        self.ranks = ranks_in(meit.order, n_items)
        self._covers = reserve_covers(meit, n_items)
        self._all_built = False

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
        return 20 + np.take(self._covers.lengths, items, mode="clip") // 2

    def positions(self, items: Ints) -> Ints:
        """Return the positions in the tree of the transactions that hold all `items`."""
        covers = self.covers(items)
        positions = np.empty(self.meit.n_transactions, np.int32)
        return positions[: _list_positions(covers, items, new_stack(covers, 2), positions)]

    def transactions(self) -> Ragged:
        return read_transactions(self.meit, np.arange(self.meit.n_transactions))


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


class Index:
    """Counts supports in a set of transactions over the item ids below `n_items`.

    Inserting into a flat tree would move all of it. So recent transactions form small trees
    of their own, whose supports add, and trees merge once they near each other in size.
    """

    def __init__(self, trees: list[Tree], n_items: int) -> None:
        self.trees = trees
        self.n_items = n_items
        self.n_transactions = sum(tree.meit.n_transactions for tree in trees)

    @classmethod
    def build(cls, transactions: Ragged, n_items: int, order: Ints | None = None) -> "Index":
        """Index `transactions` over the items in `order`: by default all, commonest first."""
        if order is None:
            order = by_falling_support(item_supports(transactions, n_items))
        return cls([Tree(build_meit(transactions, order, n_items), n_items)], n_items)

    def inserted(self, transactions: Ragged, n_items: int) -> "Index":
        """Return an index that also holds `transactions`. This one stays valid."""
        trees = list(self.trees)
        while trees and trees[-1].meit.n_transactions <= max(4 * transactions.n_lists, 64):
            transactions = join_lists([trees.pop().transactions(), transactions])
        return Index(trees + Index.build(transactions, n_items).trees, n_items)

    def whole(self) -> Tree:
        """Return all transactions as one tree, merging the trees if there are several."""
        if len(self.trees) > 1:
            transactions = join_lists([tree.transactions() for tree in self.trees])
            self.trees = Index.build(transactions, self.n_items).trees
        return self.trees[0]

    @cached_property
    def supports(self) -> Ints:
        """Each item's support."""
        supports = np.zeros(self.n_items, np.int64)
        for tree in self.trees:
            supports[tree.meit.order] += tree.meit.supports
        return supports

    def within(self, items: Ints) -> "Index":
        """Return the index of the transactions that hold all `items`."""
        if len(items) == 0:
            return self
        parts = [read_transactions(tree.meit, tree.positions(items)) for tree in self.trees]
        return Index.build(join_lists(parts), self.n_items)

    def count(self, itemsets: Ragged, progress: Progress | None = None) -> Ints:
        """Return the supports of non-empty itemsets.

        It is fastest when each lists its rarest items first and neighbours begin alike.
        """
        supports = np.zeros(itemsets.n_lists, np.int32)
        for tree in self.trees:
            if itemsets.n_lists and tree.meit.n_transactions:
                _count_in(tree, itemsets, supports, progress or Progress())
        return supports


def _count_in(tree: Tree, itemsets: Ragged, supports: Ints, progress: Progress) -> None:
    covers = tree.covers(itemsets.items)
    depth = int(itemsets.sizes.max())

    def piece(start: int, stop: int) -> int:
        stack, lengths = new_stack(covers, depth), np.empty(depth, np.int64)
        add_supports(covers, itemsets.span(start, stop), stack, lengths, supports[start:stop])
        return stop

    work = 60 + tree.work_of(itemsets.items[itemsets.offsets[:-1]])
    for done in threads.stream(piece, threads.spans(work)):
        progress.tick("Counting itemsets", done, itemsets.n_lists)
