"""Kits: items with identical covers, searched as one item and spelled out afterwards.

With a measure of bound type 1 or 3, two items of a kit correlate at least as well as either
does with anything else, and each further one only raises an itemset's correlation. So an
itemset has the FCV of its kits' representatives.
"""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from idpi_store.base.arrays import Ints, Rows, matrix_rows, offsets_of
from idpi_store.base.rows import take
from idpi_store.mining.pair_search import Pairs
from idpi_store.mining.problem import Problem


class Kits:
    """The kits among correlated pairs. A kit's lowest id represents it."""

    def __init__(self, problem: Problem, pairs: Pairs) -> None:
        item, partner, support = pairs.counts
        supports = problem.supports
        twins = (support == supports[item]) & (support == supports[partner])
        twins &= problem.measure.bound_type != 2
        low, high = np.minimum(item, partner)[twins], np.maximum(item, partner)[twins]
        self.representative = np.arange(len(supports), dtype=np.int32)
        np.minimum.at(self.representative, high, low)
        self.sizes = np.bincount(self.representative, minlength=len(supports))
        self.fcv = np.full(len(supports), -np.inf)
        """For a representative, the correlation of two items of its kit."""
        self.fcv[low] = pairs.correlation[twins]
        self.exist = len(low) > 0

    def size_of(self, items: Ints) -> Ints:
        """Return the number of items that each row of representatives stands for."""
        if not self.exist:
            return np.full(len(items), items.shape[1])
        return self.sizes[items].sum(axis=1)  # type: ignore[no-any-return]

    def spell_out(self, items: Ints) -> Rows:
        """Replace each representative by its whole kit."""
        if not self.exist:
            return matrix_rows(items)
        members = take(self._members(), items.ravel())
        return Rows(members.offsets[:: items.shape[1]].copy(), members.items)

    def n_parts(self, items: Ints, size: int) -> int:
        """Count the itemsets that `parts` yields."""
        ways = [1] + [0] * size
        for members in self.sizes[items].tolist():
            ways = [
                sum(ways[total - used] * math.comb(members, used) for used in range(1, total + 1))
                for total in range(size + 1)
            ]
        return ways[size]

    def parts(self, items: Ints, size: int) -> Iterator[tuple[int, ...]]:
        """Yield the itemsets of `size` items that take something from each of these kits."""
        return _parts([np.flatnonzero(self.representative == i).tolist() for i in items], size)

    def _members(self) -> Rows:
        order = np.argsort(self.representative, kind="stable")
        return Rows(offsets_of(self.sizes), order.astype(np.int32))


def _parts(kits: list[list[int]], size: int) -> Iterator[tuple[int, ...]]:
    if not kits:
        yield ()
        return
    first, *rest = kits
    for used in range(max(1, size - sum(map(len, rest))), min(len(first), size - len(rest)) + 1):
        for tail in _parts(rest, size - used):
            yield from (head + tail for head in combinations(first, used))
