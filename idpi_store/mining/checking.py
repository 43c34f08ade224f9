"""The IDPI algorithm (IDPI paper, Algorithm 2): count a Query-Tree, then judge its nodes."""

from collections.abc import Iterator

import numpy as np

from idpi_store.base.arrays import Ragged, join_lists
from idpi_store.base.progress import Progress
from idpi_store.index.dataset import Dataset
from idpi_store.index.query_tree import QueryTree, subtrees
from idpi_store.statistics.verdicts import Verdicts, join_verdicts, judge

_NODES_AT_ONCE = 4_000_000


def query_trees(dataset: Dataset, queries: Ragged, progress: Progress) -> Iterator[QueryTree]:
    """Yield counted Query-Trees of bounded size that together hold `queries`, in order."""
    nodes = np.cumsum(1 << queries.sizes)
    start = 0
    while start < queries.n_lists or start == 0:
        done = nodes[start - 1] if start else 0
        stop = max(int(np.searchsorted(nodes, done + _NODES_AT_ONCE)), start + 1)
        yield dataset.count_subsets(queries.span(start, stop))
        start = stop
        progress.tick("Checking itemsets", min(stop, queries.n_lists), queries.n_lists)


def check_queries(dataset: Dataset, queries: Ragged, progress: Progress) -> Verdicts:
    """Judge each query."""
    return join_verdicts([judge(tree.supports) for tree in query_trees(dataset, queries, progress)])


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


def check_subsets(dataset: Dataset, queries: Ragged, progress: Progress) -> tuple[Ragged, Verdicts]:
    """Return every subset of two or more items of each query, and its verdict."""
    subsets, verdicts = [], []
    for counted in query_trees(dataset, queries, progress):
        for tree in subset_trees(counted) if queries.n_lists else [counted]:
            subsets.append(tree.queries)
            verdicts.append(judge(tree.supports))
    return join_lists(subsets), join_verdicts(verdicts)
