"""Turns rows of item ids into the JSON arrays that are stored, and back."""

import numpy as np

from idpi_store.base.arrays import Array, Ints, Ragged
from idpi_store.base.bits import wide
from idpi_store.base.jit import lean
from idpi_store.base.ragged import list_at

_OPEN, _CLOSE, _COMMA, _NEWLINE, _ZERO = b"[],\n0"


def encode(rows: Ragged) -> list[str]:
    """Return each row as a JSON array without spaces."""
    text = np.empty(11 * len(rows.items) + 3 * rows.n_lists, np.uint8)
    return text[: _write(rows, text)].tobytes().decode().split()


@lean
def _write(rows: Ragged, text: Array) -> int:
    at = 0
    for position in range(len(rows.offsets) - 1):
        row = list_at(rows, position)
        text[at] = _OPEN
        at += 1
        for item in row:
            rest, power = np.uint32(item), 10
            stop = at + 1
            while rest >= power:
                stop, power = stop + 1, 10 * power
            for place in range(stop - 1, at - 1, -1):
                text[np.uint64(place)] = _ZERO + rest % np.uint32(10)
                rest = np.uint32(rest // np.uint32(10))
            text[np.uint64(stop)] = _COMMA
            at = stop + 1
        at -= len(row) > 0
        text[at], text[at + 1] = _CLOSE, _NEWLINE
        at += 2
    return at


def decode(text: bytes, n_items: int) -> Ragged:
    """Return the rows of JSON arrays laid end to end. Raise ValueError for an id past `n_items`."""
    offsets, items = np.empty(len(text) + 1, np.int64), np.empty(len(text) + 1, np.int32)
    offsets[0] = 0
    n_rows, highest = _read(np.frombuffer(text, np.uint8), offsets, items)
    if not 0 <= highest < max(n_items, 1):
        raise ValueError(f"item id {highest} is not in the store")
    return Ragged(offsets[: n_rows + 1], items[: offsets[n_rows]])


@lean
def _read(text: Array, offsets: Ints, items: Ints) -> tuple[int, int]:
    """Parse without a branch on the digits, whose lengths the processor cannot predict."""
    n_rows = length = value = was_digit = 0
    for i in range(len(text)):
        digit = wide(text[i]) - _ZERO
        is_digit = wide(np.uint64(digit) < np.uint64(10))
        items[np.uint64(length)] = value
        length += was_digit & (is_digit ^ 1)
        value = (10 * value + digit) & -is_digit
        was_digit = is_digit
        if text[i] == _CLOSE:
            n_rows += 1
            offsets[np.uint64(n_rows)] = length
    highest = np.uint32(0)
    for i in range(length):
        highest = max(highest, np.uint32(items[i]))
    return n_rows, wide(highest)
