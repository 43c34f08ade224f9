"""Splits ragged lines at a separator and numbers the distinct tokens, in one pass.

Data-frame libraries need a rectangle or a string per token, and take several times as long.
"""

import numpy as np

from idpi_store.base.arrays import Array, Ints, Ragged
from idpi_store.base.jit import lean

_SPACE = ord(" ")
_SPELLED = 7
"""A token of up to this many bytes is its own key. A longer one has a negative hash."""
_MIX = 0x2545F4914F6CDD1D
_FIRST_SLOTS = 2**16


@np.errstate(over="ignore")  # Hashing wraps around, which NumPy reports when the JIT is off.
def tokenised(data: bytes, separator: str, line_end: str) -> tuple[Ragged, list[str]]:
    """Return the token numbers of each line, and the tokens in order of first appearance.

    `data` ends in `line_end`. A space stands for any white space. Empty tokens are left out.
    """
    text, marks = np.frombuffer(data, np.uint8), (ord(separator), ord(line_end))
    n_lines, pool = np.count_nonzero(text == ord(line_end)), np.empty_like(text)
    lists = Ragged(np.zeros(n_lines + 1, np.int64), np.empty(len(text) // 2, np.int32))
    n_slots = _FIRST_SLOTS
    while (used := _split(text, marks, np.zeros((n_slots, 2), np.int64), pool, lists)) < 0:
        n_slots *= 8
    # A view would keep the whole reservation alive.
    items = lists.items[: lists.offsets[-1]].copy()
    return Ragged(lists.offsets, items), pool[:used].tobytes().decode().split("\0")[:-1]


@lean
def _split(text: Array, marks: tuple[int, int], slots: Ints, pool: Array, lists: Ragged) -> int:
    """Fill `lists`, and return how much of `pool` is used, or -1 once `slots` is half full.

    `pool` gets the distinct tokens, each followed by a zero byte. `slots` is an open-addressing
    hash table of a key (0 when free), and a place in `pool` above a token number of 32 bits.
    """
    (separator, line_end), (offsets, items), mask = marks, lists, len(slots) - 1
    position = n_items = n_lists = n_tokens = used = 0
    blank = _SPACE if separator == _SPACE else 0
    while position < len(text) and 2 * n_tokens < mask:
        start, key = position, np.int64(0)
        byte = text[np.uint64(position)]
        while byte > blank and byte != separator and byte != line_end:
            key = (key << 8) | byte
            position += 1
            byte = text[np.uint64(position)]
        length = position - start
        if length > _SPELLED:
            # The key holds the last eight bytes already.
            for i in range(start, max(position - 8, start + 1)):
                key = (key ^ (key >> 32)) * _MIX + text[np.uint64(i)]
            key |= np.int64(-1) << 63
        if length > 0:
            mixed = key * _MIX
            slot = (((mixed ^ (mixed >> 32)) * _MIX) >> 32) & mask
            while slots[slot, 0] != 0:
                if slots[slot, 0] == key:
                    if length <= _SPELLED:
                        break
                    known, i = slots[slot, 1] >> 32, 0
                    while i < length and pool[np.uint64(known + i)] == text[np.uint64(start + i)]:
                        i += 1
                    if i == length and pool[known + i] == 0:
                        break
                slot = (slot + 1) & mask
            if slots[slot, 0] == 0:
                slots[slot, 0], slots[slot, 1] = key, used << 32 | n_tokens
                for i in range(length):
                    pool[used + i] = text[start + i]
                pool[used + length] = 0
                used += length + 1
                n_tokens += 1
            items[np.uint64(n_items)] = slots[slot, 1] & 0xFFFFFFFF
            n_items += 1
        if byte == line_end:
            n_lists += 1
            offsets[n_lists] = n_items
        position += 1
    return used if position == len(text) else -1
