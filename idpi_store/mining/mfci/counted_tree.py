"""Every itemset that was counted for an FCV tree, those that fell short included."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from idpi_store.base.arrays import Ints, matrix_lists
from idpi_store.base.lookup import KeyTable, pair_keys
from idpi_store.base.progress import Progress
from idpi_store.index.dataset import Dataset


class CountedLevel(NamedTuple):
    """The counted itemsets of one size."""

    parent: Ints
    """The itemset less its last item: a position in the level above or, for pairs, an item."""
    item: Ints
    support: Ints


CountedTree: TypeAlias = list[CountedLevel]
"""The levels, from pairs on."""


def level_items(tree: CountedTree) -> Iterator[Ints]:
    """Yield each level's itemsets, as a matrix of items."""
    items = None
    for level in tree:
        prefixes = level.parent[:, None] if items is None else items.take(level.parent, axis=0)
        items = np.concatenate([prefixes, level.item[:, None]], axis=1)
        yield items


def advance_tree(
    tree: CountedTree, added: Dataset, removed: Dataset, progress: Progress
) -> CountedTree:
    """Return the tree with its supports after a batch, which alone is counted."""
    advanced = []
    for level, items in zip(tree, level_items(tree), strict=True):
        itemsets = matrix_lists(items)
        change = added.count(itemsets, progress) - removed.count(itemsets, progress)
        advanced.append(level._replace(support=level.support + change))
    return advanced


class Lookup:
    """Finds itemsets in a tree, in which each lists its items by falling id."""

    def __init__(self, tree: CountedTree) -> None:
        self._tree, self._tables = tree, dict[int, KeyTable]()

    def find(self, depth: int, parents: Ints, items: Ints) -> tuple[Ints, Ints]:
        """Return where itemsets stand in a level, and their supports, or -1 for both."""
        if depth >= len(self._tree):
            return np.full(len(items), -1, np.int32), np.full(len(items), -1, np.int32)
        level = self._tree[depth]
        if depth not in self._tables:
            self._tables[depth] = KeyTable(pair_keys(level.parent, level.item))
        places = self._tables[depth].find(pair_keys(parents, items))
        return places, np.append(level.support, np.int32(-1))[places]

    def supports(self, itemsets: Ints) -> Ints:
        """Return the support of each line of rising ids, or -1."""
        places = itemsets[:, -1]
        for depth, items in enumerate(itemsets.T[-2::-1]):
            places, supports = self.find(depth, places, items)
        return supports


class Recall:
    """Follows a growing tree down an earlier one, to reuse its supports."""

    def __init__(self, tree: CountedTree) -> None:
        self._lookup, self._depths = Lookup(tree), iter(range(len(tree)))
        self._places: Ints | None = None

    def fill(self, level: CountedLevel) -> None:
        """Fill in the supports that the earlier tree has. Pass each level in turn."""
        if (depth := next(self._depths, None)) is not None:
            parents = level.parent if self._places is None else self._places[level.parent]
            self._places, supports = self._lookup.find(depth, parents, level.item)
            np.maximum(level.support, supports, out=level.support)
