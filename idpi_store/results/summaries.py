"""The answers of methods that report rather than list."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


@dataclass
class Update:
    """What an `add` or a `drop` did, or with `dry_run` would do."""

    added: int = 0
    merged: int = 0
    replaced: int = 0
    removed: int = 0
    """Transactions that were dropped, or that expired from the window."""
    skipped: dict[str, int] = field(default_factory=dict)
    """How much was left out, by reason."""
    new_items: int = 0
    largest_basket: int = 0
    n_transactions: int = 0
    """The total afterwards."""
    batches: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    dry_run: bool = False
    is_first: bool = False
    """Whether the store had never held a transaction."""
    understood: list[dict[str, Any]] = field(default_factory=list)
    """For each source, how it was read, and under "first" its first few transactions."""


class Info(dict[str, Any]):
    """The summary of a store: a dictionary whose keys are also attributes."""

    def __getattr__(self, key: str) -> Any:
        try:
            return self[key]
        except KeyError:
            raise AttributeError(key) from None


class Matrix(NamedTuple):
    """The transactions, with a row for each and a column for each item."""

    matrix: Any
    """A `scipy.sparse.csr_array` of ones."""
    items: list[str]
    transaction_ids: list[str]
