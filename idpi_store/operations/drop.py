"""`drop`: removes transactions by batch, by date or by id."""

import json
from collections.abc import Sequence
from datetime import date

from idpi_store.errors import InputError, StoreError, UsageError
from idpi_store.operations.ledger import Ledger
from idpi_store.operations.session import Session
from idpi_store.results.display import counted, printable
from idpi_store.results.summaries import Update
from idpi_store.storage import batches, transactions


def drop(
    session: Session,
    *,
    batch: str | None,
    before: str | date | None,
    transaction_ids: Sequence[str],
    date_format: str | None,
) -> Update:
    """Remove transactions and update every saved result, or change nothing."""
    if (before is not None) == (batch is not None or bool(transaction_ids)):
        raise UsageError("Say what to drop with one of --batch, --before and --transaction.")
    with session.writing(wal=True) as snapshot:
        ledger = Ledger(snapshot)
        if transaction_ids:
            _drop_ids(ledger, transaction_ids, batch)
        elif batch is not None:
            _drop_batch(ledger, batch)
        elif before is not None:
            _drop_before(ledger, before, date_format)
        return ledger.close()


def _drop_ids(ledger: Ledger, transaction_ids: Sequence[str], batch: str | None) -> None:
    rows = []
    for wanted in dict.fromkeys(transaction_ids):
        found = [
            row for row in transactions.rows_named(ledger.db, wanted) if batch in (None, row[1])
        ]
        if not found:
            place = ledger.db.name if batch is None else f'batch "{printable(batch)}"'
            raise InputError(f'No transaction "{printable(wanted)}" in {place}.')
        if len({name for _, name in found}) > 1:
            raise InputError(
                f'{len(found):,} transactions have the id "{printable(wanted)}". Say which with '
                f'--batch, such as "{printable(found[-1][1])}".'
            )
        rows += [row for row, _ in found]
    ledger.update.removed = ledger.note_removed(transactions.remove_rows(ledger.db, rows))


def _drop_batch(ledger: Ledger, name: str) -> None:
    db, shown = ledger.db, f'"{printable(name)}"'
    parts = batches.named(db, name)
    if not parts:
        names = list(dict.fromkeys(batch.name for batch in batches.every_batch(db)))
        latest = ", ".join(f'"{printable(each)}"' for each in names[-3:])
        raise InputError(
            f"No batch {shown} in {db.name}." + f" The latest: {latest}." * bool(latest)
        )
    for later, earlier, kind in batches.overlaps(db, name):
        if later == name and kind != "repeated" and earlier is not None:
            raise StoreError(
                f"Batch {shown} cannot be undone exactly: it {kind} transactions of batch "
                f'"{printable(earlier)}", whose earlier items are gone. Drop by --transaction or '
                "--before, or restore a backup."
            )
        if earlier == name and kind != "replaced" and any(part.n_transactions for part in parts):
            raise StoreError(
                f'Batch {shown} cannot be undone exactly: the later batch "{printable(later)}" '
                f"{kind} some of its transactions, which would be lost with it. Drop that batch "
                "first, or drop by --transaction or --before."
            )
    for part in parts:
        gone = transactions.remove_range(db, part.first_row, part.last_row)
        ledger.update.removed += ledger.note_removed(gone)
        batches.delete(db, part.id)


def _drop_before(ledger: Ledger, before: str | date, date_format: str | None) -> None:
    from idpi_store.readers import parse_date

    cutoff = parse_date(before, date_format, json.loads(ledger.state.reading))
    undated = ledger.state.n_transactions - transactions.n_dated(ledger.db)
    newest = transactions.newest_date(ledger.db)
    ledger.expire(cutoff)
    if newest is not None:
        # A date beyond all the data, such as a mistyped year, must not shut out what is to come.
        ledger.keep_out(min(cutoff, newest + 1))
    if undated:
        ledger.update.notes.append(f"{counted(undated, 'undated transaction')} stayed.")
