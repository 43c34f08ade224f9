"""The upper-bound search for correlated pairs (MFCI paper, sections 3.1 and 3.4)."""

from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Array, Flags, Floats, Ints
from idpi_store.index.meit import by_falling_support, ranks_in
from idpi_store.index.pair_counts import PairCounts, count_rows, join_pairs, most_pairs
from idpi_store.mining.bounds import Bounds
from idpi_store.mining.known_pairs import MOST_KNOWN_PAIRS, KnownPairs
from idpi_store.mining.ladder import rung_above, threshold_at
from idpi_store.mining.problem import Problem

MOST_KIT_PAIRS = 3_000_000
"""Kits cost the budget nothing, but their pairs are still listed, up to this many in all."""

_SHARES_OF_NEED = (1 / 4, 1 / 2, 3 / 4)


class Pairs(NamedTuple):
    """All pairs whose correlation is at least `threshold`."""

    counts: PairCounts
    correlation: Floats
    threshold: float
    involvement: Ints | None = None
    """If too many pairs raised the threshold: in how many of the first ones each item was."""

    def where(self, chosen: Array) -> "Pairs":
        return Pairs(self.counts.where(chosen), self.correlation[chosen], self.threshold)

    def twins(self, supports: Ints) -> Flags:
        """Flag the pairs whose items have identical covers."""
        item, partner, support = self.counts
        same: Flags = (support == supports[item]) & (support == supports[partner])
        return same

    def reaching(self, threshold: float) -> "Pairs":
        return self.where(self.correlation >= threshold)._replace(threshold=threshold)


def search_pairs(
    problem: Problem, threshold: float, known: KnownPairs, most: int
) -> tuple[Pairs, KnownPairs]:
    """Return the correlated pairs, and all pair supports now known.

    Only rows that the bound allows and that `known` does not settle are counted. If there
    are more than `most` pairs, the threshold rises to the lowest round one at which they fit.
    """
    search = _Search(problem, threshold, most)
    problem.work.pairs_read += search.offer(known.pairs)
    unsettled = search.allowed() & (known.floors > search.floors)
    if unsettled.any():
        search.forget(unsettled)
        known = _count(search, unsettled, known)
    problem.work.bounds_evaluated += search.bounds.evaluated
    return search.result(), known


class _Search:
    """The pairs found so far, and what the bounds say of each item's row at the threshold."""

    def __init__(self, problem: Problem, threshold: float, most: int) -> None:
        self.problem, self._most = problem, most
        self.items = by_falling_support(np.where(problem.usable, problem.supports, 0))
        self.bounds = Bounds(problem.measure, problem.supports[self.items], problem.n)
        self._places = ranks_in(self.items, len(problem.supports))
        self._negated_supports = -problem.supports[self.items]
        self._found: list[Pairs] = []
        self._involvement: Ints | None = None
        self._set_threshold(threshold)

    def _set_threshold(self, threshold: float) -> None:
        bounds, supports = self.bounds, self.problem.supports
        self.threshold = threshold
        self.floors = supports + 1
        self.floors[self.items] = np.maximum(
            bounds.floors(threshold)[bounds.level_of], self.problem.min_support
        )
        turning_points = bounds.turning_points(np.array([threshold]), "1d")[0]
        self._too_common = np.zeros_like(supports)
        limits = np.append(bounds.levels, self.problem.n + 1)[turning_points]
        self._too_common[self.items] = limits[bounds.level_of]

    def allowed(self) -> Flags:
        return self.floors <= self.problem.supports

    def n_candidates(self, rows: Ints) -> int:
        """Count the pairs in the rows of the items `rows` whose bound reaches the threshold."""
        ruled_out = np.searchsorted(self._negated_supports, -self._too_common[rows], "right")
        return int(np.maximum(self._places[rows] - ruled_out, 0).sum())

    def offer(self, pairs: PairCounts) -> int:
        """Keep the correlated among `pairs`. Return how many the bounds let through to scoring."""
        problem = self.problem
        pairs = pairs.where(pairs.support >= self.floors[pairs.item])
        first, second = problem.supports[pairs.item], problem.supports[pairs.partner]
        at = np.flatnonzero(
            (second < self._too_common[pairs.item])
            & (pairs.support * np.int64(problem.n) >= first * second)
            & problem.usable[pairs.partner]
        )
        correlation = problem.measure.score_pairs(
            pairs.support[at], first[at], second[at], problem.n
        )
        passing = np.flatnonzero(correlation >= self.threshold)
        self._found.append(Pairs(pairs.where(at[passing]), correlation[passing], self.threshold))
        if sum(len(part.correlation) for part in self._found) > self._most:
            self._fit_budget()
        return len(at)

    def _fit_budget(self) -> None:
        """Raise the threshold until the pairs fit, counting each kit as one item."""
        found, supports = self.result(), self.problem.supports
        item, partner, _ = found.counts
        spare = np.zeros(len(supports), bool)
        spare[item[found.twins(supports)]] = True
        distinct = found.correlation[~spare[item] & ~spare[partner]]
        limits = (distinct, self._most), (found.correlation, max(self._most, MOST_KIT_PAIRS))
        left_out = [
            -np.partition(-values, most)[most] for values, most in limits if len(values) > most
        ]
        if left_out:
            if self._involvement is None:
                self._involvement = np.bincount(np.concatenate([item, partner]))
            self._set_threshold(threshold_at(rung_above(max(left_out))))
        self._found = [found.reaching(self.threshold)]

    def forget(self, rows: Flags) -> None:
        self._found = [part.where(~rows[part.counts.item]) for part in self._found]

    def result(self) -> Pairs:
        counts = join_pairs([part.counts for part in self._found])
        correlation = np.concatenate([part.correlation for part in self._found])
        return Pairs(counts, correlation, self.threshold, self._involvement)


class _Hoard:
    """The counted pairs that are worth keeping, within the room that there is for them.

    Supports well below today's need settle lower thresholds, other measures and coming
    batches without another count. That margin narrows as the room fills.
    """

    def __init__(self, search: _Search, known: KnownPairs, rows: Flags, most_new: int) -> None:
        self._search = search
        self._parts = [known.pairs.where(~rows[known.pairs.item])]
        self._floors = np.where(rows, search.problem.supports + 1, known.floors)
        self._room = min(MOST_KNOWN_PAIRS, search.problem.budget)
        self._shares = [0.0] * (self._size() + most_new <= self._room) + list(_SHARES_OF_NEED)

    def _size(self) -> int:
        return sum(len(part.item) for part in self._parts)

    def wanted(self, items: Ints | slice) -> Ints:
        """Return the least support worth keeping in the rows of `items`."""
        needed = self._search.floors[items]
        if not self._shares:
            return needed
        share = self._shares[0]
        spare = np.maximum((share * needed).astype(np.int64), np.minimum(needed, 1 + (share > 0)))
        return np.where(needed <= self._search.problem.supports[items], spare, needed)

    def add(self, items: Ints, floors: Ints, pairs: PairCounts) -> None:
        """Take the rows of `items`, in which `pairs` are all that reach the `floors`."""
        if not self._shares:
            return
        self._parts.append(pairs)
        uncounted = self._floors[items]
        self._floors[items] = np.minimum(floors, uncounted)
        while self._size() > self._room and self._shares:
            self._thin()
            if self._size() > self._room:
                self._shares.pop(0)
        if not self._shares:
            self._parts.pop()
            self._floors[items] = uncounted

    def _thin(self) -> None:
        wanted = np.where(self._search.allowed(), self.wanted(slice(None)), 0)
        self._floors = np.maximum(self._floors, wanted)
        self._parts = [part.where(part.support >= wanted[part.item]) for part in self._parts]

    def known(self) -> KnownPairs:
        return KnownPairs(join_pairs(self._parts), self._floors)


def _count(search: _Search, rows: Flags, known: KnownPairs) -> KnownPairs:
    """Count `rows` into the search, and return `known` with those that there is room for."""
    problem, supports = search.problem, search.problem.supports
    partners = np.flatnonzero(supports >= supports[rows].min())
    tree = problem.index(partners, np.flatnonzero(rows)).whole()
    order = tree.meit.order
    ranks = np.flatnonzero(rows[order])
    hoard = _Hoard(search, known, rows, int(most_pairs(tree.meit, ranks).sum()))
    reported = np.zeros_like(supports)

    def report_from(block: Ints) -> Ints:
        reported[block] = hoard.wanted(order[block])
        return reported[block]

    done = 0
    for block, pairs in count_rows(tree, ranks, report_from):
        problem.work.pairs_counted += search.n_candidates(order[block])
        search.offer(pairs)
        hoard.add(order[block], reported[block], pairs)
        done += len(block)
        problem.progress.tick("Counting pairs", done, len(ranks))
    return hoard.known()
