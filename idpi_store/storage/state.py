"""The store's one row of totals, versions and remembered choices."""

import json
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from sqlalchemy import select, update

from idpi_store.base.arrays import Ints, padded
from idpi_store.storage import checksums, faults
from idpi_store.storage.database import Database
from idpi_store.storage.json_sql import as_json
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
    basket_sizes: str
    """How many transactions have each number of items, as a JSON object."""

    def size_counts(self) -> Ints:
        """Return `basket_sizes` as an array by size."""
        listed = json.loads(self.basket_sizes)
        sizes = np.array(list(listed), np.int64)
        return np.bincount(sizes, list(listed.values()), 1).astype(np.int64)

    def resized(self, came: Ints, went: Ints) -> str:
        """Return `basket_sizes` once transactions of these sizes have come and gone."""
        before = self.size_counts()
        length = max(len(before), came.max(initial=0) + 1, went.max(initial=0) + 1)
        counts = padded(before, length) + np.bincount(came, minlength=length)
        counts -= np.bincount(went, minlength=length)
        sizes = np.flatnonzero(counts)
        return as_json(dict(zip(sizes.tolist(), counts[sizes].tolist(), strict=True)))


_SELECT, _UPDATE = select(*store_state.c[(*State._fields, "checksum")]), update(store_state)
_SEALS = {each.name: select(each) for each in store_state.c if each.name.endswith("_checksum")}


def load_state(db: Database, *, checked: bool = True) -> State:
    for row in db.rows(_SELECT):
        if not checked or checksums.is_sealed(row):
            return State(*row[:-1])
    raise faults.damaged(db.name, "store_state, its totals and choices, fails its checksum")


def save_state(db: Database, state: State) -> None:
    db.run(_UPDATE, **state._asdict(), checksum=checksums.of_values(*state))


def load_seal(db: Database, name: str) -> int:
    """Return one of the checksums that vouch for other tables."""
    if not isinstance(seal := db.value(_SEALS[name]), int):
        raise faults.damaged(db.name, f"{name} in store_state is not a number")
    return seal


def save_seals(db: Database, **seals: int | str) -> None:
    db.run(_UPDATE, **seals)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
