"""Itemsets held as a path and items that can join it at no loss of support."""

from typing import NamedTuple

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Ints, Ragged, offsets_of
from idpi_store.base.bits import wide
from idpi_store.base.jit import lean
from idpi_store.base.ragged import list_at


class Found(NamedTuple):
    """Nodes of a depth-first search, each its path and then its perfect extensions."""

    items: Ragged
    path_length: Ints
    support: Ints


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


def expand(found: Found, max_size: int) -> tuple[Ragged, Ints]:
    """Return every itemset that the nodes stand for, with its support."""
    totals = np.empty((2, len(found.support)), np.int64)
    _measure_expansion(found, max_size, totals)
    firsts, starts = offsets_of(totals[0]), offsets_of(totals[1])
    itemsets = Ragged(np.empty(firsts[-1] + 1, np.int64), np.empty(starts[-1], np.int32))
    itemsets.offsets[0] = 0

    def piece(start: int, stop: int) -> None:
        picks = np.empty(found.items.sizes.max(initial=0) + 1, np.int64)
        _expand(found, (start, stop), max_size, firsts[start], starts[start], picks, itemsets)

    threads.run(piece, threads.spans(10 + 2 * totals[1]))
    return itemsets, np.repeat(found.support, totals[0])


@lean
def _measure_expansion(found: Found, max_size: int, totals: Ints) -> None:
    for node in range(len(found.support)):
        path_length = found.path_length[node]
        n_perfect = len(list_at(found.items, node)) - path_length
        n_subsets, n_entries = count_choices(n_perfect, max_size - path_length)
        totals[0, node], totals[1, node] = n_subsets, n_entries + n_subsets * path_length


@lean
def _expand(
    found: Found,
    span: tuple[int, int],
    max_size: int,
    position: int,
    at: int,
    picks: Ints,
    itemsets: Ragged,
) -> None:
    for node in range(span[0], span[1]):
        items, path_length = list_at(found.items, node), found.path_length[node]
        for i in range(path_length):
            picks[i] = i
        size = wide(path_length)
        while True:
            target = itemsets.items[at : at + size]
            for i in range(size):
                target[i] = items[np.uint64(picks[i])]
            at, position = at + size, position + 1
            itemsets.offsets[position] = at
            # Step to the next choice of perfect extensions in dictionary order.
            if size < max_size and picks[size - 1] + 1 < len(items):
                picks[size] = picks[size - 1] + 1
                size += 1
                continue
            if size > path_length and picks[size - 1] + 1 == len(items):
                size -= 1
            if size == path_length:
                break
            picks[size - 1] += 1
