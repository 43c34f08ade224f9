"""What the discovery searches share: their constraints, and how they refuse to outgrow them."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from idpi_store.base.arrays import Flags, Ints, matrix_lists
from idpi_store.base.progress import Progress
from idpi_store.errors import BudgetError, TimeLimitError
from idpi_store.index.index import Index
from idpi_store.mining.apriori import Candidates, Level

_BLOCK = 200_000
"""How many candidates are held at a time before those that fail are dropped."""

_CANDIDATES_PER_ITEMSET = 20
"""A level may list this many times the budget, since its candidates pass through in blocks."""


@dataclass(frozen=True)
class Limits:
    """Which itemsets qualify, and what a search may spend."""

    required: Ints
    usable: Flags
    """The items that may be added to the required ones."""
    min_support: int
    max_size: int
    budget: int
    progress: Progress

    def afford(self, n_itemsets: float) -> None:
        """Raise BudgetError unless the budget holds `n_itemsets`."""
        if n_itemsets > self.budget:
            raise BudgetError(f"The search needs more than {self.budget:,} itemsets.")


@contextlib.contextmanager
def having_completed(size: int) -> Iterator[None]:
    """If a budget runs out in the block, let the error say that itemsets of `size` were done."""
    try:
        yield
    except BudgetError as error:
        error.max_size = size if size > 1 else None
        raise


@contextlib.contextmanager
def unless_over_budget() -> Iterator[None]:
    """Abandon a shortcut that needs too many itemsets. Running out of time still stops all."""
    try:
        yield
    except BudgetError as error:
        if isinstance(error, TimeLimitError):
            raise


def counted_candidates(index: Index, level: Level, limits: Limits) -> Iterator[tuple[Level, Ints]]:
    """Yield the candidates of the next level with their supports, a block at a time."""
    candidates, done = (
        Candidates(level, _CANDIDATES_PER_ITEMSET * limits.budget, limits.progress),
        0,
    )
    limits.afford(candidates.total / _CANDIDATES_PER_ITEMSET)
    for block in candidates.blocks(_BLOCK):
        yield block, index.count(matrix_lists(block.items), limits.progress.silenced())
        done += len(block.items)
        limits.progress.tick(
            f"Searching itemsets of {block.items.shape[1]}", done, candidates.total
        )


def supports_without_each(index: Index, items: Ints, n_columns: int, progress: Progress) -> Ints:
    """Return each itemset's support once each of its first `n_columns` items is dropped."""
    supports = np.full((len(items), n_columns), index.n_transactions, np.int32)
    for column in range(n_columns if items.shape[1] > 1 else 0):
        supports[:, column] = index.count(matrix_lists(np.delete(items, column, axis=1)), progress)
    return supports
