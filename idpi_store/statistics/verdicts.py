"""From the supports of an itemset's subsets to its p-value and redundancy."""

import math
from typing import NamedTuple

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Flags, Floats, Ints, Ragged
from idpi_store.base.bits import wide
from idpi_store.base.jit import inlined, lean
from idpi_store.base.ragged import list_at
from idpi_store.statistics.fisher import log_tail

LONGEST_QUERY = 20
"""An itemset of k items has 2^k subsets to count."""
LONGEST_WITH_SUBSETS = 16

_FRONT = 64
"""How many tested bipartitions are remembered, to rule out those that they dominate."""


class Verdicts(NamedTuple):
    """A value per itemset. A mask has bit `i` set where the subset holds item `i`."""

    support: Ints
    largest_product: Ints
    """The largest s(Y) s(Z) over the bipartitions."""
    log_p: Floats
    weakest: Ints
    """The mask of that side of the weakest bipartition which holds item 0."""
    weakest_product: Ints
    same_support: Ints
    """The mask of a proper subset with the itemset's support and no item to spare, or 0."""
    subsets_non_redundant: Flags


def judge(subset_supports: Ragged) -> Verdicts:
    """Judge itemsets of two or more items, given the supports of their subsets by mask."""
    count = subset_supports.n_lists
    support, largest, weakest, product, same = np.empty((5, count), np.int64)
    log_p, clean = np.empty(count), np.empty(count, bool)
    verdicts = Verdicts(support, largest, log_p, weakest, product, same, clean)
    threads.run(
        lambda a, b: _judge(subset_supports, a, b, np.empty((_FRONT, 2), np.int64), verdicts),
        threads.spans(200 + 8 * subset_supports.sizes),
    )
    return verdicts


@lean
def _judge(subset_supports: Ragged, start: int, stop: int, front: Ints, verdicts: Verdicts) -> None:
    for i in range(start, stop):
        supports = list_at(subset_supports, i)
        whole = len(supports) - 1
        largest, product = _largest_product(supports)
        verdicts.support[i], verdicts.largest_product[i] = supports[whole], product
        weakest, verdicts.log_p[i] = _weakest(supports, largest, front)
        verdicts.weakest[i] = weakest
        verdicts.weakest_product[i] = wide(supports[weakest]) * supports[whole ^ weakest]
        same = _same_support(supports, whole)
        verdicts.same_support[i] = 0 if same == whole else same
        # Redundancy passes to supersets, so the largest proper subsets speak for all.
        clean, bit = True, 1
        while bit < whole and clean:
            clean = _same_support(supports, whole ^ bit) == whole ^ bit
            bit <<= 1
        verdicts.subsets_non_redundant[i] = clean


@inlined
def _same_support(supports: Ints, mask: int) -> int:
    """Drop items from `mask`, last first, as long as its support stays and one item is left."""
    bit = len(supports) >> 1
    while bit:
        if mask & bit and mask != bit and supports[mask ^ bit] == supports[mask]:
            mask ^= bit
        bit >>= 1
    return mask


@inlined
def _comes_first(mask: int, other: int) -> bool:
    """Does `mask`, as a sorted list of items, come before the different `other`?"""
    difference = (mask ^ other) & -(mask ^ other)
    return other > difference if mask & difference else mask < difference


@lean
def _largest_product(supports: Ints) -> tuple[int, int]:
    whole = len(supports) - 1
    best, largest = 1, -1
    for mask in range(1, whole, 2):
        product = wide(supports[mask]) * supports[whole ^ mask]
        if product > largest or (product == largest and _comes_first(mask, best)):
            best, largest = mask, product
    return best, largest


@lean
def _weakest(supports: Ints, largest: int, front: Ints) -> tuple[int, float]:
    """Return the bipartition with the largest p, and its log p. `largest` is the likeliest.

    All bipartitions share the itemset's support and p rises with the support of either
    side, so one whose sides are no larger than those of a tested one needs no test.
    """
    whole = len(supports) - 1
    both, n = wide(supports[whole]), wide(supports[0])
    best, best_log_p, best_product, n_front = largest, -math.inf, -1, 0
    for odd in range(-1, whole, 2):
        mask = largest if odd < 0 else odd
        low = wide(min(supports[mask], supports[whole ^ mask]))
        high = wide(max(supports[mask], supports[whole ^ mask]))
        if low * high == best_product and min(supports[best], supports[whole ^ best]) == low:
            best = mask if mask != best and _comes_first(mask, best) else best
            continue
        tested = 0
        while tested < n_front and (low > front[tested, 0] or high > front[tested, 1]):
            tested += 1
        if tested < n_front:
            continue
        if n_front < len(front):
            front[n_front, 0], front[n_front, 1] = low, high
            n_front += 1
        log_p = log_tail(both, low, high, n, best_log_p * (1 + 1e-12))
        if log_p > best_log_p * (1 - 1e-12) or (
            log_p >= best_log_p * (1 + 1e-12) and low * high > best_product
        ):
            best, best_log_p, best_product = mask, log_p, low * high
        if odd < 0 and best_log_p == 0:
            break
    return best, best_log_p


def leverage(support: Ints, product: Ints, n: Ints | int) -> Floats:
    """Return s(X)/n - s(Y)s(Z)/n^2, with the subtraction done exactly."""
    share: Floats = (support.astype(np.int64) * n - product) / np.where(n, n * n, math.nan)
    return share


def lift(support: Ints, product: Ints, n: Ints | int) -> Floats:
    """Return n s(X) / s(Y)s(Z), or NaN where that is undefined."""
    ratio: Floats = support.astype(np.int64) * n / np.where(product > 0, product, math.nan)
    return ratio


def conviction(support: Ints, antecedent: Ints, consequent: Ints, n: int) -> Floats:
    """Return s(X) (n - s(Y)) / n (s(X) - s(XY)), or NaN for a rule that never fails."""
    against = np.where(antecedent > support, antecedent - support, math.nan)
    ratio: Floats = antecedent * (n - consequent) / (n * against)
    return ratio
