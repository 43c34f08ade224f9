"""Picks the highest of many scores inside a kernel, with few branches that depend on them."""

import numpy as np

from idpi_store.base.arrays import Ints
from idpi_store.base.bits import wide
from idpi_store.base.jit import lean, view

_BLOCK = 128
"""LLVM gives a loop of this length vector instructions, and merely unrolls one of 32."""
_LAST = 2**31 - 1


def key_room(length: int) -> Ints:
    """Return working memory in which `pick_largest` can take up to `length` keys."""
    return np.empty(length + _BLOCK + length // _BLOCK + 1, np.int64)


@view
def key_of(score: float, number: int) -> int:
    """Return an integer that is higher for a higher positive score, and then a lower `number`."""
    return wide(np.float32(score).view(np.int32)) << 32 | _LAST - wide(number)


@view
def score_of(key: int) -> np.float32:
    return np.int32(key >> 32).view(np.float32)


@view
def number_of(key: int) -> int:
    return _LAST - (key & _LAST)


@lean
def pick_largest(keys: Ints, length: int, numbers: Ints) -> int:
    """Fill `numbers` from the highest of the first `length` keys, while scores are positive.

    Return how many there were. Each block's highest key is kept, so a pick reads one block.
    """
    n_blocks = (length + _BLOCK - 1) // _BLOCK
    peaks = keys[n_blocks * _BLOCK :]
    for at in range(length, n_blocks * _BLOCK):
        keys[at] = 0
    for block in range(n_blocks):
        peak = 0
        for at in range(_BLOCK):
            peak = max(peak, keys[np.uint64(block * _BLOCK + at)])
        peaks[block] = peak
    for picked in range(len(numbers)):
        top = home = peak = 0
        for block in range(n_blocks):
            home, top = block if peaks[block] > top else home, max(top, peaks[block])
        if top <= _LAST:
            return picked
        numbers[picked] = number_of(top)
        for at in range(_BLOCK):
            key = keys[np.uint64(home * _BLOCK + at)]
            peak = max(peak, key if key < top else 0)
        peaks[home] = peak
    return len(numbers)
