"""What the discovery searches share: their constraints, and how they refuse to outgrow them."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from idpi_store.base.arrays import Flags, Ints
from idpi_store.base.progress import Progress
from idpi_store.errors import BudgetError, TimeLimitError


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
def unless_over_budget() -> Iterator[None]:
    """Abandon a shortcut that needs too many itemsets. Running out of time still stops all."""
    try:
        yield
    except BudgetError as error:
        if isinstance(error, TimeLimitError):
            raise
