"""An open store: its connection, what it keeps in memory, and consistent views of both."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from idpi_store.base.arrays import Ints
from idpi_store.base.progress import Progress, ProgressCallback
from idpi_store.errors import ReadOnlyError, StoreBusyError, StoreError
from idpi_store.operations.catalog import Catalog
from idpi_store.storage import items
from idpi_store.storage.analyses import Analysis, load_analyses
from idpi_store.storage.database import Database
from idpi_store.storage.schema import open_store
from idpi_store.storage.state import State, load_state

if TYPE_CHECKING:
    from idpi_store.base.arrays import Ragged
    from idpi_store.index.index import Index

SAVE_WAIT = 1.0
"""Seconds that a search waits to save its work: enough for another search's save to end."""


@dataclass
class Memory:
    """What outlives one call, each with the state for which it was made."""

    index: "tuple[State, Index] | None" = None
    catalog: tuple[int, Catalog] | None = None


class Session:
    def __init__(
        self, path: Path | None, *, create: bool, wait: float, progress: ProgressCallback | None
    ) -> None:
        self.path, self.wait = path, wait
        self._create, self._progress = create, progress
        self._db: Database | None = None
        self._closed = False
        self.memory = Memory()

    @property
    def db(self) -> Database:
        """The connection, opened on first use."""
        if self._closed:
            raise StoreError(f"{self.path or 'The store'} has been closed.")
        if self._db is None:
            self._db = open_store(
                self.path, create=self._create, wait=self.wait, progress=self.progress()
            )
        return self._db

    @property
    def exists(self) -> bool:
        return self._db is not None or (self.path is not None and self.path.exists())

    def close(self) -> None:
        if self._db is not None:
            self._db.close()
        self._db, self._closed, self.memory = None, True, Memory()

    def progress(self, time_limit: float | None = None) -> Progress:
        return Progress(self._progress, time_limit)

    @contextlib.contextmanager
    def reading(self, time_limit: float | None = None) -> Iterator["Snapshot"]:
        with self.db.read():
            yield Snapshot(self.db, self.memory, self.progress(time_limit))

    @contextlib.contextmanager
    def writing(self, *, wal: bool = False, wait: float | None = None) -> Iterator["Snapshot"]:
        """Queue for the write lock. What the block keeps in memory is forgotten afterwards."""
        with self.db.write(self.wait if wait is None else wait, self.progress(), wal=wal):
            yield Snapshot(self.db, Memory(self.memory.index, self.memory.catalog), self.progress())


class Snapshot:
    """One state of the store. Each part is read when it is first needed."""

    def __init__(self, db: Database, memory: Memory, progress: Progress) -> None:
        self.db, self.memory, self.progress = db, memory, progress
        self.state = load_state(db)
        self.n = self.state.n_transactions
        self._share_indexed = 0.0

    @cached_property
    def catalog(self) -> Catalog:
        version = self.state.catalog_version
        if self.memory.catalog is None or self.memory.catalog[0] != version:
            ids, names = items.load_present(self.db)
            self.memory.catalog = version, Catalog(names, ids, self.labels, self.db.name)
        return self.memory.catalog[1]

    @cached_property
    def labels(self) -> dict[str, str]:
        return items.load_labels(self.db)

    @cached_property
    def supports(self) -> Ints:
        """Each item id's support."""
        held = self._held_index()
        if held and held[0].data_version == self.state.data_version:
            return np.pad(held[1].supports, (0, items.n_item_ids(self.db) - held[1].n_items))
        return items.load_supports(self.db)

    @cached_property
    def index(self) -> "Index":
        """The index of all transactions. One from an earlier call is reused or added to."""
        from idpi_store.index.index import Index

        held = self._held_index()
        if held is None:
            self.memory.index = None
            index = Index.build(self._history, items.n_item_ids(self.db))
            del self._history
        elif held[0].data_version == self.state.data_version:
            return held[1]
        else:
            index = held[1].inserted(self._rows_after(held[0].last_row), items.n_item_ids(self.db))
        self.memory.index = self.state, index
        return index

    def _held_index(self) -> "tuple[State, Index] | None":
        held = self.memory.index
        return held if held and held[0].rewrite_version == self.state.rewrite_version else None

    @cached_property
    def _history(self) -> "Ragged":
        return self._rows_after(0)

    def _rows_after(self, row: int) -> "Ragged":
        from idpi_store.storage.transactions import load_items

        return load_items(self.db, self.state, row, self.progress)

    def index_of(self, needed: Ints, anchors: Ints) -> "Index":
        """Return an index of the `needed` items in the transactions that hold any of `anchors`.

        That is quicker to build than the whole, which is returned if asking goes on.
        """
        from idpi_store.base.ragged import holding_any
        from idpi_store.index.index import Index
        from idpi_store.index.meit import by_falling_support

        if self._held_index():
            return self.index
        is_needed, is_anchor = np.zeros((2, len(self.supports)), bool)
        is_needed[needed] = is_anchor[anchors] = True
        item_share = self.supports[is_needed].sum() / self.state.n_entries
        row_share = self.supports[is_anchor].sum() / self.n
        # Each index also costs a pass over the history.
        self._share_indexed += 0.1 + min(item_share, 2 * row_share)
        if self._share_indexed > 1:
            return self.index
        rows = holding_any(self._history, is_anchor) if row_share < 0.5 else self._history
        return Index.build(rows, len(is_needed), by_falling_support(self.supports * is_needed))

    @contextlib.contextmanager
    def saving(self, measure: str, stored: Analysis | None) -> Iterator[None]:
        """Write a measure's results. The snapshot can read nothing more afterwards.

        Raise StoreError if the store is busy or read-only, has new data, or no longer has
        `stored` as that measure's analysis.
        """
        with self.db.write(SAVE_WAIT, Progress()):
            if load_state(self.db).data_version != self.state.data_version:
                raise StoreError("The transactions changed during the search.")
            if load_analyses(self.db).get(measure) != stored:
                raise StoreError("Another process changed this analysis during the search.")
            yield


def why_not_saved(error: StoreError) -> str:
    """Explain an error from `Snapshot.saving` to someone who still gets their result."""
    reason = str(error)
    if isinstance(error, StoreBusyError):
        reason = "Another process is writing to the store."
    elif isinstance(error, ReadOnlyError):
        reason = "The store is read-only."
    return f"The result is exact for the data as the search found it, but was not saved. {reason}"
