"""Fisher's exact test, one-sided, in natural logs."""

import math

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Array, Flags, Floats, Ints, least_passing
from idpi_store.base.jit import inlined, lean
from idpi_store.statistics.corrections import passes

_SMALL_REMAINDERS = np.array(
    [0.0] + [math.lgamma(k + 1) - (k * math.log(k) - k) for k in range(1, 32)]
)


@inlined
def _stirling_remainder(k: int) -> tuple[float, float]:
    """Return log k! - (k log k - k) as a number, and one whose half log is still to be added."""
    if k < len(_SMALL_REMAINDERS):
        return float(_SMALL_REMAINDERS[np.uint64(k)]), 1.0
    inverse = 1 / k
    square = inverse * inverse
    series = 1 / 12 - square * (1 / 360 - square * (1 / 1260 - square * (1 / 1680)))
    return series * inverse, math.tau * k


@inlined
def _log1p(x: float) -> float:
    """As exact as `math.log1p` in a third of its time: the second term undoes the rounding."""
    rounded = 1 + x
    return math.log(rounded) + (x - (rounded - 1)) / rounded


@inlined
def _log_probability(both: int, left: int, right: int, n: int) -> float:
    """Return the hypergeometric log probability of exactly `both` co-occurrences.

    Differences of log factorials would lose digits as n grows, so their large parts are
    cancelled by algebra, which leaves each cell's count times the log of its lift.
    """
    total, below = _stirling_remainder(n)
    total, above = -total, 1.0
    for margin in (left, n - left, right, n - right):
        remainder, factor = _stirling_remainder(margin)
        total, above = total + remainder, above * factor
    for count, margins in (
        (both, left * right),
        (left - both, left * (n - right)),
        (right - both, (n - left) * right),
        (n - left - right + both, (n - left) * (n - right)),
    ):
        if count:
            remainder, factor = _stirling_remainder(count)
            total -= remainder + count * _log1p((count * n - margins) / margins)
            below *= factor
    return total + 0.5 * math.log(above / below)


@inlined
def _relative_tail(both: int, left: int, right: int, n: int, low: float, high: float) -> float:
    """Sum the probabilities from `both` upwards, in units of the first. They must fall.

    Once the sum is known to be below `low` or above `high`, return a bound that shows it.
    """
    term = total = 1.0
    a, b = float(both), float(left - both)
    c, d = float(right - both), float(n - left - right + both)
    while True:
        # Eight terms are put over one denominator, since dividing is what takes the time.
        last, added, denominator = 1.0, 0.0, 1.0
        for _ in range(8):
            a, d = a + 1, d + 1
            last *= b * c
            added, denominator = added * (a * d) + last, denominator * (a * d)
            b, c = b - 1, c - 1
        unit = term / denominator
        term, total = last * unit, total + added * unit
        if term < 1e-17 * total or total > high:
            return total
        # No later ratio of neighbours exceeds this one, so a geometric series bounds the rest.
        if term * b * c < (low - total) * (a * d - b * c):
            return total + term * b * c / (a * d - b * c)


@lean
def log_tail(both: int, left: int, right: int, n: int, to_beat: float) -> float:
    """Return the log chance of `both` or more co-occurrences, given the two supports.

    Where a cheap bound shows that it is below `to_beat`, return that bound instead.
    """
    left, right = min(left, right), max(left, right)
    if both <= max(0, left + right - n):
        return 0.0
    is_low = both * n <= left * right
    if is_low:
        # Too few co-occurrences are too many of `left` with the absence of `right`.
        both, right = left - both + 1, n - right
    first = _log_probability(both, left, right, n)
    # The margins keep a bound on its side of `to_beat` through the rounding that follows.
    low, high, scale = 0.0, math.inf, math.exp(first) if is_low else 0.0
    if not is_low:
        low = math.exp(min(to_beat - first, 700.0)) * (1 - 1e-6)
    elif scale > 0:
        high = -math.expm1(to_beat) * (1 + 1e-6) / scale
    total = _relative_tail(both, left, right, n, low, high)
    return _log1p(-scale * total) + 0.0 if is_low else min(first + math.log(total), 0.0)


def log_tails(
    both: Array, left: Array, right: Array, n: Array | int, log_alpha: float = 0
) -> Floats:
    """Return `log_tail` for arrays of one length, or scalars. Above `log_alpha` it may give 0."""
    table = np.empty((4, len(both)), np.int64)
    table[0], table[1], table[2], table[3] = both, left, right, n
    tails = np.empty(len(both))
    least = least_chi_square(int(table[3].max(initial=0)), log_alpha) if log_alpha else 0.0
    threads.run(
        lambda a, b: _log_tails(table, a, b, least, tails), threads.even_spans(len(both), 200)
    )
    return tails


def log_lower_tails(both: Array, left: Array, right: Array, n: int, log_alpha: float = 0) -> Floats:
    """Return the log chance of `both` or fewer co-occurrences: of so many with an absence."""
    return log_tails(left - both, left, n - right, n, log_alpha)


@lean
def _log_tails(table: Array, start: int, stop: int, chi_square: float, tails: Floats) -> None:
    for i in range(start, stop):
        both, left, right, n = table[0, i], table[1, i], table[2, i], table[3, i]
        is_near = may_pass(both, left, right, n, chi_square)
        tails[i] = log_tail(both, left, right, n, -math.inf) if is_near else 0.0


def least_chi_square(n: int, log_alpha: float) -> float:
    """Return a chi-square below which no table of at most `n` transactions passes `log_alpha`.

    By Stirling's formula a table has a probability of at least exp(-G / 2) / (4 sqrt(n)), and
    G / 2 is at most its chi-square.
    """
    return -log_alpha - 1e-6 - math.log(4 * math.sqrt(max(n, 1)))


@inlined
def may_pass(both: int, left: int, right: int, n: int, chi_square: float) -> bool:
    """Rule out most tables that fail, given `least_chi_square`, at a tenth of a tail's cost."""
    excess = float(both) * n - float(left) * right
    spread = float(left) * right * (n - left) * (n - right)
    return chi_square <= 0 or (excess > 0 and n * excess * excess >= chi_square * spread)


def passing(both: Array, left: Array, right: Array, n: Array | int, log_alpha: float) -> Ints:
    """Return the positions of the tables that pass `log_alpha`."""
    return np.flatnonzero(passes(log_tails(both, left, right, n, log_alpha), log_alpha))


def least_significant_support(item_supports: Ints, n: int, log_alpha: float) -> Ints:
    """Return, for each item, the least support at which an itemset that holds it can pass.

    At best the rest of the itemset never occurs without the item.
    """
    levels, which = np.unique(item_supports, return_inverse=True)

    def can_pass(at: Ints, support: Ints) -> Flags:
        return passes(log_tails(support, support, levels[at], n), log_alpha)

    # The p of a support x is the product of x shares, which fall from that of the item itself.
    needed = -log_alpha / np.maximum(np.log((n + 1) / (levels + 1)), 1e-100)
    high = np.minimum(needed + 1e-6, levels).astype(np.int64) + 1
    low = np.ceil(-log_alpha / np.log((n + 2) / (levels - high + 2)) * (1 - 1e-6))
    return least_passing(can_pass, low.clip(1, high), high)[which]
