"""The level-wise search that `top`, `rules`, `frequent` and the FCV tree all run."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from idpi_store.base.arrays import Array, Ints, joined, matrix_lists
from idpi_store.base.progress import Progress
from idpi_store.errors import BudgetError
from idpi_store.index.dataset import Dataset
from idpi_store.index.pair_counts import PairCounts, join_pairs
from idpi_store.mining.apriori import Candidates, Level
from idpi_store.mining.limits import Limits

_BLOCK = 200_000
"""How many candidates are held at a time before those that fail are dropped."""

_CANDIDATES_PER_ITEMSET = 20
"""A level may list this many times the budget, since its candidates pass through in blocks."""


class Nodes(NamedTuple):
    """Nodes of one level, and what a search knows of each: an array per quantity."""

    level: Level
    values: tuple[Array, ...]

    @property
    def size(self) -> int:
        return int(self.level.items.shape[1])


Extend: TypeAlias = Callable[[Nodes], Iterable[Nodes]]
"""Takes a level and gives those nodes of the next that survive, in blocks, or none to stop."""


def levelwise(nodes: Nodes, extend: Extend, limits: Limits | None = None) -> Iterator[Nodes]:
    """Yield `nodes` and each level below, down to the first that is empty.

    No level may exceed the budget of `limits`. A BudgetError says up to which size all fits.
    """
    yield nodes
    while len(nodes.level.items):
        blocks: list[Nodes] = []
        try:
            for block in extend(nodes):
                blocks.append(block)
                if limits:
                    limits.afford(sum(len(each.level.items) for each in blocks))
        except BudgetError as error:
            if limits and (completed := len(limits.required) + nodes.size) > 1:
                error.max_size = error.max_size or completed
            raise
        if not blocks:
            return
        yield (nodes := joined(blocks))


def candidate_blocks(level: Level, limits: Limits) -> Iterator[Level]:
    """Yield the candidates of the next level, a block at a time."""
    progress, done = limits.progress, 0
    candidates = Candidates(level, _CANDIDATES_PER_ITEMSET * limits.budget, progress)
    limits.afford(candidates.total / _CANDIDATES_PER_ITEMSET)
    for block in candidates.blocks(_BLOCK):
        yield block
        done += len(block.items)
        progress.tick(f"Searching itemsets of {block.items.shape[1]}", done, candidates.total)


def counted_candidates(
    dataset: Dataset, level: Level, limits: Limits
) -> Iterator[tuple[Level, Ints]]:
    """Yield each of the `candidate_blocks` with its supports."""
    for block in candidate_blocks(level, limits):
        yield block, dataset.count(matrix_lists(block.items), limits.progress.silenced())


def frequent_pairs(dataset: Dataset, items: Ints, limits: Limits, floors: Ints) -> PairCounts:
    """Return the pairs of `items` whose support reaches the floor of their branch's item."""
    wanted = np.zeros(dataset.n_items, bool)
    wanted[items] = True
    counter, found, done = dataset.count_pairs(dataset.order[wanted[dataset.order]]), [], 0
    for branches in counter.blocks(floors.take):
        found.append(branches.pairs.where(wanted[branches.pairs.partner]))
        limits.afford(sum(len(pairs.item) for pairs in found))
        done += len(branches.items)
        limits.progress.tick("Counting pairs", done, len(items))
    return join_pairs(found)


def supports_without_each(
    dataset: Dataset, items: Ints, n_columns: int, progress: Progress
) -> Ints:
    """Return each itemset's support once each of its first `n_columns` items is dropped."""
    supports = np.full((len(items), n_columns), dataset.n, np.int32)
    for column in range(n_columns if items.shape[1] > 1 else 0):
        rest = matrix_lists(np.delete(items, column, axis=1))
        supports[:, column] = dataset.count(rest, progress)
    return supports
