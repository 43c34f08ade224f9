"""One update in the making: it gathers what came and went, then settles supports and totals."""

import numpy as np

from idpi_store.base.arrays import Ints, Ragged, offsets_of
from idpi_store.base.memory import Memory
from idpi_store.base.progress import Progress
from idpi_store.base.spool import Spool, Spooled, pieces_of, spans, supports_of
from idpi_store.base.threads import Span
from idpi_store.errors import InputError
from idpi_store.results.summaries import Update
from idpi_store.storage import batches, checksums, item_positions, items, json_codec, row_blocks
from idpi_store.storage.database import Database
from idpi_store.storage.state import State, save_state
from idpi_store.storage.transactions import remove_rows

MOST_TRANSACTIONS = 1_000_000_000
"""A MEIT has up to two nodes a transaction, and numbers them in 32 bits."""
_ROW = 25
"""A stored row that is read takes the memory of so many entries, besides its own."""
_PER_ROW = 64
"""The bytes that stay in memory for each stored transaction that an update touches."""


class Change:
    """Used inside a write transaction. A transaction that is altered both goes and comes."""

    def __init__(self, db: Database, state: State, progress: Progress, memory: Memory) -> None:
        self.db, self.state, self.progress, self._spool = db, state, progress, Spool(memory)
        self.update = Update(is_first=state.last_row == 0)
        self.came: list[Spooled] = []
        self.went: list[Spooled] = []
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

    def slices(self, rows: Ints, besides: Ints | int = 0) -> list[Span]:
        """Cut stored `rows`, each with some entries `besides`, into slices that fit in memory."""
        memory = self._spool.memory
        memory.require_room(_PER_ROW * len(rows), f"The {len(rows):,} transactions that change")
        sizes = row_blocks.load_some(self.db, rows).n_items() + besides + _ROW
        return spans(offsets_of(sizes), memory.rewritten_entries)

    def alter(self, before: Ragged, after: Ragged) -> None:
        self.went.append(self._spool.keep([before]))
        self.came.append(self._spool.keep([after]))

    def remove(self, rows: Ints) -> int:
        """Delete transactions, and return their number."""
        rows, count = np.sort(rows), 0
        for start, stop in self.slices(rows) if len(rows) else ():
            self.progress.tick("Removing transactions", start, len(rows))
            gone = remove_rows(self.db, rows[start:stop].tolist())
            batches.note_removed(self.db, gone.batch)
            self.went.append(self._spool.keep([gone.items]))
            count += len(gone.row)
        return count

    def replace(self, rows: Ints) -> None:
        """Delete transactions whose new form is about to be appended."""
        self.update.replaced += self.remove(rows)
        self.update.added -= len(rows)

    def close(self) -> tuple[list[Spooled], list[Spooled]]:
        """Update supports and `state`. Return what came and went, or nothing if that is alike."""
        state, update = self.state, self.update
        came, went = ([each for each in side if each.n_lists] for side in (self.came, self.went))
        change = supports_of(came, self.n_item_ids) - supports_of(went, self.n_item_ids)
        sizes = [
            np.concatenate([change[:0], *(each.sizes for each in side)]) for side in (came, went)
        ]
        ids, rest = np.flatnonzero(change), change - self._foreseen
        began, ceased = items.change_supports(self.db, np.flatnonzero(rest), rest[rest != 0])
        unfulfilled = int(np.count_nonzero(change[self._foreseen > 0] == 0))
        update.new_items = began + int(np.count_nonzero(self._foreseen)) - unfulfilled
        vanished = ceased - unfulfilled
        update.n_transactions = state.n_transactions + len(sizes[0]) - len(sizes[1])
        if update.n_transactions > MOST_TRANSACTIONS:
            raise InputError(f"A store holds at most {MOST_TRANSACTIONS:,} transactions.")
        checksum = checksums.of_supports(ids, change[ids])
        self.state = state._replace(
            n_transactions=update.n_transactions,
            n_entries=state.n_entries + int(change.sum()),
            data_version=state.data_version + bool(came or went),
            rewrite_version=state.rewrite_version + bool(went),
            catalog_version=state.catalog_version
            + bool(update.new_items or vanished or self.relabelled),
            entries_checksum=checksums.added(state.entries_checksum, checksum),
            basket_sizes=state.resized(*sizes),
        )
        save_state(self.db, self.state)
        item_positions.complete(self.db, self.state, self.progress)
        return ([], []) if len(ids) == 0 and _content(came) == _content(went) else (came, went)


def _content(parts: list[Spooled]) -> int:
    """Return a sum of 64-bit hashes, which is the same for the same lists in any order."""
    return sum(sum(map(hash, json_codec.encode_lists(piece))) for piece in pieces_of(parts))
