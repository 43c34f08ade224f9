"""The users' data as a whole: testing all of it, and giving a migrated store its checksums."""

import numpy as np
from sqlalchemy import exists, func, select

from idpi_store.base.progress import Progress
from idpi_store.storage import (
    attribute_values,
    batches,
    categories,
    checksums,
    item_positions,
    items,
    labels,
    row_blocks,
    saved_work,
    schema,
    transactions,
)
from idpi_store.storage.database import Database
from idpi_store.storage.state import State, load_state, save_state


def file_faults(db: Database) -> list[str]:
    """Return what SQLite's own checks, and a look at the transactions and batches, find."""
    faults = [text for (text,) in db.driver.execute("PRAGMA integrity_check") if text != "ok"]
    orphans = {table for table, *_ in db.driver.execute("PRAGMA foreign_key_check")}
    orphans -= {table.name for table in saved_work.TABLES}
    faults += [f"{table} refers to a row that is not there" for table in sorted(orphans)]
    row, batch = schema.transactions.c, schema.batches.c
    listed, is_held = row["items"], row.id.between(batch.first_row, batch.last_row)
    n_held = select(func.count()).where(is_held, row.batch_id == batch.id)
    tests = {
        "a transaction's items are not a JSON array": (func.json_valid(listed) == 0)
        | listed.op("GLOB", is_comparison=True)("?*[^0-9,]*?"),
        "a batch's number of transactions is wrong": batch.n_transactions
        != n_held.scalar_subquery(),
    }
    return faults + [
        fault for fault, test in tests.items() if db.value(select(exists().where(test)))
    ]


def check_data(db: Database, progress: Progress) -> None:
    """Raise unless every name, label, category, batch and transaction matches its checksum."""
    items.load_names(db)
    labels.check_all(db)
    categories.load_categories(db)
    attribute_values.load_values(db)
    row_blocks.load_all(db, load_state(db))
    batches.check_all(db)
    transactions.check_all(db, progress)


def seal_data(db: Database, progress: Progress) -> State:
    """Give a store that was just migrated its checksums, trusting it as it is."""
    supports = items.load_supports(db, None)
    checksum = checksums.of_supports(np.arange(len(supports)), supports)
    save_state(db, state := load_state(db, checked=False)._replace(entries_checksum=checksum))
    items.seal_names(db)
    labels.seal_all(db)
    batches.seal_all(db)
    transactions.seal_all(db, progress)
    item_positions.complete(db, state, progress)
    saved_work.record_all(db)
    return state
