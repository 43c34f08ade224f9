"""A checksum of 16 bits for each transaction, over all its fields. It is never zero."""

from collections.abc import Sequence

import numpy as np

from idpi_store.base.arrays import Array, Ints, Ragged
from idpi_store.base.jit import inlined, lean
from idpi_store.base.ragged import list_at

_ODD = np.uint64(0x9E3779B97F4A7C15)

END_OF_TEXT = 0xFF
"""Stands between the texts of two transactions. UTF-8 has no such byte."""


def joined_texts(texts: Sequence[str | None]) -> bytes:
    """Return the bytes of each transaction's id and attributes, as `of_rows` takes them."""
    text = "\0".join([each or "" for each in texts]).encode() if any(texts) else b""
    return text.replace(b"\0", bytes([END_OF_TEXT]))


def of_rows(rows: Ints, batches: Ints, lists: Ragged, dates: Ints, texts: bytes) -> Array:
    """Return each transaction's checksum. `texts` may be empty if none has an id or attribute."""
    sums = np.empty(len(rows), np.uint16)
    _sum_rows(rows, batches, lists, dates, np.frombuffer(texts, np.uint8), sums)
    return sums


@inlined
def _mixed(total: np.uint64, value: int) -> np.uint64:
    product = (total ^ np.uint64(value)) * _ODD
    return product ^ (product >> np.uint64(32))


@lean
def _sum_rows(
    rows: Ints, batches: Ints, lists: Ragged, dates: Ints, texts: Array, sums: Array
) -> None:
    at = 0
    for i in range(len(rows)):
        total = _mixed(_mixed(_mixed(_ODD, rows[i]), batches[i]), dates[i])
        for item in list_at(lists, i):
            total = (total ^ np.uint64(item)) * _ODD
        while at < len(texts) and texts[at] != END_OF_TEXT:
            total, at = (total ^ np.uint64(texts[at])) * _ODD, at + 1
        sums[i], at = max(np.uint64(1), _mixed(_mixed(total, 0), 0) >> np.uint64(48)), at + 1
