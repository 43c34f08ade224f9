"""The store's one row of totals, versions and remembered choices."""

from datetime import UTC, datetime
from typing import NamedTuple

from idpi_store.storage.database import Database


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


_SELECT = f"SELECT {', '.join(State._fields)} FROM store_state"
_UPDATE = f"UPDATE store_state SET {', '.join(f'{field} = ?' for field in State._fields)}"


def load_state(db: Database) -> State:
    return State(*db.rows(_SELECT)[0])


def save_state(db: Database, state: State) -> None:
    db.run(_UPDATE, *state)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
