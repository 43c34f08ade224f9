"""The IDPI algorithm (IDPI paper, Algorithm 2): count a Query-Tree, then judge its nodes."""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import (
    Flags,
    Floats,
    Ints,
    Ragged,
    join_lists,
    joined,
    matrix_lists,
    offsets_of,
    ragged_of,
)
from idpi_store.base.progress import Progress
from idpi_store.index.dataset import Dataset
from idpi_store.index.query_tree import QueryTree, subtrees
from idpi_store.mining.adjustment import Adjustment
from idpi_store.statistics.adjusted import Adjusted
from idpi_store.statistics.corrections import layered_log_alphas
from idpi_store.statistics.fisher import log_tails
from idpi_store.statistics.odds_ratios import OddsRatios
from idpi_store.statistics.verdicts import LONGEST_QUERY, Verdicts, judge

_NODES_AT_ONCE = 4_000_000


class Testing(NamedTuple):
    """How itemsets are to be judged."""

    alpha: float
    correction: str
    adjustment: Adjustment

    def loosest(self, n_items: int) -> Floats:
        """Return, by size, the log of a level that the correction can only lower."""
        return _loosest(self.alpha, n_items if self.correction == "layered" else None)


@lru_cache(maxsize=16)
def _loosest(alpha: float, n_items: int | None) -> Floats:
    if n_items is None:
        return np.full(LONGEST_QUERY + 1, math.log(alpha))
    return layered_log_alphas(alpha, n_items, LONGEST_QUERY)


def query_trees(dataset: Dataset, queries: Ragged, progress: Progress) -> Iterator[QueryTree]:
    """Yield counted Query-Trees of bounded size that together hold `queries`, in order."""
    nodes = offsets_of(1 << queries.sizes)
    start = 0
    while start < queries.n_lists or start == 0:
        stop = max(int(nodes.searchsorted(nodes[start] + _NODES_AT_ONCE)) - 1, start + 1)
        yield dataset.count_subsets(queries.span(start, stop))
        start = stop
        progress.tick("Checking itemsets", min(stop, queries.n_lists), queries.n_lists)


def check_queries(dataset: Dataset, queries: Ragged, progress: Progress) -> Verdicts:
    """Judge each query."""
    return joined([judge(tree.supports) for tree in query_trees(dataset, queries, progress)])


def subset_trees(tree: QueryTree) -> Iterator[QueryTree]:
    """Yield, for each query in turn, the Query-Trees of its subsets of two or more items.

    Longer subsets come first, so a query leads its own.
    """
    for query in range(tree.queries.n_lists):
        items, supports = tree.queries.at(query), tree.supports.at(query)
        masks = np.arange(len(supports))
        sizes = np.bitwise_count(masks)
        mirrored = sum(((masks >> bit) & 1) << (len(items) - bit) for bit in range(len(items)))
        masks = masks[np.argsort(-mirrored, kind="stable")]
        for size in range(len(items), 1, -1):
            yield subtrees(supports, items, masks[sizes[masks] == size])


class Judged(NamedTuple):
    """The paper's verdicts on itemsets, with the adjusted test and the weakest split's odds."""

    verdicts: Verdicts
    adjusted: Adjusted
    odds: OddsRatios


def judge_trees(adjustment: Adjustment, trees: Iterable[QueryTree], log_alphas: Floats) -> Judged:
    """Judge the queries of `trees`. No level, by size, will be above that of `log_alphas`."""
    pieces = []
    for tree in trees:
        verdicts = judge(tree.supports)
        pieces.append(Judged(verdicts, *adjustment.itemsets(tree, verdicts, log_alphas)))
    return joined(pieces)


def check_subsets(
    adjustment: Adjustment, queries: Ragged, log_alphas: Floats, progress: Progress
) -> tuple[Ragged, Judged]:
    """Return every subset of two or more items of each query, and its verdict."""
    subsets = []

    def trees() -> Iterator[QueryTree]:
        for counted in query_trees(adjustment.dataset, queries, progress):
            for tree in subset_trees(counted) if queries.n_lists else [counted]:
                subsets.append(tree.queries)
                yield tree

    judged = judge_trees(adjustment, trees(), log_alphas)
    return join_lists(subsets), judged


def split_tests(dataset: Dataset, itemset: Ints) -> tuple[Ints, Ints, Ints, Floats, Flags]:
    """Return a column each of masks, supports of both sides, log p, and which is the weakest.

    A row is a bipartition, and its mask is that of the side with item 0.
    """
    subsets = dataset.count_subsets(matrix_lists(itemset[None])).supports
    supports, whole = subsets.items.astype(np.int64), len(subsets.items) - 1
    masks = np.arange(1, whole, 2)
    first, second = supports[masks], supports[whole ^ masks]
    log_p = log_tails(np.full(len(masks), supports[whole]), first, second, dataset.n)
    return masks, first, second, log_p, masks == judge(subsets).weakest


def testable(dataset: Dataset, itemsets: Ragged) -> tuple[Ragged, Flags]:
    """Shorten the itemsets that are too long to test, and flag those for which that fails.

    Two items of each kit give the supports of every bipartition that more would.
    """
    too_long = itemsets.sizes > LONGEST_QUERY
    lists = itemsets.lists() if too_long.any() else []
    for at in np.flatnonzero(too_long).tolist():
        supports, rest, kept = dataset.supports, itemsets.at(at), list[int]()
        while len(rest):
            both = dataset.count(matrix_lists(np.stack([np.full_like(rest, rest[0]), rest], 1)))
            same = (both == supports[rest[0]]) & (both == supports[rest])
            kept, rest = kept + rest[same][:2].tolist(), rest[~same]
        too_long[at] = len(kept) > LONGEST_QUERY
        lists[at] = kept[: 2 if too_long[at] else None]
    return ragged_of(lists) if lists else itemsets, too_long
