"""One update in the making: it gathers what came and went, then settles all that depends on it."""

import numpy as np

from idpi_store.base.arrays import Ragged, join_lists
from idpi_store.base.lookup import distinct_lists
from idpi_store.base.ragged import item_supports
from idpi_store.errors import InputError
from idpi_store.operations.session import Snapshot
from idpi_store.results.summaries import Update
from idpi_store.storage import analyses, batches, checks, items, transactions
from idpi_store.storage.state import save_state
from idpi_store.storage.transactions import Stored

MOST_TRANSACTIONS = 1_000_000_000
"""A MEIT has up to two nodes a transaction, and numbers them in 32 bits."""


class Ledger:
    """Used inside the write transaction of `before`."""

    def __init__(self, before: Snapshot) -> None:
        self.db, self.progress, self._before = before.db, before.progress, before
        self.state = before.state
        self.update = Update()
        self.added: list[Ragged] = []
        self._removed: list[Ragged] = []
        self.relabelled = False

    def skip(self, reason: str, count: int) -> None:
        if count:
            self.update.skipped[reason] = self.update.skipped.get(reason, 0) + int(count)

    def note_removed(self, gone: Stored) -> int:
        """Account for deleted transactions, and return their number."""
        batches.note_removed(self.db, gone.batch)
        self.note_superseded(gone.items)
        return len(gone.row)

    def note_superseded(self, rows: Ragged) -> None:
        if rows.n_lists:
            self._removed.append(rows)

    def keep_out(self, before: int) -> None:
        """From now on, skip what is dated earlier than `before`."""
        earlier = self.state.expired_before
        cutoff = before if earlier is None else max(before, earlier)
        self.state = self.state._replace(expired_before=cutoff)

    def expire(self, before: int) -> None:
        self.update.removed += self.note_removed(transactions.remove_before(self.db, before))

    def close(self) -> Update:
        """Update supports, totals and, if the transactions changed, every saved result."""
        db, state = self.db, self.state
        added, removed = join_lists(self.added), join_lists(self._removed)
        self.added.clear()
        changed = added.n_lists + removed.n_lists > 0
        n_items = items.n_item_ids(db)
        change = item_supports(added, n_items) - item_supports(removed, n_items)
        ids = np.flatnonzero(change)
        counts_changed = len(ids) > 0 or not _same_transactions(added, removed)
        self.update.new_items, vanished = items.change_supports(db, ids, change[ids])
        self.update.n_transactions = state.n_transactions + added.n_lists - removed.n_lists
        if self.update.n_transactions > MOST_TRANSACTIONS:
            raise InputError(f"A store holds at most {MOST_TRANSACTIONS:,} transactions.")
        save_state(
            db,
            state._replace(
                n_transactions=self.update.n_transactions,
                n_entries=state.n_entries + len(added.items) - len(removed.items),
                last_row=transactions.last_row(db),
                data_version=state.data_version + changed,
                rewrite_version=state.rewrite_version + (removed.n_lists > 0),
                catalog_version=state.catalog_version
                + bool(self.update.new_items or vanished or self.relabelled),
            ),
        )
        if (
            counts_changed
            and not self.update.dry_run
            and (analyses.load_analyses(db) or checks.load_lists(db))
        ):
            from idpi_store.operations.refresh import refresh

            after = Snapshot(db, self._before.memory, self.progress)
            self.update.notes += refresh(after, added, removed)
        return self.update


def _same_transactions(added: Ragged, removed: Ragged) -> bool:
    if added.n_lists != removed.n_lists or added.n_lists == 0:
        return added.n_lists == removed.n_lists
    first, second = np.split(distinct_lists(join_lists([added, removed]))[1], 2)
    return np.array_equal(np.sort(first), np.sort(second))
