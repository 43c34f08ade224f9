"""The upper-bound search for correlated pairs (MFCI paper, sections 3.1 and 3.4)."""

from collections.abc import Callable
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Array, Flags, Floats, Ints
from idpi_store.index.known_pairs import MOST_KNOWN_PAIRS, KnownPairs
from idpi_store.index.pair_counts import Branches, PairCounts, join_pairs
from idpi_store.mining.mfci.bounds import Bounds, least_by_bands
from idpi_store.mining.mfci.ladder import rung_above, threshold_at
from idpi_store.mining.mfci.problem import Problem

MOST_KIT_PAIRS = 3_000_000
"""Kits cost the budget nothing, but their pairs are still listed, up to this many in all."""

_MANY_PAIRS = 50_000
"""So many take longer to score than a table of bands takes to fill."""
_PIECE = 40_000
_NEARLY = 0.85
_SHARES_OF_NEED = (1 / 4, 1 / 2, 3 / 4)


class Pairs(NamedTuple):
    """All pairs whose correlation is at least `threshold`."""

    counts: PairCounts
    correlation: Floats
    threshold: float
    involvement: Ints | None = None
    """If too many pairs raised the threshold: in how many of the first ones each item was."""

    def where(self, chosen: Array) -> "Pairs":
        chosen = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return Pairs(self.counts.where(chosen), self.correlation[chosen], self.threshold)

    def twins(self, supports: Ints) -> Flags:
        """Flag the pairs whose items have identical covers."""
        item, partner, support = self.counts
        same: Flags = support == supports.take(item)
        same[same] = support[same] == supports[partner[same]]
        return same

    def reaching(self, threshold: float) -> "Pairs":
        return self.where(self.correlation >= threshold)._replace(threshold=threshold)


SearchPairs: TypeAlias = Callable[[Problem, float, int], Pairs]
"""Returns the pairs that reach a threshold, which it raises until at most so many do."""


class Needs:
    """What the upper bounds say of each item's branch at a threshold."""

    def __init__(self, problem: Problem, threshold: float) -> None:
        supports, n = problem.dataset.supports, problem.dataset.n
        items = np.flatnonzero(problem.usable)
        bounds = Bounds(problem.measure, supports[items], n)
        self.threshold = threshold
        self.least = supports + 1
        """The least support with which a pair of the branch can reach the threshold."""
        self.least[items] = np.maximum(
            bounds.least_supports(threshold)[bounds.level_of], problem.min_support
        )
        self.allowed: Flags = self.least <= supports
        # Bisecting all branches at once takes a dozen array operations, where the 2-D search
        # takes one for each step of its walk. docs/methods.md has the measurement.
        turning_points = bounds.turning_points(np.array([threshold]), "1d")[0]
        self.too_common = np.zeros_like(supports)
        """The support from which a partner holds the pair's bound below the threshold."""
        self.too_common[items] = np.append(bounds.levels, n + 1)[turning_points][bounds.level_of]
        problem.work.bounds_evaluated += bounds.evaluated
        self.by_bands = cache(partial(least_by_bands, problem.measure, supports, n, threshold))


def search_pairs(
    problem: Problem, needs: Needs, known: KnownPairs, most: int, *, margins: bool = True
) -> tuple[Pairs, KnownPairs]:
    """Return the correlated pairs, and all pair supports now known.

    Only branches that the bound allows and that `known` does not settle are counted. If there
    are more than `most` pairs, the threshold rises to the lowest round one at which they fit.
    Without `margins`, what is counted becomes known only if all of it fits.
    """
    search = _Search(problem, needs, most)
    search.offer(known.pairs)
    unsettled = search.needs.allowed & (known.floors > search.needs.least)
    if unsettled.any():
        # Items that are nearly common enough are counted along, or each batch would lift a few
        # of them over the bound and have the history read for their sake.
        supports = problem.dataset.supports
        nearly = problem.usable & (supports >= _NEARLY * supports[search.needs.allowed].min())
        unsettled |= nearly & (known.floors > supports)
        search.forget(unsettled)
        known = _count(search, unsettled, known, _SHARES_OF_NEED * margins)
    return search.result(), known


class _Search:
    """The pairs found so far."""

    def __init__(self, problem: Problem, needs: Needs, most: int) -> None:
        self.problem, self.needs, self._most = problem, needs, most
        self._found: list[Pairs] = []
        self._involvement: Ints | None = None

    def offer(self, pairs: PairCounts) -> None:
        """Keep the correlated among `pairs`. Only those that the bounds let through are scored."""
        needs = self.needs
        pairs = pairs.where(pairs.support >= needs.least.take(pairs.item))
        if len(pairs.support) > _MANY_PAIRS:
            bands, least = needs.by_bands()
            cells = bands.take(pairs.item) * np.int32(len(least)) + bands.take(pairs.partner)
            pairs = pairs.where(pairs.support >= least.take(cells))
        # Pieces that fit the processor's cache are scored faster, even on one thread.
        cuts = [*range(0, max(len(pairs.item), 1), _PIECE), len(pairs.item)]
        self._found += threads.run(partial(self._correlated, pairs), list(pairwise(cuts)))
        if sum(len(piece.correlation) for piece in self._found) > self._most:
            self._fit_budget()

    def _correlated(self, offered: PairCounts, start: int, stop: int) -> Pairs:
        problem, needs, dataset = self.problem, self.needs, self.problem.dataset
        pairs = PairCounts._make(column[start:stop] for column in offered)
        first, second = dataset.supports.take(pairs.item), dataset.supports.take(pairs.partner)
        at = np.flatnonzero(
            (second < needs.too_common.take(pairs.item))
            & (pairs.support * np.int64(dataset.n) >= first * second)
            & problem.usable.take(pairs.partner)
        )
        score = problem.measure.score_pairs(pairs.support[at], first[at], second[at], dataset.n)
        passing = np.flatnonzero(score >= needs.threshold)
        return Pairs(pairs.where(at[passing]), score[passing], needs.threshold)

    def _fit_budget(self) -> None:
        """Raise the threshold until the pairs fit, counting each kit as one item."""
        found, supports = self.result(), self.problem.dataset.supports
        item, partner, _ = found.counts
        spare = np.zeros(len(supports), bool)
        spare[item[found.twins(supports)]] = True
        distinct = found.correlation
        if spare.any():
            distinct = distinct[~spare[item] & ~spare[partner]]
        limits = (distinct, self._most), (found.correlation, max(self._most, MOST_KIT_PAIRS))
        left_out = [
            np.partition(values, -most - 1)[-most - 1]
            for values, most in limits
            if len(values) > most
        ]
        if left_out:
            if self._involvement is None:
                self._involvement = np.bincount(np.concatenate([item, partner]))
            self.needs = Needs(self.problem, threshold_at(rung_above(max(left_out))))
        self._found = [found.reaching(self.needs.threshold)]

    def forget(self, items: Flags) -> None:
        self._found = [piece.where(~items[piece.counts.item]) for piece in self._found]

    def result(self) -> Pairs:
        counts = join_pairs([piece.counts for piece in self._found])
        correlation = np.concatenate([piece.correlation for piece in self._found])
        return Pairs(counts, correlation, self.needs.threshold, self._involvement)


class _Hoard:
    """The counted pairs that are worth keeping, within the room that there is for them.

    Supports well below today's need settle lower thresholds, other measures and coming
    batches without another count. That margin narrows as the room fills. If the narrowest does
    not fit, what was known stays as it was, so that one search does not evict another's pairs.
    """

    def __init__(
        self,
        search: _Search,
        known: KnownPairs,
        items: Flags,
        most_new: int,
        shares: tuple[float, ...],
    ) -> None:
        self._search, self._before = search, known
        self._pieces = [known.pairs.where(~items[known.pairs.item])]
        self._floors = np.where(items, search.problem.dataset.supports + 1, known.floors)
        self._room = min(MOST_KNOWN_PAIRS, search.problem.budget) - known.n_unread
        self._shares = [0.0] * (self._size() + most_new <= self._room) + list(shares)

    def _is_full(self) -> bool:
        """A wide margin gives way to what an update can afford to carry. The narrowest does not."""
        size = self._size()
        return size > self._room or (len(self._shares) > 1 and size > self._before.worth_carrying)

    def _size(self) -> int:
        return sum(len(piece.item) for piece in self._pieces)

    def wanted(self, items: Ints | slice) -> Ints:
        """Return the least support worth keeping in the branches of `items`."""
        needed = self._search.needs.least[items]
        if not self._shares:
            return needed
        share = self._shares[0]
        return np.maximum((share * needed).astype(np.int64), np.minimum(needed, 1 + (share > 0)))

    def add(self, branches: Branches) -> None:
        items, floors, pairs, _ = branches
        if not self._shares:
            return
        self._pieces.append(pairs)
        self._floors[items] = np.minimum(floors, self._floors[items])
        while self._shares and self._is_full():
            self._thin()
            if self._is_full():
                self._shares.pop(0)

    def _thin(self) -> None:
        wanted = self.wanted(slice(None))
        self._floors = np.maximum(self._floors, wanted)
        self._pieces = [piece.where(piece.support >= wanted[piece.item]) for piece in self._pieces]

    def known(self) -> KnownPairs:
        if not self._shares:
            return self._before
        return self._before._replace(pairs=join_pairs(self._pieces), floors=self._floors)


def _count(
    search: _Search, unsettled: Flags, known: KnownPairs, shares: tuple[float, ...]
) -> KnownPairs:
    """Count branches into the search, and return `known` with those that there is room for."""
    problem, order = search.problem, search.problem.dataset.order
    items = order[unsettled[order]]
    counter, done = problem.dataset.count_pairs(items), 0
    hoard = _Hoard(search, known, unsettled, counter.most_pairs, shares)
    for branches in counter.blocks(hoard.wanted):
        search.offer(branches.pairs)
        hoard.add(branches)
        problem.work.pairs_counted += branches.n_counted
        done += len(branches.items)
        problem.progress.tick("Counting pairs", done, len(items))
    return hoard.known()
