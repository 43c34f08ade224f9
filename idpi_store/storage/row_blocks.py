"""The transactions by column, in blocks of row ids: checksums, sizes, dates, attributes.

A selection reads these to learn which rows it needs, thirty times as fast as SQLite scans the rows.
The checksums are here since one more column to bind for each row would slow loading.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import LargeBinary, bindparam, cast, delete, exists, func, insert, select

from idpi_store.base.arrays import NO_DATE, Array, Ints, Ragged
from idpi_store.storage import checksums, faults
from idpi_store.storage.database import Database
from idpi_store.storage.json_sql import as_json, is_listed
from idpi_store.storage.schema import transaction_blocks, transactions
from idpi_store.storage.state import State

_BITS = 10
_WIDTH = 1 << _BITS


class Columns(NamedTuple):
    """Matrices with a column for each transaction. Zero stands for nothing, as do missing lines."""

    checksums: Array
    sizes: Array
    dates: Array
    """Seconds since 1970, plus one unless they are negative."""
    attributes: Array
    """The ids of each transaction's attribute values, in order."""

    @staticmethod
    def of(sums: Array, sizes: Ints, dates: Ints, attributes: Ragged | None) -> "Columns":
        dated = dates != NO_DATE
        values: Array = np.zeros((0, len(sums)), np.int32)
        if attributes is not None:
            held = np.arange(attributes.sizes.max(initial=0)) < attributes.sizes[:, None]
            values = np.zeros(held.shape, np.int32).T
            values.T[held] = attributes.items
        shifted = np.where(dated, dates + (dates >= 0), 0)[None]
        return Columns(sums.view(np.int16)[None], sizes[None], shifted[: int(dated.any())], values)

    def n_items(self) -> Ints:
        return self.sizes.sum(axis=0, dtype=np.int64)  # type: ignore[no-any-return]

    def seconds(self) -> Ints:
        """Return each transaction's date, or NO_DATE."""
        shifted = self.dates.sum(axis=0, dtype=np.int64)
        return np.where(shifted == 0, NO_DATE, shifted - (shifted > 0))

    def where(self, chosen: Ints) -> "Columns":
        return Columns._make(matrix.take(chosen, axis=1) for matrix in self)

    def equals(self, other: "Columns") -> Array:
        """Flag the transactions on which both agree."""
        lines = (
            _stacked(a, len(b)) == _stacked(b, len(a)) for a, b in zip(self, other, strict=True)
        )
        return np.asarray(np.vstack(list(lines)).all(axis=0))


_block = transaction_blocks.c.block
_ALL = select(
    _block,
    transaction_blocks.c.checksum,
    *(cast(transaction_blocks.c[field], LargeBinary) for field in Columns._fields),
).order_by(_block)
_RANGE = _ALL.where(_block.between(bindparam("first"), bindparam("last")))
_SOME = _ALL.where(is_listed(_block))
_REPLACE = insert(transaction_blocks).prefix_with("OR REPLACE")
_DELETE = delete(transaction_blocks).where(is_listed(_block))
_ANY_DATE = select(exists().where(transactions.c.date.is_not(None)))


def _stacked(matrix: Array, n_lines: int) -> Array:
    """Return `matrix` with at least so many lines."""
    if len(matrix) >= n_lines:
        return matrix
    return np.vstack([matrix, np.zeros((n_lines - len(matrix), matrix.shape[1]), matrix.dtype)])


def _packed(matrix: Array) -> list[bytes]:
    """Return each block as one byte that gives the size of a number, and then the numbers."""
    if not matrix.any():
        return [b""] * (matrix.shape[1] // _WIDTH)
    size = np.min_scalar_type(min(int(matrix.min()), ~int(matrix.max()))).itemsize
    by_block = matrix.astype(f"<i{size}").reshape(len(matrix), -1, _WIDTH).swapaxes(0, 1)
    return [bytes([size]) + each.tobytes() for each in by_block]


def _unpacked(blocks: Sequence[bytes]) -> Array:
    size = max((each[0] for each in blocks if each), default=1)
    n_lines = max((len(each) // (each[0] * _WIDTH) for each in blocks if each), default=0)
    matrix = np.zeros((n_lines, len(blocks), _WIDTH), f"i{size}")
    for at, each in enumerate(blocks if n_lines else ()):
        if each:
            lines = np.frombuffer(each, f"<i{each[0]}", offset=1).reshape(-1, _WIDTH)
            matrix[: len(lines), at] = lines
    return matrix.reshape(n_lines, len(blocks) * _WIDTH)


def _checked(db: Database, rows: Sequence[Any], blocks: Sequence[int]) -> Columns:
    """Return the columns of `blocks`, of which `rows` has those that are stored."""
    stored = {}
    for block, checksum, *columns in rows:
        if checksum != checksums.of_block(block, columns := [each or b"" for each in columns]):
            raise faults.damaged(db.name, "transaction_blocks fails its checksum")
        stored[block] = columns
    return Columns._make(
        _unpacked([stored[block][field] if block in stored else b"" for block in blocks])
        for field in range(len(Columns._fields))
    )


def is_dated(db: Database) -> bool:
    return bool(db.value(_ANY_DATE))


def all_checksums(db: Database) -> str:
    return str(db.value(select(func.group_concat(transaction_blocks.c.checksum))))


def load_range(db: Database, first: int, last: int) -> tuple[Ints, Columns]:
    """Return the row ids of the transactions from one row to another, and their columns."""
    rows = db.rows(_RANGE, first=first >> _BITS, last=last >> _BITS)
    blocks = [row[0] for row in rows]
    columns = _checked(db, rows, blocks)
    held = np.flatnonzero(columns.checksums)
    ids = np.array(blocks, np.int64)[held >> _BITS] << _BITS | held & (_WIDTH - 1)
    inside = slice(*np.searchsorted(ids, [first, last + 1]))
    return ids[inside], columns.where(held[inside])


def load_all(db: Database, state: State) -> tuple[Ints, Columns]:
    rows, columns = load_range(db, 1, state.last_row)
    if len(rows) != state.n_transactions:
        raise faults.damaged(db.name, "transaction_blocks differs from the stored totals")
    return rows, columns


def load_some(db: Database, rows: Ints) -> Columns:
    _, stored, at = _load(db, rows)
    return stored.where(at)


def _load(db: Database, rows: Ints) -> tuple[list[int], Columns, Ints]:
    """Return the blocks that `rows` lie in, their columns, and where each row is in those."""
    block = rows >> _BITS
    distinct = np.unique(block[np.diff(block, prepend=-1) != 0])
    blocks = distinct.tolist()
    columns = _checked(db, db.rows(_SOME, elements=as_json(blocks)), blocks)
    return blocks, columns, np.searchsorted(distinct, block) << _BITS | rows & (_WIDTH - 1)


def require(db: Database, rows: Ints, are_sound: Array) -> None:
    if not are_sound.all():
        wrong = rows[~are_sound][0]
        raise faults.damaged(db.name, f"the transaction in row {wrong} fails its checksum")


def save(db: Database, rows: Ints, columns: Columns | None) -> None:
    """Store the columns of `rows` or, with None, note that they are gone."""
    if len(rows) == 0:
        return
    blocks, stored, at = _load(db, rows)
    matrices = []
    for old, new in zip(stored, columns or [np.zeros((0, len(rows)), np.int8)] * 4, strict=True):
        matrices.append(_stacked(old.astype(np.result_type(old, new)), len(new)))
        matrices[-1][:, at] = _stacked(new, len(old))
    used = np.asarray(matrices[0].reshape(-1, len(blocks), _WIDTH).any(axis=(0, 2))).tolist()
    packed = zip(blocks, used, *map(_packed, matrices), strict=True)
    kept = [(b, checksums.of_block(b, each), *each) for b, is_used, *each in packed if is_used]
    if kept:
        fields = "block", "checksum", *Columns._fields
        db.bulk(_REPLACE, dict(zip(fields, zip(*kept, strict=True), strict=True)))
    if not all(used):
        db.run(_DELETE, elements=as_json(sorted({*blocks} - {row[0] for row in kept})))
