"""An open store, and its units of work. Each either reads one snapshot or writes."""

import contextlib
import copy
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeAlias, TypeVar

from idpi_store.arguments import Selection
from idpi_store.base.progress import Progress, ProgressCallback
from idpi_store.datasets.snapshot import Cache, Snapshot, name_on_cluster
from idpi_store.errors import LostWorkerError, ReadOnlyError, StoreBusyError, StoreError
from idpi_store.results.table import Results
from idpi_store.storage.database import Database, OvertakenError

Result = TypeVar("Result")
Save: TypeAlias = Callable[[Snapshot], None]

_SAVE_WAIT = 1.0
"""Seconds that a search waits to save its work: enough for another search's save to end."""
_MOST_LOSSES = 5
"""More than this in one question, and the question itself may be what kills the workers."""


def within(
    selection: Selection, work: Callable[[Snapshot], Result]
) -> Callable[[Snapshot], Result]:
    """Have `work` see a selection in place of the store. Results that it gives first say so."""

    def selected(whole: Snapshot) -> Result:
        from idpi_store.datasets.selection import select

        result = work(subset := select(whole, selection))
        if isinstance(first := result[0] if isinstance(result, tuple) else result, Results):
            first.notes.insert(0, subset.summary)
        return result

    return selected if selection else work


class Session:
    def __init__(
        self,
        path: Path | None,
        open_store: Callable[[], Database],
        wait: float,
        callback: ProgressCallback | None,
        cache: Cache,
    ) -> None:
        self.path, self.wait, self._open, self._callback = path, wait, open_store, callback
        self._db: Database | None = None
        self._closed, self._cache = False, cache

    @property
    def db(self) -> Database:
        """The store, opened on first use."""
        if self._closed:
            raise StoreError(f"{self.path or 'The store'} has been closed.")
        if self._db is None or self._db.is_outdated:
            self._db, self._cache = self._open(), self._cache.emptied()
        return self._db

    @property
    def exists(self) -> bool:
        return self._db is not None or (self.path is not None and self.path.exists())

    def close(self) -> None:
        if self._db is not None:
            self._db.close()
        if self._cache.cluster is not None:
            self._cache.cluster.close()
        self._closed, self._cache = True, self._cache.emptied()

    def forget_parts(self) -> None:
        """Let go of all that was built from the transactions, on the cluster too."""
        self._cache = self._cache.emptied()
        if self._cache.cluster and self.db.path:
            self._cache.cluster.forget(name_on_cluster(self.db.path))

    def progress(self, time_limit: float | None = None) -> Progress:
        return Progress(self._callback, time_limit)

    def read(self, work: Callable[[Snapshot], Result], time_limit: float | None = None) -> Result:
        """Return `work` done on one state of the store. It may have to be done again."""
        progress = self.progress(time_limit)

        def attempt() -> Result:
            with (db := self.db).read():
                return work(Snapshot(db, self._cache, progress))

        return self.again_if_overtaken(attempt)

    def again_if_overtaken(self, attempt: Callable[[], Result]) -> Result:
        """Repeat a reading if the store's owner wrote under it, or a worker was lost."""
        n_lost = 0
        while True:
            try:
                return attempt()
            except (OvertakenError, LostWorkerError) as error:
                self._cache = self._cache.emptied()
                if (n_lost := n_lost + isinstance(error, LostWorkerError)) > _MOST_LOSSES:
                    raise

    @contextlib.contextmanager
    def writing(self, *, wal: bool = False, saving: bool = False) -> Iterator[Snapshot]:
        """Queue for the write lock. What the block caches is forgotten, since it may be undone."""
        wait = min(_SAVE_WAIT, self.wait) if saving else self.wait
        with (db := self.db).write(wait, self.progress(), wal=wal, keeps_data=saving):
            cache = self._cache
            # A write counts here, since it cannot be repeated if a worker is lost.
            yield Snapshot(
                db, Cache(cache.memory) if cache.cluster else copy.copy(cache), self.progress()
            )

    def search(
        self, work: Callable[[Snapshot], tuple[Result, Save | None]], time_limit: float | None
    ) -> tuple[Result, list[str]]:
        """Work on a snapshot, and only then take the lock to save. Also return a note if not."""
        version, (result, save) = self.read(lambda s: (s.state.data_version, work(s)), time_limit)
        return result, self.try_to_save(save, version) if save else []

    def try_to_save(self, write: Save, data_version: int | None = None) -> list[str]:
        """Save work that can be done again, unless that means waiting. Return a note if not."""
        try:
            with self.writing(saving=True) as snapshot:
                if data_version not in (None, snapshot.state.data_version):
                    raise StoreError("The transactions changed during the search.")
                write(snapshot)
            return []
        except StoreBusyError:
            reason = "Another process is writing to the store."
        except ReadOnlyError:
            reason = "The store is read-only."
        except StoreError as error:
            reason = str(error)
        return [f"The result is exact for the data as it was read, but was not saved. {reason}"]
