"""The one parser of delimited text: splits it and numbers the distinct pieces, in one pass.

The libraries are much slower. `csv`, or `str.split`, and a dict take 7 to 20 times as long. Polars
takes over twice as long on two cores as this on one, and neither ragged rows nor `12" pizza`.
"""

from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Array, Flags, Ints, Ragged
from idpi_store.base.jit import lean
from idpi_store.readers.cells import Cells, Values
from idpi_store.readers.specification import NONE

_SPACE, _QUOTE = b' "'
STAND_IN = b"\xff"
"""No UTF-8 text holds this byte, so it can take the place of a longer separator."""
_SPELLED = 7
"""A token of up to this many bytes is its own key. A longer one has a negative hash."""
_NUMBER_BITS = 30
_MIX = 0x2545F4914F6CDD1D


class _Table(NamedTuple):
    """The distinct tokens so far."""

    slots: Ints
    """Each holds a key, and a place in `pool` above a token's number."""
    pool: Array
    """Each token, followed by a NUL."""
    counts: Ints
    """The number of tokens, and of their bytes."""

    @staticmethod
    def empty(n_slots: int, n_bytes: int) -> "_Table":
        return _Table(
            np.zeros((n_slots, 2), np.int64), np.empty(n_bytes, np.uint8), np.zeros(2, np.int64)
        )

    def text(self) -> bytes:
        return self.pool[: self.counts[1]].tobytes()


class Vocabulary:
    """Numbers texts by first appearance. A large dict takes four times as long."""

    def __init__(self) -> None:
        self._table = _Table.empty(0, 0)

    @np.errstate(over="ignore")
    def numbers(self, values: Values) -> tuple[Ints, Flags]:
        """Return each text's number, and whether it appears there for the first time."""
        data, (n_tokens, used) = values.data, self._table.counts.tolist()
        most = n_tokens + len(values) + 1
        if 2 * most > len(self._table.slots) or used + len(data) > len(self._table.pool):
            data = self._table.text() + data
            self._table = _Table.empty(1 << (2 * most).bit_length(), 2 * len(data))
        lists = Ragged(np.zeros(most, np.int64), np.empty(most, np.int32))
        count = _split(np.frombuffer(data, np.uint8), (STAND_IN[0], 0, -1), self._table, lists)
        numbers = lists.items[count - len(values) : count]
        return numbers, np.diff(np.maximum.accumulate(np.append(n_tokens - 1, numbers))) > 0


@np.errstate(over="ignore")  # Hashing wraps around, which NumPy reports when the JIT is off.
def tokens(
    data: bytes,
    separator: str,
    end: str = "\n",
    first_line: int = 1,
    *,
    quotes: bool = False,
    n_expected: int = 0,
) -> Cells:
    """Return the cells of rows that each close with `end`. A space stands for any white space.

    With `quotes`, a cell that starts with one takes in all up to its match. The quotes stay on.
    Expecting about the right number of distinct values saves false starts.
    """
    mark = STAND_IN if separator == NONE else separator.encode()
    data = data.replace(mark, STAND_IN) if len(mark) > 1 else data
    text, n_slots = np.frombuffer(data, np.uint8), 2 ** max(16, (3 * n_expected).bit_length())
    offsets = np.zeros(np.count_nonzero(text == ord(end)) + 1, np.int64)
    lists = Ragged(offsets, items := np.empty(len(data), np.int32))
    marks = (STAND_IN if len(mark) > 1 else mark)[0], ord(end), _QUOTE if quotes else -1
    while (n_rows := _split(text, marks, table := _Table.empty(n_slots, len(data)), lists)) < 0:
        n_slots *= 4
    items.resize(offsets[n_rows], refcheck=False)
    values = Values(table.text().replace(STAND_IN, mark)).stripped()
    lines = np.arange(first_line, first_line + n_rows)
    return Cells(values, Ragged(offsets[: n_rows + 1], items), lines)


@lean
def _split(text: Array, marks: tuple[int, int, int], table: _Table, lists: Ragged) -> int:
    """Fill `lists` and `table`, and count the rows. Return -1 once half of the slots are taken."""
    (separator, end, quote), (offsets, items), (slots, pool, counts) = marks, lists, table
    n_tokens, used, mask = counts[0], counts[1], len(slots) - 1
    position = n_items = n_lists = 0
    blank = _SPACE if separator == _SPACE else 0
    while position < len(text) and 2 * n_tokens < mask:
        start, key = position, np.int64(1)
        byte = text[np.uint64(position)]
        if byte <= quote:
            while byte == _SPACE:
                start = position = position + 1
                byte = text[position]
            inside = False
            while (inside or byte == quote) and position < len(text) - 1:
                inside ^= byte == quote
                key = (key << 8) | byte
                position += 1
                byte = text[position]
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
                    known, i = slots[slot, 1] >> _NUMBER_BITS, 0
                    while i < length and pool[np.uint64(known + i)] == text[np.uint64(start + i)]:
                        i += 1
                    if i == length and pool[known + i] == 0:
                        break
                slot = np.uint64((np.int64(slot) + 1) & mask)
            if slots[slot, 0] == 0:
                slots[slot, 0], slots[slot, 1] = key, used << _NUMBER_BITS | n_tokens
                for i in range(length):
                    pool[used + i] = text[start + i]
                pool[used + length] = 0
                used += length + 1
                n_tokens += 1
            items[np.uint64(n_items)] = slots[slot, 1] & (1 << _NUMBER_BITS) - 1
            n_items += 1
        if byte == end:
            n_lists += 1
            offsets[np.uint64(n_lists)] = n_items
        position += 1
    counts[0], counts[1] = n_tokens, used
    return n_lists if position == len(text) else -1
