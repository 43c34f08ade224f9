"""The entries of an update: in memory while they are few, and then in a temporary file."""

import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Flags, Ints, Ragged
from idpi_store.base.memory import Memory
from idpi_store.base.ragged import item_supports, take
from idpi_store.base.threads import Span
from idpi_store.errors import StoreError

PIECE = 1_000_000
"""The entries that a pass takes at once."""


def spans(offsets: Ints, n_entries: int) -> list[Span]:
    """Cut lists into runs of about so many entries."""
    cuts = np.searchsorted(offsets, np.arange(0, offsets[-1], n_entries))
    return list(pairwise(sorted({0, *cuts.tolist(), len(offsets) - 1})))


class Spool:
    """A growing array of int32. Its file has no name, and goes when it or the process does."""

    def __init__(self, memory: Memory) -> None:
        self.memory, self.length, self._reserved, self._n_read = memory, 0, 0, 0
        self._file, self._turn = tempfile.SpooledTemporaryFile(), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def read(self, start: int, stop: int) -> Ints:
        values = np.empty(stop - start, np.int32)
        with self._turn:
            self._file.seek(4 * start)
            self._file.readinto(values.data)
        return values

    def write(self, values: Ints, at: int | None = None) -> int:
        """Write `values` at a position, or else at the end. Return where they stop."""
        stop = (at := self.length if at is None else at) + values.size
        with self._turn:
            self.length = max(self.length, stop)
            try:
                if self.length > self.memory.spooled_entries:
                    self._file.rollover()
                self._file.seek(4 * at)
                self._file.write(np.ascontiguousarray(values, np.int32).ravel().data)
                self._file.flush()
            except OSError as error:
                raise StoreError(
                    f"The transactions do not fit in memory, and cannot be kept in "
                    f"{tempfile.gettempdir()}: {error.strerror}. Set TMPDIR to a folder with "
                    "more room."
                ) from error
        return stop

    def keep(self, pieces: Iterable[Ragged], at: int | None = None) -> "Spooled":
        """Write lists one after another. Nothing else may write meanwhile."""
        start = stop = self.length if at is None else at
        offsets: list[Ints] = [np.zeros(1, np.int64)]
        for piece in pieces:
            offsets.append(piece.offsets[1:] + (stop - start))
            stop = self.write(piece.items, stop)
        return Spooled(np.concatenate(offsets), self, start)

    def reserve(self, n_bytes: int, n_transactions: int = 0) -> None:
        """Account for what stays in memory beside the entries, and refuse if that is too much."""
        self._reserved, self._n_read = self._reserved + n_bytes, self._n_read + n_transactions
        what = f"The first {self._n_read:,} transactions alone, without their entries,"
        self.memory.require_room(self._reserved, what)


class Spooled(NamedTuple):
    """Like a `Ragged` whose items lie in a spool, from `start` on."""

    offsets: Ints
    spool: Spool
    start: int

    @property
    def n_lists(self) -> int:
        return len(self.offsets) - 1

    @property
    def n_entries(self) -> int:
        return int(self.offsets[-1])

    @property
    def sizes(self) -> Ints:
        return np.diff(self.offsets)

    def head(self, count: int) -> "Spooled":
        return self._replace(offsets=self.offsets[: count + 1])

    def span(self, start: int, stop: int) -> Ragged:
        offsets = self.offsets[start : stop + 1]
        items = self.spool.read(self.start + int(offsets[0]), self.start + int(offsets[-1]))
        return Ragged(offsets - offsets[0], items)

    def pieces(self) -> Iterator[Ragged]:
        return (self.span(*span) for span in spans(self.offsets, PIECE))

    def where(self, chosen: Flags) -> "Spooled":
        return self.spool.keep(
            take(self.span(start, stop), np.flatnonzero(chosen[start:stop]))
            for start, stop in spans(self.offsets, PIECE)
        )

    def rewritten(self, change: Callable[[Ragged], Ragged]) -> "Spooled":
        """Overwrite each piece with its `change`, which is no longer. This object is then void."""
        return self.spool.keep(map(change, self.pieces()), self.start)


def pieces_of(parts: Iterable[Spooled]) -> Iterator[Ragged]:
    return (piece for part in parts for piece in part.pieces())


def supports_of(parts: Iterable[Spooled], n_items: int) -> Ints:
    counts = (item_supports(piece, n_items) for piece in pieces_of(parts))
    return sum(counts, np.zeros(n_items, np.int64))
