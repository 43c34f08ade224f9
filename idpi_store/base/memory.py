"""How much memory there is, and how many transactions that holds."""

import contextlib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from idpi_store.base.spelling import given, option
from idpi_store.errors import BudgetError

SMALLEST_PART = 200_000
"""So many entries are always held at once, whatever the limit."""

_SAFE_SHARE = 0.6
_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"
# Bytes at the peak, as measured on the synthetic shapes: for the interpreter with the working
# memory of a search, and for indexing each entry, transaction and item.
_FIXED, _PER_ENTRY, _PER_TRANSACTION, _PER_ITEM = 400_000_000, 16, 64, 300


@cache
def _default_limit() -> int:
    import psutil

    limits = [psutil.virtual_memory().total]
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return int(_SAFE_SHARE * min(limits))


class Size(NamedTuple):
    n_transactions: int
    n_entries: int
    n_items: int

    @property
    def bytes(self) -> int:
        return _PER_ENTRY * self.n_entries + _PER_TRANSACTION * self.n_transactions

    @property
    def peak(self) -> int:
        return _FIXED + _PER_ITEM * self.n_items + self.bytes


class Memory(NamedTuple):
    """The most bytes to use or, with None, a safe share of what the machine or container has."""

    limit: int | None = None

    def holds(self, size: Size) -> bool:
        return size.n_entries <= SMALLEST_PART or size.peak <= (self.limit or _default_limit())

    def part_entries(self, size: Size) -> int:
        """Return the entries of a part, of which one is built while the next is read."""
        room = (self.limit or _default_limit()) - (size.peak - size.bytes)
        return max(SMALLEST_PART, size.n_entries * room // (2 * max(size.bytes, 1)))

    def require(self, size: Size) -> None:
        """Raise BudgetError unless so many transactions can be held all at once."""
        if not self.holds(size):
            enough = f"{size.peak // 10**8 + 1}00MB"
            raise BudgetError(
                f"This needs {size.n_transactions:,} transactions in memory at once, and the limit "
                f"is {(self.limit or _default_limit()) // 10**6:,}MB. Give {given(memory=enough)}, "
                f"or fewer transactions with {option('where')}."
            )
