"""Splits text at a separator and numbers the distinct pieces, in one pass. Quotes stay on.

The libraries are much slower. On lines of baskets `str.split` and a dict take 10 to 20 times as
long. Polars takes over twice as long on two cores as this on one, after 0.2 s for its import.
"""

import numpy as np

from idpi_store.base.arrays import Array, Ints, Ragged
from idpi_store.base.jit import lean
from idpi_store.readers.cells import Cells
from idpi_store.readers.specification import NONE

_SPACE, _QUOTE = b' "'
STAND_IN = b"\xff"
"""No UTF-8 text holds this byte, so it can take the place of a longer separator."""
_SPELLED = 7
"""A token of up to this many bytes is its own key. A longer one has a negative hash."""
_MIX = 0x2545F4914F6CDD1D


@np.errstate(over="ignore")  # Hashing wraps around, which NumPy reports when the JIT is off.
def tokens(
    data: bytes, separator: str, end: str = "\n", first_line: int = 1, *, quotes: bool = False
) -> Cells:
    """Return the cells of rows that each close with `end`. A space stands for any white space.

    With `quotes`, a cell that is wholly between two of them, on one row, may hold the separator.
    """
    mark = STAND_IN if separator == NONE else separator.encode()
    if len(mark) > 1:
        data, mark = data.replace(mark, STAND_IN), STAND_IN
    text, pool = np.frombuffer(data, np.uint8), np.empty(len(data), np.uint8)
    n_rows, n_slots = np.count_nonzero(text == ord(end)), 2**16
    offsets, items = lists = Ragged(np.zeros(n_rows + 1, np.int64), np.empty(len(data), np.int32))
    marks = mark[0], ord(end), _QUOTE if quotes else -1
    while (used := _split(text, marks, np.zeros((n_slots, 2), np.int64), pool, lists)) < 0:
        n_slots *= 8
    items.resize(offsets[-1], refcheck=False)
    values = list(map(str.strip, pool[:used].tobytes().decode().split(end)[:-1]))
    return Cells(values, lists, np.arange(first_line, first_line + n_rows))


@lean
def _split(
    text: Array, marks: tuple[int, int, int], slots: Ints, pool: Array, lists: Ragged
) -> int:
    """Fill `lists`, and `pool` with each distinct token and an `end`. Return the bytes in that.

    A slot of the hash table holds a key, and a place in `pool` above a token's number of 32 bits.
    Return -1 once half of the slots are taken.
    """
    (separator, end, quote), (offsets, items), mask = marks, lists, len(slots) - 1
    position = n_items = n_lists = n_tokens = used = 0
    blank = _SPACE if separator == _SPACE else 0
    while position < len(text) and 2 * n_tokens < mask:
        start, key = position, np.int64(1)
        byte = text[np.uint64(position)]
        if byte == quote:
            closing = start + 1
            while text[closing] != quote and text[closing] != end:
                closing += 1
            if text[closing] == quote and (
                text[closing + 1] == separator or text[closing + 1] == end
            ):
                for i in range(max(start, closing - 8), closing):
                    key = (key << 8) | text[i]
                position = closing
        while byte > blank and byte != separator and byte != end:
            key = (key << 8) | byte
            position += 1
            byte = text[np.uint64(position)]
        length = position - start
        if length > _SPELLED:
            # The key holds the last eight bytes already.
            for i in range(start, max(position - 8, start + 1)):
                key = (key ^ (key >> 32)) * _MIX + text[np.uint64(i)]
            key |= np.int64(-1) << 63
        if length > 0 or not blank:
            mixed = key * _MIX
            slot = np.uint64((((mixed ^ (mixed >> 32)) * _MIX) >> 32) & mask)
            while slots[slot, 0] != 0:
                if slots[slot, 0] == key:
                    if length <= _SPELLED:
                        break
                    known, i = slots[slot, 1] >> 32, 0
                    while i < length and pool[np.uint64(known + i)] == text[np.uint64(start + i)]:
                        i += 1
                    if i == length and pool[known + i] == end:
                        break
                slot = np.uint64((np.int64(slot) + 1) & mask)
            if slots[slot, 0] == 0:
                slots[slot, 0], slots[slot, 1] = key, used << 32 | n_tokens
                for i in range(length):
                    pool[used + i] = text[start + i]
                pool[used + length] = end
                used += length + 1
                n_tokens += 1
            items[np.uint64(n_items)] = slots[slot, 1] & 0xFFFFFFFF
            n_items += 1
        if byte == end:
            n_lists += 1
            offsets[np.uint64(n_lists)] = n_items
        position += 1
    return used if position == len(text) else -1
