"""The one interface through which searches and tests count. Every count adds over parts."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from idpi_store.base.arrays import (
    Ints,
    Ragged,
    by_falling_support,
    join_lists,
    matrix_lists,
    offsets_of,
    ranks_in,
)
from idpi_store.base.memory import Size
from idpi_store.base.progress import Progress
from idpi_store.base.ragged import item_supports
from idpi_store.index.meit import subtree
from idpi_store.index.pair_counts import Branches, count_branches, most_pairs
from idpi_store.index.pair_sums import Total, summed_branches
from idpi_store.index.part import Part, add_itemset_supports
from idpi_store.index.query_tree import Exclusions, QueryTree, add_subset_supports


class Dataset:
    """`n` transactions, and the `supports` of their items by id. Its content never changes."""

    def __init__(
        self,
        parts: Sequence[Part],
        n: int,
        supports: Ints,
        require: Callable[[Size], None] | None = None,
    ) -> None:
        """If the parts are not in memory, `require` raises unless so many transactions can be."""
        self._require = require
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
        parts = self.source().parts()
        if len(parts) != 1 or 4 * len(positions := parts[0].positions(items)) <= self.n:
            return Dataset.build(self.transactions(items), self.n_items)
        # So many are quicker cut out of the tree than sorted again.
        meit, supports = subtree(parts[0].meit, positions), np.zeros(self.n_items, np.int64)
        supports[meit.order] = meit.supports
        dataset = Dataset([Part(meit, meit.order, self.n_items)], len(positions), supports)
        dataset.order = meit.order
        return dataset

    def transactions(self, items: Ints | None = None) -> Ragged:
        """Return the transactions that hold all `items`, or every one, in no promised order."""
        source = self.source()
        if source._require is not None:
            n = self.n if items is None else int(source.count(matrix_lists(items[None]))[0])
            source._require(Size(n, int(self.supports.sum()) * n // self.n, self.n_items))
        return join_lists(source.add_up(partial(_list_transactions, items), list[Ragged]))

    @cached_property
    def order(self) -> Ints:
        """The items, commonest first. A pair lies in the branch of the later of its two."""
        return by_falling_support(self.supports)

    def supports_of(self, items: Ints) -> Ints:
        """Return the supports of items, whose ids may be beyond those that are known."""
        if self.n_items == 0:
            return 0 * items
        return self.supports.take(items, mode="clip") * (items < self.n_items)

    def count(self, itemsets: Ragged, progress: Progress | None = None) -> Ints:
        """Return the supports of non-empty itemsets.

        It is fastest when each lists its rarest items first and neighbours begin alike.
        """
        zero = partial(_zeros, itemsets.n_lists)
        if itemsets.n_lists == 0 or self.n == 0:
            return zero()
        source = self.source(lambda: (itemsets.items, itemsets.items[itemsets.offsets[:-1]]))
        return source.add_up(partial(add_itemset_supports, itemsets), zero, progress)

    def count_subsets(self, queries: Ragged, exclusions: Exclusions | None = None) -> QueryTree:
        """Return the Query-Tree of `queries`, with the support of every subset of each."""
        offsets = offsets_of(1 << queries.sizes)
        zero = partial(_zeros, offsets[-1])
        if queries.n_lists == 0 or self.n == 0:
            return QueryTree(queries, Ragged(offsets, zero()))
        source = self.source(None if exclusions else lambda: (queries.items, None))
        supports = source.add_up(partial(add_subset_supports, queries, offsets, exclusions), zero)
        if exclusions is None:
            # The parts may lack the transactions that hold none of the items.
            supports[offsets[:-1]] = self.n
        return QueryTree(queries, Ragged(offsets, supports))

    def count_pairs(self, items: Ints) -> "PairCounter":
        """Get ready to count the branches of `items`, which follow `order` or its reverse."""
        least = self.supports[items].min(initial=self.n + 1)
        source = self.source(lambda: (np.flatnonzero(self.supports >= least), items))
        parts = source.parts()
        # Branches add only over parts that rank the items alike.
        orders = [part.meit.order for part in parts]
        length = len(orders[0]) if len(orders) == 1 else None
        if any(not np.array_equal(order, self.order[:length]) for order in orders):
            parts[:] = [Part(source.transactions(), self.order, self.n_items)]
        return PairCounter(source, items)

    def merged(self) -> Part:
        """Return all transactions as one part, for a search whose counts do not add."""
        if len(parts := (source := self.source()).parts()) != 1:
            parts[:] = [Part(source.transactions(), self.order, self.n_items)]
        return parts[0]

    # Datasets differ in the rest, which only this package and they themselves call.

    def source(self, need: Callable[[], tuple[Ints, Ints | None]] | None = None) -> "Dataset":
        """Return the dataset that has the parts.

        `need` gives items, and perhaps anchors. The parts then have to be right only for the
        itemsets of those items, or for those of them that hold an anchor.
        """
        return self

    def parts(self) -> list[Part]:
        """Return the parts that this process has."""
        return self._parts

    def visits(self) -> Iterator[Part]:
        """Yield the parts, of which only the current one need be in memory."""
        return iter(self.parts())

    def add_up(
        self,
        add: Callable[[Part, Total, Progress], object],
        zero: Callable[[], Total],
        progress: Progress | None = None,
    ) -> Total:
        """Have `add` add each part's count to a total, an array or a list. Totals add with +=."""
        total, progress = zero(), progress or Progress()
        for part in self.visits():
            add(part, total, progress)
        return total


def _zeros(length: int) -> Ints:
    return np.zeros(length, np.int32)


def _list_transactions(items: Ints | None, part: Part, found: list[Ragged], _: Progress) -> None:
    found.append(part.transactions(items))


def _add_room(items: Ints, part: Part, room: Ints, _: Progress) -> None:
    room += most_pairs(part.meit, part.ranks[items])


class Unindexed(Dataset):
    """Indexes its transactions when it first counts, since its supports may be all that is used."""

    def __init__(self, transactions: Ragged, n_items: int, order: Ints | None = None) -> None:
        super().__init__([], transactions.n_lists, item_supports(transactions, n_items))
        if order is not None:
            self.order = order
        self._transactions = [transactions]

    def parts(self) -> list[Part]:
        if self._transactions:
            self._parts = [Part(self._transactions[0], self.order, self.n_items)]
            self._transactions.clear()
        return self._parts


class PairCounter:
    """Counts the branches of some items."""

    def __init__(self, dataset: Dataset, items: Ints) -> None:
        self._dataset, self._items = dataset, items
        self._room = dataset.add_up(
            partial(_add_room, items), partial(np.zeros, len(items), np.int64)
        )
        ranks = ranks_in(dataset.order, dataset.n_items)[items]
        self.most_pairs = int(np.minimum(self._room, ranks).sum())
        """A limit on the number of pairs that occur in the branches."""

    def blocks(self, least: Callable[[Ints], Ints]) -> Iterator[Branches]:
        """Yield the branches in blocks. `least` gives each item's least support worth reporting."""
        if len(parts := self._dataset.parts()) == 1:
            return count_branches(parts[0], self._items, least)
        return summed_branches(self._dataset, self._items, self._room, least)
