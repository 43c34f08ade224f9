"""The store's one row of totals, versions and remembered choices."""

from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import select, update

from idpi_store.storage import checksums, faults
from idpi_store.storage.database import Database
from idpi_store.storage.schema import store_state


class State(NamedTuple):
    n_transactions: int
    n_entries: int
    last_row: int
    """The highest row id ever given to a transaction."""
    data_version: int
    """Rises whenever the transactions change."""
    rewrite_version: int
    """Rises when they change other than by appending."""
    catalog_version: int
    """Rises when the items that occur, or their labels, change."""
    reading: str
    """How files are read, as JSON."""
    on_existing: str | None
    keep_days: int | None
    expired_before: int | None
    entries_checksum: int
    """What both the items' supports and the transactions must add up to."""


_SELECT, _UPDATE = select(store_state), update(store_state)


def load_state(db: Database, *, checked: bool = True) -> State:
    for *values, checksum in db.rows(_SELECT):
        if not checked or checksum == checksums.of_values(*values):
            return State(*values)
    raise faults.damaged(db.name, "store_state, its totals and choices, fails its checksum")


def save_state(db: Database, state: State) -> None:
    db.run(_UPDATE, **state._asdict(), checksum=checksums.of_values(*state))


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
