"""The adjusted test: do items meet more often than basket sizes and strata alone would make them?

Every function takes strata, one at a time. There is one if no key divides the transactions.
Expected supports add over them. A stratum without a size model expects the product of the supports
over n, as Cochran, Mantel and Haenszel do.
"""

from collections.abc import Iterable
from itertools import chain, islice
from operator import add
from typing import Any, NamedTuple

import numpy as np

from idpi_store.base.arrays import Flags, Floats, Ints, Ragged, offsets_of
from idpi_store.base.ragged import rows_at
from idpi_store.statistics.adjusted_tails import log_lower_tails, log_upper_tails
from idpi_store.statistics.bipartitions import bipartitions
from idpi_store.statistics.size_model import SizeModel, expect_pairs
from idpi_store.statistics.splits import Splits, expect_splits

_MOST_CONCENTRATION = 1 / 4


class PairStratum(NamedTuple):
    """The supports of the two items of pairs among the `n` transactions of a stratum."""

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
        return rows_at(self, chosen)


class Expectation(NamedTuple):
    """What is expected of pairs, added over strata."""

    by_profile: Floats
    """Their supports, in a row for each profile of the size model."""
    left: Ints
    right: Ints
    n: int
    concentration: float


def expectation(strata: Iterable[PairStratum]) -> Expectation:
    total: Any = 0, 0, 0, 0, 0.0
    for left, right, n, model in strata:
        own = _independent(left, right, n) if model is None else expect_pairs(model, left, right)
        sums = map(add, total, (own, left, right, n))
        total = *sums, max(total[4], model.concentration if model else 0)
    return Expectation(*total)


def adjust_pairs(both: Ints, strata: Iterable[PairStratum], *, lower: bool = False) -> Adjusted:
    """Test whether pairs that meet `both` times meet too often, or with `lower` too seldom."""
    by_profile, left, right, n, concentration = expectation(strata)
    # Among few items a basket's size says little of its shopper. Where shoppers differed only in
    # how much they buy, the profiles were out by up to these margins, in log odds.
    margin = min(concentration, _MOST_CONCENTRATION) * (-1 if lower else 1 / 2)
    mean = by_profile.min(axis=0) if lower else by_profile.max(axis=0)
    cells = np.maximum([mean, left - mean, right - mean, n - left - right + mean], 1e-12)
    mean += margin / (1 / cells).sum(axis=0)
    tails = log_lower_tails if lower else log_upper_tails
    return Adjusted(by_profile[0], tails(both, left, right, n, mean))


def adjust_itemsets(strata: Iterable[Stratum]) -> Adjusted:
    """Return each itemset's largest expected support and log p over its bipartitions."""
    firsts = list(islice(strata := iter(strata), 2))
    supports, strata = firsts[0].subset_supports, chain(firsts, strata)
    # Supports in all say nothing of which bipartition the strata explain best.
    sides = bipartitions(supports, prune=len(firsts) == 1)
    starts, ends = (
        np.repeat(x, sides.sizes) for x in (supports.offsets[:-1], supports.offsets[1:])
    )
    left = sides.items.astype(np.int64)
    tests = _test(strata, Splits(starts, left, ends - starts - 1 - left, np.zeros_like(left)))
    return Adjusted._make(np.maximum.reduceat(column, sides.offsets[:-1]) for column in tests)


def adjust_rules(strata: Iterable[Stratum], consequents: Ints) -> Adjusted:
    """Test rules, given the mask of each one's consequent within its itemset.

    The expected support is that of the antecedent against the consequent. The log p is the largest
    of that test and, for each item of a longer antecedent, of the item against the consequent
    within the transactions that hold the other items.
    """
    first = next(strata := iter(strata))
    supports, strata = first.subset_supports, chain([first], strata)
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


def _test(strata: Iterable[Stratum], splits: Splits) -> Adjusted:
    by_profile: Any = 0
    supports: Any = 0
    for (_, own), model in strata:
        supports = supports + own
        by_profile = by_profile + (
            _independent(*splits.tables(own)[1:])
            if model is None
            else expect_splits(model, own, splits)
        )
    # The figure reported is that of shuffled copies, but the profile that explains most decides.
    return Adjusted(
        by_profile[0], log_upper_tails(*splits.tables(supports), by_profile.max(axis=0))
    )


def _independent(left: Ints, right: Ints, n: Ints | int) -> Floats:
    return np.multiply(left, right, dtype=float)[None] / np.maximum(n, 1)
