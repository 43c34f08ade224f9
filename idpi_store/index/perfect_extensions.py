"""Itemsets held as a path and items that can join it at no loss of support."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Ints, Ragged, offsets_of
from idpi_store.base.bits import lowest_bit, popcount, wide
from idpi_store.base.jit import lean
from idpi_store.base.ragged import (
    grouped,
    item_supports,
    list_at,
    recode,
    rows_at,
    sorted_order,
    take,
)


class Found(NamedTuple):
    """Nodes of a depth-first search, each its path and then its perfect extensions."""

    items: Ragged
    path_length: Ints
    support: Ints


def unextended(itemsets: Ragged, support: Ints) -> Found:
    """Return nodes that each stand for one itemset."""
    return Found(itemsets, itemsets.sizes.astype(np.int32), support.astype(np.int32, copy=False))


@lean
def count_choices(n_items: int, largest: int) -> tuple[int, int]:
    """Count the subsets of up to `largest` items, and their items. It stops once beyond reach."""
    ways, n_subsets, n_entries = 1, 1, 0
    for size in range(1, min(n_items, largest) + 1):
        ways = ways * (n_items - size + 1) // size
        n_subsets += ways
        n_entries += ways * size
        if n_subsets > 1 << 36:
            break
    return n_subsets, n_entries


def _measure(found: Found, max_size: int, bins: Ints, n_bins: int) -> Ints:
    """Return in two rows how many itemsets the nodes of each bin stand for, and their length."""
    totals = np.zeros((2, n_bins), np.int64)
    _measure_expansion(found, max_size, bins, totals)
    return totals


@lean
def _measure_expansion(found: Found, max_size: int, bins: Ints, totals: Ints) -> None:
    for node in range(len(found.support)):
        path_length = wide(found.path_length[node])
        n_perfect = len(list_at(found.items, node)) - path_length
        n_subsets, n_entries = count_choices(n_perfect, max_size - path_length)
        totals[0, bins[node]] += n_subsets
        totals[1, bins[node]] += n_entries + n_subsets * path_length


def expand(found: Found, max_size: int) -> tuple[Ragged, Ints]:
    """Return every itemset that the nodes stand for, with its support."""
    count = len(found.support)
    totals = _measure(found, max_size, np.arange(count, dtype=np.int32), count)
    firsts, starts = map(offsets_of, totals)
    itemsets = Ragged(np.zeros(firsts[-1] + 1, np.int64), np.empty(starts[-1], np.int32))
    ends = itemsets.offsets[1:]
    threads.run(
        lambda a, b: _expand(found, a, b, max_size, starts[a], itemsets.items, ends[firsts[a] :]),
        threads.spans(10 + 2 * totals[1]),
    )
    return itemsets, np.repeat(found.support, totals[0])


@lean
def _expand(
    found: Found, start: int, stop: int, max_size: int, at: int, items: Ints, ends: Ints
) -> None:
    """Write each node's path. Each perfect extension then adds a longer copy of all before it."""
    count = 0
    for node in range(start, stop):
        own, first, begin = list_at(found.items, node), count, at
        for item in own[: found.path_length[node]]:
            items[at], at = item, at + 1
        ends[count], count = at, count + 1
        for item in own[found.path_length[node] :]:
            source = begin
            for end in ends[first:count]:
                if end - source < max_size:
                    for i in range(end - source):
                        items[np.uint64(at + i)] = items[np.uint64(source + i)]
                    at += end - source + 1
                    items[at - 1], ends[count], count = item, at, count + 1
                source = end


def expand_in_order(found: Found, max_size: int, codes: Ints) -> tuple[Ragged, Ints]:
    """Like `expand`, but give sorted `codes`, by falling support and then as a dictionary would.

    The nodes are ordered by support first, so each piece of the result is made in the cache.
    """
    most = found.support.max(initial=0)
    places = most - found.support
    n_places = int(places.max(initial=0)) + 1
    bounds, order = grouped(places, n_places)
    counts, lengths = _measure(found, max_size, places, n_places)
    firsts, starts = offsets_of(counts), offsets_of(lengths)
    itemsets = Ragged(np.zeros(firsts[-1] + 1, np.int64), np.empty(starts[-1], np.int32))
    supports = np.repeat(most - np.arange(n_places, dtype=np.int32), counts)

    def piece(start: int, stop: int) -> None:
        nodes = rows_at(found, order[bounds[start] : bounds[stop]])
        own = slice(firsts[start], firsts[stop])
        ends, items = itemsets.offsets[1:][own], itemsets.items[starts[start] : starts[stop]]
        ids = np.flatnonzero(item_supports(nodes.items, len(codes)))
        size_bits = int(nodes.items.sizes.max(initial=0)).bit_length()
        if len(ids) + size_bits < 64:
            ids = ids[np.argsort(-codes[ids])]
            ties = np.unique(firsts[start : stop + 1]) - own.start
            keys = _sorted_keys(nodes, max_size, ids, size_bits, ties)
            _spell_keys(keys, codes[ids], size_bits, starts[start], items, ends)
        else:
            listed = recode(expand(nodes, max_size)[0], codes)
            listed = take(listed, sorted_order(listed, nodes.support[:1] - supports[own])[0])
            ends[:], items[:] = starts[start] + listed.offsets[1:], listed.items

    threads.run(piece, threads.spans(3 * lengths))
    return itemsets, supports


def _sorted_keys(found: Found, max_size: int, ids: Ints, size_bits: int, ties: Ints) -> Ints:
    """Return an integer for each itemset of the few items `ids`, which come last first.

    `ties` marks the runs of one support. Such integers sort ten times faster than lists do.
    From the top, a key has as much of its run's number as there is room for; a bit for each item,
    set if the itemset skips it on the way to a later one; and the size.
    """
    steps, keys = np.empty(ids.max(initial=0) + 1, np.int64), np.empty(ties[-1], np.int64)
    steps[ids] = (1 << (size_bits + np.arange(len(ids)))) + 1
    _write_keys(found, max_size, steps, len(ids), size_bits, keys)
    runs_at_once = 1 << (63 - len(ids) - size_bits)
    for start, stop in pairwise([*ties[:-1:runs_at_once].tolist(), len(keys)]):
        keys[start:stop].sort()
    return keys


@lean
def _write_keys(
    found: Found, max_size: int, steps: Ints, n_items: int, size_bits: int, keys: Ints
) -> None:
    """Adding an item's step sets its bit and counts it. The order is that of `_expand`."""
    sizes, bits = (1 << size_bits) - 1, ((1 << n_items) - 1) << size_bits
    count = run = 0
    for node in range(len(found.support)):
        own, first, path = list_at(found.items, node), count, 0
        for item in own[: found.path_length[node]]:
            path += steps[np.uint32(item)]
        keys[count], count = path, count + 1
        for item in own[found.path_length[node] :]:
            for key in keys[first:count]:
                if key & sizes < max_size:
                    keys[np.uint64(count)], count = key + steps[np.uint32(item)], count + 1
        run += found.support[node] != found.support[max(node - 1, 0)]
        top = (run & ((1 << (63 - n_items - size_bits)) - 1)) << (n_items + size_bits)
        for i in range(first, count):
            held = keys[np.uint64(i)] & bits
            skipped = bits - held - (held & -held) + (1 << size_bits)
            keys[np.uint64(i)] = top | skipped | (keys[np.uint64(i)] & sizes)


@lean
def _spell_keys(
    keys: Ints, codes: Ints, size_bits: int, offset: int, items: Ints, ends: Ints
) -> None:
    end = 0
    for i in range(len(keys)):
        size = keys[i] & ((1 << size_bits) - 1)
        # The items after the last one are not skipped either.
        held = ~(keys[i] >> size_bits) & ((1 << len(codes)) - 1)
        held &= -1 << (popcount(np.uint64(held)) - size)
        end += size
        for back in range(size):
            items[np.uint64(end - 1 - back)] = codes[np.uint64(lowest_bit(np.uint64(held)))]
            held &= held - 1
        ends[i] = offset + end
