"""Ties: the pairs that pass both the paper's test and the adjusted one."""

import math

import numpy as np

from idpi_store.base.arrays import Floats, Ints
from idpi_store.base.ragged import grouped, take
from idpi_store.mining.mfci.kits import Kits
from idpi_store.mining.mfci.pair_search import Pairs
from idpi_store.mining.mfci.problem import Problem
from idpi_store.statistics.adjusted import Adjusted
from idpi_store.statistics.measures import Counts

_STRONG = 1 / 2
"""A tie is strong for an item if it has this share of the strength of the item's strongest."""
_MOST_CLOSE = 7
"""With so few close ties, an item begins at most 2 ** 7 nodes of the tree."""


class Ties:
    """The ties among pairs of a high likelihood ratio, and how to find those of an item.

    Fisher's p is at most 10 ** -ratio, so a pair passes both tests at 10 ** -`least` if its
    *strength*, the smaller of the ratio and -log10 of the adjusted p, reaches `least`.
    A kit takes part as its representative, which has one tie to itself.
    """

    def __init__(
        self, problem: Problem, pairs: Pairs, least: float, adjusted: Adjusted | None
    ) -> None:
        dataset, (item, partner, support) = problem.dataset, pairs.counts
        if adjusted is None:
            expected = dataset.supports[item] * dataset.supports[partner] / dataset.n
            strength = pairs.correlation
        else:
            expected, log_p = adjusted
            strength = np.minimum(pairs.correlation, -log_p / math.log(10))
        holding = np.flatnonzero(strength >= least)
        self.kits = Kits(problem, pairs.where(holding))
        kept = holding[_of_representatives(self.kits, item[holding], partner[holding])]
        self.pairs, self.expected = pairs.where(kept), expected[kept]
        self.strength = _summable(strength[kept])
        counts = Counts(
            support[kept].astype(float), self.expected, lambda: np.log(self.expected), dataset.n
        )
        self.weight = _summable(problem.measure.score(counts))
        """The likelihood ratio against the adjusted expectation. Unlike the strength it has no
        margin of safety, which is widest for common items."""
        self.ends = self.kits.representative[np.stack([item[kept], partner[kept]])]
        self._by_item = grouped(self.ends.ravel(), dataset.n_items)
        self.strongest = np.zeros(dataset.n_items)
        """The strength of each item's strongest tie."""
        np.maximum.at(self.strongest, self.ends.ravel(), np.tile(self.strength, 2))

    def around(self, items: Ints) -> tuple[Ints, Ints, Ints]:
        """Return the ties of `items`: their positions, their ends in `items`, their other ends."""
        side, at = np.divmod(take(self._by_item, items).items, len(self.strength))
        return at, self.ends[side, at], self.ends[1 - side, at]

    def strong_around(self, items: Ints) -> tuple[Ints, Ints, Ints]:
        """Like `around`, for the ties that are strong for their end in `items`."""
        at, own, other = self.around(items)
        strong = self.strength[at] >= _STRONG * self.strongest[own]
        return at[strong], own[strong], other[strong]

    def meetings(self, items: Ints) -> int:
        """Return how often one of `items`, which hold whole kits, meets another by a tie."""
        at, own, other = self.around(items)
        sizes, inside = self.kits.sizes, np.isin(other, items)
        n_pairs = np.where(
            own == other, sizes[own] * (sizes[own] - 1) // 2, sizes[own] * sizes[other]
        )
        return int(self.pairs.counts.support[at[inside]] @ n_pairs[inside])

    def close(self, places: Ints) -> Ints:
        """Return the ties within kits, and those among the few strongest for both their items."""
        at, own, other = self.strong_around(np.flatnonzero(self.strongest))
        # Sorting plain numbers is far quicker than by three keys, and leaves those little to do.
        rough = own - self.strength[at] / self.strongest[own] / 2
        last = np.minimum(np.searchsorted(own, own) + _MOST_CLOSE, len(own)) - 1
        near = np.flatnonzero(rough <= np.sort(rough)[last])
        at, own, other = at[near], own[near], other[near]
        order = np.lexsort((places[other], -self.strength[at], own))
        ranks = np.arange(len(order)) - np.searchsorted(own, own)
        votes = np.bincount(at[order[ranks < _MOST_CLOSE]], minlength=len(self.strength))
        return np.flatnonzero((votes == 2) | (self.ends[0] == self.ends[1]))


def _of_representatives(kits: Kits, item: Ints, partner: Ints) -> Ints:
    """Return the positions of the pairs of representatives, and of one such pair in each kit."""
    first, second = kits.representative[item], kits.representative[partner]
    inner = np.flatnonzero((first == partner) | (second == item))
    one_each = np.unique(first[inner], return_index=True)[1]
    return np.append(np.flatnonzero((first == item) & (second == partner)), inner[one_each])


def _summable(values: Floats) -> Floats:
    """Round to binary fractions, whose sums are exact and so do not depend on item ids."""
    return np.rint(values * 2**16) / 2**16
