"""How much memory there is, and how many transactions that holds."""

import contextlib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from idpi_store.base.spelling import given, option
from idpi_store.errors import MemoryLimitError

SMALLEST_PART = 200_000
"""So many entries are always held at once, whatever the limit."""
LARGEST_PART = 8_000_000
"""Larger parts count no faster, since their paths no longer stay in the cache."""

_SAFE_SHARE = 0.6
_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"
# Bytes at the peak, as measured on the synthetic shapes: for the interpreter with the working
# memory of a search, and for indexing each entry, transaction and item.
_FIXED, _PER_ENTRY, _PER_TRANSACTION, PER_ITEM = 400_000_000, 16, 64, 300
LEAST_ROOM = 50_000_000
"""So many bytes are always allowed for what an update cannot stream, whatever the limit."""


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
        return _FIXED + PER_ITEM * self.n_items + self.bytes

    @property
    def is_faster_in_parts(self) -> bool:
        """Do several parts pay even in memory? Not if their pairs are too sparse to add cheaply."""
        meetings = LARGEST_PART * self.n_entries / max(self.n_transactions, 1)
        return self.n_entries > 2 * LARGEST_PART and meetings >= self.n_items**2


class Memory(NamedTuple):
    """The most bytes to use or, with None, a safe share of what the machine or container has."""

    limit: int | None = None

    @property
    def _most(self) -> int:
        return self.limit or _default_limit()

    @property
    def _room(self) -> int:
        return self._most - _FIXED

    @property
    def spooled_entries(self) -> int:
        """How many entries an update keeps in memory before it turns to a temporary file."""
        return max(SMALLEST_PART, self._room // 64)

    @property
    def rewritten_entries(self) -> int:
        """How many entries an update regroups, merges or removes at once."""
        return max(SMALLEST_PART, self._room // 400)

    @property
    def most_threads(self) -> int:
        """How many threads an update may use, each with a few blocks or segments under way."""
        return max(1, self._room // 150_000_000)

    def holds(self, size: Size) -> bool:
        return size.n_entries <= SMALLEST_PART or size.peak <= self._most

    def part_entries(self, size: Size, share: int = 3) -> int:
        """Return the entries of a part of which `share` fit: it is read, built and counted."""
        room = self._most - (size.peak - size.bytes)
        # Each part has a few numbers for every item, which must not outweigh its entries.
        fitting = size.n_entries * room // (share * max(size.bytes, 1))
        return max(SMALLEST_PART, 4 * size.n_items, min(fitting, LARGEST_PART))

    def require(self, size: Size) -> None:
        """Raise MemoryLimitError unless so many transactions can be held all at once."""
        if not self.holds(size):
            fewer = f"fewer transactions with {option('where')}"
            need = f"This needs {size.n_transactions:,} transactions in memory at once"
            raise self._refusal(need, size.peak, fewer)

    def require_room(
        self, n_bytes: int, what: str, instead: str = "more if more is to come, or fewer at a time"
    ) -> None:
        """Raise MemoryLimitError unless there is room for `what`, which cannot be streamed."""
        if n_bytes > LEAST_ROOM and n_bytes > self._room:
            need = f"{what} need {n_bytes // 10**6:,}MB beside the program's {_FIXED // 10**6}MB"
            raise self._refusal(need, _FIXED + n_bytes, instead)

    def _refusal(self, need: str, peak: int, instead: str) -> MemoryLimitError:
        enough = f"{peak // 10**8 + 1}00MB"
        return MemoryLimitError(
            f"{need}, and the limit is {self._most // 10**6:,}MB. "
            f"Give {given(memory=enough)}, or {instead}."
        )
