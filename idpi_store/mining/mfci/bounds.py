"""Upper bounds on pair correlations, and the three ways to search them (MFCI paper, section 3).

Items of equal support have equal bounds, so the searches run over the distinct supports, the
*levels*, in ascending order. A level's *turning point* is the first level, from its own on,
with which its bound falls short of the threshold.
"""

import numpy as np

from idpi_store.base.arrays import Flags, Floats, Ints, least_passing, offsets_of
from idpi_store.statistics.measures import Measure

SEARCHES = ("upper-bound", "1d", "2d")

_BAND = 1.15
"""The ratio between the lowest supports of neighbouring bands."""


class Bounds:
    """The bounds among items with these `supports`. It counts the bounds that it evaluates."""

    def __init__(self, measure: Measure, supports: Ints, n: int) -> None:
        self._measure, self._n = measure, n
        self.levels, self.level_of, self.sizes = np.unique(
            supports, return_inverse=True, return_counts=True
        )
        self.evaluated = 0

    def bound(self, rarer: Ints, commoner: Ints) -> Floats:
        """Theorem 1: a pair scores best when its rarer item never occurs without the other."""
        self.evaluated += len(rarer)
        low, high = self.levels[rarer], self.levels[commoner]
        return self._measure.score_pairs(low, low, high, self._n)

    def turning_points(self, thresholds: Floats, search: str) -> Ints:
        """Return each level's turning point, for each threshold."""
        if search == "upper-bound":
            return self._search_all(thresholds)
        if search == "1d":
            return np.array([self._search_1d(threshold) for threshold in thresholds])
        return self._search_2d(thresholds)

    def _search_all(self, thresholds: Floats) -> Ints:
        count = len(self.levels)
        points = np.empty((len(thresholds), count), np.int64)
        for level in range(count):
            bounds = self.bound(np.full(count - level, level), np.arange(level, count))
            points[:, level] = level + (bounds >= thresholds[:, None]).sum(axis=1)
        return points

    def _search_1d(self, threshold: float) -> Ints:
        """Theorem 2: the bound only falls along a branch, so each branch is bisected."""
        count = len(self.levels)
        return least_passing(
            lambda rarer, commoner: ~(self.bound(rarer, commoner) >= threshold),
            np.arange(count),
            np.full(count, count),
        )

    def _search_2d(self, thresholds: Floats) -> Ints:
        """Walk the border between passing and failing cells, for all thresholds in step."""
        count, bound_type = len(self.levels), self._measure.bound_type
        branches = np.arange(count)
        points = np.tile(branches, (len(thresholds), 1))
        rarer = np.zeros(len(thresholds), np.int64)
        commoner = np.full(len(thresholds), count - 1 if bound_type == 2 else 0)
        n_walked = 1 if bound_type == 3 else count
        while len(
            at := np.flatnonzero((rarer <= commoner) & (commoner < count) & (rarer < n_walked))
        ):
            passing = self.bound(rarer[at], commoner[at]) >= thresholds[at]
            points[at[passing], rarer[at[passing]]] = commoner[at[passing]] + 1
            if bound_type == 2:
                rarer[at] += passing
                commoner[at] -= ~passing
            else:
                rarer[at] += ~passing
                commoner[at] = np.maximum(commoner[at] + passing, rarer[at])
        # For types 1 and 3, a cell that passes vouches for those below it.
        return points if bound_type == 2 else np.maximum.accumulate(points, axis=1)

    def candidate_pairs(self, turning_points: Ints) -> Ints:
        """Return, for each level, how many pairs with their rarer item there may pass."""
        below = offsets_of(self.sizes)
        reached = below[turning_points] - below[:-1]
        return np.maximum(self.sizes * (2 * reached - self.sizes - 1) // 2, 0)

    def least_supports(self, threshold: float) -> Ints:
        """Return, for each level, the least support with which a pair of its branches can pass.

        No partner is rarer than the level, and a commoner one only lowers the correlation.
        """
        levels, n = self.levels, self._n

        def reaches(at: Ints, support: Ints) -> Flags:
            self.evaluated += len(at)
            return self._measure.score_pairs(support, levels[at], levels[at], n) >= threshold

        return least_passing(reaches, -(-levels * levels // max(n, 1)), levels + 1)


def least_by_bands(measure: Measure, supports: Ints, n: int, threshold: float) -> tuple[Ints, Ints]:
    """Return each item's band of like supports, and by two bands the least support that can pass.

    It is a closer bound than a branch's least support, since it knows how common the partner is.
    """
    bands = (np.log(np.maximum(supports, 1)) / np.log(_BAND)).astype(np.int16)
    lowest = np.full(bands.max(initial=0) + 1, n)
    np.minimum.at(lowest, bands, np.maximum(supports, 1))
    return bands, least_between(measure, lowest, n, threshold)


def least_between(measure: Measure, supports: Ints, n: int, threshold: float) -> Ints:
    """Return, by two of these item supports, the least support with which a pair can pass."""
    cells = np.tril_indices(len(supports))
    first, second = supports[cells[0]], supports[cells[1]]

    def reaches(at: Ints, support: Ints) -> Flags:
        return measure.score_pairs(support, first[at], second[at], n) >= threshold

    # Beyond the lower of the two the measure is not defined, and nothing is ruled out.
    least = np.empty((len(supports), len(supports)), np.int32)
    found = least_passing(reaches, first * second // n, np.minimum(first, second) + 1)
    least[cells] = least.T[cells] = found
    return least
