"""The enumeration tree of fully-correlated values (MFCI paper, section 4)."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Floats, Ints, Ragged, join_lists, matrix_lists, ragged_of
from idpi_store.mining.apriori import Candidates, Level, highest_below, lowest_above, pair_level
from idpi_store.mining.levelwise import Nodes, levelwise
from idpi_store.mining.mfci.counted_tree import CountedLevel, CountedTree, Recall
from idpi_store.mining.mfci.kits import Kits
from idpi_store.mining.mfci.pair_search import Pairs
from idpi_store.mining.mfci.problem import Problem
from idpi_store.statistics.expectation import score_itemsets


class Itemsets(NamedTuple):
    """Itemsets, each maximal exactly for thresholds above `superset_fcv` and up to `fcv`."""

    items: Ragged
    support: Ints
    correlation: Floats
    fcv: Floats
    superset_fcv: Floats
    """The highest FCV of a superset in the tree and within the size limit, or -inf."""
    beyond_fcv: Floats
    """The highest FCV of a superset beyond the size limit, or -inf."""


class FcvTree(NamedTuple):
    """A tree that is complete down to `threshold`."""

    threshold: float
    itemsets: Itemsets
    counted: CountedTree
    fcv: list[Floats]
    """For each counted level within the size limit, each candidate's FCV, or -inf if it failed."""
    kits: Kits


class Overflow(NamedTuple):
    """A tree that would have exceeded its budget."""

    safe_size: int
    """A size limit under which it fits. Below 2 there is none."""
    involvement: Ints
    """For each item, in how many of the longest itemsets found it takes part."""
    counted: CountedTree


class _Values(NamedTuple):
    """What is known of the fully-correlated nodes of one level."""

    support: Ints
    correlation: Floats
    fcv: Floats
    place: Ints
    """Where the node stands among the level's counted candidates."""


def grow_tree(
    problem: Problem, pairs: Pairs, budget: int, earlier: list[CountedTree]
) -> FcvTree | Overflow:
    """Grow the tree down to the threshold of `pairs`, level by level.

    Only candidates that no `earlier` tree holds are counted. A level's candidates are
    listed only if their number fits the budget.
    """
    return _Grower(problem, pairs, budget, earlier).run()


class _Grower:
    def __init__(
        self, problem: Problem, pairs: Pairs, budget: int, earlier: list[CountedTree]
    ) -> None:
        self._problem, self._room, self._kits = problem, budget, Kits(problem, pairs)
        sizes = self._kits.sizes
        self._pairs = pairs.where(
            (sizes[pairs.counts.item] > 0) & (sizes[pairs.counts.partner] > 0)
        )
        self._recalls = [Recall(tree) for tree in earlier]
        self._counted: CountedTree = []
        self._overflow: Overflow | None = None

    def run(self) -> FcvTree | Overflow:
        problem, kits, found, fcv = self._problem, self._kits, [], []
        present = kits.sizes > 1
        present[self._pairs.counts.item] = present[self._pairs.counts.partner] = True
        items = np.flatnonzero(present)[::-1].astype(np.int32)
        values = _Values(problem.dataset.supports[items], kits.fcv[items], kits.fcv[items], items)
        singles = Nodes(Level(items[:, None], np.zeros((len(items), 0), np.int32)), values)
        for above, nodes in pairwise(levelwise(singles, self._extend)):
            below = _Values(*nodes.values)
            n_cuts = kits.n_cuts(above.level.items, problem.max_size, self._room)
            self._room -= int(n_cuts.sum())
            if self._room < 0 < n_cuts.sum():
                return self._overflowing(above)
            superset_fcv = highest_below(nodes.level, below.fcv, len(above.level.items))
            found.append(_ever_maximal(problem, kits, above, superset_fcv, n_cuts))
            if nodes.size <= (problem.max_size or nodes.size):
                fcv.append(np.full(len(self._counted[-1].item), -np.inf))
                fcv[-1][below.place] = below.fcv
        itemsets = _join_itemsets(found)
        return self._overflow or FcvTree(self._pairs.threshold, itemsets, self._counted, fcv, kits)

    def _extend(self, above: Nodes) -> Iterator[Nodes]:
        problem, before = self._problem, _Values(*above.values)
        if above.size == 1:
            yield self._pair_nodes(before.place)
            return
        if above.size > (problem.max_size or above.size):
            return
        candidates = Candidates(above.level, self._room, problem.progress)
        self._room -= candidates.total
        if self._room < 0:
            self._overflow = self._overflowing(above)
            return
        level, dataset = candidates.all(), problem.dataset
        support = self._count(level, before.place)
        correlation = score_itemsets(
            problem.measure, matrix_lists(level.items), support, dataset.supports, dataset.n
        )
        passes = (correlation >= self._pairs.threshold) & (support >= problem.min_support)
        place = np.flatnonzero(passes).astype(np.int32)
        level = level.where(place) if len(place) < len(support) else level
        # Theorem 3.
        fcv = np.minimum(correlation[place], lowest_above(level, before.fcv))
        yield Nodes(level, _Values(support[place], correlation[place], fcv, place))

    def _pair_nodes(self, singles: Ints) -> Nodes:
        item, partner, support = self._pairs.counts
        level, order = pair_level(item, partner, singles)
        self._counted.append(CountedLevel(level.items[:, 0], level.items[:, 1], support[order]))
        for recall in self._recalls:
            recall.fill(self._counted[0]._replace(support=support.copy()))
        self._room -= len(order)
        correlation, place = self._pairs.correlation[order], np.arange(len(order), dtype=np.int32)
        return Nodes(level, _Values(support[order], correlation, correlation, place))

    def _count(self, level: Level, parent_places: Ints) -> Ints:
        problem, support = self._problem, np.full(len(level.items), -1, np.int32)
        parents = parent_places[level.subsets[:, -1]]
        self._counted.append(CountedLevel(parents, level.items[:, -1].copy(), support))
        for recall in self._recalls:
            recall.fill(self._counted[-1])
        missing = np.flatnonzero(support < 0)
        items = level.items if len(missing) == len(support) else level.items.take(missing, axis=0)
        support[missing] = problem.dataset.count(matrix_lists(items), problem.progress)
        problem.work.itemsets_counted += len(missing)
        return support

    def _overflowing(self, longest: Nodes) -> Overflow:
        kits = self._kits
        involvement = np.bincount(longest.level.items.ravel(), minlength=len(kits.sizes))
        return Overflow(longest.size - 1, involvement[kits.representative], self._counted)


def _ever_maximal(
    problem: Problem, kits: Kits, level: Nodes, superset_fcv: Floats, n_cuts: Ints
) -> Itemsets:
    """Return the itemsets of `nodes` that are maximal at some threshold, kits spelled out.

    A node whose kits exceed the size limit gives its `n_cuts` itemsets of that size.
    """
    dataset, members, nodes = problem.dataset, level.level.items, _Values(*level.values)
    limit = problem.max_size or dataset.n_items + 1
    sizes = kits.size_of(members)
    oversized = np.flatnonzero(n_cuts)
    whole = np.flatnonzero((sizes == limit) | ((sizes < limit) & (superset_fcv < nodes.fcv)))
    pieces = [kits.spell_out(members[whole])]
    for node in oversized:
        problem.progress.tick("Cutting kits to size", len(pieces), len(oversized))
        pieces.append(kits.cuts(members[node], limit))
    items, at = join_lists(pieces), np.concatenate([whole, np.repeat(oversized, n_cuts[oversized])])
    sizes, support, fcv = sizes[at], nodes.support[at], nodes.fcv[at]
    correlation = nodes.correlation[at]
    if kits.exist:
        correlation = score_itemsets(problem.measure, items, support, dataset.supports, dataset.n)
    best = np.where(sizes > limit, fcv, superset_fcv[at])
    within, beyond = np.where(sizes < limit, best, -np.inf), np.where(sizes < limit, -np.inf, best)
    return Itemsets(items, support, correlation, fcv, within, beyond)


def _join_itemsets(pieces: list[Itemsets]) -> Itemsets:
    nothing = Itemsets(ragged_of([]), np.zeros(0, np.int32), *np.zeros((4, 0)))
    items, *columns = zip(*pieces or [nothing], strict=True)
    return Itemsets(join_lists(items), *map(np.concatenate, columns))
