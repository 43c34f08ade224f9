"""Integers as JSON text, for kernels, and the arrays of item ids that transactions are stored as.

Python's `json` takes thirty times as long, and SQLite's `json_each` ten times.
"""

import numpy as np

from idpi_store.base.arrays import Array, Ints, Ragged
from idpi_store.base.bits import wide
from idpi_store.base.jit import inlined, lean
from idpi_store.base.ragged import list_at

OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT, COMMA, QUOTE, COLON = b'[]{},":'
_NEWLINE, _ZERO = b"\n0"
LONGEST_NUMBER = 11
"""The bytes of a 32-bit number and the mark after it."""


@inlined
def write_number(text: Array, at: int, number: int, mark: int) -> int:
    """Write a non-negative number and the character `mark`. Return where they end."""
    rest = np.uint32(number)
    stop = at + 1 + (rest >= 10) + (rest >= 100) + (rest >= 1000) + (rest >= 10_000)
    power = 100_000
    while rest >= power:
        stop, power = stop + 1, 10 * power
    for place in range(stop - 1, at - 1, -1):
        tenth = np.uint32(rest // np.uint32(10))
        text[np.uint64(place)], rest = _ZERO + rest - 10 * tenth, tenth
    text[np.uint64(stop)] = mark
    return wide(stop + 1)


@inlined
def write_key(text: Array, at: int, number: int) -> int:
    """Write a number as the key of an object, and return where its value goes."""
    text[np.uint64(at)] = QUOTE
    at = write_number(text, at + 1, number, QUOTE)
    text[np.uint64(at)] = COLON
    return at + 1


@inlined
def read_number(text: Array, at: int) -> tuple[int, int]:
    """Return the number that starts at `at`, or 0, and where it ends. No text ends in a digit."""
    number = 0
    while _ZERO <= text[np.uint64(at)] <= _ZERO + 9:
        number, at = 10 * number + wide(text[np.uint64(at)]) - _ZERO, at + 1
    return number, at


def encode_lists(lists: Ragged) -> list[str]:
    """Return each list as a JSON array without spaces."""
    text = np.empty(LONGEST_NUMBER * len(lists.items) + 3 * lists.n_lists, np.uint8)
    return str(text[: _write_lists(lists, text)], "ascii").split()  # type: ignore[call-overload,no-any-return]


@lean
def _write_lists(lists: Ragged, text: Array) -> int:
    at = 0
    for position in range(len(lists.offsets) - 1):
        items = list_at(lists, position)
        text[at] = OPEN_ARRAY
        at += 1
        for item in items:
            at = write_number(text, at, item, COMMA)
        at -= len(items) > 0
        text[at], text[at + 1] = CLOSE_ARRAY, _NEWLINE
        at += 2
    return at


def decode_lists(text: bytes, n_items: int) -> tuple[Ragged, int]:
    """Return the lists of JSON arrays laid end to end, and their `checksums.of_supports`.

    Raise ValueError for an id past `n_items`.
    """
    offsets, items = np.empty(len(text) + 1, np.int64), np.empty(len(text) + 1, np.int32)
    offsets[0] = 0
    n_lists, highest, checksum = _read_lists(np.frombuffer(text, np.uint8), offsets, items)
    if offsets[n_lists] and highest >= n_items:
        raise ValueError(f"item id {highest} is not in the store")
    return Ragged(offsets[: n_lists + 1], items[: offsets[n_lists]]), int(checksum)


@lean
def _read_lists(text: Array, offsets: Ints, items: Ints) -> tuple[int, int, int]:
    """Parse without a branch on the digits, whose lengths the processor cannot predict."""
    n_lists = length = value = was_digit = 0
    for i in range(len(text)):
        digit = wide(text[i]) - _ZERO
        is_digit = wide(np.uint64(digit) < np.uint64(10))
        items[np.uint64(length)] = value
        length += was_digit & (is_digit ^ 1)
        value = (10 * value + digit) & -is_digit
        was_digit = is_digit
        if text[i] == CLOSE_ARRAY:
            n_lists += 1
            offsets[np.uint64(n_lists)] = length
    highest, checksum = np.uint32(0), 0
    for i in range(length):
        highest = max(highest, np.uint32(items[i]))
        checksum += (wide(items[i]) + 1) * (wide(items[i]) + 1) & 0xFFFFFFFF
    return n_lists, wide(highest), checksum
