"""Kits: items with identical covers, searched as one item and spelled out afterwards.

With a measure of bound type 1 or 3, two items of a kit correlate at least as well as either
does with anything else, and each further one only raises an itemset's correlation. So an
itemset has the FCV of its kits' representatives.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import chain, combinations

import numpy as np

from idpi_store.base.arrays import Flags, Ints, Ragged, matrix_lists, offsets_of
from idpi_store.base.lookup import KeyTable, pair_keys
from idpi_store.base.ragged import recode, take
from idpi_store.mining.mfci.pair_search import Pairs
from idpi_store.mining.mfci.problem import Problem


class Kits:
    """The kits among correlated pairs. A kit's lowest id represents it."""

    def __init__(self, problem: Problem, pairs: Pairs) -> None:
        item, partner, _ = pairs.counts
        supports = problem.dataset.supports
        twins = pairs.twins(supports) & (problem.measure.bound_type != 2)
        low, high = np.minimum(item, partner)[twins], np.maximum(item, partner)[twins]
        self.representative = np.arange(len(supports), dtype=np.int32)
        np.minimum.at(self.representative, high, low)
        self.sizes = np.bincount(self.representative, minlength=len(supports))
        self.fcv = np.full(len(supports), -np.inf)
        """For a representative, the correlation of two items of its kit."""
        self.fcv[self.representative[low]] = pairs.correlation[twins]
        self.exist = len(low) > 0

    def size_of(self, items: Ints) -> Ints:
        """Return the number of items that each itemset of representatives stands for."""
        if not self.exist:
            return np.full(len(items), items.shape[1])
        return sum(map(self.sizes.take, items.T), np.zeros(len(items), np.int64))

    def spell_out(self, items: Ints) -> Ragged:
        """Replace each representative by its whole kit."""
        if not self.exist:
            return matrix_lists(items)
        members = take(self._members, items.ravel())
        return Ragged(members.offsets[:: items.shape[1]].copy(), members.items)

    def lacking(self, itemsets: Ragged, one: Ints, other: Ints) -> Flags:
        """Flag the itemsets that hold none of these pairs, which treat a kit's items alike."""
        ends = np.sort(self.representative[[one, other]], axis=0)
        table, flags = KeyTable(np.unique(pair_keys(*ends))), np.ones(itemsets.n_lists, bool)
        if self.exist:
            own = self.representative[itemsets.items]
            at = np.flatnonzero(table.find(pair_keys(own, own)) >= 0)
            owners = np.repeat(np.arange(itemsets.n_lists), itemsets.sizes)
            keys, uses = np.unique(pair_keys(owners[at], own[at]), return_counts=True)
            flags[keys[uses > 1] >> 32] = False
        offsets, items = recode(itemsets, self.representative)
        sizes = np.diff(offsets)
        for last in range(1, sizes.max(initial=0) if len(one) else 0):
            at = np.flatnonzero(flags & (sizes > last))
            starts = offsets[at]
            for first in range(last):
                flags[at] &= table.find(pair_keys(items[starts + first], items[starts + last])) < 0
        return flags

    def n_cuts(self, items: Ints, size: int | None, most: int) -> Ints:
        """Count the `cuts` of each itemset that is longer than `size`, until they exceed `most`."""
        counts = np.zeros(len(items), np.int64)
        for at in np.flatnonzero(self.size_of(items) > size) if size and self.exist else ():
            counts[at] = min(_n_cuts(tuple(self.sizes[items[at]].tolist()), size), max(most, 0) + 1)
            most -= counts[at]
            if most < 0:
                break
        return counts

    def cuts(self, items: Ints, size: int) -> Ragged:
        """Return the itemsets of `size` items that take something from each of these kits."""
        kits = [self._members.at(item).tolist() for item in items]
        entries = np.fromiter(chain.from_iterable(_cuts(kits, size)), np.int32)
        return matrix_lists(entries.reshape(-1, size))

    @cached_property
    def _members(self) -> Ragged:
        order = np.argsort(self.representative, kind="stable")
        return Ragged(offsets_of(self.sizes), order.astype(np.int32))


def _shares(first: int, rest: Sequence[int], size: int) -> range:
    """Return how many items the first kit can give, so that the rest can give one or more each."""
    return range(max(1, size - sum(rest)), min(first, size - len(rest)) + 1)


@lru_cache(maxsize=10_000)
def _n_cuts(sizes: tuple[int, ...], size: int) -> int:
    if not sizes:
        return 1
    first, rest = sizes[0], sizes[1:]
    return sum(
        math.comb(first, used) * _n_cuts(rest, size - used) for used in _shares(first, rest, size)
    )


def _cuts(kits: list[list[int]], size: int) -> Iterator[tuple[int, ...]]:
    if not kits:
        yield ()
        return
    first, *rest = kits
    for used in _shares(len(first), list(map(len, rest)), size):
        for tail in _cuts(rest, size - used):
            yield from (head + tail for head in combinations(first, used))
