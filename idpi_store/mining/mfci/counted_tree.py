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


class Recall:
    """Follows a growing tree down an earlier one, to reuse its supports."""

    def __init__(self, tree: CountedTree) -> None:
        self._levels = iter(tree)
        self._places: Ints | None = None

    def fill(self, level: CountedLevel) -> None:
        """Fill in the supports that the earlier tree has. Pass each level in turn."""
        earlier = next(self._levels, None)
        if earlier is None:
            return
        parents = level.parent if self._places is None else self._places[level.parent]
        table = KeyTable(pair_keys(earlier.parent, earlier.item))
        self._places = table.find(pair_keys(parents, level.item))
        found = np.flatnonzero(self._places >= 0)
        level.support[found] = earlier.support[self._places[found]]
