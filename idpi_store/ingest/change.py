"""One update in the making: it gathers what came and went, then settles supports and totals."""

import numpy as np

from idpi_store.base.arrays import Ints, Ragged, join_lists, ragged_of
from idpi_store.base.lookup import same_lists
from idpi_store.base.progress import Progress
from idpi_store.base.ragged import item_supports
from idpi_store.errors import InputError
from idpi_store.results.summaries import Update
from idpi_store.storage import batches, checksums, item_positions, items
from idpi_store.storage.database import Database
from idpi_store.storage.state import State, save_state
from idpi_store.storage.transactions import Stored, remove_rows

MOST_TRANSACTIONS = 1_000_000_000
"""A MEIT has up to two nodes a transaction, and numbers them in 32 bits."""


class Change:
    """Used inside a write transaction. A transaction that is altered both goes and comes."""

    def __init__(self, db: Database, state: State, progress: Progress) -> None:
        self.db, self.state, self.progress = db, state, progress
        self.update = Update(is_first=state.last_row == 0)
        self.came: list[Ragged] = []
        self.went: list[Ragged] = []
        self.relabelled = False
        self.n_item_ids = items.n_item_ids(db)
        self._foreseen: Ints = np.zeros(self.n_item_ids, np.int64)

    def insert_items(self, names: list[str], supports: Ints) -> None:
        """Store new items with the supports that they are likely to get, to spare a rewrite."""
        items.insert_items(self.db, self.n_item_ids, names, supports)
        self._foreseen = np.append(self._foreseen, supports)
        self.n_item_ids += len(names)

    def skip(self, reason: str, count: int) -> None:
        if count:
            self.update.skipped[reason] = self.update.skipped.get(reason, 0) + int(count)

    def note_removed(self, gone: Stored) -> int:
        """Account for deleted transactions, and return their number."""
        batches.note_removed(self.db, gone.batch)
        self.went.append(gone.items)
        return len(gone.row)

    def replace(self, rows: list[int]) -> None:
        """Delete transactions whose new form is about to be appended."""
        self.update.replaced += self.note_removed(remove_rows(self.db, rows))
        self.update.added -= len(rows)

    def close(self) -> tuple[Ragged, Ragged]:
        """Update supports and `state`. Return what came and went, or nothing if that is alike."""
        state, update = self.state, self.update
        came, went = join_lists(self.came), join_lists(self.went)
        self.came.clear()
        change = item_supports(came, self.n_item_ids) - item_supports(went, self.n_item_ids)
        ids, rest = np.flatnonzero(change), change - self._foreseen
        began, ceased = items.change_supports(self.db, np.flatnonzero(rest), rest[rest != 0])
        unfulfilled = int(np.count_nonzero(change[self._foreseen > 0] == 0))
        update.new_items = began + int(np.count_nonzero(self._foreseen)) - unfulfilled
        vanished = ceased - unfulfilled
        update.n_transactions = state.n_transactions + came.n_lists - went.n_lists
        if update.n_transactions > MOST_TRANSACTIONS:
            raise InputError(f"A store holds at most {MOST_TRANSACTIONS:,} transactions.")
        checksum = checksums.of_supports(ids, change[ids])
        self.state = state._replace(
            n_transactions=update.n_transactions,
            n_entries=state.n_entries + len(came.items) - len(went.items),
            data_version=state.data_version + (came.n_lists + went.n_lists > 0),
            rewrite_version=state.rewrite_version + (went.n_lists > 0),
            catalog_version=state.catalog_version
            + bool(update.new_items or vanished or self.relabelled),
            entries_checksum=checksums.added(state.entries_checksum, checksum),
            basket_sizes=state.resized(came.sizes, went.sizes),
        )
        save_state(self.db, self.state)
        item_positions.complete(self.db, self.state, self.progress)
        if len(ids) == 0 and same_lists(came, went):
            came = went = ragged_of([])
        return came, went
