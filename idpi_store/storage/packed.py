"""Counts that are too many to be worth a row each, stored as whole arrays."""

from collections.abc import Sequence

import numpy as np

from idpi_store.base.arrays import Ints
from idpi_store.storage.database import Database

_RUNS = b"\0"


def pack(values: Ints) -> bytes:
    """Return non-negative integers as a blob, in the format that docs/sql.md describes."""
    changes = values[1:] != values[:-1]
    if 4 * np.count_nonzero(changes) >= len(changes):
        return _narrowed(values)
    starts = np.flatnonzero(np.append(True, changes))
    lengths = _narrowed(np.diff(starts, append=len(values)))
    return _RUNS + len(lengths).to_bytes(4, "little") + lengths + _narrowed(values[starts])


def _narrowed(values: Ints) -> bytes:
    width = np.min_scalar_type(int(values.max(initial=0))).itemsize
    return bytes([width]) + values.astype(f"<u{width}").tobytes()


def unpack(blob: bytes) -> Ints:
    if blob.startswith(_RUNS):
        middle = 5 + int.from_bytes(blob[1:5], "little")
        return np.repeat(unpack(blob[middle:]), unpack(blob[5:middle]))
    return np.frombuffer(blob, f"<u{blob[0]}", offset=1).astype(np.int32)


def load_counted_pairs(db: Database) -> list[Ints] | None:
    """Return the items, partners and supports of the counted pairs, and each item's floor."""
    *pairs, floors = db.columns(
        "SELECT items, partners, supports, floors FROM counted_pairs ORDER BY rowid"
    )
    if not floors:
        return None
    return [*(np.concatenate(list(map(unpack, blobs))) for blobs in pairs), unpack(floors[-1])]


def clear_counted_pairs(db: Database) -> None:
    db.run("DELETE FROM counted_pairs")


def save_counted_pairs(db: Database, pairs: Sequence[Ints], floors: Ints) -> None:
    """Save the counted pairs. If they begin with the stored ones, only the rest is written."""
    stored = load_counted_pairs(db)
    kept = len(stored[0]) if stored else 0
    if stored and not all(map(np.array_equal, stored, (column[:kept] for column in pairs))):
        clear_counted_pairs(db)
        kept = 0
    blobs = [pack(column[kept:]) for column in pairs]
    db.run("INSERT INTO counted_pairs VALUES (?, ?, ?, ?)", *blobs, pack(floors))


def load_levels(db: Database, analysis: int) -> list[list[Ints]]:
    """Return the parents, items and supports of each level of an analysis's tree."""
    sql = "SELECT parents, items, supports FROM fcv_tree_levels WHERE analysis_id = ? ORDER BY size"
    return [[unpack(blob) for blob in row] for row in db.rows(sql, analysis)]


def save_levels(db: Database, analysis: int, levels: Sequence[Sequence[Ints]]) -> None:
    db.run("DELETE FROM fcv_tree_levels WHERE analysis_id = ?", analysis)
    for size, level in enumerate(levels, 2):
        sql = "INSERT INTO fcv_tree_levels VALUES (?, ?, ?, ?, ?)"
        db.run(sql, analysis, size, *map(pack, level))
