"""The entries of some rows, ordered by item and cut into pages, in a Rice code.

An entry's key is its item times the number of rows, plus its position. A page is 64-bit words: its
first key, its length with a number of low bits, those bits of each gap between keys, and the rest
of each gap in unary. Unlike a list for each item, this spends nothing on naming the rare ones.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from idpi_store.base.arrays import Flags, Ints, Ragged, Words, offsets_of
from idpi_store.base.bits import ONE, lowest_bit, wide
from idpi_store.base.jit import inlined, lean

PAGE = 1024
"""The entries of a page."""


def encode(postings: Ragged, n_rows: int) -> tuple[Ints, list[bytes]]:
    """Return the item with which each page starts, and the pages."""
    n_pages = -(-len(postings.items) // PAGE)
    words, starts = np.zeros(n_pages * (PAGE + 5), np.uint64), np.zeros(n_pages + 1, np.int64)
    _encode(postings, n_rows, np.empty(PAGE, np.int64), words, starts)
    pages = [words[start:stop].tobytes() for start, stop in pairwise(starts.tolist())]
    return words[starts[:-1]].astype(np.int64) // n_rows, pages


@lean
def _encode(postings: Ragged, n_rows: int, keys: Ints, words: Words, starts: Ints) -> None:
    item = 0
    for page in range(len(starts) - 1):
        first, count = page * len(keys), 0
        while count < len(keys) and first + count < len(postings.items):
            stop = min(postings.offsets[item + 1] - first, len(keys))
            for i in range(count, stop):
                keys[np.uint64(i)] = item * n_rows + postings.items[np.uint64(first + i)]
            item, count = item + (stop < len(keys)), stop
        starts[page + 1] = starts[page] + _write_page(keys[:count], words[starts[page] :])


@inlined
def _write_page(keys: Ints, words: Words) -> int:
    """Fill the zero `words`, and return how many that took."""
    n_low, previous = 0, keys[0] - 1
    while len(keys) << (n_low + 1) <= keys[len(keys) - 1] - previous - len(keys) // 2:
        n_low += 1
    words[0], words[1] = keys[0], len(keys) << 8 | n_low
    low_at, high_at = 128, 128 + (len(keys) * n_low + 63) // 64 * 64
    for key in keys:
        gap, previous = key - previous - 1, key
        low, shift = np.uint64(gap & ((1 << n_low) - 1)), np.uint64(low_at & 63)
        words[np.uint64(low_at >> 6)] |= low << shift
        words[np.uint64((low_at >> 6) + 1)] |= low >> ONE >> (np.uint64(63) - shift)
        high_at += gap >> n_low
        words[np.uint64(high_at >> 6)] |= ONE << np.uint64(high_at & 63)
        low_at, high_at = low_at + n_low, high_at + 1
    return (high_at + 63) >> 6


def decode(pages: Sequence[bytes], n_rows: int, wanted: Flags) -> tuple[Ints, Ragged]:
    """Return the `wanted` items that some rising `pages` have, and the positions of each."""
    words = np.frombuffer(b"".join(pages), np.uint64)
    starts = offsets_of(list(map(len, pages)))[:-1] // 8
    n_entries, n_items = int((words[starts + 1] >> 8).sum()), np.count_nonzero(wanted)
    items, offsets = np.empty(n_items, np.int32), np.zeros(n_items + 1, np.int64)
    postings = Ragged(offsets, np.empty(n_entries, np.int32))
    count = _decode(words, starts, n_rows, wanted, items, postings)
    return items[:count], Ragged(offsets[: count + 1], postings.items[: offsets[count]])


@lean
def _decode(
    words: Words, starts: Ints, n_rows: int, wanted: Flags, items: Ints, out: Ragged
) -> int:
    """Every position is written, but only one of a wanted item takes a `step` forward."""
    count = length = first = step = 0
    for start in starts:
        key, header = wide(words[start]) - 1, wide(words[start + 1])
        n_keys, n_low = header >> 8, header & 63
        place = start + 2 + (n_keys * n_low + 63) // 64
        word, low_at, high_at, stop = words[place], 64 * (start + 2), 64 * place, 0
        for _ in range(n_keys):
            while word == 0:
                place += 1
                word = words[np.uint64(place)]
            bit = 64 * place + lowest_bit(word)
            key += 1 + ((bit - high_at) << n_low | _bits_at(words, low_at, n_low))
            word, low_at, high_at = word & (word - ONE), low_at + n_low, bit + 1
            if key >= stop:
                item, out.offsets[count] = key // n_rows, length
                first, stop, step = item * n_rows, (item + 1) * n_rows, wide(wanted[item])
                if step and (count == 0 or items[count - 1] != item):
                    items[count], count = item, count + 1
            out.items[np.uint64(length)], length = key - first, length + step
    out.offsets[count] = length
    return count


@inlined
def _bits_at(words: Words, at: int, count: int) -> int:
    shift = np.uint64(at & 63)
    bits = words[np.uint64(at >> 6)] >> shift
    if (at & 63) + count > 64:
        bits |= words[np.uint64((at >> 6) + 1)] << (np.uint64(64) - shift)
    return wide(bits) & ((1 << count) - 1)
