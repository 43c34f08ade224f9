"""Operations on 64-bit words, for kernels."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from idpi_store.base.arrays import Words
from idpi_store.base.jit import inlined, interpreted_as, lean

ONE = np.uint64(1)
FULL = np.uint64(2**64 - 1)

wide = cast(Callable[[Any], int], np.int64)
"""Makes a 64-bit integer in a kernel, where `int` would keep a narrower or unsigned type."""


@interpreted_as(np.uint64.bit_count)
@lean
def popcount(word: np.uint64) -> int:
    """Count the set bits. LLVM recognises this form and emits the (vector) instruction."""
    word = word - ((word >> ONE) & np.uint64(0x5555555555555555))
    fours = np.uint64(0x3333333333333333)
    word = (word & fours) + ((word >> np.uint64(2)) & fours)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return wide((word * np.uint64(0x0101010101010101)) >> np.uint64(56))


@lean
def lowest_bit(word: np.uint64) -> int:
    """Return the position of the lowest set bit of a non-zero word."""
    return popcount(~word & (word - ONE))


@lean
def span_bits(place: int, start: int, stop: int) -> np.uint64:
    """Return word number `place` of a bitmap in which bits `start` to `stop` are set."""
    low, high = max(start - 64 * place, 0), min(stop - 64 * place, 64)
    return (FULL >> np.uint64(64 - high + low)) << np.uint64(low)


@lean
def set_span(words: Words, start: int, stop: int) -> None:
    """Set bits `start` to `stop`, of which there is at least one."""
    if start + 1 == stop:
        words[start >> 6] |= ONE << np.uint64(start & 63)
        return
    for place in range(start >> 6, (stop + 63) >> 6):
        words[place] |= span_bits(place, start, stop)


@interpreted_as(lambda left, right: int(np.bitwise_count(left & right[: len(left)]).sum()))
@inlined
def count_common(left: Words, right: Words) -> int:
    """Count the bits that are set in both of two bitmaps of one length."""
    total = 0
    for place in range(len(left)):
        total += popcount(left[place] & right[place])
    return total


def _write_common(left: Words, right: Words, common: Words) -> tuple[int, int]:
    counts = np.bitwise_count(np.bitwise_and(left, right, common))
    return int(np.count_nonzero(counts)), int(counts.sum())


@interpreted_as(_write_common)
@inlined
def write_common(left: Words, right: Words, common: Words) -> tuple[int, int]:
    """Write what two bitmaps have in `common`. Return its number of non-zero words, and of bits."""
    n_words = n_bits = 0
    for place in range(len(common)):
        common[place] = left[place] & right[place]
        n_bits += popcount(common[place])
        n_words += common[place] != 0
    return n_words, n_bits
