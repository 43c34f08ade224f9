"""Checksums of stored values. Nothing that was saved is used again until it matches its own."""

import json
import zlib
from collections.abc import Sequence

import numpy as np

from idpi_store.base.arrays import Array, Floats, Ints, Words

_ODD = np.uint64(0x9E3779B97F4A7C15)
_MASK = 2**32 - 1
_encode = json.JSONEncoder(default=zlib.crc32).encode


def of_values(*values: object) -> int:
    """Return the checksum of numbers, text, bytes and lists of them."""
    return zlib.crc32(_encode(values).encode())


def sealed(*values: object) -> tuple[object, ...]:
    """Return a row's values, and after them their checksum."""
    return (*values, of_values(*values))


def is_sealed(row: Sequence[object]) -> bool:
    return row[-1] == of_values(*row[:-1])


def of_texts(*columns: Sequence[object]) -> int:
    """Return a sum over rows of text, which a row that is added only adds to."""
    rows = map("\0".join, zip(*(map(str, column) for column in columns), strict=True))
    return sum(map(zlib.crc32, map(str.encode, rows))) & _MASK


def of_block(number: int, columns: Sequence[bytes]) -> int:
    return zlib.crc32(b"".join(columns), number & _MASK)


def of_supports(ids: Ints, supports: Ints) -> int:
    """Return a sum over entries, which can be had from the supports or from the transactions."""
    return int(((ids + np.int64(1)) ** 2 * supports).sum()) & _MASK


def added(one: int, other: int) -> int:
    return (one + other) & _MASK


def of_rows(columns: Sequence[Array | Sequence[str]]) -> Words:
    """Return a checksum for each row. They add up to that of a set of rows."""
    sums = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        if not isinstance(column, np.ndarray):
            column = np.fromiter(map(zlib.crc32, map(str.encode, column)), np.int64, len(column))
        # SQLite has one zero and no NaN.
        sums ^= np.where(np.isnan(column), -np.inf, column + 0.0).view(np.uint64)
        sums *= _ODD
        sums ^= sums >> np.uint64(32)
    return sums * _ODD >> np.uint64(32)


def of_answers(sums: Words, score: Floats, above: Floats, earlier: int = 0) -> tuple[Ints, int]:
    """Vouch for the range queries on rows that answer each threshold in (`above`, `score`].

    Scores fall, and `above` is NaN or another row's score. Each row gets the checksum of the
    answer just above its own score. Also return that of the answer below them all.
    """
    changes, ending = np.zeros(len(sums) + 1, np.uint64), ~np.isnan(above)
    np.add.at(changes, np.searchsorted(-score, -score, "right"), sums)
    np.subtract.at(changes, np.searchsorted(-score, -above[ending], "right"), sums[ending])
    totals = np.cumsum(changes) + np.uint64(earlier)
    return ((totals[:-1] + of_rows([score])) & _MASK).astype(np.int64), int(totals[-1]) & _MASK


def answer_matches(sums: Words, next_row: Sequence[Sequence[float]], last: int | None) -> bool:
    """Test an answer against the score and checksum of the row below it, if there is one."""
    if not next_row:
        return added(int(sums.sum()), 0) == last
    score, checksum = next_row[0]
    return added(int(sums.sum()), int(of_rows([np.array([score], float)])[0])) == checksum
