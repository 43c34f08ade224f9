"""Finds the strongest pairs of large data in shortlists, for as long as their ceilings allow.

A shortlist holds more pairs than are wanted. The rest lie so far below the threshold that it takes
many batches before their ceilings could reach it, and only then are all pairs counted again.
"""

import math
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Ints
from idpi_store.index.known_pairs import KnownPairs
from idpi_store.index.pair_counts import PairCounts
from idpi_store.index.shortlists import Shortlist, banded, shortlist_of
from idpi_store.mining.groups.group_search import SearchPairs
from idpi_store.mining.mfci.bounds import least_between
from idpi_store.mining.mfci.ladder import rung_above, threshold_at
from idpi_store.mining.mfci.pair_search import Needs, Pairs, search_pairs
from idpi_store.mining.mfci.problem import Problem

_SURPLUS = 2
"""A shortlist has room for so many times the pairs that are wanted."""


class Held(NamedTuple):
    shortlist: Shortlist
    threshold: float
    """Where its last search ended, and so where the next looks first."""
    n_spared: int = 0
    """How many counts of all pairs it has spared."""


class Shortlisting:
    """Searches as `search` does, by the likelihood ratio. `held` must be right for the dataset."""

    def __init__(self, search: SearchPairs, held: list[Held], worth_carrying: int) -> None:
        self._search, self._held, self._worth_carrying = search, held, worth_carrying
        self.used: list[Held] = []
        """The shortlists to keep for the next update."""

    def search(self, problem: Problem, level: float, most: int) -> Pairs:
        start = level
        for shortlist, last, n_spared in self._held[len(self.used) :][:1]:
            if found := _settled(problem, shortlist, last, level, most):
                self.used.append(Held(shortlist, found.threshold, n_spared + 1))
                return found
            start = max(last / _SURPLUS, level)
        if _SURPLUS * most > self._worth_carrying:
            return self._search(problem, level, most)
        wide = self._search(problem, start, _SURPLUS * most)
        found = _among(problem, wide.counts, wide.threshold, most)
        if found.threshold > wide.threshold:
            self.used.append(Held(_drawn_up(problem, wide), found.threshold))
        elif found.threshold == start > level:
            return self._search(problem, level, most)
        return found


def _drawn_up(problem: Problem, pairs: Pairs) -> Shortlist:
    """A pair that is left out would fall short even if its items led their bands."""
    supports, n = problem.dataset.supports, problem.dataset.n
    bands, highest = banded(supports, n, ~problem.usable & (supports > 0))
    least = least_between(problem.measure, np.maximum(highest, 1), n, pairs.threshold)
    return shortlist_of(pairs.counts, bands, least - 1)


def _among(problem: Problem, pairs: PairCounts, threshold: float, most: int) -> Pairs:
    """Search as if there were no other pairs."""
    known = KnownPairs(pairs, np.zeros_like(problem.dataset.supports))
    return search_pairs(problem, Needs(problem, threshold), known, most)[0]


def _settled(
    problem: Problem, shortlist: Shortlist, last: float, level: float, most: int
) -> Pairs | None:
    """Return what a search of all pairs would, or None if the ceilings leave that open."""
    if not problem.usable.any() or (shortlist.bands[problem.usable] < 0).any():
        return None
    pairs = shortlist.pairs(problem.dataset)
    # Fewer pairs are scored from just below the last threshold. If they overflow, all would.
    found = _among(problem, pairs, start := max(_below(last), level), most)
    if found.threshold == start > level:
        found = _among(problem, pairs, level, most)
    # The rung below has to be complete too: an unlisted pair of twins might make it fit.
    return found if _reach(problem, shortlist) < max(_below(found.threshold), level) else None


def _below(threshold: float) -> float:
    return threshold_at(rung_above(math.nextafter(threshold, 0)) - 1)


def _reach(problem: Problem, shortlist: Shortlist) -> float:
    """Return a limit on the ratio of unlisted pairs. It falls as either item gets commoner."""
    n, ceilings = problem.dataset.n, shortlist.ceilings
    bands, supports = shortlist.bands[problem.usable], problem.dataset.supports[problem.usable]
    lowest: Ints = np.full(len(ceilings), n)
    highest = np.zeros_like(lowest)
    np.minimum.at(lowest, bands, supports)
    np.maximum.at(highest, bands, supports)
    one, other = np.nonzero(ceilings)
    support = np.minimum(ceilings[one, other], np.minimum(highest[one], highest[other]))
    return float(problem.measure.score_pairs(support, lowest[one], lowest[other], n).max(initial=0))
