"""The adjusted test: do items meet more often than basket sizes and strata alone would make them?

Every function takes a sequence of strata, which is one long when no key divides the transactions.
Expected supports add over them. A stratum without a size model expects the product of the supports
over n, as Cochran, Mantel and Haenszel do.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Array, Flags, Floats, Ints, Ragged, offsets_of
from idpi_store.statistics.adjusted_tails import log_lower_tails, log_upper_tails
from idpi_store.statistics.bipartitions import bipartitions
from idpi_store.statistics.size_model import SizeModel, expect_pairs
from idpi_store.statistics.splits import Splits, expect_splits

_MOST_CONCENTRATION = 1 / 4


class PairStratum(NamedTuple):
    """The supports of pairs, and of their two items, among the `n` transactions of a stratum."""

    both: Ints
    left: Ints
    right: Ints
    n: int
    model: SizeModel | None


class Stratum(NamedTuple):
    """The supports, in a stratum, of all subsets of itemsets by bit mask, as `judge` takes them."""

    subset_supports: Ragged
    model: SizeModel | None


class Adjusted(NamedTuple):
    expected: Floats
    log_p: Floats

    def where(self, chosen: Ints | Flags) -> "Adjusted":
        return Adjusted._make(column[chosen] for column in self)


def adjust_pairs(strata: Sequence[PairStratum], *, lower: bool = False) -> Adjusted:
    """Test whether pairs meet too often, or with `lower` too seldom."""
    by_profile = _added(
        [
            _independent(left, right, n) if model is None else expect_pairs(model, left, right)
            for _, left, right, n, model in strata
        ]
    )
    both, left, right = map(_added, zip(*(stratum[:3] for stratum in strata), strict=True))
    n = sum(stratum.n for stratum in strata)
    # Among few items a basket's size says little of its shopper. Where shoppers differed only in
    # how much they buy, the profiles were out by up to these margins, in log odds.
    concentration = max(s.model.concentration if s.model else 0 for s in strata)
    margin = min(concentration, _MOST_CONCENTRATION) * (-1 if lower else 1 / 2)
    mean = by_profile.min(axis=0) if lower else by_profile.max(axis=0)
    cells = np.maximum([mean, left - mean, right - mean, n - left - right + mean], 1e-12)
    mean += margin / (1 / cells).sum(axis=0)
    tails = log_lower_tails if lower else log_upper_tails
    return Adjusted(by_profile[0], tails(both, left, right, n, mean))


def adjust_itemsets(strata: Sequence[Stratum]) -> Adjusted:
    """Return each itemset's largest expected support and log p over its bipartitions."""
    supports = strata[0].subset_supports
    # Supports in all say nothing of which bipartition the strata explain best.
    sides = bipartitions(supports, prune=len(strata) == 1)
    starts, ends = (
        np.repeat(x, sides.sizes) for x in (supports.offsets[:-1], supports.offsets[1:])
    )
    left = sides.items.astype(np.int64)
    tests = _test(strata, Splits(starts, left, ends - starts - 1 - left, np.zeros_like(left)))
    return Adjusted._make(np.maximum.reduceat(column, sides.offsets[:-1]) for column in tests)


def adjust_rules(strata: Sequence[Stratum], consequents: Ints) -> Adjusted:
    """Test rules, given the mask of each one's consequent within its itemset.

    The expected support is that of the antecedent against the consequent. The log p is the largest
    of that test and, for each item of a longer antecedent, of the item against the consequent
    within the transactions that hold the other items.
    """
    supports = strata[0].subset_supports
    antecedents = supports.sizes - 1 - consequents
    n_items = np.bitwise_count(antecedents).astype(np.int64)
    n_tests = np.where(n_items > 1, n_items + 1, 1)
    firsts, owner = offsets_of(n_tests)[:-1], np.repeat(np.arange(len(n_tests)), n_tests)
    left, untested = antecedents[owner], antecedents.copy()
    for place in range(1, int(n_tests.max(initial=0))):
        longer = np.flatnonzero(n_tests > place)
        left[firsts[longer] + place] = untested[longer] & -untested[longer]
        untested &= untested - 1
    right = consequents.astype(np.int64)[owner]
    tests = _test(strata, Splits(supports.offsets[owner], left, right, antecedents[owner] - left))
    return Adjusted(tests.expected[firsts], np.maximum.reduceat(tests.log_p, firsts))


def _test(strata: Sequence[Stratum], splits: Splits) -> Adjusted:
    by_profile = _added(
        [
            _independent(*splits.tables(supports.items)[1:])
            if model is None
            else expect_splits(model, supports.items, splits)
            for supports, model in strata
        ]
    )
    supports = _added([stratum.subset_supports.items for stratum in strata])
    # The figure reported is that of shuffled copies, but the profile that explains most decides.
    return Adjusted(
        by_profile[0], log_upper_tails(*splits.tables(supports), by_profile.max(axis=0))
    )


def _independent(left: Ints, right: Ints, n: Ints | int) -> Floats:
    return np.multiply(left, right, dtype=float)[None] / np.maximum(n, 1)


def _added(parts: Sequence[Array]) -> Array:
    return sum(parts[1:], parts[0])
