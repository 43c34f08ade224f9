"""A checksum of 16 bits for each transaction, over all its fields. Zero marks a row that is gone.

They are packed in blocks of consecutive row ids, since one more column to bind would slow loading.
"""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import LargeBinary, cast, delete, insert, select

from idpi_store.base.arrays import Array, Ints, Ragged
from idpi_store.base.jit import inlined, lean
from idpi_store.base.ragged import list_at
from idpi_store.storage import faults
from idpi_store.storage.database import Database
from idpi_store.storage.json_sql import as_json, is_listed
from idpi_store.storage.schema import transaction_checksums

_BITS = 10
_WIDTH = 1 << _BITS
_ODD = np.uint64(0x9E3779B97F4A7C15)

_block = transaction_checksums.c.block
_SOME = select(_block, cast(transaction_checksums.c.checksums, LargeBinary)).where(
    is_listed(_block)
)
_REPLACE = insert(transaction_checksums).prefix_with("OR REPLACE")
_DELETE = delete(transaction_checksums).where(is_listed(_block))


def of_rows(
    rows: Ints, batches: Ints, lists: Ragged, dates: Ints, texts: Sequence[str | None]
) -> Array:
    """Return each transaction's checksum. `texts` may be empty if none has an id or attribute."""
    text = "\0".join([each or "" for each in texts]).encode() if any(texts) else b""
    sums = np.empty(len(rows), np.uint16)
    _sum_rows(rows, batches, lists, dates, np.frombuffer(text, np.uint8), sums)
    return sums


@inlined
def _mixed(total: np.uint64, value: int) -> np.uint64:
    product = (total ^ np.uint64(value)) * _ODD
    return product ^ (product >> np.uint64(32))


@lean
def _sum_rows(
    rows: Ints, batches: Ints, lists: Ragged, dates: Ints, texts: Array, sums: Array
) -> None:
    """`texts` holds their bytes, with a zero between each and the next."""
    at = 0
    for i in range(len(rows)):
        total = _mixed(_mixed(_mixed(_ODD, rows[i]), batches[i]), dates[i])
        for item in list_at(lists, i):
            total = (total ^ np.uint64(item)) * _ODD
        while at < len(texts) and texts[at]:
            total, at = (total ^ np.uint64(texts[at])) * _ODD, at + 1
        sums[i], at = max(np.uint64(1), _mixed(_mixed(total, 0), 0) >> np.uint64(48)), at + 1


def _load(db: Database, rows: Ints) -> tuple[Ints, Array, Ints]:
    """Return the blocks that `rows` lie in, their checksums, and where each row's is in those."""
    block = rows >> _BITS
    blocks = np.unique(block[np.diff(block, prepend=block[0] - 1) != 0])
    stored = dict(db.rows(_SOME, elements=as_json(blocks.tolist())))
    packed = [(stored.get(each) or b"")[: 2 * _WIDTH] for each in blocks.tolist()]
    sums = np.frombuffer(bytearray().join(each.ljust(2 * _WIDTH, b"\0") for each in packed), "<u2")
    return blocks, sums, np.searchsorted(blocks, block) << _BITS | rows & (_WIDTH - 1)


def check(db: Database, rows: Ints, sums: Array) -> None:
    if len(rows):
        _, stored, at = _load(db, rows)
        if len(wrong := rows[stored[at] != sums]):
            raise faults.damaged(db.name, f"the transaction in row {wrong[0]} fails its checksum")


def save(db: Database, rows: Ints, sums: Array | int) -> None:
    if len(rows) == 0:
        return
    blocks, stored, at = _load(db, rows)
    stored[at] = sums
    by_block = stored.reshape(-1, _WIDTH)
    used = by_block.any(axis=1)
    packed = [each.tobytes() for each in by_block[used]]
    db.bulk(_REPLACE, {"block": blocks[used].tolist(), "checksums": packed})
    if not used.all():
        db.run(_DELETE, elements=as_json(blocks[~used].tolist()))
