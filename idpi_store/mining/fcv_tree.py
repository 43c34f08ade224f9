"""The enumeration tree of fully-correlated values (MFCI paper, section 4)."""

from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Floats, Ints, Ragged, join_lists, matrix_lists
from idpi_store.mining.apriori import Candidates, Level, highest_below, lowest_above, pair_level
from idpi_store.mining.counted_tree import CountedLevel, CountedTree, Recall
from idpi_store.mining.kits import Kits
from idpi_store.mining.pair_search import Pairs
from idpi_store.mining.problem import Problem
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


class Overflow(NamedTuple):
    """A tree that would have exceeded its budget."""

    safe_size: int
    """A size limit under which it fits. Below 2 there is none."""
    involvement: Ints
    """For each item, in how many of the longest itemsets found it takes part."""
    counted: CountedTree


class _Nodes(NamedTuple):
    """The fully-correlated nodes of one level."""

    items: Ints
    support: Ints
    correlation: Floats
    fcv: Floats


def grow_tree(
    problem: Problem, pairs: Pairs, budget: int, earlier: list[CountedTree]
) -> FcvTree | Overflow:
    """Grow the tree down to the threshold of `pairs`, level by level.

    Only candidates that no `earlier` tree holds are counted. A level's candidates are
    listed only if their number fits the budget.
    """
    kits = Kits(problem, pairs)
    item, partner, _ = pairs.counts
    pairs = pairs.where((kits.sizes[item] > 0) & (kits.sizes[partner] > 0))
    present = kits.sizes > 1
    present[pairs.counts.item] = present[pairs.counts.partner] = True
    singles = np.flatnonzero(present)[::-1].astype(np.int32)
    level, order = pair_level(pairs.counts.item, pairs.counts.partner, singles)
    correlation = pairs.correlation[order]
    counted = [CountedLevel(level.items[:, 0], level.items[:, 1], pairs.counts.support[order])]
    recalls = [Recall(tree) for tree in earlier]
    for recall in recalls:
        recall.fill(counted[0]._replace(support=counted[0].support.copy()))

    above = _Nodes(singles[:, None], problem.supports[singles], *[kits.fcv[singles]] * 2)
    nodes = _Nodes(level.items, counted[0].support, correlation, correlation)
    places = np.arange(len(order), dtype=np.int32)
    room, found = budget - len(order), []
    while True:
        size = level.items.shape[1]
        superset_fcv = highest_below(level, nodes.fcv, len(above.fcv))
        n_parts = kits.n_parts(above.items, problem.max_size, room)
        room -= int(n_parts.sum())
        if room < 0 < n_parts.sum():
            return _overflow(kits, above.items, size - 2, counted)
        found.append(_ever_maximal(problem, kits, above, superset_fcv, n_parts))
        if len(nodes.fcv) == 0 or size > (problem.max_size or size):
            return FcvTree(pairs.threshold, _join_itemsets(found), counted)
        candidates = Candidates(level, room, problem.progress)
        room -= candidates.total
        if room < 0:
            return _overflow(kits, level.items, size - 1, counted)
        level = candidates.all()
        counted.append(_count_level(problem, level, places, recalls))
        places, correlation = _correlated(problem, level, counted[-1].support, pairs.threshold)
        level = level.where(places) if len(places) < len(level.items) else level
        # Theorem 3.
        fcv = np.minimum(correlation, lowest_above(level, nodes.fcv))
        above, nodes = nodes, _Nodes(level.items, counted[-1].support[places], correlation, fcv)


def _count_level(
    problem: Problem, level: Level, parent_places: Ints, recalls: list[Recall]
) -> CountedLevel:
    support = np.full(len(level.items), -1, np.int32)
    counted = CountedLevel(parent_places[level.subsets[:, -1]], level.items[:, -1].copy(), support)
    for recall in recalls:
        recall.fill(counted)
    missing = np.flatnonzero(support < 0)
    if len(missing):
        items = level.items if len(missing) == len(support) else level.items.take(missing, axis=0)
        itemsets = matrix_lists(items)
        index = problem.index(itemsets.items, items[:, 0])
        support[missing] = index.count(itemsets, problem.progress)
        problem.work.itemsets_counted += len(missing)
    return counted


def _correlated(
    problem: Problem, level: Level, support: Ints, threshold: float
) -> tuple[Ints, Floats]:
    """Return the positions and correlations of the candidates that pass."""
    itemsets = matrix_lists(level.items)
    correlation = score_itemsets(problem.measure, itemsets, support, problem.supports, problem.n)
    places = np.flatnonzero((correlation >= threshold) & (support >= problem.min_support))
    return places.astype(np.int32), correlation[places]


def _ever_maximal(
    problem: Problem, kits: Kits, nodes: _Nodes, superset_fcv: Floats, n_parts: Ints
) -> Itemsets:
    """Return the itemsets of `nodes` that are maximal at some threshold, kits spelled out.

    A node whose kits exceed the size limit gives its `n_parts` itemsets of that size.
    """
    limit = problem.max_size or len(problem.supports) + 1
    sizes = kits.size_of(nodes.items)
    oversized = np.flatnonzero(n_parts)
    whole = np.flatnonzero((sizes == limit) | ((sizes < limit) & (superset_fcv < nodes.fcv)))
    parts = [kits.spell_out(nodes.items[whole])]
    for node in oversized:
        problem.progress.tick("Cutting kits to size", len(parts), len(oversized))
        parts.append(kits.parts(nodes.items[node], limit))
    items, at = join_lists(parts), np.concatenate([whole, np.repeat(oversized, n_parts[oversized])])
    sizes, support, fcv = sizes[at], nodes.support[at], nodes.fcv[at]
    correlation = nodes.correlation[at]
    if kits.exist:
        correlation = score_itemsets(problem.measure, items, support, problem.supports, problem.n)
    best = np.where(sizes > limit, fcv, superset_fcv[at])
    within, beyond = np.where(sizes < limit, best, -np.inf), np.where(sizes < limit, -np.inf, best)
    return Itemsets(items, support, correlation, fcv, within, beyond)


def _join_itemsets(parts: list[Itemsets]) -> Itemsets:
    items, *columns = zip(*parts, strict=True)
    return Itemsets(join_lists(items), *map(np.concatenate, columns))


def _overflow(kits: Kits, longest: Ints, safe_size: int, counted: CountedTree) -> Overflow:
    involvement = np.bincount(longest.ravel(), minlength=len(kits.sizes))
    return Overflow(safe_size, involvement[kits.representative], counted)
