"""Each item's transactions as bytes: its id, their number, and the gaps between their positions.

A number takes seven bits to a byte, lowest first, and a high bit says that more follow.
"""

import numpy as np

from idpi_store.base.arrays import Array, Flags, Ints, Ragged
from idpi_store.base.bits import wide
from idpi_store.base.jit import inlined, lean
from idpi_store.base.ragged import list_at

_LONGEST = 5


def encode(postings: Ragged) -> tuple[Array, Ints]:
    """Return the bytes of the lists that are not empty, and where each item's list starts."""
    n_numbers = len(postings.items) + 2 * np.count_nonzero(postings.sizes)
    text, starts = np.empty(_LONGEST * n_numbers, np.uint8), np.empty_like(postings.offsets)
    _encode(postings, text, starts)
    return text[: starts[-1]], starts


@inlined
def _write(text: Array, at: int, number: int) -> int:
    while number >= 128:
        text[np.uint64(at)] = number & 127 | 128
        at, number = at + 1, number >> 7
    text[np.uint64(at)] = number
    return at + 1


@lean
def _encode(postings: Ragged, text: Array, starts: Ints) -> None:
    at = 0
    for item in range(len(starts) - 1):
        starts[item], positions, previous = at, list_at(postings, item), 0
        if len(positions):
            at = _write(text, _write(text, at, item), len(positions))
        for position in positions:
            at, previous = _write(text, at, wide(position) - previous), wide(position)
    starts[len(starts) - 1] = at


def decode(text: bytes, wanted: Flags) -> tuple[Ints, Ragged]:
    """Return the `wanted` items that `text` has, and the positions of each."""
    items, offsets = np.empty(len(text) // 3 + 1, np.int32), np.zeros(len(text) // 3 + 1, np.int64)
    postings = Ragged(offsets, np.empty(len(text), np.int32))
    count = _decode(np.frombuffer(text, np.uint8), wanted, items, postings)
    return items[:count], Ragged(offsets[: count + 1], postings.items[: offsets[count]])


@inlined
def _read(text: Array, at: int) -> tuple[int, int]:
    number = shift = 0
    while text[np.uint64(at)] >= 128:
        number, shift, at = number | (wide(text[np.uint64(at)]) - 128) << shift, shift + 7, at + 1
    return number | wide(text[np.uint64(at)]) << shift, at + 1


@lean
def _decode(text: Array, wanted: Flags, items: Ints, postings: Ragged) -> int:
    at = count = 0
    while at < len(text):
        item, at = _read(text, at)
        length, at = _read(text, at)
        positions, position = postings.items[postings.offsets[count] :], 0
        for i in range(length):
            gap, at = _read(text, at)
            positions[i] = position = position + gap
        if wanted[item]:
            items[count], postings.offsets[count + 1] = item, postings.offsets[count] + length
            count += 1
    return count
