"""The itemsets that differ significantly between two datasets, corrected for those tested."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Floats, Ints, Ragged, joined, matrix_lists, ragged_of
from idpi_store.base.lookup import KeyTable, pair_keys
from idpi_store.base.ragged import rows_at
from idpi_store.index.dataset import Dataset
from idpi_store.index.pair_counts import join_pairs
from idpi_store.mining.adjustment import Adjustment
from idpi_store.mining.limits import Limits
from idpi_store.statistics.adjusted import expectation
from idpi_store.statistics.corrections import passes
from idpi_store.statistics.differences import log_share_tails, log_tie_tails

_AT_ONCE = 20_000
"""NumPy's temporaries for this many pairs stay in the cache."""


class Contrasts(NamedTuple):
    itemsets: Ragged
    supports: Ints
    """A line for each side."""
    log_p: Floats
    n_tested: int


def search_contrasts(
    both: Dataset, sides: tuple[Adjustment, Adjustment], by: str, alpha: float, limits: Limits
) -> Contrasts:
    """Test by "tie" the pairs, or by "share" the items too, that have enough support in `both`.

    Both tests are conditional on that support, so choosing by it biases neither. The sides rank
    their items as `both` does.
    """
    one, other = (side.dataset for side in sides)
    found, n_tested = [(ragged_of([]), np.zeros((0, 2), np.int64), np.zeros(0))], 0
    usable = limits.usable & ((one.supports > 0) & (other.supports > 0) | (by == "share"))
    smaller, items = min(one, other, key=lambda side: side.n), both.order[usable[both.order]]
    for itemsets, total, counted in _candidates(both, smaller, items, by, limits):
        n_tested += len(total)
        loosest = math.log(alpha / n_tested)
        counts = np.array([counted, total - counted])[:: 1 if one.n <= other.n else -1]
        if by == "share":
            tails = log_share_tails(counts[0], counts[1], one.n, other.n, loosest)
        else:
            expected = [expectation(side.pair_strata(*itemsets.T)) for side in sides]
            tails = log_tie_tails((counts[0], expected[0]), (counts[1], expected[1]), loosest)
        at = np.flatnonzero(passes(tails, loosest))
        found.append((matrix_lists(itemsets[at]), counts.T[at], tails[at]))
        limits.afford(sum(len(each[2]) for each in found))
    whole = joined(found)
    lists, supports, log_p = rows_at(whole, passes(whole[2], math.log(alpha / max(n_tested, 1))))
    return Contrasts(lists, supports.T, log_p, n_tested)


def _candidates(
    both: Dataset, side: Dataset, items: Ints, by: str, limits: Limits
) -> Iterator[tuple[Ints, Ints, Ints]]:
    """Yield itemsets, as lines of a matrix, with their supports in `both` and on one `side`."""
    items, done = items[both.supports[items] >= limits.min_support], 0
    if by == "share" and len(singles := items[limits.admits(items[:, None])]):
        yield singles[:, None], both.supports[singles], side.supports[singles]
    wanted = np.zeros(both.n_items, bool)
    wanted[items] = True
    counter = both.count_pairs(items if limits.max_size > 1 else items[:0])
    for branches in counter.blocks(lambda block: np.full(len(block), limits.min_support)):
        limits.progress.tick("Comparing pairs", done := done + len(branches.items), len(items))
        pairs = np.stack(branches.pairs[:2], axis=1)
        at = np.flatnonzero(wanted[branches.pairs.partner] & limits.admits(pairs))
        if len(at) == 0:
            continue
        own = join_pairs(
            [each.pairs for each in side.count_pairs(branches.items).blocks(np.ones_like)]
        )
        places = KeyTable(pair_keys(own.item, own.partner)).find(pair_keys(*pairs[at].T))
        counted = np.append(own.support, np.int32(0))[places]
        for start in range(0, len(at), _AT_ONCE):
            some = at[start : start + _AT_ONCE]
            yield pairs[some], branches.pairs.support[some], counted[start : start + _AT_ONCE]
