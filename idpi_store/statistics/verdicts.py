"""From the supports of an itemset's subsets to its p-value and redundancy."""

import math
from typing import NamedTuple

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Flags, Floats, Ints, Ragged
from idpi_store.base.bits import wide
from idpi_store.base.jit import inlined, lean
from idpi_store.base.lookup import bisect
from idpi_store.base.ragged import list_at
from idpi_store.statistics.fisher import log_tail

LONGEST_QUERY = 20
"""An itemset of k items has 2^k subsets to count."""
LONGEST_WITH_SUBSETS = 16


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


_KINDS = np.int64, np.int64, np.float64, np.int64, np.int64, np.int64, np.bool_


def judge(subset_supports: Ragged) -> Verdicts:
    """Judge itemsets of two or more items, given the supports of their subsets by mask."""
    count = subset_supports.n_lists
    verdicts = Verdicts._make([np.empty(count, kind) for kind in _KINDS])
    most = int(subset_supports.sizes.max(initial=0)) // 2
    threads.run(
        lambda a, b: _judge(subset_supports, a, b, np.empty((3, most), np.int32), verdicts),
        threads.even_spans(count, 150 + 3 * len(subset_supports.items) / max(count, 1)),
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
    """Does `mask`, as a sorted list of items, come before `other`?"""
    difference = (mask ^ other) & -(mask ^ other)
    return other > difference if mask & difference else mask < difference


@inlined
def _largest_product(supports: Ints) -> tuple[int, int]:
    # Each bipartition has one side below `half`. The maximum alone can be found with vectors.
    whole, half, largest = len(supports) - 1, len(supports) // 2, 0
    for mask in range(1, half):
        largest = max(largest, wide(supports[np.uint64(mask)]) * supports[np.uint64(whole - mask)])
    best = 0 if largest else 1
    for mask in range(1, half if largest else 0):
        if wide(supports[np.uint64(mask)]) * supports[np.uint64(whole - mask)] == largest:
            side = mask if mask & 1 else whole - mask
            best = side if best == 0 or _comes_first(side, best) else best
    return best, largest


@inlined
def _weakest(supports: Ints, largest: int, front: Ints) -> tuple[int, float]:
    """Return the bipartition with the largest p, and its log p. `largest` is the likeliest."""
    whole = len(supports) - 1
    both, n = wide(supports[whole]), wide(supports[0])
    best, best_log_p, best_product = largest, -math.inf, -1
    for at in range(-1, _undominated(supports, largest, front) if both else 0):
        mask = largest if at < 0 else wide(front[2, at])
        if at >= 0 and mask == largest:
            continue
        left, right = wide(supports[mask]), wide(supports[whole ^ mask])
        log_p = log_tail(both, left, right, n, best_log_p * (1 + 1e-12))
        if log_p > best_log_p * (1 - 1e-12) or (
            log_p >= best_log_p * (1 + 1e-12) and left * right > best_product
        ):
            best, best_log_p, best_product = mask, log_p, left * right
        if at < 0 and best_log_p == 0:
            break
    return best, best_log_p


@inlined
def _undominated(supports: Ints, largest: int, front: Ints) -> int:
    """List the bipartitions that may be the weakest, and return their number.

    All share the itemset's support and p rises with the support of either side, so one whose
    sides are no larger than another's needs no test. The rows of `front` get the smaller
    supports, which rise, the larger ones, which fall, and the masks.
    """
    whole, lows, highs, masks, count = len(supports) - 1, front[0], front[1], front[2], 0
    for odd in range(-1, whole, 2):
        mask = largest if odd < 0 else odd
        one, other = supports[np.uint64(mask)], supports[np.uint64(whole ^ mask)]
        low, high = min(one, other), max(one, other)
        at = bisect(lows, 0, count, low)
        if at < count and highs[at] >= high:
            if lows[at] == low and highs[at] == high and _comes_first(mask, wide(masks[at])):
                masks[at] = mask
            continue
        # It takes the place of those that it dominates, and the later ones close up or make way.
        after = at + (at < count and lows[at] == low)
        while at and highs[at - 1] <= high:
            at -= 1
        shift = at + 1 - after
        for step in range(count - after if shift else 0):
            i = count - 1 - step if shift > 0 else after + step
            lows[i + shift], highs[i + shift], masks[i + shift] = lows[i], highs[i], masks[i]
        lows[at], highs[at], masks[at], count = low, high, mask, count + shift
    return count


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
