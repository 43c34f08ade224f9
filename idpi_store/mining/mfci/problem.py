"""What a search for correlated itemsets is given, and the record of the work it did."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from idpi_store.base.arrays import Flags
from idpi_store.base.progress import Progress
from idpi_store.statistics.measures import Measure

if TYPE_CHECKING:
    from idpi_store.index.dataset import Dataset


@dataclass
class Work:
    """How much was computed rather than found saved."""

    bounds_evaluated: int = 0
    pairs_read: int = 0
    """Stored pairs that were decoded."""
    pairs_counted: int = 0
    """Pairs that were found to occur by counting the transactions."""
    itemsets_counted: int = 0


@dataclass
class Problem:
    """The data and the settings of one analysis."""

    dataset: "Dataset"
    measure: Measure
    min_support: int
    usable: Flags
    """The items that may take part."""
    max_size: int | None
    budget: int
    """The most itemsets that may be held."""
    progress: Progress
    work: Work = field(default_factory=Work)
