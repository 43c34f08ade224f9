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
    """Pairs of a key (0 when free) and a token number. The length is a power of two."""
    starts: Ints
    """Where each token starts in `pool`."""
    pool: Array
    """The distinct tokens, each followed by a zero byte."""


class _Cursor(NamedTuple):
    position: int
    n_items: int
    n_lists: int
    n_tokens: int


class Tokens:
    """Numbers tokens in order of first appearance, over any number of blocks."""

    def __init__(self) -> None:
        slots = np.zeros((1024, 2), np.int64)
        self._table = _Table(slots, np.zeros(len(slots) // 2 + 1, np.int64), np.empty(0, np.uint8))
        self._count = 0

    @np.errstate(over="ignore")  # Hashing wraps around, which NumPy reports when the JIT is off.
    def split(self, data: bytes, separator: str, line_end: str) -> tuple[Ragged, list[str]]:
        """Return the token numbers of each line, and the tokens not met before.

        `data` ends in `line_end`. A space as the separator stands for any white space.
        Empty tokens are left out.
        """
        text = np.frombuffer(data, np.uint8)
        used = int(self._table.starts[self._count])
        if used + len(text) > len(self._table.pool):
            pool = np.empty(2 * used + len(text), np.uint8)
            pool[:used] = self._table.pool[:used]
            self._table = self._table._replace(pool=pool)
        n_lines = np.count_nonzero(text == ord(line_end))
        lists = Ragged(np.empty(n_lines + 1, np.int64), np.empty(len(text) // 2, np.int32))
        lists.offsets[0] = 0
        at = _Cursor(0, 0, 0, self._count)
        while True:
            at = _split(text, ord(separator), ord(line_end), self._table, lists, at)
            if at.position == len(text):
                break
            slots = np.zeros((2 * len(self._table.slots), 2), np.int64)
            _move(self._table.slots, slots)
            starts = np.resize(self._table.starts, len(slots) // 2 + 1)
            self._table = _Table(slots, starts, self._table.pool)
        self._count = at.n_tokens
        new = self._table.pool[used : self._table.starts[self._count]].tobytes().decode()
        # A view would keep the whole reservation alive.
        found = Ragged(lists.offsets, lists.items[: at.n_items].copy())
        return found, new.split("\0")[:-1]


@lean
def _home(key: int, mask: int) -> int:
    mixed = key * _MIX
    return (((mixed ^ (mixed >> 32)) * _MIX) >> 32) & mask


@lean
def _move(old: Ints, new: Ints) -> None:
    """Put every entry of `old` into the empty and larger `new`."""
    mask = len(new) - 1
    for entry in range(len(old)):
        if old[entry, 0] != 0:
            slot = _home(old[entry, 0], mask)
            while new[slot, 0] != 0:
                slot = (slot + 1) & mask
            new[slot, 0], new[slot, 1] = old[entry, 0], old[entry, 1]


@lean
def _split(
    text: Array, separator: int, line_end: int, table: _Table, lists: Ragged, at: _Cursor
) -> _Cursor:
    """Fill `lists` from `at` on, stopping at the end of `text` or when `table` is half full."""
    position, n_items, n_lists, n_tokens = at
    slots, starts, pool = table
    offsets, items = lists
    mask = len(slots) - 1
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
            slot = _home(key, mask)  # type: ignore[arg-type]
            while slots[slot, 0] != 0:
                if slots[slot, 0] == key:
                    if length <= _SPELLED:
                        break
                    known, i = starts[slots[slot, 1]], 0
                    while i < length and pool[np.uint64(known + i)] == text[np.uint64(start + i)]:
                        i += 1
                    if i == length and pool[known + i] == 0:
                        break
                slot = (slot + 1) & mask
            if slots[slot, 0] == 0:
                slots[slot, 0], slots[slot, 1] = key, n_tokens
                free = starts[n_tokens]
                for i in range(length):
                    pool[free + i] = text[start + i]
                pool[free + length] = 0
                n_tokens += 1
                starts[n_tokens] = free + length + 1
            items[np.uint64(n_items)] = slots[slot, 1]
            n_items += 1
        if byte == line_end:
            n_lists += 1
            offsets[n_lists] = n_items
        position += 1
    return _Cursor(position, n_items, n_lists, n_tokens)
