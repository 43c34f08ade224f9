"""Each item's transactions as a bitmap made from its MEIT nodes, and their intersections."""

from typing import NamedTuple, TypeAlias

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Ints, Ragged, Words, offsets_of
from idpi_store.base.bits import count_common, popcount, set_span, span_bits, wide, write_common
from idpi_store.base.jit import inlined, lean
from idpi_store.base.lookup import seek
from idpi_store.base.prefetch import prefetch
from idpi_store.base.ragged import list_at
from idpi_store.index.meit import Meit

Cover: TypeAlias = tuple[Ints, Words]
"""Places and words. With all of a bitmap's words it is dense, and the places are unused.
Otherwise it is sparse: the words are the non-zero ones and the places say where they belong."""

UNBUILT = -1


class Covers(NamedTuple):
    """The covers of one MEIT's items, by item id. Each is built when it is first needed."""

    everything: Words
    """The dense cover of the empty itemset."""
    offsets: Ints
    lengths: Ints
    supports: Ints
    places: Ints
    words: Words


class Stack(NamedTuple):
    """Room for one cover at each depth of a search."""

    places: Ints
    words: Words


def reserve_covers(meit: Meit, n_items: int) -> Covers:
    """Reserve room for every cover. Memory is spent only on those that get built."""
    n_words = (meit.n_transactions + 63) // 64
    everything = np.full(n_words, 2**64 - 1, np.uint64)
    everything[-1:] >>= np.uint64(-meit.n_transactions % 64)
    starts = offsets_of(np.where(4 * meit.supports >= n_words, n_words, meit.supports))
    offsets, lengths, supports = (np.zeros(n_items, np.int64) for _ in range(3))
    supports[meit.order] = meit.supports
    offsets[meit.order], lengths[meit.order] = starts[:-1], UNBUILT
    places, words = np.empty(starts[-1], np.int32), np.zeros(starts[-1], np.uint64)
    return Covers(everything, offsets, lengths, supports, places, words)


def build_covers(meit: Meit, covers: Covers, ranks: Ints) -> None:
    """Build the covers of the distinct `ranks`."""
    threads.run(
        lambda start, stop: _build_covers(meit, covers, ranks[start:stop]),
        threads.spans(8 * meit.supports[ranks]),
    )


@lean
def _build_covers(meit: Meit, covers: Covers, ranks: Ints) -> None:
    n_words = len(covers.everything)
    for rank in ranks:
        item = meit.order[rank]
        places, words = covers.places[covers.offsets[item] :], covers.words[covers.offsets[item] :]
        dense = 4 * meit.supports[rank] >= n_words
        length = n_words if dense else 0
        for node in list_at(meit.node_lists, rank):
            start, stop = meit.nodes.start[node], meit.nodes.stop[node]
            if dense:
                set_span(words, start, stop)
                continue
            for place in range(start >> 6, (stop + 63) >> 6):
                if length == 0 or places[length - 1] != place:
                    places[length] = place
                    length += 1
                words[length - 1] |= span_bits(place, start, stop)
        covers.lengths[item] = length


def new_stack(covers: Covers, depth: int) -> Stack:
    shape = (depth, len(covers.everything))
    return Stack(np.empty(shape, np.int32), np.empty(shape, np.uint64))


@inlined
def cover_of(covers: Covers, item: int) -> Cover:
    """Return the built cover of `item`. One that is newer than the tree has an empty cover."""
    if item >= len(covers.lengths):
        return covers.places[:0], covers.words[:0]
    start = covers.offsets[item]
    stop = start + covers.lengths[item]
    return covers.places[start:stop], covers.words[start:stop]


@inlined
def support_of(covers: Covers, item: int) -> int:
    return wide(covers.supports[item]) if item < len(covers.supports) else 0


@inlined
def prefetch_covers(covers: Covers, next_item: int, later_item: int) -> None:
    """Finding a cover and reading it are two waits for memory, so each is begun ahead."""
    for extents in (covers.offsets, covers.lengths, covers.supports):
        prefetch(extents, later_item)
    places, words = cover_of(covers, next_item)
    # The processor reads ahead by itself in a dense cover, of which only some words may be used.
    for at in range(0, min(len(words) + 7, 128 if len(words) < len(covers.everything) else 16), 8):
        prefetch(places, at)
        prefetch(words, at)


@inlined
def stacked(stack: Stack, depth: int, length: int) -> Cover:
    return stack.places[depth][:length], stack.words[depth][:length]


@inlined
def intersect(left: Cover, right: Cover, stack: Stack, depth: int) -> tuple[int, int]:
    """Put the intersection at `depth` of `stack`. Return its length in words and its support."""
    if len(left[1]) > len(right[1]):
        left, right = right, left
    (left_places, left_words), (right_places, right_words) = left, right
    places, words = stack.places[depth], stack.words[depth]
    length = support = 0
    if len(left_words) == len(words):
        length, support = write_common(left_words, right_words, words)
        if 3 * length > len(words):
            return len(words), support
        length = 0
        for i in range(len(words)):
            word = words[i]
            places[np.uint32(length)], words[np.uint32(length)] = i, word
            length += word != 0
        return length, support
    dense = len(right_words) == len(words)
    j = 0
    for i in range(len(left_words)):
        place = left_places[i]
        if dense:
            word = left_words[i] & right_words[np.uint32(place)]
        else:
            j = seek(right_places, j, place)
            if j == len(right_places):
                break
            word = left_words[i] & right_words[j] if right_places[j] == place else np.uint64(0)
        places[np.uint32(length)], words[np.uint32(length)] = place, word
        length += word != 0
        support += popcount(word)
    return length, support


@inlined
def count_intersection(left: Cover, right: Cover, stack: Stack, depth: int) -> int:
    """Return the support of the intersection. `depth` of `stack` may be overwritten."""
    if len(left[1]) == len(right[1]) == stack.words.shape[1]:
        return count_common(left[1], right[1])
    return intersect(left, right, stack, depth)[1]


@lean
def intersect_all(covers: Covers, items: Ints, stack: Stack) -> Cover:
    """Return the cover of an itemset, using depths 0 and 1 of `stack`."""
    cover = (covers.places[:0], covers.everything)
    for i in range(len(items)):
        length, _ = intersect(cover, cover_of(covers, items[i]), stack, i & 1)
        cover = stacked(stack, i & 1, length)
    return cover


@lean
def add_supports(
    covers: Covers, itemsets: Ragged, stack: Stack, lengths: Ints, supports: Ints
) -> None:
    """Add each non-empty itemset's support to `supports`.

    The stack keeps the covers of the last itemset's prefixes, so that neighbours which
    begin alike share the work.
    """
    previous = itemsets.items[:0]
    for position in range(len(supports)):
        items = list_at(itemsets, position)
        last = len(items) - 1
        kept = 0
        while kept < min(last, len(previous) - 1) and items[kept] == previous[kept]:
            kept += 1
        cover = (covers.places[:0], covers.everything)
        if kept:
            cover = stacked(stack, kept - 1, lengths[kept - 1])
        for depth in range(kept, last):
            lengths[depth], _ = intersect(cover, cover_of(covers, items[depth]), stack, depth)
            cover = stacked(stack, depth, lengths[depth])
        supports[position] += count_intersection(cover, cover_of(covers, items[last]), stack, last)
        previous = items
