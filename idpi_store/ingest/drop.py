"""`drop`: removes transactions by batch, by date or by id."""

from collections.abc import Sequence

import numpy as np

from idpi_store.base.arrays import NO_DATE
from idpi_store.base.spelling import option
from idpi_store.errors import InputError, StoreError
from idpi_store.ingest.change import Change
from idpi_store.ingest.window import expire, keep_out
from idpi_store.results.display import counted, printable
from idpi_store.storage import batches, local_times, transactions


def drop_ids(change: Change, transaction_ids: Sequence[str], batch: str | None) -> None:
    rows = []
    for wanted in dict.fromkeys(transaction_ids):
        named = transactions.rows_named(change.db, wanted)
        found = [(row, name) for row, name in named if batch in (None, name)]
        if not found:
            place = change.db.name if batch is None else f'batch "{printable(batch)}"'
            raise InputError(f'No transaction "{printable(wanted)}" in {place}.')
        if len({name for _, name in found}) > 1:
            raise InputError(
                f'{len(found):,} transactions have the id "{printable(wanted)}". Say which with '
                f'{option("batch")}, such as "{printable(found[-1][1])}".'
            )
        rows += [row for row, _ in found]
    change.update.removed = change.remove(np.array(rows))


def drop_batch(change: Change, name: str) -> None:
    db, shown = change.db, f'"{printable(name)}"'
    files = batches.named(db, name)
    if not files:
        names = list(dict.fromkeys(batch.name for batch in batches.every_batch(db)))
        latest = ", ".join(f'"{printable(each)}"' for each in names[-3:])
        hint = f" The latest: {latest}." if latest else ""
        raise InputError(f"No batch {shown} in {db.name}.{hint}")
    instead = f"{option('transaction')} or {option('before')}"
    for later, earlier, kind in batches.overlaps(db, name):
        if later == name and kind != "repeated" and earlier is not None:
            raise StoreError(
                f"Batch {shown} cannot be undone exactly: it {kind} transactions of batch "
                f'"{printable(earlier)}", whose earlier items are gone. Drop by {instead}, or '
                "restore a backup."
            )
        if earlier == name and kind != "replaced" and any(file.n_transactions for file in files):
            raise StoreError(
                f'Batch {shown} cannot be undone exactly: the later batch "{printable(later)}" '
                f"{kind} some of its transactions, which would be lost with it. Drop that batch "
                f"first, or drop by {instead}."
            )
    for file in files:
        change.update.removed += change.remove(transactions.rows_of_batch(db, file))
        batches.delete_batch(db, file.id)


def drop_before(change: Change, cutoff: int, *, is_local: bool) -> None:
    """A `cutoff` that was given with an offset is in UTC, and any other by the data's own clock."""
    undated = change.state.n_transactions - transactions.n_dated(change.db)
    newest, in_utc = local_times.newest(change.db), transactions.newest_date(change.db)
    if is_local:
        expire(change, cutoff)
    else:
        change.update.removed += change.remove(transactions.rows_dated(change.db, NO_DATE, cutoff))
    if newest is not None and in_utc is not None:
        cutoff += 0 if is_local else newest - in_utc
        # A date beyond all the data, such as a mistyped year, must not shut out what is to come.
        keep_out(change, min(cutoff, newest + 1))
    if undated:
        change.update.notes.append(f"{counted(undated, 'undated transaction')} stayed.")
