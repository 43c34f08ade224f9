"""The pairs that meet significantly less often than both tests expect."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from idpi_store.base.arrays import Floats, Ints, joined, offsets_of, ranks_in
from idpi_store.index.dataset import Dataset
from idpi_store.index.pair_counts import PairCounts, join_pairs
from idpi_store.mining.adjustment import Adjustment
from idpi_store.mining.limits import Limits
from idpi_store.statistics.adjusted import Adjusted

_PAIRS_AT_ONCE = 2_000_000


def search_apart(
    adjustment: Adjustment, log_alpha: float, limits: Limits
) -> tuple[PairCounts, Floats, Adjusted]:
    """Return the pairs of usable items whose lower tails both pass, and what each test gave."""
    found = [(join_pairs([]), np.zeros(0), Adjusted(*np.zeros((2, 0))))]
    for pairs in _candidates(adjustment.dataset, log_alpha, limits):
        pairs = pairs.where(limits.admits(np.stack(pairs[:2], axis=1)))
        at, log_p, adjusted = adjustment.holding(pairs, log_alpha, lower=True)
        found.append((pairs.where(at), log_p, adjusted))
    return joined(found)


def _candidates(dataset: Dataset, log_alpha: float, limits: Limits) -> Iterator[PairCounts]:
    """Yield the pairs that are common enough to be missed, those that never meet among them."""
    order = dataset.order[limits.usable[dataset.order]]
    supports, ranks = dataset.supports[order], ranks_in(order, dataset.n_items)
    # Items with supports a >= b never meet with a chance of at least (1 - a / (n - b))^b.
    least_partner = (dataset.n - supports) * -np.expm1((log_alpha + 1e-6) / supports)
    n_partners = np.searchsorted(-supports, -least_partner, "right")
    n_partners = np.minimum(n_partners, np.arange(len(order)))
    offsets = offsets_of(n_partners)
    cuts = np.searchsorted(offsets, np.arange(0, offsets[-1], _PAIRS_AT_ONCE)).tolist()
    for start, stop in pairwise([*cuts, len(order)]):
        limits.progress.tick("Searching pairs", start, len(order))
        owners = np.repeat(np.arange(start, stop), n_partners[start:stop])
        partners = np.arange(offsets[start], offsets[stop]) - offsets[owners]
        support: Ints = np.zeros(len(owners), np.int32)
        counter = dataset.count_pairs(order[start:stop][n_partners[start:stop] > 0])
        for branches in counter.blocks(np.ones_like):
            own, other = ranks[branches.pairs.item], ranks[branches.pairs.partner]
            at = (other >= 0) & (other < n_partners[own])
            support[offsets[own[at]] + other[at] - offsets[start]] = branches.pairs.support[at]
        yield PairCounts(order[owners], order[partners], support)
