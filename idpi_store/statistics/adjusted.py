"""The adjusted test: do items meet more often than basket sizes and strata alone would make them?

Every function takes a sequence of strata, which is one long when no key divides the transactions.
Expected supports add over them. A stratum without a size model expects the product of the supports
over n, as Cochran, Mantel and Haenszel do.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Array, Floats, Ints, Ragged, offsets_of
from idpi_store.statistics.adjusted_tails import log_lower_tails, log_upper_tails
from idpi_store.statistics.size_model import SizeModel, expected_pair_supports
from idpi_store.statistics.splits import Splits, expected_split_supports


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


def adjust_pairs(strata: Sequence[PairStratum], *, lower: bool = False) -> Adjusted:
    """Test whether pairs meet too often, or with `lower` too seldom."""
    expected = _added(
        [
            _independent(left, right, n)
            if model is None
            else expected_pair_supports(model, left, right)
            for _, left, right, n, model in strata
        ]
    )
    both, left, right = (_added([stratum[column] for stratum in strata]) for column in range(3))
    tails = log_lower_tails if lower else log_upper_tails
    return Adjusted(expected, tails(both, left, right, sum(s.n for s in strata), expected))


def adjust_itemsets(strata: Sequence[Stratum]) -> Adjusted:
    """Return each itemset's largest expected support and log p over its bipartitions."""
    supports = strata[0].subset_supports
    firsts, owner, number = _numbered(supports.sizes // 2 - 1)
    left = 2 * number + 1
    right = supports.sizes[owner] - 1 - left
    tests = _test(strata, Splits(supports.offsets[owner], left, right, np.zeros_like(left)))
    return Adjusted._make(np.maximum.reduceat(column, firsts) for column in tests)


def adjust_rules(strata: Sequence[Stratum], consequents: Ints) -> Adjusted:
    """Test rules, given the mask of each one's consequent within its itemset.

    The expected support is that of the antecedent against the consequent. The log p is the largest
    of that test and, for each item of a longer antecedent, of the item against the consequent
    within the transactions that hold the other items.
    """
    supports = strata[0].subset_supports
    antecedents = supports.sizes - 1 - consequents
    n_items = np.bitwise_count(antecedents).astype(np.int64)
    firsts, owner, number = _numbered(np.where(n_items > 1, n_items + 1, 1))
    left = antecedents[owner]
    untested = antecedents.copy()
    for place in range(1, int(number.max(initial=0)) + 1):
        longer = np.flatnonzero(n_items >= max(place, 2))
        left[firsts[longer] + place] = untested[longer] & -untested[longer]
        untested &= untested - 1
    right = consequents.astype(np.int64)[owner]
    tests = _test(strata, Splits(supports.offsets[owner], left, right, antecedents[owner] - left))
    return Adjusted(tests.expected[firsts], np.maximum.reduceat(tests.log_p, firsts))


def _numbered(n_tests: Ints) -> tuple[Ints, Ints, Ints]:
    """Return each itemset's first test, and each test's itemset and its number within that."""
    firsts = offsets_of(n_tests)[:-1]
    owner = np.repeat(np.arange(len(n_tests)), n_tests)
    return firsts, owner, np.arange(len(owner)) - firsts[owner]


def _test(strata: Sequence[Stratum], splits: Splits) -> Adjusted:
    expected = np.zeros(len(splits.start))
    for supports, model in strata:
        if model is None:
            expected += _independent(*splits.tables(supports.items)[1:])
        else:
            expected += expected_split_supports(model, supports.items, splits)
    tables = splits.tables(_added([stratum.subset_supports.items for stratum in strata]))
    return Adjusted(expected, log_upper_tails(*tables, expected))


def _independent(left: Ints, right: Ints, n: Ints | int) -> Floats:
    return np.multiply(left, right, dtype=float) / np.maximum(n, 1)


def _added(parts: Sequence[Array]) -> Array:
    return sum(parts[1:], parts[0])
