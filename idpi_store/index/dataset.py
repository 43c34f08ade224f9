"""The one interface through which searches and tests count. Every count adds over parts."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Ints, Ragged, by_falling_support, join_lists, ranks_in
from idpi_store.base.progress import Progress
from idpi_store.base.ragged import item_supports
from idpi_store.index.pair_counts import (
    Branches,
    add_pairs,
    count_branches,
    most_pairs,
)
from idpi_store.index.part import Part
from idpi_store.index.query_tree import (
    Exclusions,
    QueryTree,
    add_subset_supports,
    add_supports_outside,
    new_query_tree,
)
from idpi_store.index.weighted_pairs import WeightedPairs


class Dataset:
    """`n` transactions, and the `supports` of their items by id. Its content never changes."""

    def __init__(self, parts: Sequence[Part], n: int, supports: Ints) -> None:
        self._parts = [part for part in parts if part.n] or list(parts[:1])
        self.n, self.supports, self.n_items = n, supports, len(supports)

    @staticmethod
    def build(transactions: Ragged, n_items: int, order: Ints | None = None) -> "Dataset":
        """Index `transactions` as one part. `order` ranks their items, by default by support."""
        supports = item_supports(transactions, n_items)
        order = by_falling_support(supports) if order is None else order
        dataset = Dataset([Part(transactions, order, n_items)], transactions.n_lists, supports)
        dataset.order = order
        return dataset

    @staticmethod
    def union(datasets: Sequence["Dataset"]) -> "Dataset":
        """Return the transactions of all `datasets`, which keep their parts."""
        supports = np.zeros(max(dataset.n_items for dataset in datasets), np.int64)
        for dataset in datasets:
            supports[: dataset.n_items] += dataset.supports
        parts = [part for dataset in datasets for part in dataset.parts()]
        return Dataset(parts, sum(dataset.n for dataset in datasets), supports)

    def inserted(self, transactions: Ragged, n_items: int) -> "Dataset":
        """Return a dataset that also holds `transactions`.

        Inserting into a flat MEIT would move all of it. So recent transactions form small
        parts of their own, and parts merge once they near each other in size.
        """
        parts, supports = self.parts().copy(), item_supports(transactions, n_items)
        supports[: self.n_items] += self.supports
        n = self.n + transactions.n_lists
        while parts and parts[-1].n <= max(4 * transactions.n_lists, 64):
            transactions = join_lists([parts.pop().transactions(), transactions])
        return Dataset(parts + Dataset.build(transactions, n_items).parts(), n, supports)

    def within(self, items: Ints) -> "Dataset":
        """Return the dataset of the transactions that hold all `items`."""
        if len(items) == 0:
            return self
        holders = [part.transactions(items) for part in self.parts()]
        return Dataset.build(join_lists(holders), self.n_items)

    @cached_property
    def order(self) -> Ints:
        """The items, commonest first. A pair lies in the branch of the later of its two."""
        return by_falling_support(self.supports)

    def count(self, itemsets: Ragged, progress: Progress | None = None) -> Ints:
        """Return the supports of non-empty itemsets.

        It is fastest when each lists its rarest items first and neighbours begin alike.
        """
        supports = np.zeros(itemsets.n_lists, np.int32)
        if itemsets.n_lists and self.n:
            for part in self.parts(lambda: (itemsets.items, itemsets.items[itemsets.offsets[:-1]])):
                part.add_supports(itemsets, supports, progress or Progress())
        return supports

    def count_subsets(self, queries: Ragged, exclusions: Exclusions | None = None) -> QueryTree:
        """Return the Query-Tree of `queries`, with the support of every subset of each."""
        query_tree = new_query_tree(queries)
        for part in self.parts() if queries.n_lists and self.n else ():
            if exclusions is None:
                add_subset_supports(part, query_tree)
            else:
                add_supports_outside(part, query_tree, exclusions)
        return query_tree

    def count_pairs(self, items: Ints) -> "PairCounter":
        """Get ready to count the branches of `items`, which follow `order` or its reverse."""
        least = self.supports[items].min(initial=self.n + 1)
        parts = self.parts(lambda: (np.flatnonzero(self.supports >= least), items))
        return PairCounter(self._in_order(parts), items, self.n_items)

    def weigh_pairs(self, order: Ints) -> WeightedPairs:
        """Get ready to count pairs of the items in `order`, with a weight for each size."""
        transactions = join_lists([part.transactions() for part in self.parts()])
        return WeightedPairs(transactions, order, self.n_items)

    def parts(self, need: Callable[[], tuple[Ints, Ints]] | None = None) -> list[Part]:
        """Return the parts. Only this package looks inside them.

        `need` gives items and anchors. The parts then have to be right only for the itemsets
        of those items that hold an anchor, which a dataset that is read on demand can exploit.
        """
        return self._parts

    def merged(self) -> Part:
        """Return all transactions as one part, for a search whose counts do not add."""
        parts = self.parts()
        if len(parts) != 1:
            parts[:] = [self._merge(parts)]
        return parts[0]

    def _in_order(self, parts: list[Part]) -> list[Part]:
        """Merge, in place, the parts that rank their items otherwise than `order` does."""
        ranks = ranks_in(self.order, self.n_items)
        stale = [part for part in parts if (np.diff(ranks[part.meit.order]) < 0).any()]
        if stale:
            parts[:] = [*(part for part in parts if part not in stale), self._merge(stale)]
        return parts

    def _merge(self, parts: list[Part]) -> Part:
        return Part(join_lists([part.transactions() for part in parts]), self.order, self.n_items)


class PairCounter:
    """Counts the branches of some items in parts that rank items alike."""

    def __init__(self, parts: list[Part], items: Ints, n_items: int) -> None:
        self._parts, self._items, self._n_items = parts, items, n_items
        self._room = np.zeros(len(items), np.int64)
        for part in parts:
            held = part.holds(items)
            self._room[held] += most_pairs(part.meit, part.ranks[items[held]])
        self.most_pairs = int(self._room.sum())
        """A limit on the number of pairs that occur in the branches."""

    def blocks(self, least: Callable[[Ints], Ints]) -> Iterator[Branches]:
        """Yield the branches in blocks. `least` gives each item's least support worth reporting."""
        if len(self._parts) == 1:
            yield from count_branches(self._parts[0], self._items, least)
            return
        for start, stop in threads.spans(100 * self._room):
            items, wanted = self._items[start:stop], np.zeros(self._n_items, np.int64)
            counted = [
                branches.pairs
                for part in self._parts
                for branches in count_branches(part, items[part.holds(items)], np.ones_like)
            ]
            # A least support applies only to the sum.
            pairs, wanted[items] = add_pairs(counted, self._n_items), least(items)
            enough = pairs.support >= wanted[pairs.item]
            yield Branches(items, wanted[items], pairs.where(enough), len(pairs.item))
