"""Splits ragged lines at a separator and numbers the distinct tokens, in one pass.

Data-frame libraries need a rectangle or a string per token, and take several times as long.
"""

from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Array, Ints, Ragged
from idpi_store.base.jit import lean

_SPACE = ord(" ")
_SPELLED = 7
"""A token of up to this many bytes is its own key. A longer one has a negative hash."""
_MIX = 0x2545F4914F6CDD1D


class _Table(NamedTuple):
    """An open-addressing hash table that is at most half full."""

    slots: Ints
    """A key (0 when free), and a place in `pool` above a token number of 32 bits."""
    pool: Array
    """The distinct tokens, each followed by a zero byte."""
    counts: Ints
    """The number of tokens, and of their bytes in `pool`."""


class Tokens:
    """Numbers tokens in order of first appearance, over any number of blocks."""

    def __init__(self) -> None:
        slots = np.zeros((2**16, 2), np.int64)
        self._table = _Table(slots, np.empty(0, np.uint8), np.zeros(2, np.int64))

    @np.errstate(over="ignore")  # Hashing wraps around, which NumPy reports when the JIT is off.
    def split(self, data: bytes, separator: str, line_end: str) -> tuple[Ragged, list[str]]:
        """Return the token numbers of each line, and the tokens not met before.

        `data` ends in `line_end`. A space stands for any white space. Empty tokens are left out.
        """
        text, (slots, pool, counts) = np.frombuffer(data, np.uint8), self._table
        used, n_lines = counts[1], np.count_nonzero(text == ord(line_end))
        self._table = _Table(slots, np.empty(used + len(text), np.uint8), counts)
        self._table.pool[:used] = pool[:used]
        lists = Ragged(np.zeros(n_lines + 1, np.int64), np.empty(len(text) // 2, np.int32))
        while not _split(text, ord(separator), ord(line_end), self._table, lists):
            self._grow()
        new = self._table.pool[used : self._table.counts[1]].tobytes().decode().split("\0")[:-1]
        # A view would keep the whole reservation alive.
        return Ragged(lists.offsets, lists.items[: lists.offsets[-1]].copy()), new

    def _grow(self) -> None:
        """Splitting the pool itself gives each token its old number in a larger table."""
        slots, pool, (n_tokens, used) = self._table
        self._table = _Table(np.zeros((4 * len(slots), 2), np.int64), pool, np.zeros(2, np.int64))
        unwanted = Ragged(np.empty(1, np.int64), np.empty(n_tokens, np.int32))
        _split(np.frombuffer(pool[:used].tobytes(), np.uint8), 0, -1, self._table, unwanted)


@lean
def _split(text: Array, separator: int, line_end: int, table: _Table, lists: Ragged) -> bool:
    """Fill `lists`, and tell whether the end of `text` came before `table` was half full."""
    (slots, pool, counts), (offsets, items) = table, lists
    n_tokens, used, mask = counts[0], counts[1], len(slots) - 1
    position = n_items = n_lists = 0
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
    counts[0], counts[1] = n_tokens, used
    return position == len(text)
