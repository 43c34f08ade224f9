"""Finds the correlated pairs of large data in shortlists, for as long as their ceilings allow.

A shortlist holds more pairs than are wanted. The rest lie so far below the threshold that it takes
many batches before they could reach it, and only then are all pairs counted again.
Everything here is by the likelihood ratio.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Array, Flags, Ints, Ragged, least_passing, matrix_lists
from idpi_store.index.known_pairs import KnownPairs
from idpi_store.index.pair_counts import PairCounts
from idpi_store.index.shortlists import Shortlist, banded, extended, shortlist_of, tightened
from idpi_store.mining.mfci.bounds import least_between
from idpi_store.mining.mfci.ladder import rung_above, threshold_at
from idpi_store.mining.mfci.pair_search import Needs, Pairs, SearchPairs, search_pairs
from idpi_store.mining.mfci.problem import Problem
from idpi_store.statistics.measures import LIKELIHOOD_RATIO

DEPTH = 3
"""An update draws up a shortlist at the threshold that it needs, over this."""
SURPLUS = 2
"""A shortlist has room for so many times the pairs that a search may return."""


class Drawing(NamedTuple):
    """How a shortlist is drawn up."""

    room: int
    """The most pairs that it may hold."""
    depth: int
    """It reaches the threshold over this. With 1, only pairs beyond the most wanted make one."""


class Held(NamedTuple):
    shortlist: Shortlist
    threshold: float
    """The lowest at which its last searches ended, and so where the next looks first."""
    n_spared: int = 0
    """How many counts of all pairs it has spared."""
    n_recent: int = 0
    """How many rows came after its base."""
    n_recounted: int = 0
    """How many recent rows were counted again for it, in all."""


class Shortlisting:
    """The shortlists `held`, which must be right for the dataset. `recent` reads its last rows."""

    def __init__(self, held: list[Held], recent: Callable[[int], Ragged | None]) -> None:
        self.held, self._recent = held, recent
        self._ends: dict[int, float] = {}

    @property
    def used(self) -> list[Held]:
        """Those that were of use, and so are worth keeping for the next update."""
        return [self.held[at]._replace(threshold=end) for at, end in sorted(self._ends.items())]

    def find(self, problem: Problem, level: float, most: int) -> Pairs | None:
        """Return what a search of all pairs would, or None if no shortlist can tell."""
        # The newest goes first, so that one which it makes needless falls out of use.
        for at in reversed(range(len(self.held))):
            if found := self._settled(problem, at, level, most):
                self.held[at] = self.held[at]._replace(n_spared=self.held[at].n_spared + 1)
                self._ends[at] = min(found.threshold, self._ends.get(at, math.inf))
                return found
        return None

    def draw_up(
        self, search: SearchPairs, problem: Problem, level: float, most: int, drawing: Drawing
    ) -> Pairs:
        """Search as `search` does, but lower, and shortlist what that finds."""
        room, depth = drawing
        last = min((each.threshold for each in self.held), default=level)
        loose = replace(problem, min_support=-(-problem.min_support // depth))
        wide = search(loose, max(last, level) / depth, min(SURPLUS * most, room))
        found = _among(problem, wide.counts, max(wide.threshold, level), most)
        if found.threshold > wide.threshold:
            dataset, floors = problem.dataset, np.full(len(problem.usable), loose.min_support)
            known = KnownPairs(wide.counts, floors)
            shortlist = shortened(known, dataset.supports, dataset.n, loose.usable, wide.threshold)
            self._ends[len(self.held)] = found.threshold
            self.held.append(Held(shortlist, found.threshold))
        elif found.threshold > level:
            return search(problem, level, most)
        return found

    def _settled(self, problem: Problem, at: int, level: float, most: int) -> Pairs | None:
        held = self.held[at]
        if (held.shortlist.bands[problem.usable] < 0).any():
            return None
        found = _listed(problem, held, level, most)
        # The rung below has to be complete too: an unlisted pair of twins might make it fit.
        lowest = max(_below(found.threshold), level) if found.threshold > level else level
        limits = _limits(problem, held.shortlist, lowest)
        if (limits == held.shortlist.ceilings).all():
            return found
        if (repaired := self._repaired(problem, held, limits, lowest)) is None:
            return None
        self.held[at], has_more = repaired
        again = _listed(problem, self.held[at], level, most) if has_more else found
        return again if again.threshold >= found.threshold else None

    def _repaired(
        self, problem: Problem, held: Held, limits: Ints, threshold: float
    ) -> tuple[Held, bool] | None:
        """List every pair that may reach `threshold`. Also tell whether a new one does."""
        dataset, n_recounted = problem.dataset, held.n_recounted + held.n_recent
        # Once this has cost as much as counting everything, that is the better buy.
        if n_recounted > dataset.n or (held.shortlist.base > limits).any():
            return None

        def reaches(pairs: PairCounts) -> Flags:
            first, second = dataset.supports[pairs.item], dataset.supports[pairs.partner]
            support = np.minimum(pairs.support, np.minimum(first, second))
            return problem.measure.score_pairs(support, first, second, dataset.n) >= threshold

        recent = self._recent(held.n_recent)
        outcome = recent and tightened(held.shortlist, recent, limits, reaches, problem.progress)
        if not outcome:
            return None
        ceilings, (item, partner, _) = outcome
        problem.work.pairs_counted += len(item)
        support = dataset.count(matrix_lists(np.stack([item, partner], axis=1)), problem.progress)
        added = PairCounts(item, partner, support)
        shortlist = extended(held.shortlist, added)._replace(ceilings=ceilings)
        return held._replace(shortlist=shortlist, n_recounted=n_recounted), bool(
            reaches(added).any()
        )


def shortened(
    known: KnownPairs, supports: Ints, n: int, usable: Flags, threshold: float
) -> Shortlist:
    """Shortlist known pairs, among which are all that reach both `threshold` and their floor."""
    bands, highest = banded(supports, n, ~usable & (supports > 0))
    floors = np.ones_like(highest)
    np.maximum.at(floors, bands[usable], known.floors[usable])
    # A pair that is left out would fall short even if its items led their bands.
    least = least_between(LIKELIHOOD_RATIO, np.maximum(highest, 1), n, threshold)
    ceilings = np.minimum(np.maximum(least, floors[:, None]) - 1, highest[:, None])
    return shortlist_of(known.pairs, bands, ceilings.astype(np.int32))


def _among(problem: Problem, pairs: PairCounts, threshold: float, most: int) -> Pairs:
    """Search as if there were no other pairs."""
    known = KnownPairs(pairs, np.zeros_like(problem.dataset.supports))
    return search_pairs(problem, Needs(problem, threshold), known, most)[0]


def _listed(problem: Problem, held: Held, level: float, most: int) -> Pairs:
    """Fewer pairs are scored from just below the last threshold. If they overflow, all would."""
    pairs, start = held.shortlist.pairs(problem.dataset), max(_below(held.threshold), level)
    found = _among(problem, pairs, start, most)
    return _among(problem, pairs, level, most) if found.threshold == start > level else found


def _below(threshold: float) -> float:
    return threshold_at(rung_above(math.nextafter(threshold, 0)) - 1)


def _limits(problem: Problem, shortlist: Shortlist, threshold: float) -> Ints:
    """Return the ceilings, lowered to where no pair under them can reach `threshold`."""
    n, ceilings = problem.dataset.n, shortlist.ceilings
    bands, supports = shortlist.bands[problem.usable], problem.dataset.supports[problem.usable]
    lowest, highest = np.full(len(ceilings), n), np.zeros(len(ceilings), np.int64)
    np.minimum.at(lowest, bands, supports)
    np.maximum.at(highest, bands, supports)
    one, other = np.nonzero(ceilings)

    def reaches(at: Array, ceiling: Ints) -> Flags:
        """A pair's score falls as either item gets commoner."""
        first, second = one[at], other[at]
        support = np.minimum(ceiling, np.minimum(highest[first], highest[second]))
        score = problem.measure.score_pairs(support, lowest[first], lowest[second], n)
        return (score >= threshold) & (support >= problem.min_support)

    high = np.flatnonzero(reaches(np.arange(len(one)), ceilings[one, other]))
    limits, cells = ceilings.copy(), (one[high], other[high])
    limits[cells] = least_passing(lambda at, s: reaches(high[at], s), 0 * high, ceilings[cells]) - 1
    return limits
