"""Content that was added before: a file again, or one that has grown since."""

from itertools import chain

import numpy as np

from idpi_store.ingest.change import Change
from idpi_store.ingest.incoming import Incoming
from idpi_store.ingest.window import unexpired
from idpi_store.results.display import counted, printable
from idpi_store.storage import batches, items, transactions
from idpi_store.storage.batches import Batch

_LEAST_EVIDENCE = 10
"""With fewer lines in common, a file that differs in its last one may simply be new."""


def skip_repeated(change: Change, repeated: Incoming) -> None:
    change.skip("transactions added before", unexpired(change, repeated).items.n_lists)


def new_lines(
    change: Change, incoming: Incoming, earlier: Batch, batch: int, shown: str
) -> Incoming:
    """Return what follows the `earlier` content of a file, if the file begins with that."""
    db, known = change.db, earlier.n_read
    if known > incoming.items.n_lists:
        return incoming
    if incoming.digest(known) != earlier.digest:
        if not _completes(change, incoming, earlier):
            return incoming
        known -= 1
        change.replace(np.array([earlier.last_row]))
        batches.note_overlaps(db, batch, np.array([earlier.id]), "replaced")
    old = np.arange(incoming.items.n_lists) < known
    skip_repeated(change, incoming.where(old))
    change.update.notes.append(
        f"{shown} has grown: its first {counted(known, 'transaction')} came with "
        f'batch "{printable(earlier.name)}", so only the rest is added.'
    )
    batches.note_overlaps(db, batch, np.array([earlier.id]), "repeated")
    return incoming.where(~old)


def _completes(change: Change, incoming: Incoming, earlier: Batch) -> bool:
    """Was the `earlier` content this file's beginning, cut off within a line?"""
    last, cut = earlier.n_read - 1, transactions.load_rows(change.db, [earlier.last_row]).items
    if last < _LEAST_EVIDENCE or cut.n_lists == 0:
        return False
    lists = incoming.items
    as_it_was = incoming._replace(items=lists.spool.keep(chain(lists.head(last).pieces(), [cut])))
    if as_it_was.digest(last + 1) != earlier.digest:
        return False
    before, after = (
        items.names_of(change.db, ids.tolist()).values()
        for ids in (cut.items, lists.span(last, last + 1).items)
    )
    return all(any(name.startswith(start) for name in after) for start in {*before} - {*after})
