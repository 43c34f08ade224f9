"""Tests of whether two sets of transactions differ: in an itemset's share, or in a pair's tie."""

import math

import numpy as np
from scipy.special import gammaln, log_ndtr

from idpi_store.base.arrays import Floats, Ints, least_passing
from idpi_store.statistics.adjusted import Expectation
from idpi_store.statistics.corrections import passes
from idpi_store.statistics.fisher import log_tails

TIE_MARGIN = 1.25
"""Ties must differ by more than this factor, which covers the error of the size model."""


def log_share_tails(one: Ints, other: Ints, n_one: int, n_other: int, log_alpha: float) -> Floats:
    """Return Fisher's two-sided log p for supports in two sets. Above `log_alpha` it may give 0.

    That is the chance of all tables that are no likelier than the one seen.
    """
    total, n = one.astype(np.int64) + other, n_one + n_other
    is_higher = one * np.int64(n_other) >= other * np.int64(n_one)
    high, size = np.where(is_higher, one, other), np.where(is_higher, n_one, n_other)
    log_p = log_tails(high, total, size, n, log_alpha)
    at = np.flatnonzero(passes(log_p, log_alpha))
    total, size, rest = total[at], size[at], n - size[at]

    def log_chance(at: Ints | slice, count: Ints) -> Floats:
        """Up to a constant, for `count` of the supports lying in the set that has too few."""
        cells = count, total[at] - count, rest[at] - count, size[at] - total[at] + count
        return -gammaln(np.array(cells) + 1).sum(axis=0)  # type: ignore[no-any-return]

    seen, mode = log_chance(slice(None), total - high[at]), (total + 1) * (rest + 1) // (n + 2)
    start = least_passing(
        lambda at, count: log_chance(at, count) <= seen[at] + 1e-7,
        mode,
        np.minimum(total, rest) + 1,
    )
    exists, far = start <= np.minimum(total, rest), np.full(len(at), -np.inf)
    far[exists] = log_tails(start[exists], total[exists], rest[exists], n)
    result = np.zeros(len(log_p))
    result[at] = np.minimum(np.logaddexp(log_p[at], far), 0)
    return result


def _cells(both: Floats | Ints, margins: Expectation) -> Floats:
    """Return the two cells of agreement, then the two of disagreement."""
    left, right = margins.left - both, margins.right - both
    return np.array([both, margins.n - left - right - both, left, right], float)


def _log_odds(cells: Floats) -> Floats:
    return np.log(cells[0] * cells[1] / (cells[2] * cells[3]))  # type: ignore[no-any-return]


def _expected_log_odds(expected: Expectation) -> Floats:
    return _log_odds(np.maximum(_cells(expected.by_profile, expected), 1e-9))


def ties(both: Ints, expected: Expectation) -> Floats:
    """Return each pair's odds ratio over that of the table which shuffled copies give."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.exp(_log_odds(_cells(both, expected)) - _expected_log_odds(expected)[0])  # type: ignore[no-any-return]


def log_tie_tails(
    one: tuple[Ints, Expectation], other: tuple[Ints, Expectation], log_alpha: float
) -> Floats:
    """Return the two-sided log p that pairs' ties differ by no more than the margin.

    It must hold under both profiles of the size model. Above `log_alpha` it may give 0.
    """
    gaps = _expected_log_odds(one[1]) - _expected_log_odds(other[1])
    first, second = _cells(*one), _cells(*other)
    # The model errs most for two items that are in most baskets, of which size says least.
    shares = (side.left * (side.right / side.n**2) for side in (one[1], other[1]))
    margin = math.log(TIE_MARGIN) + np.maximum(*shares)
    higher = _log_tails(first, second, gaps.max(axis=0) + margin, log_alpha)
    lower = _log_tails(second, first, margin - gaps.min(axis=0), log_alpha)
    return np.minimum(np.minimum(higher, lower) + math.log(2), 0)


def _log_tails(first: Floats, second: Floats, gap: Floats, log_alpha: float) -> Floats:
    """Test whether the first tables' log odds ratios exceed the second's by more than `gap`.

    This is the likelihood ratio test given all margins and the sum of both supports, with a
    continuity correction. Unlike Woolf's variance it holds where cells are small or empty.
    The fitted tables have some meetings moved from the first to the second.
    """
    falling = np.vstack([first[:2], second[2:]]) - 0.5
    rising = np.vstack([first[2:], second[:2]]) + 0.5
    log_p, room = np.zeros(len(gap)), falling.min(axis=0)
    excess = np.log(np.maximum(falling, 0.5).prod(axis=0) / rising.prod(axis=0)) - gap
    # Half the deviance is the integral of the excess, which only falls as meetings are moved.
    at = np.flatnonzero((room > 0) & (excess > 0) & (excess * room > -log_alpha / 2))
    falling, rising, room, gap = falling[:, at], rising[:, at], room[at], gap[at]
    left = room
    for _ in range(100):
        fewer, more = falling - room + left, rising + room - left
        excess = np.log(fewer.prod(axis=0) / more.prod(axis=0)) - gap
        if excess.max(initial=0) < 1e-9:
            break
        # The excess is convex in the log of the room that is left, so Newton never overshoots.
        left = left * np.exp(-excess / (left * (1 / fewer + 1 / more).sum(axis=0)))
    halved = (falling * np.log(falling / fewer) + rising * np.log(rising / more)).sum(axis=0)
    log_p[at] = log_ndtr(-np.sqrt(2 * np.maximum(halved, 0)))
    return log_p
